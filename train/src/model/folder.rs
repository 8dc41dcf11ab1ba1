//! Reading of an encoder's folder, and writing of one that the engine opens.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use candle_core::safetensors::Load;
use candle_core::{DType, Device, Tensor, Var};
use fsner::internal::train::names::{
    self, ADAPTED, EMBEDDING_NORM, EMBEDDINGS_FILE, POSITIONS, TOKEN_TYPES, WORD_CODEBOOKS, WORD_CODES, WORDS,
    in_layer, without_prefix,
};
use fsner::internal::train::{Manifest, Subwords, TokenizerFile};
use safetensors::{Dtype, SafeTensors};

use super::adapter::rounded;
use super::layer::Config;
use super::{CASES, Encoder, codes};
use crate::kernels::matmul::Precision;

const ADAPTER_FILE: &str = "adapter.safetensors";

/// What a folder held, kept to be written out again.
pub(super) struct Source {
    config: Vec<u8>,
    tokenizer: TokenizerFile,
    tensors: HashMap<String, Tensor>,
}

impl Source {
    fn read(folder: &Path, device: &Device) -> Result<Self> {
        let read = |name: &str| fs::read(folder.join(name)).with_context(|| format!("can't read {name}"));
        let (config, tokenizer) = (read("config.json")?, TokenizerFile::read(folder)?);
        let mut tensors = read_tensors(&read("model.safetensors")?, device).context("model.safetensors")?;
        if !tensors.contains_key(WORDS) && folder.join(EMBEDDINGS_FILE).exists() {
            tensors.extend(read_tensors(&read(EMBEDDINGS_FILE)?, device).context(EMBEDDINGS_FILE)?);
        }
        if let (None, Some(codes), Some(codebooks)) =
            (tensors.get(WORDS), tensors.get(WORD_CODES), tensors.get(WORD_CODEBOOKS))
        {
            tensors.insert(WORDS.to_owned(), codes::decode(codes, codebooks)?);
        } else {
            tensors.remove(WORD_CODES);
        }
        Ok(Self { config, tokenizer, tensors })
    }

    /// Has the word embeddings written as floats, since their codes will no longer hold.
    pub(super) fn forget_codes(&mut self) {
        self.tensors.remove(WORD_CODES);
    }

    /// The model's shape, and the row of its first position.
    fn model_config(&self) -> Result<(Config, usize)> {
        let json: serde_json::Value = serde_json::from_slice(&self.config)?;
        let first_position = match json["model_type"].as_str() {
            Some("bert") => 0,
            Some("roberta" | "xlm-roberta") => json["pad_token_id"].as_u64().unwrap_or(1).saturating_add(1) as usize,
            _ => bail!("`model_type` is {}, and only bert, roberta and xlm-roberta can be trained", json["model_type"]),
        };
        ensure!(json["hidden_act"] == "gelu", "`hidden_act` is {}, and only gelu can be trained", json["hidden_act"]);
        let mut config: Config = serde_json::from_value(json)?;
        config.positions = config.positions.saturating_sub(first_position);
        let Config { hidden_size, heads, .. } = config;
        ensure!(
            hidden_size > 0 && hidden_size.is_multiple_of(heads),
            "{heads} heads don't divide a width of {hidden_size}"
        );
        Ok((config, first_position))
    }

    /// Writes a pruned model's sizes into its `config.json`.
    pub(super) fn configure<const N: usize>(&mut self, sizes: [(&str, usize); N]) -> Result<()> {
        let mut json: serde_json::Value = serde_json::from_slice(&self.config)?;
        sizes.into_iter().for_each(|(key, size)| json[key] = size.into());
        self.config = serde_json::to_vec_pretty(&json)?;
        Ok(())
    }

    /// A stored tensor as f32. A 0 in `shape` stands for any size.
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let tensor = self.tensors.get(name).with_context(|| format!("model.safetensors has no tensor {name}"))?;
        let fits = tensor.rank() == shape.len() && tensor.dims().iter().zip(shape).all(|(a, b)| a == b || *b == 0);
        ensure!(fits, "{name} has the shape {:?}, and config.json implies {shape:?}", tensor.dims());
        Ok(tensor.to_dtype(DType::F32)?)
    }

    fn joined(&self, parts: &[(String, Vec<usize>)]) -> Result<Var> {
        let flat = parts.iter().map(|(name, shape)| Ok(self.tensor(name, shape)?.flatten_all()?));
        Ok(Var::from_tensor(&Tensor::cat(&flat.collect::<Result<Vec<_>>>()?, 0)?)?)
    }
}

