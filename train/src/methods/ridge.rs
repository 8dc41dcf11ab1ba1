//! The few-shot loss: how well a ridge regression like `fitted`, learnt from the other sentences of a group, tags each
//! sentence.
//!
//! Ridge regression has a closed form, so gradients pass through the learning itself (Bertinetto et al. 2019). Leaving
//! out each sentence in turn has one too, so every sentence serves both as an example and as a query.

use anyhow::Result;
use candle_core::{CpuStorage, CustomOp1, Device, Layout, Shape, Tensor};

use super::{cross_entropies, one_hot};
use crate::kernels::{floats, vectorised};
use crate::model::NOTHING;

/// A neighbour's weight beside the token's own, as in `fitted`.
const NEIGHBOUR: f64 = 0.5;
/// The penalty, for vectors of length 1.
const PENALTY: f32 = 0.3;
/// Turns regressed 0-or-1 targets into logits.
const SHARPNESS: f64 = 10.0;

/// The mean cross-entropy of the left-out predictions. `vectors` is [tokens, hidden], `tags` numbers each token's tag
/// from 0 without gaps, and `lengths` are the sentences' tokens.
pub fn loss(vectors: &Tensor, tags: &[usize], lengths: &[usize]) -> Result<Tensor> {
    let (tokens, device) = (tags.len(), vectors.device());
    let width = tags.iter().max().map_or(0, |last| last + 1);
    let sentence: Vec<usize> = lengths.iter().enumerate().flat_map(|(at, &len)| std::iter::repeat_n(at, len)).collect();
    let mut counts = vec![0f32; width];
    tags.iter().for_each(|&tag| counts[tag] += 1.0);
    let weights: Vec<f32> = tags.iter().map(|&tag| counts[tag].powf(-0.5)).collect();
    let mean_weight = weights.iter().sum::<f32>() / tokens as f32;

    // A class weight in the regression is a smaller penalty on that token's row of the kernel.
    let mut diagonal = vec![0f32; tokens * tokens];
    diagonal.iter_mut().step_by(tokens + 1).zip(&weights).for_each(|(to, weight)| *to = PENALTY * mean_weight / weight);
    let system = (kernel(vectors, &sentence)? + Tensor::from_vec(diagonal, (tokens, tokens), device)?)?;

    let targets = one_hot(tags, width, vectors)?;
    let losses = cross_entropies(&(left_out(&system, &targets, &sentence)? * SHARPNESS)?, &targets)?;

    // A tag that no other sentence shows can't be learnt.
    let shown =
        |token: usize| (0..tokens).any(|other| tags[other] == tags[token] && sentence[other] != sentence[token]);
    let shares: Vec<f32> = (0..tokens).map(|token| f32::from(shown(token)) / tokens as f32).collect();
    Ok((losses * Tensor::new(shares, device)?)?.sum_all()?)
}

/// What kernel regression predicts for each token, having learnt from the other sentences. With C the inverse of
/// `system`, leaving out sentence s errs on it by inverse(C[s, s]) (C Y)[s].
fn left_out(system: &Tensor, targets: &Tensor, sentence: &[usize]) -> Result<Tensor> {
    let together = sentence.iter().flat_map(|a| sentence.iter().map(move |b| f32::from(a == b)));
    let together = Tensor::from_vec(together.collect(), system.shape(), system.device())?;
    let whole = inverse(system)?;
    Ok((targets - inverse(&(&whole * together)?)?.matmul(&whole.matmul(targets)?)?)?)
}

/// [tokens, tokens]: the dot products of the features of `fitted`, which are a token's centred vector of length 1,
/// those of its two neighbours, and a constant.
fn kernel(vectors: &Tensor, sentence: &[usize]) -> Result<Tensor> {
    let tokens = sentence.len();
    let mean = (Tensor::ones((1, tokens), vectors.dtype(), vectors.device())? / tokens as f64)?.matmul(vectors)?;
    let centred = (vectors - Tensor::ones((tokens, 1), vectors.dtype(), vectors.device())?.matmul(&mean)?)?;
    let scales = (centred.sqr()?.sum_keepdim(1)? + 1e-6)?.sqrt()?.recip()?;
    let own = (centred.matmul(&centred.t()?)? * scales.matmul(&scales.t()?)?)?;
    let mut sum = own.clone();
    for step in [-1, 1] {
        let beside =
            |token: usize| token.checked_add_signed(step).filter(|&at| sentence.get(at) == Some(&sentence[token]));
        let beside =
            Tensor::from_iter((0..tokens).map(|token| beside(token).map_or(NOTHING, |at| at as u32)), own.device())?;
        let shifted = own.index_select(&beside, 0)?.t()?.contiguous()?.index_select(&beside, 0)?;
        sum = (sum + (shifted * NEIGHBOUR.powi(2))?)?;
    }
    Ok((sum + 1.0)?)
}

