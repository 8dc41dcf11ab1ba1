//! The product for x86 without VNNI, which sums in 16 bits where that is safe.
//!
//! The usual kernel widens every pair of products to 32 bits, which takes a second multiplication. But activations lie
//! near their channel's zero, so a long run of products, less what the zeros give, fits 16 bits. The Cauchy-Schwarz
//! inequality says for each subword how long; where it allows nothing, the usual way is taken. The result is exact.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};

use super::registers::{Avx2, Avx512, Pairwise, Tile};
use super::{Gemm, Input, Output};
use crate::IntMatrix;

/// The fours of channels for which a bound is kept.
const CHUNK: usize = 16;
/// Just under `i16::MAX`, for the rounding of the bounds.
const LIMIT: f32 = 32_700.0;
/// The inequality is loose for a few outlying channels, such as a control token has. So what lies further than this from a
/// zero is bounded by the largest weight instead.
const USUAL: i32 = 64;
/// A 1 in each byte.
const ONES: i32 = 0x0101_0101;

pub(super) fn avx2(weights: &IntMatrix, zeros: &[u8]) -> Option<Box<dyn Gemm>> {
    Some(Box::new(Narrow::<Avx2, 4>::new(weights, zeros)?))
}

pub(super) fn avx512(weights: &IntMatrix, zeros: &[u8]) -> Option<Box<dyn Gemm>> {
    Some(Box::new(Narrow::<Avx512, 8>::new(weights, zeros)?))
}

/// What the zeros give one output before some chunk.
#[derive(Clone, Copy, Default)]
struct Given {
    /// In each half of a lane (channels 0 and 1 of every four, and channels 2 and 3), modulo 2^16.
    halves: [i16; 2],
    whole: i32,
}

/// For tiles of `O` outputs by a strip of two registers, whose sums take half of the processor's.
struct Narrow<I, const O: usize> {
    cpu: I,
    /// The bytes that stand for 0, four to a value.
    zeros: Vec<i32>,
    /// `[outputs / O, chunks + 1]`.
    given: Vec<[Given; O]>,
    /// For each chunk, the longest that any output's weights are, in each half.
    lengths: Vec<[f32; 2]>,
}

impl<I: Pairwise, const O: usize> Narrow<I, O> {
    fn new(weights: &IntMatrix, zeros: &[u8]) -> Option<Self> {
        let cpu = I::detect()?;
        cpu.enabled(
            #[inline(always)]
            || weights.has_seven_bits().then(|| Self::measure(cpu, weights, zeros)),
        )
    }

    #[inline(always)]
    fn measure(cpu: I, weights: &IntMatrix, zeros: &[u8]) -> Self {
        let (zeros, chunks) = (zeros.as_chunks::<{ 4 * CHUNK }>().0, zeros.len() / (4 * CHUNK));
        let mut given = vec![[Given::default(); O]; weights.outputs() / O * (chunks + 1)];
        let mut squares = vec![[0; 2]; chunks];
        for (output, row) in weights.each_row().enumerate() {
            let (mut sums, given) = ([0; 2], &mut given[output / O * (chunks + 1) + 1..]);
            for (((row, zeros), most), given) in row.as_chunks().0.iter().zip(zeros).zip(&mut squares).zip(given) {
                let (added, square) = (halves(cpu, zeros, row), row.map(i8::unsigned_abs));
                let square = halves(cpu, &square, &square.map(u8::cast_signed));
                (sums, *most) =
                    ([sums[0] + added[0], sums[1] + added[1]], [square[0].max(most[0]), square[1].max(most[1])]);
                given[output % O] = Given { halves: sums.map(|sum| sum as i16), whole: sums[0] + sums[1] };
            }
        }
        let lengths = squares.iter().map(|halves| halves.map(|square| (square as f32).sqrt())).collect();
        Self { cpu, zeros: bytemuck::pod_collect_to_vec(zeros.as_flattened()), given, lengths }
    }

