//! The typing of aligned columns: which values each slot of a pattern takes, given its examples and its delimiters.

use super::align::{Column, Values};
use super::line::Line;
use crate::patterns::time::Timestamp;
use crate::patterns::{Kind, MAX_PIECES, Part, Shape, Slot};
use crate::syntax::brackets::{find_closer, opener_of};

/// What parts the columns of CSV and its kin.
pub(super) const COLUMN_DELIMITERS: &[u8] = b"\t|,;";

/// So many values must agree for a label to be known as paths, or as having several pieces.
const SHAPE_EXAMPLES: usize = 3;
const WORDLESS_EXAMPLES: usize = 20;

fn is_path(value: &[u8]) -> bool {
    value.starts_with(b"/") || value.windows(3).any(|three| three == b"://")
}

/// What all examples together say of each label.
pub(super) struct Labels {
    pub shapes: Vec<Shape>,
    kinds: Vec<Kind>,
    /// Whether most of its values hold blanks.
    is_prose: Vec<bool>,
    /// Whether one example gives it to values of different kinds, as a label for "any variable" is given.
    is_catch_all: Vec<bool>,
    /// Whether `-` and `?` are values of it, and don't stand for none.
    marks_none: Vec<bool>,
    /// Whether some example has several lines.
    pub has_events: bool,
}

impl Labels {
    pub fn new(lines: &[Line], count: usize) -> Self {
        let mut values: Vec<Vec<&[u8]>> = vec![Vec::new(); count];
        let (mut single, mut is_catch_all) = (vec![true; count], vec![false; count]);
        let mut last_met: Vec<Option<(u32, bool)>> = vec![None; count];
        for line in lines {
            for mark in &line.marks {
                let (label, value) =
                    (mark.label as usize, &line.text.as_bytes()[mark.start as usize..mark.end as usize]);
                let is_number = Kind::Number.holds(value);
                if let Some((_, was_number)) =
                    last_met[label].replace((line.example, is_number)).filter(|last| last.0 == line.example)
                {
                    single[label] = false;
                    is_catch_all[label] |= was_number != is_number;
                }
                values[label].push(value);
            }
        }
        let kind = |values: &Vec<&[u8]>| match values.iter().all(|value| Timestamp::parse(value).is_some()) {
            _ if values.is_empty() => Kind::Text,
            true => Kind::Time,
            false => Kind::of(values.iter().copied(), |kind| kind != Kind::Letters),
        };
        let is_prose =
            |values: &Vec<&[u8]>| 2 * values.iter().filter(|value| value.contains(&b' ')).count() > values.len();
        let shape = |(values, is_single): (&Vec<&[u8]>, bool)| {
            let texts = Vec::from_iter(values.iter().filter_map(|value| str::from_utf8(value).ok()));
            let is_known = values.len() >= SHAPE_EXAMPLES;
            let is_never_a_word =
                values.len() >= WORDLESS_EXAMPLES && !values.iter().any(|value| Kind::Letters.holds(value));
            let pieces = (is_known && kind(values) == Kind::Text).then(|| piece_kinds(&texts)).flatten();
            Shape {
                kinds: pieces.unwrap_or(vec![kind(values)]),
                is_path: is_known && values.iter().all(|value| is_path(value)),
                is_never_a_word,
                is_single,
            }
        };
        Self {
            shapes: values.iter().zip(single).map(shape).collect(),
            kinds: values.iter().map(kind).collect(),
            is_prose: values.iter().map(is_prose).collect(),
            marks_none: values.iter().map(|values| values.iter().any(|value| matches!(value, [b'-' | b'?']))).collect(),
            has_events: lines.iter().any(|line| line.text.contains('\n')),
            is_catch_all,
        }
    }

    pub fn has_catch_all(&self) -> bool {
        self.is_catch_all.contains(&true)
    }

    pub fn takes_for_none(&self, label: u32) -> bool {
        !self.marks_none[label as usize]
    }
}

/// A pattern's parts, and how far it has moved from its examples' wording.
pub(super) struct Typed {
    pub parts: Vec<Part>,
    /// Wildcards that stand for different words, and the marks and literal words that remain to tell lines by.
    pub lost_words: usize,
    pub evidence: usize,
    /// Whether a wildcard takes any number of words, with no delimiters around it.
    pub has_free_text: bool,
}

