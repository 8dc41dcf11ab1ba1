//! The queue of texts that wait for an encoder, and the pooling of each batch for the scorer.

use super::input::tokenized::TokenizedBatch;
use super::input::windows::{Batch, Window};
use super::interface::Encoder;
use crate::score::{Scorer, with_neighbours};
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
    batch: Batch,
    /// The batch's first window.
    batch_start: usize,
    /// How many windows have been scored.
    scored: usize,
    vectors: Vec<f32>,
}

impl Queue {
    pub fn push(&mut self, encoder: &dyn Encoder, text: Normalised<'_>) -> Result<()> {
        let tokens = encoder.tokenize(text, &mut self.tokenized, &mut self.windows)?;
        self.texts.push((tokens.start, self.windows.len()));
        Ok(())
    }

    /// Encodes the next batch.
    pub fn encode(&mut self, encoder: &dyn Encoder) -> Result<()> {
        self.batch_start = self.scored;
        encoder.encode(&self.tokenized, &self.windows[self.scored..], &mut self.batch)
    }

    pub fn clear(&mut self) {
        self.tokenized.clear();
        self.windows.clear();
        self.texts.clear();
        self.scored = 0;
    }

    /// Scores what the batch holds of text number `index`, which is next. Returns whether that was the last of it.
    pub fn score(
        &mut self,
        index: usize,
        head: &Head<'_>,
        profile: Profile,
        text: Normalised<'_>,
        scorer: &mut Scorer,
    ) -> bool {
        let (first, end) = self.texts[index];
        while self.scored < end.min(self.batch_start + self.batch.len()) {
            let window = &self.windows[self.scored];
            let tokens = window.owned.start - first..window.owned.end - first;
            if tokens.start == 0 {
                scorer.start(head, false);
            }
            let rows = with_neighbours(&tokens, text.len());
            self.vectors.clear();
            let rows = rows.start + first..rows.end + first;
            self.batch.pool(self.scored - self.batch_start, window, &self.tokenized, rows, &mut self.vectors);
            scorer.push(head, profile, text, tokens, &mut self.vectors);
            self.scored += 1;
        }
        self.scored == end
    }
}
