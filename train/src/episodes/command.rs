//! `fsner-train episodes`: its flags and its output.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use candle_core::Device;
use fastrand::Rng;

use super::errors::Errors;
use super::evaluate::{Encoded, Score, Scorer};
use super::sampler::{Sampler, Size};
use super::{Episode, diagnose, official, task};
use crate::data::corpus::Corpus;
use crate::methods::metnet::{self, Tagger};
use crate::methods::prototypes::Normalise;
use crate::model::Encoder;
use crate::recipe::{Method, Recipe};

#[derive(clap::Args)]
pub struct Options {
    /// Examples to draw episodes from, Few-NERD's official episode files, or task folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// An encoder's folder
    #[arg(long, value_name = "DIR")]
    encoder: PathBuf,
    /// Use the encoder's early exit
    #[arg(long)]
    fast: bool,
    /// fitted, named, prototype, plain, margin, or a recipe whose method to use
    #[arg(long, value_delimiter = ',', default_value = "fitted")]
    method: Vec<String>,
    /// Labels and shots, as NxK
    #[arg(long, value_delimiter = ',', default_value = "5x1,5x5,10x1,10x5", value_parser = parse_size)]
    size: Vec<Size>,
    /// Episodes of each size, or at most so many of those that a path gives
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// Decides which episodes are drawn
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Also print each label's prototype length beside its frequency, for the first size
    #[arg(long)]
    lengths: bool,
    /// Also print the errors of each kind, for every 100 marks
    #[arg(long)]
    errors: bool,
}

fn parse_size(text: &str) -> Result<Size, &'static str> {
    let numbers = text.split_once('x').and_then(|(ways, shots)| Some((ways.parse().ok()?, shots.parse().ok()?)));
    numbers.map(|(ways, shots)| Size { ways, shots, queries: shots }).ok_or("expected labels and shots, such as 5x1")
}

fn scorer(method: &str, encoder: &Encoder) -> Result<Scorer> {
    Ok(match method {
        "fitted" => Scorer::Fitted,
        "named" => Scorer::Named,
        "prototype" => Scorer::Prototypes(Normalise::Prototypes),
        "plain" => Scorer::Prototypes(Normalise::Nothing),
        "margin" => Scorer::Metnet(Tagger::new(&metnet::Settings::default(), encoder, 0)?),
        path if Path::new(path).is_file() => {
            let recipe = Recipe::read(Path::new(path))?;
            match &recipe.method {
                Method::Tagging(_) => Scorer::Fitted,
                Method::Prototypes(settings) => Scorer::Prototypes(settings.normalise),
                Method::Metnet(settings) => Scorer::Metnet(Tagger::new(settings, encoder, recipe.seed)?),
            }
        }
        _ => bail!("the method {method} is not fitted, named, prototype, plain, margin or a recipe's file"),
    })
}

/// Episodes of one size, under the name that the table gives them.
type Set = (String, Vec<Episode>);

fn episodes(path: &Path, options: &Options) -> Result<(Corpus, Vec<Set>)> {
    let count = options.count as usize;
    let given = if path.is_dir() { Some(task::read(path, count)?) } else { official::read(path)? };
    if let Some((corpus, mut episodes)) = given {
        episodes.truncate(count);
        return Ok((corpus, vec![(stem(path), episodes)]));
    }
    let corpus = Corpus::read(path)?;
    let draw = |&size: &Size| {
        let (sampler, mut rng) = (Sampler::new(&corpus, size)?, Rng::with_seed(options.seed));
        let episodes = (0..count).map(|_| sampler.draw(&mut rng)).collect::<Result<_>>()?;
        anyhow::Ok((format!("{}:{}x{}", stem(path), size.ways, size.shots), episodes))
    };
    let sets = options.size.iter().map(draw).collect::<Result<_>>().with_context(|| path.display().to_string())?;
    Ok((corpus, sets))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

pub fn run(options: &Options, device: &Device) -> Result<()> {
    let inputs = options.paths.iter().map(|path| episodes(path, options)).collect::<Result<Vec<_>>>()?;
    let encoder = Encoder::open(&options.encoder, device)?;
    let layers = if options.fast { &encoder.manifest.fast_layers } else { &encoder.manifest.layers };
    ensure!(!layers.is_empty(), "the encoder in {} has no early exit", options.encoder.display());
    let scorers = options.method.iter().map(|method| scorer(method, &encoder)).collect::<Result<Vec<_>>>()?;
    let names: Vec<String> = options.method.iter().map(|method| stem(Path::new(method))).collect();

    let if_asked = |columns: [String; 4]| if options.errors { columns.concat() } else { String::new() };
    let kinds = if_asked(Errors::KINDS.map(|kind| format!(" {kind:>8}")));
    println!("{:18} {:26} precision recall     F1 spread{kinds}", "method", "episodes");
    let (mut f1s, mut lengths) = (vec![Vec::new(); scorers.len()], String::new());
    for (corpus, sets) in &inputs {
        let encoded = Encoded::new(&encoder, layers, corpus, sets.iter().flat_map(|(_, episodes)| episodes))?;
        for ((method, scorer), f1s) in names.iter().zip(&scorers).zip(&mut f1s) {
            for (set, episodes) in sets {
                let Score { precision, recall, f1, spread, errors } =
                    encoded.score(scorer, episodes).context(set.clone())?;
                let errors = if_asked(errors.map(|count| format!(" {count:8.1}")));
                println!("{method:18} {set:26} {precision:9.1} {recall:6.1} {f1:6.1} {spread:6.1}{errors}");
                f1s.push(f1);
            }
        }
        if options.lengths {
            lengths += &format!("\n{}", diagnose::prototype_lengths(&encoded, &sets[0].1)?);
        }
    }
    for (method, f1s) in names.iter().zip(f1s).filter(|(_, f1s)| f1s.len() > 1) {
        println!("{method:18} {:26} {:23.1}", "mean", f1s.iter().sum::<f64>() / f1s.len() as f64);
    }
    print!("{lengths}");
    Ok(())
}