/// What stands on each side of a slot: a literal, or nothing for another slot. `None` is the pattern's end.
#[derive(Clone, Copy)]
struct Sides<'a> {
    before: Option<&'a [u8]>,
    after: Option<&'a [u8]>,
}

impl Sides<'_> {
    /// The closing quote or bracket, or the column delimiter, which leaves no doubt where the value ends.
    fn enclosure(self, literals: &str) -> Option<u8> {
        let (before, after) = (self.before.map(<[u8]>::trim_ascii_end), self.after.map(<[u8]>::trim_ascii_start));
        let is_tight = self.before.is_none_or(|text| !text.ends_with(b" "))
            && self.after.is_none_or(|text| !text.starts_with(b" "));
        let ends = if is_tight { [self.before, self.after] } else { [before, after] };
        let (before, after) = (ends[0].map(<[u8]>::last), ends[1].map(<[u8]>::first));
        // A comma and a blank part columns only in a row that has no words of its own.
        let is_bare_row =
            |byte: u8| !literals.contains(char::is_alphabetic) && literals.matches(char::from(byte)).count() >= 3;
        let is_column = |byte: u8| COLUMN_DELIMITERS.contains(&byte) && (is_tight || byte == b'|' || is_bare_row(byte));
        match (before, after) {
            (Some(Some(&open)), Some(Some(&close))) if is_tight && opener_of(close) == Some(open) => Some(close),
            (Some(Some(&open)), Some(Some(&close))) if open == close && is_column(open) => Some(close),
            (Some(Some(&byte)), None) | (None, Some(Some(&byte))) if is_column(byte) => {
                (literals.bytes().filter(|&other| other == byte).count() >= 3).then_some(byte)
            }
            _ => None,
        }
    }

    /// The punctuation that touches the slot and parts it from a neighbour, with no blank to help.
    fn delimiters(self) -> impl Iterator<Item = u8> {
        let counts =
            |byte: u8, literal: &[u8]| byte.is_ascii_punctuation() && (literal.len() == 1 || !b".-_".contains(&byte));
        let before = self.before.and_then(|text| text.last().copied().filter(|&byte| counts(byte, text)));
        let after = self
            .after
            .and_then(|text| text.first().copied().filter(|&byte| counts(byte, text) && text.get(1) != Some(&b' ')));
        after.into_iter().chain(before.filter(|&byte| Some(byte) != after))
    }
}

/// The kinds of the pieces of values such as `Mar 2 08:03:09` and `5.2 KB`, if all have as many and one is typed.
fn piece_kinds(values: &[&str]) -> Option<Vec<Kind>> {
    let count = values[0].split(' ').count();
    (count <= MAX_PIECES && values.iter().all(|value| value.split(' ').count() == count)).then_some(())?;
    let piece = |at: usize| values.iter().filter_map(move |value| value.split(' ').nth(at)).map(str::as_bytes);
    let kinds = Vec::from_iter((0..count).map(|at| Kind::of(piece(at), |kind| kind != Kind::Letters)));
    kinds.iter().any(|kind| kind.is_typed()).then_some(kinds)
}

