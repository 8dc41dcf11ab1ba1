//! How does a text become vectors? An encoder's files are read, written as a graph, and run by ONNX Runtime.

#[cfg(feature = "builtin-encoder")]
mod builtin;
mod calibration;
mod compact;
mod embeddings;
mod float_graph;
mod folder;
mod gpu;
mod int_graph;
mod kernels;
#[cfg_attr(not(target_arch = "x86_64"), path = "no_narrow.rs")]
mod narrow;
mod onnx;
mod quantise;
mod runtime;
mod session;
mod sessions;
mod subwords;
mod tensors;
mod vectors;
mod weights;
mod windows;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Weak};

use self::calibration::{Calibration, MIN_AGREEMENT, Parts};
pub use self::compact::compact;
use self::embeddings::Embeddings;
use self::float_graph::Form;
use self::folder::{Folder, Stored};
use self::gpu::Accelerator;
pub use self::gpu::{GPU_RUNTIME_ADVICE, check_device, driver};
use self::onnx::Graph;
pub use self::runtime::{Runtime, cached_runtime_path, load_runtime, set_installed_runtime_folder};
use self::session::{Layout, Network};
pub(crate) use self::sessions::Sessions;
pub(crate) use self::subwords::Subworded;
pub use self::subwords::{Pieces, Subwords};
pub use self::vectors::Vectoriser;
use self::weights::Weights;
pub(crate) use self::windows::{Batch, Window};
use crate::cold::ColdLock;
use crate::error::fail;
use crate::learn::MarginStart;
use crate::options::Hardware;
use crate::table::EncoderId;
use crate::text::Folded;
use crate::{Device, Options, Precision, Result, Speed};

/// An encoder's files, read and fingerprinted. Comparing it with a table takes no runtime.
pub(crate) struct Source {
    folder: Folder,
    builtin: bool,
}

impl Source {
    /// The encoder at `path`, or the built-in one.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) => {
                Ok(Self { folder: Folder::open(path).map_err(|error| error.at(path.display()))?, builtin: false })
            }
            #[cfg(feature = "builtin-encoder")]
            None => Ok(Self { folder: builtin::folder()?, builtin: true }),
            #[cfg(not(feature = "builtin-encoder"))]
            None => fail!(EncoderMissing, "this build has no built-in encoder; name an encoder's folder"),
        }
    }

    pub fn id(&self) -> EncoderId {
        let fingerprint = blake3::Hash::from_bytes(self.folder.fingerprint).to_hex().to_string();
        EncoderId { name: self.folder.name.clone(), fingerprint, builtin: self.builtin }
    }

    /// Loads the encoder, or shares the copy that another engine in this process has loaded.
    pub fn load(self, speed: Speed, options: &Options) -> Result<Arc<Encoder>> {
        type Key = ([u8; 32], Speed, Hardware);
        static LOADED: ColdLock<Vec<(Key, Weak<Encoder>)>> = ColdLock::new(Vec::new());
        let key = (self.folder.fingerprint, speed, options.hardware);
        LOADED.with(|loaded| {
            loaded.retain(|(_, encoder)| encoder.strong_count() > 0);
            if let Some(encoder) = loaded.iter().filter(|(other, _)| *other == key).find_map(|(_, weak)| weak.upgrade())
            {
                return Ok(encoder);
            }
            check_device(options)?;
            let runtime = load_runtime(options.runtime.as_deref())?;
            let place = format!("the encoder {}", self.folder.name);
            let encoder =
                Arc::new(Encoder::new(self.folder, &runtime, speed, options).map_err(|error| error.at(place))?);
            loaded.push((key, Arc::downgrade(&encoder)));
            Ok(encoder)
        })
    }
}

/// A loaded encoder: all that its sessions share.
pub(crate) struct Encoder {
    pub margin: Option<MarginStart>,
    subwords: Subwords,
    window: usize,
    backend: Backend,
}

/// What turns a batch's subwords into states.
enum Backend {
    /// Sessions on their callers' threads. A user's ONNX graph has embeddings of its own.
    Sessions(Network, Option<Embeddings>),
    /// Fixed buckets on a device's thread.
    Buckets(Accelerator, Embeddings),
}

/// The subwords in a batch for a device: enough to fill a large bucket of each usual length.
const DEVICE_BUDGET: usize = 12_288;

impl Encoder {
    fn new(folder: Folder, runtime: &Runtime, speed: Speed, options: &Options) -> Result<Self> {
        let subwords = Subwords::from_json(&folder.tokenizer)?;
        let (window, layers, all_layers) = (folder.window()?, folder.layers(speed)?, folder.layers(Speed::Accurate)?);
        let Hardware { device, precision, .. } = options.hardware;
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
                return Ok(Self { margin: None, subwords, window, backend: Backend::Sessions(network, None) });
            }
        };
        let weights = Weights { config: &config, tensors: &tensors };
        let embeddings = Embeddings::read(weights, window, subwords.vocabulary())?;
        let backend = if device != Device::Cpu || precision == Precision::Fp16 {
            let half = precision != Precision::Fp32;
            let graph = float_graph::write(weights, &layers, Form::Whole { half })?.bytes;
            Backend::Buckets(
                Accelerator::new(runtime, options.hardware, graph, half, [window, config.width])?,
                embeddings,
            )
        } else {
            let parts =
                Parts { runtime, weights, embeddings: &embeddings, subwords: &subwords, layers: &all_layers, window };
            let network = match int8_network(parts, &layers, folder.fingerprint, precision)? {
                Some(network) => network,
                None => Network::new(runtime, float_graph::write(weights, &layers, Form::Shared)?, Layout::Padded),
            };
            Backend::Sessions(network, Some(embeddings))
        };
        let mut margin = None;
        if tensors.has("margin.weight") {
            let weight = tensors.floats("margin.weight", &[0, config.width])?;
            margin = Some(MarginStart { weight, radius: tensors.floats("margin.radius", &[1])?[0] });
        }
        Ok(Self { margin, subwords, window, backend })
    }

    /// The subwords that make one batch.
    pub fn budget(&self) -> usize {
        match &self.backend {
            Backend::Sessions(network, _) => network.budget(),
            Backend::Buckets(..) => DEVICE_BUDGET,
        }
    }

    /// Appends the subwords and windows of `text`, and returns the indices of its units in `subworded`.
    pub fn plan(&self, text: Folded<'_>, subworded: &mut Subworded, windows: &mut Vec<Window>) -> Result<Range<usize>> {
        let first = subworded.units.len();
        self.subwords.split(text, subworded)?;
        windows::plan(subworded, first..subworded.units.len(), self.window, windows);
        Ok(first..subworded.units.len())
    }
}

/// The int8 graph, unless fp32 was asked for or is called for.
fn int8_network(
    parts: Parts<'_>,
    layers: &[usize],
    fingerprint: [u8; 32],
    asked: Precision,
) -> Result<Option<Network>> {
    let Parts { runtime, weights, .. } = parts;
    if asked == Precision::Fp32 {
        return Ok(None);
    }
    if !int_graph::suits(weights.config) {
        let reason = "int8 needs widths that are multiples of 64, and heads of 16";
        if asked == Precision::Int8 {
            fail!(Options, "{reason}");
        }
        log::warn!("the encoder runs in fp32: {reason}");
        return Ok(None);
    }
    if weights.are_compact() {
        let (graph, operators) = int_graph::write(weights, layers, |layer, site| weights.int_linear(layer, site))?;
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
