//! Sampling and augmentation for the tagging objectives: groups of sentences, and a few-shot task for each group.

use anyhow::Result;
use fastrand::Rng;
use fsner::internal::train::Pieces;

use super::tagging::Settings;
use crate::data::corpus::Example;
use crate::data::vary::{any_mention, detokenised, varied};
use crate::data::{Part, draw_weighted};
use crate::model::{Encoder, NOTHING, stretch};

/// The most labels of a task that occur in its group, and the most that don't. Each name has to be encoded.
const MAX_PRESENT_LABELS: usize = 12;
const MAX_ABSENT_LABELS: usize = 4;

/// A token's label, if any, and whether it continues a span.
pub type Tag = Option<(usize, bool)>;

/// O is 0; then come B and I of each label.
pub fn tag_number(tag: Tag) -> usize {
    tag.map_or(0, |(label, inside)| 1 + 2 * label + usize::from(inside))
}

/// A corpus, ready to be drawn from.
pub struct Pool {
    pub part: Part,
    holders: Vec<Vec<usize>>,
    /// Each label's weight in a draw, which favours rare ones.
    chances: Vec<f64>,
}

/// Sentences of one corpus.
pub struct Group<'a> {
    pub pool: &'a Pool,
    /// The labels that it was drawn around.
    chosen: Vec<usize>,
    /// The sentences after augmentation, and the same as the encoder takes them.
    pub sentences: Vec<String>,
    pub texts: Vec<Pieces>,
    pub tags: Vec<Tag>,
    pub words: usize,
}

/// What a user might ask of a group: some labels by name, and each token's tag among those.
pub struct Task {
    pub names: Vec<String>,
    pub tags: Vec<Tag>,
}

impl Pool {
    pub fn new(part: Part) -> Self {
        let holders = part.corpus.holders();
        Self { chances: holders.iter().map(|texts| (texts.len() as f64).sqrt()).collect(), holders, part }
    }

    /// Takes a label, then a few sentences that hold it and one of any kind, until the group is full.
    pub fn draw(&self, settings: &Settings, encoder: &Encoder, rng: &mut Rng) -> Result<Group<'_>> {
        let corpus = &self.part.corpus;
        let (style, detokenise) = (settings.draw_style(rng), rng.f64() < settings.detokenise);
        let mut group = Group { pool: self, chosen: vec![], sentences: vec![], texts: vec![], tags: vec![], words: 0 };
        let (mut drawn, mut subwords) = (Vec::new(), 0);
        // A small corpus runs out of new sentences before a group is full.
        for _ in 0..settings.group_subwords {
            let label = draw_weighted(&self.chances, rng);
            group.chosen.push(label);
            let mut indices: Vec<usize> =
                (0..rng.usize(3..=5)).filter_map(|_| rng.choice(&self.holders[label]).copied()).collect();
            indices.push(rng.usize(..corpus.examples.len()));
            for index in indices {
                if subwords >= settings.group_subwords {
                    return Ok(group);
                }
                if !drawn.contains(&index) {
                    drawn.push(index);
                    let example = varied(&corpus.examples[index], style, |label| {
                        (rng.f64() < settings.swap).then(|| any_mention(corpus, &self.holders[label], label, rng))?
                    });
                    let example = if detokenise { detokenised(&example) } else { example };
                    subwords += group.push(&example, encoder, rng)?;
                }
            }
        }
        Ok(group)
    }
}

impl Group<'_> {
    /// Returns the subwords added. Of a text longer than the encoder's window, a stretch is drawn.
    fn push(&mut self, example: &Example, encoder: &Encoder, rng: &mut Rng) -> Result<usize> {
        let mut text = encoder.subwords.pieces(&example.text)?;
        let (tokens, longest) = (text.bytes.len(), encoder.manifest.window);
        if text.ids.len() > longest {
            let last_start = text.subwords.partition_point(|token| token.start + longest <= text.ids.len());
            text = stretch(&text, rng.usize(..=last_start).min(tokens - 1), longest);
        }
        let (Some(first), Some(last)) = (text.bytes.first(), text.bytes.last()) else { return Ok(0) };
        self.sentences.push(example.text[first.start..last.end].to_owned());
        let marks = example.marks_of(&text.bytes);
        let continues = |token: usize| token > 0 && marks[token - 1] == marks[token];
        self.tags
            .extend(marks.iter().enumerate().map(|(at, mark)| Some((example.marks[(*mark)?].label, continues(at)))));
        self.words += (example.words() * marks.len()).div_ceil(tokens);
        let subwords = text.ids.len();
        self.texts.push(text);
        Ok(subwords)
    }

    /// Leaves out the word embeddings of some tokens, so that only context and case tell what they are.
    pub fn hide(&mut self, chance: f64, rng: &mut Rng) {
        for text in &mut self.texts {
            for token in text.subwords.iter().filter(|_| rng.f64() < chance) {
                text.ids[token.clone()].fill(NOTHING);
            }
        }
    }

    /// Each sentence's number of tokens.
    pub fn lengths(&self) -> Vec<usize> {
        self.texts.iter().map(|text| text.bytes.len()).collect()
    }

    /// A task by the corpus's coarse labels, by all its labels, or by the chosen ones alone, so that O holds other
    /// names, as it does for most users.
    pub fn draw_task(&self, rng: &mut Rng) -> Task {
        let Part { coarse, source, names, coarse_names, .. } = &self.pool.part;
        let broad = !coarse.is_empty() && !source.partial && rng.bool();
        let (names, all) = (if broad { coarse_names } else { names }, rng.bool());
        let widened = |label: usize| if broad { coarse[label] } else { label };
        let present = self.tags.iter().flatten().map(|&(label, _)| label).filter(|_| all);
        let mut labels = Vec::new();
        for label in self.chosen.iter().copied().chain(present).map(widened) {
            if labels.len() < MAX_PRESENT_LABELS && !labels.contains(&label) {
                labels.push(label);
            }
        }
        for _ in 0..MAX_ABSENT_LABELS {
            let label = widened(draw_weighted(&self.pool.chances, rng));
            if !labels.contains(&label) {
                labels.push(label);
            }
        }
        let place = |label: usize| labels.iter().position(|&known| known == widened(label));
        Task {
            tags: self.tags.iter().map(|tag| tag.and_then(|(label, inside)| Some((place(label)?, inside)))).collect(),
            names: labels.iter().map(|&label| names[label][rng.usize(..names[label].len())].clone()).collect(),
        }
    }
}
