//! The trainable encoder, from texts to token vectors.

mod adapter;
mod codes;
mod folder;
mod fused;
pub mod layer;
pub mod prune;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use candle_core::{DType, Device, Tensor, Var};
use fsner::internal::train::{Manifest, Pieces, Subwords};

use self::adapter::{Base, new_factors};
pub use self::folder::write_atomically;
use self::layer::Config;
use crate::kernels::matmul::Precision;

/// In place of an index, makes candle's `index_select` give a row of zeros.
pub const NOTHING: u32 = u32::MAX;
/// How many letter cases `Pieces::cases` tells apart.
const CASES: usize = 5;
/// Subwords in a batch when there is no gradient to compute.
const BATCH_SUBWORDS: usize = 512;

/// A BERT or RoBERTa encoder.
pub struct Encoder {
    pub config: Config,
    pub subwords: Subwords,
    pub precision: Precision,
    pub manifest: Manifest,
    source: folder::Source,
    words: Tensor,
    segment: Tensor,
    positions: Var,
    first_position: u32,
    cases: Option<Var>,
    norm: Var,
    layers: Vec<Var>,
    /// Empty, or for each layer the frozen matrices that its variable adapts.
    bases: Vec<Arc<Base>>,
    frozen: bool,
}

impl Encoder {
    pub fn device(&self) -> &Device {
        self.words.device()
    }

    /// Gives the encoder a letter-case input, at first without effect, unless it has one.
    pub fn see_case(&mut self) -> Result<()> {
        if self.cases.is_none() {
            self.cases = Some(Var::zeros((CASES, self.config.hidden_size), DType::F32, self.device())?);
        }
        Ok(())
    }

    /// Freezes the layers' matrices and the positions, and gives each matrix an adapter. Biases and norms still train.
    /// The adapters start as those that the encoder was opened with, if any.
    pub fn adapt(&mut self, rank: usize, seed: u64) -> Result<()> {
        let mut rng = fastrand::Rng::with_seed(seed);
        for at in 0..self.layers.len() {
            let mut factors = Vec::new();
            for (product, shape) in self.config.products().into_iter().enumerate() {
                let new = new_factors(shape, rank, &mut rng, self.device())?;
                factors.push(self.stored_factors(at, product, rank)?.unwrap_or(new));
            }
            let (base, adapter) = Base::split(&self.layers[at].as_detached_tensor(), &self.config, rank, factors)?;
            self.layers[at] = Var::from_tensor(&adapter)?;
            self.bases.push(Arc::new(base));
        }
        Ok(())
    }

    /// Makes the word embeddings a variable. In a short run most are seen too rarely to move with the rest.
    pub fn train_words(&mut self) -> Result<Var> {
        let words = Var::from_tensor(&self.words)?;
        self.words = words.as_tensor().clone();
        self.source.forget_codes();
        Ok(words)
    }

    /// A hash of the weights and of the layers that are read.
    pub fn identity(&self) -> Result<u64> {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        self.manifest.layers.iter().for_each(|&layer| hash.update(&(layer as u64).to_le_bytes()));
        for weights in self.variables().iter().map(|(_, weights)| weights.as_tensor()).chain([&self.words]) {
            hash.update(bytemuck::cast_slice(&weights.flatten_all()?.to_vec1::<f32>()?));
        }
        Ok(hash.digest())
    }

    /// Stops gradients at the token vectors, which saves two thirds of a step.
    pub fn freeze(&mut self) {
        self.frozen = true;
    }

    /// All that training changes, by name.
    pub fn variables(&self) -> Vec<(String, Var)> {
        let mut all = vec![("norm".to_owned(), self.norm.clone())];
        all.extend(self.bases.is_empty().then(|| ("positions".to_owned(), self.positions.clone())));
        all.extend(self.cases.iter().map(|cases| ("cases".to_owned(), cases.clone())));
        all.extend(self.layers.iter().zip(1..).map(|(layer, number)| (format!("layer{number}"), layer.clone())));
        all
    }

