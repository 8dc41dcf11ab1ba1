//! The product in plain Rust, as dot products of 16-bit rows, which compilers vectorise for whatever the target has.

use std::ops::Range;

use super::{Gemm, Input, Output};
use crate::IntMatrix;

/// The outputs that share a pass over a subword's row.
const OUTPUTS: usize = 4;

pub(super) struct Portable;

impl Gemm for Portable {
    /// Notes the input as `[subwords, inputs]`.
    fn prepare(&self, weights: &IntMatrix, Input { fours, columns, notes }: &mut Input) {
        notes.clear();
        for subword in 0..columns.len {
            let column = fours[subword..].iter().step_by(columns.stride).take(weights.inputs / 4);
            notes.extend(column.flat_map(|four| four.to_le_bytes().map(i16::from)));
        }
    }

    fn multiply(&self, weights: &IntMatrix, outputs: Range<usize>, input: &Input, mut out: Output<'_>) {
        let (inputs, stride, mut tile) = (weights.inputs, input.columns.stride, Vec::new());
        let mut sums = vec![0; OUTPUTS * stride];
        for (rows, mut out) in weights.rows(outputs).chunks_exact(OUTPUTS * inputs).zip(out.tiles(OUTPUTS, stride, 0)) {
            tile.clear();
            tile.extend(rows.iter().map(|&weight| i16::from(weight)));
            let rows = std::array::from_fn(|output| &tile[output * inputs..][..inputs]);
            for (subword, values) in input.notes.chunks_exact(inputs).enumerate() {
                for (output, sum) in dots(rows, values).into_iter().enumerate() {
                    sums[output * stride + subword] = sum;
                }
            }
            for (row, sums) in sums.chunks_exact(stride).enumerate() {
                out.write(row, stride, &sums[..input.columns.len]);
            }
        }
    }
}

fn dots([a, b, c, d]: [&[i16]; OUTPUTS], values: &[i16]) -> [i32; OUTPUTS] {
    let mut sums = [0i32; OUTPUTS];
    for ((((&value, &a), &b), &c), &d) in values.iter().zip(a).zip(b).zip(c).zip(d) {
        for (sum, weight) in sums.iter_mut().zip([a, b, c, d]) {
            *sum = sum.wrapping_add(i32::from(value) * i32::from(weight));
        }
    }
    sums
}
