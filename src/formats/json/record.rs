//! The reader of one JSON record, whose keys tell which tool wrote it.
//!
//! | Shape | Written by |
//! |---|---|
//! | A text and a list of marks with offsets | fsner, Prodigy, doccano, spaCy, Label Studio's flat exports |
//! | Tokens and a tag for each | Hugging Face data sets |
//! | Tokens and a list of marks over them | GLiNER |
//! | A text and its `fields`, with no offsets | A log parser |
//! | `data` and `annotations` | Label Studio |

use serde_json::Value;

use super::{gliner, label_studio, values};
use crate::error::fail;
use crate::formats::conll::tags::{self, Spelling};
use crate::formats::file::refusal;
use crate::formats::offsets::{self, Counting, Placed};
use crate::formats::{File, Format, Hints, excerpt, markup, names};
use crate::{Example, Result};

/// An object, with its keys made plain. Anything else has none.
pub(super) struct Object<'a>(Vec<(String, &'a Value)>);

impl<'a> Object<'a> {
    pub fn of(value: &'a Value) -> Self {
        Self(value.as_object().into_iter().flatten().map(|(key, value)| (names::plain(key), value)).collect())
    }

    pub fn all(&self, wanted: &[&str]) -> impl Iterator<Item = &'a Value> {
        wanted.iter().flat_map(|wanted| self.0.iter().filter(move |(key, _)| key == wanted).map(|&(_, value)| value))
    }

    pub fn get(&self, wanted: &[&str]) -> Option<&'a Value> {
        self.all(wanted).next()
    }

    pub fn values(&self) -> impl Iterator<Item = &'a Value> {
        self.0.iter().map(|&(_, value)| value)
    }

    /// Under the key that the user named, or else under a usual one.
    pub fn text(&self, hints: Hints) -> Option<&'a str> {
        let named = hints.field.and_then(|field| self.get(&[&names::plain(field)]));
        named.into_iter().chain(self.all(names::TEXT)).find_map(Value::as_str)
    }
}

enum Shape<'a> {
    Task,
    Offsets { text: &'a str, marks: Vec<&'a Value> },
    Values { text: &'a str, fields: &'a Value },
    Tags { tokens: &'a Value, tags: &'a Value },
    TokenMarks { tokens: &'a Value, marks: &'a [Value] },
}

/// The items of a list, or of each list in an object: spaCy has `{"entities": [...]}`, and groups of spans.
fn items(value: &Value) -> Vec<&Value> {
    let groups = value.as_object().into_iter().flat_map(|groups| groups.values());
    groups.chain([value]).filter_map(Value::as_array).flatten().collect()
}

fn is_mark(value: &Value) -> bool {
    let object = Object::of(value);
    let is_triple = index(&value[0]).is_some() && index(&value[1]).is_some() && value[2].is_string();
    is_triple || [names::START, names::END, names::LABEL].iter().all(|wanted| object.get(wanted).is_some())
}

