//! The word embeddings, held as they are stored.

use safetensors::Dtype;

use super::names::{CODEBOOK_SIZE, WORD_CODEBOOKS, WORD_CODES, WORDS};
use super::tensors::{Raw, Tensors};
use crate::Result;
use crate::error::fail;

pub(super) enum Words {
    /// A row for each subword, and a scale for each row if they are int8.
    Rows(Raw, Option<Vec<f32>>),
    /// Product quantisation (Jégou et al. 2011): each byte of a row picks its next few values from that column's codebook.
    Coded {
        /// `[vocabulary, groups]`.
        codes: Raw,
        /// `[groups, CODEBOOK_SIZE, width]`.
        codebooks: Vec<f32>,
        width: usize,
    },
}

impl Words {
    pub fn read(tensors: &Tensors, hidden_size: usize) -> Result<Self> {
        if !are_coded(tensors) {
            let rows = tensors.raw(WORDS, &[0, hidden_size])?;
            let scales = (rows.dtype == Dtype::I8).then(|| tensors.floats(&format!("{WORDS}_scale"), &rows.shape[..1]));
            return Ok(Self::Rows(rows, scales.transpose()?));
        }
        let codes = tensors.raw(WORD_CODES, &[0, 0])?;
        let groups = codes.shape[1];
        if codes.dtype != Dtype::U8 || !hidden_size.is_multiple_of(groups) {
            fail!(Encoder, "model.safetensors: {WORD_CODES} must be of type U8, in columns that divide {hidden_size}");
        }
        let width = hidden_size / groups;
        Ok(Self::Coded { codes, codebooks: tensors.floats(WORD_CODEBOOKS, &[groups, CODEBOOK_SIZE, width])?, width })
    }

    pub fn vocabulary(&self) -> usize {
        let (Self::Rows(rows, _) | Self::Coded { codes: rows, .. }) = self;
        rows.shape[0]
    }

    /// Brings these subwords' rows into the cache. Reading a byte of each line lets all the misses overlap.
    pub fn fetch(&self, ids: &[u32]) {
        let (Self::Rows(rows, _) | Self::Coded { codes: rows, .. }) = self;
        let (size, mut seen) = (rows.bytes.len() / rows.shape[0], 0);
        for &id in ids {
            for at in (0..size).step_by(64).chain([size - 1]) {
                seen ^= rows.bytes[id as usize * size + at];
            }
        }
        std::hint::black_box(seen);
    }

    /// Writes a subword's embedding into `row`, and returns the scale that it is still to be multiplied by.
    #[inline(always)]
    pub fn look_up(&self, id: usize, row: &mut [f32]) -> f32 {
        match self {
            Self::Rows(rows, scales) => {
                rows.copy_to(id * row.len(), row);
                scales.as_ref().map_or(1.0, |scales| scales[id])
            }
            Self::Coded { codes, codebooks, width } => {
                let codes = &codes.bytes[id * codes.shape[1]..];
                // With a constant width, each copy is a move or two and no call.
                if *width == 3 {
                    decode(codes, codebooks, 3, row)
                } else {
                    decode(codes, codebooks, *width, row)
                }
                1.0
            }
        }
    }
}

/// Whether the word embeddings are product-quantised.
pub(crate) fn are_coded(tensors: &Tensors) -> bool {
    !tensors.has(WORDS) && tensors.has(WORD_CODES)
}

#[inline(always)]
fn decode(codes: &[u8], codebooks: &[f32], width: usize, row: &mut [f32]) {
    let groups = row.chunks_exact_mut(width).zip(codebooks.chunks_exact(CODEBOOK_SIZE * width));
    for ((values, codebook), &code) in groups.zip(codes) {
        values.copy_from_slice(&codebook[usize::from(code) * width..][..width]);
    }
}
