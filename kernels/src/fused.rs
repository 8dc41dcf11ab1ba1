//! What lies between two integer products: GELU or layer normalisation, fused with the rounding to the next one's bytes.
//! Each takes some rows of a plane, the first of which is channel `first`.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16};

use crate::plane::Columns;
use crate::simd::{LANES, load, polynomial, store};

/// A layer normalisation.
#[derive(Clone)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Norm {
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
    pub epsilon: f32,
}

/// `x * scale + offset`, for each channel.
pub(crate) struct Affine(pub Vec<[f32; 2]>);

impl Affine {
    /// The maps from channel `first` on, four at a time.
    #[inline(always)]
    fn fours(&self, first: usize) -> &[[[f32; 2]; 4]] {
        self.0[first..].as_chunks().0
    }
}

#[inline(always)]
fn mapped<S: Simd>(simd: S, x: f32x16<S>, [scale, offset]: [f32; 2]) -> f32x16<S> {
    x.mul_add(f32x16::splat(simd, scale), f32x16::splat(simd, offset))
}

/// Rounds four channels to the four bytes of each lane.
#[inline(always)]
fn write<S: Simd>(simd: S, channels: [f32x16<S>; 4], maps: [[f32; 2]; 4], fours: &mut [i32], at: usize) {
    let mut bytes = [i32x16::splat(simd, 0); 4];
    for channel in 0..4 {
        let level = mapped(simd, channels[channel], maps[channel]);
        bytes[channel] = level.max(f32x16::splat(simd, 0.0)).min(f32x16::splat(simd, 255.0)).to_int();
    }
    (bytes[0] | (bytes[1] << 8) | (bytes[2] << 16) | (bytes[3] << 24)).store_slice(&mut fours[at..at + LANES]);
}

/// The instructions that the epilogues run on, and the batch that they run over.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub level: Level,
    pub columns: Columns,
}

impl Pass {
    /// Rounds `values` into their rows of `fours`.
    pub fn round(self, values: &[f32], first: usize, grid: &Affine, fours: &mut [i32]) {
        let stride = self.columns.stride;
        let outputs = fours[first / 4 * stride..].chunks_exact_mut(stride).zip(grid.fours(first));
        dispatch!(self.level, simd => for (rows, (fours, &maps)) in values.chunks_exact(4 * stride).zip(outputs) {
            for at in self.columns.vectors() {
                let mut channels = [f32x16::splat(simd, 0.0); 4];
                for (channel, x) in channels.iter_mut().enumerate() {
                    *x = load(simd, rows, channel * stride + at);
                }
                write(simd, channels, maps, fours, at);
            }
        });
    }

    /// Rounds the GELU of `values` into their rows of `fours`. Eight channels at a time hide the polynomial's latency.
    pub fn gelu(self, values: &[f32], first: usize, grid: &Affine, fours: &mut [i32]) {
        let stride = self.columns.stride;
        let outputs =
            fours[first / 4 * stride..].chunks_exact_mut(2 * stride).zip(grid.fours(first).as_chunks::<2>().0);
        dispatch!(self.level, simd => for (rows, (fours, maps)) in values.chunks_exact(8 * stride).zip(outputs) {
            for at in self.columns.vectors() {
                let mut channels = [f32x16::splat(simd, 0.0); 8];
                for (channel, x) in channels.iter_mut().enumerate() {
                    *x = load(simd, rows, channel * stride + at);
                }
                let [a, b, c, d, e, f, g, h] = gelu(simd, channels);
                write(simd, [a, b, c, d], maps[0], fours, at);
                write(simd, [e, f, g, h], maps[1], fours, stride + at);
            }
        });
    }

    pub fn gelu_in_place(self, values: &mut [f32]) {
        dispatch!(self.level, simd => for values in values.chunks_exact_mut(LANES) {
            store(gelu(simd, [load(simd, values, 0)])[0], values, 0);
        });
    }

    /// Normalises all of `state`, and rounds it into `fours` if a product follows.
    pub fn normalise(self, state: &mut [f32], norm: &Norm, grid: Option<&Affine>, fours: &mut [i32]) {
        let stride = self.columns.stride;
        let (gains, biases) = (norm.gain.as_chunks::<4>().0, norm.bias.as_chunks::<4>().0);
        dispatch!(self.level, simd => for at in self.columns.vectors() {
            let [mean, scale] = moments(simd, state, stride, at, norm);
            for (row, (rows, (gain, bias))) in state.chunks_exact_mut(4 * stride).zip(gains.iter().zip(biases)).enumerate() {
                let mut channels = [mean; 4];
                for (channel, x) in channels.iter_mut().enumerate() {
                    let centred = load(simd, rows, channel * stride + at) - mean;
                    *x = mapped(simd, centred * scale, [gain[channel], bias[channel]]);
                    store(*x, rows, channel * stride + at);
                }
                if let Some(grid) = grid {
                    write(simd, channels, grid.fours(0)[row], fours, row * stride + at);
                }
            }
        });
    }
}

/// The mean and the reciprocal deviation of sixteen subwords. Each is the sum of sixteen partial sums in a fixed order,
/// on which the last bits of every table's vectors depend.
#[inline(always)]
fn moments<S: Simd>(simd: S, state: &[f32], stride: usize, at: usize, norm: &Norm) -> [f32x16<S>; 2] {
    let zero = f32x16::splat(simd, 0.0);
    let (mut sums, mut squares) = ([zero; 4], [zero; 4]);
    for quarter in 0..4 {
        let (mut sum, mut square) = ([zero; 4], [zero; 4]);
        for rows in state.chunks_exact(LANES * stride) {
            for part in 0..4 {
                let x = load(simd, rows, (4 * part + quarter) * stride + at);
                (sum[part], square[part]) = (sum[part] + x, x.mul_add(x, square[part]));
            }
        }
        sums[quarter] = (sum[0] + sum[2]) + (sum[1] + sum[3]);
        squares[quarter] = (square[0] + square[2]) + (square[1] + square[3]);
    }
    let width = norm.gain.len() as f32;
    let mean = ((sums[0] + sums[1]) + (sums[2] + sums[3])) / width;
    let variance = ((squares[0] + squares[1]) + (squares[2] + squares[3])) / width - mean * mean;
    [mean, f32x16::splat(simd, 1.0) / (variance.max(zero) + norm.epsilon).sqrt()]
}

/// `x` times the normal distribution function, as an odd polynomial up to 4 and flat beyond. It is within 0.0002 of
/// the true GELU, and a step of the grid that follows is many times that.
#[inline(always)]
fn gelu<S: Simd, const N: usize>(simd: S, mut x: [f32x16<S>; N]) -> [f32x16<S>; N] {
    const TERMS: [f32; 7] =
        [0.397_870_27, -0.064_554_42, 8.763_694e-3, -8.121_882_6e-4, 4.776_397_5e-5, -1.588_831_7e-6, 2.258_83e-8];
    for x in &mut x {
        let z = x.max(f32x16::splat(simd, -4.0)).min(f32x16::splat(simd, 4.0));
        *x *= polynomial(simd, z * z, TERMS).mul_add(z, f32x16::splat(simd, 0.5));
    }
    x
}
