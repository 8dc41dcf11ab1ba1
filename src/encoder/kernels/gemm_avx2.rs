//! An int8 matrix product (GEMM) for x86 with AVX2 but no VNNI, which sums in 16 bits where that is safe.
//!
//! The usual kernel widens every pair of products to 32 bits, which takes a second multiplication. But activations lie
//! near their channel's zero, so a long run of products, less what the zeros give, fits 16 bits. The Cauchy-Schwarz
//! inequality says for each row how long; where it allows nothing, the usual way is taken. The result is exact.

use std::arch::x86_64::*;
use std::ops::Range;

/// The channels for which a bound is kept.
const CHUNK: usize = 64;
/// A tile's rows and columns: eight registers of sums. More rows gain nothing, and spill.
const ROWS: usize = 4;
const COLUMNS: usize = 16;
/// Just under `i16::MAX`, for the rounding of the bounds.
const LIMIT: f32 = 32_700.0;

/// Four channels of sixteen outputs; or 32 sums of 16 bits, two for each output.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([[i8; 4]; COLUMNS]);

/// Channels that are summed in one go, in chunks.
struct Run {
    chunks: Range<usize>,
    narrow: bool,
}

/// A matrix of seven-bit weights, laid out for [`Self::multiply`].
pub(crate) struct Avx2Gemm {
    /// `[outputs / 16, inputs / 4]`.
    weights: Vec<Line>,
    /// The byte that stands for 0 in each channel.
    zeros: Vec<u8>,
    /// `[outputs / 16, chunks + 1]`: what the zeros give before each chunk, modulo 2^16, negated.
    zero_point_sums: Vec<Line>,
    /// `[outputs]`: what the zeros give in all.
    totals: Vec<i32>,
    /// For each chunk, the longest that any output's weights are, in its two halves: channels 0 and 1 of every four,
    /// and channels 2 and 3.
    lengths: Vec<[f32; 2]>,
}

/// Whether this processor gains by it. One with VNNI does the whole job in one instruction.
pub(crate) fn is_faster() -> bool {
    is_x86_feature_detected!("avx2") && !is_x86_feature_detected!("avxvnni") && !is_x86_feature_detected!("avx512vnni")
}

impl Avx2Gemm {
    /// `weight` is `[outputs, inputs]`, both multiples of 64. There is none without AVX2, or for weights of eight bits.
    pub fn new(weight: &[i8], zeros: Vec<u8>) -> Option<Self> {
        let fits = weight.iter().fold(true, |fits, weight| fits & (-64..=64).contains(weight));
        // SAFETY: the processor has AVX2.
        (fits && is_x86_feature_detected!("avx2")).then(|| unsafe { Self::pack(weight, zeros) })
    }

    #[target_feature(enable = "avx2")]
    fn pack(weight: &[i8], zeros: Vec<u8>) -> Self {
        let (inputs, ones) = (zeros.len(), _mm256_set1_epi16(1));
        let mut weights = Vec::with_capacity(weight.len() / size_of::<Line>());
        for panel in weight.as_chunks::<4>().0.chunks_exact(COLUMNS * inputs / 4) {
            weights
                .extend((0..inputs / 4).map(|at| Line(std::array::from_fn(|column| panel[column * inputs / 4 + at]))));
        }
        let (mut zero_point_sums, mut totals, mut squares) = (Vec::new(), Vec::new(), vec![[0; 2]; inputs / CHUNK]);
        for panel in weights.chunks_exact(inputs / 4) {
            let [mut zero_point_sum, mut total] = [[_mm256_setzero_si256(); 2]; 2];
            zero_point_sums.push(bytemuck::cast(zero_point_sum));
            for ((lines, zeros), max) in panel.chunks_exact(CHUNK / 4).zip(zeros.chunks_exact(CHUNK)).zip(&mut squares)
            {
                let mut sums = [[0u32; 2]; COLUMNS];
                for (line, &four) in lines.iter().zip(zeros.as_chunks().0) {
                    let (line, mut pairs) = (bytemuck::cast::<_, [__m256i; 2]>(*line), [ones; 2]);
                    for half in 0..2 {
                        let given = _mm256_maddubs_epi16(_mm256_set1_epi32(i32::from_le_bytes(four)), line[half]);
                        zero_point_sum[half] = _mm256_sub_epi16(zero_point_sum[half], given);
                        total[half] = _mm256_add_epi32(total[half], _mm256_madd_epi16(given, ones));
                        let size = _mm256_abs_epi8(line[half]);
                        pairs[half] = _mm256_maddubs_epi16(size, size);
                    }
                    let pairs: [u16; 2 * COLUMNS] = bytemuck::cast(pairs);
                    sums.as_flattened_mut().iter_mut().zip(pairs).for_each(|(sum, pair)| *sum += u32::from(pair));
                }
                *max = sums.iter().fold(*max, |max, sum| [max[0].max(sum[0]), max[1].max(sum[1])]);
                zero_point_sums.push(bytemuck::cast(zero_point_sum));
            }
            totals.extend(bytemuck::cast::<_, [i32; COLUMNS]>(total));
        }
        let lengths = squares.iter().map(|halves| halves.map(|square| (square as f32).sqrt())).collect();
        Self { weights, zeros, zero_point_sums, totals, lengths }
    }