/// `in_cells` lets tokens and tags be strings with spaces between them, as in a spreadsheet.
fn shape<'a>(record: &'a Value, hints: Hints, in_cells: bool) -> Option<Shape<'a>> {
    if let Some([Value::String(text), marks, ..]) = record.as_array().map(Vec::as_slice) {
        let list = Object::of(marks).get(names::MARKS).or(Some(marks).filter(|marks| marks.is_array()))?;
        return Some(Shape::Offsets { text, marks: items(list) });
    }
    let object = Object::of(record);
    let text = object.text(hints);
    // Beside a text of its own, a record may carry any `data`.
    let has_own_text = text.is_some() || object.get(names::TOKENS).is_some();
    if record["data"].is_object() && (!has_own_text || label_studio::likeness(record) == Likeness::Sure) {
        return Some(Shape::Task);
    }
    let tokens = object.all(names::TOKENS).find(|tokens| tokens[0].is_string() || (in_cells && tokens.is_string()));
    let tokens = tokens.or(object.get(names::TOKENS).filter(|tokens| tokens.is_array() && text.is_none()));
    let is_tags = |tags: &&Value| match tags {
        Value::String(tags) => in_cells && (tokens.is_some() || tags.split([' ', ',']).any(tags::is_tag)),
        Value::Array(tags) if tags.is_empty() => tokens.and_then(Value::as_array).is_some_and(Vec::is_empty),
        _ => (tokens.is_some() || in_cells) && (tags[0].is_string() || tags[0].is_number()),
    };
    let by_tags = || {
        let tags = object.all(names::TAGS).find(is_tags)?;
        Some(Shape::Tags { tokens: tokens.or(object.get(names::TEXT))?, tags })
    };
    let by_token_marks = || Some(Shape::TokenMarks { tokens: tokens?, marks: object.get(&["ner"])?.as_array()? });
    let by_offsets = |fits: &dyn Fn(&[&Value]) -> bool| {
        // Label Studio puts its marks under any key that the project chose.
        let theirs = object.values().filter(|list| list[0]["labels"].is_array());
        let lists = object.all(names::MARKS).filter(|list| list.is_array() || list.is_object()).chain(theirs);
        Some(Shape::Offsets { text: text?, marks: lists.map(items).find(|marks| fits(marks))? })
    };
    let chosen = match hints.format {
        Some(Format::HuggingFace) => by_tags(),
        Some(Format::Gliner) => by_token_marks(),
        _ => object.get(&names::TOKENS[..1]).and_then(|_| by_tags().or_else(by_token_marks)),
    };
    chosen
        .or_else(|| by_offsets(&|marks| marks.first().is_some_and(|mark| is_mark(mark))))
        .or_else(by_tags)
        .or_else(by_token_marks)
        .or_else(|| {
            Some(Shape::Values { text: text?, fields: object.get(&["fields"]).filter(|fields| fields.is_object())? })
        })
        .or_else(|| by_offsets(&|marks| marks.first().is_some_and(|mark| !mark.is_string())))
        .or_else(|| by_offsets(&|marks| marks.is_empty()))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    None,
    /// A log line could have these keys too.
    Possible,
    Sure,
}

pub(super) fn likeness(record: &Value, hints: Hints) -> Likeness {
    let is_sure = match shape(record, hints, false) {
        None => return Likeness::None,
        Some(Shape::Task) => return label_studio::likeness(record),
        Some(Shape::Offsets { marks, .. }) => {
            let is_ours = record["text"].is_string() && record["spans"].is_array();
            marks.first().map_or(is_ours, |mark| is_mark(mark))
        }
        // A log of JSON objects may have such keys too, and marks in its text.
        Some(Shape::Values { text, fields }) => {
            let mut found = Vec::new();
            values::flatten(String::new(), fields, &mut found);
            !markup::holds_marks(text)
                && found.iter().take(64).any(|(_, value)| !values::places_of(text, value).is_empty())
        }
        Some(Shape::Tags { tags, .. }) => items(tags).iter().any(|tag| tag.as_str().is_some_and(tags::is_tag)),
        Some(Shape::TokenMarks { marks, .. }) => marks.first().is_some_and(is_mark),
    };
    if is_sure { Likeness::Sure } else { Likeness::Possible }
}

fn reason_to_skip(record: &Value, object: &Object) -> Option<&'static str> {
    let is_unannotated = |id: &Value| id.is_null() || id.as_str().is_some_and(|id| id.trim().is_empty());
    match object.get(&["answer"]).and_then(Value::as_str).map(str::to_lowercase).as_deref() {
        Some("reject") => Some("skipped, as its answer is \"reject\""),
        Some("ignore") => Some("skipped, as its answer is \"ignore\""),
        _ if record.is_null() => Some("skipped, as it is null"),
        // `tag` could not tag the text, so its empty `spans` do not mean "nothing here".
        _ if record["error"].is_string() && record["spans"].as_array().is_some_and(Vec::is_empty) => {
            Some("skipped, as it holds an error")
        }
        _ if object.get(names::ANNOTATION_ID).is_some_and(is_unannotated) => Some(label_studio::UNANNOTATED),
        _ => None,
    }
}

