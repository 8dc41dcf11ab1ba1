//! Matrix products in bfloat16 with AVX-512, at twice the rate of f32 or more.
//!
//! `vdpbf16ps` multiplies pairs of bfloat16 numbers into f32 sums, and no Rust matrix crate uses it. This is the usual
//! blocked product (Goto and van de Geijn 2008): both factors are rounded and packed into panels, paired along the
//! summed index, and a tile of sums stays in registers.

use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::cast;

use super::matmul::{Matrix, blocks};

const LANES: usize = 16;
/// A tile of 12 by 32 sums fills 24 of the 32 registers.
const TILE_ROWS: usize = 12;
const TILE_COLUMNS: usize = 2 * LANES;
/// A block of the right factor, 384 KB once packed, stays in the second-level cache.
const BLOCK_PAIRS: usize = 384;
const BLOCK_COLUMNS: usize = 256;

pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw")
}

/// A factor in panels of up to 16 columns. A panel has one vector for each pair of rows.
pub struct Packed {
    pairs: usize,
    columns: usize,
    vectors: Vec<__m512i>,
}

impl Packed {
    /// Packs a right factor.
    #[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
    pub fn right(matrix: Matrix) -> Self {
        Self::new(matrix, LANES)
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
    fn new(matrix: Matrix, width: usize) -> Self {
        let pairs = matrix.rows.div_ceil(2);
        let mut vectors = Vec::with_capacity(pairs * matrix.columns.div_ceil(width) + LANES);
        if matrix.column_stride == 1 {
            pack_rows(&mut vectors, matrix, width);
        } else {
            for columns in blocks(0..matrix.columns, width) {
                pack_columns(&mut vectors, matrix, columns);
            }
        }
        Self { pairs, columns: matrix.columns, vectors }
    }

    /// Past the last panel comes the last again; its sums are never stored.
    fn panel(&self, index: usize, pairs: &Range<usize>) -> &[__m512i] {
        &self.vectors[(index * self.pairs).min(self.vectors.len() - self.pairs)..][pairs.clone()]
    }
}

/// The mask of the first `len` lanes.
fn first_lanes(len: usize) -> __mmask16 {
    ((1u32 << len.min(LANES)) - 1) as __mmask16
}

/// Up to 16 numbers, then zeros.
#[inline]
#[target_feature(enable = "avx512f")]
fn load(values: &[f32]) -> __m512 {
    // SAFETY: the mask keeps the load within the slice.
    unsafe { _mm512_maskz_loadu_ps(first_lanes(values.len()), values.as_ptr()) }
}

/// Writes all panels of a matrix whose rows are contiguous. It goes down a band of rows at a time: a walk down whole
/// columns would miss the cache at each step.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pack_rows(out: &mut Vec<__m512i>, matrix: Matrix, width: usize) {
    let interleave: [i16; 2 * LANES] = std::array::from_fn(|at| (at / 2 + at % 2 * LANES) as i16);
    let pairs = matrix.rows.div_ceil(2);
    out.resize(pairs * matrix.columns.div_ceil(width), _mm512_setzero_si512());
    for band in blocks(0..pairs, 4) {
        for (panel, columns) in out.chunks_exact_mut(pairs).zip(blocks(0..matrix.columns, width)) {
            for pair in band.clone() {
                let even = load(&matrix.data[2 * pair * matrix.row_stride..][columns.clone()]);
                let odd = match 2 * pair + 1 < matrix.rows {
                    true => load(&matrix.data[(2 * pair + 1) * matrix.row_stride..][columns.clone()]),
                    false => _mm512_setzero_ps(),
                };
                panel[pair] = _mm512_permutexvar_epi16(cast(interleave), cast(_mm512_cvtne2ps_pbh(odd, even)));
            }
        }
    }
}

/// Appends one panel of a matrix whose columns are contiguous.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pack_columns(out: &mut Vec<__m512i>, matrix: Matrix, columns: Range<usize>) {
    let zip = |half: usize| cast(std::array::from_fn::<_, LANES, _>(|at| (half + at / 2 + at % 2 * LANES) as i32));
    let zips: [__m512i; 2] = [zip(0), zip(LANES / 2)];
    for rows in blocks(0..matrix.rows, 2 * LANES) {
        // Loops of a fixed length, which keep the square in registers. A narrow panel repeats its last column.
        let mut square = [_mm512_setzero_si512(); LANES];
        for (at, vector) in square.iter_mut().enumerate() {
            let start = (columns.start + at).min(columns.end - 1) * matrix.column_stride;
            let values = &matrix.data[start + rows.start..start + rows.end];
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(6 * LANES).cast());
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(7 * LANES).cast());
            *vector = cast(_mm512_cvtne2ps_pbh(load(&values[values.len().min(LANES)..]), load(values)));
        }
        // Four perfect shuffles transpose a square of 16.
        for _ in 0..4 {
            let before = square;
            for (at, vector) in square.iter_mut().enumerate() {
                *vector = _mm512_permutex2var_epi32(before[at / 2], zips[at % 2], before[at / 2 + LANES / 2]);
            }
        }
        let len = out.len() + rows.len().div_ceil(2);
        out.extend(square);
        out.truncate(len);
    }
}

/// Adds `a b` to `sum`, whose rows start `stride` apart.
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
pub fn add_product(sum: &mut [f32], stride: usize, a: Matrix, b: &Packed) {
    let left = Packed::new(a.t(), TILE_ROWS);
    assert_eq!(left.pairs, b.pairs);
    for pairs in blocks(0..b.pairs, BLOCK_PAIRS) {
        for block in blocks(0..b.columns, BLOCK_COLUMNS) {
            for (strip, rows) in blocks(0..a.rows, TILE_ROWS).enumerate() {
                for columns in blocks(block.clone(), TILE_COLUMNS) {
                    let corner = &mut sum[rows.start * stride + columns.start..];
                    for line in (0..rows.len()).flat_map(|row| [0, LANES].map(|half| row * stride + half)) {
                        _mm_prefetch::<_MM_HINT_T0>(corner.as_ptr().wrapping_add(line + LANES - 1).cast());
                    }
                    let right = [0, 1].map(|half| b.panel(columns.start / LANES + half, &pairs));
                    let sums = tile(left.panel(strip, &pairs), right);
                    for (row, sums) in sums[..rows.len()].iter().enumerate() {
                        for (target, &sums) in corner[row * stride..][..columns.len()].chunks_mut(LANES).zip(sums) {
                            let total = _mm512_add_ps(load(target), sums);
                            // SAFETY: the mask keeps the store within the slice.
                            unsafe { _mm512_mask_storeu_ps(target.as_mut_ptr(), first_lanes(target.len()), total) };
                        }
                    }
                }
            }
        }
    }
}

/// The product of one panel of the left factor and two of the right one.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn tile(left: &[__m512i], right: [&[__m512i]; 2]) -> [[__m512; 2]; TILE_ROWS] {
    let left: &[[i32; LANES]] = bytemuck::cast_slice(left);
    let mut sums = [[_mm512_setzero_ps(); 2]; TILE_ROWS];
    for ((left, &first), &second) in left.iter().zip(right[0]).zip(right[1]) {
        for (sums, &left) in sums.iter_mut().zip(left) {
            let left = cast(_mm512_set1_epi32(left));
            sums[0] = _mm512_dpbf16_ps(sums[0], left, cast(first));
            sums[1] = _mm512_dpbf16_ps(sums[1], left, cast(second));
        }
    }
    sums
}
