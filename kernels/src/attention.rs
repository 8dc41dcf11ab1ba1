//! Self-attention within each window, one head at a time.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};

use crate::fused::Pass;
use crate::plane::Plane;
use crate::simd::{LANES, Matrix, Sizes, exp, load, product, store};

/// The most queries whose scores are held at once, which keeps those in the first-level cache.
const QUERIES: usize = 4 * LANES;

/// `joined` holds one head's rows of the queries, then the keys, then the values; `context` gets its rows of the result.
/// `starts` says where each window begins, and where the last one ends.
///
/// Scores are held as `[keys, queries]`: each query has a lane, so the softmax needs no mask and no sum across lanes. A
/// window's last vector runs on into the next window, whose own result then overwrites it.
pub(crate) fn attend(pass: Pass, joined: &[f32], starts: &[i32], scores: &mut Plane<f32>, context: &mut [f32]) {
    let (stride, head) = (pass.columns.stride, context.len() / pass.columns.stride);
    let part = |part: usize, column: usize| Matrix { data: &joined[part * head * stride + column..], stride };
    dispatch!(pass.level, simd => for window in starts.windows(2) {
        let (start, end) = (window[0] as usize, window[1] as usize);
        for first in (start..end).step_by(QUERIES) {
            let (keys, columns) = (end - start, (end - first).next_multiple_of(LANES).min(QUERIES));
            let scores = scores.rows(keys, columns);
            let sizes = Sizes { rows: keys, depth: head, columns };
            product::<_, true>(simd, part(1, start), part(0, first), sizes, scores, columns);
            for lane in (0..columns).step_by(LANES) {
                softmax_down(simd, scores, columns, lane);
            }
            let (shares, sizes) = (Matrix { data: scores, stride: columns }, Sizes { rows: head, depth: keys, columns });
            product::<_, false>(simd, part(2, start), shares, sizes, &mut context[first..], stride);
        }
    });
}

/// The softmax down each of sixteen columns.
#[inline(always)]
fn softmax_down<S: Simd>(simd: S, scores: &mut [f32], stride: usize, lane: usize) {
    let mut top = load(simd, scores, lane);
    for row in scores.chunks_exact(stride) {
        top = top.max(load(simd, row, lane));
    }
    let mut sum = f32x16::splat(simd, 0.0);
    for row in scores.chunks_exact_mut(stride) {
        let weight = exp(simd, load(simd, row, lane) - top);
        store(weight, row, lane);
        sum += weight;
    }
    let share = sum.recip();
    for row in scores.chunks_exact_mut(stride) {
        store(load(simd, row, lane) * share, row, lane);
    }
}
