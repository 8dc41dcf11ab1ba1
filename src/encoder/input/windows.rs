//! Sliding windows over a long text, batches of them, and the pooling of subwords into token vectors.
//!
//! Windows overlap. Each token is owned by exactly one, in which it has context on both sides.

use std::ops::Range;

use super::tokenized::TokenizedBatch;

/// A stretch of one text. Ranges count tokens of a [`TokenizedBatch`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Window {
    pub tokens: Range<usize>,
    /// The tokens that take their vectors from this window. Their neighbours in the text are in it too.
    pub owned: Range<usize>,
}

/// The subwords of a run of tokens, with any lone space marker before the first.
fn subwords_of(text: &TokenizedBatch, tokens: Range<usize>) -> Range<usize> {
    let after_previous = tokens.start.checked_sub(1).map_or(0, |previous| text.tokens[previous].end);
    after_previous.min(text.tokens[tokens.start].start) as usize..text.tokens[tokens.end - 1].end as usize
}

/// Appends the windows, of at most `size` subwords with their special tokens, that cover `tokens`.
pub(crate) fn plan(text: &TokenizedBatch, tokens: Range<usize>, size: usize, windows: &mut Vec<Window>) {
    let (room, margin) = (size - 2, size / 6);
    let count = |tokens: Range<usize>| subwords_of(text, tokens).len();
    let mut owned_start = tokens.start;
    while owned_start < tokens.end {
        let mut start = owned_start;
        while start > tokens.start && (start == owned_start || count(start - 1..owned_start) <= margin) {
            start -= 1;
        }
        let mut end = tokens.end.min(owned_start + 2);
        while end < tokens.end && count(start..end + 1) <= room {
            end += 1;
        }
        let mut owned_end = end;
        while end < tokens.end
            && owned_end > owned_start + 1
            && (owned_end == end || count(owned_end - 1..end) <= margin)
        {
            owned_end -= 1;
        }
        windows.push(Window { tokens: start..end, owned: owned_start..owned_end });
        owned_start = owned_end;
    }
}

/// What the rows of an encoder's answer are.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Rows {
    /// A state for each subword.
    #[default]
    States,
    /// A vector for each token.
    #[cfg_attr(not(feature = "onnx"), allow(dead_code, reason = "only a device pools"))]
    Vectors,
    /// For each token, the products of its vector with the table's rows.
    Products,
}

/// Windows on their way through an encoder, packed end to end, in buffers that are reused.
#[derive(Default)]
pub(crate) struct Batch {
    /// The round of the queue that it was filled from.
    pub(crate) round: u64,
    /// Its first window's place in that round.
    pub(crate) first: usize,
    /// Whether it is for a table's second encoder.
    pub(crate) is_foreign: bool,
    pub(crate) ids: Vec<u32>,
    pub(crate) cases: Vec<u8>,
    /// Where each window starts, then where the last one ends.
    pub(crate) starts: Vec<i32>,
    /// Each token's subwords, counted within its window.
    pub(crate) tokens: Vec<[u16; 2]>,
    /// Where each window's tokens start, then where the last one's end.
    pub(crate) token_starts: Vec<usize>,
    /// The encoder's answer.
    pub(crate) states: Vec<f32>,
    pub(crate) rows: Rows,
}

impl Batch {
    /// Starts again with the first of `windows`, up to `batch_size` subwords but at least one. Returns how many it
    /// took.
    pub(crate) fn fill(
        &mut self,
        text: &TokenizedBatch,
        windows: &[Window],
        special_tokens: [u32; 2],
        batch_size: usize,
    ) -> usize {
        self.ids.clear();
        self.cases.clear();
        self.starts.clear();
        self.starts.push(0);
        self.tokens.clear();
        self.token_starts.clear();
        self.token_starts.push(0);
        self.rows = Rows::States;
        for window in windows {
            let subwords = subwords_of(text, window.tokens.clone());
            if !self.ids.is_empty() && self.ids.len() + subwords.len() + 2 > batch_size {
                break;
            }
            let within = |at: u32| (at as usize + 1 - subwords.start) as u16;
            let tokens = &text.tokens[window.tokens.clone()];
            self.tokens.extend(tokens.iter().map(|token| [within(token.start), within(token.end)]));
            self.token_starts.push(self.tokens.len());
            self.ids.extend(special_tokens[..1].iter().chain(&text.ids[subwords.clone()]).chain(&special_tokens[1..]));
            self.cases.extend([0].iter().chain(&text.cases[subwords]).chain(&[0]));
            self.starts.push(self.ids.len() as i32);
        }
        self.len()
    }

    /// How many windows it holds.
    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    pub(crate) fn window(&self, index: usize) -> Range<usize> {
        self.starts[index] as usize..self.starts[index + 1] as usize
    }

    /// Takes the states of `windows` from `[rows, length, hidden_size]`.
    #[cfg(feature = "onnx")]
    pub(crate) fn unpad(&mut self, windows: &[usize], length: usize, states: &[f32], hidden_size: usize) {
        self.states.resize(self.ids.len() * hidden_size, 0.0);
        for (&window, states) in windows.iter().zip(states.chunks_exact(length * hidden_size)) {
            let subwords = self.window(window);
            self.states[subwords.start * hidden_size..subwords.end * hidden_size]
                .copy_from_slice(&states[..subwords.len() * hidden_size]);
        }
    }

    /// The places in `tokens` of those of window number `index`.
    #[cfg(feature = "onnx")]
    pub(crate) fn tokens_of(&self, index: usize) -> Range<usize> {
        self.token_starts[index]..self.token_starts[index + 1]
    }

    /// Appends a row for each of `tokens`, which lie in `window`, number `index` of this batch. Unless the encoder has
    /// pooled, that is the mean of the token's subwords' states.
    pub fn pool(&self, index: usize, window: &Window, tokens: Range<usize>, out: &mut Vec<f32>) {
        let first = self.token_starts[index] + tokens.start - window.tokens.start;
        if self.rows != Rows::States {
            let width = self.states.len() / self.tokens.len();
            return out.extend_from_slice(&self.states[first * width..][..tokens.len() * width]);
        }
        let hidden_size = self.states.len() / self.ids.len();
        let states = &self.states[self.window(index).start * hidden_size..];
        for &[start, end] in &self.tokens[first..][..tokens.len()] {
            let subwords = usize::from(start)..usize::from(end);
            let rows = &states[subwords.start * hidden_size..subwords.end * hidden_size];
            let at = out.len();
            out.extend_from_slice(&rows[..hidden_size]);
            if subwords.len() > 1 {
                fsner_kernels::rows::average(&mut out[at..], &rows[hidden_size..]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_token_is_owned_once_beside_its_neighbours() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..300 {
            let mut text = TokenizedBatch::default();
            let mut at = 0;
            for _ in 0..random.usize(1..400) {
                let start = at + random.u32(0..2);
                at = start + random.u32(1..=[2, 16][round % 2]);
                text.tokens.push(start..at);
            }
            let (count, size, mut windows) = (text.tokens.len(), random.usize(64..200), Vec::new());
            plan(&text, 0..count, size, &mut windows);
            assert!(windows.iter().flat_map(|window| window.owned.clone()).eq(0..count));
            assert_eq!(windows.len() == 1, at as usize + 2 <= size);
            for Window { tokens, owned } in windows {
                assert!(tokens.start <= owned.start.saturating_sub(1) && tokens.end >= count.min(owned.end + 1));
                assert!(subwords_of(&text, tokens).len() + 2 <= size);
            }
        }
    }
}
