//! Encoders, which turn a text's tokens into vectors. A transformer's files are read, written as a graph, and run by
//! ONNX Runtime.

#[cfg(feature = "builtin-best")]
pub(crate) mod best;
#[cfg(feature = "models")]
mod builtin;
#[cfg(feature = "onnx")]
mod calibrate;
mod embedder;
#[cfg(test)]
pub(crate) mod fake;
#[cfg(feature = "onnx")]
mod graph;
#[cfg_attr(not(feature = "onnx"), allow(dead_code, reason = "no encoder fills the buffers"))]
mod input;
mod interface;
#[cfg(feature = "onnx")]
mod kernels;
#[cfg(feature = "onnx")]
mod model;
#[cfg(feature = "onnx")]
mod onnx;
mod open;
#[cfg_attr(not(feature = "onnx"), allow(dead_code, reason = "no encoder brings any"))]
mod priors;
mod queue;
#[cfg(feature = "onnx")]
mod runtime;
#[cfg(feature = "onnx")]
mod transformer;

pub use self::embedder::Embedder;
pub(crate) use self::input::windows::Batch;
pub(crate) use self::interface::{Encoder, Request};
pub use self::open::check_device;
pub(crate) use self::open::open;
pub(crate) use self::priors::{MarginInit, Priors};
pub use self::priors::{NAME_SCALE, NameHead, ScoreCalibration};
pub(crate) use self::queue::Queue;
#[cfg(feature = "onnx")]
pub use self::{
    calibrate::compact::{compact, split_embeddings},
    calibrate::merge::merge_files,
    input::subwords::{Pieces, Subwords},
    input::tokenizer::TokenizerFile,
    input::unigram::Unigram,
    model::folder::fingerprint_of,
    model::manifest::Manifest,
    model::names,
    runtime::gpu::{cached_gpu_runtime_folder, driver, fetched_gpu_runtime, runtime_for},
    runtime::loader::{cached_runtime_path, set_installed_runtime_folder},
};
