//! The integer instructions of x86's two widths of register, with and without VNNI, behind traits.

use std::arch::x86_64::*;

use super::Output;

/// A proof that the processor has some instructions.
pub(super) trait Instructions: Copy + Send + Sync + 'static {
    type Register: bytemuck::Pod;
    /// The subwords in a register.
    const LANES: usize = size_of::<Self::Register>() / 4;

    fn detect() -> Option<Self>;
    /// Runs `work` compiled for them, as far as it is inlined.
    fn enabled<T>(self, work: impl FnOnce() -> T) -> T;
    fn splat(self, four: i32) -> Self::Register;
    /// The bits of `sums * scale + offset` in floats, plus those of `before`.
    fn scaled(self, sums: Self::Register, map: [f32; 2], before: Option<Self::Register>) -> Self::Register;

    /// Writes a tile. `stride` counts registers.
    #[inline(always)]
    fn write<const V: usize, const O: usize>(self, sums: &[[Self::Register; V]; O], stride: usize, out: Output<'_>) {
        let (values, maps) = (bytemuck::cast_slice_mut::<_, Self::Register>(out.values), &out.maps[..O]);
        assert!((O - 1) * stride + V <= values.len());
        // With no check and no branch in them, the loops are unrolled, and the sums never leave their registers.
        macro_rules! each {
            ($adds:literal) => {
                for row in 0..O {
                    for at in 0..V {
                        // SAFETY: the last place has been checked.
                        let value = unsafe { values.get_unchecked_mut(row * stride + at) };
                        *value = self.scaled(sums[row][at], maps[row], $adds.then_some(*value));
                    }
                }
            };
        }
        if out.adds { each!(true) } else { each!(false) }
    }
}

pub(super) trait Vnni: Instructions {
    /// Adds the products of unsigned and signed bytes to `sums`, four to a lane.
    fn dot(self, sums: Self::Register, bytes: Self::Register, weights: Self::Register) -> Self::Register;
}

/// What does the same in several steps.
pub(super) trait Pairwise: Instructions {
    /// Products of unsigned and signed bytes, summed in pairs to 16 bits.
    fn products(self, bytes: Self::Register, weights: Self::Register) -> Self::Register;
    /// Sums of 16 bits, summed in pairs to 32.
    fn widen(self, sums: Self::Register) -> Self::Register;
    fn add16(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub16(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn add32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// The differences of unsigned bytes, as the part up to `limit` and the rest.
    fn distances(self, a: Self::Register, b: Self::Register, limit: Self::Register) -> [Self::Register; 2];
    /// The squares of unsigned bytes, summed over bytes 0 and 1 of each lane, and over bytes 2 and 3.
    fn squares(self, bytes: Self::Register) -> [Self::Register; 2];
}

macro_rules! instructions {
    ($name:ident, $register:ty, $feature:tt, [$splat:ident, $splat_float:ident, $convert:ident, $fma:ident, $add:ident], $trait:ident:
     $(fn $method:ident($($argument:ident),*) -> $output:ty $body:block)*) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name(());

        impl Instructions for $name {
            type Register = $register;

            fn detect() -> Option<Self> {
                (is_x86_feature_detected!($feature) && is_x86_feature_detected!("fma")).then_some(Self(()))
            }

            #[inline(always)]
            fn enabled<T>(self, work: impl FnOnce() -> T) -> T {
                #[target_feature(enable = $feature, enable = "fma")]
                fn run<T>(work: impl FnOnce() -> T) -> T {
                    work()
                }
                // SAFETY: only `detect` makes a `self`.
                unsafe { run(work) }
            }

            #[inline(always)]
            fn splat(self, four: i32) -> $register {
                // SAFETY: only `detect` makes a `self`.
                unsafe { $splat(four) }
            }

            #[inline(always)]
            fn scaled(self, sums: $register, [scale, offset]: [f32; 2], before: Option<$register>) -> $register {
                // SAFETY: only `detect` makes a `self`.
                bytemuck::cast(unsafe {
                    let values = $fma($convert(sums), $splat_float(scale), $splat_float(offset));
                    if let Some(before) = before { $add(values, bytemuck::cast(before)) } else { values }
                })
            }
        }

        impl $trait for $name {
            $(#[inline(always)]
            fn $method(self, $($argument: $register),*) -> $output {
                // SAFETY: only `detect` makes a `self`.
                unsafe { $body }
            })*
        }
    };
}

instructions! {
    AvxVnni, __m256i, "avxvnni",
    [_mm256_set1_epi32, _mm256_set1_ps, _mm256_cvtepi32_ps, _mm256_fmadd_ps, _mm256_add_ps],
    Vnni:
    fn dot(sums, bytes, weights) -> __m256i { _mm256_dpbusd_avx_epi32(sums, bytes, weights) }
}

instructions! {
    Avx512Vnni, __m512i, "avx512vnni",
    [_mm512_set1_epi32, _mm512_set1_ps, _mm512_cvtepi32_ps, _mm512_fmadd_ps, _mm512_add_ps],
    Vnni:
    fn dot(sums, bytes, weights) -> __m512i { _mm512_dpbusd_epi32(sums, bytes, weights) }
}

instructions! {
    Avx2, __m256i, "avx2",
    [_mm256_set1_epi32, _mm256_set1_ps, _mm256_cvtepi32_ps, _mm256_fmadd_ps, _mm256_add_ps],
    Pairwise:
    fn products(bytes, weights) -> __m256i { _mm256_maddubs_epi16(bytes, weights) }
    fn widen(sums) -> __m256i { _mm256_madd_epi16(sums, _mm256_set1_epi16(1)) }
    fn add16(a, b) -> __m256i { _mm256_add_epi16(a, b) }
    fn sub16(a, b) -> __m256i { _mm256_sub_epi16(a, b) }
    fn add32(a, b) -> __m256i { _mm256_add_epi32(a, b) }
    fn distances(a, b, limit) -> [__m256i; 2] {
        let apart = _mm256_sub_epi8(_mm256_max_epu8(a, b), _mm256_min_epu8(a, b));
        [_mm256_min_epu8(apart, limit), _mm256_subs_epu8(apart, limit)]
    }
    fn squares(bytes) -> [__m256i; 2] {
        let first = _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(HALVES[0]));
        let second = _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(HALVES[1]));
        [_mm256_madd_epi16(first, first), _mm256_madd_epi16(second, second)]
    }
}

