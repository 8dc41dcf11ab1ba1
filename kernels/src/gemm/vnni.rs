//! The product for x86 with VNNI, which multiplies four pairs of bytes and adds them to a sum in one instruction.

use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x16};

use super::registers::{Avx512Vnni, AvxVnni, Instructions, Tile, Vnni};
use super::{Gemm, Input, Output};
use crate::IntMatrix;

pub(super) fn avx2(_: &IntMatrix, _: &[u8]) -> Option<Box<dyn Gemm>> {
    Some(Box::new(AvxVnni::detect()?))
}

pub(super) fn avx512(_: &IntMatrix, _: &[u8]) -> Option<Box<dyn Gemm>> {
    Some(Box::new(Avx512Vnni::detect()?))
}

impl Gemm for AvxVnni {
    fn prepare(&self, _: &IntMatrix, _: &mut Input) {}

    fn multiply(&self, weights: &IntMatrix, outputs: Range<usize>, input: &Input, mut out: Output<'_>) {
        let registers = input.columns.len.div_ceil(Self::LANES);
        whole::<Self, 4>(*self, weights.rows(outputs), weights.inputs, input, registers, &mut out);
    }
}

/// The whole registers of a batch, and the parts of registers that follow.
///
/// A half holds eight subwords, with eight channels of each, and a quarter four with sixteen. Parts waste fewer lanes, and
/// give a short batch more to do for each weight that is loaded.
struct Split {
    whole: usize,
    /// To a register: 2 or 4.
    parts: usize,
    count: usize,
}

impl Split {
    fn of(input: &Input) -> Self {
        let (whole, parts, count) = match input.columns.len.div_ceil(4) {
            quarters @ (..=2 | 4 | 9 | 10) => (0, 2, quarters.div_ceil(2)),
            quarters if quarters % 4 == 0 || quarters == 7 => (quarters.div_ceil(4), 2, 0),
            quarters if quarters % 4 == 1 => (quarters / 4 - 1, 4, 5),
            quarters if quarters % 4 == 2 => (quarters / 4 - 1, 2, 3),
            quarters => (quarters / 4, 4, 3),
        };
        Self { whole, parts, count }
    }
}

impl Gemm for Avx512Vnni {
    /// Interleaves each two or four rows where they are to be parts.
    fn prepare(&self, weights: &IntMatrix, input: &mut Input) {
        let (Split { whole, parts, count }, stride) = (Split::of(input), input.columns.stride);
        let fours = &mut input.fours[..weights.inputs / 4 * stride];
        dispatch!(Level::new(), simd => for rows in fours.chunks_exact_mut(parts * stride) {
            for at in (whole..whole + count.div_ceil(parts)).map(|register| 16 * register) {
                let row = |row: usize| row * stride + at..row * stride + at + 16;
                let load = |at: usize| i32x16::from_slice(simd, &rows[row(at)]);
                if parts == 2 {
                    let (low, high) = load(0).interleave(load(1));
                    low.store_slice(&mut rows[row(0)]);
                    high.store_slice(&mut rows[row(1)]);
                } else {
                    let (even, odd) = (load(0).interleave(load(2)), load(1).interleave(load(3)));
                    let (low, high) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
                    low.0.store_slice(&mut rows[row(0)]);
                    low.1.store_slice(&mut rows[row(1)]);
                    high.0.store_slice(&mut rows[row(2)]);
                    high.1.store_slice(&mut rows[row(3)]);
                }
            }
        });
    }

    fn multiply(&self, weights: &IntMatrix, outputs: Range<usize>, input: &Input, mut out: Output<'_>) {
        let (split, rows) = (Split::of(input), weights.rows(outputs));
        whole::<Self, 8>(*self, rows, weights.inputs, input, split.whole, &mut out);
        let rest = match (split.parts, split.count) {
            (_, 0) => return,
            (2, 1) => parts::<2, 1, 1, 8>,
            (2, 2) => parts::<2, 2, 1, 8>,
            (2, 3) => parts::<2, 3, 2, 8>,
            (2, _) => parts::<2, 5, 3, 4>,
            (_, 3) => parts::<4, 3, 1, 8>,
            (_, _) => parts::<4, 5, 2, 4>,
        };
        // SAFETY: only `detect` makes a `self`.
        unsafe { rest(*self, rows, weights.inputs, input, split.whole, &mut out) };
    }
}