/// The tensors of a file, by today's names, with those that `compact` made int8 turned back into floats.
fn read_tensors(bytes: &[u8], device: &Device) -> Result<HashMap<String, Tensor>> {
    let file = SafeTensors::deserialize(bytes)?;
    let floats = |name: &str| anyhow::Ok(file.tensor(name)?.load(device)?);
    let mut tensors = HashMap::new();
    for (name, view) in file.iter() {
        let tensor = if view.dtype() == Dtype::I8 {
            let values = view.data().iter().map(|byte| f32::from(byte.cast_signed())).collect();
            let scales = floats(&format!("{name}_scale"))?.unsqueeze(1)?;
            let scaled = Tensor::from_vec(values, view.shape(), device)?.broadcast_mul(&scales)?;
            // A layer's matrix has the steps of its input's grid folded in. Keys and values share the queries' grid.
            let steps =
                name.replace(".key.", ".query.").replace(".value.", ".query.").replace(".weight", ".input_step");
            if name == WORDS { scaled } else { scaled.broadcast_div(&floats(&steps)?)? }
        } else {
            view.load(device)?
        };
        // Checkpoints of whole task models prefix the encoder's tensors, and old ones have other names for a norm's.
        let name = without_prefix(name);
        tensors.insert(name.replace(".gamma", ".weight").replace(".beta", ".bias"), tensor);
    }
    Ok(tensors)
}

fn read_manifest(path: &Path, config: &Config) -> Result<Manifest> {
    let manifest =
        Manifest::parse(&if path.exists() { fs::read(path)? } else { Vec::new() }, config.layers, config.positions)?;
    manifest.check(config.layers, config.positions)?;
    Ok(manifest)
}

fn norm_tensors(config: &Config) -> [(String, Vec<usize>); 2] {
    ["weight", "bias"].map(|part| (format!("{EMBEDDING_NORM}.{part}"), vec![config.hidden_size]))
}

fn layer_tensors(config: &Config, index: usize) -> Vec<(String, Vec<usize>)> {
    config.layer_tensors().into_iter().map(|(name, shape)| (in_layer(index, &name), shape)).collect()
}

fn factor_names(layer: usize, product: &str) -> [String; 2] {
    ["A", "B"].map(|factor| in_layer(layer, &format!("{product}.lora_{factor}")))
}

impl Encoder {
    /// Reads an encoder folder, or a BERT or RoBERTa model's folder as Hugging Face lays it out.
    pub fn open(folder: &Path, device: &Device) -> Result<Self> {
        Self::open_with(folder, None, device)
    }

    /// The same, with the biases, norms and heads of the adapter in another folder. `adapt` takes up its updates.
    pub fn open_with(folder: &Path, adapter: Option<&Path>, device: &Device) -> Result<Self> {
        let read_adapter = |folder: &Path| {
            let path = folder.join(ADAPTER_FILE);
            let read = || read_tensors(&fs::read(&path)?, device);
            read().with_context(|| format!("can't read {}", path.display()))
        };
        let adapter = adapter.map(read_adapter).transpose()?.unwrap_or_default();
        Self::read(folder, adapter, device).with_context(|| format!("the encoder in {}", folder.display()))
    }

    fn read(folder: &Path, adapter: HashMap<String, Tensor>, device: &Device) -> Result<Self> {
        let mut source = Source::read(folder, device)?;
        source.tensors.extend(adapter);
        let (config, first_position) = source.model_config().context("config.json")?;
        let manifest = read_manifest(&folder.join("encoder.toml"), &config).context("encoder.toml")?;
        let variable = |name, rows| anyhow::Ok(Var::from_tensor(&source.tensor(name, &[rows, config.hidden_size])?)?);
        Ok(Self {
            config,
            manifest,
            subwords: Subwords::new(&source.tokenizer)?,
            precision: Precision::default(),
            words: source.tensor(WORDS, &[0, config.hidden_size])?,
            segment: source.tensor(TOKEN_TYPES, &[0, config.hidden_size])?.get(0)?,
            positions: variable(POSITIONS, first_position + config.positions)?,
            first_position: first_position as u32,
            bases: Vec::new(),
            cases: source.tensors.contains_key(names::CASES).then(|| variable(names::CASES, CASES)).transpose()?,
            norm: source.joined(&norm_tensors(&config))?,
            layers: (0..config.layers).map(|at| source.joined(&layer_tensors(&config, at))).collect::<Result<_>>()?,
            frozen: false,
            source,
        })
    }

    /// Takes another tokenizer, whose subwords had the ids `rows`, and product-quantises their embeddings.
    pub fn shrink(&mut self, tokenizer: TokenizerFile, rows: &[u32]) -> Result<()> {
        let [codes, codebooks] = codes::encode(&self.words.index_select(&Tensor::new(rows, self.device())?, 0)?)?;
        (self.words, self.subwords) = (codes::decode(&codes, &codebooks)?, Subwords::new(&tokenizer)?);
        self.source.tensors.extend([(WORD_CODES.to_owned(), codes), (WORD_CODEBOOKS.to_owned(), codebooks)]);
        (self.source.tokenizer, self.manifest.format) = (tokenizer, 3);
        self.source.configure([("vocab_size", rows.len())])
    }

    /// A tensor of the folder that is no part of BERT, such as `margin.weight`.
    pub fn stored(&self, name: &str, shape: &[usize]) -> Result<Option<Tensor>> {
        self.source.tensors.contains_key(name).then(|| self.source.tensor(name, shape)).transpose()
    }