instructions! {
    Avx512, __m512i, "avx512bw",
    [_mm512_set1_epi32, _mm512_set1_ps, _mm512_cvtepi32_ps, _mm512_fmadd_ps, _mm512_add_ps],
    Pairwise:
    fn products(bytes, weights) -> __m512i { _mm512_maddubs_epi16(bytes, weights) }
    fn widen(sums) -> __m512i { _mm512_madd_epi16(sums, _mm512_set1_epi16(1)) }
    fn add16(a, b) -> __m512i { _mm512_add_epi16(a, b) }
    fn sub16(a, b) -> __m512i { _mm512_sub_epi16(a, b) }
    fn add32(a, b) -> __m512i { _mm512_add_epi32(a, b) }
    fn distances(a, b, limit) -> [__m512i; 2] {
        let apart = _mm512_sub_epi8(_mm512_max_epu8(a, b), _mm512_min_epu8(a, b));
        [_mm512_min_epu8(apart, limit), _mm512_subs_epu8(apart, limit)]
    }
    fn squares(bytes) -> [__m512i; 2] {
        let first = _mm512_shuffle_epi8(bytes, _mm512_broadcast_i32x4(HALVES[0]));
        let second = _mm512_shuffle_epi8(bytes, _mm512_broadcast_i32x4(HALVES[1]));
        [_mm512_madd_epi16(first, first), _mm512_madd_epi16(second, second)]
    }
}

/// The shuffles that widen the first two bytes of each lane to 16 bits, and the last two.
const HALVES: [__m128i; 2] = bytemuck::must_cast([
    [0i8, -1, 1, -1, 4, -1, 5, -1, 8, -1, 9, -1, 12, -1, 13, -1],
    [2, -1, 3, -1, 6, -1, 7, -1, 10, -1, 11, -1, 14, -1, 15, -1],
]);

/// The operands of a tile of `V` registers by `O` outputs, whose bounds have been checked once.
#[derive(Clone, Copy)]
pub(super) struct Tile<'a, R, const V: usize, const O: usize> {
    /// From the tile's first column on.
    input: &'a [R],
    /// In registers.
    stride: usize,
    weights: &'a [[u8; 4]],
    /// The fours in a row of weights.
    pub depth: usize,
}

impl<'a, R: bytemuck::Pod, const V: usize, const O: usize> Tile<'a, R, V, O> {
    #[inline(always)]
    pub fn new(input: &'a [R], stride: usize, weights: &'a [i8]) -> Self {
        let (weights, depth) = (bytemuck::cast_slice(weights), weights.len() / (4 * O));
        assert!(depth > 0 && (depth - 1) * stride + V <= input.len());
        Self { input, stride, weights, depth }
    }

    /// # Safety
    /// `at` is below `depth`.
    #[inline(always)]
    pub unsafe fn bytes(&self, at: usize) -> [R; V] {
        // SAFETY: `new` has checked the last row.
        unsafe { self.input.as_ptr().add(at * self.stride).cast::<[R; V]>().read() }
    }

    /// # Safety
    /// `at` is below `depth`, and `output` below `O`.
    #[inline(always)]
    pub unsafe fn four(&self, output: usize, at: usize) -> i32 {
        // SAFETY: there are at least `O * depth` fours.
        i32::from_le_bytes(unsafe { *self.weights.get_unchecked(output * self.depth + at) })
    }

    /// # Safety
    /// So many fours from `at` on as make a `T` are below `depth`, and `output` below `O`.
    #[inline(always)]
    pub unsafe fn several<T: bytemuck::Pod>(&self, output: usize, at: usize) -> T {
        // SAFETY: there are at least `O * depth` fours.
        unsafe { self.weights.as_ptr().add(output * self.depth + at).cast::<T>().read_unaligned() }
    }

    /// Asks the cache for step `at` of the weights two tiles on. Rows are too short for the processor to foresee them.
    #[inline(always)]
    pub fn prefetch(&self, at: usize) {
        let ahead = self.weights.as_ptr().wrapping_add(O * (2 * self.depth + at));
        // SAFETY: a prefetch reads nothing, and may name any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(ahead.cast()) };
    }
}
