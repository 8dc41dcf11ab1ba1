//! How is an encoder taught to tag, from corpora that disagree about labels?
//!
//! A batch is a few groups of sentences, each from one corpus and drawn around a few of its labels. Three losses may
//! apply: a BIO head for each label set, a few-shot head learnt within the group (`ridge`), and a pull towards the
//! vectors of the encoder that the run began with. This is both pre-training and fine-tuning.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use candle_core::{DType, Tensor, Var};
use fastrand::Rng;
use fsner::internal::Pieces;
use serde::Deserialize;

use super::{Objective, cross_entropies, ridge};
use crate::data::corpus::Example;
use crate::data::vary::{Style, any_mention, varied};
use crate::data::{Part, draw_weighted};
use crate::model::{Encoder, Manifest, NOTHING};
use crate::recipe::check_range;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    groups: usize,
    group_subwords: usize,
    /// The weights of the three losses.
    heads: f64,
    few_shot: f64,
    anchor: f64,
    /// The chances that a group is rewritten in each style.
    lower: f64,
    spoken: f64,
    upper: f64,
    title: f64,
    /// The chance that a mark's text gives way to that of another with the same label.
    swap: f64,
    /// The chance that a unit's word embeddings are left out, so that only context and case tell what it is.
    hide: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            groups: 3,
            group_subwords: 320,
            heads: 1.0,
            few_shot: 0.0,
            anchor: 0.0,
            lower: 0.0,
            spoken: 0.0,
            upper: 0.0,
            title: 0.0,
            swap: 0.0,
            hide: 0.0,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        check_range("groups", self.groups, [1, 256])?;
        check_range("group_subwords", self.group_subwords, [1, 4096])?;
        for (key, weight) in [("heads", self.heads), ("few_shot", self.few_shot), ("anchor", self.anchor)] {
            check_range(key, weight, [0.0, 100.0])?;
        }
        ensure!(self.heads + self.few_shot > 0.0, "`heads` and `few_shot` are both 0, so no label is learnt from");
        let styles = [("lower", self.lower), ("spoken", self.spoken), ("upper", self.upper), ("title", self.title)];
        for (key, chance) in styles.into_iter().chain([("swap", self.swap), ("hide", self.hide)]) {
            check_range(key, chance, [0.0, 1.0])?;
        }
        check_range("lower + spoken + upper + title", styles.iter().map(|style| style.1).sum(), [0.0, 1.0])
    }

    fn draw_style(&self, rng: &mut Rng) -> Style {
        let chances = [self.lower, self.spoken, self.upper, self.title];
        let chances = [&chances[..], &[1.0 - chances.iter().sum::<f64>()]].concat();
        [Style::Lower, Style::Spoken, Style::Upper, Style::Title, Style::AsWritten][draw_weighted(&chances, rng)]
    }
}

/// How a corpus's labels map onto one head.
struct View {
    head: String,
    labels: Vec<usize>,
    partial: bool,
}

impl View {
    /// The mean cross-entropy of one head. In a partial corpus, an unmarked unit is right as O or as any label that
    /// the corpus doesn't mark.
    fn loss(&self, vectors: &Tensor, tags: &[Tag], head: &Tensor) -> Result<Tensor> {
        let width = head.dim(1)?;
        let unmarked = |tag: usize| tag == 0 || (self.partial && !self.labels.contains(&((tag - 1) / 2)));
        let unmarked: Vec<f32> = (0..width).map(|tag| f32::from(unmarked(tag))).collect();
        let mut right = vec![0f32; tags.len() * width];
        for (row, tag) in right.chunks_mut(width).zip(tags) {
            match tag {
                Some((label, inside)) => row[tag_number(Some((self.labels[*label], *inside)))] = 1.0,
                None => row.copy_from_slice(&unmarked),
            }
        }
        let ones = Tensor::ones((tags.len(), 1), DType::F32, head.device())?;
        let logits = Tensor::cat(&[vectors, &ones], 1)?.matmul(head)?;
        Ok(cross_entropies(&logits, &Tensor::from_vec(right, logits.shape(), head.device())?)?.mean_all()?)
    }
}

/// A corpus, ready to be drawn from.
struct Pool {
    part: Part,
    holders: Vec<Vec<usize>>,
    views: Vec<View>,
}

/// Sentences of one corpus.
struct Group<'a> {
    pool: &'a Pool,
    /// The labels that it was drawn around.
    chosen: Vec<usize>,
    texts: Vec<Pieces>,
    tags: Vec<Tag>,
    words: usize,
}

