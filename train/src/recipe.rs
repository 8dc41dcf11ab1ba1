//! What does a run do? `docs/training.md` describes every key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::kernels::matmul::Precision;
use crate::methods::{metnet, prototypes, tagging};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The name of the encoder that the run makes.
    pub name: String,
    #[serde(default)]
    pub seed: u64,
    /// The run ends when it has seen this many words.
    pub words: u64,
    /// The encoder's peak learning rate. At 0 it is frozen.
    pub rate: f32,
    /// The same for what the method puts on top of it.
    #[serde(default = "default_head_rate")]
    pub head_rate: f32,
    /// By default the base's own.
    pub layers: Option<Vec<usize>>,
    pub fast_layers: Option<Vec<usize>>,
    /// Whether to add a letter-case input.
    #[serde(default)]
    pub case: bool,
    #[serde(default)]
    pub precision: Precision,
    #[serde(default = "default_checkpoint_words")]
    pub checkpoint_words: u64,
    pub method: Method,
    #[serde(rename = "corpus")]
    pub corpora: Vec<Source>,
    /// The recipe's own folder.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The recipe as it was written.
    #[serde(skip)]
    pub text: String,
}

fn default_head_rate() -> f32 {
    2e-3
}

fn default_checkpoint_words() -> u64 {
    250_000
}

fn one() -> f64 {
    1.0
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Tagging(tagging::Settings),
    Prototypes(prototypes::Settings),
    Metnet(metnet::Settings),
}

/// One `[[corpus]]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// A file of examples, from the data folder.
    pub path: Option<PathBuf>,
    /// Or a file of grammars, from the recipe's folder.
    pub grammars: Option<PathBuf>,
    /// How often it is drawn from, beside the others.
    #[serde(default = "one")]
    pub weight: f64,
    /// Corpora that name the same label set share a head.
    pub label_set: Option<String>,
    /// Whether the set's other labels may occur here unmarked.
    #[serde(default)]
    pub partial: bool,
    /// Broader labels, each with the labels it covers. A final `*` stands for any ending.
    #[serde(default)]
    pub coarse: BTreeMap<String, Vec<String>>,
    /// Keeps every nth text out of training.
    pub hold_out_every: Option<usize>,
    /// Keeps these labels out of training, with every text that holds one.
    #[serde(default)]
    pub hold_out_labels: Vec<String>,
}

/// Refuses a value that is outside `range`, or not a number.
pub fn check_range<T: PartialOrd + std::fmt::Display>(key: &str, value: T, [least, most]: [T; 2]) -> Result<()> {
    ensure!(least <= value && value <= most, "`{key}` is {value}, and must be from {least} to {most}");
    Ok(())
}

impl Recipe {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let recipe = Self::parse(&std::fs::read_to_string(path)?)?;
            anyhow::Ok(Self { folder: path.parent().unwrap_or(path).to_owned(), ..recipe })
        };
        read().with_context(|| format!("the recipe {}", path.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let recipe = Self { text: text.to_owned(), ..toml::from_str(text)? };
        ensure!(!recipe.name.is_empty(), "`name` is empty");
        ensure!(recipe.checkpoint_words > 0, "`checkpoint_words` is 0");
        check_range("rate", recipe.rate, [0.0, 1.0])?;
        check_range("head_rate", recipe.head_rate, [0.0, 1.0])?;
        ensure!(!recipe.corpora.is_empty(), "there is no [[corpus]]");
        for (source, number) in recipe.corpora.iter().zip(1..) {
            source.check().with_context(|| format!("corpus {number}"))?;
        }
        match &recipe.method {
            Method::Tagging(settings) => settings.check()?,
            Method::Prototypes(_) => {}
            Method::Metnet(settings) => settings.check()?,
        }
        Ok(recipe)
    }
}

impl Source {
    fn check(&self) -> Result<()> {
        ensure!(self.path.is_some() != self.grammars.is_some(), "give either `path` or `grammars`");
        ensure!(self.weight > 0.0 && self.weight.is_finite(), "`weight` is {}, and must be above 0", self.weight);
        ensure!(self.hold_out_every != Some(0), "`hold_out_every` is 0");
        ensure!(!self.partial || self.label_set.is_some(), "`partial` needs a `label_set` to be part of");
        Ok(())
    }
}