    /// Notes, at the first chunk of each run, how many chunks can be summed before any subword's sums might leave 16
    /// bits. A 0 is for a chunk that is too much by itself.
    #[inline(always)]
    fn plan(&self, fours: &[I::Register], stride: usize, subwords: usize, runs: &mut [i16]) {
        let (cpu, mut reach, mut start) = (self.cpu, [0.0; 32], 0);
        for (chunk, (zeros, lengths)) in self.zeros.chunks_exact(CHUNK).zip(&self.lengths).enumerate() {
            let mut bounds = [0.0; 32];
            for (register, bounds) in bounds.chunks_exact_mut(I::LANES).take(subwords.div_ceil(I::LANES)).enumerate() {
                let (mut squares, mut excess) = ([I::Register::zeroed(); 2], [I::Register::zeroed()]);
                for (at, &zero) in zeros.iter().enumerate() {
                    let bytes = fours[(chunk * CHUNK + at) * stride + register];
                    let [usual, beyond] = cpu.distances(bytes, cpu.splat(zero), cpu.splat(USUAL * ONES));
                    let [a, b] = cpu.squares(usual);
                    excess[0] = cpu.add16(excess[0], cpu.products(beyond, cpu.splat(ONES)));
                    squares = [cpu.add32(squares[0], a), cpu.add32(squares[1], b)];
                }
                let (firsts, seconds) = cast_slice::<_, i32>(&squares).split_at(I::LANES);
                let half = |squares: i32, excess: i32, length: f32| {
                    (squares as f32).sqrt() * length + excess as f32 * f32::from(IntMatrix::LIMIT)
                };
                let halves = firsts.iter().zip(seconds).zip(cast_slice::<_, i32>(&excess));
                for (bound, ((&first, &second), &excess)) in bounds.iter_mut().zip(halves) {
                    *bound = half(first, excess & 0xFFFF, lengths[0]).max(half(second, excess >> 16, lengths[1]));
                }
            }
            bounds[subwords..].fill(0.0);
            reach.iter_mut().zip(bounds).for_each(|(reach, bound)| *reach += bound);
            let fits = |reach: &[f32; 32]| reach.iter().fold(true, |fits, &reach| fits & (reach < LIMIT));
            if !fits(&reach) {
                (reach, start) = (bounds, chunk);
            }
            runs[start] += i16::from(fits(&reach));
        }
    }

    /// The `rows` from output `first` on, for strip number `at`, which has `V` registers.
    fn strip<const V: usize>(&self, rows: &[i8], first: usize, input: &Input, at: usize, out: &mut Output<'_>) {
        let (stride, fours) = (input.columns.stride / I::LANES, &cast_slice(&input.fours)[2 * at..]);
        let runs = &input.notes[at * self.lengths.len()..][..self.lengths.len()];
        let (cpu, given) = (self.cpu, self.given[first / O * (runs.len() + 1)..].chunks_exact(runs.len() + 1));
        cpu.enabled(
            #[inline(always)]
            || {
                for ((rows, out), given) in rows
                    .chunks_exact(O * 4 * self.zeros.len())
                    .zip(out.tiles(O, input.columns.stride, 2 * at * I::LANES))
                    .zip(given)
                {
                    let (tile, mut wide) = (Tile::<_, V, O>::new(fours, stride, rows), [[I::Register::zeroed(); V]; O]);
                    for (wide, all) in wide.iter_mut().zip(&given[runs.len()]) {
                        *wide = [cpu.splat(all.whole); V];
                    }
                    let mut start = 0;
                    while let Some(&run) = runs.get(start) {
                        let end = start + run.max(1) as usize;
                        let given = [&given[start], &given[end]];
                        match run {
                            0 => add_wide(cpu, tile, start..end, given, &mut wide),
                            _ => add_narrow(cpu, tile, start..end, given, &mut wide),
                        }
                        start = end;
                    }
                    cpu.write(&wide, stride, out);
                }
            },
        );
    }
}

impl<I: Pairwise, const O: usize> Gemm for Narrow<I, O> {
    fn prepare(&self, _: &IntMatrix, Input { fours, columns, notes }: &mut Input) {
        let (fours, strip) = (cast_slice::<_, I::Register>(fours), 2 * I::LANES);
        notes.clear();
        notes.resize(columns.len.div_ceil(strip) * self.lengths.len(), 0);
        self.cpu.enabled(
            #[inline(always)]
            || {
                for (at, runs) in notes.chunks_exact_mut(self.lengths.len()).enumerate() {
                    self.plan(&fours[2 * at..], columns.stride / I::LANES, (columns.len - at * strip).min(strip), runs);
                }
            },
        );
    }

    fn multiply(&self, weights: &IntMatrix, outputs: Range<usize>, input: &Input, mut out: Output<'_>) {
        let (first, rows, registers) = (outputs.start, weights.rows(outputs), input.columns.len.div_ceil(I::LANES));
        (0..registers / 2).for_each(|at| self.strip::<2>(rows, first, input, at, &mut out));
        if registers % 2 == 1 {
            self.strip::<1>(rows, first, input, registers / 2, &mut out);
        }
    }
}

