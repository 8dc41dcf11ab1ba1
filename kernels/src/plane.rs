//! The buffers that hold a batch's activations as `[channels, subwords]`, and the transposition into and out of them.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use crate::simd::{LANES, load, store};

/// How a batch lies in the rows of a [`Plane`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Columns {
    /// The subwords. The lanes past them hold stale values, which are computed on and never read back.
    pub len: usize,
    pub stride: usize,
}

impl Columns {
    /// A vector can start at any subword. Rows lie an odd number of cache lines apart, so that a column spreads over
    /// all of the cache's sets.
    pub fn new(len: usize) -> Self {
        Self { len, stride: ((len + LANES - 1).div_ceil(LANES) | 1) * LANES }
    }

    /// Where each vector of subwords starts.
    #[inline(always)]
    pub fn vectors(self) -> impl Iterator<Item = usize> {
        (0..self.len.div_ceil(LANES)).map(|vector| vector * LANES)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u32; LANES]);

/// Values of four bytes, aligned to a cache line.
#[derive(Default)]
pub(crate) struct Plane<T>(Vec<CacheLine>, PhantomData<T>);

impl<T: Pod> Plane<T> {
    /// Grows to hold at least `rows` rows, and returns that many.
    pub fn rows(&mut self, rows: usize, stride: usize) -> &mut [T] {
        let lines = (rows * stride).div_ceil(LANES);
        if self.0.len() < lines {
            self.0.reserve_exact(lines - self.0.len());
            self.0.resize(lines, CacheLine::zeroed());
        }
        &mut self[..rows * stride]
    }
}

impl<T: Pod> Deref for Plane<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Plane<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        cast_slice_mut(&mut self.0)
    }
}

/// From `[subwords, channels]` to a plane. The last subword fills up its vector.
pub(crate) fn transpose_in(level: Level, rows: &[f32], plane: &mut [f32], columns: Columns) {
    let width = rows.len() / columns.len;
    dispatch!(level, simd => for first in columns.vectors() {
        for channel in (0..width).step_by(LANES) {
            let mut square = [f32x16::splat(simd, 0.0); LANES];
            for (at, vector) in square.iter_mut().enumerate() {
                *vector = load(simd, rows, (first + at).min(columns.len - 1) * width + channel);
            }
            transpose(&mut square);
            for (at, &vector) in square.iter().enumerate() {
                store(vector, plane, (channel + at) * columns.stride + first);
            }
        }
    });
}

/// From a plane to `[subwords, width]`, times `factor`. `subwords` has the row for each column.
pub(crate) fn transpose_out(
    level: Level,
    plane: &[f32],
    stride: usize,
    subwords: &[usize],
    factor: f32,
    rows: &mut [f32],
    width: usize,
) {
    dispatch!(level, simd => for (first, subwords) in (0..).step_by(LANES).zip(subwords.chunks(LANES)) {
        for channel in (0..width).step_by(LANES) {
            let mut square = [f32x16::splat(simd, 0.0); LANES];
            for (at, vector) in square.iter_mut().enumerate() {
                *vector = load(simd, plane, (channel + at) * stride + first) * factor;
            }
            transpose(&mut square);
            // The last subword's own row is written after the stale ones.
            for (at, &vector) in square.iter().enumerate().rev() {
                store(vector, rows, subwords[at.min(subwords.len() - 1)] * width + channel);
            }
        }
    });
}

/// Four perfect shuffles transpose a square of sixteen.
#[inline(always)]
fn transpose<S: Simd>(square: &mut [f32x16<S>; LANES]) {
    for _ in 0..LANES.ilog2() {
        let before = *square;
        for at in 0..LANES / 2 {
            (square[2 * at], square[2 * at + 1]) = before[at].interleave(before[at + LANES / 2]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subword_becomes_a_column_and_comes_back() {
        for (level, len) in crate::simd::levels().into_iter().flat_map(|l| [1, 16, 37].map(|n| (l, n))) {
            let (columns, rows) = (Columns::new(len), Vec::from_iter((0..len * 32).map(|at| at as f32)));
            let (mut plane, mut back) = (Plane::default(), vec![0.0; rows.len()]);
            transpose_in(level, &rows, plane.rows(32, columns.stride), columns);
            assert_eq!(plane[19 * columns.stride + len - 1], rows[(len - 1) * 32 + 19]);
            transpose_out(level, &plane, columns.stride, &Vec::from_iter(0..len), 1.0, &mut back, 32);
            assert_eq!(back, rows);
        }
    }
}
