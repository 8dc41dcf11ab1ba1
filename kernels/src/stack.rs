//! A transformer's layers in int8, as a plain loop.
//!
//! A product scales its sums as it writes them. It is computed a few outputs at a time, which are used while they are in
//! the cache.

use std::ops::Range;

use crate::attention::attend;
use crate::fused::{Affine, Norm, Pass};
use crate::gemm::{Gemm, Input, Kernel, Output};
use crate::matrix::IntMatrix;
use crate::plane::{Columns, Plane, transpose_in, transpose_out};
use crate::simd::add_scaled;

/// The outputs that are computed at a time, whose weights stay in the cache for all subwords.
const BLOCK: usize = 32;

/// A linear layer. Both of its sizes are multiples of 64.
pub struct Product {
    weights: IntMatrix,
    gemm: Box<dyn Gemm>,
    grid: Affine,
    scales: Affine,
}

impl Product {
    /// `grid` has each input's scale and offset from a float to a byte, which is then truncated. `scales` has each
    /// output's from a sum to a float.
    pub fn new(kernel: Kernel, grid: Vec<[f32; 2]>, weights: IntMatrix, scales: Vec<[f32; 2]>) -> Self {
        let zeros = Vec::from_iter(grid.iter().map(|&[_, offset]| offset as u8));
        Self { gemm: kernel.gemm(&weights, &zeros), weights, grid: Affine(grid), scales: Affine(scales) }
    }

    fn prepare(&self, input: &mut Input) {
        self.gemm.prepare(&self.weights, input);
    }

    /// Writes some outputs to the first rows of `values`, or adds them.
    fn multiply(&self, outputs: Range<usize>, input: &Input, values: &mut [f32], adds: bool) {
        let out = Output { values, maps: &self.scales.0[outputs.clone()], adds };
        self.gemm.multiply(&self.weights, outputs, input, out);
    }

    /// Adds all outputs to `state`.
    fn add_to(&self, input: &mut Input, state: &mut [f32]) {
        self.prepare(input);
        for (first, values) in (0..).step_by(BLOCK).zip(state.chunks_exact_mut(BLOCK * input.columns.stride)) {
            self.multiply(first..first + BLOCK, input, values, true);
        }
    }
}

/// Attention and a feed-forward network, each added to its input and then normalised.
#[expect(missing_docs, reason = "the names say it")]
pub struct Layer {
    /// The queries come out scaled.
    pub qkv: Product,
    pub attn_out: Product,
    pub attn_norm: Norm,
    pub ffn_up: Product,
    pub ffn_down: Product,
    pub ffn_norm: Norm,
}

/// All of a transformer above its embeddings.
pub struct Stack {
    /// At least one.
    pub layers: Vec<Layer>,
    /// The layers, counted from 1, whose outputs are averaged. The last is among them.
    pub averaged: Vec<usize>,
    /// A multiple of 16.
    pub head_size: usize,
    /// That of the products.
    pub kernel: Kernel,
}

/// Whether the answer is wanted for the first and the last subword of each window, which are control tokens.
#[derive(Clone, Copy, PartialEq)]
pub enum Ends {
    /// As for any other.
    Wanted,
    /// The last layer takes only their keys and values, and their rows are left as they were.
    Unwanted,
}

impl Stack {
    /// Turns `states`, which is `[subwords, width]`, from embeddings into the answer. `starts` says where each window
    /// begins, and where the last one ends.
    pub fn run(&self, starts: &[i32], ends: Ends, states: &mut [f32], buffers: &mut Buffers) {
        let width = self.layers[0].qkv.weights.inputs;
        let mut pass @ Pass { level, columns } =
            Pass { level: self.kernel.level(), columns: Columns::new(states.len() / width) };
        (buffers.normed.columns, buffers.inner.columns) = (columns, columns);
        let state = buffers.state.rows(width, columns.stride);
        transpose_in(level, states, state, columns);
        pass.round(state, 0, &self.layers[0].qkv.grid, buffers.normed.fours.rows(width / 4, columns.stride));

        let mut summed = 0;
        for (layer, number) in self.layers.iter().zip(1..) {
            self.attention(layer, pass, starts, buffers);
            if number == self.layers.len() {
                pass.columns.len = buffers.keep(starts, ends, width, summed > 0);
            }
            let state = buffers.state.rows(width, columns.stride);
            layer.attn_out.add_to(&mut buffers.inner, state);
            pass.normalise(state, &layer.attn_norm, Some(&layer.ffn_up.grid), &mut buffers.normed.fours);
            feed_forward(layer, self.layers.get(number), pass, buffers);
            for _ in self.averaged.iter().filter(|&&averaged| averaged == number && self.averaged.len() > 1) {
                let (total, state) =
                    (buffers.total.rows(width, columns.stride), buffers.state.rows(width, columns.stride));
                if summed == 0 {
                    total.copy_from_slice(state)
                } else {
                    fearless_simd::dispatch!(level, _ => add_scaled(total, 1.0, state))
                }
                summed += 1;
            }
        }
        let total = if summed == 0 { &buffers.state } else { &buffers.total };
        let share = (self.averaged.len() as f32).recip();
        transpose_out(level, total, columns.stride, &buffers.subwords, share, states, width);
    }

