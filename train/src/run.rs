//! How does a recipe become an encoder, even if the run is killed on the way?

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use fastrand::Rng;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::data::{self, Part};
use crate::methods::metnet::Metnet;
use crate::methods::prototypes::Prototypes;
use crate::methods::{Objective, tagging::Tagging};
use crate::model::{Encoder, Manifest, write_atomically};
use crate::optimizer::Optimizer;
use crate::recipe::{Method, Recipe};

/// The share of a run over which the learning rate rises. It then falls in a line to 0.
const WARM_UP: f32 = 0.05;
const REPORT_EVERY: Duration = Duration::from_secs(15);

/// Trains the encoder in `base` as `recipe` says, and writes the result to `out`, where it keeps a checkpoint
/// until then.
pub fn run(recipe: &Recipe, base: &Path, data: &Path, out: &Path, device: &Device) -> Result<()> {
    let open = || {
        let mut encoder = Encoder::open(base, device)?;
        encoder.precision = recipe.precision;
        anyhow::Ok(encoder)
    };
    let mut encoder = open()?;
    if recipe.case {
        encoder.see_case()?;
    }
    let manifest = manifest_for(recipe, &encoder)?;
    let parts = data::trainable(data::load(recipe, data)?)?;
    let identity = identity(recipe, &parts, &encoder)?;
    let objective: Box<dyn Objective> = match &recipe.method {
        Method::Tagging(settings) => Box::new(Tagging::new(settings, parts, &manifest, &encoder, open)?),
        Method::Prototypes(settings) => Box::new(Prototypes::new(settings, parts, &manifest)?),
        Method::Metnet(settings) => Box::new(Metnet::new(settings, parts, &manifest, &encoder, recipe.seed)?),
    };
    let mut optimizer = Optimizer::default();
    optimizer.add(objective.variables(), recipe.head_rate)?;
    if recipe.rate > 0.0 {
        optimizer.add(encoder.variables(), recipe.rate)?;
    } else {
        encoder.freeze();
    }
    std::fs::create_dir_all(out).with_context(|| format!("can't create {}", out.display()))?;
    ensure!(out.canonicalize()? != base.canonicalize()?, "the output folder is the base encoder's own");

    let checkpoint = Checkpoint { path: out.join("checkpoint.safetensors"), identity };
    let progress = checkpoint.restore(&optimizer, device)?;
    train(recipe, &encoder, &*objective, &optimizer, &checkpoint, progress)?;
    encoder.export(out, &manifest, objective.exports()?)?;
    if checkpoint.path.exists() {
        std::fs::remove_file(&checkpoint.path)
            .with_context(|| format!("can't remove {}", checkpoint.path.display()))?;
    }
    eprintln!("wrote the encoder {} to {}", manifest.name, out.display());
    Ok(())
}

fn manifest_for(recipe: &Recipe, encoder: &Encoder) -> Result<Manifest> {
    let base = encoder.manifest.clone();
    let manifest = Manifest {
        name: recipe.name.clone(),
        layers: recipe.layers.clone().unwrap_or(base.layers),
        fast_layers: recipe.fast_layers.clone().unwrap_or(base.fast_layers),
        ..base
    };
    manifest.check(&encoder.config).context("the recipe")?;
    Ok(manifest)
}

/// A hash of all that decides a run's course, so that it never resumes from another run's checkpoint.
fn identity(recipe: &Recipe, parts: &[Part], encoder: &Encoder) -> Result<u64> {
    let mut hash = Xxh3::new();
    hash.update(recipe.text.as_bytes());
    for example in parts.iter().flat_map(|part| &part.corpus.examples) {
        hash.update(example.text.as_bytes());
        let marks = example.marks.iter().flat_map(|mark| [mark.bytes.start, mark.bytes.end, mark.label]);
        marks.for_each(|number| hash.update(&(number as u64).to_le_bytes()));
    }
    for (_, weights) in encoder.variables() {
        let weights = weights.flatten_all()?.to_vec1::<f32>()?;
        hash.update(&weights.iter().flat_map(|weight| weight.to_le_bytes()).collect::<Vec<_>>());
    }
    Ok(hash.digest())
}

