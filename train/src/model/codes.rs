//! Product quantisation of the word embeddings (Jégou et al. 2011): a byte for every few values of a row.
//!
//! A multilingual model's embeddings have nearly full rank. In a third of int8's space, this loses 5% of their variance,
//! and a factorisation 43%.

use anyhow::{Result, ensure};
use candle_core::Tensor;
use fsner::internal::train::names::CODEBOOK_SIZE;

use crate::kernels::vectorised;

/// The values that share a byte: the first of these that divides the hidden size.
const WIDTHS: [usize; 3] = [3, 2, 1];
/// About so many rows train the codebooks, in so many rounds of k-means.
const SAMPLE_ROWS: usize = 24_000;
const ROUNDS: usize = 12;

/// For each of a group's values, what every centroid has there.
struct Codebook(Vec<[f32; CODEBOOK_SIZE]>);

impl Codebook {
    fn fit(points: &[&[f32]]) -> Self {
        let width = points[0].len();
        let first = |at| std::array::from_fn(|code| points[code * points.len() / CODEBOOK_SIZE][at]);
        let mut codebook = Self((0..width).map(first).collect());
        for _ in 0..ROUNDS {
            let (mut sums, mut counts) = (vec![[0.0; CODEBOOK_SIZE]; width], [0.0; CODEBOOK_SIZE]);
            for point in points {
                let code = usize::from(codebook.nearest(point));
                counts[code] += 1.0;
                sums.iter_mut().zip(*point).for_each(|(sums, value)| sums[code] += value);
            }
            for code in (0..CODEBOOK_SIZE).filter(|&code| counts[code] > 0.0) {
                codebook.0.iter_mut().zip(&sums).for_each(|(values, sums)| values[code] = sums[code] / counts[code]);
            }
        }
        codebook
    }

    fn nearest(&self, point: &[f32]) -> u8 {
        vectorised(
            #[inline(always)]
            || {
                let mut distances = [0f32; CODEBOOK_SIZE];
                for (values, own) in self.0.iter().zip(point) {
                    distances.iter_mut().zip(values).for_each(|(sum, value)| *sum += (value - own) * (value - own));
                }
                // Floats that are not negative sort as their bits do, so the code can ride in the lowest eight.
                let keys = distances.iter().zip(0..).map(|(distance, code)| distance.to_bits() & !0xFF | code);
                keys.fold(u32::MAX, u32::min) as u8
            },
        )
    }
}

/// The codes [rows, groups] and the codebooks [groups, `CODEBOOK_SIZE`, width] for `words`.
pub fn encode(words: &Tensor) -> Result<[Tensor; 2]> {
    let (rows, hidden_size) = words.dims2()?;
    let width = WIDTHS.into_iter().find(|&width| hidden_size.is_multiple_of(width)).unwrap_or(1);
    let groups = Vec::from_iter(0..hidden_size / width);
    let coded = crate::parallel::map(&groups, |group| {
        let values = words.narrow(1, group * width, width)?.flatten_all()?.to_vec1::<f32>()?;
        let codebook = Codebook::fit(&Vec::from_iter(values.chunks(width).step_by(rows.div_ceil(SAMPLE_ROWS))));
        let codes = Vec::from_iter(values.chunks(width).map(|point| codebook.nearest(point)));
        let centroids = Tensor::from_vec(codebook.0.concat(), (width, CODEBOOK_SIZE), words.device())?;
        Ok((Tensor::new(codes, words.device())?, centroids.t()?))
    })?;
    let (codes, codebooks): (Vec<_>, Vec<_>) = coded.into_iter().unzip();
    Ok([Tensor::stack(&codes, 1)?.contiguous()?, Tensor::stack(&codebooks, 0)?.contiguous()?])
}

/// The embeddings [rows, hidden] that `encode`'s tensors stand for.
pub fn decode(codes: &Tensor, codebooks: &Tensor) -> Result<Tensor> {
    let ((rows, groups), (books, size, width)) = (codes.dims2()?, codebooks.dims3()?);
    ensure!((books, size) == (groups, CODEBOOK_SIZE), "the word embeddings' codebooks do not fit their codes");
    let codes = codes.flatten_all()?.to_vec1::<u8>()?.into_iter().zip((0..groups).cycle());
    let places = codes.map(|(code, group)| (group * CODEBOOK_SIZE) as u32 + u32::from(code));
    let places = Tensor::from_iter(places, codebooks.device())?;
    Ok(codebooks.flatten_to(1)?.index_select(&places, 0)?.reshape((rows, groups * width))?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{noise, numbers};

    #[test]
    fn a_byte_for_three_values_keeps_most_of_their_variance() {
        let words = noise(&[3000, 12], 1);
        let [codes, codebooks] = encode(&words).unwrap();
        assert_eq!((codes.dims(), codebooks.dims()), (&[3000, 4][..], &[4, 256, 3][..]));
        let energy = |values: Tensor| numbers(&values).iter().map(|value| value * value).sum::<f32>();
        let lost = energy((decode(&codes, &codebooks).unwrap() - &words).unwrap()) / energy(words);
        assert!(lost < 0.03, "{lost}");
    }
}
