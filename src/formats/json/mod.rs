//! Splitting of a JSON file into records. They may stand one to a line, over several lines, in an array, or under a
//! key.

mod gliner;
mod label_studio;
mod record;
mod values;

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

pub(super) use self::gliner::OverTokens;
pub(super) use self::record::add_record;
use self::record::{Likeness, likeness};
pub(super) use self::values::Unplaced;
use super::file::refusal;
use super::{File, Hints, markup, names};
use crate::Result;
use crate::error::fail;
use crate::syntax::json::{ADDED_KEY, locate, unescape};

/// The largest record. serde_json limits its nesting to 127 levels.
pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;

/// Keys under which tools put the list of all records.
const WRAPPERS: &[&str] = &["annotations", "data", "examples", "records", "tasks"];

/// How many arrays and wrapping objects may stand around a record.
const MAX_WRAPPING: usize = 3;

/// Visits the text of each record. An `Err` holds the rest of the text, from where it is no longer JSON.
fn records<'a>(text: &'a str, hints: Hints<'a>) -> impl Iterator<Item = Result<&'a str, (&'a str, serde_json::Error)>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut waiting: Vec<(&str, usize)> = Vec::new();
    std::iter::from_fn(move || {
        loop {
            let Some((value, depth)) = waiting.pop() else {
                let rest = text[values.byte_offset()..].trim_start();
                match values.next()? {
                    Ok(value) => waiting.push((value.get(), 0)),
                    Err(error) => return Some(Err((rest, error))),
                }
                continue;
            };
            match Some(value).filter(|_| depth < MAX_WRAPPING).and_then(|value| unwrap(value, hints)) {
                Some(inner) => waiting.extend(inner.into_iter().rev().map(|value| (value.get(), depth + 1))),
                None => return Some(Ok(value)),
            }
        }
    })
}

/// What `value` holds, if it is only a container for records.
fn unwrap<'a>(value: &'a str, hints: Hints) -> Option<Vec<&'a RawValue>> {
    if let Some(inside) = value.strip_prefix('[') {
        // spaCy's record is an array too, of a text and its marks.
        return inside.trim_start().starts_with(['{', '[', ']', 'n']).then(|| serde_json::from_str(value).ok())?;
    }
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(value).ok()?;
    let is_text = |(key, value): (&String, &&RawValue)| {
        let key = names::plain(key);
        let is_named = names::TEXT.contains(&&*key) || hints.field.is_some_and(|field| names::plain(field) == key);
        names::TOKENS.contains(&&*key) || (is_named && !value.get().starts_with('['))
    };
    let list = WRAPPERS.iter().filter_map(|&key| members.get(key)).find(|list| list.get().starts_with('['))?;
    (!members.iter().any(is_text)).then(|| vec![*list])
}

fn parse(record: &str) -> Result<Value> {
    if record.len() > MAX_RECORD_BYTES {
        fail!(Examples, "the record has {} bytes, and the most is {MAX_RECORD_BYTES}", record.len());
    }
    serde_json::from_str(record).map_err(|error| {
        // The place that it gives counts from the record's start.
        let cause = error.to_string();
        refusal(format!("the JSON is broken: {}", cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause)))
    })
}

/// Whether the file holds records, as opposed to logs that happen to be JSON or to begin with a bracket.
/// One good record decides, so that a broken first line is reported and not read as markup.
pub(super) fn holds_records(file: &File) -> bool {
    let lines = file.lines().map(|(_, line)| line).filter(|line| line.trim_start().starts_with(['{', '[']));
    let records = [file.text].into_iter().chain(lines).flat_map(|text| records(text, file.hints).map_while(Result::ok));
    let mut best = Likeness::None;
    for record in records.filter_map(|record| parse(record).ok()) {
        best = best.max(likeness(&record, file.hints));
        if best == Likeness::Sure {
            return true;
        }
    }
    best == Likeness::Possible && !file.holds_marks()
}

