//! A log line's words, each with the features of its form and its place by which it is compared with others.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::net::{IpAddr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::FixedState;
use regex::Regex;

/// What each feature counts for, in halves of a natural logarithm of the odds.
const WEIGHTS: [u16; 13] = [6, 3, 3, 2, 2, 1, 2, 2, 2, 2, 2, 2, 2];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Address,
    Email,
    Number,
    /// With punctuation between them, as in a version.
    Numbers,
    Hex,
    Text {
        has_lower: bool,
        has_upper: bool,
        has_dot: bool,
        has_digit: bool,
    },
}

impl Form {
    fn of(word: &str) -> Self {
        let has = |test: fn(char) -> bool| word.contains(test);
        match (has(char::is_alphabetic), has(char::is_numeric)) {
            _ if word.parse::<IpAddr>().is_ok() => Self::Address,
            _ if word.contains('@') => Self::Email,
            _ if !has(|c| !c.is_ascii_digit()) => Self::Number,
            (false, _) => Self::Numbers,
            (true, true) if word.len() >= 6 && !has(|c| !c.is_ascii_hexdigit()) => Self::Hex,
            (true, has_digit) => Self::Text {
                has_lower: has(char::is_lowercase),
                has_upper: has(char::is_uppercase),
                has_dot: word.contains('.'),
                has_digit,
            },
        }
    }

    fn is_plain(self) -> bool {
        matches!(self, Self::Text { has_dot: false, has_digit: false, .. })
    }
}

/// Hashes, in the order of [`WEIGHTS`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Features([u16; 16]);

impl Features {
    pub fn likeness(&self, other: &Self) -> u16 {
        (0..WEIGHTS.len()).map(|at| if self.0[at] == other.0[at] { WEIGHTS[at] } else { 0 }).sum()
    }

    /// Its form, and what stands just before it: for most values, their key.
    pub fn place(&self) -> [u16; 2] {
        [self.0[0], self.0[2]]
    }
}

pub struct Word {
    pub bytes: Range<usize>,
    pub form: Form,
    pub features: Features,
}

fn hash(value: impl Hash) -> u16 {
    FixedState::default().hash_one(value) as u16
}

/// Names, numbers and addresses, as the page selects them.
fn split(text: &str) -> Vec<Range<usize>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+(?:[.@-]\w+)*").expect("it is valid"));
    let mut words = Vec::<Range<usize>>::new();
    while let Some(word) = WORD.find_at(text, words.last().map_or(0, |last| last.end)) {
        let hex = text[word.start()..].bytes().take(40).take_while(|&byte| byte.is_ascii_hexdigit() || byte == b':');
        let address = word.start()..word.start() + hex.count();
        words.push(if text[address.clone()].parse::<Ipv6Addr>().is_ok() { address } else { word.range() });
    }
    words
}

pub fn of(text: &str) -> Vec<Word> {
    let words = split(text);
    let forms = Vec::from_iter(words.iter().map(|bytes| Form::of(&text[bytes.clone()])));
    // A neighbour that is a plain word is known by its text, and any other by its form.
    let near = |at: Option<usize>| {
        at.and_then(|at| Some((*forms.get(at)?, Some(&text[words[at].clone()]).filter(|_| forms[at].is_plain()))))
    };
    let (mut last_plain, mut commas, mut counts) = (None, 0, HashMap::<Form, usize>::new());
    let word = |(at, bytes): (usize, &Range<usize>)| {
        let before = &text[at.checked_sub(1).map_or(0, |last| words[last].end)..bytes.start];
        let after = &text[bytes.end..words.get(at + 1).map_or(text.len(), |next| next.start)];
        let (form, [second_last, last, next]) =
            (forms[at], [at.checked_sub(2), at.checked_sub(1), Some(at + 1)].map(near));
        commas += before.matches(',').count();
        *counts.entry(form).or_default() += 1;
        let features = Features([
            hash(form),
            hash(&text[bytes.clone()]),
            hash((last, before)),
            hash((at == 0, &before.as_bytes()[before.len().saturating_sub(2)..])),
            hash(after.bytes().next()),
            hash(&after.as_bytes()[..after.len().min(2)]),
            hash((second_last, last)),
            hash((last.map(|(form, _)| form), before)),
            hash((after, next.map(|(form, _)| form))),
            hash((after, next)),
            hash(last_plain),
            hash((form, counts[&form])),
            // Its column.
            hash((commas, if commas == 0 { at } else { 0 })),
            0,
            0,
            0,
        ]);
        last_plain = Some(&text[bytes.clone()]).filter(|_| form.is_plain()).or(last_plain);
        Word { bytes: bytes.clone(), form, features }
    };
    words.iter().enumerate().map(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_one_word_and_a_time_is_not() {
        let text = "12:00:01 zoë@a-b.org via:2001:db8::23a [10.0.0.1]:25";
        let words = Vec::from_iter(of(text).into_iter().map(|word| (&text[word.bytes], word.form == Form::Address)));
        let expected = ["12", "00", "01", "zoë@a-b.org", "via", "2001:db8::23a", "10.0.0.1", "25"];
        assert_eq!(words, expected.map(|word| (word, word.contains("db8") || word.starts_with("10."))));
    }
}
