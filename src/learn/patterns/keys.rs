//! Induction of key rules: which label each key of `key=value` pairs has, and where an example's pairs begin.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::cluster::{Clustering, Role};
use super::line::Line;
use super::slots::Labels;
use crate::patterns::{KeyRule, KeyRules};
use crate::syntax::lists::{self, LIST_SEPARATORS};
use crate::syntax::pairs::{Item, KeyStyle, Pairs, SEPARATORS, is_key_byte, key_at};

/// A label that so many keys have may well belong to the next one too.
const MANY_KEYS: usize = 4;
/// So many separators before keys make a line a list.
const LIST_SEPARATOR_COUNT: usize = 2;

/// The end of an example that key rules account for.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    pub start: usize,
    /// Whether its pairs are all `key=value` or JSON, which prose does not have by chance.
    pub is_plain: bool,
}

/// An item of a line, and its key if it is a pair.
struct Scanned {
    key: Option<String>,
    bytes: Range<usize>,
    value: Range<usize>,
    is_quoted: bool,
    is_colon: bool,
}

fn scan(line: &Line, rules: &KeyRules) -> Vec<Scanned> {
    let rule = |key: &[u8]| rules.keys.get(str::from_utf8(key).ok()?);
    let style_of = |key: &[u8]| rule(key).map_or_else(KeyStyle::default, KeyRule::style);
    let (mut pairs, mut items) = (Pairs::default(), Vec::new());
    pairs.set_list_separator(rules.list_separator);
    pairs.start(line.text.as_bytes(), 0, rules.nests);
    while let Some(item) = pairs.next(line.text.as_bytes(), rules.separators.as_bytes(), style_of) {
        items.push(match item {
            Item::Word(bytes) => Scanned { key: None, value: bytes.clone(), bytes, is_quoted: false, is_colon: false },
            Item::Pair { start, value, spelling, is_colon } => {
                let key = Some(String::from_utf8_lossy(pairs.key()).into_owned());
                Scanned { key, bytes: start..value.end, value, is_quoted: spelling.is_quoted(), is_colon }
            }
        });
    }
    items
}

/// The unquoted key that stands just before byte `at`, with its sign, and whether a quote comes between.
fn key_before(text: &str, at: usize) -> Option<(Range<usize>, bool)> {
    let before = text[..at].strip_suffix(['"', '\'']);
    let is_quoted = before.is_some();
    let before = before.unwrap_or(&text[..at]);
    let before = if before.ends_with(": ") { before.trim_end() } else { before };
    let name = before.strip_suffix([':', '='])?;
    let start = name.len() - name.bytes().rev().take_while(|&byte| is_key_byte(byte)).count();
    key_at(text.as_bytes(), start).filter(|(_, sign)| *sign == name.len()).map(|_| (start..before.len(), is_quoted))
}

/// The keys of `line` that follow the `separator`, with their colons.
fn listed_keys(line: &Line, separator: u8) -> impl Iterator<Item = Range<usize>> {
    let text = line.text.as_bytes();
    let starts = line.whole().delimiters(separator).map(|at| line.tokens[at].bytes.start);
    let starts = starts.filter_map(move |at| lists::key_after(separator, text, at));
    starts
        .filter_map(|start| Some(start..lists::colon_of_key(text, start)? + 1))
        .filter(|key| line.marks_over(key).is_empty())
}

/// What parts the items of the `key: value` lists in which values are marked, if there are such lists.
fn list_separator(lines: &[Line]) -> Option<u8> {
    let marked_items = |separator: u8| {
        let of_line = |line: &Line| {
            let keys = Vec::from_iter(listed_keys(line, separator));
            let is_marked = |key: &&Range<usize>| !line.marks_over(&(key.end..key.end + 2)).is_empty();
            if keys.len() >= LIST_SEPARATOR_COUNT { keys.iter().filter(is_marked).count() } else { 0 }
        };
        (lines.iter().map(of_line).sum::<usize>(), separator)
    };
    LIST_SEPARATORS
        .iter()
        .copied()
        .map(marked_items)
        .max()
        .filter(|&(count, _)| count > 0)
        .map(|(_, separator)| separator)
}