fn slot_of(column: &Values, sides: Sides, enclosure: Option<u8>, is_bounded: bool, labels: &Labels) -> Slot {
    let values = column.values.iter().map(|value| value.as_bytes());
    // Where one label stands for any variable, a wildcard that took a number would hide one.
    let is_wording = column.label.is_none() && labels.has_catch_all();
    let touches_slot = sides.after.is_some_and(<[u8]>::is_empty);
    let mut kind = Kind::of(values.clone(), |kind| kind != Kind::Letters || touches_slot || is_wording);
    let mut kinds = None;
    if column.values.is_empty() {
        kind = Kind::Name;
    } else if kind == Kind::Text && !column.differs {
        kinds = piece_kinds(&column.values);
    }
    if let Some(label) =
        column.label.map(|label| label as usize).filter(|&label| !labels.is_catch_all[label] && !touches_slot)
    {
        match labels.kinds[label] {
            Kind::Text
                if labels.is_prose[label]
                    && !kinds.as_ref().is_some_and(|kinds| kinds.len() <= 2 || kinds.contains(&Kind::Time)) =>
            {
                (kind, kinds) = (Kind::Text, None);
            }
            // A label that has both addresses and names may have a pattern for each, and they must stay apart.
            shared @ (Kind::Hex | Kind::Name | Kind::Word) if kind != Kind::Text => kind = kind.max(shared),
            _ => {}
        }
    }
    if kind == Kind::Name && values.clone().any(is_path) {
        kind = Kind::Word;
    }
    let is_lines = values.clone().any(|value| value.contains(&b'\n'))
        || column.label.is_none() && sides.before.is_some_and(|text| text.ends_with(b"\n")) && sides.after.is_none();
    if is_lines {
        (kind, kinds) = (Kind::Text, None);
    }
    let is_quoted = enclosure == Some(b'"');
    if (enclosure.is_some() || is_bounded)
        && (kind >= Kind::Name && kinds.is_none() || column.label.is_none() && is_quoted)
    {
        (kind, kinds) = (Kind::Text, None);
    }
    let kinds = kinds.unwrap_or(vec![kind]);
    let is_stop = |&byte: &u8| match opener_of(byte).filter(|_| kinds == [Kind::Text]) {
        Some(_) => values.clone().all(|value| find_closer(&[value, &[byte]].concat(), 0, byte) == value.len()),
        // A value that has the delimiter in it was quoted.
        None => {
            enclosure == Some(byte) && COLUMN_DELIMITERS.contains(&byte)
                || !values.clone().any(|value| value.contains(&byte))
        }
    };
    let stops = match kinds[..] {
        [Kind::Text] if enclosure.is_some() => Vec::from_iter(enclosure),
        [Kind::Text] => {
            // Bare punctuation could come anywhere later in the line, so its first place ends the value.
            let bare = sides.after.filter(|text| !text.iter().any(u8::is_ascii_alphabetic)).and_then(<[u8]>::first);
            let bare = bare.copied().filter(|&byte| byte.is_ascii_punctuation() && opener_of(byte).is_none());
            bare.into_iter().chain((labels.has_events && !is_lines).then_some(b'\n')).collect()
        }
        [Kind::Address] => Vec::new(),
        _ => sides.delimiters().collect(),
    };
    let mut nones = column.nones.clone();
    nones.extend(column.label.is_none_or(|label| labels.takes_for_none(label)).then_some("-"));
    nones.extend(enclosure.map(|_| ""));
    nones.sort_unstable();
    nones.dedup();
    nones.truncate(12);
    let runs_to_end = kinds == [Kind::Text] && sides.after.is_none() && enclosure.is_none();
    Slot {
        label: column.label,
        stops: stops.into_iter().filter(is_stop).map(char::from).collect(),
        nones: nones.into_iter().map(str::to_owned).collect(),
        quotable: !is_quoted && !runs_to_end && !values.clone().any(|value| value.starts_with(b"\"")),
        kinds,
    }
}

/// With `is_value`, the columns are those of a key's value, whose ends are known.
pub(super) fn type_columns(columns: &[Column], labels: &Labels, is_value: bool) -> Typed {
    let literal =
        |at: usize| columns.get(at).map(|column| if let Column::Literal(text) = column { &text[..] } else { "" });
    let literals = Vec::from_iter((0..columns.len()).filter_map(literal)).join(" ");
    let words = literals.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1).count();
    let mut typed = Typed { parts: Vec::new(), lost_words: 0, evidence: words, has_free_text: false };
    for (at, column) in columns.iter().enumerate() {
        typed.parts.push(match column {
            Column::Literal(text) => Part::Literal(text.clone()),
            Column::Slot(values) => {
                let [before, after] = [at.wrapping_sub(1), at + 1].map(|at| literal(at).map(str::as_bytes));
                let sides = Sides { before, after };
                let is_inside =
                    |byte: u8| !values.was_quoted && values.values.iter().any(|value| value.as_bytes().contains(&byte));
                let enclosure =
                    sides.enclosure(&literals).filter(|&byte| !(COLUMN_DELIMITERS.contains(&byte) && is_inside(byte)));
                let slot = slot_of(values, sides, enclosure, is_value && columns.len() == 1, labels);
                typed.evidence += usize::from(slot.label.is_some());
                if values.differs && enclosure.is_none() {
                    let is_wording = |value: &&str| !value.bytes().any(|byte| byte.is_ascii_digit());
                    typed.lost_words += usize::from(values.values.iter().any(is_wording));
                    // A part that is there or not, but for the value of a key, is another wording.
                    let comes_and_goes = values.nones.contains(&"") && !before.is_some_and(|text| text.ends_with(b"="));
                    typed.has_free_text |= slot.kinds == [Kind::Text] || comes_and_goes;
                }
                Part::Slot(slot)
            }
        });
    }
    typed
}
