//! The integer matrix product (GEMM) of signed weights and unsigned activations. Every kernel gives the exact sums.

#[cfg(target_arch = "x86_64")]
mod narrow;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod registers;
#[cfg(target_arch = "x86_64")]
mod vnni;

use std::ops::Range;

use fearless_simd::Level;

use crate::IntMatrix;
use crate::plane::{Columns, Plane};

/// The activations that a product takes.
#[derive(Default)]
pub(crate) struct Input {
    /// `[inputs / 4, subwords]`: each value holds four channels' bytes, the first lowest.
    pub fours: Plane<i32>,
    pub columns: Columns,
    /// What [`Gemm::prepare`] leaves for [`Gemm::multiply`].
    notes: Vec<i16>,
}

/// Where a product's sums go: as floats, to the first rows of a plane.
pub(crate) struct Output<'a> {
    pub values: &'a mut [f32],
    /// Each output's scale and offset.
    pub maps: &'a [[f32; 2]],
    /// Whether they are added to what is there.
    pub adds: bool,
}

impl Output<'_> {
    /// The same for each `rows` rows in turn, from `column` on.
    #[inline(always)]
    fn tiles(&mut self, rows: usize, stride: usize, column: usize) -> impl Iterator<Item = Output<'_>> {
        let (tiles, adds) = (self.values.chunks_mut(rows * stride).zip(self.maps.chunks_exact(rows)), self.adds);
        tiles.map(move |(values, maps)| Output { values: &mut values[column..], maps, adds })
    }

    /// Writes the start of one row.
    #[inline(always)]
    fn write(&mut self, row: usize, stride: usize, sums: &[i32]) {
        let ([scale, offset], values) = (self.maps[row], &mut self.values[row * stride..][..sums.len()]);
        // Elsewhere, a fused multiplication might be a slow call.
        let is_fused = cfg!(target_arch = "aarch64");
        let map = |sum: i32| if is_fused { (sum as f32).mul_add(scale, offset) } else { sum as f32 * scale + offset };
        for (value, &sum) in values.iter_mut().zip(sums) {
            *value = if self.adds { map(sum) + *value } else { map(sum) };
        }
    }
}

/// A kernel, with what it has worked out about one matrix. Both sizes of that are multiples of 64.
pub(crate) trait Gemm: Send + Sync {
    /// Readies `input` for any number of calls of `multiply`. It may change the bytes.
    fn prepare(&self, weights: &IntMatrix, input: &mut Input);

    /// Writes some rows of `weights x input`, a multiple of 16.
    fn multiply(&self, weights: &IntMatrix, outputs: Range<usize>, input: &Input, out: Output<'_>);
}

/// The kernel for a matrix, given the byte that stands for 0 in each input channel. There is none if the processor lacks
/// its instructions, or if they would overflow with these weights.
type Maker = fn(&IntMatrix, &[u8]) -> Option<Box<dyn Gemm>>;

/// The products for one set of instructions.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// What the set is usually called.
    pub name: &'static str,
    make: Maker,
}

impl Kernel {
    /// All for this architecture, the fastest first. The last runs anywhere.
    pub const ALL: &[Self] = &[
        #[cfg(target_arch = "x86_64")]
        Self { name: "AVX-512 VNNI", make: vnni::avx512 },
        #[cfg(target_arch = "x86_64")]
        Self { name: "AVX-VNNI", make: vnni::avx2 },
        #[cfg(target_arch = "x86_64")]
        Self { name: "AVX-512", make: narrow::avx512 },
        #[cfg(target_arch = "x86_64")]
        Self { name: "AVX2", make: narrow::avx2 },
        #[cfg(target_arch = "aarch64")]
        Self { name: "NEON with dot products", make: neon::dot },
        #[cfg(target_arch = "aarch64")]
        Self { name: "NEON", make: neon::plain },
        Self { name: "portable", make: |_, _| Some(Box::new(portable::Portable)) },
    ];

