//! Key rules at work: each pair's value is matched against the patterns of its key.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::search::Search;
use super::trie::{NodeId, Then, Trie};
use super::{KeyRule, KeyRules, Pattern, Shape};
use crate::syntax::pairs::{Item, KeyStyle, Pairs};
use crate::syntax::parts::{self, Keyed};
use crate::text::RawSpan;

struct Key {
    style: KeyStyle,
    unsure: bool,
    quoted: bool,
    /// The roots of the patterns for its value, and for a repeat's; none where that is never marked.
    values: Option<NodeId>,
    repeats: Option<Option<NodeId>>,
    number: usize,
}

pub(super) struct Keys {
    keys: HashMap<Vec<u8>, Key>,
    words: HashSet<Vec<u8>>,
    separators: Vec<u8>,
    others_unmarked: bool,
    nests: bool,
    list_separator: Option<u8>,
    /// Whether `word: value` is a pair in this format, and not just prose.
    has_colons: bool,
    /// Whether each key ends in `=`.
    has_only_equals: bool,
    /// Whether some key is spaced or nested, or there are lists.
    has_styles: bool,
    shapes: Vec<Shape>,
}

/// Buffers for one line after another.
#[derive(Default)]
pub(super) struct KeyScratch {
    pairs: Pairs,
    search: Search,
    /// For each key, the last scan that met it.
    met: Vec<u64>,
    scans: u64,
}

/// What a scan found beside the spans.
pub(super) struct Coverage {
    /// The bytes of the keys that the examples have.
    pub known_bytes: u32,
    /// Whether the rules account for all of the text, and whether they do so beyond doubt.
    pub is_whole: bool,
    pub is_exact: bool,
    /// Whether there is a key that no example has.
    pub has_new_key: bool,
}

impl KeyScratch {
    /// Whether the last scan met the key of this number.
    pub fn has_met(&self, key: usize) -> bool {
        self.met[key] == self.scans
    }
}

impl KeyRule {
    pub fn style(&self) -> KeyStyle {
        KeyStyle { is_known: true, spaced: self.spaced, nested: self.nested }
    }
}

impl KeyRules {
    /// For each key in turn, the sorted examples in which it has a marked value or none in place of one.
    pub(super) fn examples_of_marked(&self) -> Vec<Vec<u32>> {
        let examples_of =
            |rule: &KeyRule| BTreeSet::from_iter(rule.values.iter().flat_map(|value| value.examples.clone()));
        self.keys.values().map(|rule| Vec::from_iter(examples_of(rule))).collect()
    }
}

impl Keys {
    pub fn new(rules: &KeyRules, shapes: &[Shape], trie: &mut Trie) -> Self {
        let mut root = |patterns: &Vec<Pattern>| (!patterns.is_empty()).then(|| trie.add(patterns, Then::End));
        let keys = rules.keys.iter().enumerate().map(|(number, (name, rule))| {
            let (values, repeats) = (root(&rule.values), rule.repeats.as_ref().map(&mut root));
            (
                name.clone().into_bytes(),
                Key { style: rule.style(), unsure: rule.unsure, quoted: rule.quoted, values, repeats, number },
            )
        });
        Self {
            keys: keys.collect(),
            words: rules.words.iter().map(|word| word.clone().into_bytes()).collect(),
            separators: rules.separators.clone().into_bytes(),
            others_unmarked: rules.others_unmarked,
            nests: rules.nests,
            list_separator: rules.list_separator,
            shapes: shapes.to_vec(),
            has_styles: rules.list_separator.is_some() || rules.keys.values().any(|rule| rule.spaced || rule.nested),
            has_only_equals: rules.keys.keys().all(|name| name.ends_with('=')),
            has_colons: rules.keys.iter().any(|(name, rule)| name.ends_with(':') && !rule.values.is_empty()),
        }
    }

    fn style_of(&self, key: &[u8]) -> KeyStyle {
        self.keys.get(key).map_or_else(KeyStyle::default, |key| key.style)
    }

