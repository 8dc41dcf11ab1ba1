//! The vector arithmetic that the scorer, the learner and the encoder's operators share.
//!
//! All of it is written for sixteen lanes, and AVX-512, AVX2 or NEON is chosen at run time. An element of a product is
//! always summed in the same order, so a row's result does not depend on the rows beside it.

use std::f32::consts::{LN_2, LOG2_E};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16};

/// Rows of scores are padded to a multiple of this many columns.
pub const LANES: usize = 16;

/// A row-major matrix, or a part of one.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Matrix<'a> {
    pub data: &'a [f32],
    pub stride: usize,
}

/// The sizes of a product: `[rows, depth] x [depth, columns]`, with `columns` a multiple of [`LANES`].
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Sizes {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
}

/// `out = a x b`, all dense: `[rows, depth] x [depth, columns]`.
pub fn multiply(a: &[f32], b: &[f32], columns: usize, out: &mut [f32]) {
    let sizes = Sizes { rows: out.len() / columns, depth: b.len() / columns, columns };
    let (a, b) = (Matrix { data: a, stride: sizes.depth }, Matrix { data: b, stride: columns });
    dispatch!(Level::new(), simd => product::<_, false>(simd, a, b, sizes, out, columns));
}

/// `out = aᵀ x b`, all dense: `[depth, rows]ᵀ x [depth, columns]`.
pub fn multiply_transposed(a: &[f32], b: &[f32], columns: usize, out: &mut [f32]) {
    let sizes = Sizes { rows: out.len() / columns, depth: b.len() / columns, columns };
    let (a, b) = (Matrix { data: a, stride: sizes.rows }, Matrix { data: b, stride: columns });
    dispatch!(Level::new(), simd => product::<_, true>(simd, a, b, sizes, out, columns));
}

/// `out = a x b`, or `aᵀ x b` with `FLIP`, in tiles that fit the registers.
#[inline(always)]
pub fn product<S: Simd, const FLIP: bool>(
    simd: S,
    a: Matrix<'_>,
    b: Matrix<'_>,
    sizes: Sizes,
    out: &mut [f32],
    out_stride: usize,
) {
    let wide = <S::f32s as SimdBase<S>>::LEN == LANES;
    let mut column = 0;
    while column < sizes.columns {
        let (b, out) = (Matrix { data: &b.data[column.min(b.data.len())..], ..b }, &mut out[..]);
        column += match (sizes.columns - column) / LANES {
            3 | 5 | 6 if wide => panel::<S, FLIP, 8, 3>(simd, a, b, sizes, out, out_stride, column),
            2.. if wide => panel::<S, FLIP, 8, 2>(simd, a, b, sizes, out, out_stride, column),
            _ if wide => panel::<S, FLIP, 8, 1>(simd, a, b, sizes, out, out_stride, column),
            _ => panel::<S, FLIP, 4, 1>(simd, a, b, sizes, out, out_stride, column),
        };
    }
}

/// Fills `N` vectors' worth of columns, `M` rows at a time, and returns how many columns that is.
#[inline(always)]
fn panel<S: Simd, const FLIP: bool, const M: usize, const N: usize>(
    simd: S,
    a: Matrix<'_>,
    b: Matrix<'_>,
    Sizes { rows, depth, .. }: Sizes,
    out: &mut [f32],
    stride: usize,
    column: usize,
) -> usize {
    let mut row = 0;
    while row < rows {
        // The last tile overlaps the one before it, which is cheaper than finishing row by row.
        let height = if rows >= M && rows - row > 4 {
            M
        } else if rows >= 4 {
            4
        } else {
            1
        };
        row = row.min(rows - height);
        let out = &mut out[row * stride + column..];
        match height {
            1 => tile::<S, FLIP, 1, N>(simd, a, b, row, depth, out, stride),
            4 => tile::<S, FLIP, 4, N>(simd, a, b, row, depth, out, stride),
            _ => tile::<S, FLIP, M, N>(simd, a, b, row, depth, out, stride),
        }
        row += height;
    }
    N * LANES
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "indexed loops of constant length unroll into registers")]
fn tile<S: Simd, const FLIP: bool, const M: usize, const N: usize>(
    simd: S,
    a: Matrix<'_>,
    b: Matrix<'_>,
    row: usize,
    depth: usize,
    out: &mut [f32],
    stride: usize,
) {
    let mut sums = [[f32x16::splat(simd, 0.0); N]; M];
    let a_at = |i: usize, k: usize| if FLIP { k * a.stride + row + i } else { (row + i) * a.stride + k };
    assert!(depth == 0 || a_at(M - 1, depth - 1) < a.data.len() && (depth - 1) * b.stride + N * LANES <= b.data.len());
    for k in 0..depth {
        // SAFETY: the places grow with `k`, and the last have been checked.
        let b_row = unsafe { b.data.get_unchecked(k * b.stride..k * b.stride + N * LANES) };
        for i in 0..M {
            // SAFETY: likewise.
            let factor = f32x16::splat(simd, unsafe { *a.data.get_unchecked(a_at(i, k)) });
            for j in 0..N {
                sums[i][j] = factor.mul_add(load(simd, b_row, j * LANES), sums[i][j]);
            }
        }
    }
    for i in 0..M {
        for j in 0..N {
            store(sums[i][j], out, i * stride + j * LANES);
        }
    }
}

/// The sixteen values from `at` on.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &values[at..at + LANES])
}

