//! N-way K-shot episodes as the papers see them: words, IO tags, and a vector for each word.

pub mod command;
mod diagnose;
pub mod evaluate;
mod official;
pub mod sampler;
mod task;

use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::Tensor;
use fastrand::Rng;
use fsner::internal::train::Pieces;

use self::sampler::{Sampler, Size};
use crate::data::corpus::{Example, is_ideograph};
use crate::data::{Part, draw_weighted};
use crate::model::{Encoder, stretch};

/// Some labels of a corpus, the examples to learn them from, and the examples to find them in.
#[derive(Clone, Debug)]
pub struct Episode {
    pub labels: Vec<usize>,
    pub support: Vec<usize>,
    pub query: Vec<usize>,
}

/// The words of some sentences.
pub struct Words {
    /// [words, hidden].
    pub vectors: Tensor,
    /// 0 for O, else one more than the label's place in the episode.
    pub tags: Vec<usize>,
}

impl Words {
    /// The positions of the words that have `tag`.
    pub fn having(&self, tag: usize) -> impl Iterator<Item = usize> {
        self.tags.iter().enumerate().filter(move |(_, found)| **found == tag).map(|(word, _)| word)
    }

    /// The tags among `tags` that some word has, and [those tags, hidden]: the mean vector of each.
    pub fn prototypes(&self, tags: Range<usize>) -> Result<(Vec<usize>, Tensor)> {
        let counted: Vec<_> = tags.map(|tag| (tag, self.having(tag).count())).filter(|(_, count)| *count > 0).collect();
        let share = |&(tag, count): &(usize, usize)| self.tags.iter().map(move |&t| f32::from(t == tag) / count as f32);
        let shares = counted.iter().flat_map(share).collect();
        let shares = Tensor::from_vec(shares, (counted.len(), self.tags.len()), self.vectors.device())?;
        Ok((counted.into_iter().map(|(tag, _)| tag).collect(), shares.matmul(&self.vectors)?))
    }
}

impl Episode {
    /// The IO tag of each of `words`, which are byte ranges of `example`.
    pub fn tags(&self, example: &Example, words: &[Range<usize>]) -> Vec<usize> {
        let tag = |mark: Option<usize>| {
            self.labels.iter().position(|&label| Some(label) == mark.map(|at| example.marks[at].label))
        };
        example.marks_of(words).into_iter().map(|mark| tag(mark).map_or(0, |place| place + 1)).collect()
    }
}

/// The engine's tokens of `text`, as far as the encoder has positions for them.
pub fn tokens(encoder: &Encoder, text: &str) -> Result<Pieces> {
    let tokens = encoder.subwords.pieces(text)?;
    Ok(if tokens.ids.len() > encoder.config.positions { stretch(&tokens, 0, encoder.config.positions) } else { tokens })
}

/// The same as the papers take it: a word is what lies between spaces, and stands by its first subword. A Chinese text
/// has no spaces, so each of its tokens is a word.
pub fn words(encoder: &Encoder, text: &str) -> Result<Pieces> {
    Ok(joined(tokens(encoder, text)?, text))
}

fn joined(tokens: Pieces, text: &str) -> Pieces {
    let spaced = !text.contains(is_ideograph);
    let (mut bytes, mut subwords) = (Vec::<Range<usize>>::new(), Vec::new());
    for (token, token_subwords) in tokens.bytes.iter().zip(&tokens.subwords) {
        match bytes.last_mut().filter(|word| spaced && word.end == token.start) {
            Some(word) => word.end = token.end,
            None => {
                bytes.push(token.clone());
                subwords.push(token_subwords.start..token_subwords.start + 1);
            }
        }
    }
    Pieces { bytes, subwords, ..tokens }
}

/// Draws and encodes the episodes that a method trains on.
pub struct Curriculum {
    corpora: Vec<(Part, Sampler)>,
    layers: Vec<usize>,
    /// Whether to take the engine's tokens, and not the papers' words.
    by_tokens: bool,
}

impl Curriculum {
    pub fn new(parts: Vec<Part>, size: Size, layers: &[usize], by_tokens: bool) -> Result<Self> {
        let with_sampler = |part: Part| {
            let sampler =
                Sampler::new(&part.corpus, size).with_context(|| format!("the corpus {}", part.corpus.name))?;
            Ok((part, sampler))
        };
        Ok(Self {
            corpora: parts.into_iter().map(with_sampler).collect::<Result<_>>()?,
            layers: layers.to_vec(),
            by_tokens,
        })
    }

    /// How many labels the corpora have in all.
    pub fn label_count(&self) -> usize {
        self.corpora.iter().map(|(part, _)| part.corpus.labels.len()).sum()
    }

    pub fn draw(&self, encoder: &Encoder, rng: &mut Rng) -> Result<ExampleSet> {
        let weights: Vec<f64> = self.corpora.iter().map(|(part, _)| part.source.weight).collect();
        let index = draw_weighted(&weights, rng);
        let (Part { corpus, .. }, sampler) = &self.corpora[index];
        let episode = sampler.draw(rng)?;
        let examples: Vec<&Example> =
            episode.support.iter().chain(&episode.query).map(|&at| &corpus.examples[at]).collect();
        let split = if self.by_tokens { tokens } else { words };
        let texts = examples.iter().map(|example| split(encoder, &example.text)).collect::<Result<Vec<_>>>()?;
        let vectors = encoder.forward(&texts.iter().collect::<Vec<_>>(), &[&self.layers])?.remove(0);

        let mut tags: Vec<usize> =
            examples.iter().zip(&texts).flat_map(|(example, text)| episode.tags(example, &text.bytes)).collect();
        let query_tags = tags.split_off(texts[..episode.support.len()].iter().map(|text| text.bytes.len()).sum());
        let earlier: usize = self.corpora[..index].iter().map(|(part, _)| part.corpus.labels.len()).sum();
        Ok(ExampleSet {
            query: Words { vectors: vectors.narrow(0, tags.len(), query_tags.len())?, tags: query_tags },
            support: Words { vectors: vectors.narrow(0, 0, tags.len())?, tags },
            labels: episode.labels.iter().map(|label| earlier + label).collect(),
            words: examples.iter().map(|example| example.words()).sum(),
        })
    }
}

/// An encoded training episode.
pub struct ExampleSet {
    pub support: Words,
    pub query: Words,
    /// Its labels, numbered across all corpora.
    pub labels: Vec<usize>,
    pub words: usize,
}
