//! An example as pattern induction sees it: its marks, the values that vary of themselves, words and punctuation.

use std::ops::Range;

use crate::patterns::Kind;
use crate::patterns::time::is_month_or_weekday;
use crate::syntax::brackets::{find_closer, opener_of};
use crate::text::RawSpan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Mark(u32),
    /// Unmarked, and a number, date, address or hex, or the inside of double quotes.
    Value,
    Word,
    /// One byte of punctuation, or a blank.
    Punctuation(u8),
}

/// What tokens are compared by: their class, and a word's text. With `""` for none, `memcmp` would be given a dangling pointer,
/// which takes it a hundred times as long with AVX-512.
pub(super) type Key<'a> = (Class, Option<&'a str>);

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub bytes: Range<usize>,
    pub class: Class,
    /// How many pairs of brackets or quotes are around it.
    pub depth: u32,
}

/// A normalised example, or a stretch of one.
#[derive(Clone)]
pub(super) struct Line<'a> {
    pub text: &'a str,
    pub marks: Vec<RawSpan>,
    pub tokens: Vec<Token>,
    /// The example's place among all.
    pub example: u32,
    /// The labels that it was not marked for. Its marks of those are guesses.
    pub guessed: &'a [u32],
}

/// Some tokens of a line.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    text: &'a str,
    pub tokens: &'a [Token],
}

impl<'a> Line<'a> {
    pub fn new(text: &'a str, marks: Vec<RawSpan>, example: u32, guessed: &'a [u32]) -> Self {
        let (mut tokens, mut done) = (Vec::new(), 0);
        for mark in &marks {
            split(text.as_bytes(), done..mark.start as usize, &mut tokens);
            done = mark.end as usize;
            tokens.push(Token { bytes: mark.start as usize..done, class: Class::Mark(mark.label), depth: 0 });
        }
        split(text.as_bytes(), done..text.len(), &mut tokens);
        set_depths(&mut tokens);
        Self { text, marks, tokens, example, guessed }
    }

    /// The stretch `bytes`, which cuts no mark, without a blank at either end.
    pub fn slice(&self, mut bytes: Range<usize>) -> Self {
        bytes.start += usize::from(self.text[bytes.clone()].starts_with(' '));
        bytes.end -= usize::from(self.text[bytes.clone()].ends_with(' '));
        let shift = |mark: &RawSpan| RawSpan {
            start: mark.start - bytes.start as u32,
            end: mark.end - bytes.start as u32,
            ..*mark
        };
        Self::new(
            &self.text[bytes.clone()],
            self.marks_over(&bytes).iter().map(shift).collect(),
            self.example,
            self.guessed,
        )
    }

    /// The marks that overlap `bytes`.
    pub fn marks_over(&self, bytes: &Range<usize>) -> &[RawSpan] {
        let first = self.marks.partition_point(|mark| mark.end as usize <= bytes.start);
        let end = self.marks.partition_point(|mark| (mark.start as usize) < bytes.end);
        &self.marks[first..end.max(first)]
    }

    pub fn whole(&self) -> Piece<'_> {
        Piece { text: self.text, tokens: &self.tokens }
    }

    /// Whether `spans` are its marks, as far as it was marked for their labels.
    pub fn agrees_with(&self, spans: &[RawSpan]) -> bool {
        let known =
            |span: &RawSpan| (!self.guessed.contains(&span.label)).then_some([span.start, span.end, span.label]);
        self.marks.iter().filter_map(known).eq(spans.iter().filter_map(known))
    }
}

