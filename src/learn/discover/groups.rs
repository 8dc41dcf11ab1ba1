//! Grouping messages by their masks, in bounded memory, and merging the groups that differ in one word.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::mask::{Mask, WORD, ends_word, is_marker, is_path};
use crate::patterns::Kind;

/// Once the groups take more than this, they are merged, and the rarest go until half of it is free.
const MAX_BYTES: usize = 24 << 20;
const MAX_EXAMPLES: usize = 3;
/// So many different words in one place are a value.
const WORDS_OF_A_VALUE: usize = 4;
const MAX_ROUNDS: usize = 12;

/// What has been seen of one value of a group.
#[derive(Clone)]
pub(super) struct Column {
    pub first: Box<[u8]>,
    pub varies: bool,
    /// `Number`, `Address` or `Word`.
    pub kind: Kind,
    pub has_paths: bool,
}

/// The lines that have one mask.
pub(super) struct Group {
    pub has_header: bool,
    pub mask: Vec<u8>,
    pub columns: Vec<Column>,
    pub count: u64,
    pub examples: Vec<String>,
    /// Keeps the outcome free of the map's order.
    arrival: u64,
}

#[derive(Default)]
pub(super) struct Groups {
    /// By whether they have a header, and their masks.
    all: HashMap<Vec<u8>, Group>,
    mask: Mask,
    bytes: usize,
    arrivals: u64,
}

impl Column {
    fn of(value: &[u8]) -> Self {
        let kind = [Kind::Number, Kind::Address].into_iter().find(|kind| kind.holds(value)).unwrap_or(Kind::Word);
        Self { first: value.into(), varies: false, kind, has_paths: is_path(value) }
    }

    /// Returns whether `value` shows something new.
    #[inline]
    fn add(&mut self, value: &[u8]) -> bool {
        let before = (self.varies, self.kind, self.has_paths);
        self.varies = self.varies || *self.first != *value;
        let keeps_kind = match self.kind {
            Kind::Number => value.iter().all(u8::is_ascii_digit) || Kind::Number.holds(value),
            Kind::Address => Kind::Address.holds(value),
            _ => true,
        };
        self.kind = if keeps_kind { self.kind } else { Kind::Word };
        self.has_paths = self.has_paths || self.kind == Kind::Word && is_path(value);
        before != (self.varies, self.kind, self.has_paths)
    }

    fn join(&mut self, other: &Self) {
        self.varies |= other.varies || self.first != other.first;
        self.kind = if self.kind == other.kind { self.kind } else { Kind::Word };
        self.has_paths |= other.has_paths;
    }
}

impl Group {
    /// With what merging takes for each word.
    fn bytes(&self) -> usize {
        let of_columns: usize = self.columns.iter().map(|column| size_of::<Column>() + 16 + column.first.len()).sum();
        256 + 8 * self.mask.len() + of_columns + self.examples.iter().map(String::len).sum::<usize>()
    }

    fn key(&self) -> Vec<u8> {
        [&[u8::from(self.has_header)], &self.mask[..]].concat()
    }

    /// The words and the values that are one word, without the punctuation of a sentence.
    fn words(&self) -> impl Iterator<Item = Range<usize>> {
        let runs = self.mask.chunk_by(|&a, &b| !ends_word(a) && !ends_word(b));
        runs.scan(0, |start, run| Some((std::mem::replace(start, *start + run.len()), run))).filter_map(
            |(start, run)| {
                let len = run.iter().rposition(|byte| !b".:!?".contains(byte))? + 1;
                let is_word = run == [WORD]
                    || !ends_word(run[0]) && !run[..len].contains(&b':') && run.iter().any(|byte| *byte >= b'A');
                is_word.then_some(start..start + len)
            },
        )
    }

    /// Makes the word at `bytes` a value.
    fn mask_word(&mut self, bytes: Range<usize>) {
        if self.mask[bytes.clone()] != [WORD] {
            let place = self.mask[..bytes.start].iter().filter(|&&byte| is_marker(byte)).count();
            self.columns.insert(place, Column::of(&self.mask[bytes.clone()]));
            self.mask.splice(bytes, [WORD]);
        }
    }

    fn join(&mut self, other: Self) {
        self.columns.iter_mut().zip(&other.columns).for_each(|(own, other)| own.join(other));
        (self.count, self.arrival) = (self.count + other.count, self.arrival.min(other.arrival));
        self.examples.truncate(MAX_EXAMPLES - 1);
        self.examples.extend(other.examples.into_iter().take(1));
    }
}

impl Groups {
    /// Counts the `line` that has this normalised `message`.
    #[inline]
    pub fn add(&mut self, has_header: bool, message: &[u8], line: &[u8]) {
        let mask = &mut self.mask;
        mask.bytes.clear();
        mask.values.clear();
        mask.bytes.push(has_header.into());
        mask.extend(message);
        let values = mask.values.iter().map(|value| &message[value.clone()]);
        let example =
            || str::from_utf8(line).ok().filter(|_| !message.iter().any(|&byte| byte < b'\t')).map(str::to_owned);
        if let Some(group) = self.all.get_mut(&mask.bytes) {
            group.count += 1;
            let is_new =
                group.columns.iter_mut().zip(values).fold(false, |is_new, (column, value)| column.add(value) | is_new);
            if let Some(example) = is_new.then(example).flatten() {
                self.bytes += if group.examples.len() < MAX_EXAMPLES { example.len() } else { 0 };
                group.examples.truncate(MAX_EXAMPLES - 1);
                group.examples.push(example);
            }
        } else if let Some(example) = example() {
            self.arrivals += 1;
            let (columns, examples) = (values.map(Column::of).collect(), vec![example]);
            let group =
                Group { has_header, mask: mask.bytes[1..].into(), columns, count: 1, examples, arrival: self.arrivals };
            self.bytes += group.bytes();
            self.all.insert(group.key(), group);
        }
        if self.bytes > MAX_BYTES {
            self.thin_out();
        }
    }