    pub fn outputs(&self) -> usize {
        self.totals.len()
    }

    /// `sums = bytes x weightᵀ`: `[rows, inputs]` to `[rows, outputs]`.
    pub fn multiply(&self, bytes: &[u8], sums: &mut [i32]) {
        // SAFETY: `new` made sure of AVX2.
        unsafe { self.multiply_with_avx2(bytes, sums) }
    }

    #[target_feature(enable = "avx2")]
    fn multiply_with_avx2(&self, bytes: &[u8], sums: &mut [i32]) {
        let (inputs, outputs) = (self.zeros.len(), self.outputs());
        let rows = bytes.len() / inputs;
        // Each tile's rows are interleaved, so that the inner loop reads one stream. The last is filled up with zeros.
        let mut tiles = vec![[0i32; ROWS]; rows.div_ceil(ROWS) * inputs / 4];
        let (mut runs, mut ends) = (Vec::new(), vec![0]);
        for (tile, bytes) in tiles.chunks_exact_mut(inputs / 4).zip(bytes.chunks(ROWS * inputs)) {
            let mut rest = bytes.chunks_exact(inputs);
            let rows: [&[u8]; ROWS] = std::array::from_fn(|_| rest.next().unwrap_or(&self.zeros));
            for (at, row) in rows.iter().enumerate() {
                tile.iter_mut().zip(row.as_chunks().0).for_each(|(out, &four)| out[at] = i32::from_le_bytes(four));
            }
            self.plan(rows, &mut runs);
            ends.push(runs.len());
        }
        let panels = self.weights.chunks_exact(inputs / 4).zip(self.zero_point_sums.chunks_exact(inputs / CHUNK + 1));
        for ((column, (panel, zero_point_sums)), totals) in
            (0..).step_by(COLUMNS).zip(panels).zip(self.totals.as_chunks().0)
        {
            let totals: [__m256i; 2] = bytemuck::cast::<[i32; COLUMNS], _>(*totals);
            let bands = tiles.chunks_exact(inputs / 4).zip(sums.chunks_mut(ROWS * outputs));
            for ((tile, sums), ends) in bands.zip(ends.windows(2)) {
                let mut wide = [totals; ROWS];
                for run in &runs[ends[0]..ends[1]] {
                    let lines = run.chunks.start * CHUNK / 4..run.chunks.end * CHUNK / 4;
                    if run.narrow {
                        let zero_point_sums = [&zero_point_sums[run.chunks.start], &zero_point_sums[run.chunks.end]];
                        add_narrow(&tile[lines.clone()], &panel[lines], zero_point_sums, &mut wide);
                    } else {
                        add_wide(
                            &tile[lines.clone()],
                            &panel[lines],
                            &self.zeros[run.chunks.start * CHUNK..],
                            &mut wide,
                        );
                    }
                }
                for (row, wide) in sums.chunks_exact_mut(outputs).zip(&wide) {
                    row[column..column + COLUMNS].copy_from_slice(bytemuck::cast_slice(wide));
                }
            }
        }
    }

    /// Appends the runs of one tile: each as long as no sum of any of its rows can leave 16 bits.
    #[target_feature(enable = "avx2")]
    fn plan(&self, rows: [&[u8]; ROWS], runs: &mut Vec<Run>) {
        let mut reach = [LIMIT; ROWS];
        for (chunk, (zeros, lengths)) in self.zeros.as_chunks::<CHUNK>().0.iter().zip(&self.lengths).enumerate() {
            let mut bounds = [0.0; ROWS];
            for (bound, row) in bounds.iter_mut().zip(rows) {
                let [first, second] = distances(&row[chunk * CHUNK..][..CHUNK], zeros);
                *bound = f32::max(first * lengths[0], second * lengths[1]);
            }
            reach.iter_mut().zip(bounds).for_each(|(reach, bound)| *reach += bound);
            match runs.last_mut() {
                Some(run) if reach.iter().all(|&reach| reach < LIMIT) => run.chunks.end = chunk + 1,
                _ => {
                    reach = bounds;
                    runs.push(Run { chunks: chunk..chunk + 1, narrow: bounds.iter().all(|&bound| bound < LIMIT) });
                }
            }
        }
    }
}

