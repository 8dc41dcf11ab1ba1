//! Layer norm, GELU and softmax of rows, and their gradients.
//!
//! The loops are plain enough for the compiler to vectorise, which is why `exp` is a polynomial and sums run in lanes.

use super::vectorised;

pub const LANES: usize = 16;

/// Adds `other` to `sum`, as far as the shorter goes.
#[inline(always)]
pub fn add(sum: &mut [f32], other: &[f32]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
}

/// The sum of `term` over pairs of numbers.
#[inline(always)]
pub fn sum_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| lanes[lane] + term(a[lane], b[lane]));
    }
    let quarter: [f32; 4] = std::array::from_fn(|at| (lanes[at] + lanes[at + 8]) + (lanes[at + 4] + lanes[at + 12]));
    quarter.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| term(*a, *b)).sum::<f32>()
}

/// e^x for x <= 0, to a relative error of 3e-7. Below -60 it gives e^-60, which keeps later products normal.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let x = if x < -60.0 { -60.0 } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUND;
    let r = x - (shifted - ROUND) * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r / 720.0)))));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Adds every row of `rows` to `sum`.
pub fn add_rows(sum: &mut [f32], rows: &[f32]) {
    vectorised(
        #[inline(always)]
        || rows.chunks_exact(sum.len()).for_each(|row| add(sum, row)),
    );
}

/// Replaces each x by GELU(x), and returns the slopes there.
pub fn gelu(values: &mut [f32]) -> Vec<f32> {
    vectorised(
        #[inline(always)]
        || {
            let mut slopes = vec![0.0; values.len()];
            for (value, slope) in values.iter_mut().zip(&mut slopes) {
                // The normal distribution's tail, by Abramowitz and Stegun 26.2.17 (error under 7.5e-8).
                let x = *value;
                let density = 0.398_942_3 * exp(-0.5 * x * x);
                let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
                let series =
                    0.319_381_53 + t * (-0.356_563_78 + t * (1.781_477_9 + t * (-1.821_256 + t * 1.330_274_5)));
                let tail = density * t * series;
                let below = if x < 0.0 { tail } else { 1.0 - tail };
                (*value, *slope) = (x * below, below + x * density);
            }
            slopes
        },
    )
}

/// Multiplies `values` by `factors`, one for one.
pub fn multiply(values: &mut [f32], factors: &[f32]) {
    vectorised(
        #[inline(always)]
        || values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor),
    );
}

/// Softmax of `scale` times the first `len` numbers of each row. Rows are `stride` long, a multiple of `LANES`.
pub fn softmax(rows: &mut [f32], len: usize, stride: usize, scale: f32) {
    vectorised(
        #[inline(always)]
        || {
            for row in rows.chunks_exact_mut(stride) {
                let top = row[..len].iter().fold(f32::MIN, |top, &x| top.max(x));
                for (index, lanes) in row.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    let live = (len - index * LANES) as u32;
                    let powers = lanes.map(|x| exp((x - top) * scale));
                    *lanes = std::array::from_fn(|lane| if (lane as u32) < live { powers[lane] } else { 0.0 });
                }
                let share = 1.0 / sum_of(row, row, |x, _| x);
                row.iter_mut().for_each(|x| *x *= share);
            }
        },
    );
}

/// Turns the gradient of `softmax`'s output `shares` into that of its input.
pub fn softmax_backward(gradient: &mut [f32], shares: &[f32], stride: usize, scale: f32) {
    vectorised(
        #[inline(always)]
        || {
            for (gradient, shares) in gradient.chunks_exact_mut(stride).zip(shares.chunks_exact(stride)) {
                let mean = sum_of(gradient, shares, |g, p| g * p);
                gradient.iter_mut().zip(shares).for_each(|(g, p)| *g = (*g - mean) * p * scale);
            }
        },
    );
}

/// What layer norm's gradient needs from its forward pass.
pub struct Normed {
    /// The rows at mean 0 and variance 1.
    standard: Vec<f32>,
    /// One over each row's deviation.
    scales: Vec<f32>,
}

/// Layer norm of each row. `affine` holds the gains, then the biases.
pub fn layer_norm(mut rows: Vec<f32>, affine: &[f32], epsilon: f32) -> (Vec<f32>, Normed) {
    let width = affine.len() / 2;
    let (gains, biases) = affine.split_at(width);
    vectorised(
        #[inline(always)]
        || {
            let (mut output, mut scales) = (Vec::with_capacity(rows.len()), Vec::new());
            for row in rows.chunks_exact_mut(width) {
                let mean = sum_of(row, row, |x, _| x) / width as f32;
                let variance = sum_of(row, row, |x, _| (x - mean) * (x - mean)) / width as f32;
                let scale = (variance + epsilon).sqrt().recip();
                row.iter_mut().for_each(|x| *x = (*x - mean) * scale);
                output.extend(row.iter().zip(gains).zip(biases).map(|((x, gain), bias)| x * gain + bias));
                scales.push(scale);
            }
            (output, Normed { standard: rows, scales })
        },
    )
}

impl Normed {
    /// Turns the gradient of the output into that of the input, and adds that of the gains and biases to `of_affine`.
    pub fn backward(&self, gradient: &mut [f32], affine: &[f32], of_affine: &mut [f32]) {
        let width = affine.len() / 2;
        let (of_gains, of_biases) = of_affine.split_at_mut(width);
        vectorised(
            #[inline(always)]
            || {
                let rows = gradient.chunks_exact_mut(width).zip(self.standard.chunks_exact(width));
                for ((row, standard), scale) in rows.zip(&self.scales) {
                    add(of_biases, row);
                    of_gains.iter_mut().zip(&*row).zip(standard).for_each(|((sum, g), x)| *sum += g * x);
                    row.iter_mut().zip(affine).for_each(|(g, gain)| *g *= gain);
                    let mean = sum_of(row, row, |g, _| g) / width as f32;
                    let along = sum_of(row, standard, |g, x| g * x) / width as f32;
                    row.iter_mut().zip(standard).for_each(|(g, x)| *g = (*g - mean - x * along) * scale);
                }
            },
        );
    }
}
