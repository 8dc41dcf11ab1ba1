//! What does an encoder's folder hold? Its manifest, its architecture, and the fingerprint of all of it.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::tensors::Tensors;
use crate::error::fail;
use crate::{Error, ErrorKind, Result, Speed};

/// The latest `format` in a manifest that this release reads.
const FORMAT: u32 = 1;
const DEFAULT_WINDOW: usize = 128;
/// Room for three units of the most subwords, so that a window can always move on.
const MIN_WINDOW: usize = 64;

/// `encoder.toml`. A folder from Hugging Face has none, and gets the defaults.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    #[serde(rename = "format")]
    _format: u32,
    name: Option<String>,
    layers: Option<Vec<usize>>,
    fast_layers: Option<Vec<usize>>,
    window: Option<usize>,
}

/// What we need of Hugging Face's `config.json`. The aliases are DistilBERT's names.
#[derive(Clone, Deserialize)]
pub(crate) struct Config {
    pub model_type: String,
    #[serde(rename = "hidden_size", alias = "dim")]
    pub width: usize,
    #[serde(rename = "intermediate_size", alias = "hidden_dim")]
    pub inner_width: usize,
    #[serde(rename = "num_attention_heads", alias = "n_heads")]
    pub heads: usize,
    #[serde(rename = "num_hidden_layers", alias = "n_layers")]
    pub depth: usize,
    #[serde(rename = "hidden_act", alias = "activation")]
    activation: String,
    #[serde(rename = "layer_norm_eps", default = "default_epsilon")]
    pub epsilon: f32,
    max_position_embeddings: usize,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
}

fn default_epsilon() -> f32 {
    1e-12
}

impl Config {
    /// RoBERTa counts positions from just past its padding token.
    pub fn first_position(&self) -> usize {
        if self.model_type.contains("roberta") { self.pad_token_id.unwrap_or(1).saturating_add(1) } else { 0 }
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let invalid = |cause| Error::new(ErrorKind::Encoder, format!("config.json: {cause}"));
        let value: serde_json::Value = serde_json::from_slice(json).map_err(invalid)?;
        let kind = &value["model_type"];
        if !matches!(kind.as_str(), Some("bert" | "distilbert" | "roberta" | "xlm-roberta")) {
            fail!(
                Encoder,
                "config.json: model_type is {kind}, but graphs are written for bert, distilbert, roberta and \
                 xlm-roberta; export other models to model.onnx"
            );
        }
        let config: Self = serde_json::from_value(value).map_err(invalid)?;
        if config.activation != "gelu" || config.position_embedding_type.as_ref().is_some_and(|p| p != "absolute") {
            fail!(Encoder, "config.json: only gelu and absolute positions are supported; export this to model.onnx");
        }
        let sizes = [config.width, config.inner_width, config.heads, config.depth];
        if sizes.iter().any(|size| !(1..=1 << 16).contains(size)) || !config.width.is_multiple_of(config.heads) {
            fail!(Encoder, "config.json: {} heads over a width of {} make no encoder", config.heads, config.width);
        }
        Ok(config)
    }
}

/// The weights, in one of the two forms that a folder may have.
#[expect(clippy::large_enum_variant, reason = "there is one for each encoder, and only while it loads")]
pub(crate) enum Stored {
    Tensors(Config, Tensors),
    Onnx(Vec<u8>),
}

/// An encoder's files, checked but not yet loaded into a runtime.
pub(crate) struct Folder {
    pub name: String,
    pub fingerprint: [u8; 32],
    pub tokenizer: Cow<'static, [u8]>,
    pub stored: Stored,
    manifest: Manifest,
}

impl Folder {
    /// `path` is a folder, or an ONNX file with `tokenizer.json` beside it or one folder up.
    pub fn open(path: &Path) -> Result<Self> {
        let read = |path: &Path| std::fs::read(path).map_err(|cause| Error::io("read", path, cause));
        let (folder, weights) = locate(path)?;
        let manifest = folder.join("encoder.toml");
        let manifest = if manifest.exists() { read(&manifest)? } else { Vec::new() };
        let tokenizer = read(&folder.join("tokenizer.json"))?;
        let mut hasher = blake3::Hasher::new();
        let mut take_in = |bytes: &[u8]| _ = hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
        take_in(&manifest);
        take_in(&tokenizer);
        let stored = if weights.extension().is_some_and(|ending| ending == "onnx") {
            let graph = read(&weights)?;
            take_in(&graph);
            Stored::Onnx(graph)
        } else {
            let config = read(&folder.join("config.json"))?;
            take_in(&config);
            let file = File::open(&weights).map_err(|cause| Error::io("read", &weights, cause))?;
            hasher.update_reader(&file).map_err(|cause| Error::io("read", &weights, cause))?;
            Stored::Tensors(Config::parse(&config)?, Tensors::from_file(file)?)
        };
        Self::new(default_name(&folder), *hasher.finalize().as_bytes(), &manifest, tokenizer.into(), stored)
    }

