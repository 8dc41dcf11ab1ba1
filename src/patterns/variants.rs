//! Near misses of a header: the same with one part less, one more, or one changed. They never match exactly.

use super::{Kind, Part, Pattern, Slot};

/// Only so many headers are varied, and so many of their blank-separated fields.
const MAX_HEADERS: usize = 8;
const MAX_FIELDS: usize = 12;

type Field = Vec<Part>;

fn literal(text: &str) -> Part {
    Part::Literal(text.to_owned())
}

fn fields_of(header: &Pattern) -> Vec<Field> {
    let (mut fields, mut field) = (Vec::new(), Field::new());
    for part in &header.parts {
        let Part::Literal(text) = part else {
            field.push(part.clone());
            continue;
        };
        for (index, piece) in text.split(' ').enumerate() {
            fields.extend((index > 0).then(|| std::mem::take(&mut field)));
            field.extend(piece.chars().map(|c| Part::Literal(c.into())));
        }
    }
    fields.push(field);
    fields
}

/// `field` without one of its bracketed slots, as `sudo:` is to `sshd[811]:`; or with a number in brackets.
fn with_other_brackets(field: &Field) -> Vec<Field> {
    let is_bracketed = |parts: &[Part]| {
        matches!(parts, [Part::Literal(open), Part::Slot(_), Part::Literal(close)]
            if ["[]", "()", "<>"].contains(&&*format!("{open}{close}")))
    };
    let places = field.windows(3).enumerate().filter(|(_, parts)| is_bracketed(parts) && field.len() > 3);
    let mut varied: Vec<Field> = places.map(|(at, _)| [&field[..at], &field[at + 3..]].concat()).collect();
    if let Some((last, rest)) = field.split_last().filter(|(last, _)| varied.is_empty() && **last == literal(":")) {
        let number = [literal("["), Part::Slot(Slot::wildcard(Kind::Number)), literal("]"), last.clone()];
        varied.push([rest, &number].concat());
    }
    varied
}

/// `field` with a wildcard for the name that it begins with, which all examples happened to share.
fn with_another_name(field: &Field) -> Option<Field> {
    let is_name = |part: &&Part| match part {
        Part::Literal(text) => text.bytes().all(|byte| Kind::Name.allows(byte) && byte != b':'),
        Part::Slot(slot) => slot.label.is_none(),
    };
    let len = field.iter().take_while(is_name).count();
    (len > 0).then(|| [&[Part::Slot(Slot::wildcard(Kind::Name))], &field[len..]].concat())
}

pub(super) fn of(headers: &[Pattern]) -> Vec<Pattern> {
    let mut variants = Vec::new();
    for fields in headers.iter().take(MAX_HEADERS).map(fields_of) {
        let mut replace = |at: usize, removed: usize, new: Option<Field>| {
            let varied = [&fields[..at], new.as_slice(), &fields[at + removed..]].concat();
            variants.push(Pattern { parts: varied.join(&literal(" ")), ..Pattern::default() });
        };
        // Syslog's priority.
        let priority = [literal("<"), Part::Slot(Slot::wildcard(Kind::Number)), literal(">")];
        replace(0, 1, Some([&priority[..], &fields[0]].concat()));
        for (at, field) in fields.iter().enumerate().take(MAX_FIELDS) {
            replace(at, 0, Some(vec![Part::Slot(Slot::wildcard(Kind::Word))]));
            // Without its last field, a header would take any word of the message for the one before.
            // Without its first, it would match the lines of a stack trace.
            if at > 0 && at + 1 < fields.len() {
                replace(at, 1, None);
            }
            with_other_brackets(field)
                .into_iter()
                .chain(with_another_name(field))
                .for_each(|new| replace(at, 1, Some(new)));
        }
    }
    variants.retain(Pattern::is_distinctive);
    variants
}