    /// Those that this processor can run.
    pub fn available() -> impl Iterator<Item = Self> {
        let zeros = IntMatrix::new(vec![vec![0; 64 * 64].into()], 64);
        Self::ALL.iter().copied().filter(move |kernel| (kernel.make)(&zeros, &[0; 64]).is_some())
    }

    /// The fastest of them.
    pub fn best() -> Self {
        Self::available().next().expect("the portable kernel runs anywhere")
    }

    /// The instructions for floats that a processor has if this is its best kernel.
    pub(crate) fn level(self) -> Level {
        match self.name {
            #[cfg(target_arch = "x86_64")]
            "AVX-VNNI" | "AVX2" => Level::new().as_avx2().map_or(Level::new(), Level::Avx2),
            _ => Level::new(),
        }
    }

    pub(crate) fn gemm(self, weights: &IntMatrix, zeros: &[u8]) -> Box<dyn Gemm> {
        (self.make)(weights, zeros).unwrap_or_else(|| Box::new(portable::Portable))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_is_exact_from_calm_rows_to_the_worst_there_can_be() {
        let mut random = fastrand::Rng::with_seed(8);
        for (round, spread) in [0i32, 3, 12, 25, 60, 255, -255].into_iter().cycle().take(56).enumerate() {
            let (columns, inputs) = (Columns::new(1 + round * 3 % 89), 64 * random.usize(1..7));
            // With one sign throughout, every bound is reached. A user's file may have weights of eight bits.
            let (is_aligned, limit) = (round >= 28, if round % 8 == 0 { 127 } else { 63 });
            let mut part =
                || Vec::from_iter((0..64 * inputs).map(|_| if is_aligned { limit } else { random.i8(-limit..=limit) }));
            let weights = IntMatrix::new(vec![part().into(), part().into()], inputs);
            let zeros = Vec::from_iter((0..inputs).map(|_| random.u8(..)));
            let mut near =
                |zero: u8| i32::from(zero) + if is_aligned { spread } else { random.i32(-spread.abs()..=spread.abs()) };
            let mut bytes =
                Vec::from_iter(zeros.repeat(columns.stride).into_iter().map(|zero| near(zero).clamp(0, 255) as u8));
            // Some rounds have outlying channels.
            bytes.iter_mut().step_by(5 + round).filter(|_| round % 3 == 1).for_each(|byte| *byte = 255);
            for kernel in Kernel::available() {
                let (gemm, mut input) = (kernel.gemm(&weights, &zeros), Input { columns, ..Input::default() });
                for (at, four) in input.fours.rows(inputs / 4, columns.stride).iter_mut().enumerate() {
                    *four = bytemuck::pod_read_unaligned(
                        &bytes[at % columns.stride * inputs + at / columns.stride * 4..][..4],
                    );
                }
                gemm.prepare(&weights, &mut input);
                for (outputs, adds) in [(0..16, false), (80..128, true)] {
                    let (mut plane, maps) = (Plane::default(), &vec![[-1.0, 2.0]; outputs.len()]);
                    let values = plane.rows(outputs.len(), columns.stride);
                    values.fill(5.0);
                    gemm.multiply(&weights, outputs.clone(), &input, Output { values, maps, adds });
                    for (values, row) in plane.chunks(columns.stride).zip(weights.rows(outputs).chunks(inputs)) {
                        let dot = |bytes: &[u8]| {
                            bytes.iter().zip(row).map(|(&a, &w)| i32::from(a) * i32::from(w)).sum::<i32>()
                        };
                        let expected = bytes.chunks(inputs).map(|bytes| (2 + 5 * i32::from(adds) - dot(bytes)) as f32);
                        assert_eq!(
                            values[..columns.len],
                            Vec::from_iter(expected.take(columns.len)),
                            "{}, round {round}",
                            kernel.name
                        );
                    }
                }
            }
        }
    }
}