    /// For benchmarks: all the products again, and nothing else, on what the last run left in `buffers`.
    pub fn repeat_products(&self, Buffers { normed, inner, block, .. }: &mut Buffers) {
        for Layer { qkv, attn_out, ffn_up, ffn_down, .. } in &self.layers {
            for product in [qkv, attn_out, ffn_up, ffn_down] {
                let input = if std::ptr::eq(product, ffn_down) { &mut *inner } else { &mut *normed };
                product.prepare(input);
                for first in (0..product.weights.outputs()).step_by(BLOCK) {
                    product.multiply(first..first + BLOCK, input, block.rows(BLOCK, input.columns.stride), false);
                }
            }
        }
    }

    /// Leaves the context in `inner`. A head's queries, keys and values are used as soon as they are computed, and so never
    /// leave the cache.
    fn attention(&self, layer: &Layer, pass: Pass, starts: &[i32], buffers: &mut Buffers) {
        let Buffers { normed, inner, block, scores, .. } = buffers;
        let (width, size, stride) = (layer.qkv.weights.inputs, self.head_size, pass.columns.stride);
        let (joined, context) = block.rows(4 * size, stride).split_at_mut(3 * size * stride);
        layer.qkv.prepare(normed);
        for channel in (0..width).step_by(size) {
            for (first, part) in (channel..).step_by(width).zip(joined.chunks_exact_mut(size * stride)) {
                layer.qkv.multiply(first..first + size, normed, part, false);
            }
            attend(pass, joined, starts, scores, context);
            pass.round(context, channel, &layer.attn_out.grid, inner.fours.rows(width / 4, stride));
        }
    }
}

fn feed_forward(layer: &Layer, next: Option<&Layer>, pass: Pass, buffers: &mut Buffers) {
    let (Layer { ffn_up, ffn_down, ffn_norm, .. }, Buffers { state, normed, inner, block, .. }) = (layer, buffers);
    let activated = inner.fours.rows(ffn_down.weights.inputs / 4, pass.columns.stride);
    let block = block.rows(BLOCK, pass.columns.stride);
    ffn_up.prepare(normed);
    for first in (0..ffn_down.weights.inputs).step_by(BLOCK) {
        ffn_up.multiply(first..first + BLOCK, normed, block, false);
        pass.gelu(block, first, &ffn_down.grid, activated);
    }
    let state = state.rows(ffn_norm.gain.len(), pass.columns.stride);
    ffn_down.add_to(inner, state);
    pass.normalise(state, ffn_norm, next.map(|next| &next.qkv.grid), &mut normed.fours);
}

/// A caller's working space, which grows to its largest batch.
#[derive(Default)]
pub struct Buffers {
    /// The residual stream.
    state: Plane<f32>,
    /// The sum of the layers that are averaged.
    total: Plane<f32>,
    /// The state as bytes.
    normed: Input,
    /// The attention's context or the feed-forward units, as bytes.
    inner: Input,
    /// One head's queries, keys, values and context; or some feed-forward units.
    block: Plane<f32>,
    scores: Plane<f32>,
    /// In the last layer, the subword that each column holds.
    subwords: Vec<usize>,
    /// The columns that have been moved for that, and where to.
    moves: Vec<[usize; 2]>,
}

