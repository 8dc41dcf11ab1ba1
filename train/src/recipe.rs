//! Recipes: the TOML files that describe a run. `docs/training.md` describes every key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::data::corpus::read_text;
use crate::kernels::matmul::Precision;
use crate::methods::{metnet, prototypes, tagging};
use crate::model::prune::Pruning;
use crate::range::check_range;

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
    /// The same for the word embeddings.
    #[serde(default)]
    pub embedding_rate: f32,
    #[serde(default)]
    pub schedule: Schedule,
    /// How many batches a step averages. Each may have a thread of its own.
    #[serde(default = "default_batches")]
    pub batches: u64,
    /// Trains low-rank adapters in place of the layers' matrices.
    pub adapter_rank: Option<usize>,
    pub prune: Option<Pruning>,
    /// Files of names for labels.
    #[serde(default)]
    pub names: Files,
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
    /// A file of examples to score episodes from, in place of held-out texts. It is in the data folder.
    pub dev: Option<PathBuf>,
    pub method: Method,
    #[serde(rename = "corpus", default)]
    pub corpora: Vec<Source>,
    /// Files of more `[[corpus]]` tables.
    #[serde(rename = "corpora", default)]
    shared_corpora: Files,
    /// The recipe's own folder.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The keys that decide each step, as TOML.
    #[serde(skip)]
    pub course: String,
}

/// A path or a list of paths, from the recipe's folder.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a file's name, or a list of them")]
pub enum Files {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

impl Default for Files {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Files {
    pub fn under(&self, folder: &Path) -> Vec<PathBuf> {
        match self {
            Self::One(path) => vec![folder.join(path)],
            Self::Many(paths) => paths.iter().map(|path| folder.join(path)).collect(),
        }
    }
}

/// How the learning rate changes.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// It rises over the first 5% of the run, then falls in a line to 0.
    #[default]
    Linear,
    /// It rises for 100 steps, and from step 1,000 falls with the step's root. The result is an average of recent
    /// weights. Nothing depends on the run's length, so a finished run can go on.
    Averaged,
}

impl Schedule {
    /// The share of the peak rate at `step`, with the share `done` of the run's words seen.
    pub fn share(self, step: u64, done: f32) -> f32 {
        match self {
            Self::Linear => (done / 0.05).min((1.0 - done) / 0.95).max(0.0),
            Self::Averaged => (step as f32 / 100.0).min((1000.0 / step as f32).sqrt()).min(1.0),
        }
    }
}

fn default_batches() -> u64 {
    1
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SharedCorpora {
    corpus: Vec<Source>,
}

/// One `[[corpus]]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// A file of examples, from the data folder.
    pub path: Option<PathBuf>,
    /// Or a file of grammars, from the recipe's folder.
    pub grammars: Option<PathBuf>,
    /// For those grammars to borrow from: a list of people's names, from the data folder.
    pub name_list: Option<PathBuf>,
    /// How often it is drawn from, beside the others.
    #[serde(default = "one")]
    pub weight: f64,
    /// Corpora that name the same label set share a head.
    pub label_set: Option<String>,
    /// Whether the set's other labels may occur here unmarked.
    #[serde(default)]
    pub partial: bool,
    /// Whether a text may be marked for only some of the labels that occur in it.
    #[serde(default)]
    pub incomplete: bool,
    /// Broader labels, each with the labels it covers. A final `*` stands for any ending.
    #[serde(default)]
    pub coarse: BTreeMap<String, Vec<String>>,
    /// Keeps every nth text out of training.
    pub hold_out_every: Option<usize>,
    /// Keeps these labels out of training, with every text that holds one.
    #[serde(default)]
    pub hold_out_labels: Vec<String>,
}

impl Recipe {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&read_text(path)?, path.parent().unwrap_or(path));
        read().with_context(|| format!("the recipe {}", path.display()))
    }

    /// `folder` is where the files that it names are.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let (mut recipe, mut keys): (Self, toml::Table) = (toml::from_str(text)?, toml::from_str(text)?);
        recipe.folder = folder.to_owned();
        for (number, path) in recipe.shared_corpora.under(folder).into_iter().enumerate() {
            let text = read_text(&path)?;
            let shared: SharedCorpora = toml::from_str(&text).with_context(|| path.display().to_string())?;
            recipe.corpora.extend(shared.corpus);
            keys.insert("corpora".to_owned() + &"+".repeat(number), toml::from_str::<toml::Table>(&text)?.into());
        }
        keys.remove("checkpoint_words");
        if recipe.schedule == Schedule::Averaged {
            keys.remove("words");
        }
        recipe.course = keys.to_string();
        check_range("batches", recipe.batches, [1, 256])?;
        check_range("adapter_rank", recipe.adapter_rank.unwrap_or(1), [1, 1024])?;
        ensure!(!recipe.name.is_empty(), "`name` is empty");
        ensure!(recipe.checkpoint_words > 0, "`checkpoint_words` is 0");
        check_range("rate", recipe.rate, [0.0, 1.0])?;
        check_range("head_rate", recipe.head_rate, [0.0, 1.0])?;
        check_range("embedding_rate", recipe.embedding_rate, [0.0, 1.0])?;
        let reshapes = recipe.prune.is_some() || recipe.embedding_rate > 0.0;
        ensure!(!(reshapes && recipe.adapter_rank.is_some()), "an adapter can't hold `prune` or `embedding_rate`");
        ensure!(!recipe.corpora.is_empty(), "there is no [[corpus]]");
        for (source, number) in recipe.corpora.iter().zip(1..) {
            source.check().with_context(|| format!("corpus {number}"))?;
        }
        match &recipe.method {
            Method::Tagging(settings) => settings.check()?,
            Method::Prototypes(settings) => settings.check()?,
            Method::Metnet(settings) => settings.check()?,
        }
        Ok(recipe)
    }
}

impl Source {
    fn check(&self) -> Result<()> {
        ensure!(self.path.is_some() != self.grammars.is_some(), "give either `path` or `grammars`");
        ensure!(self.weight > 0.0 && self.weight.is_finite(), "`weight` is {}, and must be above 0", self.weight);
        ensure!(self.name_list.is_none() || self.grammars.is_some(), "`name_list` is for `grammars`");
        ensure!(self.hold_out_every != Some(0), "`hold_out_every` is 0");
        ensure!(!self.partial || self.label_set.is_some(), "`partial` needs a `label_set` to be part of");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recipes_of_the_papers_methods_are_read() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../models/recipes/inter");
        let entries = [folder.join("minilm"), folder].into_iter().flat_map(|folder| folder.read_dir().unwrap());
        for path in entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
            assert!(Recipe::read(&path).unwrap().dev.is_some(), "{} is not chosen on a dev split", path.display());
        }
    }
}
