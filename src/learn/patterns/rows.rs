//! Wider patterns for rows, in which an unmarked cell may hold what no example's did.

use super::slots::COLUMN_DELIMITERS;
use crate::patterns::{Kind, MAX_PARTS, Part, Slot};

/// So many delimiters make a line a row.
const ROW_DELIMITERS: usize = 6;
const MAX_HEADER_FIELDS: usize = 8;

/// The `parts` of a row with its cells opened, if they are a row's and that changes any.
pub(super) fn opened(parts: &[Part]) -> Option<Vec<Part>> {
    with_open_cells(parts).or_else(|| with_open_fields(parts))
}

/// Whether a header has more fields than any that only leads to a message.
pub(super) fn is_long(header: &[Part]) -> bool {
    fields_of(header).len() > MAX_HEADER_FIELDS
}

/// The parts between the blanks of a pattern.
fn fields_of(parts: &[Part]) -> Vec<Vec<Part>> {
    let (mut fields, mut field) = (Vec::new(), Vec::new());
    for part in parts {
        let Part::Literal(text) = part else {
            field.push(part.clone());
            continue;
        };
        for (index, piece) in text.split(' ').enumerate() {
            fields.extend((index > 0).then(|| std::mem::take(&mut field)));
            field.extend((!piece.is_empty()).then(|| Part::Literal(piece.into())));
        }
    }
    fields.push(field);
    fields
}

/// A row whose cells are parted by blanks, with one wildcard for each unmarked cell that varies in several parts, such as an
/// address and its port. Any of those may then be `-`, and a quoted `-` may be a value. A row has next to no words of its own.
fn with_open_fields(parts: &[Part]) -> Option<Vec<Part>> {
    let fields = fields_of(parts);
    let is_word =
        |field: &&Vec<Part>| matches!(&field[..], [Part::Literal(text)] if text.contains(char::is_alphabetic));
    let has_keys = parts.iter().any(|part| matches!(part, Part::Literal(text) if text.contains('=')));
    if fields.len() < ROW_DELIMITERS || 6 * fields.iter().filter(is_word).count() > fields.len() || has_keys {
        return None;
    }
    let literal = |text: &str| Part::Literal(text.into());
    let cell =
        |kind, stops: &str| Part::Slot(Slot { stops: stops.into(), nones: vec!["-".into()], ..Slot::wildcard(kind) });
    let is_one_word = |part: &Part| match part {
        Part::Literal(text) => !text.contains(['"', '(', ')', '[', ']', '{', '}', '\t', '\n']),
        Part::Slot(slot) => slot.label.is_none() && slot.kinds.len() == 1 && slot.kinds != [Kind::Text],
    };
    let open = |field: &Vec<Part>| match &field[..] {
        [Part::Literal(text)] if text == "\"-\"" => vec![literal("\""), cell(Kind::Text, "\""), literal("\"")],
        [.., Part::Literal(last)] if last.ends_with([':', ',', ';']) => field.clone(),
        [_, _, ..] if field.iter().all(is_one_word) => vec![cell(Kind::Word, "\"")],
        _ => field.clone(),
    };
    let opened = Vec::from_iter(fields.iter().map(open));
    let mut joined = Vec::new();
    for part in opened.join(&literal(" ")) {
        match (joined.last_mut(), part) {
            (Some(Part::Literal(last)), Part::Literal(text)) => *last += &text,
            (_, part) => joined.push(part),
        }
    }
    (opened != fields && joined.len() < MAX_PARTS).then_some(joined)
}

/// A row of CSV or the like with a wildcard for each cell that its examples happen to share, if it is such a row.
fn with_open_cells(parts: &[Part]) -> Option<Vec<Part>> {
    let literals = parts.iter().filter_map(|part| if let Part::Literal(text) = part { Some(text) } else { None });
    let count = |delimiter: char| {
        literals
            .clone()
            .map(|text| text.matches(delimiter).count() - text.matches(&format!("{delimiter} ")).count())
            .sum::<usize>()
    };
    let delimiter =
        COLUMN_DELIMITERS.iter().map(|&byte| char::from(byte)).find(|&delimiter| count(delimiter) >= ROW_DELIMITERS)?;
    // A word stays a word, so that rows of two kinds are still told apart where the other has a number.
    let cell = |text: &str| {
        let kind = if Kind::Letters.holds(text.as_bytes()) { Kind::Letters } else { Kind::Text };
        Slot {
            stops: delimiter.into(),
            nones: vec![String::new(), "-".to_owned()],
            quotable: true,
            ..Slot::wildcard(kind)
        }
    };
    let mut opened = Vec::new();
    for part in parts {
        let Part::Literal(text) = part else {
            opened.push(part.clone());
            continue;
        };
        let mut cells = text.split(delimiter).peekable();
        let mut literal = cells.next().unwrap_or_default().to_owned();
        while let Some(text) = cells.next() {
            literal.push(delimiter);
            if cells.peek().is_some() && !text.contains(['"', '=']) {
                opened.extend([Part::Literal(std::mem::take(&mut literal)), Part::Slot(cell(text))]);
            } else {
                literal.push_str(text);
            }
        }
        opened.push(Part::Literal(literal));
    }
    (opened.len() > parts.len() && opened.len() < MAX_PARTS).then_some(opened)
}
