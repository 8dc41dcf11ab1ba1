//! ONNX Runtime: loading the library, and running sessions on a CPU or a GPU.

pub(crate) mod gpu;
pub(crate) mod loader;
pub(crate) mod session;
