//! How does a text become vectors? An encoder's files are read, written as a graph, and run by ONNX Runtime.

mod calibrate;
mod graph;
mod input;
mod kernels;
mod model;
mod runtime;
mod vectors;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Weak};

use self::calibrate::calibration::{Calibration, MIN_AGREEMENT, Parts};
pub use self::calibrate::compact::compact;
use self::graph::builder::Graph;
use self::graph::float::{self, Form};
use self::graph::int8;
pub(crate) use self::input::subwords::Subworded;
pub use self::input::subwords::{Pieces, Subwords};
use self::input::windows;
pub(crate) use self::input::windows::{Batch, Window};
use self::model::embeddings::Embeddings;
use self::model::folder::{Folder, Stored};
use self::model::weights::Weights;
use self::runtime::gpu::Accelerator;
pub use self::runtime::gpu::{GPU_RUNTIME_ADVICE, check_device, driver};
pub use self::runtime::loader::{Runtime, cached_runtime_path, load_runtime, set_installed_runtime_folder};
pub(crate) use self::runtime::pool::Sessions;
use self::runtime::session::{Layout, Network};
pub use self::vectors::Vectoriser;
use crate::error::fail;
use crate::learn::MarginStart;
use crate::options::Hardware;
use crate::table::EncoderId;
use crate::text::Folded;
use crate::util::fork::ColdLock;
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
            None => Ok(Self { folder: model::builtin::folder()?, builtin: true }),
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
            let graph = float::write(weights, &layers, Form::Whole { half })?.bytes;
            Backend::Buckets(
                Accelerator::new(runtime, options.hardware, graph, half, [window, config.width])?,
                embeddings,
            )
        } else {
            let parts =
                Parts { runtime, weights, embeddings: &embeddings, subwords: &subwords, layers: &all_layers, window };
            let network = match int8_network(parts, &layers, folder.fingerprint, precision)? {
                Some(network) => network,
                None => Network::new(runtime, float::write(weights, &layers, Form::Shared)?, Layout::Padded),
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
    if !int8::suits(weights.config) {
        let reason = "int8 needs widths that are multiples of 64, and heads of 16";
        if asked == Precision::Int8 {
            fail!(Options, "{reason}");
        }
        log::warn!("the encoder runs in fp32: {reason}");
        return Ok(None);
    }
    if weights.are_compact() {
        let (graph, operators) = int8::write(weights, layers, |layer, site| weights.int_linear(layer, site))?;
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
