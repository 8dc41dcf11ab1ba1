//! The logits of the `fitted` method: the rows of a token's surface features, and the products of three tokens' vectors.

use fearless_simd::Simd;

use super::features::{Feature, Sink};
use crate::table::Head;
use crate::util::simd::{LANES, add_scaled, load, store};

/// Adds the products of token number `row` of `all`, and those of its neighbours.
#[inline(always)]
pub(super) fn add_products(head: &Head<'_>, all: &[f32], row: usize, logits: &mut [f32]) {
    let (columns, count) = (head.columns.len, head.products());
    let products = &all[row * count..];
    add_scaled(logits, 1.0, products);
    if row > 0 {
        add_scaled(logits, 1.0, &all[(row - 1) * count + columns..]);
    }
    if products.len() > count {
        add_scaled(logits, 1.0, &products[count + 2 * columns..]);
    }
}

/// Writes each token's bias and sparse feature weights into `rest`.
pub(super) struct RowSums<'a, S> {
    pub simd: S,
    pub head: &'a Head<'a>,
    /// The bias and the current field's rows.
    pub field: &'a mut [f32],
    pub rest: &'a mut [f32],
}

#[inline(always)]
fn sum_rows<S: Simd, const N: usize>(simd: S, head: &Head<'_>, features: [Feature; N], base: &[f32], out: &mut [f32]) {
    let (surface, per_row) = (head.surface.as_chunks::<LANES>().0, head.columns.len / LANES);
    // Up to seven labels, a row is one vector, and is added as soon as it is found.
    if per_row == 1 {
        let mut sum = load(simd, base, 0);
        for feature in features {
            sum += load(simd, &surface[head.index.row(feature.key)], 0);
        }
        return store(sum, out, 0);
    }
    let mut rows = [0; N];
    for (row, feature) in rows.iter_mut().zip(features) {
        *row = head.index.row(feature.key) * per_row;
    }
    for part in 0..per_row {
        let mut sum = load(simd, base, part * LANES);
        for row in rows {
            sum += load(simd, &surface[row + part], 0);
        }
        store(sum, out, part * LANES);
    }
}

impl<S: Simd> Sink for RowSums<'_, S> {
    #[inline(always)]
    fn field<const N: usize>(&mut self, features: [Feature; N]) {
        sum_rows(self.simd, self.head, features, self.head.bias, self.field);
    }

    #[inline(always)]
    fn token<const N: usize>(&mut self, features: [Feature; N]) {
        let (row, rest) = std::mem::take(&mut self.rest).split_at_mut(self.field.len());
        sum_rows(self.simd, self.head, features, self.field, row);
        self.rest = rest;
    }
}
