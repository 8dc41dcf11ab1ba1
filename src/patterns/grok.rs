//! Patterns as expressions that a stock grok engine runs.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::pattern::weight;
use super::{Kind, Part, Pattern, Patterns, Slot};

/// A capture's name holds only letters, digits and underscores in every engine.
fn capture_name(label: &str) -> String {
    let name = label.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("x{name}") }
}

/// Any run of blanks stands for one, and brackets may be padded.
fn literal(text: &str) -> String {
    let spelt = |c: char| match c {
        ' ' | '\n' => r"\s+".to_owned(),
        '(' | '[' | '{' => format!(r"\{c}\s*"),
        ')' | ']' | '}' => format!(r"\s*\{c}"),
        _ => escaped(c),
    };
    text.chars().map(spelt).collect()
}

fn escaped(c: char) -> String {
    match c {
        _ if r"\.+*?()|[]{}^$-".contains(c) => format!(r"\{c}"),
        _ if c.is_ascii_control() => format!(r"\x{:02x}", u32::from(c)),
        _ if c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}') => ".".to_owned(),
        _ => c.to_string(),
    }
}

fn piece(kind: Kind, stops: &str) -> String {
    let others = |also: &str| {
        String::from_iter(also.chars().chain(stops.chars().filter(|&stop| !also.contains(stop))).map(escaped))
    };
    match kind {
        Kind::Number => r"[+-]?\d+(?:,\d{3})*?(?:\.\d+)?(?:[eE][+-]?\d+)?".into(),
        Kind::Address => "%{IP}".into(),
        Kind::Numbers => r"[\d./+-]+".into(),
        Kind::Time => r"\d[\w/:.+,-]*\w".into(),
        Kind::Hex => r"[\da-fA-FxX:-]+".into(),
        Kind::Letters => format!(r"[^\s\d{}]+", others("()[]{}<>\"=,;|:")),
        Kind::Name => format!(r"[^\s{}]+", others("()[]{}<>\"=,;|")),
        Kind::Word => format!(r"[^\s{}]+", others("")),
        Kind::Text if stops == "\"" => r#"(?:[^"\\]|\\.|"")+"#.into(),
        Kind::Text if stops.is_empty() || stops.contains([')', ']', '}']) => ".+?".into(),
        Kind::Text => format!("[^{}]+?", others("")),
    }
}

fn slot(slot: &Slot, name: Option<String>) -> String {
    let (last, earlier) = slot.kinds.split_last().expect("a slot has a kind");
    let value =
        Vec::from_iter(earlier.iter().map(|&kind| piece(kind, "")).chain([piece(*last, &slot.stops)])).join(r"\s+");
    let value = match name {
        Some(name) if slot.kinds == [Kind::Address] => format!("%{{IP:{name}}}"),
        Some(name) => format!("(?<{name}>{value})"),
        None => value,
    };
    let nones = String::from_iter(slot.nones.iter().map(|none| literal(none) + "|"));
    if nones.is_empty() { value } else { format!("(?:{nones}{value})") }
}

impl Patterns {
    /// An expression on each line, to be tried in order, and a comment for all that they cannot say.
    pub fn to_grok(&self, labels: &[String]) -> String {
        let shown = |text: &str| text.escape_debug().to_string();
        let mut notes =
            BTreeSet::from(["Values keep their escapes, and a match is not checked as an exact line is.".to_owned()]);
        let with_headers =
            self.headers.iter().flat_map(|header| self.messages.iter().map(move |message| vec![header, message]));
        let mut lines = Vec::from_iter(with_headers.chain(self.lines.iter().map(|line| vec![line])));
        lines.retain(|patterns| patterns.iter().all(|pattern| pattern.exact));
        let literals = |pattern: &&Pattern| {
            pattern
                .parts
                .iter()
                .map(|part| if let Part::Literal(text) = part { weight(text.as_bytes()) } else { 0 })
                .sum::<u32>()
        };
        let typed = |pattern: &&Pattern| pattern.slots().filter(|slot| slot.kind().is_typed()).count();
        lines.sort_by_cached_key(|patterns| {
            Reverse((patterns.iter().map(literals).sum::<u32>(), patterns.iter().map(typed).sum::<usize>()))
        });
        let mut expressions = String::new();
        for patterns in lines {
            let (mut taken, rest) = (BTreeSet::new(), patterns[patterns.len() - 1]);
            let mut name_of = |label: &str| {
                let names = (1..)
                    .map(|count| capture_name(label) + &if count > 1 { format!("_{count}") } else { String::new() });
                let name = { names }.find(|name| taken.insert(name.clone())).expect("there are always more");
                notes.extend((name != label).then(|| format!("{name} is the label {}.", shown(label))));
                name
            };
            expressions += r"^\s*";
            for part in patterns.iter().flat_map(|pattern| &pattern.parts) {
                expressions += &match part {
                    Part::Literal(text) => literal(text),
                    Part::Slot(one) => slot(one, one.label.map(|label| name_of(&labels[label as usize]))),
                };
            }
            expressions +=
                &if rest.then_keys { format!(r"\s*%{{GREEDYDATA:{}}}$", name_of("pairs")) } else { r"\s*$".into() };
            expressions.push('\n');
            if let Some(programs) = &rest.programs {
                notes.insert(format!(
                    "A message that is all free text is only for: {}.",
                    shown(&Vec::from_iter(programs.clone()).join(", "))
                ));
            }
        }
        for (key, rule) in self.keys.keys.iter().filter(|(_, rule)| !rule.unsure) {
            let marked = rule.values.iter().flat_map(Pattern::slots).filter_map(|slot| slot.label);
            notes.extend(marked.map(|label| {
                format!("Among the pairs, in any order, {} holds {}.", shown(key), shown(&labels[label as usize]))
            }));
        }
        String::from_iter(notes.iter().map(|note| format!("# {note}\n"))) + &expressions
    }
}