/// A unit's label, if any, and whether it continues a mark.
type Tag = Option<(usize, bool)>;

/// O is 0; then come B and I of each label.
fn tag_number(tag: Tag) -> usize {
    tag.map_or(0, |(label, inside)| 1 + 2 * label + usize::from(inside))
}

pub struct Tagging {
    settings: Settings,
    manifest: Manifest,
    pools: Vec<Pool>,
    /// For each label set and exit, [hidden + 1, tags]: the weights, then the biases.
    heads: BTreeMap<String, Vec<Var>>,
    start: Option<Encoder>,
}

impl Tagging {
    pub fn new(
        settings: &Settings,
        parts: Vec<Part>,
        manifest: &Manifest,
        encoder: &Encoder,
        open_start: impl FnOnce() -> Result<Encoder>,
    ) -> Result<Self> {
        let mut sets: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let mut pools = Vec::new();
        for part in parts {
            let mut view = |head: String, names: Vec<&String>| {
                let known = sets.entry(head.clone()).or_default();
                let mut place = |name: &String| {
                    known.iter().position(|known| known == name).unwrap_or_else(|| {
                        known.push(name.clone());
                        known.len() - 1
                    })
                };
                View { labels: names.into_iter().map(&mut place).collect(), head, partial: part.source.partial }
            };
            let set = part.source.label_set.clone().unwrap_or_else(|| format!("{}#{}", part.corpus.name, pools.len()));
            let mut views = vec![view(set.clone(), part.corpus.labels.iter().collect())];
            // An unmarked word of a partial corpus could have any coarse label, so it teaches a coarse head nothing.
            if !part.coarse.is_empty() && !part.source.partial {
                let names: Vec<&String> = part.source.coarse.keys().collect();
                views.push(view(format!("{set}#coarse"), part.coarse.iter().map(|&coarse| names[coarse]).collect()));
            }
            pools.push(Pool { holders: part.corpus.holders(), part, views });
        }
        let mut heads = BTreeMap::new();
        for (set, labels) in sets {
            let head = |_| Var::zeros((encoder.config.hidden + 1, 1 + 2 * labels.len()), DType::F32, encoder.device());
            heads.insert(set, manifest.exits().iter().map(head).collect::<Result<_, _>>()?);
        }
        let start = (settings.anchor > 0.0).then(open_start).transpose()?;
        Ok(Self { settings: settings.clone(), manifest: manifest.clone(), pools, heads, start })
    }

    /// Takes a label, favouring rare ones, then a few sentences that hold it and perhaps any other, until full.
    fn draw_group(&self, encoder: &Encoder, rng: &mut Rng) -> Result<Group<'_>> {
        let weights: Vec<f64> = self.pools.iter().map(|pool| pool.part.source.weight).collect();
        let pool = &self.pools[draw_weighted(&weights, rng)];
        let corpus = &pool.part.corpus;
        let chances: Vec<f64> = pool.holders.iter().map(|texts| (texts.len() as f64).sqrt()).collect();
        let style = self.settings.draw_style(rng);
        let mut group = Group { pool, chosen: Vec::new(), texts: Vec::new(), tags: Vec::new(), words: 0 };
        let (mut drawn, mut subwords) = (Vec::new(), 0);
        // A small corpus runs out of new sentences before a group is full.
        for _ in 0..self.settings.group_subwords {
            let label = draw_weighted(&chances, rng);
            group.chosen.push(label);
            let mut indices: Vec<usize> =
                (0..rng.usize(3..=5)).filter_map(|_| rng.choice(&pool.holders[label]).copied()).collect();
            indices.push(rng.usize(..corpus.examples.len()));
            for index in indices {
                if subwords >= self.settings.group_subwords {
                    return Ok(group);
                }
                if !drawn.contains(&index) {
                    drawn.push(index);
                    let example = varied(&corpus.examples[index], style, |label| {
                        (rng.f64() < self.settings.swap)
                            .then(|| any_mention(corpus, &pool.holders[label], label, rng))?
                    });
                    subwords += self.push_example(&mut group, &example, encoder, rng)?;
                }
            }
        }
        Ok(group)
    }

    /// Returns the subwords added. Of a text longer than the engine's window, a stretch is drawn.
    fn push_example(&self, group: &mut Group, example: &Example, encoder: &Encoder, rng: &mut Rng) -> Result<usize> {
        let mut text = encoder.subwords.pieces(&example.text)?;
        let (units, longest) = (text.bytes.len(), self.manifest.window);
        if text.ids.len() > longest {
            let last_start = text.subwords.partition_point(|unit| unit.start + longest <= text.ids.len());
            text = crate::model::stretch(&text, rng.usize(..=last_start).min(units - 1), longest);
        }
        for unit in text.subwords.iter().filter(|_| rng.f64() < self.settings.hide) {
            text.ids[unit.clone()].fill(NOTHING);
        }
        let marks = example.marks_of(&text.bytes);
        let continues = |unit: usize| unit > 0 && marks[unit - 1] == marks[unit];
        group
            .tags
            .extend(marks.iter().enumerate().map(|(at, mark)| Some((example.marks[(*mark)?].label, continues(at)))));
        group.words += (example.words() * marks.len()).div_ceil(units.max(1));
        let subwords = text.ids.len();
        group.texts.push(text);
        Ok(subwords)
    }
}

