//! The ONNX graphs that are written for a transformer in floats.

pub(crate) mod builder;
pub(crate) mod device;
pub(crate) mod float;
pub(crate) mod proto;
