//! An encoder's folder: finding its files, and their fingerprint.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::config::Config;
use super::manifest::Manifest;
use super::names::{EMBEDDINGS_FILE, WORDS};
use super::snapshot::Snapshot;
use super::tensors::Tensors;
use crate::encoder::input::tokenizer::TokenizerFile;
use crate::encoder::places;
use crate::error::fail;
use crate::table::EncoderId;
use crate::{Error, Result, Speed};

/// The weights, in one of the two forms that a folder may have.
#[expect(clippy::large_enum_variant, reason = "there is one for each encoder, and only while it loads")]
pub(crate) enum Stored {
    Tensors(Config, Tensors),
    Onnx(Vec<u8>),
}

impl Stored {
    /// An ONNX file does not say.
    fn num_layers(&self) -> usize {
        if let Self::Tensors(config, _) = self { config.num_layers } else { 0 }
    }

    fn max_window(&self) -> usize {
        if let Self::Tensors(config, _) = self { config.max_window() } else { 512 }
    }
}

/// An encoder's files, checked but not yet loaded.
pub(crate) struct Folder {
    pub name: String,
    pub fingerprint: [u8; 32],
    pub tokenizer: TokenizerFile,
    pub stored: Stored,
    pub manifest: Manifest,
    /// Whether it was found among the installed ones, and so is mapped as the library is.
    pub is_installed: bool,
}

impl Folder {
    /// `path` is a folder, or an ONNX file with `tokenizer.json` beside it or one folder up.
    pub fn open(path: &Path) -> Result<Self> {
        let read = |path: &Path| std::fs::read(path).map_err(|cause| Error::io("read", path, cause));
        let (folder, weights) = locate(path)?;
        let manifest = folder.join("encoder.toml");
        let manifest = if manifest.exists() { read(&manifest)? } else { Vec::new() };
        let tokenizer = TokenizerFile::read(&folder)?;
        let mut hasher = blake3::Hasher::new();
        let mut take_in = |bytes: &[u8]| _ = hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
        take_in(&manifest);
        take_in(tokenizer.bytes());
        let stored = if weights.extension().is_some_and(|ending| ending == "onnx") {
            let graph = read(&weights)?;
            take_in(&graph);
            Stored::Onnx(graph)
        } else {
            let config = read(&folder.join("config.json"))?;
            take_in(&config);
            let mut open = |path: &Path| {
                let file = File::open(path).map_err(|cause| Error::io("read", path, cause))?;
                hasher.update_reader(&file).map_err(|cause| Error::io("read", path, cause))?;
                Tensors::from_file(file)
            };
            let (config, mut tensors) = (Config::parse(&config)?, open(&weights)?);
            if !tensors.has(WORDS) && folder.join(EMBEDDINGS_FILE).exists() {
                tensors = tensors.over(open(&folder.join(EMBEDDINGS_FILE))?);
            }
            Stored::Tensors(config, tensors)
        };
        Self::new(default_name(&folder), *hasher.finalize().as_bytes(), &manifest, tokenizer, stored)
    }

    /// The installed folder of a table's encoder.
    pub fn installed(id: &EncoderId) -> Result<Self> {
        let Some(path) = places::encoder(id) else {
            let commit = id.commit.iter().map(|commit| format!(" at commit {}", commit.escape_debug()));
            let (commit, advice) = (String::from_iter(commit), places::advice(id));
            fail!(
                EncoderMissing,
                "the table was made with the encoder {id}{commit}; give that encoder's folder{advice}"
            );
        };
        Self::open_installed(&path)
    }

    pub fn open_installed(path: &Path) -> Result<Self> {
        Ok(Self { is_installed: true, ..Self::open(path).map_err(|error| error.at(path.display()))? })
    }

    pub fn new(
        name: String,
        fingerprint: [u8; 32],
        manifest: &[u8],
        tokenizer: TokenizerFile,
        stored: Stored,
    ) -> Result<Self> {
        let manifest = Manifest::parse(manifest, stored.num_layers(), stored.max_window());
        let manifest = manifest.map_err(|error| error.at("encoder.toml"))?;
        let name = if manifest.name.is_empty() { name } else { manifest.name.clone() };
        Ok(Self { name, fingerprint, tokenizer, stored, manifest, is_installed: false })
    }

    /// The layers, counted from 1, whose outputs are averaged.
    pub fn layers(&self, speed: Speed) -> Result<Vec<usize>> {
        let Stored::Tensors(Config { num_layers, .. }, _) = self.stored else {
            return match speed {
                Speed::Accurate | Speed::Best => Ok(Vec::new()),
                Speed::Fast => fail!(Options, "an ONNX file has no early exit, so it cannot be used at speed fast"),
            };
        };
        let layers = match (speed, &self.manifest.fast_layers[..]) {
            (Speed::Accurate | Speed::Best, _) => self.manifest.layers.clone(),
            (Speed::Fast, []) => vec![num_layers.div_ceil(2)],
            (Speed::Fast, layers) => layers.to_vec(),
        };
        Manifest::check_layers(&layers, num_layers).map_err(|error| error.at("encoder.toml"))?;
        Ok(layers)
    }

    /// The most subwords that the encoder sees at once, control tokens included.
    pub fn window(&self) -> Result<usize> {
        self.manifest.check_window(self.stored.max_window()).map(|()| self.manifest.window)
    }
}

/// The fingerprint, in hex, that a table would record for the encoder at `path`.
pub fn fingerprint_of(path: &Path) -> Result<String> {
    let folder = Folder::open(path).map_err(|error| error.at(path.display()))?;
    Ok(blake3::Hash::from_bytes(folder.fingerprint).to_hex().to_string())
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
    if let Some(snapshot) = Snapshot::at(folder) {
        return snapshot.name;
    }
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
