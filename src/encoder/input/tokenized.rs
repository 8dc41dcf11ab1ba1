//! The subword ids of tokenised texts, and which belong to each token.

use std::ops::Range;

use crate::util::cache::Cache;

const CACHE_BYTES: usize = 1 << 20;

/// A subword, and the tokens of its field that it overlaps.
#[derive(Clone, Copy)]
pub(crate) struct Subword {
    pub id: u32,
    pub case: u8,
    pub tokens: [u8; 2],
}

/// The subwords of any number of texts, without control tokens, in buffers that are reused.
pub(crate) struct TokenizedBatch {
    pub ids: Vec<u32>,
    pub cases: Vec<u8>,
    /// Each token's subwords, never none. Neighbours share a subword that spans both.
    pub tokens: Vec<Range<u32>>,
    /// The subwords of fields that have been tokenised.
    pub cache: Cache<Subword>,
}

impl Default for TokenizedBatch {
    fn default() -> Self {
        Self { ids: Vec::new(), cases: Vec::new(), tokens: Vec::new(), cache: Cache::new(CACHE_BYTES) }
    }
}

impl TokenizedBatch {
    /// Drops the texts but keeps what was remembered, which holds for one tokenizer only.
    pub fn clear(&mut self) {
        self.ids.clear();
        self.cases.clear();
        self.tokens.clear();
    }

    pub fn push_field(&mut self, token_count: usize, subwords: &[Subword]) {
        let first_token = self.tokens.len();
        self.tokens.resize(first_token + token_count, 0..0);
        for subword in subwords {
            let at = self.ids.len() as u32;
            for token in &mut self.tokens[first_token..][usize::from(subword.tokens[0])..usize::from(subword.tokens[1])]
            {
                *token = if token.end == 0 { at } else { token.start }..at + 1;
            }
            self.ids.push(subword.id);
            self.cases.push(subword.case);
        }
    }
}
