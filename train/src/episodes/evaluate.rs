//! Scoring of a method on the queries of many episodes.
//!
//! The figure is micro F1 over exact spans, pooled over the episodes. Each sentence is encoded once, however many
//! episodes and methods use it.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Add, Range};

use anyhow::{Context, Result};
use candle_core::Tensor;
use fastrand::Rng;
use fsner::eval::Counts;
use fsner::internal::train::{Embedded, EmbeddedNames, NameHead, Pieces, fit_and_tag, names};

use super::errors::Errors;
use super::{Episode, Words};
use crate::data::corpus::{Corpus, Mark};
use crate::kernels::rows::add;
use crate::methods::{metnet, prototypes, rows_at};
use crate::model::Encoder;

const RESAMPLES: usize = 200;

/// A way to learn from a support and tag a query.
pub enum Scorer {
    Prototypes(prototypes::Normalise),
    Metnet(metnet::Tagger),
    /// The engine's own learner.
    Fitted,
    /// The same, with the labels' names as its prior.
    Named,
}

/// `None` if the encoder was not trained on names.
fn embedded_names(encoder: &Encoder, layers: &[usize], labels: &[String]) -> Result<Option<EmbeddedNames>> {
    let floats = |tensor: Tensor| anyhow::Ok(tensor.flatten_all()?.to_vec1::<f32>()?);
    let stored = names::name_head(encoder.config.hidden_size)
        .map(|(name, shape)| encoder.stored(name, &shape)?.map(floats).transpose());
    let [centre, name_centre, projection, boundary] = stored;
    let (Some(centre), Some(name_centre), Some(projection), Some(boundary)) =
        (centre?, name_centre?, projection?, boundary?)
    else {
        return Ok(None);
    };
    let encode = |name: &str| floats(encoder.encode(&[&super::tokens(encoder, name)?], layers)?.remove(0));
    EmbeddedNames::new(NameHead { centre, name_centre, projection, boundary }, labels, encode).map(Some)
}

struct Sentence {
    /// [subwords, hidden].
    vectors: Tensor,
    tokens: Pieces,
    words: Pieces,
}

impl Sentence {
    /// [tokens, hidden], each the mean of its subwords' vectors, as the engine pools them.
    fn token_vectors(&self) -> Result<Vec<f32>> {
        let (width, all) = (self.vectors.dim(1)?, self.vectors.flatten_all()?.to_vec1::<f32>()?);
        let mut means = vec![0.0; self.tokens.subwords.len() * width];
        for (mean, subwords) in means.chunks_exact_mut(width).zip(&self.tokens.subwords) {
            all[subwords.start * width..subwords.end * width].chunks_exact(width).for_each(|vector| add(mean, vector));
            mean.iter_mut().for_each(|sum| *sum /= subwords.len() as f32);
        }
        Ok(means)
    }
}

/// The sentences of a corpus that some episodes use, encoded.
pub struct Encoded<'a> {
    pub corpus: &'a Corpus,
    sentences: HashMap<usize, Sentence>,
    /// For each label, [words of its name, hidden].
    names: Vec<Tensor>,
    engine_names: Option<EmbeddedNames>,
}