pub(in crate::formats) fn add_record(file: &mut File, line: usize, record: &Value, in_cells: bool) -> Result<()> {
    let index = file.example_count();
    add_example(file, line, record, in_cells)?;
    if file.example_count() != index + 1 {
        return Ok(());
    }
    let object = Object::of(record);
    if let Some(Value::Array(labels)) = object.get(&["unchecked"]) {
        file.set_unchecked(index, labels.iter().filter_map(Value::as_str).map(str::trim));
    }
    if file.unplaced.is_empty() && file.over_tokens.is_empty() {
        label_studio::keep_one_annotation(file, line, &object);
    }
    Ok(())
}

fn add_example(file: &mut File, line: usize, record: &Value, in_cells: bool) -> Result<()> {
    let (object, hints) = (Object::of(record), file.hints);
    if let Some(reason) = reason_to_skip(record, &object) {
        file.warn_once(line, reason);
        return Ok(());
    }
    if record["_view_id"] == "ner" {
        file.warn_once(line, "this is a yes to one suggested span, so others in its text may be unmarked");
    }
    let example = match (shape(record, hints, in_cells), object.text(hints)) {
        (Some(Shape::Task), _) => return label_studio::add_task(file, line, record),
        (Some(Shape::Offsets { text, marks }), _) => {
            // A span of ours that belies its offsets is refused, and spaCy counts as Python does.
            let is_strict = record.is_array() || object.get(&["spans", "ents"]).is_some();
            return add_marked(file, line, text, &marks, !is_strict);
        }
        (Some(Shape::Values { text, fields }), _) => return values::add(file, line, text, fields),
        (Some(Shape::Tags { tokens, tags }), _) => from_tags(tokens, tags, hints),
        (Some(Shape::TokenMarks { tokens, marks }), _) => {
            let marks = marks.iter().map(|mark| placed(mark, hints)).collect::<Result<Vec<_>>>();
            let read = words(tokens, &[' ']).and_then(|tokens| Ok((tokens, marks?.into_iter().flatten().collect())));
            let (tokens, marks) = read.map_err(|cause| file.error(line, cause))?;
            return gliner::add(file, line, tokens, marks);
        }
        // Prodigy and Label Studio leave the list out where it would be empty.
        (None, Some(text))
            if object.get(names::MARKS).is_none() && object.get(&["answer", "annotationid"]).is_some() =>
        {
            Example::new(text, Vec::new())
        }
        (None, text) => return Err(file.error(line, what_is_missing(&object, text))),
    };
    file.add(line, example)
}

fn what_is_missing(object: &Object, text: Option<&str>) -> String {
    match (text, object.get(names::MARKS), object.get(names::TOKENS)) {
        (None, _, Some(_)) => r#"the record has tokens, but no list of "tags" or "ner" marks"#.into(),
        (None, ..) => r#"the record has no "text"; --field names another key"#.into(),
        (_, Some(marks), _) => format!("{} is not a list of spans with offsets", excerpt(&marks.to_string())),
        _ => r#"the record has no "spans"; write "spans": [] for a text with nothing in it"#.into(),
    }
}