/// A chunk's dot product in each half.
#[inline(always)]
fn halves<I: Pairwise>(cpu: I, bytes: &[u8; 4 * CHUNK], weights: &[i8; 4 * CHUNK]) -> [i32; 2] {
    let (size, mut lanes) = (size_of::<I::Register>(), [[0i32; CHUNK]; 2]);
    for (part, (bytes, weights)) in bytes.chunks_exact(size).zip(weights.chunks_exact(size)).enumerate() {
        let pairs =
            [cpu.products(bytemuck::pod_read_unaligned(bytes), bytemuck::pod_read_unaligned(cast_slice(weights)))];
        for (lane, &pair) in cast_slice::<_, i32>(&pairs).iter().enumerate() {
            (lanes[0][part * I::LANES + lane], lanes[1][part * I::LANES + lane]) = (pair << 16 >> 16, pair >> 16);
        }
    }
    [lanes[0].iter().fold(0, |sum, &x| x.wrapping_add(sum)), lanes[1].iter().fold(0, |sum, &x| x.wrapping_add(sum))]
}

/// Adds the products of one four of channels to `sums`, which have 32 bits if they are `WIDE`, and else 16.
///
/// # Safety
/// `at` is below the tile's depth.
#[inline(always)]
unsafe fn add_step<I: Pairwise, const V: usize, const O: usize, const WIDE: bool>(
    cpu: I,
    tile: Tile<'_, I::Register, V, O>,
    at: usize,
    sums: &mut [[I::Register; V]; O],
) {
    // SAFETY: passed on to the caller.
    let bytes = unsafe { tile.bytes(at) };
    for (output, sums) in sums.iter_mut().enumerate() {
        // SAFETY: and `output` is below `O`.
        let four = cpu.splat(unsafe { tile.four(output, at) });
        for (sum, &bytes) in sums.iter_mut().zip(&bytes) {
            let products = cpu.products(bytes, four);
            *sum = if WIDE { cpu.add32(*sum, cpu.widen(products)) } else { cpu.add16(*sum, products) };
        }
    }
}

/// Adds the products of a run, less the zeros', to `wide`. The sums wrap on the way, and come out right.
#[inline(always)]
fn add_narrow<I: Pairwise, const V: usize, const O: usize>(
    cpu: I,
    tile: Tile<'_, I::Register, V, O>,
    chunks: Range<usize>,
    [before, after]: [&[Given; O]; 2],
    wide: &mut [[I::Register; V]; O],
) {
    let mut sums = *wide;
    for (output, sums) in sums.iter_mut().enumerate() {
        let [before, after] = [bytemuck::cast(before[output].halves), bytemuck::cast(after[output].halves)];
        *sums = [cpu.sub16(cpu.splat(before), cpu.splat(after)); V];
    }
    assert!(chunks.end * CHUNK <= tile.depth);
    for step in chunks.start * CHUNK / 4..chunks.end * CHUNK / 4 {
        tile.prefetch(4 * step);
        for at in [4 * step, 4 * step + 1, 4 * step + 2, 4 * step + 3] {
            // SAFETY: `at` is below the depth.
            unsafe { add_step::<I, V, O, false>(cpu, tile, at, &mut sums) };
        }
    }
    for (wide, &sum) in wide.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        *wide = cpu.add32(*wide, cpu.widen(sum));
    }
}

/// The same for a chunk whose sums might not fit 16 bits.
#[inline(always)]
fn add_wide<I: Pairwise, const V: usize, const O: usize>(
    cpu: I,
    tile: Tile<'_, I::Register, V, O>,
    chunks: Range<usize>,
    [before, after]: [&[Given; O]; 2],
    wide: &mut [[I::Register; V]; O],
) {
    let mut sums = *wide;
    assert!(chunks.end * CHUNK <= tile.depth);
    for at in chunks.start * CHUNK..chunks.end * CHUNK {
        // SAFETY: `at` is below the depth.
        unsafe { add_step::<I, V, O, true>(cpu, tile, at, &mut sums) };
    }
    for (output, (wide, sums)) in wide.iter_mut().zip(sums).enumerate() {
        for (wide, sum) in wide.iter_mut().zip(sums) {
            *wide = cpu.add32(sum, cpu.splat(before[output].whole - after[output].whole));
        }
    }
}
