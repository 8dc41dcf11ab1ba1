//! Subword tokenisation, and the alignment of subwords to tokens.
//!
//! A field (tokens with no space between them) is tokenised whole and with its leading space, as the encoder saw text
//! in training. Subwords are then matched to tokens by their offsets. Fields repeat, so the result is remembered.

use std::ops::Range;

use super::tokenized::{Subword, TokenizedBatch};
use super::tokenizer::{Tokenizer, TokenizerFile};
use crate::text::{Gap, Normalised, Tokens};
use crate::util::cache::Cache;
use crate::{Profile, Result};

/// A longer field is tokenised in parts, which keeps the time linear and a token's index within a byte.
const MAX_FIELD_TOKENS: usize = 32;
/// The encoder sees only the start of a longer token, such as a base64 blob.
const MAX_TOKEN_BYTES: usize = 64;
/// A token with more subwords keeps its first ones, so that any window has room for several tokens.
const MAX_TOKEN_SUBWORDS: usize = 16;

/// One text as an encoder takes it, for training.
#[derive(Clone, Debug)]
pub struct Pieces {
    /// The subwords, between the opening and closing control tokens.
    pub ids: Vec<u32>,
    /// Each subword's letter case: 0 for none, 1 lower, 2 Capitalised, 3 UPPER, 4 miXed.
    pub cases: Vec<u8>,
    /// Each token's bytes in the text.
    pub bytes: Vec<Range<usize>>,
    /// Each token's positions in `ids`.
    pub subwords: Vec<Range<usize>>,
}

/// A tokenizer whose subwords are aligned to tokens.
pub struct Subwords(Tokenizer);

impl Subwords {
    /// Opens a tokenizer.
    pub fn new(file: &TokenizerFile) -> Result<Self> {
        Tokenizer::new(file).map(Self)
    }

    /// The tokens that open and close a window, such as `[CLS]` and `[SEP]`.
    pub(crate) fn special_tokens(&self) -> [u32; 2] {
        self.0.special_tokens
    }

    /// One more than the highest id.
    pub(crate) fn vocabulary(&self) -> usize {
        self.0.vocabulary()
    }

    /// The tokens and subwords of one text of prose.
    pub fn pieces(&self, text: &str) -> Result<Pieces> {
        let tokens = Tokens::of(Profile::Prose, text.as_bytes());
        let mut out = TokenizedBatch { cache: Cache::new(0), ..TokenizedBatch::default() };
        self.split(tokens.all(), &mut out)?;
        Ok(Pieces {
            ids: [&self.special_tokens()[..1], &out.ids, &self.special_tokens()[1..]].concat(),
            cases: [&[0], &out.cases[..], &[0]].concat(),
            bytes: (0..tokens.len()).map(|token| tokens.bytes_of(token..token + 1)).collect(),
            subwords: out.tokens.iter().map(|range| range.start as usize + 1..range.end as usize + 1).collect(),
        })
    }

    /// Appends the subwords of `text` to `out`.
    pub(crate) fn split(&self, text: Normalised<'_>, out: &mut TokenizedBatch) -> Result<()> {
        let mut cache = std::mem::replace(&mut out.cache, Cache::new(0));
        let mut start = 0;
        let mut outcome = Ok(());
        while start < text.len() && outcome.is_ok() {
            let limit = text.len().min(start + MAX_FIELD_TOKENS);
            let end = (start + 1..limit).find(|&token| text.token(token).gap != Gap::None).unwrap_or(limit);
            let field = text.slice(start..end);
            match cache.get(field.key()) {
                Some((subwords, ())) => out.push_field(field.len(), subwords),
                None => {
                    outcome = self.tokenise(field).map(|subwords| {
                        cache.insert(field.key(), &subwords, ());
                        out.push_field(field.len(), &subwords);
                    });
                }
            }
            start = end;
        }
        out.cache = cache;
        outcome
    }

    fn tokenise(&self, field: Normalised<'_>) -> Result<Vec<Subword>> {
        let mut text = String::from(if field.token(0).gap == Gap::None { "" } else { " " });
        let mut ranges = Vec::with_capacity(field.len());
        for token in field.iter() {
            let start = text.len();
            text.extend(token.text[..token.text.len().min(MAX_TOKEN_BYTES)].utf8_chunks().map(|chunk| chunk.valid()));
            ranges.push(start..text.len());
        }
        let encoding = self.0.encode(&text)?;
        let mut subwords = Vec::with_capacity(encoding.len());
        let mut covered = 0;
        let mut in_token = 0;
        // A token that yields no subword, such as one of zero-width characters, gets the unknown token.
        let unknown = |token: usize| Subword { id: self.0.unknown, case: 0, tokens: [token as u8, token as u8 + 1] };
        for (id, (start, end)) in encoding {
            let first = ranges.partition_point(|token| token.end <= start);
            let last = ranges.partition_point(|token| token.start < end).max(first);
            subwords.extend((covered..first).map(unknown));
            in_token = if last > covered { 1 } else { in_token + 1 };
            covered = covered.max(last);
            if in_token <= MAX_TOKEN_SUBWORDS {
                let case = letter_case(text.get(start..end).unwrap_or_default());
                subwords.push(Subword { id, case, tokens: [first as u8, last as u8] });
            }
        }
        subwords.extend((covered..field.len()).map(unknown));
        // A last subword that is in no token would be taken for the start of whichever text came next.
        while subwords.pop_if(|last| last.tokens[0] == last.tokens[1]).is_some() {}
        Ok(subwords)
    }
}

/// See [`Pieces::cases`]. A lone capital counts as Capitalised.
fn letter_case(text: &str) -> u8 {
    let mut letters = text.chars().filter(|c| c.is_lowercase() || c.is_uppercase());
    let Some(first) = letters.next() else { return 0 };
    let (lower, upper) = letters.fold((false, false), |(l, u), c| (l || c.is_lowercase(), u || c.is_uppercase()));
    match (first.is_uppercase(), lower, upper) {
        (false, _, false) => 1,
        (true, _, false) => 2,
        (true, false, true) => 3,
        _ => 4,
    }
}
