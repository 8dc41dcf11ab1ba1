//! SIMD kernels for the int8 graph's custom operators.

pub(crate) mod fused;
#[cfg(target_arch = "x86_64")]
pub(crate) mod gemm_avx2;

/// Other processors leave all products to the runtime, so the kernel is a type that has no values.
#[cfg(not(target_arch = "x86_64"))]
pub(crate) mod gemm_avx2 {
    pub(crate) enum Avx2Gemm {}

    pub(crate) fn is_faster() -> bool {
        false
    }

    impl Avx2Gemm {
        pub fn new(_: &[i8], _: Vec<u8>) -> Option<Self> {
            None
        }

        pub fn outputs(&self) -> usize {
            match *self {}
        }

        pub fn multiply(&self, _: &[u8], _: &mut [i32]) {
            match *self {}
        }
    }
}