    pub fn new(
        name: String,
        fingerprint: [u8; 32],
        manifest: &[u8],
        tokenizer: Cow<'static, [u8]>,
        stored: Stored,
    ) -> Result<Self> {
        let manifest = if manifest.is_empty() { Manifest::default() } else { parse_manifest(manifest)? };
        Ok(Self { name: manifest.name.clone().unwrap_or(name), fingerprint, tokenizer, stored, manifest })
    }

    /// The layers, counted from 1, whose outputs are averaged.
    pub fn layers(&self, speed: Speed) -> Result<Vec<usize>> {
        let Stored::Tensors(Config { depth, .. }, _) = self.stored else {
            return match speed {
                Speed::Accurate => Ok(Vec::new()),
                Speed::Fast => fail!(Options, "an ONNX file has no early exit, so it cannot be used at speed fast"),
            };
        };
        let layers = match speed {
            Speed::Accurate => self.manifest.layers.clone().unwrap_or_else(|| (depth.max(4) - 3..=depth).collect()),
            Speed::Fast => self.manifest.fast_layers.clone().unwrap_or_else(|| vec![depth.div_ceil(2)]),
        };
        if layers.is_empty() || layers.iter().any(|layer| !(1..=depth).contains(layer)) {
            fail!(Encoder, "encoder.toml: the layers {layers:?} must be some of 1 to {depth}");
        }
        Ok(layers)
    }

    /// The most subwords that the encoder sees at once, control tokens included.
    pub fn window(&self) -> Result<usize> {
        let most = match &self.stored {
            Stored::Tensors(config, _) => config.max_position_embeddings.saturating_sub(config.first_position()),
            Stored::Onnx(_) => 512,
        };
        let window = self.manifest.window.unwrap_or(DEFAULT_WINDOW.min(most));
        if !(MIN_WINDOW..=most).contains(&window) {
            fail!(Encoder, "a window of {window} subwords is not between {MIN_WINDOW} and the model's {most}");
        }
        Ok(window)
    }
}

/// The folder and the file of weights that `path` stands for.
fn locate(path: &Path) -> Result<(PathBuf, PathBuf)> {
    if path.is_file() && path.extension().is_some_and(|ending| ending == "onnx") {
        let file = std::path::absolute(path).map_err(|cause| Error::io("read", path, cause))?;
        return match file.ancestors().skip(1).take(2).find(|folder| folder.join("tokenizer.json").is_file()) {
            Some(folder) => Ok((folder.to_owned(), file.clone())),
            None => fail!(Encoder, "there is no tokenizer.json beside the ONNX file or one folder up"),
        };
    }
    if !path.is_dir() {
        fail!(EncoderMissing, "this is neither a folder nor an ONNX file");
    }
    let names = ["model.safetensors", "model.onnx", "onnx/model.onnx"];
    match names.iter().map(|name| path.join(name)).find(|file| file.is_file()) {
        Some(weights) => Ok((path.to_owned(), weights)),
        None => fail!(Encoder, "the folder has neither model.safetensors nor model.onnx"),
    }
}

/// The folder's name, or the model's for a snapshot in Hugging Face's cache.
fn default_name(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let name = |up| folder.ancestors().nth(up).and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    name(2).strip_prefix("models--").map_or_else(|| name(0).into_owned(), |model| model.replace("--", "/"))
}

fn parse_manifest(bytes: &[u8]) -> Result<Manifest> {
    let invalid = |cause| Error::new(ErrorKind::Encoder, format!("encoder.toml: {cause}"));
    // The format comes first: a later one may have keys that are unknown here.
    let table: toml::Table = toml::from_slice(bytes).map_err(invalid)?;
    if let Some(format) = table.get("format").and_then(toml::Value::as_integer).filter(|&n| n > i64::from(FORMAT)) {
        fail!(Encoder, "encoder.toml is of format {format}, and this release reads up to {FORMAT}; update fsner");
    }
    toml::from_slice(bytes).map_err(invalid)
}
