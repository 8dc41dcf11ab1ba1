//! Encoders, which turn a text's tokens into vectors. A transformer in int8 runs on our own kernels. In floats or on a
//! GPU, it is written as a graph for ONNX Runtime.

#[cfg(feature = "encoders")]
mod backend;
#[cfg(feature = "builtin-best")]
pub(crate) mod best;
#[cfg(feature = "models")]
mod builtin;
#[cfg(feature = "encoders")]
mod calibrate;
mod embedder;
#[cfg(test)]
pub(crate) mod fake;
#[cfg(feature = "onnx")]
mod graph;
#[cfg_attr(not(feature = "encoders"), allow(dead_code, reason = "no encoder fills the buffers"))]
mod input;
#[cfg(feature = "encoders")]
mod int8;
mod interface;
#[cfg(feature = "encoders")]
mod loaded;
#[cfg(feature = "encoders")]
mod model;
mod open;
#[cfg(feature = "encoders")]
mod places;
#[cfg_attr(not(feature = "encoders"), allow(dead_code, reason = "no encoder brings any"))]
mod priors;
mod queue;
#[cfg(feature = "onnx")]
mod runtime;
#[cfg(feature = "encoders")]
mod sessions;
#[cfg(feature = "encoders")]
mod transformer;

pub use self::embedder::Embedder;
pub(crate) use self::input::windows::Batch;
pub(crate) use self::interface::{Encoder, Request};
pub use self::open::check_device;
pub(crate) use self::open::open;
pub(crate) use self::priors::{MarginInit, Priors};
pub use self::priors::{NAME_SCALE, NameHead, ScoreCalibration};
pub(crate) use self::queue::Queue;
#[cfg(feature = "encoders")]
pub use self::{
    calibrate::compact::{compact, split_embeddings},
    calibrate::merge::merge_files,
    input::subwords::{Pieces, Subwords},
    input::tokenizer::TokenizerFile,
    input::unigram::Unigram,
    model::folder::fingerprint_of,
    model::manifest::Manifest,
    model::names,
    places::set_installed_folder,
};
#[cfg(feature = "onnx")]
pub use self::{
    runtime::gpu::{cached_gpu_runtime_folder, driver, fetched_gpu_runtime, runtime_for},
    runtime::loader::cached_runtime_path,
};
