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

/// The whole registers of a batch, and the halves that follow. A half holds eight subwords, with eight channels of each.
/// Halves waste fewer lanes, and give a short batch more to do for each weight that is loaded.
fn split(input: &Input) -> (usize, usize) {
    match input.columns.len.div_ceil(8) {
        halves @ (..=3 | 5) => (0, halves),
        halves if halves % 2 == 1 => ((halves - 3) / 2, 3),
        halves => (halves / 2, 0),
    }
}

impl Gemm for Avx512Vnni {
    /// Interleaves each two rows where they are to be halves.
    fn prepare(&self, weights: &IntMatrix, input: &mut Input) {
        let ((registers, halves), stride) = (split(input), input.columns.stride);
        dispatch!(Level::new(), simd => for rows in input.fours.chunks_exact_mut(2 * stride).take(weights.inputs / 8) {
            let (first, second) = rows.split_at_mut(stride);
            let pairs = first.chunks_exact_mut(16).zip(second.chunks_exact_mut(16));
            for (first, second) in pairs.skip(registers).take(halves.div_ceil(2)) {
                let (low, high) = i32x16::from_slice(simd, first).interleave(i32x16::from_slice(simd, second));
                low.store_slice(first);
                high.store_slice(second);
            }
        });
    }

    fn multiply(&self, weights: &IntMatrix, outputs: Range<usize>, input: &Input, mut out: Output<'_>) {
        let ((registers, count), rows) = (split(input), weights.rows(outputs));
        whole::<Self, 8>(*self, rows, weights.inputs, input, registers, &mut out);
        let rest = match count {
            0 => return,
            1 => halves::<1, 1, 16>,
            2 => halves::<2, 1, 8>,
            3 => halves::<3, 2, 8>,
            _ => halves::<5, 3, 4>,
        };
        // SAFETY: only `detect` makes a `self`.
        unsafe { rest(*self, rows, weights.inputs, input, registers, &mut out) };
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

/// All outputs for the `H` halves that lie in `V` registers from the `first` on.
#[target_feature(enable = "avx512vnni")]
fn halves<const H: usize, const V: usize, const O: usize>(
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
    for (rows, out) in rows.chunks_exact(O * inputs).zip(out.tiles(O, input.columns.stride, first * 16)) {
        let (tile, mut sums) = (Tile::<_, V, O>::new(fours, stride, rows), [[_mm512_setzero_si512(); H]; O]);
        for at in (0..tile.depth / 2).map(|pair| 2 * pair) {
            (0..O.div_ceil(8)).for_each(|line| tile.prefetch(at + line));
            // SAFETY: `at + 1` is below the depth.
            let bytes = unsafe { [tile.bytes(at), tile.bytes(at + 1)] };
            for (output, sums) in sums.iter_mut().enumerate() {
                // SAFETY: and `output` is below `O`.
                let eight = _mm512_set1_epi64(unsafe { tile.eight(output, at) });
                for (half, sum) in sums.iter_mut().enumerate() {
                    *sum = cpu.dot(*sum, bytes[half % 2][half / 2], eight);
                }
            }
        }
        let mut joined = [[evens; V]; O];
        for (joined, sums) in joined.iter_mut().zip(&sums) {
            for (at, joined) in joined.iter_mut().enumerate() {
                let (low, high) = (sums[2 * at], sums[(2 * at + 1).min(H - 1)]);
                *joined = _mm512_add_epi32(
                    _mm512_permutex2var_epi32(low, evens, high),
                    _mm512_permutex2var_epi32(low, odds, high),
                );
            }
        }
        cpu.write(&joined, stride, out);
    }
}