#[derive(Clone, Copy, Default)]
struct Progress {
    steps: u64,
    words: u64,
}

fn train(
    recipe: &Recipe,
    encoder: &Encoder,
    objective: &dyn Objective,
    optimizer: &Optimizer,
    checkpoint: &Checkpoint,
    mut progress: Progress,
) -> Result<()> {
    let (mut saved, mut reported) = (progress, progress);
    let (mut reported_at, mut loss_sum) = (Instant::now(), 0.0);
    while progress.words < recipe.words {
        let step = progress.steps + 1;
        let failure = || match saved.steps {
            0 => format!("step {step} failed, before the first checkpoint"),
            kept => format!("step {step} failed; the checkpoint of step {kept} is kept"),
        };
        let mut rng = Rng::with_seed(xxh3_64_with_seed(&step.to_le_bytes(), recipe.seed));
        let (loss, words) = objective.loss(encoder, &mut rng).with_context(failure)?;
        let value = loss.to_scalar::<f32>()?;
        ensure!(value.is_finite(), "{}: the loss is {value}; a lower `rate` or `head_rate` may help", failure());
        let gradients = loss.backward()?;
        // Weights are saved only once a loss has shown them to be sound.
        if progress.words - saved.words >= recipe.checkpoint_words {
            checkpoint.save(optimizer, progress)?;
            saved = progress;
        }
        let done = (progress.words as f32 + words as f32 / 2.0) / recipe.words as f32;
        let share = (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP)).max(0.0);
        optimizer
            .step(&gradients, step, share)
            .with_context(|| format!("step {step} failed; the last checkpoint is kept"))?;
        progress = Progress { steps: step, words: progress.words + words.max(1) as u64 };

        loss_sum += value;
        if reported_at.elapsed() >= REPORT_EVERY || progress.words >= recipe.words {
            let speed = (progress.words - reported.words) as f32 / reported_at.elapsed().as_secs_f32();
            let loss = loss_sum / (progress.steps - reported.steps) as f32;
            let minutes = recipe.words.saturating_sub(progress.words) as f32 / speed / 60.0;
            let (words, all) = (progress.words, recipe.words);
            eprintln!("step {step}  words {words}/{all}  loss {loss:.4}  {speed:.0} words/s  {minutes:.1} min left");
            (reported, reported_at, loss_sum) = (progress, Instant::now(), 0.0);
        }
    }
    Ok(())
}

/// One file with the weights, the optimizer's moments and the step. A step's chances come from its number alone.
struct Checkpoint {
    path: PathBuf,
    identity: u64,
}

impl Checkpoint {
    fn save(&self, optimizer: &Optimizer, progress: Progress) -> Result<()> {
        let mut tensors: HashMap<_, _> =
            optimizer.state().map(|(name, var)| (name, var.as_detached_tensor())).collect();
        let numbers = [self.identity, progress.steps, progress.words].map(u64::cast_signed);
        tensors.insert("progress".to_owned(), Tensor::new(&numbers, &Device::Cpu)?);
        write_atomically(&self.path, |path| Ok(candle_core::safetensors::save(&tensors, path)?))
    }

    /// Puts back what was saved, if anything was.
    fn restore(&self, optimizer: &Optimizer, device: &Device) -> Result<Progress> {
        if !self.path.exists() {
            return Ok(Progress::default());
        }
        let attempt = || {
            let tensors = candle_core::safetensors::load(&self.path, device)?;
            let stored = |name: &str| tensors.get(name).with_context(|| format!("it has no tensor {name}"));
            let numbers: Vec<u64> = stored("progress")?.to_vec1()?.into_iter().map(i64::cast_unsigned).collect();
            let same = numbers.len() == 3 && numbers[0] == self.identity;
            ensure!(same, "it is from another recipe, corpus or base encoder");
            optimizer.state().try_for_each(|(name, var)| anyhow::Ok(var.set(stored(&name)?)?))?;
            eprintln!("resuming after step {}", numbers[1]);
            Ok(Progress { steps: numbers[1], words: numbers[2] })
        };
        attempt().with_context(|| format!("can't resume from {}; delete it to start again", self.path.display()))
    }
}
