//! N-way K-shot episodes as the papers see them: words, IO tags, and a vector for each word.

pub mod command;
mod curriculum;
mod diagnose;
mod errors;
pub mod evaluate;
mod official;
pub mod sampler;
mod task;

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;
use fsner::internal::train::Pieces;

pub use self::curriculum::{Curriculum, ExampleSet};
use crate::data::corpus::{Example, is_ideograph};
use crate::model::{Encoder, stretch};

/// Some labels of a corpus, the examples to learn them from, and the examples to find them in.
#[derive(Clone, Debug)]
pub struct Episode {
    pub labels: Vec<usize>,
    pub support: Vec<usize>,
    pub query: Vec<usize>,
}

/// The words of some sentences.
#[derive(Clone)]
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

/// A label's name as the encoder reads it: `building-library` is two words.
pub fn name_of(encoder: &Encoder, label: &str) -> Result<Pieces> {
    let name = label.replace(|c: char| !c.is_alphanumeric(), " ");
    words(encoder, Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("other"))
}
