//! What the recognisers share: a look at the text around a candidate.

use std::borrow::Cow;
use std::ops::Range;

use regex::bytes::Regex;

use super::Hit;
pub(super) use crate::util::pattern::pattern;

/// How many bytes before a value a word may say what it is.
const CUE_BYTES: usize = 40;

impl Hit {
    pub(super) fn new(bytes: Range<usize>, is_sure: bool) -> Self {
        Self { bytes, is_sure, is_weak: false }
    }
}

/// The matches of `pattern` that are no part of a longer word or number.
pub(super) fn whole_matches<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    pattern.find_iter(text.as_bytes()).map(|found| found.range()).filter(|bytes| stands_alone(text, bytes))
}

pub(super) fn stands_alone(text: &str, bytes: &Range<usize>) -> bool {
    let is_word = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
    !(is_word(bytes.start.wrapping_sub(1)) && is_word(bytes.start) || is_word(bytes.end))
}

/// Whether a digit and one of `joiners` come just before `bytes`, or the reverse just after, as in a longer number.
pub(super) fn is_joined(text: &str, bytes: &Range<usize>, joiners: &[u8]) -> bool {
    let joins = |joiner: &u8, beyond: &u8| joiners.contains(joiner) && beyond.is_ascii_digit();
    matches!(&text.as_bytes()[..bytes.start], [.., beyond, joiner] if joins(joiner, beyond))
        || matches!(&text.as_bytes()[bytes.end..], [joiner, beyond, ..] if joins(joiner, beyond))
}

/// Whether `cue` matches shortly before `at`.
pub(super) fn is_cued(cue: &Regex, text: &str, at: usize) -> bool {
    cue.is_match_at(&text.as_bytes()[..at], at.saturating_sub(CUE_BYTES))
}

/// The runs of ASCII letters and digits within `bytes`.
pub(super) fn groups(text: &str, bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> + Clone {
    text[bytes].split(|c: char| !c.is_ascii_alphanumeric()).filter(|group| !group.is_empty()).map(move |group| {
        let start = group.as_ptr().addr() - text.as_ptr().addr();
        start..start + group.len()
    })
}

pub(super) fn count_digits(value: &str) -> usize {
    value.bytes().filter(u8::is_ascii_digit).count()
}

/// `text`, byte for byte, with the end of a wrapped line for each typographic hyphen between groups of digits.
pub(super) fn with_plain_hyphens(text: &str) -> Cow<'_, str> {
    let mut plain = Cow::Borrowed(text);
    if !text.is_ascii() {
        for number in pattern!(r"\d+ (?: (?: ‐ | ‑ | ‒ | – | − ) \d+ ){2,}").find_iter(text.as_bytes()) {
            plain
                .to_mut()
                .replace_range(number.range(), &text[number.range()].replace(|c: char| !c.is_ascii(), "\x0b\x0b\x0b"));
        }
    }
    plain
}