/// The inverse of a symmetric positive-definite matrix. Being small, it is computed on the CPU whatever the device.
fn inverse(matrix: &Tensor) -> Result<Tensor> {
    Ok(matrix.to_device(&Device::Cpu)?.contiguous()?.apply_op1(Inverse)?.to_device(matrix.device())?)
}

struct Inverse;

impl CustomOp1 for Inverse {
    fn name(&self) -> &'static str {
        "inverse"
    }

    /// Gauss-Jordan elimination in place; a positive-definite matrix needs no search for pivots.
    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        let (mut matrix, (size, _)) = (floats(storage, layout)?.to_vec(), layout.shape().dims2()?);
        vectorised(
            #[inline(always)]
            || {
                for at in 0..size {
                    let pivot = std::mem::replace(&mut matrix[at * size + at], 1.0);
                    let pivot_row: Vec<f32> = matrix[at * size..][..size].iter().map(|x| x / pivot).collect();
                    for row in matrix.chunks_exact_mut(size).filter(|row| row[at] != 0.0) {
                        let factor = row[at];
                        row.iter_mut().zip(&pivot_row).for_each(|(x, p)| *x -= factor * p);
                        row[at] = -factor * pivot_row[at];
                    }
                    matrix[at * size..][..size].copy_from_slice(&pivot_row);
                }
            },
        );
        Ok((CpuStorage::F32(matrix), layout.shape().clone()))
    }

    fn bwd(&self, _: &Tensor, inverse: &Tensor, gradient: &Tensor) -> candle_core::Result<Option<Tensor>> {
        let transposed = inverse.detach().t()?;
        Ok(Some(transposed.matmul(&gradient.contiguous()?)?.matmul(&transposed)?.neg()?))
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Var;

    use super::*;
    use crate::methods::rows_at;
    use crate::testing::{assert_close, assert_gradient, noise, numbers};

    const TAGS: [usize; 9] = [0, 1, 0, 1, 2, 0, 0, 2, 1];

    #[test]
    fn the_gradient_matches_finite_differences() {
        let vectors = Var::from_tensor(&noise(&[9, 4], 1)).unwrap();
        assert_gradient(&vectors, 1, || loss(&vectors, &TAGS, &[3, 2, 4]).unwrap());
    }

    #[test]
    fn the_closed_form_equals_learning_without_each_sentence() {
        let (features, sentence) = (noise(&[9, 12], 1), [0, 0, 0, 1, 1, 2, 2, 2, 2]);
        let system = (features.matmul(&features.t().unwrap()).unwrap()
            + Tensor::eye(9, features.dtype(), &Device::Cpu).unwrap())
        .unwrap();
        let targets = one_hot(&TAGS, 3, &system).unwrap();
        let predicted = left_out(&system, &targets, &sentence).unwrap();
        for left in 0..3 {
            let (tested, shown): (Vec<usize>, Vec<usize>) = (0..9).partition(|&token| sentence[token] == left);
            let block = |rows: &[usize]| {
                rows_at(&rows_at(&system, shown.clone()).unwrap().t().unwrap().contiguous().unwrap(), rows.to_vec())
                    .unwrap()
            };
            let learnt = inverse(&block(&shown)).unwrap().matmul(&rows_at(&targets, shown.clone()).unwrap()).unwrap();
            let expected = block(&tested).matmul(&learnt).unwrap();
            assert_close(&numbers(&rows_at(&predicted, tested).unwrap()), &numbers(&expected), 1e-4);
        }
    }
}
