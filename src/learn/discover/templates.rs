//! The pattern of a group of messages. Its values are named by their keys, or else by their kinds.

use std::collections::{HashMap, HashSet};

use super::groups::{Column, Group};
use super::labels::Labels;
use super::mask::{NOT_IN_WORDS, QUOTED, SIZE, SPACED, STRUCTURE, WORD, is_marker};
use crate::find::users::is_for_users;
use crate::find::wording::is_function_word;
use crate::patterns::{Kind, MAX_PARTS, Part, Pattern, Patterns, Slot};

const MAX_NAME_BYTES: usize = 40;
/// A word with more digits than this is a value, even if it is the same in every line.
const MAX_DIGITS_OF_A_WORD: usize = 2;

/// The text before each value of a group, and the value.
fn values_of(group: &Group) -> impl Iterator<Item = (&str, u8, &Column)> {
    let pieces = group.mask.split_inclusive(|&byte| is_marker(byte)).filter_map(|piece| piece.split_last());
    pieces
        .zip(&group.columns)
        .map(|((marker, before), column)| (str::from_utf8(before).unwrap_or_default(), *marker, column))
}

fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next().unwrap_or_default()
}

/// The key that `before` ends with.
fn key_in(before: &str) -> Option<&str> {
    let before = before.trim_end_matches([' ', '"', '\'']).strip_suffix(['=', ':'])?;
    let key = last_word(before.trim_end_matches([' ', '"']));
    let is_name = key.starts_with(|c: char| c.is_ascii_alphabetic()) && key.len() <= MAX_NAME_BYTES;
    Some(key).filter(|_| is_name && (key == "to" || key == "from" || !is_function_word(key.as_bytes())))
}

fn name_of<'a>(before: &'a str, marker: u8, column: &Column, after: &str) -> &'a str {
    let cue = last_word(before.trim_end_matches([' ', '"', '\'']));
    if let Some(key) = key_in(before) {
        return key;
    }
    match column.kind {
        _ if marker == SIZE => "size",
        Kind::Address => "ip",
        Kind::Number if cue == "port" || cue == "pid" => cue,
        Kind::Number => "number",
        _ if column.has_paths => {
            if column.first.contains(&b':') && column.first.contains(&b'/') {
                "url"
            } else {
                "path"
            }
        }
        _ if is_for_users(cue) || cue == "for" && after.starts_with(" from ") => "user",
        _ if column
            .first
            .rsplit(|&byte| byte == b'@')
            .next()
            .is_some_and(|host| host.len() < column.first.len() && host.contains(&b'.')) =>
        {
            "email"
        }
        _ => "value",
    }
}

fn slot_of(marker: u8, column: &Column, label: u32) -> Slot {
    let (kinds, stops) = match marker {
        QUOTED => (vec![Kind::Text], "\"".to_owned()),
        SIZE => (vec![Kind::Number, Kind::Letters], String::new()),
        SPACED => (vec![Kind::Text], String::new()),
        _ if column.kind != Kind::Word => {
            (vec![column.kind], if column.kind == Kind::Number { ",".into() } else { String::new() })
        }
        _ => (vec![Kind::Word], [STRUCTURE, if column.has_paths { "" } else { NOT_IN_WORDS }].concat()),
    };
    Slot {
        label: Some(label),
        kinds,
        stops,
        nones: Vec::from_iter((marker == QUOTED).then(String::new)),
        quotable: false,
    }
}

/// Adds a pattern for each of the `groups` to those of the header.
pub(super) fn add_patterns(groups: &[Group], patterns: &mut Patterns, labels: &mut Labels) {
    let of_header = patterns.headers.iter().flat_map(Pattern::slots).filter_map(|slot| slot.label);
    let of_header = HashSet::from_iter(of_header.map(|label| labels.names[label as usize].clone()));
    let templates = Templates::new(groups);
    for group in groups {
        let pattern =
            templates.pattern(group, labels, if group.has_header { of_header.clone() } else { HashSet::new() });
        // With no header and no wording, it would match nearly any line.
        if pattern.parts.len() <= MAX_PARTS && (group.has_header || pattern.is_distinctive()) {
            if group.has_header { &mut patterns.messages } else { &mut patterns.lines }.push(pattern);
        }
    }
}

/// Makes the patterns of groups.
struct Templates<'a> {
    /// Each key's value, or `None` if it has several.
    keys: HashMap<&'a str, Option<&'a [u8]>>,
}

impl<'a> Templates<'a> {
    fn new(groups: &'a [Group]) -> Self {
        let mut keys = HashMap::new();
        for (before, _, column) in groups.iter().flat_map(values_of) {
            let value = (!column.varies).then_some(&*column.first);
            key_in(before).into_iter().for_each(|key| {
                _ = keys
                    .entry(key)
                    .and_modify(|known: &mut Option<_>| *known = known.filter(|_| *known == value))
                    .or_insert(value)
            });
        }
        Self { keys }
    }

    /// A word such as `ssh2` or the one of `tty=ssh` is wording if it never varies.
    fn wording(&self, before: &str, marker: u8, column: &'a Column) -> Option<&'a str> {
        let word = str::from_utf8(&column.first).ok().filter(|_| marker == WORD && !column.varies)?;
        let is_plain = word.starts_with(char::is_alphabetic)
            && word.matches(char::is_numeric).count() <= MAX_DIGITS_OF_A_WORD
            && !word.contains(['/', '\\', '@'])
            && !matches!(word, "true" | "false" | "null")
            && (word.contains(char::is_numeric) || before.ends_with('='));
        let is_constant = |key: &str| self.keys[key].is_some() && !is_for_users(key);
        (is_plain && key_in(before).is_none_or(is_constant)).then_some(word)
    }

    /// `taken` are the labels that the header has.
    fn pattern(&self, group: &'a Group, labels: &mut Labels, mut taken: HashSet<String>) -> Pattern {
        let (mut parts, mut literal) = (Vec::new(), String::new());
        let mut afters = group.mask.split(|&byte| is_marker(byte)).map(|text| str::from_utf8(text).unwrap_or_default());
        literal += afters.next().unwrap_or_default();
        for ((before, marker, column), after) in values_of(group).zip(afters) {
            if let Some(word) = self.wording(before, marker, column) {
                literal += word;
            } else {
                let label = labels.take(name_of(before, marker, column, after), &mut taken);
                parts.extend((!literal.is_empty()).then(|| Part::Literal(std::mem::take(&mut literal))));
                parts.push(Part::Slot(slot_of(marker, column, label)));
            }
            literal += after;
        }
        parts.extend((!literal.is_empty()).then_some(Part::Literal(literal)));
        Pattern { parts, exact: true, ..Pattern::default() }
    }
}
