//! Patterns and key rules as a table stores them, and as `inspect --patterns` prints them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::hints::Hints;
use super::limits::{Contents, Unseen};
use super::{Blanks, Kind};

/// The most parts of a pattern, and the most blank-separated pieces of a typed value.
pub(crate) const MAX_PARTS: usize = 4096;
pub(crate) const MAX_PIECES: usize = 7;

/// All that was induced from a log table's examples.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Patterns {
    /// Whether a tab parts two fields, and is no blank.
    pub keep_tabs: bool,
    /// Whether some examples are events of several lines.
    pub events: bool,
    /// Any header may be followed by any message.
    pub headers: Vec<Pattern>,
    pub messages: Vec<Pattern>,
    /// Whole lines, of examples that have no header.
    pub lines: Vec<Pattern>,
    pub keys: KeyRules,
    /// Stretches of patterns, for lines that none matches whole.
    pub fragments: Vec<Pattern>,
    pub labels: Vec<Shape>,
    /// Whether guesses heed the words that messages are written in.
    #[serde(default)]
    pub knows_wording: bool,
    #[serde(default)]
    pub unseen: Unseen,
    #[serde(default)]
    pub hints: Hints,
    /// Set if the patterns were discovered, so that learning revises them. It has the labels that marks have given since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discovered: Option<BTreeSet<String>>,
}

/// What all of a label's values have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shape {
    /// As in a [`Slot`].
    pub kinds: Vec<Kind>,
    pub is_path: bool,
    /// Whether many values have shown that none is a plain word.
    pub is_never_a_word: bool,
    /// Whether no example has the label twice.
    pub is_single: bool,
}

impl Default for Shape {
    /// That of any value.
    fn default() -> Self {
        Self { kinds: vec![Kind::Text], is_path: false, is_never_a_word: false, is_single: false }
    }
}

impl Shape {
    /// Whether a guess could be a value of the label.
    pub fn admits(&self, value: &[u8]) -> bool {
        let pieces = value.split(|&byte| byte == b' ');
        match self.kinds[..] {
            _ if self.is_never_a_word && Kind::Letters.holds(value) => false,
            _ if self.kinds.contains(&Kind::Time) => value.contains(&b':') || Kind::Time.holds(value),
            [kind] if !kind.is_typed() => !self.is_path || value.contains(&b'/') || value.contains(&b'\\'),
            _ => {
                pieces.clone().count() == self.kinds.len()
                    && pieces.zip(&self.kinds).all(|(piece, kind)| !kind.is_typed() || kind.holds(piece))
            }
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pattern {
    pub parts: Vec<Part>,
    /// Whether key rules read the rest of the line.
    pub then_keys: bool,
    /// For a header, whether the message follows with no blank between.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tight: bool,
    /// Whether a match may be called exact.
    pub exact: bool,
    /// The examples behind it, counted from 0.
    pub examples: Vec<u32>,
    /// What the free text of an exact line does not hold, as that of no example did.
    #[serde(default, skip_serializing_if = "Contents::is_empty")]
    pub refuses: Contents,
    /// For a message that is all free text, the only programs whose lines it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub programs: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Part {
    Literal(String),
    Slot(Slot),
}

/// A part that varies. One without a label is a wildcard.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub label: Option<u32>,
    /// One for each blank-separated piece of a value such as `Mar 2 08:03:09`.
    pub kinds: Vec<Kind>,
    /// Delimiters that end a value, though its kind allows them.
    pub stops: String,
    /// What stands for no value, such as `-` or nothing.
    pub nones: Vec<String>,
    /// Whether double quotes around a value are no part of it.
    pub quotable: bool,
}

/// How `key=value` pairs are read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KeyRules {
    /// By the key with its `=` or `:`. A key inside a JSON object has its parents' names before it, with dots.
    pub keys: BTreeMap<String, KeyRule>,
    /// Words that stand between pairs in the examples, and are never marked.
    pub words: BTreeSet<String>,
    /// Punctuation that parts two pairs without a blank.
    pub separators: String,
    /// Whether the value of a key that no example has is known to be unmarked.
    pub others_unmarked: bool,
    /// Whether a key inside any brackets is another than the same key outside them. Otherwise only JSON nests.
    #[serde(default)]
    pub nests: bool,
    /// What parts the items of `key: value` lists, whose keys and values may then hold blanks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list_separator: Option<u8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KeyRule {
    /// What its value matches; none if that is never marked.
    pub values: Vec<Pattern>,
    /// The same where the key comes again in a line, if an example has that.
    pub repeats: Option<Vec<Pattern>>,
    /// Whether an unquoted value runs on over blanks, to the next key.
    pub spaced: bool,
    /// Whether every marked value was in quotes.
    pub quoted: bool,
    /// Whether its quoted value holds pairs of its own.
    pub nested: bool,
    /// Whether the examples disagree about it, so that it tells nothing.
    pub unsure: bool,
}

impl Slot {
    pub fn wildcard(kind: Kind) -> Self {
        Self { label: None, kinds: vec![kind], stops: String::new(), nones: Vec::new(), quotable: false }
    }