impl<'a> Encoded<'a> {
    pub fn new<'e>(
        encoder: &Encoder,
        layers: &[usize],
        corpus: &'a Corpus,
        episodes: impl Iterator<Item = &'e Episode>,
    ) -> Result<Self> {
        let used: BTreeSet<usize> =
            episodes.flat_map(|episode| episode.support.iter().chain(&episode.query)).copied().collect();
        let tokens =
            used.iter().map(|&at| super::tokens(encoder, &corpus.examples[at].text)).collect::<Result<Vec<_>>>()?;
        let each_subword =
            |text: &Pieces| Pieces { subwords: (0..text.ids.len()).map(|at| at..at + 1).collect(), ..text.clone() };
        let texts: Vec<Pieces> = tokens.iter().map(each_subword).collect();
        let shares = Vec::from_iter(texts.chunks(texts.len().div_ceil(crate::parallel::threads()).max(1)));
        let vectors = crate::parallel::map(&shares, |texts| encoder.encode(&Vec::from_iter(*texts), layers))?.concat();
        let names = corpus.labels.iter().map(|label| super::name_of(encoder, label)).collect::<Result<Vec<_>>>()?;
        let names = encoder.encode(&Vec::from_iter(&names), layers)?;
        let sentences = used.into_iter().zip(vectors).zip(tokens).map(|((at, vectors), tokens)| {
            (at, Sentence { vectors, words: super::joined(tokens.clone(), &corpus.examples[at].text), tokens })
        });
        Ok(Self {
            corpus,
            sentences: sentences.collect(),
            names,
            engine_names: embedded_names(encoder, layers, &corpus.labels)?,
        })
    }

    /// The words of `examples`, tagged for `episode`.
    pub fn words(&self, episode: &Episode, examples: &[usize]) -> Result<Words> {
        let (mut rows, mut tags) = (Vec::new(), Vec::new());
        for example in examples {
            let Sentence { vectors, words, .. } = &self.sentences[example];
            rows.push(rows_at(vectors, words.subwords.iter().map(|word| word.start))?);
            tags.extend(episode.tags(&self.corpus.examples[*example], &words.bytes));
        }
        Ok(Words { vectors: Tensor::cat(&rows, 0)?, tags })
    }

    /// The spans that `scorer` finds in each query sentence.
    fn find(&self, scorer: &Scorer, episode: &Episode) -> Result<Vec<Vec<Mark>>> {
        let sides =
            || anyhow::Ok((self.words(episode, &episode.support)?, self.words(episode, &episode.query)?.vectors));
        let tags = match scorer {
            Scorer::Prototypes(normalise) => {
                sides().and_then(|(support, queries)| prototypes::predict(&support, &queries, *normalise))?
            }
            Scorer::Metnet(tagger) => {
                let names = Vec::from_iter(episode.labels.iter().map(|&label| self.names[label].clone()));
                sides().and_then(|(support, queries)| tagger.predict(&support, &names, &queries))?
            }
            Scorer::Fitted => return self.find_fitted(episode, None),
            Scorer::Named => {
                let names = self.engine_names.as_ref().context("the encoder was not trained on labels' names")?;
                return self.find_fitted(episode, Some(names));
            }
        };
        let mut rest = &tags[..];
        let spans = episode.query.iter().map(|example| {
            let words = &self.sentences[example].words.bytes;
            spans(rest.split_off(..words.len()).expect("a tag for every word"), words, &episode.labels)
        });
        Ok(spans.collect())
    }

    fn find_fitted(&self, episode: &Episode, names: Option<&EmbeddedNames>) -> Result<Vec<Vec<Mark>>> {
        let (support, query) = (self.for_engine(episode, &episode.support)?, self.for_engine(episode, &episode.query)?);
        let [support, query]: [Vec<Embedded>; 2] =
            [&support, &query].map(|side| side.iter().map(|(example, vectors)| (example, &vectors[..])).collect());
        let ours = |(mark, _score): (fsner::Mark, f32)| {
            let label = self.corpus.labels.iter().position(|name| *name == mark.label).expect("a support's label");
            Mark { bytes: mark.start..mark.end, label }
        };
        let found = fit_and_tag(names, &support, &query)?;
        Ok(found.into_iter().map(|marks| marks.into_iter().map(ours).collect()).collect())
    }

    /// `examples` as the engine takes them, as far as they were encoded, with their tokens' vectors.
    fn for_engine(&self, episode: &Episode, examples: &[usize]) -> Result<Vec<(fsner::Example, Vec<f32>)>> {
        let convert = |at: &usize| {
            let (example, sentence) = (&self.corpus.examples[*at], &self.sentences[at]);
            let end = sentence.tokens.bytes.last().map_or(0, |token| token.end);
            let marks =
                example.marks.iter().filter(|mark| mark.bytes.end <= end && episode.labels.contains(&mark.label));
            let marks = marks.map(|Mark { bytes, label }| fsner::Mark {
                start: bytes.start,
                end: bytes.end,
                label: self.corpus.labels[*label].clone(),
            });
            Ok((fsner::Example::new(&example.text[..end], marks.collect())?, sentence.token_vectors()?))
        };
        examples.iter().map(convert).collect()
    }

    pub fn score(&self, scorer: &Scorer, episodes: &[Episode]) -> Result<Score> {
        let count = |episode: &Episode| {
            let (mut counts, mut errors) = (Counts::default(), Errors::default());
            for (found, &example) in self.find(scorer, episode)?.iter().zip(&episode.query) {
                let marks = &self.corpus.examples[example].marks;
                let gold = Vec::from_iter(marks.iter().filter(|mark| episode.labels.contains(&mark.label)).cloned());
                let place = |mark: &Mark| (mark.bytes.start, mark.bytes.end, mark.label);
                counts += Counts::of(gold.iter().map(place), found.iter().map(place));
                errors = errors + Errors::of(&gold, found);
            }
            Ok((counts, errors))
        };
        let (counts, errors): (Vec<Counts>, Vec<Errors>) = crate::parallel::map(episodes, count)?.into_iter().unzip();
        Ok(Score::of(&counts, errors.into_iter().fold(Errors::default(), Errors::add)))
    }
}