/// What the marks show of how pairs are written, which the scanner must know before it can find them.
fn styles(lines: &[Line]) -> KeyRules {
    let (mut rules, mut separators) = (KeyRules { nests: true, ..KeyRules::default() }, BTreeSet::new());
    for line in lines {
        let text = line.text.as_bytes();
        for mark in line.marks.iter().map(|mark| mark.start as usize..mark.end as usize) {
            let Some((key, is_quoted)) =
                key_before(line.text, mark.start).filter(|(key, _)| line.marks_over(key).is_empty())
            else {
                continue;
            };
            let after = mark.end + usize::from(is_quoted);
            let next = text.get(after).filter(|_| key_at(text, after + 1).is_some());
            separators
                .extend(text[..key.start].last().into_iter().chain(next).filter(|byte| SEPARATORS.contains(byte)));
            rules.keys.entry(line.text[key].to_owned()).or_default().spaced |= !is_quoted && text[mark].contains(&b' ');
        }
    }
    rules.separators = separators.into_iter().map(|&byte| char::from(byte)).collect();
    rules.list_separator = list_separator(lines);
    for (line, separator) in lines.iter().filter_map(|line| Some((line, rules.list_separator?))) {
        listed_keys(line, separator).for_each(|key| _ = rules.keys.entry(line.text[key].to_owned()).or_default());
    }
    let has_spaced = rules.keys.iter().any(|(key, rule)| rule.spaced && key.ends_with('='));
    for line in lines {
        let items = scan(line, &rules);
        for (at, Scanned { key, bytes, value, is_quoted, is_colon }) in items.iter().enumerate() {
            let Some(key) = key else { continue };
            let has_key_inside =
                |start: usize| key_before(line.text, start).is_some_and(|(key, _)| key.start >= value.start);
            if *is_quoted && line.marks_over(value).iter().any(|mark| has_key_inside(mark.start as usize)) {
                rules.keys.entry(key.clone()).or_default().nested = true;
            }
            let runs_on = items
                .get(at + 1)
                .is_some_and(|next| next.key.is_none() && line.marks_over(&(value.start..next.bytes.end)).is_empty());
            let is_listed = rules.list_separator.filter(|_| *is_colon).is_some_and(|separator| {
                let is_cut = line.marks_over(value).last().is_some_and(|mark| mark.end as usize > value.end);
                is_cut || runs_on && lists::follows(separator, line.text.as_bytes(), bytes.start)
            });
            if !is_quoted && (is_listed || has_spaced && runs_on && key.ends_with('=')) {
                rules.keys.entry(key.clone()).or_default().spaced = true;
            }
        }
    }
    rules
}

/// Whether each mark that touches `item` lies within its value, and `item` is a pair if there is any.
fn is_clean(line: &Line, item: &Scanned) -> bool {
    let inside = |start: u32, end: u32| item.value.start <= start as usize && end as usize <= item.value.end;
    line.marks_over(&item.bytes).iter().all(|mark| item.key.is_some() && inside(mark.start, mark.end))
}

/// The first of the items at the end of `line` that are mostly pairs, and that hold all marks from there on.
fn tail_start(line: &Line, items: &[Scanned], rules: &KeyRules) -> Option<usize> {
    let (mut pairs, mut colons, mut words, mut marks, mut first) = (0, 0, 0, 0, None);
    for (at, item) in items.iter().enumerate().rev() {
        marks += line.marks_over(&item.bytes).len();
        let is_unsure = item.key.as_ref().and_then(|key| rules.keys.get(key)).is_some_and(|rule| rule.unsure);
        if is_unsure || !is_clean(line, item) || marks != line.marks_over(&(item.bytes.start..line.text.len())).len() {
            break;
        }
        *(if item.key.is_none() {
            &mut words
        } else if item.is_colon {
            &mut colons
        } else {
            &mut pairs
        }) += 1;
        let opens_list = rules.list_separator.zip(items.get(at + 1)).is_some_and(|(separator, next)| {
            next.key.is_some() && lists::follows(separator, line.text.as_bytes(), next.bytes.start)
        });
        let may_start =
            item.key.is_some() && (!item.is_colon || opens_list || !line.marks_over(&item.value).is_empty());
        if may_start && (pairs >= 2 || pairs + colons >= 3) && 2 * words <= pairs + colons {
            first = Some(at);
        }
    }
    first
}

