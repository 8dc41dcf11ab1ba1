//! Loading of a transformer into ONNX Runtime: the choice of graph, precision and device.

use super::calibrate::calibration::{Calibration, MIN_AGREEMENT, Parts};
use super::graph::builder::Graph;
use super::graph::float::{self, Form};
use super::graph::{device, int8};
use super::input::subwords::Subwords;
use super::model::embeddings::Embeddings;
use super::model::folder::{Folder, Stored};
use super::model::names;
use super::model::tensors::Tensors;
use super::model::weights::Weights;
use super::priors::{MarginInit, NameHead, Priors};
use super::runtime::gpu::Accelerator;
use super::runtime::loader::Runtime;
use super::runtime::session::{Layout, Network};
use crate::error::fail;
use crate::options::Hardware;
use crate::{Device, Options, Precision, Result, Speed};

/// A loaded model: all that its sessions share.
pub(crate) struct Transformer {
    pub priors: Priors,
    pub subwords: Subwords,
    pub window: usize,
    pub backend: Backend,
}

/// What turns a batch's subwords into states.
pub(crate) enum Backend {
    /// Sessions on their callers' threads. A user's ONNX graph has embeddings of its own.
    Sessions(Network, Option<Embeddings>),
    /// Fixed buckets on a device's thread.
    Buckets(Accelerator),
}

impl Transformer {
    pub fn new(folder: Folder, runtime: &Runtime, speed: Speed, options: &Options) -> Result<Self> {
        let subwords = Subwords::new(&folder.tokenizer)?;
        let (window, layers, all_layers) = (folder.window()?, folder.layers(speed)?, folder.layers(Speed::Accurate)?);
        // The name head and the calibration are those of the full exit.
        let calibration = folder.manifest.calibration.filter(|_| layers == all_layers);
        let Hardware { device, precision, in_place, .. } = options.hardware;
        let (config, tensors) = match folder.stored {
            Stored::Tensors(config, tensors) => (config, tensors),
            Stored::Onnx(_) if device != Device::Cpu => {
                fail!(Device, "an ONNX file runs on the CPU only; the device {device} needs model.safetensors")
            }
            Stored::Onnx(_) if matches!(precision, Precision::Int8 | Precision::Fp16) => {
                fail!(Options, "an ONNX file runs as it was exported; {precision} can be asked of safetensors only")
            }
            Stored::Onnx(bytes) => {
                let alone = regex::bytes::Regex::new("DynamicQuantize|QAttention").is_ok_and(|r| r.is_match(&bytes));
                let network = Network::new(runtime, Graph { bytes, weights: Vec::new() }, Layout::Ids { alone });
                return Ok(Self {
                    priors: Priors { calibration, ..Priors::default() },
                    subwords,
                    window,
                    backend: Backend::Sessions(network, None),
                });
            }
        };
        // SAFETY: the caller of `Options::map_in_place` has vouched for the files.
        let tensors = if in_place { unsafe { tensors.mapped() }? } else { tensors };
        let weights = Weights { config: &config, tensors: &tensors };
        let embeddings = Embeddings::read(weights, window, subwords.vocabulary())?;
        let backend = if device != Device::Cpu || precision == Precision::Fp16 {
            let graph = device::encoder(weights, &embeddings, &layers, precision != Precision::Fp32)?;
            Backend::Buckets(Accelerator::new(runtime, options.hardware, graph, [window, config.hidden_size])?)
        } else {
            let parts =
                Parts { runtime, weights, embeddings: &embeddings, subwords: &subwords, layers: &all_layers, window };
            let network = match int8_network(parts, &layers, folder.fingerprint, options.hardware)? {
                Some(network) => network,
                None => Network::new(runtime, float::write(weights, &layers, Form::Shared)?, Layout::Padded),
            };
            Backend::Sessions(network, Some(embeddings))
        };
        let names = if layers == all_layers { name_head(&tensors, config.hidden_size)? } else { None };
        let priors = Priors { margin: margin_init(&tensors, config.hidden_size)?, names, calibration };
        Ok(Self { priors, subwords, window, backend })
    }
}

fn margin_init(tensors: &Tensors, hidden_size: usize) -> Result<Option<MarginInit>> {
    let read = || {
        let weight = tensors.floats(names::MARGIN_WEIGHT, &[0, hidden_size])?;
        Ok(MarginInit { weight, radius: tensors.floats(names::MARGIN_RADIUS, &[1])?[0] })
    };
    tensors.has(names::MARGIN_WEIGHT).then(read).transpose()
}

fn name_head(tensors: &Tensors, hidden_size: usize) -> Result<Option<NameHead>> {
    let read = || {
        let [centre, name_centre, projection, boundary] =
            names::name_head(hidden_size).map(|(name, shape)| tensors.floats(name, &shape));
        Ok(NameHead { centre: centre?, name_centre: name_centre?, projection: projection?, boundary: boundary? })
    };
    tensors.has(names::name_head(hidden_size)[0].0).then(read).transpose()
}

/// The int8 graph, unless fp32 was asked for or is called for.
fn int8_network(
    parts: Parts<'_>,
    layers: &[usize],
    fingerprint: [u8; 32],
    Hardware { precision: asked, in_place, .. }: Hardware,
) -> Result<Option<Network>> {
    let Parts { runtime, weights, .. } = parts;
    if asked == Precision::Fp32 {
        return Ok(None);
    }
    if !int8::suits(weights.config) {
        let reason = "int8 needs widths that are multiples of 64, and heads of 16";
        if asked == Precision::Int8 {
            fail!(Options, "{reason}");
        }
        log::warn!("the encoder runs in fp32: {reason}");
        return Ok(None);
    }
    if weights.are_compact() {
        let (graph, operators) =
            int8::write(weights, layers, in_place, |layer, projection| weights.int_linear(layer, projection))?;
        return Ok(Some(Network::new(runtime, graph, Layout::Packed(operators))));
    }
    let calibration = Calibration::of(parts, fingerprint)?;
    log::debug!("int8 and fp32 vectors have a mean cosine of {:.4}", calibration.agreement);
    if asked == Precision::Auto && calibration.agreement < MIN_AGREEMENT {
        log::warn!(
            "the encoder runs in fp32: its int8 vectors stray (mean cosine {:.3}, below {MIN_AGREEMENT}); \
             ask for precision int8 to use them anyway",
            calibration.agreement
        );
        return Ok(None);
    }
    calibration.network(parts, layers).map(Some)
}
