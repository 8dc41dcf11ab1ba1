//! Tokenisation and normalisation. Any bytes are split into tokens, which are normalised into all that a scorer may
//! see.
//!
//! Scorers and encoders are handed a [`Normalised`] and never the text. Its bytes are also the cache's key, so two
//! texts with the same key cannot be scored differently.

mod chars;
mod detect;
mod encodings;
mod fold;
mod labels;
mod languages;
mod logs;
mod span;
mod split;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use chars::{first_char, is_inside_char, is_unspaced};
pub(crate) use detect::profile_of;
pub use encodings::{encode, kind_of_binary};
pub(crate) use fold::{fold, folded};
pub(crate) use labels::plain_words;
pub(crate) use languages::{Languages, has_other_script, is_caseless, is_hangul, is_latin, is_listed};
pub(crate) use logs::{MONTHS, WEEKDAYS};
pub use span::RawSpan;
pub(crate) use split::Cursor;

use crate::Profile;

/// The way of splitting, normalising and hashing that a table records. Rows hold for one version only.
pub(crate) const VERSION: u32 = 1;
/// The same tokens, of a text that has first been normalised and cut into segments. New prose tables have it.
pub(crate) const DOCUMENT_VERSION: u32 = 2;

/// The longest text. Offsets into it, and into its normalised form (at most four bytes for each), fit 32 bits.
pub(crate) const MAX_BYTES: usize = 1 << 29;

/// What a token is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Letters; in prose, letters and digits.
    Word,
    /// A punctuation mark, symbol or emoji, or U+FFFD for bytes that are not UTF-8.
    Symbol,
    /// One character of a script written without spaces.
    Ideograph,
    Number,
    Hex,
    Month,
    Weekday,
}

/// What lies between a token and the one before. A run of spaces counts as one: syslog pads "Jan  1" but not "Dec 10".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    None,
    Space,
    /// A tab or a line break.
    Break,
}

/// A token as a scorer sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub gap: Gap,
    /// Valid UTF-8: the token's own text, or the placeholder for its kind.
    pub text: &'a [u8],
}

/// A stretch of normalised tokens. Each is a head byte (kind and gap) below 0x20, then its text, which has no such
/// byte.
#[derive(Clone, Copy)]
pub(crate) struct Normalised<'a> {
    bytes: &'a [u8],
    /// Where each token starts in `bytes`, then where the last one ends.
    heads: &'a [u32],
}

impl<'a> Normalised<'a> {
    pub fn len(&self) -> usize {
        self.heads.len() - 1
    }

    /// Bytes that are equal exactly when the tokens are.
    pub fn key(&self) -> &'a [u8] {
        &self.bytes[self.heads[0] as usize..self.heads[self.len()] as usize]
    }

    #[inline]
    pub fn token(&self, index: usize) -> Token<'a> {
        use Kind::*;
        let (head, end) = (self.heads[index] as usize, self.heads[index + 1] as usize);
        let byte = usize::from(self.bytes[head]);
        Token {
            kind: [Word, Symbol, Ideograph, Number, Hex, Month, Weekday, Word][byte >> 2 & 7],
            gap: [Gap::None, Gap::Space, Gap::Break, Gap::Break][byte & 3],
            text: &self.bytes[head + 1..end],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        let this = *self;
        (0..self.len()).map(move |index| this.token(index))
    }

    pub fn slice(&self, tokens: Range<usize>) -> Self {
        Self { bytes: self.bytes, heads: &self.heads[tokens.start..=tokens.end] }
    }
}

/// The tokens of any number of texts, one after another, in buffers that are reused.
#[derive(Clone)]
pub(crate) struct Tokens {
    bytes: Vec<u8>,
    heads: Vec<u32>,
    /// Each token's bytes in its own text.
    ranges: Vec<[u32; 2]>,
}

impl Default for Tokens {
    fn default() -> Self {
        Self { bytes: Vec::new(), heads: vec![0], ranges: Vec::new() }
    }
}

impl Tokens {
    /// The tokens of one text.
    pub fn of(profile: Profile, text: &[u8]) -> Self {
        let mut tokens = Self::default();
        tokens.split(profile, text);
        tokens
    }

    /// Appends the tokens of `text`, at most [`MAX_BYTES`] long, and returns their indices.
    pub fn split(&mut self, profile: Profile, text: &[u8]) -> Range<usize> {
        let first = self.len();
        self.split_more(profile, text, &mut Cursor::default(), text.len());
        first..self.len()
    }