    /// For each exit, a list of 1-based layers to average, the vectors [tokens, hidden] of all tokens of `texts`.
    pub fn forward(&self, texts: &[&Pieces], exits: &[&[usize]]) -> Result<Vec<Tensor>> {
        let lengths: Vec<usize> = texts.iter().map(|text| text.ids.len()).collect();
        let depth = exits.iter().copied().flatten().copied().max().unwrap_or(0);
        let mut states = vec![self.embed(texts)?];
        for (at, weights) in self.layers[..depth].iter().enumerate() {
            let (input, config) = (&states[at], &self.config);
            states.push(match (self.device(), self.bases.get(at)) {
                (Device::Cpu, base) => fused::forward(input, weights, base, config, &lengths, self.precision)?,
                (_, Some(base)) => layer::forward(input, &base.merged(weights, config)?, config, &lengths)?,
                (_, None) => layer::forward(input, weights, config, &lengths)?,
            });
        }
        let pooled = exits.iter().map(|layers| self.pool(texts, &states, layers));
        pooled.map(|vectors| if self.frozen { Ok(vectors?.detach()) } else { vectors }).collect()
    }

    /// Each text's token vectors [tokens, hidden], with no gradient.
    pub fn encode(&self, texts: &[&Pieces], layers: &[usize]) -> Result<Vec<Tensor>> {
        let mut vectors = Vec::with_capacity(texts.len());
        while vectors.len() < texts.len() {
            let rest = &texts[vectors.len()..];
            let mut subwords = 0;
            let full = |text: &&Pieces| {
                subwords += text.ids.len();
                subwords >= BATCH_SUBWORDS
            };
            let batch = &rest[..rest.iter().position(full).map_or(rest.len(), |last| last + 1)];
            let all = self.forward(batch, &[layers])?[0].detach();
            let mut start = 0;
            for text in batch {
                vectors.push(all.narrow(0, start, text.subwords.len())?);
                start += text.subwords.len();
            }
        }
        Ok(vectors)
    }

    fn embed(&self, texts: &[&Pieces]) -> Result<Tensor> {
        let rows = |table: &Tensor, ids: Vec<u32>| table.index_select(&Tensor::new(ids, self.device())?, 0);
        let words = rows(&self.words, texts.iter().flat_map(|text| text.ids.iter().copied()).collect())?;
        let positions = texts.iter().flat_map(|text| (self.first_position..).take(text.ids.len()));
        let table =
            if self.bases.is_empty() { self.positions.as_tensor() } else { &self.positions.as_detached_tensor() };
        let positions = rows(table, positions.collect())?;
        let mut sum = (words.broadcast_add(&self.segment)? + positions)?;
        if let Some(cases) = &self.cases {
            sum = (sum + rows(cases, texts.iter().flat_map(|text| &text.cases).map(|&case| case.into()).collect())?)?;
        }
        let norm = if self.device().is_cpu() { fused::norm } else { layer::norm };
        Ok(norm(&sum, &self.norm, self.config.epsilon)?)
    }

    /// The mean over `layers` and over each token's subwords.
    fn pool(&self, texts: &[&Pieces], states: &[Tensor], layers: &[usize]) -> Result<Tensor> {
        let (mut subwords, mut owners, mut shares) = (Vec::new(), Vec::new(), Vec::new());
        let mut start = 0;
        for text in texts {
            for token in &text.subwords {
                subwords.extend(token.clone().map(|at| (start + at) as u32));
                owners.resize(subwords.len(), shares.len() as u32);
                shares.push(1.0 / (token.len() * layers.len()) as f32);
            }
            start += text.ids.len();
        }
        let (device, tokens) = (self.device(), shares.len());
        let sum = layers[1..].iter().try_fold(states[layers[0]].clone(), |sum, &layer| sum + &states[layer])?;
        let picked = sum.index_select(&Tensor::new(subwords, device)?, 0)?;
        let zeros = Tensor::zeros((tokens, self.config.hidden_size), DType::F32, device)?;
        let sums = zeros.index_add(&Tensor::new(owners, device)?, &picked, 0)?;
        let shares = Tensor::from_vec(shares, (tokens, 1), device)?.broadcast_as(sums.shape())?.contiguous()?;
        Ok((sums * shares)?)
    }
}

/// As many tokens of `text`, from token `first` on, as fit in `longest` subwords with the two control tokens.
pub fn stretch(text: &Pieces, first: usize, longest: usize) -> Pieces {
    let start = text.subwords[first].start;
    let tokens = first..text.subwords.partition_point(|token| token.end + 2 <= start + longest);
    let end = text.subwords[tokens.clone()].last().map_or(start, |token| token.end);
    let kept = || [0].into_iter().chain(start..end).chain([text.ids.len() - 1]);
    Pieces {
        ids: kept().map(|at| text.ids[at]).collect(),
        cases: kept().map(|at| text.cases[at]).collect(),
        bytes: text.bytes[tokens.clone()].to_vec(),
        subwords: text.subwords[tokens].iter().map(|token| token.start + 1 - start..token.end + 1 - start).collect(),
    }
}
