//! Distillation of a teacher's token vectors.
//!
//! A token is the engine's, whatever the subwords, so the teacher may have another tokenizer. Both sides are compared
//! as the engine's learner sees them: less the mean of the sentences at hand, and at length 1.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::{Tensor, Var};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::{centred, normalised};
use crate::model::{Encoder, stretch};

pub struct Teacher {
    encoder: Encoder,
    /// A hash of its weights, which keeps its vectors apart from another teacher's in the cache.
    pub identity: u64,
    cache: Option<PathBuf>,
    /// [student's hidden, teacher's hidden]. It is trained, and not exported.
    pub projection: Var,
}

/// Each row less the mean row, at length 1.
fn standardised(vectors: &Tensor) -> Result<Tensor> {
    let tokens = vectors.dim(0)?;
    let mean = Tensor::full((tokens as f32).recip(), (1, tokens), vectors.device())?.matmul(vectors)?;
    normalised(&centred(vectors, &mean)?)
}

impl Teacher {
    /// With a `cache` folder, each group of sentences is encoded once, for this run and later ones.
    pub fn open(folder: &Path, cache: Option<&Path>, student: &Encoder) -> Result<Self> {
        let mut encoder = Encoder::open(folder, student.device())?;
        let identity = encoder.identity()?;
        encoder.precision = student.precision;
        encoder.adapt(0, 0)?;
        encoder.freeze();
        if let Some(cache) = cache {
            fs::create_dir_all(cache).with_context(|| format!("can't create {}", cache.display()))?;
        }
        let (inputs, outputs) = (student.config.hidden_size, encoder.config.hidden_size);
        let mut rng = fastrand::Rng::with_seed(0);
        let weights = (0..inputs * outputs).map(|_| (rng.f32() - 0.5) / (inputs as f32).sqrt());
        let projection = Var::from_vec(weights.collect(), (inputs, outputs), student.device())?;
        Ok(Self { encoder, identity, cache: cache.map(Path::to_owned), projection })
    }

    /// The standardised vectors of the `tokens` tokens of `sentences`, each row scaled to fill a signed byte.
    fn encode(&self, sentences: &[String], tokens: usize) -> Result<Vec<u8>> {
        let mut texts = Vec::new();
        for sentence in sentences {
            // A sentence that fits the student's window may have more of the teacher's subwords than fit its own.
            let (whole, mut done) = (self.encoder.subwords.pieces(sentence)?, 0);
            while done < whole.bytes.len() {
                let part = stretch(&whole, done, self.encoder.config.positions);
                done += part.bytes.len();
                texts.push(part);
            }
        }
        let vectors = self.encoder.forward(&Vec::from_iter(&texts), &[&self.encoder.manifest.layers])?.remove(0);
        ensure!(vectors.dim(0)? == tokens, "the teacher and the student split {sentences:?} differently");
        let quantised = |row: Vec<f32>| {
            let scale = 127.0 / row.iter().fold(1e-9, |max, x| x.abs().max(max));
            row.into_iter().map(move |x| ((x * scale).round() as i8).cast_unsigned())
        };
        Ok(standardised(&vectors)?.to_vec2::<f32>()?.into_iter().flat_map(quantised).collect())
    }

    /// [tokens, teacher's hidden], the same with a cache or without.
    fn targets(&self, sentences: &[String], tokens: usize) -> Result<Tensor> {
        let hidden_size = self.encoder.config.hidden_size;
        let key = xxh3_128_with_seed(sentences.join("\0").as_bytes(), self.identity);
        let path = self.cache.as_ref().map(|cache| cache.join(format!("{key:032x}")));
        // A file that a kill cut short is written again.
        let bytes = match path.as_ref().and_then(|path| fs::read(path).ok()) {
            Some(bytes) if bytes.len() == tokens * hidden_size => bytes,
            _ => {
                let bytes = self.encode(sentences, tokens)?;
                if let Some(path) = path {
                    fs::write(&path, &bytes).with_context(|| format!("can't write {}", path.display()))?;
                }
                bytes
            }
        };
        let values = bytes.into_iter().map(|byte| f32::from(byte.cast_signed()));
        normalised(&Tensor::from_vec(values.collect(), (tokens, hidden_size), self.encoder.device())?)
    }

    /// One less the mean cosine of the projected `vectors` and the teacher's, and the mean squared error of the cosines
    /// between all pairs of tokens.
    pub fn losses(&self, vectors: &Tensor, sentences: &[String]) -> Result<[Tensor; 2]> {
        let tokens = vectors.dim(0)?;
        let (student, teacher) = (standardised(vectors)?, self.targets(sentences, tokens)?);
        let cosines = (normalised(&student.matmul(&self.projection)?)? * &teacher)?.sum_all()?;
        let errors = (student.matmul(&student.t()?)? - teacher.matmul(&teacher.t()?)?)?;
        Ok([cosines.affine(-1.0 / tokens as f64, 1.0)?, errors.sqr()?.mean_all()?])
    }
}