    /// Appends the tokens that start in the next `bytes` of `text`.
    #[inline]
    pub fn split_more(&mut self, profile: Profile, text: &[u8], cursor: &mut Cursor, bytes: usize) {
        match profile {
            Profile::Prose => split::split::<false>(text, cursor, bytes, self),
            Profile::Logs => split::split::<true>(text, cursor, bytes, self),
        }
    }

    pub fn drop_first(&mut self, count: usize) {
        let cut = self.heads[count];
        self.bytes.drain(..cut as usize);
        self.ranges.drain(..count);
        self.heads.drain(..count);
        self.heads.iter_mut().for_each(|head| *head -= cut);
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// Keeps the first `len` tokens.
    pub fn truncate(&mut self, len: usize) {
        self.ranges.truncate(len);
        self.heads.truncate(len + 1);
        self.bytes.truncate(self.heads[len] as usize);
    }

    pub fn normalised(&self, tokens: Range<usize>) -> Normalised<'_> {
        Normalised { bytes: &self.bytes, heads: &self.heads[tokens.start..=tokens.end] }
    }

    pub fn all(&self) -> Normalised<'_> {
        self.normalised(0..self.len())
    }

    /// The bytes that a run of tokens covers in its text.
    pub fn bytes_of(&self, tokens: Range<usize>) -> Range<usize> {
        self.ranges[tokens.start][0] as usize..self.ranges[tokens.end - 1][1] as usize
    }

    /// The tokens that `bytes` touch, among those of a single text.
    pub fn over(&self, bytes: Range<usize>) -> Range<usize> {
        self.ranges.partition_point(|range| range[1] as usize <= bytes.start)..self.first_from(0..self.len(), bytes.end)
    }

    /// Of one text's `tokens`, how many start before `byte`.
    pub fn first_from(&self, tokens: Range<usize>, byte: usize) -> usize {
        self.ranges[tokens].partition_point(|range| (range[0] as usize) < byte)
    }

    /// Appends a token that stands in no text.
    pub fn push_normalised(&mut self, token: Token<'_>) {
        self.push(token.kind, token.gap, 0..0, token.text);
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, gap: Gap, range: Range<usize>, normalised: &[u8]) {
        self.bytes.push((kind as u8) << 2 | gap as u8);
        self.bytes.extend_from_slice(normalised);
        self.heads.push(self.bytes.len() as u32);
        self.ranges.push([range.start as u32, range.end as u32]);
    }
}

/// `text` with an underscore for each byte that is not UTF-8. Such a byte may be the `ö` of a name in Latin-1, so it
/// counts as part of a word.
pub(crate) fn as_str(text: &[u8]) -> Cow<'_, str> {
    let mended = |_| {
        let chunks = text.utf8_chunks().flat_map(|chunk| [chunk.valid(), &"___"[..chunk.invalid().len()]]);
        Cow::Owned(chunks.collect())
    };
    str::from_utf8(text).map_or_else(mended, Cow::Borrowed)
}

/// Where `part`, which is a slice of `whole`, lies in it.
pub(crate) fn range_in(whole: impl AsRef<[u8]>, part: impl AsRef<[u8]>) -> Range<usize> {
    let start = part.as_ref().as_ptr().addr() - whole.as_ref().as_ptr().addr();
    start..start + part.as_ref().len()
}

/// `range` of a slice that begins at byte `start` of a text, as a range of that text.
pub(crate) fn shifted(range: Range<usize>, start: usize) -> Range<usize> {
    start + range.start..start + range.end
}

/// The lines of `text` that are not blank, without their line ends.
pub(crate) fn lines_of(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let lines = memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let line = std::mem::replace(&mut start, end + 1)..end;
        line.start..end - usize::from(text[line].ends_with(b"\r"))
    });
    lines.filter(|line| !text[line.clone()].trim_ascii().is_empty())
}

/// Hands `visit` each token's bytes in `text`, and what it normalises to.
pub fn for_each_token(profile: Profile, text: &[u8], mut visit: impl FnMut(Range<usize>, &[u8])) {
    let tokens = Tokens::of(profile, &text[..text.len().min(MAX_BYTES)]);
    tokens.all().iter().enumerate().for_each(|(at, token)| visit(tokens.bytes_of(at..at + 1), token.text));
}