pub(super) fn read_records(file: &mut File) -> Result<()> {
    let mut line_of = file.line_counter();
    let is_flat_export = is_flat_export(file);
    for record in records(file.text, file.hints) {
        let record = record.map_err(|(rest, error)| broken(file, line_of(rest), &error))?;
        let line = line_of(record);
        let mut record = parse(record).map_err(|cause| file.error(line, cause))?;
        // Label Studio's JSON-MIN leaves the key out where nobody has annotated.
        if let Some(record) = record.as_object_mut().filter(|_| is_flat_export) {
            record.entry("annotation_id").or_insert(Value::Null);
        }
        add_record(file, line, &record, false)?;
    }
    Ok(())
}

/// Gives their marks to the records that had to wait for the whole file.
pub(super) fn place_all(file: &mut File) -> Result<()> {
    gliner::place_all(file)?;
    values::place_all(file)
}

/// Whether some record has Label Studio's `annotation_id` among its own keys, and not merely somewhere within it.
fn is_flat_export(file: &File) -> bool {
    let names_id = |text: &str| text.contains("\"annotation_id\"");
    let has_id = |record| names_id(record) && parse(record).is_ok_and(|record| record.get("annotation_id").is_some());
    names_id(file.text) && records(file.text, file.hints).map_while(Result::ok).any(has_id)
}

fn broken(file: &File, line: usize, error: &serde_json::Error) -> crate::Error {
    file.error(line, format!("the JSON that starts here is broken: {error}"))
}

/// Whether the file came from `tag --field`.
pub(super) fn holds_tagged_fields(file: &File) -> bool {
    let first = file.hints.field.zip(file.filled_lines().next());
    first.is_some_and(|(field, (_, line))| locate(line, field, ADDED_KEY).is_ok_and(|found| found.added.is_some()))
}

/// The field holds markup, unless the object came from `tag --field` and has its spans beside it.
pub(super) fn read_fields(file: &mut File) -> Result<()> {
    let field = file.hints.field.take().unwrap_or_default();
    for (line, object) in file.filled_lines() {
        let refuse = |cause| file.error(line, format!("cannot read the field {field:?}: {cause}"));
        let located = locate(object, field, ADDED_KEY).map_err(refuse)?;
        let added = located.added.map(|added| parse(&object[added]).map_err(|cause| file.error(line, cause)));
        let tagged = added.transpose()?.filter(|added| added["spans"].is_array());
        let text = located.field.map(|quoted| {
            let mut text = Vec::new();
            unescape(&object[quoted], &mut text);
            String::from_utf8_lossy(&text).into_owned()
        });
        match (tagged, text) {
            (Some(mut record), Ok(text)) if !markup::holds_marks(&text) || record["spans"][0].is_object() => {
                record["text"] = text.into();
                add_record(file, line, &record, false)?;
            }
            (_, Ok(text)) => file.add_markup(line, &text)?,
            (Some(record), Err(_)) => add_record(file, line, &record, false)?,
            (None, Err(cause)) => return Err(refuse(cause)),
        }
    }
    Ok(())
}

/// Refuses a file with no marks that is JSON of another shape, or was meant to be JSON.
pub(super) fn refuse_foreign(file: &File) -> Result<()> {
    let opens_json = |text: &str| {
        let inside = text.trim_start_matches(|c: char| c == '[' || c == '{' || c.is_whitespace());
        text.trim_start().starts_with(['{', '[']) && inside.starts_with(['"', '\'', '(', ']', '}'])
    };
    // A comment or a title may stand above it.
    let mut starts = file.filled_lines().take(3).map(|(_, line)| line.as_ptr().addr() - file.text.as_ptr().addr());
    if !starts.any(|start| opens_json(&file.text[start..])) {
        return Ok(());
    }
    let mut line_of = file.line_counter();
    for record in records(file.text, file.hints) {
        let record = record.map_err(|(rest, error)| broken(file, line_of(rest), &error))?;
        parse(record).map_err(|cause| file.error(line_of(record), cause))?;
    }
    Err(file.error(
        file.first_line(),
        r#"this is JSON, but has neither "text" and "spans", nor another tool's keys, nor marks such as [root](user)"#,
    ))
}
