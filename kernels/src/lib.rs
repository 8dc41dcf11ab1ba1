//! fsner's SIMD kernels: a transformer's layers in int8, and the float arithmetic that the rest shares. They are a crate
//! of their own so that a debug build can optimise them alone.
//!
//! Activations are held a channel to a row, so that each subword has a lane. Weights are broadcast from where their file
//! has them, and no lane's result depends on another window's.

mod attention;
mod floats;
mod fused;
mod gemm;
mod matrix;
mod plane;
pub mod rows;
pub mod simd;
mod stack;

pub use self::floats::{FloatRun, Linear};
pub use self::fused::Norm;
pub use self::gemm::Kernel;
pub use self::matrix::IntMatrix;
pub use self::stack::{Buffers, Ends, Layer, Product, Stack};
