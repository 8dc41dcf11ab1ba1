//! What runs a transformer. The ways that are made here need ONNX Runtime, and load it.

use std::sync::Arc;

use super::model::parts::Parts;
#[cfg(feature = "onnx")]
pub use super::runtime::gpu::check_device;
use super::sessions::Network;
#[cfg(not(feature = "onnx"))]
use crate::error::fail;
use crate::{Device, Options, Result};
#[cfg(feature = "onnx")]
use {
    super::graph::{builder::Graph, device, float},
    super::runtime::gpu::{Accelerator, runtime_for},
    super::runtime::session::{GraphNetwork, Layout},
    crate::{Precision, options::Hardware},
};

/// What turns a batch's subwords into states.
pub(crate) enum Backend {
    /// Sessions on their callers' threads.
    Sessions(Arc<dyn Network>),
    /// Fixed buckets on a device's thread.
    #[cfg(feature = "onnx")]
    Buckets(Accelerator),
}

/// A user's graph.
#[cfg(feature = "onnx")]
pub(crate) fn of_file(bytes: Vec<u8>, options: &Options) -> Result<Backend> {
    let alone = regex::bytes::Regex::new("DynamicQuantize|QAttention").is_ok_and(|names| names.is_match(&bytes));
    let graph = Graph { bytes, weights: Vec::new() };
    Ok(Backend::Sessions(Arc::new(GraphNetwork::new(runtime_for(options)?, graph, Layout::Ids { alone }))))
}

/// Our own graph of `layers`, on any device.
#[cfg(feature = "onnx")]
pub(crate) fn in_floats(parts: Parts<'_>, layers: &[usize]) -> Result<Backend> {
    let Parts { weights, embeddings, window, options, .. } = parts;
    let (runtime, hardware @ Hardware { device, precision, .. }) = (runtime_for(options)?, options.hardware);
    if device == Device::Cpu && precision != Precision::Fp16 {
        let graph = float::write(weights, layers)?;
        return Ok(Backend::Sessions(Arc::new(GraphNetwork::new(runtime, graph, Layout::Padded(embeddings.clone())))));
    }
    let graph = device::encoder(weights, embeddings, layers, precision != Precision::Fp32)?;
    Accelerator::new(&runtime, hardware, graph, [window, weights.config.hidden_size]).map(Backend::Buckets)
}

#[cfg(not(feature = "onnx"))]
const LACK: &str = "needs ONNX Runtime, and this build of fsner lacks the feature `onnx`";

#[cfg(not(feature = "onnx"))]
pub(crate) fn of_file(_: Vec<u8>, _: &Options) -> Result<Backend> {
    fail!(Runtime, "an ONNX file {LACK}")
}

#[cfg(not(feature = "onnx"))]
pub(crate) fn in_floats(_: Parts<'_>, _: &[usize]) -> Result<Backend> {
    fail!(Runtime, "running in floats {LACK}")
}

/// An error, unless the device is the CPU.
#[cfg(not(feature = "onnx"))]
pub fn check_device(options: &Options) -> Result<()> {
    match options.hardware.device {
        Device::Cpu => Ok(()),
        device => fail!(Device, "the device {device} cannot be used: it {LACK}"),
    }
}
