//! The file that a killed run resumes from: the weights, the optimizer's state, the step, and the scores so far.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};

use crate::model::write_atomically;
use crate::optimizer::Optimizer;

/// How far a run has come. A step's random choices come from its number alone.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub steps: u64,
    pub words: u64,
    /// The words at the last checkpoint that was scored.
    pub scored_words: u64,
    /// The held-out F1 of the encoder in the output folder.
    pub best: Option<f64>,
}

pub struct Checkpoint {
    pub path: PathBuf,
    /// A hash of all that decides the run's course.
    pub identity: u64,
}

impl Checkpoint {
    pub fn save(&self, optimizer: &Optimizer, progress: Progress) -> Result<()> {
        let mut tensors: HashMap<_, _> =
            optimizer.state().map(|(name, var)| (name, var.as_detached_tensor())).collect();
        let best = progress.best.unwrap_or(f64::NAN).to_bits();
        let numbers = [self.identity, progress.steps, progress.words, progress.scored_words, best];
        tensors.insert("progress".to_owned(), Tensor::new(&numbers.map(u64::cast_signed), &Device::Cpu)?);
        write_atomically(&self.path, |path| Ok(candle_core::safetensors::save(&tensors, path)?))
    }

    /// Puts back what was saved, if anything was.
    pub fn restore(&self, optimizer: &Optimizer, device: &Device) -> Result<Progress> {
        if !self.path.exists() {
            return Ok(Progress::default());
        }
        let attempt = || {
            let tensors = candle_core::safetensors::load(&self.path, device)?;
            let stored = |name: &str| tensors.get(name).with_context(|| format!("it has no tensor {name}"));
            let numbers: Vec<u64> = stored("progress")?.to_vec1()?.into_iter().map(i64::cast_unsigned).collect();
            let same = numbers.len() == 5 && numbers[0] == self.identity;
            ensure!(same, "it is from another recipe, corpus or base encoder");
            optimizer.state().try_for_each(|(name, var)| anyhow::Ok(var.set(stored(&name)?)?))?;
            eprintln!("resuming after step {}", numbers[1]);
            let best = Some(f64::from_bits(numbers[4])).filter(|best| !best.is_nan());
            Ok(Progress { steps: numbers[1], words: numbers[2], scored_words: numbers[3], best })
        };
        attempt().with_context(|| format!("can't resume from {}; delete it to start again", self.path.display()))
    }
}