    /// The parts of a line as it came. `word: value` is a pair only in a format that has such pairs.
    pub fn parts_of(&self, line: &[u8], keyed: Keyed) -> Vec<parts::Part> {
        let keyed = if keyed == Keyed::Plain && self.has_colons { Keyed::All } else { keyed };
        let mut pairs = Pairs::default();
        pairs.set_list_separator(self.list_separator);
        parts::scanned_by(pairs, line, keyed, &self.separators, |key| self.style_of(key))
    }

    /// Appends the spans of the pairs from byte `at` on. The list in `settled` gets each pair that the rules account for,
    /// and values before its offset are passed over. Without it, the scan ends at the first thing that they don't account for.
    pub fn read(
        &self,
        trie: &Trie,
        text: &[u8],
        at: usize,
        scratch: &mut KeyScratch,
        spans: &mut Vec<RawSpan>,
        mut settled: Option<(usize, &mut Vec<Range<u32>>)>,
    ) -> Coverage {
        let KeyScratch { pairs, search, met, scans } = scratch;
        let mut coverage = Coverage { known_bytes: 0, is_whole: true, is_exact: true, has_new_key: false };
        met.resize(self.keys.len(), 0);
        *scans += 1;
        let from = settled.as_ref().map_or(at, |(from, _)| *from);
        if self.keys.is_empty() || self.has_only_equals && memchr::memchr2(b'=', b'"', &text[at..]).is_none() {
            return Coverage { is_whole: false, ..coverage };
        }
        pairs.set_list_separator(self.list_separator);
        pairs.start(text, at, self.nests);
        // Most formats have no key that is read in a way of its own, and then each is looked up only once.
        let style_of = |key: &[u8]| {
            if self.has_styles || !key.ends_with(b"=") { self.style_of(key) } else { KeyStyle::default() }
        };
        while (coverage.is_whole || settled.is_some())
            && let Some(item) = pairs.next(text, &self.separators, style_of)
        {
            let (start, value, is_quoted, is_colon) = match item {
                Item::Pair { start, value, spelling, is_colon } => (start, value, spelling.is_quoted(), is_colon),
                Item::Word(word) => {
                    let word = &text[word];
                    coverage.is_whole &= self.words.contains(word) || word.iter().all(u8::is_ascii_punctuation);
                    continue;
                }
            };
            let key = self.keys.get(pairs.key());
            coverage.has_new_key |= key.is_none();
            let is_read = match key {
                None if is_colon => {
                    coverage.is_whole &= self.others_unmarked && self.has_colons;
                    continue;
                }
                None => self.others_unmarked,
                Some(key) if key.unsure => false,
                Some(key) if value.start < from => {
                    met[key.number] = *scans;
                    continue;
                }
                Some(key) => {
                    coverage.known_bytes += pairs.key().len() as u32;
                    let is_repeat = std::mem::replace(&mut met[key.number], *scans) == *scans;
                    coverage.is_exact &= !is_repeat || key.repeats.is_some() || key.values.is_none();
                    let root = key.repeats.filter(|_| is_repeat).unwrap_or(key.values).filter(|_| !value.is_empty());
                    root.is_none_or(|root| {
                        let found = [0, 1].into_iter().any(|mismatches| {
                            search.begin(value.len(), mismatches);
                            search.from(root, value.start, 0);
                            search.run(trie, root, &text[..value.end], &mut |_, _, _| None);
                            search.whole.rank.is_some()
                        });
                        // A value that has lost both its quotes and its form was printed by another format string.
                        let admits = |span: &RawSpan| {
                            self.shapes[span.label as usize].admits(&text[span.start as usize..span.end as usize])
                        };
                        let found = found && (is_quoted || !key.quoted || search.whole.spans.iter().all(admits));
                        coverage.is_exact &= search.whole.is_exact;
                        spans.extend(search.whole.spans.iter().filter(|_| found));
                        found
                    })
                }
            };
            coverage.is_whole &= is_read;
            if let Some((_, settled)) = settled.as_mut().filter(|_| is_read && value.start >= from) {
                settled.push(start.max(from) as u32..value.end as u32);
            }
        }
        coverage.is_whole &= coverage.known_bytes > 0;
        coverage.is_exact &= !pairs.is_doubtful();
        coverage
    }
}