impl<'a> Piece<'a> {
    pub fn text(self) -> &'a str {
        self.tokens
            .first()
            .zip(self.tokens.last())
            .map_or("", |(first, last)| &self.text[first.bytes.start..last.bytes.end])
    }

    pub fn part(self, tokens: Range<usize>) -> Self {
        Self { tokens: &self.tokens[tokens], ..self }
    }

    pub fn len(self) -> usize {
        self.tokens.len()
    }

    /// What token number `at` has in common with those that it can be aligned with.
    pub fn key(self, at: usize) -> Key<'a> {
        let Token { bytes, class, .. } = &self.tokens[at];
        (*class, (*class == Class::Word).then(|| &self.text[bytes.clone()]))
    }

    pub fn keys(self) -> impl Iterator<Item = Key<'a>> {
        (0..self.len()).map(move |at| self.key(at))
    }

    pub fn labels(self) -> impl Iterator<Item = u32> + Clone {
        self.tokens.iter().filter_map(|token| if let Class::Mark(label) = token.class { Some(label) } else { None })
    }

    /// The places of `byte` outside all brackets and quotes that open here.
    pub fn delimiters(self, byte: u8) -> impl Iterator<Item = usize> {
        let depth = self.tokens.iter().map(|token| token.depth).min();
        (0..self.len()).filter(move |&at| {
            (self.tokens[at].class, Some(self.tokens[at].depth)) == (Class::Punctuation(byte), depth)
        })
    }

    /// The pieces between the tokens at `places`.
    pub fn split(self, places: impl Iterator<Item = usize>) -> Vec<Self> {
        let mut start = 0;
        places.chain([self.len()]).map(|end| self.part(std::mem::replace(&mut start, end + 1)..end)).collect()
    }

    /// Whether it is what programs print for a value that is missing.
    pub fn is_none(self) -> bool {
        const NONES: [&str; 9] = ["", "-", "?", "null", "(null)", "nil", "none", "(none)", "n/a"];
        self.labels().next().is_none() && NONES.iter().any(|none| none.eq_ignore_ascii_case(self.text()))
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// Appends the tokens of an unmarked stretch of `text`. An event's unmarked lines, such as those of a stack trace, are
/// one value.
fn split(text: &[u8], stretch: Range<usize>, tokens: &mut Vec<Token>) {
    let find = |test: fn(&u8) -> bool| text[stretch.clone()].iter().position(test).map(|at| stretch.start + at + 1);
    let lines = match (find(|&byte| byte == b'\n'), stretch.end == text.len()) {
        (Some(start), true) => find(u8::is_ascii_whitespace).unwrap_or(start)..stretch.end,
        (Some(start), false) => start..memchr::memrchr(b'\n', &text[..stretch.end]).unwrap_or(start),
        (None, _) => 0..0,
    };
    if lines.is_empty() {
        return split_line(text, stretch, tokens);
    }
    split_line(text, stretch.start..lines.start, tokens);
    tokens.push(Token { bytes: lines.clone(), class: Class::Value, depth: 0 });
    split_line(text, lines.end..stretch.end, tokens);
}

fn split_line(text: &[u8], Range { start: mut at, end }: Range<usize>, tokens: &mut Vec<Token>) {
    let mut is_in_quotes = tokens.iter().filter(|token| token.class == Class::Punctuation(b'"')).count() % 2 == 1;
    while at < end {
        let rest = &text[at..end];
        let opens_quote = is_in_quotes && tokens.last().is_some_and(|last| last.class == Class::Punctuation(b'"'));
        let quoted = Some(if opens_quote { find_closer(rest, 0, b'"') } else { 0 })
            .filter(|&len| len < rest.len() && rest[..len].iter().any(|&byte| is_word_byte(byte)))
            .filter(|&len| rest.get(len + 1) != Some(&b':'));
        let word = rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
        let (class, len) = match quoted.or_else(|| value_len(rest, at > 0 && is_word_byte(text[at - 1]))) {
            Some(len) => (Class::Value, len),
            None if word == 0 => (Class::Punctuation(rest[0]), 1),
            None if rest[0].is_ascii_uppercase() && word == 3 && is_month_or_weekday(&rest[..3]) => (Class::Value, 3),
            None => (Class::Word, word),
        };
        is_in_quotes ^= class == Class::Punctuation(b'"');
        tokens.push(Token { bytes: at..at + len, class, depth: 0 });
        at += len;
    }
}

/// The length of the address, time, number or hex that `text` starts with, if it does.
fn value_len(text: &[u8], follows_word: bool) -> Option<usize> {
    let signed = !follows_word && matches!(text, [b'+' | b'-', b'0'..=b'9', ..]);
    if !(signed || text[0].is_ascii_hexdigit() || text.starts_with(b"::") && !follows_word) {
        return None;
    }
    // A comma parts columns, unless milliseconds follow it.
    let is_milliseconds =
        |at: usize| matches!(text[at..], [b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b' ' | b']', ..]);
    let longest = |kind: Kind| {
        let goes_on =
            |&at: &usize| kind.allows(text[at]) && (text[at] != b',' || kind == Kind::Time && is_milliseconds(at));
        let run = (0..text.len().min(128)).take_while(goes_on).count();
        let is_end = |len: usize| text.get(len).is_none_or(|&next| !is_word_byte(next));
        let has_digit = |len: usize| text[..len].iter().any(u8::is_ascii_digit);
        (1..=run).rev().find(|&len| is_end(len) && kind.accepts(&text[..len]) && has_digit(len))
    };
    let number = longest(Kind::Number);
    let hex = longest(Kind::Hex).filter(|&len| Some(len) > number && (len >= 6 || text.starts_with(b"0x")));
    // A quantity such as `12ms` is a number and a word.
    let quantity = || {
        let unit = text.iter().position(|&byte| !byte.is_ascii_digit() && byte != b'.')?;
        let len = text[unit..].iter().take_while(|&&byte| is_word_byte(byte)).count();
        (Kind::Number.holds(&text[..unit]) && len <= 3 && Kind::Letters.holds(&text[unit..unit + len])).then_some(unit)
    };
    longest(Kind::Address)
        .or(longest(Kind::Time).max(hex).max(longest(Kind::Numbers).filter(|&len| Some(len) > number)))
        .or(quantity().max(number))
}

/// Only brackets and quotes that are closed count.
fn set_depths(tokens: &mut [Token]) {
    let (mut open, mut changes) = (Vec::<(u8, usize)>::new(), vec![0i32; tokens.len() + 1]);
    for (at, token) in tokens.iter().enumerate() {
        let Class::Punctuation(byte) = token.class else { continue };
        let opener =
            opener_of(byte).and_then(|opener| open.iter().rev().take(8).position(|&(other, _)| other == opener));
        if let Some(back) = opener {
            changes[open[open.len() - 1 - back].1 + 1] += 1;
            changes[at] -= 1;
            open.truncate(open.len() - 1 - back);
        } else if b"([{\"".contains(&byte) {
            open.push((byte, at));
        }
    }
    let mut depth = 0;
    for (token, change) in tokens.iter_mut().zip(changes) {
        depth += change;
        token.depth = depth as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_vary_of_themselves_are_found() {
        let text =
            r#"Mar 2 10:00:01,123 ssh2 10.0.0.1:80 [::1] id=-4 a-5 1.5ms 0x1f "x y" dead 2026-03-02T08:03:09Z,7,tcp"#;
        let line = Line::new(text, Vec::new(), 0, &[]);
        let values =
            line.tokens.iter().filter(|token| token.class == Class::Value).map(|token| &text[token.bytes.clone()]);
        let expected = "Mar|2|10:00:01,123|10.0.0.1|80|::1|-4|5|1.5|0x1f|x y|2026-03-02T08:03:09Z|7";
        assert_eq!(values.collect::<Vec<_>>().join("|"), expected);
    }
}