/// The rules, and for each line the tail that they account for. There are none unless some key has a label.
pub(super) fn induce(lines: &[Line], labels: &Labels) -> (KeyRules, Vec<Option<Tail>>) {
    let mut rules = styles(lines);
    let scans: Vec<Vec<Scanned>> = lines.iter().map(|line| scan(line, &rules)).collect();
    // For each key, its values where it comes first in a line, and where it comes again.
    let mut values = BTreeMap::<&str, [Vec<Line>; 2]>::new();
    let mut unquoted = BTreeSet::new();
    for (line, items) in lines.iter().zip(&scans) {
        let mut met = BTreeSet::new();
        for (key, item) in items.iter().filter_map(|item| Some((item.key.as_deref()?, item))) {
            if is_clean(line, item) {
                if !item.is_quoted && !line.marks_over(&item.value).is_empty() {
                    unquoted.insert(key);
                }
                values.entry(key).or_default()[usize::from(!met.insert(key))].push(line.slice(item.value.clone()));
            } else if line.marks_over(&(item.bytes.start..item.bytes.start + 1)).is_empty() {
                rules.keys.entry(key.to_owned()).or_default().unsure = true;
            }
        }
    }
    for (key, [first, again]) in values {
        let rule = rules.keys.entry(key.to_owned()).or_default();
        rule.quoted = !unquoted.contains(key);
        let has_repeats = !again.is_empty();
        let [first, again] = [first, again].map(|values| {
            let unmarked = values.iter().filter(|value| value.marks.is_empty() && !value.whole().is_none());
            let unmarked = BTreeSet::from_iter(unmarked.map(|value| value.text)).len();
            if values.iter().all(|value| value.marks.is_empty()) {
                return Vec::new();
            }
            rule.unsure |= unmarked > 1;
            let clustering = Clustering::new(values, Role::Value, labels);
            clustering.groups.iter().filter_map(|group| clustering.pattern(group)).collect()
        });
        (rule.values, rule.repeats) = (first, has_repeats.then_some(again));
    }

    let (mut tails, mut in_tails) = (Vec::new(), BTreeSet::new());
    for (line, items) in lines.iter().zip(&scans) {
        let tail = tail_start(line, items, &rules).map(|first| &items[first..]);
        for item in tail.into_iter().flatten() {
            match &item.key {
                Some(key) => in_tails.insert(key),
                None => rules.words.insert(line.text[item.bytes.clone()].to_owned()),
            };
        }
        tails.push(tail.map(|items| Tail {
            start: opening_of(line.text, items[0].bytes.start),
            is_plain: items.iter().all(|item| !item.is_colon),
        }));
    }
    // A lone `key=value` is a sure sign too, but a lone `word: value` is not.
    let is_sure_pair = |item: &&Scanned| !item.is_colon || rules.list_separator.is_some();
    let in_pairs = BTreeSet::from_iter(scans.iter().flatten().filter(is_sure_pair).flat_map(|item| &item.key));
    rules.keys.retain(|key, rule| {
        in_tails.contains(key)
            || rule.unsure && in_pairs.contains(key)
            || rule.nested
            || key.ends_with('=') && !rule.values.is_empty()
    });
    let mut keys_of = BTreeMap::<u32, BTreeSet<&String>>::new();
    for (key, rule) in rules.keys.iter().filter(|(_, rule)| !rule.unsure) {
        let slots = rule.values.iter().flat_map(|pattern| pattern.slots());
        slots.filter_map(|slot| slot.label).for_each(|label| _ = keys_of.entry(label).or_default().insert(key));
    }
    if keys_of.is_empty() {
        return (KeyRules::default(), vec![None; lines.len()]);
    }
    rules.others_unmarked = !labels.has_catch_all() && keys_of.values().all(|keys| keys.len() < MANY_KEYS);
    (rules, tails)
}

/// The keys with a value in `line` that the examples disagree about.
pub(super) fn unsure_in(line: &Line, rules: &KeyRules) -> BTreeSet<String> {
    let items = scan(line, rules).into_iter().filter(|item| !item.value.is_empty());
    items.filter_map(|item| item.key).filter(|key| rules.keys.get(key).is_some_and(|rule| rule.unsure)).collect()
}

/// Where a tail starts whose first key is at `at`: with the JSON objects that the key is in, if it is in any.
fn opening_of(text: &str, at: usize) -> usize {
    let opens_object = |&(start, _): &(usize, &str)| {
        let lead = &text[start..at];
        lead.trim_end().ends_with(['{', '[']) && !lead.contains([',', '}'])
    };
    text[..at].match_indices('{').find(opens_object).map_or(at, |(start, _)| start)
}