impl Group<'_> {
    /// The loss of a task made up for this group: by its coarse labels, by all its labels, or by the chosen ones alone,
    /// so that O holds other names, as it does for most users.
    fn few_shot_loss(&self, vectors: &Tensor, rng: &mut Rng) -> Result<Tensor> {
        let Part { coarse, source, .. } = &self.pool.part;
        let broad = !coarse.is_empty() && !source.partial && rng.bool();
        let all = rng.bool();
        let task_label = |label: usize| match broad {
            true => Some(coarse[label]),
            false => (all || self.chosen.contains(&label)).then_some(label),
        };
        let tags =
            self.tags.iter().map(|tag| tag_number(tag.and_then(|(label, inside)| Some((task_label(label)?, inside)))));
        let mut numbers = BTreeMap::new();
        let renumber = |tag| {
            let next = numbers.len();
            *numbers.entry(tag).or_insert(next)
        };
        let lengths: Vec<usize> = self.texts.iter().map(|text| text.bytes.len()).collect();
        ridge::loss(vectors, &tags.map(renumber).collect::<Vec<_>>(), &lengths)
    }
}

impl Objective for Tagging {
    fn variables(&self) -> Vec<(String, Var)> {
        let exits = self.heads.iter().flat_map(|(set, heads)| heads.iter().enumerate().map(move |head| (set, head)));
        exits.map(|(set, (exit, head))| (format!("head.{set}.{exit}"), head.clone())).collect()
    }

    fn loss(&self, encoder: &Encoder, rng: &mut Rng) -> Result<(Tensor, usize)> {
        let Settings { heads, few_shot, anchor, .. } = self.settings;
        let groups = (0..self.settings.groups).map(|_| self.draw_group(encoder, rng)).collect::<Result<Vec<_>>>()?;
        let exits = self.manifest.exits();
        let all = encoder.forward(&groups.iter().flat_map(|group| &group.texts).collect::<Vec<_>>(), &exits)?;
        let (mut terms, mut start) = (Vec::new(), 0);
        for (number, group) in groups.iter().enumerate() {
            let vectors =
                all.iter().map(|all| all.narrow(0, start, group.tags.len())).collect::<Result<Vec<_>, _>>()?;
            start += group.tags.len();
            for view in group.pool.views.iter().filter(|_| heads > 0.0) {
                for (vectors, head) in vectors.iter().zip(&self.heads[&view.head]) {
                    let share = heads / (group.pool.views.len() * exits.len()) as f64;
                    terms.push((view.loss(vectors, &group.tags, head)? * share)?);
                }
            }
            // The two costlier losses take a sample: one exit, and one group.
            if few_shot > 0.0 {
                terms.push((group.few_shot_loss(&vectors[rng.usize(..exits.len())], rng)? * few_shot)?);
            }
            if let (Some(start), 0) = (&self.start, number) {
                let before = start.forward(&group.texts.iter().collect::<Vec<_>>(), &exits)?;
                for (now, before) in vectors.iter().zip(before) {
                    let share = anchor * groups.len() as f64 / exits.len() as f64;
                    terms.push((drift(now, &before.detach())? * share)?);
                }
            }
        }
        let loss = (Tensor::stack(&terms, 0)?.sum_all()? / groups.len() as f64)?;
        Ok((loss, groups.iter().map(|group| group.words).sum()))
    }
}

/// The squared distance between two sets of vectors, as a share of the spread of the earlier one.
fn drift(now: &Tensor, before: &Tensor) -> Result<Tensor> {
    let spread = before.broadcast_sub(&before.mean_keepdim(0)?)?.sqr()?.sum_all()?.to_scalar::<f32>()?;
    Ok(((now - before)?.sqr()?.sum_all()? / f64::from(spread.max(1.0)))?)
}

#[cfg(test)]
mod tests;
