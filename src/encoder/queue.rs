//! The queue of texts that wait for an encoder, and the pooling of each batch for the scorer.

use super::input::tokenized::TokenizedBatch;
use super::input::windows::{Batch, Rows, Window};
use super::interface::Encoder;
use crate::score::{Encoded, Scorer, with_neighbours};
use crate::table::Head;
use crate::text::Normalised;
use crate::{Profile, Result};

/// Texts on their way through the encoder, batch by batch.
#[derive(Default)]
pub(crate) struct Queue {
    tokenized: TokenizedBatch,
    windows: Vec<Window>,
    /// Each text's first token in `tokenized`, and the end of its windows.
    texts: Vec<(usize, usize)>,
    /// How many windows have been put in batches, and how many scored.
    filled: usize,
    scored: usize,
    /// How many times it has been cleared. After a failure, batches of an earlier round may still be under way.
    round: u64,
    vectors: Vec<f32>,
}

impl Queue {
    pub fn push(&mut self, encoder: &dyn Encoder, text: Normalised<'_>) -> Result<()> {
        let tokens = encoder.tokenize(text, &mut self.tokenized, &mut self.windows)?;
        self.texts.push((tokens.start, self.windows.len()));
        Ok(())
    }

    /// About how many batches the texts make.
    pub fn batches(&self, batch_size: usize) -> usize {
        self.tokenized.ids.len().div_ceil(batch_size)
    }

    /// Fills `batch` with the next windows, if there are any. Batches may be encoded in any order.
    pub fn fill(&mut self, encoder: &dyn Encoder, batch_size: usize, batch: &mut Batch) -> bool {
        (batch.round, batch.first) = (self.round, self.filled);
        let windows = &self.windows[self.filled..];
        self.filled += batch.fill(&self.tokenized, windows, encoder.special_tokens(), batch_size);
        batch.len() > 0
    }

    /// Whether all batches before this one have been scored. The turn of one from an earlier round never comes.
    pub fn is_next(&self, batch: &Batch) -> bool {
        (batch.round, batch.first) == (self.round, self.scored)
    }

    pub fn clear(&mut self) {
        self.tokenized.clear();
        self.windows.clear();
        self.texts.clear();
        (self.filled, self.scored) = (0, 0);
        self.round += 1;
    }

    /// Scores what `batch` holds of text number `index`. Both are next. Returns whether that was the last of the text.
    pub fn score(
        &mut self,
        batch: &Batch,
        index: usize,
        head: &Head<'_>,
        profile: Profile,
        text: Normalised<'_>,
        scorer: &mut Scorer,
    ) -> bool {
        let (first, end) = self.texts[index];
        while self.scored < end.min(batch.first + batch.len()) {
            let window = &self.windows[self.scored];
            let tokens = window.owned.start - first..window.owned.end - first;
            if tokens.start == 0 {
                scorer.start(head, false);
            }
            let rows = with_neighbours(&tokens, text.len());
            self.vectors.clear();
            let rows = rows.start + first..rows.end + first;
            batch.pool(self.scored - batch.first, window, rows, &mut self.vectors);
            let rows = if batch.rows == Rows::Products { Encoded::Products } else { Encoded::Vectors };
            scorer.push(head, profile, text, tokens, rows(&mut self.vectors));
            self.scored += 1;
        }
        self.scored == end
    }
}
