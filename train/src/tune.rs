//! `fsner-train tune`: fine-tuning an encoder on a few examples by normalised prototypes, and a table for the result.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::Device;
use fsner::{EncoderChoice, Learner, Method, Profile};

use crate::data::corpus::Corpus;
use crate::model::Encoder;
use crate::recipe::Recipe;
use crate::run;

const RECIPE: &str = include_str!("../../models/recipes/tune.toml");

#[derive(clap::Args)]
pub struct Options {
    /// Examples, in any format that `fsner learn` reads
    #[arg(required = true)]
    examples: Vec<PathBuf>,
    /// The encoder to start from, such as a folder of roberta-base
    #[arg(long, value_name = "DIR")]
    base: PathBuf,
    /// The folder for the encoder, and for its table.fsner
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Train by plain prototypes, for comparison
    #[arg(long)]
    plain: bool,
    /// The length of the run [default: 60000]
    #[arg(long, value_name = "N")]
    words: Option<u32>,
}

fn recipe_for(options: &Options, device: &Device) -> Result<Recipe> {
    let mut keys: toml::Table = toml::from_str(RECIPE)?;
    keys.extend(options.words.map(|words| ("words".into(), words.into())));
    keys.insert("layers".into(), vec![Encoder::open(&options.base, device)?.config.layers as u32].into());
    if options.plain {
        keys["method"]["prototypes"]["normalise"] = "nothing".into();
    }
    Recipe::parse(&keys.to_string(), Path::new("."))
}

pub fn run(options: &Options, device: &Device) -> Result<()> {
    let Options { base, output, .. } = options;
    let examples = options.examples.iter().map(fsner::read_examples).collect::<Result<Vec<_>, _>>()?.concat();
    let (recipe, data) = (recipe_for(options, device)?, tempfile::tempdir().context("can't make a temporary folder")?);
    let corpus = Corpus::of(&examples);
    ensure!(!corpus.labels.is_empty(), "nothing is marked in the examples");
    corpus.write(&Vec::from_iter(0..corpus.examples.len()), &data.path().join("examples.jsonl"))?;
    run::run(
        &recipe,
        &run::Folders { base, adapter: None, data: data.path(), output, teacher: None, teacher_cache: None },
        device,
    )?;

    let (encoder, path) = (EncoderChoice::Folder { path: output.clone(), name: None }, output.join("table.fsner"));
    let learner = Learner::new().method(Method::Prototype).profile(Profile::Prose).encoder(encoder);
    let (table, report) = learner.learn(&examples).context("the encoder is written, but not its table")?;
    report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    table.save(&path)?;
    eprintln!("wrote the table; to run it: fsner tag {} --encoder {}", path.display(), output.display());
    Ok(())
}
