//! How should an engine run?

use std::path::PathBuf;

use crate::error::fail;
use crate::{Precision, Result};

const MAX_THREADS: usize = 1024;

/// Settings for an [`Engine`](crate::Engine), and for the encoder while learning.
#[derive(Clone, Debug)]
pub struct Options {
    threads: Option<usize>,
    pub(crate) encoder: Option<PathBuf>,
    pub(crate) runtime: Option<PathBuf>,
    pub(crate) precision: Precision,
    pub(crate) cache: bool,
    pub(crate) min_score: f32,
}

impl Default for Options {
    fn default() -> Self {
        Self { threads: None, encoder: None, runtime: None, precision: Precision::Auto, cache: true, min_score: 0.0 }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most encoder sessions, and the threads of each stream. The default is the number of cores that the process
    /// may use, within its container's CPU limit.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// The folder (or ONNX file) of the table's encoder, if that is not the built-in one.
    pub fn encoder(mut self, path: impl Into<PathBuf>) -> Self {
        self.encoder = Some(path.into());
        self
    }

    /// The ONNX Runtime library, or its folder. A process loads one, the first time that it needs one.
    pub fn runtime(mut self, path: impl Into<PathBuf>) -> Self {
        self.runtime = Some(path.into());
        self
    }

    /// The encoder's arithmetic on a CPU.
    pub fn precision(mut self, precision: Precision) -> Self {
        self.precision = precision;
        self
    }

    /// Whether to remember recent answers, in a few megabytes for each thread. It never changes a result. Default: on.
    pub fn cache(mut self, cache: bool) -> Self {
        self.cache = cache;
        self
    }

    /// Leaves out spans that score less than this, from 0 (the default) to 1.
    pub fn min_score(mut self, score: f32) -> Self {
        self.min_score = score;
        self
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(threads) = self.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            fail!(Options, "the number of threads must be from 1 to {MAX_THREADS}, not {threads}");
        }
        if !(0.0..=1.0).contains(&self.min_score) {
            fail!(Options, "the minimum score must be from 0 to 1, not {}", self.min_score);
        }
        Ok(())
    }
}