pub(super) fn add_marked(file: &mut File, line: usize, text: &str, marks: &[&Value], by_browser: bool) -> Result<()> {
    label_studio::check_text(text, marks).map_err(|cause| file.error(line, cause))?;
    let kept = marks.iter().filter(|mark| mark["answer"] != "reject");
    let placed = kept.map(|mark| placed(mark, file.hints)).collect::<Result<Vec<_>>>();
    let placed: Vec<Placed> = placed.map_err(|cause| file.error(line, cause))?.into_iter().flatten().collect();
    if !by_browser {
        return file.add(line, offsets::example(text, &placed, Counting::CODE_POINTS));
    }
    let (example, doubt) = offsets::example_from_browser(text, &placed).map_err(|cause| file.error(line, cause))?;
    doubt.into_iter().for_each(|doubt| file.warn_once(line, doubt));
    file.add(line, Ok(example))
}

fn index(value: &Value) -> Option<usize> {
    match value {
        Value::Number(number) => offsets::index(&number.to_string()),
        _ => offsets::index(value.as_str()?),
    }
}

/// One for each label that the mark has.
fn placed(mark: &Value, hints: Hints) -> Result<Vec<Placed>> {
    let object = Object::of(mark);
    let part = |at: usize, wanted: &[&str]| match mark.get(at).or(object.get(wanted)) {
        Some(value) => Ok(value),
        None => fail!(Examples, "the span {} has no {:?}", excerpt(&mark.to_string()), wanted[0]),
    };
    let offset = |at: usize, wanted: &[&str]| match part(at, wanted).map(|value| (index(value), value))? {
        (Some(index), _) => Ok(index),
        (None, value) => {
            fail!(Examples, "the span's {} is {}, which is no offset", wanted[0], excerpt(&value.to_string()))
        }
    };
    let (start, end, labels) = (offset(0, names::START)?, offset(1, names::END)?, part(2, names::LABEL)?);
    let quoted = object.get(&["text"]).and_then(Value::as_str);
    let labels = labels.as_array().map_or(std::slice::from_ref(labels), Vec::as_slice);
    // The quote is checked once, whatever the number of labels.
    let place = |(at, label)| {
        let label = label_name(label, hints)?.trim().into();
        Ok(Placed { start, end, label, quoted: quoted.filter(|_| at == 0).map(Into::into) })
    };
    labels.iter().enumerate().map(place).collect()
}

/// Early releases of doccano give a label's number in their database, which need not count from 0.
fn label_name<'a>(label: &'a Value, hints: Hints<'a>) -> Result<&'a str> {
    let Some(number) = label.as_u64() else {
        return label
            .as_str()
            .ok_or_else(|| refusal(format!("the span's label is {}, which is no name", excerpt(&label.to_string()))));
    };
    let (names, key) = (hints.tag_names, format!("{number}="));
    let by_place =
        || names.get(number as usize).map(String::as_str).filter(|name| !name.is_empty() && !name.contains('='));
    let name = names.iter().find_map(|name| name.trim().strip_prefix(&key)).or_else(by_place);
    name.ok_or_else(|| {
        refusal(format!("the span's label is the number {number}; name it with --tag-names {key}NAME,..."))
    })
}

fn words(list: &Value, separators: &[char]) -> Result<Vec<String>> {
    let word = |word: &Value| match word {
        Value::String(word) => Ok(word.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => fail!(Examples, "{} is neither a token nor a tag", excerpt(&word.to_string())),
    };
    match list {
        Value::String(all) => Ok(all.split(separators).filter(|word| !word.is_empty()).map(Into::into).collect()),
        _ => items(list).into_iter().map(word).collect(),
    }
}

fn from_tags(tokens: &Value, tags: &Value, hints: Hints) -> Result<Example> {
    let (tokens, tags) = (words(tokens, &[' '])?, words(tags, &[' ', ','])?);
    if tokens.len() != tags.len() {
        fail!(Examples, "there are {} tokens, but {} tags", tokens.len(), tags.len());
    }
    let spelling = Spelling::of(tags.iter().map(|tag| tag.trim()), hints.tag_names);
    let tags: Vec<_> = tags.iter().map(|tag| spelling.read(tag.trim())).collect::<Result<_>>()?;
    tags::example(&tokens, &tags, |_, _| ())
}