impl Buffers {
    /// Brings the wanted subwords together, by moving the last of them into the columns of the others. Returns their number.
    fn keep(&mut self, starts: &[i32], ends: Ends, width: usize, has_total: bool) -> usize {
        const HOLE: usize = usize::MAX;
        let Self { state, total, normed, inner, subwords, moves, .. } = self;
        let Columns { len, stride } = inner.columns;
        let unwanted = starts.windows(2).filter(|window| ends == Ends::Unwanted && window[1] - window[0] > 2);
        subwords.clear();
        subwords.extend(0..len);
        moves.clear();
        for window in unwanted {
            (subwords[window[0] as usize], subwords[window[1] as usize - 1]) = (HOLE, HOLE);
        }
        let mut column = 0;
        while column < subwords.len() {
            if subwords[column] == HOLE {
                subwords.swap_remove(column);
                moves.extend(subwords.get(column).filter(|&&from| from != HOLE).map(|&from| [from, column]));
            } else {
                column += 1;
            }
        }
        move_columns(state.rows(width, stride), stride, moves);
        move_columns(inner.fours.rows(width / 4, stride), stride, moves);
        if has_total {
            move_columns(total.rows(width, stride), stride, moves);
        }
        (normed.columns.len, inner.columns.len) = (subwords.len(), subwords.len());
        subwords.len()
    }
}

fn move_columns<T: Copy>(plane: &mut [T], stride: usize, moves: &[[usize; 2]]) {
    for row in plane.chunks_exact_mut(stride) {
        moves.iter().for_each(|&[from, to]| row[to] = row[from]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stack(kernel: Kernel) -> Stack {
        let mut random = fastrand::Rng::with_seed(4);
        let mut product = |outputs: usize, inputs: usize| {
            let weights = Vec::from_iter((0..outputs * inputs).map(|_| random.i8(-40..=40)));
            let scales =
                weights.chunks(inputs).map(|row| [2e-4, -0.0256 * row.iter().map(|&w| f32::from(w)).sum::<f32>()]);
            let scales = scales.collect();
            Product::new(kernel, vec![[30.0, 128.5]; inputs], IntMatrix::new(vec![weights.into()], inputs), scales)
        };
        let norm = || Norm { gain: vec![1.0; 64], bias: vec![0.1; 64], epsilon: 1e-12 };
        let layer = |_| Layer {
            qkv: product(192, 64),
            attn_out: product(64, 64),
            attn_norm: norm(),
            ffn_up: product(128, 64),
            ffn_down: product(64, 128),
            ffn_norm: norm(),
        };
        Stack { layers: (0..2).map(layer).collect(), averaged: vec![1, 2], head_size: 16, kernel }
    }

    #[test]
    fn a_window_gets_the_same_states_in_any_batch_and_from_any_kernel() {
        let (mut random, starts) = (fastrand::Rng::with_seed(5), [0, 3, 20, 28, 99, 100]);
        let embedded = Vec::from_iter((0..100 * 64).map(|_| 3.0 * (random.f32() - 0.5)));
        let mut answers = Vec::new();
        for stack in Kernel::available().map(stack) {
            let (mut together, mut buffers) = (embedded.clone(), Buffers::default());
            stack.run(&starts, Ends::Wanted, &mut together, &mut buffers);
            for window in starts.windows(2) {
                let values = window[0] as usize * 64..window[1] as usize * 64;
                let mut alone = embedded[values.clone()].to_vec();
                stack.run(&[0, window[1] - window[0]], Ends::Wanted, &mut alone, &mut buffers);
                assert_eq!(alone, together[values], "{}", stack.kernel.name);
            }
            let mut trimmed = embedded.clone();
            stack.run(&starts, Ends::Unwanted, &mut trimmed, &mut buffers);
            for (subword, row) in (0..).zip(trimmed.chunks(64)) {
                let is_end = subword < 99 && starts.iter().any(|&start| start == subword || start == subword + 1);
                assert_eq!(row, &if is_end { &embedded } else { &together }[subword as usize * 64..][..64]);
            }
            assert!(crate::simd::agreement(&embedded, &together, 64) < 0.9);
            answers.push(together);
        }
        // The portable kernel may round once more in each scaling.
        let portable = answers.pop().unwrap();
        assert!(
            answers.iter().all(|other| *other == answers[0] && crate::simd::agreement(other, &portable, 64) > 0.999)
        );
    }
}
