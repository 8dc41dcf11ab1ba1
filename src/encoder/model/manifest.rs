//! `encoder.toml`, the manifest of an encoder's folder.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::encoder::priors::ScoreCalibration;
use crate::error::fail;
use crate::{Error, ErrorKind, Result};

/// The latest `format` that this release reads. Format 2 adds `calibration`, and a file for the word embeddings.
/// Format 3 adds `unigram.bin`, and product-quantised word embeddings.
const FORMAT: u32 = 3;
const DEFAULT_WINDOW: usize = 128;
/// Room for three tokens of the most subwords, so that a window can always move on.
const MIN_WINDOW: usize = 64;

/// A manifest, with defaults for what its file leaves out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Manifest {
    /// The version of the folder's format.
    pub format: u32,
    /// What tables call the encoder. If it is empty, they take the folder's name.
    pub name: String,
    /// The layers, counted from 1, whose outputs are averaged.
    pub layers: Vec<usize>,
    /// The same for the early exit, if one was trained.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fast_layers: Vec<usize>,
    /// The most subwords that are encoded at once, control tokens included.
    pub window: usize,
    /// Of the scores of the `fitted` method on prose.
    pub calibration: Option<ScoreCalibration>,
}

/// What the file states.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stated {
    format: u32,
    name: Option<String>,
    layers: Option<Vec<usize>>,
    fast_layers: Option<Vec<usize>>,
    window: Option<usize>,
    calibration: Option<ScoreCalibration>,
}

impl Manifest {
    /// Reads the manifest of a model with these sizes. `bytes` is empty for a folder from Hugging Face, which has none.
    pub fn parse(bytes: &[u8], num_layers: usize, max_window: usize) -> Result<Self> {
        let invalid = |cause: toml::de::Error| Error::new(ErrorKind::Encoder, cause.to_string());
        // The format comes first: a later one may have keys that are unknown here.
        let table: toml::Table = toml::from_slice(bytes).map_err(invalid)?;
        if let Some(format) = table.get("format").and_then(toml::Value::as_integer).filter(|&n| n > i64::from(FORMAT)) {
            fail!(Encoder, "it is of format {format}, and this release reads up to {FORMAT}; update fsner");
        }
        let stated: Stated =
            if bytes.is_empty() { Stated::default() } else { toml::from_slice(bytes).map_err(invalid)? };
        let pairs = stated.calibration.iter().flat_map(|scaling| [Some(scaling.examples), scaling.names]);
        if pairs.flatten().any(|[slope, shift]| !(slope > 0.0 && slope < 100.0 && shift.abs() < 100.0)) {
            fail!(Encoder, "a calibration is a slope from 0 to 100, and a shift from -100 to 100");
        }
        Ok(Self {
            format: stated.format.max(1),
            calibration: stated.calibration,
            name: stated.name.unwrap_or_default(),
            layers: stated.layers.unwrap_or_else(|| (num_layers.max(4) - 3..=num_layers).collect()),
            fast_layers: stated.fast_layers.unwrap_or_default(),
            window: stated.window.unwrap_or(DEFAULT_WINDOW.min(max_window)),
        })
    }

    /// Changes the manifest of the folder `path` to format 2 unless it is later, and in any other way.
    pub fn update(path: &Path, change: impl FnOnce(&mut toml::Table)) -> Result<()> {
        let path = path.join("encoder.toml");
        let bytes = if path.exists() { std::fs::read(&path) } else { Ok(Vec::new()) };
        let table = toml::from_slice(&bytes.map_err(|cause| Error::io("read", &path, cause))?);
        let mut table: toml::Table = table.map_err(|cause| Error::io("read", &path, cause))?;
        let format = table.get("format").and_then(toml::Value::as_integer).unwrap_or_default();
        table.insert("format".into(), format.max(2).into());
        change(&mut table);
        crate::util::fs::replace(&path, table.to_string().as_bytes())
    }

    /// The layers of the full exit, then those of the early one if there is one.
    pub fn exits(&self) -> Vec<&[usize]> {
        let early = Some(&self.fast_layers[..]).filter(|layers| !layers.is_empty() && *layers != self.layers);
        [&self.layers[..]].into_iter().chain(early).collect()
    }

    /// Checks all of it against a model with these sizes.
    pub fn check(&self, num_layers: usize, max_window: usize) -> Result<()> {
        self.exits().iter().try_for_each(|layers| Self::check_layers(layers, num_layers))?;
        self.check_window(max_window)
    }

    pub(super) fn check_layers(layers: &[usize], num_layers: usize) -> Result<()> {
        if layers.is_empty() || layers.iter().any(|layer| !(1..=num_layers).contains(layer)) {
            fail!(Encoder, "the layers {layers:?} must be some of 1 to {num_layers}");
        }
        Ok(())
    }

    pub(super) fn check_window(&self, max: usize) -> Result<()> {
        if !(MIN_WINDOW..=max).contains(&self.window) {
            fail!(Encoder, "a window of {} subwords is not between {MIN_WINDOW} and the model's {max}", self.window);
        }
        Ok(())
    }
}
