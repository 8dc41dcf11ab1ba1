//! The user's lists of values to hide and to keep. An entry matches whole words, in any case, spacing and normal form.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::survey::holding;
use super::{Candidate, Conventions, Finder, Findings};
use crate::text::{RawSpan, fold, is_unspaced};

/// The bits of the filter that turns most words away without a look into the map.
const FILTER_BITS: usize = 1 << 21;

fn mix(hash: u64, byte: u8) -> u64 {
    (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// The token that starts at byte `at`, or after the blanks there: a word, a sign, or a character of a script that has no spaces.
/// It comes with `hash` carried on over its folded text.
#[inline]
fn token_at(text: &str, at: usize, hash: u64) -> Option<(Range<usize>, u64)> {
    let start = text.len() - text[at..].trim_start().len();
    let (bytes, hash) = (&text.as_bytes()[start..], mix(hash, b' '));
    let ascii = bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    if bytes.first()?.is_ascii() && (ascii == 0 || bytes.get(ascii).is_none_or(u8::is_ascii)) {
        let token = &bytes[..ascii.max(1)];
        return Some((
            start..start + token.len(),
            token.iter().fold(hash, |hash, byte| mix(hash, byte.to_ascii_lowercase())),
        ));
    }
    let (rest, is_mark) = (&text[start..], unicode_normalization::char::is_combining_mark);
    let is_word = |c: char| c.is_alphanumeric() && !is_unspaced(c) || is_mark(c);
    let first = rest.chars().next()?;
    let after = rest[first.len_utf8()..].trim_start_matches(|c| if is_word(first) { is_word(c) } else { is_mark(c) });
    let token = &rest[..rest.len() - after.len()];
    Some((
        start..start + token.len(),
        fold(token).fold(hash, |hash, c| c.encode_utf8(&mut [0; 4]).bytes().fold(hash, mix)),
    ))
}

/// Runs of tokens, by their hashes.
#[derive(Clone, Default)]
pub(crate) struct Phrases {
    /// A number for each entry, and `None` for what only begins one.
    all: HashMap<u64, Option<u32>>,
    filter: Vec<u64>,
}

fn bit_of(hash: u64) -> (usize, u64) {
    ((hash >> 49) as usize % (FILTER_BITS / 64), 1 << (hash >> 43 & 63))
}

impl Phrases {
    /// An entry with no letter or digit is left out. Of two equal ones, the first counts.
    pub fn insert(&mut self, entry: &str, number: u32) {
        if !entry.contains(char::is_alphanumeric) {
            return;
        }
        self.filter.resize(FILTER_BITS / 64, 0);
        let entry = String::from_iter(unicode_normalization::UnicodeNormalization::nfkc(entry));
        let (mut at, mut hash) = (0, 0);
        while let Some((token, next)) = token_at(&entry, at, hash) {
            if at == 0 {
                let (word, bit) = bit_of(next);
                self.filter[word] |= bit;
            }
            (at, hash) = (token.end, next);
            self.all.entry(hash).or_insert(None);
        }
        self.all.entry(hash).or_insert(None).get_or_insert(number);
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The longest entry that starts at each token of `text`, in order. One that lies within an earlier one is left out.
    pub fn find(&self, text: &str, mut take: impl FnMut(Range<usize>, u32)) {
        let (mut at, mut covered) = (if self.is_empty() { text.len() } else { 0 }, 0);
        while let Some((first, hash)) = token_at(text, at, 0) {
            let (word, bit) = bit_of(hash);
            at = first.end;
            if self.filter[word] & bit == 0 {
                continue;
            }
            let runs =
                std::iter::successors(Some((first.clone(), hash)), |(last, hash)| token_at(text, last.end, *hash));
            let known = runs.map_while(|(last, hash)| Some((last.end, *self.all.get(&hash)?)));
            if let Some((end, number)) =
                known.filter_map(|(end, number)| Some((end, number?))).last().filter(|(end, _)| *end > covered)
            {
                take(first.start..end, number);
                covered = end;
            }
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Lists {
    /// The numbers of `hidden` index these.
    pub labels: Vec<String>,
    pub hidden: Phrases,
    pub kept: Phrases,
}

impl std::fmt::Debug for Lists {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lists").field("labels", &self.labels).finish_non_exhaustive()
    }
}

impl Lists {
    /// Adds the entries to hide. `numbers` are those that the table has for [`Self::labels`].
    pub fn hide(&self, text: &str, numbers: &[u32], findings: &mut Findings) {
        self.hidden.find(text, |bytes, list| {
            findings.extend([Candidate::proposed(RawSpan::new(bytes, numbers[list as usize], 1.0), Finder::List)]);
        });
        findings.resolve(text.as_bytes());
    }

    /// Drops what lies within an entry to keep, unless that is a part of a longer name of a person in this text.
    pub fn keep(&self, text: &str, conventions: Option<&Conventions>, findings: &mut Findings) {
        let mut kept = Vec::new();
        if !findings.all().is_empty() {
            self.kept.find(text, |bytes, _| kept.push(bytes));
        }
        if kept.is_empty() {
            return;
        }
        let is_kept = |kept: &[Range<usize>], span: &RawSpan| {
            holding(kept, |range| range, span.start as usize).is_some_and(|range| span.end as usize <= range.end)
        };
        let is_person = |span: &RawSpan| {
            conventions.and_then(|conventions| conventions.name_style(span)).is_some_and(|style| style.is_person)
        };
        let people = findings.spans().iter().filter(|one| is_person(&one.span) && !is_kept(&kept, &one.span));
        let words = |bytes: Range<usize>| super::lexicon::letter_runs(&text[bytes]).map(crate::text::folded);
        let parts: HashSet<String> = people.flat_map(|one| words(one.span.bytes())).collect();
        kept.retain(|bytes| {
            words(bytes.clone()).next().is_none() || !words(bytes.clone()).all(|word| parts.contains(&word))
        });
        findings.retain_candidates(|one| one.finder == Finder::List || !is_kept(&kept, &one.span));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_matches_whole_words_in_any_case_spacing_and_form() {
        let mut phrases = Phrases::default();
        ["Jonas  Strauß", "Jonas", "Zoë", "O'Neil", "张伟", "--", "a b", "b c"]
            .iter()
            .for_each(|entry| phrases.insert(entry, 0));
        let (text, mut found) = ("JONAS\n STRAUSS, jonas2 -- Zoe\u{308} Zoe o’neil 是张伟的 a b c", Vec::new());
        phrases.find(text, |bytes, _| found.push(&text[bytes]));
        assert_eq!(found, ["JONAS\n STRAUSS", "Zoe\u{308}", "o’neil", "张伟", "a b", "b c"]);
    }
}