/// With IO tags, a span is a run of words with one tag.
fn spans(tags: &[usize], words: &[Range<usize>], labels: &[usize]) -> Vec<Mark> {
    let mut done = 0;
    let span = |run: &[usize]| {
        let bytes = words[done].start..words[done + run.len() - 1].end;
        done += run.len();
        Some(Mark { bytes, label: labels[run[0].checked_sub(1)?] })
    };
    tags.chunk_by(|a, b| a == b).filter_map(span).collect()
}

/// In percent.
pub struct Score {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// The standard error of `f1`, from resampling the episodes.
    pub spread: f64,
    /// Of each kind, for every 100 marks.
    pub errors: [f64; 4],
}

impl Score {
    fn of(episodes: &[Counts], errors: Errors) -> Self {
        let (all, mut rng) = (episodes.iter().copied().sum::<Counts>(), Rng::with_seed(0));
        let resample = |_| 100.0 * episodes.iter().map(|_| episodes[rng.usize(..episodes.len())]).sum::<Counts>().f1();
        let resampled: Vec<f64> = (0..RESAMPLES).map(resample).collect();
        Self {
            precision: 100.0 * all.precision(),
            recall: 100.0 * all.recall(),
            f1: 100.0 * all.f1(),
            spread: mean_and_deviation(&resampled).1,
            errors: errors.per_hundred(all.gold),
        }
    }
}

pub fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_one_tag_become_spans() {
        let words: Vec<_> = (0..6).map(|word| 2 * word..2 * word + 1).collect();
        let expected = [(0..3, 7), (4..5, 9), (10..11, 7)].map(|(bytes, label)| Mark { bytes, label });
        assert_eq!(spans(&[1, 1, 2, 0, 0, 1], &words, &[7, 9]), expected);
    }

    #[test]
    fn counts_are_pooled_before_they_are_divided() {
        let of = |counts: &[Counts]| Score::of(counts, Errors::default());
        let score = of(&[Counts { correct: 1, predicted: 1, gold: 1 }, Counts { correct: 1, predicted: 3, gold: 7 }]);
        assert_eq!((score.precision, score.recall), (50.0, 25.0));
        assert!((score.f1 - 100.0 / 3.0).abs() < 1e-9 && score.spread > 10.0);
        assert!(of(&[Counts { correct: 1, predicted: 2, gold: 2 }; 9]).spread < 1e-9);
    }
}
