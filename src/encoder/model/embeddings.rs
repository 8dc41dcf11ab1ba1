//! The embedding lookup. The largest tensor is held once, as it is stored,
//! and only the rows in use are ever touched.

use fsner_kernels::{Norm, rows};

use super::names::{CASES, EMBEDDING_NORM, POSITIONS, TOKEN_TYPES};
use super::weights::Weights;
use super::words::Words;
use crate::Result;
use crate::encoder::input::windows::Batch;
use crate::error::fail;
use crate::util::simd::add_scaled;

pub(crate) struct Embeddings {
    words: Words,
    /// `[window, hidden_size]`, with the first token type's embedding added.
    pub positions: Vec<f32>,
    /// `[5, hidden_size]`; zeros for an encoder with no letter-case input.
    pub cases: Vec<f32>,
    pub norm: Norm,
}

impl Embeddings {
    pub fn read(weights: Weights<'_>, window: usize, vocabulary: usize) -> Result<Self> {
        let Weights { config, tensors } = weights;
        let hidden_size = config.hidden_size;
        let words = Words::read(tensors, hidden_size)?;
        if words.vocabulary() < vocabulary {
            fail!(Encoder, "the tokenizer has {vocabulary} subwords, but the model embeds {}", words.vocabulary());
        }
        let (all_positions, first) = (tensors.raw(POSITIONS, &[0, hidden_size])?, config.first_position());
        if all_positions.shape[0] < first + window {
            fail!(Encoder, "model.safetensors embeds fewer positions than config.json says");
        }
        let mut positions = all_positions.finite(POSITIONS, first * hidden_size..(first + window) * hidden_size)?;
        if tensors.has(TOKEN_TYPES) {
            let types = tensors.floats(TOKEN_TYPES, &[0, hidden_size])?;
            positions
                .chunks_exact_mut(hidden_size)
                .for_each(|position| add_scaled(position, 1.0, &types[..hidden_size]));
        }
        let cases =
            if tensors.has(CASES) { tensors.floats(CASES, &[5, hidden_size])? } else { vec![0.0; 5 * hidden_size] };
        Ok(Self { words, positions, cases, norm: weights.norm(EMBEDDING_NORM)? })
    }

    pub fn hidden_size(&self) -> usize {
        self.norm.gain.len()
    }

    /// `[vocabulary, hidden_size]`.
    #[cfg(feature = "onnx")]
    pub fn all_words(&self) -> Vec<f32> {
        let mut words = vec![0.0; self.words.vocabulary() * self.hidden_size()];
        for (id, row) in words.chunks_exact_mut(self.hidden_size()).enumerate() {
            let scale = self.words.look_up(id, row);
            row.iter_mut().for_each(|value| *value *= scale);
        }
        words
    }

    /// Leaves the embeddings of all of `batch` as its states.
    pub fn embed_batch(&self, batch: &mut Batch) {
        batch.states.resize(batch.ids.len() * self.hidden_size(), 0.0);
        self.words.fetch(&batch.ids);
        for window in 0..batch.len() {
            let subwords = batch.window(window);
            let out = &mut batch.states[subwords.start * self.hidden_size()..];
            self.embed(&batch.ids[subwords.clone()], &batch.cases[subwords], out);
        }
    }

    /// Embeds one window into the first rows of `out`.
    pub fn embed(&self, ids: &[u32], cases: &[u8], out: &mut [f32]) {
        let hidden_size = self.hidden_size();
        let out = &mut out[..ids.len() * hidden_size];
        let rows = out.chunks_exact_mut(hidden_size).zip(self.positions.chunks_exact(hidden_size));
        for ((row, position), (&id, &case)) in rows.zip(ids.iter().zip(cases)) {
            let scale = self.words.look_up(id as usize, row);
            rows::scale_and_add(row, scale, position, &self.cases[usize::from(case) * hidden_size..]);
        }
        rows::normalise(out, &self.norm);
    }
}