/// The first `registers` of each row, in tiles of `O` outputs. With three registers, a tile's sums take three quarters
/// of the processor's.
fn whole<I: Vnni, const O: usize>(
    cpu: I,
    rows: &[i8],
    inputs: usize,
    input: &Input,
    registers: usize,
    out: &mut Output<'_>,
) {
    let mut first = 0;
    while first < registers {
        first += match registers - first {
            1 => strip::<I, 1, 8>(cpu, rows, inputs, input, first, out),
            2 | 4 => strip::<I, 2, O>(cpu, rows, inputs, input, first, out),
            _ => strip::<I, 3, O>(cpu, rows, inputs, input, first, out),
        };
    }
}

/// All outputs for `V` registers from the `first` on, which stay in the first-level cache meanwhile. Returns `V`.
fn strip<I: Vnni, const V: usize, const O: usize>(
    cpu: I,
    rows: &[i8],
    inputs: usize,
    input: &Input,
    first: usize,
    out: &mut Output<'_>,
) -> usize {
    let (stride, fours) = (input.columns.stride / I::LANES, &cast_slice(&input.fours)[first..]);
    cpu.enabled(
        #[inline(always)]
        || {
            for (rows, out) in rows.chunks_exact(O * inputs).zip(out.tiles(O, input.columns.stride, first * I::LANES)) {
                let (tile, mut sums) = (Tile::<_, V, O>::new(fours, stride, rows), [[I::Register::zeroed(); V]; O]);
                for at in 0..tile.depth {
                    tile.prefetch(at);
                    // SAFETY: `at` is below the depth.
                    let bytes = unsafe { tile.bytes(at) };
                    for (output, sums) in sums.iter_mut().enumerate() {
                        // SAFETY: and `output` is below `O`.
                        let four = cpu.splat(unsafe { tile.four(output, at) });
                        for (sum, &bytes) in sums.iter_mut().zip(&bytes) {
                            *sum = cpu.dot(*sum, bytes, four);
                        }
                    }
                }
                cpu.write(&sums, stride, out);
            }
        },
    );
    V
}

/// All outputs for the `N` parts, `P` to a register, that lie in `V` registers from the `first` on.
#[target_feature(enable = "avx512vnni")]
fn parts<const P: usize, const N: usize, const V: usize, const O: usize>(
    cpu: Avx512Vnni,
    rows: &[i8],
    inputs: usize,
    input: &Input,
    first: usize,
    out: &mut Output<'_>,
) {
    let (stride, fours) = (input.columns.stride / 16, &cast_slice(&input.fours)[first..]);
    let evens = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    let odds = _mm512_add_epi32(evens, cpu.splat(1));
    let pairs = |low, high| {
        _mm512_add_epi32(_mm512_permutex2var_epi32(low, evens, high), _mm512_permutex2var_epi32(low, odds, high))
    };
    for (rows, out) in rows.chunks_exact(O * inputs).zip(out.tiles(O, input.columns.stride, first * 16)) {
        let (tile, mut sums) = (Tile::<_, V, O>::new(fours, stride, rows), [[_mm512_setzero_si512(); N]; O]);
        for at in (0..tile.depth / P).map(|step| P * step) {
            (0..(O * P).div_ceil(16)).for_each(|line| tile.prefetch(at + line * 16 / O));
            for (output, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `at + P` is at most the depth, and `output` is below `O`.
                unsafe {
                    let weights = match P {
                        2 => _mm512_set1_epi64(tile.several(output, at)),
                        _ => _mm512_broadcast_i32x4(tile.several(output, at)),
                    };
                    for (part, sum) in sums.iter_mut().enumerate() {
                        *sum = cpu.dot(*sum, tile.bytes(at + part % P)[part / P], weights);
                    }
                }
            }
        }
        let mut joined = [[evens; V]; O];
        for (joined, sums) in joined.iter_mut().zip(&sums) {
            for (at, joined) in joined.iter_mut().enumerate() {
                let part = |part: usize| sums[(P * at + part).min(N - 1)];
                *joined = if P == 2 {
                    pairs(part(0), part(1))
                } else {
                    pairs(pairs(part(0), part(1)), pairs(part(2), part(3)))
                };
            }
        }
        cpu.write(&joined, stride, out);
    }
}