    #[cold]
    fn thin_out(&mut self) {
        let mut groups = merged(std::mem::take(&mut self.all).into_values().collect());
        // Among equally rare groups, the newer ones may yet become common.
        groups.sort_unstable_by_key(|group| Reverse((group.count, group.arrival)));
        self.bytes = 0;
        for group in groups {
            if self.bytes < MAX_BYTES / 2 {
                self.bytes += group.bytes();
                self.all.insert(group.key(), group);
            }
        }
    }

    /// The commonest first.
    pub fn into_merged(self) -> Vec<Group> {
        let mut groups = merged(self.all.into_values().collect());
        groups.sort_unstable_by_key(|group| (Reverse(group.count), group.arrival));
        groups
    }
}

/// A word of a group, under a hash of all else in that group's mask.
struct Gap {
    rest: u64,
    group: u32,
    word: Range<u32>,
}

/// The gaps of one group. The first word is left out unless enough others are left to tell the message by.
fn gaps(number: usize, group: &Group) -> Vec<Gap> {
    let (words, mut done, mut all) = (Vec::from_iter(group.words()), 0, u64::from(group.has_header));
    let hash = |place: usize, bytes: Range<usize>| xxh3_64_with_seed(&group.mask[bytes], place as u64);
    for (place, word) in words.iter().enumerate() {
        all = all.wrapping_add(hash(2 * place, done..word.start)).wrapping_add(hash(2 * place + 1, word.clone()));
        done = word.end;
    }
    all = all.wrapping_add(hash(2 * words.len(), done..group.mask.len()));
    let is_literal = |word: &Range<usize>| group.mask[word.start] != WORD;
    let literals = words.iter().filter(|word| is_literal(word)).count();
    let kept = words
        .iter()
        .enumerate()
        .filter(|&(place, word)| literals - usize::from(is_literal(word)) >= if place == 0 { 3 } else { 1 });
    let gap = |(place, word): (usize, &Range<usize>)| Gap {
        rest: all.wrapping_sub(hash(2 * place + 1, word.clone())),
        group: number as u32,
        word: word.start as u32..word.end as u32,
    };
    kept.map(gap).collect()
}

/// Merges the groups that differ in one word, if that has many values or is a value in one of them already.
fn merged(mut groups: Vec<Group>) -> Vec<Group> {
    for _ in 0..MAX_ROUNDS {
        groups.sort_unstable_by_key(|group| group.arrival);
        let mut gaps = Vec::from_iter(groups.iter().enumerate().flat_map(|(number, group)| gaps(number, group)));
        gaps.sort_unstable_by_key(|gap| (gap.rest, gap.group));
        let is_value = |gap: &Gap| groups[gap.group as usize].mask[gap.word.start as usize] == WORD;
        let sets = gaps.chunk_by(|a, b| a.rest == b.rest);
        let mut sets = Vec::from_iter(
            sets.filter(|set| set.len() >= WORDS_OF_A_VALUE || set.len() > 1 && set.iter().any(is_value)),
        );
        if sets.is_empty() {
            break;
        }
        sets.sort_by_key(|set| (Reverse(set.len()), set[0].group));
        let mut is_changed = vec![false; groups.len()];
        for set in sets {
            if set.iter().all(|gap| !is_changed[gap.group as usize]) {
                for Gap { group, word, .. } in set {
                    is_changed[*group as usize] = true;
                    groups[*group as usize].mask_word(word.start as usize..word.end as usize);
                }
            }
        }
        let mut by_key = HashMap::<Vec<u8>, Group>::default();
        for group in groups {
            match by_key.get_mut(&group.key()) {
                Some(same) => same.join(group),
                None => _ = by_key.insert(group.key(), group),
            }
        }
        groups = by_key.into_values().collect();
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_of_new_wordings_is_bounded_and_keeps_its_common_kinds() {
        let (mut groups, mut rng) = (Groups::default(), fastrand::Rng::with_seed(1));
        for _ in 0..6000 {
            let noise = String::from_iter((0..1000).map(|at| if at % 50 == 49 { ' ' } else { rng.lowercase() }));
            let login = format!("login by {} failed", String::from_iter((0..8).map(|_| rng.lowercase())));
            [noise, login].iter().for_each(|line| groups.add(false, line.as_bytes(), line.as_bytes()));
            assert!(groups.bytes <= MAX_BYTES);
        }
        let groups = groups.into_merged();
        assert!(groups.len() < 3000);
        assert_eq!((&groups[0].mask[..], groups[0].count), (&b"login by \x01 failed"[..], 6000));
    }
}