    /// Whether it takes any words, with no quotes, brackets or column delimiters to end them.
    pub fn is_free_text(&self) -> bool {
        self.kinds == [Kind::Text] && !self.stops.contains(['"', ')', ']', '}', '\t', '|', ',', ';'])
    }

    /// The kind that says most about the value.
    pub fn kind(&self) -> Kind {
        match self.kinds[..] {
            [kind] => kind,
            _ if self.kinds.contains(&Kind::Time) => Kind::Time,
            _ => self.kinds.iter().copied().min().unwrap_or(Kind::Text),
        }
    }
}

impl Pattern {
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.parts.iter().filter_map(|part| if let Part::Slot(slot) = part { Some(slot) } else { None })
    }

    pub fn slots_mut(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.parts.iter_mut().filter_map(|part| if let Part::Slot(slot) = part { Some(slot) } else { None })
    }

    /// Whether it asks enough of a line that one of another format would not match.
    pub fn is_distinctive(&self) -> bool {
        let literal = |part: &Part| if let Part::Literal(text) = part { weight(text.as_bytes()) } else { 0 };
        self.parts.iter().map(literal).sum::<u32>() >= 2 || self.slots().any(|slot| slot.kind().is_typed())
    }

    /// Whether it is free text, with no literal words around that.
    pub fn is_free_text(&self) -> bool {
        let is_blank = |part: &Part| !matches!(part, Part::Literal(text) if text.contains(char::is_alphanumeric));
        self.parts.iter().all(is_blank) && self.slots().all(Slot::is_free_text) && self.slots().next().is_some()
    }

    /// A name that depends on nothing but the pattern as it is printed, in whichever normal form its accents are.
    pub fn id(&self, labels: &[String]) -> String {
        let printed = self.to_grok(labels);
        let printed = if printed.is_ascii() { printed } else { printed.nfc().collect() };
        format!("{:012x}", xxhash_rust::xxh3::xxh3_64(printed.as_bytes()) >> 16)
    }

    /// The pattern in grok's notation. Literal text is not escaped.
    pub fn to_grok(&self, labels: &[String]) -> String {
        let show = |part: &Part| match part {
            Part::Literal(text) => text.clone(),
            Part::Slot(slot) => {
                let name = match slot.kind() {
                    Kind::Time => "TIMESTAMP".to_owned(),
                    _ => Vec::from_iter(slot.kinds.iter().map(|kind| kind.grok_name())).join(" "),
                };
                slot.label.map_or(format!("%{{{name}}}"), |label| format!("%{{{name}:{}}}", labels[label as usize]))
            }
        };
        let mut text = self.parts.iter().map(show).collect::<String>().trim_start_matches(' ').to_owned();
        if self.then_keys {
            text += if text.is_empty() { "%{KEYS}" } else { " %{KEYS}" };
        }
        text
    }
}

/// How much a literal counts towards the best match: its bytes that are not blank.
pub(crate) fn weight(literal: &[u8]) -> u32 {
    literal.iter().filter(|&&byte| byte != b' ').count() as u32
}

impl Patterns {
    /// What counts as a blank in a line.
    #[inline]
    pub fn blanks(&self) -> Blanks {
        Blanks { tabs: !self.keep_tabs, no_break_spaces: self.discovered.is_some() }
    }

    /// The patterns of every list, and of the key rules.
    pub fn all(&self) -> impl Iterator<Item = &Pattern> {
        let of_keys = self.keys.keys.values().flat_map(|rule| rule.values.iter().chain(rule.repeats.iter().flatten()));
        self.headers.iter().chain(&self.messages).chain(&self.lines).chain(&self.fragments).chain(of_keys)
    }

    /// The patterns that say what kind of line one is: none for a blank line, and then the headers, messages and whole lines.
    pub fn identified(&self) -> impl Iterator<Item = Option<&Pattern>> {
        [None].into_iter().chain(self.headers.iter().chain(&self.messages).chain(&self.lines).map(Some))
    }

    /// The blank-separated words of the messages' and lines' literals, in lower case.
    pub fn words(&self) -> BTreeSet<Vec<u8>> {
        let parts = self.messages.iter().chain(&self.lines).flat_map(|pattern| &pattern.parts);
        let literals = parts.filter_map(|part| if let Part::Literal(text) = part { Some(text) } else { None });
        literals.flat_map(|text| text.split_whitespace()).map(|word| word.to_ascii_lowercase().into_bytes()).collect()
    }

    /// Whether all that matching takes on trust holds, for a table of so many labels.
    pub fn is_sound(&self, labels: usize) -> bool {
        let is_sound = |part: &Part| match part {
            Part::Literal(text) => !text.is_empty(),
            Part::Slot(Slot { label, kinds, stops, nones, .. }) => {
                label.is_none_or(|label| (label as usize) < labels)
                    && (1..=MAX_PIECES).contains(&kinds.len())
                    && stops.is_ascii()
                    && nones.len() <= 16
            }
        };
        self.labels.len() == labels
            && self.hints.partners.iter().all(|partner| (partner.label as usize) < labels)
            && self.all().all(|pattern| pattern.parts.len() <= MAX_PARTS && pattern.parts.iter().all(is_sound))
    }
}
