//! The product for 64-bit Arm, with and without the dot-product instructions.
//!
//! Both multiply signed bytes only. So 128 is taken from each activation, and 128 times the row's weights is added back.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::ops::Range;

use bytemuck::{cast, cast_slice};

use super::{Gemm, Input, Output};
use crate::IntMatrix;

/// A tile is two registers of subwords wide.
const SUBWORDS: usize = 8;

/// Sixteen channels' weights.
type Sixteen = [i8; 16];

pub(super) fn dot(weights: &IntMatrix, _: &[u8]) -> Option<Box<dyn Gemm>> {
    is_aarch64_feature_detected!("dotprod").then(|| Neon::boxed(weights, with_dot_products))
}

pub(super) fn plain(weights: &IntMatrix, _: &[u8]) -> Option<Box<dyn Gemm>> {
    (is_aarch64_feature_detected!("neon") && weights.has_seven_bits()).then(|| Neon::boxed(weights, with_widening))
}

/// Gives the sums of `O` rows of weights, for the subwords at the start of each row of the input, which has a stride.
type TileKernel<const O: usize> = unsafe fn([&[Sixteen]; O], &[i32], usize) -> [[int32x4_t; 2]; O];

struct Neon<const O: usize> {
    tile: TileKernel<O>,
    /// What the shift of the activations takes from each output.
    shifts: Vec<i32>,
}

impl<const O: usize> Neon<O> {
    fn boxed(weights: &IntMatrix, tile: TileKernel<O>) -> Box<dyn Gemm> {
        let shifts = weights.each_row().map(|row| 128 * row.iter().map(|&weight| i32::from(weight)).sum::<i32>());
        Box::new(Self { tile, shifts: shifts.collect() })
    }
}

impl<const O: usize> Gemm for Neon<O> {
    fn prepare(&self, weights: &IntMatrix, input: &mut Input) {
        let fours = input.fours.rows(weights.inputs / 4, input.columns.stride);
        fours.iter_mut().for_each(|four| *four ^= i32::from_le_bytes([0x80; 4]));
    }

    fn multiply(&self, weights: &IntMatrix, outputs: Range<usize>, input: &Input, mut out: Output<'_>) {
        let (stride, depth, shifts) = (input.columns.stride, weights.inputs / 16, &self.shifts[outputs.clone()]);
        let rows = cast_slice::<_, Sixteen>(weights.rows(outputs));
        for first in (0..input.columns.len).step_by(SUBWORDS) {
            for ((rows, shifts), mut out) in
                rows.chunks_exact(O * depth).zip(shifts.chunks(O)).zip(out.tiles(O, stride, first))
            {
                let rows = std::array::from_fn(|output| &rows[output * depth..][..depth]);
                // SAFETY: the instructions were detected when `tile` was chosen.
                let tile = unsafe { (self.tile)(rows, &input.fours[first..], stride) };
                for (row, (sums, shift)) in tile.into_iter().zip(shifts).enumerate() {
                    out.write(row, stride, &cast::<_, [i32; SUBWORDS]>(sums).map(|sum| sum + shift));
                }
            }
        }
    }
}

/// The tile's bytes in the four rows that meet weights number `step`.
#[inline(always)]
fn bytes_at(fours: &[i32], stride: usize, step: usize) -> [[int8x16_t; 2]; 4] {
    let rows = &fours[4 * step * stride..][..3 * stride + SUBWORDS];
    std::array::from_fn(|row| bytemuck::pod_read_unaligned(cast_slice(&rows[row * stride..][..SUBWORDS])))
}

/// Adds the products of each lane's four bytes with the four weights in lane `LANE`. Its intrinsic is not stable.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot<const LANE: u8>(mut sums: int32x4_t, bytes: int8x16_t, weights: int8x16_t) -> int32x4_t {
    // SAFETY: it touches these registers alone.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[{3}]",
            inout(vreg) sums, in(vreg) bytes, in(vreg) weights, const LANE,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

#[target_feature(enable = "dotprod")]
fn with_dot_products(rows: [&[Sixteen]; 8], fours: &[i32], stride: usize) -> [[int32x4_t; 2]; 8] {
    let (mut sums, rows) = ([[vdupq_n_s32(0); 2]; 8], rows.map(|row| &row[..rows[0].len()]));
    for step in 0..rows[0].len() {
        let [a, b, c, d] = bytes_at(fours, stride, step);
        for (sums, row) in sums.iter_mut().zip(rows) {
            let weights = cast(row[step]);
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = sdot::<1>(sdot::<0>(*sum, a[at], weights), b[at], weights);
                *sum = sdot::<3>(sdot::<2>(*sum, c[at], weights), d[at], weights);
            }
        }
    }
    sums
}

/// Four products of a byte and a seven-bit weight fit 16 bits. Each subword has two sums until the end.
#[target_feature(enable = "neon")]
fn with_widening(rows: [&[Sixteen]; 4], fours: &[i32], stride: usize) -> [[int32x4_t; 2]; 4] {
    let (mut sums, rows) = ([[[vdupq_n_s32(0); 2]; 2]; 4], rows.map(|row| &row[..rows[0].len()]));
    for step in 0..rows[0].len() {
        let bytes = bytes_at(fours, stride, step);
        for (sums, row) in sums.iter_mut().zip(rows) {
            let mut narrow = [[vdupq_n_s16(0); 2]; 2];
            for (bytes, four) in bytes.into_iter().zip(cast::<_, [i32; 4]>(row[step])) {
                let weights = vreinterpretq_s8_s32(vdupq_n_s32(four));
                for ([low, high], bytes) in narrow.iter_mut().zip(bytes) {
                    *low = vmlal_s8(*low, vget_low_s8(bytes), vget_low_s8(weights));
                    *high = vmlal_high_s8(*high, bytes, weights);
                }
            }
            for (sum, &narrow) in sums.as_flattened_mut().iter_mut().zip(narrow.as_flattened()) {
                *sum = vpadalq_s16(*sum, narrow);
            }
        }
    }
    sums.map(|sums| sums.map(|[low, high]| vpaddq_s32(low, high)))
}