/// Writes the sixteen values from `at` on.
#[inline(always)]
pub fn store<S: Simd>(vector: f32x16<S>, values: &mut [f32], at: usize) {
    vector.store_slice(&mut values[at..at + LANES]);
}

/// A polynomial in `x`, with the constant coefficient first.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(simd: S, x: f32x16<S>, coefficients: [f32; N]) -> f32x16<S> {
    let mut sum = f32x16::splat(simd, coefficients[N - 1]);
    for k in (0..N - 1).rev() {
        sum = sum.mul_add(x, f32x16::splat(simd, coefficients[k]));
    }
    sum
}

/// `e` to the `x`, for `x <= 0`, to six digits. It never falls below 2^-60, which keeps slow subnormals out of
/// products.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let x = (x * LOG2_E).max(f32x16::splat(simd, -60.0));
    let whole = x.round_ties_even();
    let fraction = polynomial(simd, x - whole, [1.0, LN_2, 0.240_222_1, 0.055_503_4, 9.670_87e-3, 1.339_54e-3]);
    let power: f32x16<S> = ((whole.to_int::<i32x16<S>>() + 127) << 23).bitcast();
    fraction * power
}

/// Turns a row of scores into probabilities, and returns the logarithm of their normaliser.
#[inline(always)]
pub fn softmax<S: Simd>(simd: S, row: &mut [f32]) -> f32 {
    let mut top = load(simd, row, 0);
    for at in (LANES..row.len()).step_by(LANES) {
        top = top.max(load(simd, row, at));
    }
    let top = top.reduce_max();
    let mut sum = f32x16::splat(simd, 0.0);
    for at in (0..row.len()).step_by(LANES) {
        let weight = exp(simd, load(simd, row, at) - top);
        store(weight, row, at);
        sum += weight;
    }
    let sum = sum.reduce_sum();
    for at in (0..row.len()).step_by(LANES) {
        store(load(simd, row, at) * sum.recip(), row, at);
    }
    top + sum.ln()
}

/// `sum += factor * values`. Inlined into vectorised code, it is vectorised too.
#[inline(always)]
pub fn add_scaled(sum: &mut [f32], factor: f32, values: &[f32]) {
    // An iterator would not be inlined in a build for size, or for debugging.
    let (mut at, len) = (0, sum.len().min(values.len()));
    while at < len {
        sum[at] += factor * values[at];
        at += 1;
    }
}

/// The dot product, summed in sixteen lanes.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The mean cosine between matching rows. They are centred first: a large shared direction would flatter any pair.
pub fn agreement(exact: &[f32], rounded: &[f32], width: usize) -> f32 {
    let count = (exact.len() / width) as f32;
    let mut mean = vec![0.0; width];
    exact.chunks_exact(width).for_each(|row| add_scaled(&mut mean, count.recip(), row));
    let centred = |row: &[f32]| -> Vec<f32> { row.iter().zip(&mean).map(|(value, mean)| value - mean).collect() };
    let pairs = exact.chunks_exact(width).map(centred).zip(rounded.chunks_exact(width).map(centred));
    pairs.map(|(a, b)| dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt().max(1e-20)).sum::<f32>() / count
}

/// Every instruction set that this processor can run, for tests.
pub fn levels() -> Vec<Level> {
    let levels = [Level::baseline(), Level::new()].into_iter();
    #[cfg(target_arch = "x86_64")]
    let levels = levels.chain(Level::new().as_avx2().map(Level::Avx2));
    levels.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_plain_loops_on_every_instruction_set() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..60 {
            let (rows, depth, columns) = (random.usize(0..20), random.usize(1..40), LANES * random.usize(1..8));
            let a: Vec<f32> = (0..rows * depth).map(|_| random.f32() - 0.5).collect();
            let b: Vec<f32> = (0..depth * columns).map(|_| random.f32() - 0.5).collect();
            let (sizes, right) = (Sizes { rows, depth, columns }, Matrix { data: &b, stride: columns });
            for level in levels() {
                let (mut plain, mut flipped) = (vec![9.0; rows * columns], vec![9.0; rows * columns]);
                dispatch!(level, simd => {
                    product::<_, false>(simd, Matrix { data: &a, stride: depth }, right, sizes, &mut plain, columns);
                    product::<_, true>(simd, Matrix { data: &a, stride: rows }, right, sizes, &mut flipped, columns);
                });
                for (at, (plain, flipped)) in plain.iter().zip(&flipped).enumerate() {
                    let (i, j) = (at / columns, at % columns);
                    let sum = |a_at: &dyn Fn(usize) -> usize| -> f32 {
                        (0..depth).map(|k| a[a_at(k)] * b[k * columns + j]).sum()
                    };
                    assert!((plain - sum(&|k| i * depth + k)).abs() < 1e-5);
                    assert!((flipped - sum(&|k| k * rows + i)).abs() < 1e-5);
                }
            }
        }
    }

    #[test]
    fn softmax_matches_its_definition() {
        let scores: Vec<f32> = (0..32).map(|n| if n == 5 { -1e30 } else { (n as f32).sin() * 9.0 }).collect();
        let normaliser: f32 = scores.iter().map(|score| score.exp()).sum();
        for level in levels() {
            let mut row = scores.clone();
            assert!((dispatch!(level, simd => softmax(simd, &mut row)) - normaliser.ln()).abs() < 1e-4);
            assert!(row.iter().zip(&scores).all(|(p, score)| (p - score.exp() / normaliser).abs() < 1e-5));
        }
    }
}
