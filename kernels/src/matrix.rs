//! A matrix of integer weights.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::simd::dot;

/// `[outputs, inputs]`, in parts of one size that lie one below the other, each where its file has it.
pub struct IntMatrix {
    parts: Vec<Cow<'static, [i8]>>,
    pub(crate) inputs: usize,
}

impl IntMatrix {
    /// The largest weight of seven bits. Kernels without a dot product add products in 16 bits, where eight would
    /// overflow, and so leave a matrix with larger ones to the portable kernel.
    pub const LIMIT: u8 = 63;

    /// Rows of `inputs` weights.
    pub fn new(parts: Vec<Cow<'static, [i8]>>, inputs: usize) -> Self {
        Self { parts, inputs }
    }

    /// How many rows it has.
    pub fn outputs(&self) -> usize {
        self.parts.len() * self.parts[0].len() / self.inputs
    }

    /// Some rows of one part.
    pub fn rows(&self, outputs: Range<usize>) -> &[i8] {
        let (mut start, size, mut part) = (outputs.start * self.inputs, self.parts[0].len(), 0);
        // There are three at most, and a division would take longer.
        while start >= size {
            (start, part) = (start - size, part + 1);
        }
        &self.parts[part][start..][..outputs.len() * self.inputs]
    }

    /// All rows in turn.
    #[inline(always)]
    pub fn each_row(&self) -> impl Iterator<Item = &[i8]> {
        self.parts.iter().flat_map(|part| part.chunks_exact(self.inputs))
    }

    /// Its product with a vector.
    pub fn times(&self, vector: &[f32]) -> Vec<f32> {
        let (mut floats, mut products) = (vec![0.0; self.inputs], Vec::new());
        dispatch!(Level::new(), _ => for row in self.each_row() {
            floats.iter_mut().zip(row).for_each(|(float, &weight)| *float = f32::from(weight));
            products.push(dot(&floats, vector));
        });
        products
    }

    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[inline(always)]
    pub(crate) fn has_seven_bits(&self) -> bool {
        let mut largest = 0;
        for part in &self.parts {
            largest = part.iter().fold(largest, |largest, weight| weight.unsigned_abs().max(largest));
        }
        largest <= Self::LIMIT
    }
}