    /// `A` and `B` of one of a layer's products, if the encoder was opened with an adapter.
    pub(super) fn stored_factors(&self, layer: usize, product: usize, rank: usize) -> Result<Option<[Tensor; 2]>> {
        let ([outputs, inputs], [down, up]) = (self.config.products()[product], factor_names(layer, ADAPTED[product]));
        let read = || anyhow::Ok(self.stored(&down, &[rank, inputs])?.zip(self.stored(&up, &[outputs, rank])?));
        let factors = read().with_context(|| format!("the adapter is not one of rank {rank} for this base"))?;
        Ok(factors.map(Into::into))
    }

    /// Writes an encoder folder, with the tensors `extra` beside the model's own. An adapter is merged in, and is also
    /// written on its own.
    pub fn export(&self, folder: &Path, extra: Vec<(String, Tensor)>) -> Result<()> {
        let adapted = !self.bases.is_empty();
        let stored = |tensor: Tensor| if adapted { rounded(&tensor) } else { Ok(tensor) };
        // The heads that the base came with still hold if its vectors are unchanged.
        let is_kept = |name: &str| self.frozen && ["names.", "margin."].iter().any(|head| name.starts_with(head));
        let inherited = self.source.tensors.iter().filter(|(name, _)| is_kept(name));
        let mut tensors = HashMap::new();
        for (name, tensor) in inherited.map(|(name, tensor)| (name.clone(), tensor.clone())).chain(extra) {
            tensors.insert(name, stored(tensor)?);
        }
        if let Some(cases) = &self.cases {
            tensors.insert(names::CASES.to_owned(), stored(cases.as_detached_tensor())?);
        }
        insert_parts(&mut tensors, &stored(self.norm.as_detached_tensor())?, &norm_tensors(&self.config))?;
        let mut adapter = HashMap::new();
        for (at, layer) in self.layers.iter().enumerate() {
            let (mut flat, parts) = (stored(layer.as_detached_tensor())?, layer_tensors(&self.config, at));
            if let Some(base) = self.bases.get(at) {
                for (product, factors) in ADAPTED.iter().zip(base.factors(&flat, &self.config)?) {
                    adapter.extend(factor_names(at, product).into_iter().zip(factors));
                }
                flat = base.merged(&flat, &self.config)?;
            }
            insert_parts(&mut tensors, &flat, &parts)?;
        }
        if adapted {
            let is_frozen = |name: &str, tensor: &Tensor| name.starts_with("encoder.") && tensor.rank() == 2;
            adapter.extend(tensors.clone().into_iter().filter(|(name, tensor)| !is_frozen(name, tensor)));
            let halved = adapter.into_iter().map(|(name, tensor)| Ok((name, tensor.to_dtype(DType::F16)?)));
            save(&halved.collect::<Result<_>>()?, &folder.join(ADAPTER_FILE))?;
        }
        if self.source.tensors.contains_key(WORD_CODES) {
            tensors
                .extend([WORD_CODES, WORD_CODEBOOKS].map(|name| (name.to_owned(), self.source.tensors[name].clone())));
        } else {
            tensors.insert(WORDS.to_owned(), self.words.clone());
        }
        tensors.insert(TOKEN_TYPES.to_owned(), self.source.tensor(TOKEN_TYPES, &[0, 0])?);
        tensors.insert(POSITIONS.to_owned(), self.positions.as_detached_tensor());
        let write = |name, bytes: &[u8]| write_atomically(&folder.join(name), |path| Ok(fs::write(path, bytes)?));
        write("config.json", &self.source.config)?;
        write(self.source.tokenizer.name(), self.source.tokenizer.bytes())?;
        save(&tensors, &folder.join("model.safetensors"))?;
        write("encoder.toml", toml::to_string(&self.manifest)?.as_bytes())
    }
}

/// Cuts a flat variable into its named tensors.
fn insert_parts(tensors: &mut HashMap<String, Tensor>, flat: &Tensor, parts: &[(String, Vec<usize>)]) -> Result<()> {
    let mut start = 0;
    for (name, shape) in parts {
        let len = shape.iter().product();
        tensors.insert(name.clone(), flat.narrow(0, start, len)?.reshape(&shape[..])?);
        start += len;
    }
    Ok(())
}

fn save(tensors: &HashMap<String, Tensor>, path: &Path) -> Result<()> {
    write_atomically(path, |path| Ok(candle_core::safetensors::save(tensors, path)?))
}

/// Has `write` make a neighbouring file, then renames it to `path`, so that a kill leaves the old file or the new one.
pub fn write_atomically(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let attempt = || {
        write(&partial)?;
        fs::OpenOptions::new().write(true).open(&partial)?.sync_all()?;
        anyhow::Ok(fs::rename(&partial, path)?)
    };
    attempt().with_context(|| format!("can't write {}", path.display()))
}