/// How far a chunk of bytes lies from its zeros, in each of its two halves.
#[inline]
#[target_feature(enable = "avx2")]
fn distances(bytes: &[u8], zeros: &[u8]) -> [f32; 2] {
    let mut squares = _mm256_setzero_si256();
    for (bytes, zeros) in bytes.as_chunks::<16>().0.iter().zip(zeros.as_chunks::<16>().0) {
        let (bytes, zeros) =
            (_mm256_cvtepu8_epi16(bytemuck::cast(*bytes)), _mm256_cvtepu8_epi16(bytemuck::cast(*zeros)));
        let apart = _mm256_sub_epi16(bytes, zeros);
        squares = _mm256_add_epi32(squares, _mm256_madd_epi16(apart, apart));
    }
    let [a, b, c, d, e, f, g, h]: [i32; 8] = bytemuck::cast(squares);
    [((a + c + e + g) as f32).sqrt(), ((b + d + f + h) as f32).sqrt()]
}

/// Adds the products of a run, less the zeros', to `wide`. The sums wrap on the way, and come out right.
#[target_feature(enable = "avx2")]
fn add_narrow(tile: &[[i32; ROWS]], panel: &[Line], zero_point_sums: [&Line; 2], wide: &mut [[__m256i; 2]; ROWS]) {
    let [start, end] = [*zero_point_sums[0], *zero_point_sums[1]].map(bytemuck::cast::<_, [__m256i; 2]>);
    let mut sums = [[_mm256_sub_epi16(end[0], start[0]), _mm256_sub_epi16(end[1], start[1])]; ROWS];
    for (fours, line) in tile.iter().zip(panel) {
        let [left, right]: [__m256i; 2] = bytemuck::cast(*line);
        for row in 0..ROWS {
            let four = _mm256_set1_epi32(fours[row]);
            sums[row][0] = _mm256_add_epi16(sums[row][0], _mm256_maddubs_epi16(four, left));
            sums[row][1] = _mm256_add_epi16(sums[row][1], _mm256_maddubs_epi16(four, right));
        }
    }
    for row in 0..ROWS {
        for half in 0..2 {
            wide[row][half] =
                _mm256_add_epi32(wide[row][half], _mm256_madd_epi16(sums[row][half], _mm256_set1_epi16(1)));
        }
    }
}

/// The same for a chunk whose sums might not fit 16 bits.
#[expect(clippy::needless_range_loop, reason = "indexed loops of constant length unroll into registers")]
#[target_feature(enable = "avx2")]
fn add_wide(tile: &[[i32; ROWS]], panel: &[Line], zeros: &[u8], wide: &mut [[__m256i; 2]; ROWS]) {
    let product =
        |four, weights| _mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_set1_epi32(four), weights), _mm256_set1_epi16(1));
    for half in 0..2 {
        let mut sums = [_mm256_setzero_si256(); ROWS + 1];
        for ((fours, line), &zero) in tile.iter().zip(panel).zip(zeros.as_chunks().0) {
            let weights = bytemuck::cast::<_, [__m256i; 2]>(*line)[half];
            for row in 0..ROWS {
                sums[row] = _mm256_add_epi32(sums[row], product(fours[row], weights));
            }
            sums[ROWS] = _mm256_add_epi32(sums[ROWS], product(i32::from_le_bytes(zero), weights));
        }
        for row in 0..ROWS {
            wide[row][half] = _mm256_add_epi32(wide[row][half], _mm256_sub_epi32(sums[row], sums[ROWS]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_exact_from_calm_rows_to_the_worst_there_can_be() {
        let mut random = fastrand::Rng::with_seed(8);
        for (round, spread) in [0, 3, 12, 25, 60, 255].into_iter().cycle().take(48).enumerate() {
            let (rows, inputs, outputs) = (random.usize(1..15), CHUNK * random.usize(1..9), 64);
            // With one sign throughout, every bound is reached.
            let aligned = round >= 24;
            let weight: Vec<i8> =
                (0..outputs * inputs).map(|_| if aligned { 64 } else { random.i8(-64..=64) }).collect();
            let zeros: Vec<u8> = (0..inputs).map(|_| random.u8(..)).collect();
            let mut near = |zero: u8| i32::from(zero) + if aligned { spread } else { random.i32(-spread..=spread) };
            let bytes: Vec<u8> = zeros.repeat(rows).into_iter().map(|zero| near(zero).clamp(0, 255) as u8).collect();
            let Some(matrix) = Avx2Gemm::new(&weight, zeros) else { return assert!(!is_x86_feature_detected!("avx2")) };
            let mut sums = vec![7; rows * outputs];
            matrix.multiply(&bytes, &mut sums);
            for (at, &sum) in sums.iter().enumerate() {
                let pairs = bytes[at / outputs * inputs..][..inputs].iter().zip(&weight[at % outputs * inputs..]);
                assert_eq!(sum, pairs.map(|(&a, &w)| i32::from(a) * i32::from(w)).sum::<i32>(), "round {round}");
            }
        }
        assert!(Avx2Gemm::new(&[100; 64 * 64], vec![0; 64]).is_none());
    }
}
