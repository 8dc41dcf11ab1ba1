//! The tagging objective, for pre-training and fine-tuning on corpora that disagree about labels.
//!
//! A batch is a few groups of sentences, each from one corpus and drawn around a few of its labels. Its losses are a
//! BIO head for each label set, a few-shot head learnt within the group (`ridge`), the labels' names (`names`), a
//! teacher's vectors (`distil`), and a pull towards the vectors of the encoder that the run began with.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use anyhow::{Result, ensure};
use candle_core::{DType, Tensor, Var};
use fastrand::Rng;
use fsner::internal::train::Pieces;
use serde::Deserialize;

use super::distil::Teacher;
use super::group::{Group, Pool, Tag, Task, tag_number};
use super::names::{self, NameHead, mean_pooled};
use super::{Objective, cross_entropies, ridge};
use crate::data::vary::Style;
use crate::data::{Part, draw_weighted};
use crate::model::{Encoder, stretch};
use crate::range::check_range;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    groups: usize,
    pub(super) group_subwords: usize,
    /// Draws each group from so many fixed ones, so that a teacher's cached vectors serve again.
    distinct_groups: Option<NonZeroU64>,
    /// The weights of the losses.
    heads: f64,
    few_shot: f64,
    names: f64,
    distil: f64,
    similarities: f64,
    anchor: f64,
    /// The chances that a group is rewritten in each style.
    lower: f64,
    spoken: f64,
    upper: f64,
    title: f64,
    /// The chance that a mark's text gives way to that of another with the same label.
    pub(super) swap: f64,
    /// The chance that a token's word embeddings are left out, so that only context and case tell what it is.
    hide: f64,
    /// The chance that a group loses the spaces that a tokeniser put around punctuation.
    pub(super) detokenise: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            groups: 3,
            group_subwords: 320,
            distinct_groups: None,
            heads: 1.0,
            few_shot: 0.0,
            names: 0.0,
            distil: 0.0,
            similarities: 0.0,
            anchor: 0.0,
            lower: 0.0,
            spoken: 0.0,
            upper: 0.0,
            title: 0.0,
            swap: 0.0,
            hide: 0.0,
            detokenise: 0.0,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        check_range("groups", self.groups, [1, 256])?;
        check_range("group_subwords", self.group_subwords, [1, 4096])?;
        let taught = [("distil", self.distil), ("similarities", self.similarities)];
        let losses =
            [&[("heads", self.heads), ("few_shot", self.few_shot), ("names", self.names)], &taught[..]].concat();
        for &(key, weight) in losses.iter().chain(&[("anchor", self.anchor)]) {
            check_range(key, weight, [0.0, 100.0])?;
        }
        ensure!(losses.iter().any(|loss| loss.1 > 0.0), "`heads` and the other losses are all 0, so nothing is learnt");
        let styles = [("lower", self.lower), ("spoken", self.spoken), ("upper", self.upper), ("title", self.title)];
        for (key, chance) in
            styles.into_iter().chain([("swap", self.swap), ("hide", self.hide), ("detokenise", self.detokenise)])
        {
            check_range(key, chance, [0.0, 1.0])?;
        }
        check_range("lower + spoken + upper + title", styles.iter().map(|style| style.1).sum(), [0.0, 1.0])
    }

    pub fn needs_teacher(&self) -> bool {
        self.distil + self.similarities > 0.0
    }

    pub(super) fn draw_style(&self, rng: &mut Rng) -> Style {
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
    /// The mean cross-entropy of one head. In a partial corpus, an unmarked token is right as O or as any label that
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

pub struct Tagging {
    settings: Settings,
    pools: Vec<Pool>,
    /// For each pool, the heads that learn from it.
    views: Vec<Vec<View>>,
    /// For each label set and exit, [hidden + 1, tags]: the weights, then the biases.
    heads: BTreeMap<String, Vec<Var>>,
    name_head: Option<NameHead>,
    teacher: Option<Teacher>,
    start: Option<Encoder>,
}

/// The heads that `part`, corpus number `index`, teaches. `sets` gathers each head's labels.
fn views_of(part: &Part, index: usize, sets: &mut BTreeMap<String, Vec<String>>) -> Vec<View> {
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
    let set = part.source.label_set.clone().unwrap_or_else(|| format!("{}#{index}", part.corpus.name));
    let mut views = vec![view(set.clone(), part.corpus.labels.iter().collect())];
    // An unmarked word of a partial corpus could have any coarse label, so it teaches a coarse head nothing.
    if !part.coarse.is_empty() && !part.source.partial {
        let names: Vec<&String> = part.source.coarse.keys().collect();
        views.push(view(format!("{set}#coarse"), part.coarse.iter().map(|&coarse| names[coarse]).collect()));
    }
    views
}

/// A group with its task, encoded.
struct Encoded<'a> {
    pool: usize,
    group: Group<'a>,
    task: Task,
    /// For each exit, [tokens, hidden].
    vectors: Vec<Tensor>,
    /// [labels, hidden], if names are learnt.
    names: Option<Tensor>,
}

impl Tagging {
    pub fn new(
        settings: &Settings,
        parts: Vec<Part>,
        encoder: &Encoder,
        teacher: Option<Teacher>,
        open_start: impl FnOnce() -> Result<Encoder>,
    ) -> Result<Self> {
        let (mut sets, mut heads) = (BTreeMap::new(), BTreeMap::new());
        let views = |(at, part)| if settings.heads > 0.0 { views_of(part, at, &mut sets) } else { Vec::new() };
        let views = parts.iter().enumerate().map(views).collect();
        for (set, labels) in sets {
            let head =
                |_| Var::zeros((encoder.config.hidden_size + 1, 1 + 2 * labels.len()), DType::F32, encoder.device());
            heads.insert(set, encoder.manifest.exits().iter().map(head).collect::<Result<_, _>>()?);
        }
        let start = (settings.anchor > 0.0).then(open_start).transpose()?;
        let pools = parts.into_iter().map(Pool::new).collect();
        let mut tagging = Self { settings: settings.clone(), pools, views, heads, name_head: None, teacher, start };
        if settings.names > 0.0 {
            let sample = tagging.encode(8, encoder, &mut Rng::with_seed(0))?;
            let tokens = Tensor::cat(&Vec::from_iter(sample.iter().map(|group| group.vectors[0].detach())), 0)?;
            let names = Tensor::cat(&Vec::from_iter(sample.iter().flat_map(|group| &group.names)), 0)?;
            tagging.name_head = Some(NameHead::new(encoder, &tokens, &names.detach())?);
        }
        Ok(tagging)
    }

    /// Draws `count` groups, and encodes them and their labels' names in one pass.
    fn encode(&self, count: usize, encoder: &Encoder, rng: &mut Rng) -> Result<Vec<Encoded<'_>>> {
        let weights: Vec<f64> = self.pools.iter().map(|pool| pool.part.source.weight).collect();
        let mut drawn = Vec::new();
        for _ in 0..count {
            let mut chooser = Rng::with_seed(rng.u64(..self.settings.distinct_groups.map_or(u64::MAX, u64::from)));
            let pool = draw_weighted(&weights, &mut chooser);
            let mut group = self.pools[pool].draw(&self.settings, encoder, &mut chooser)?;
            group.hide(self.settings.hide, rng);
            let task = group.draw_task(rng);
            let names = task.names.iter().filter(|_| self.settings.names > 0.0).map(|name| read_name(encoder, name));
            drawn.push((pool, group, names.collect::<Result<Vec<_>>>()?, task));
        }
        let texts: Vec<&Pieces> =
            drawn.iter().flat_map(|(_, group, names, _)| group.texts.iter().chain(names)).collect();
        let all = encoder.forward(&texts, &encoder.manifest.exits())?;
        let mut start = 0;
        let split = |(pool, group, names, task): (usize, _, Vec<Pieces>, Task)| {
            let (tokens, name_tokens) = (task.tags.len(), names.iter().map(|name| name.bytes.len()).sum());
            let vectors = all.iter().map(|all| all.narrow(0, start, tokens)).collect::<Result<_, _>>()?;
            let pooled = || mean_pooled(&all[0].narrow(0, start + tokens, name_tokens)?, &names);
            let names = (name_tokens > 0).then(pooled).transpose()?;
            start += tokens + name_tokens;
            Ok(Encoded { pool, group, task, vectors, names })
        };
        drawn.into_iter().map(split).collect()
    }
}

/// A label's name as the encoder takes it.
fn read_name(encoder: &Encoder, name: &str) -> Result<Pieces> {
    let pieces = encoder.subwords.pieces(name)?;
    ensure!(!pieces.bytes.is_empty(), "the label name {name:?} holds no word");
    Ok(stretch(&pieces, 0, encoder.manifest.window))
}

/// The few-shot loss of `task`, with its tags numbered in the order met.
fn few_shot_loss(vectors: &Tensor, task: &Task, lengths: &[usize]) -> Result<Tensor> {
    let mut numbers = BTreeMap::new();
    let renumber = |tag: &Tag| {
        let next = numbers.len();
        *numbers.entry(*tag).or_insert(next)
    };
    ridge::loss(vectors, &task.tags.iter().map(renumber).collect::<Vec<_>>(), lengths)
}

impl Objective for Tagging {
    fn variables(&self) -> Vec<(String, Var)> {
        let exits = self.heads.iter().flat_map(|(set, heads)| heads.iter().enumerate().map(move |head| (set, head)));
        let heads = exits.map(|(set, (exit, head))| (format!("head.{set}.{exit}"), head.clone()));
        let projection =
            self.teacher.iter().map(|teacher| ("distil.projection".to_owned(), teacher.projection.clone()));
        heads.chain(self.name_head.iter().flat_map(NameHead::variables)).chain(projection).collect()
    }

    fn loss(&self, encoder: &Encoder, rng: &mut Rng) -> Result<(Tensor, usize)> {
        let Settings { heads, few_shot, anchor, .. } = self.settings;
        let (groups, exits) = (self.encode(self.settings.groups, encoder, rng)?, encoder.manifest.exits());
        let mut terms = Vec::new();
        for (number, Encoded { pool, group, task, vectors, names }) in groups.iter().enumerate() {
            let (views, lengths) = (&self.views[*pool], &group.lengths());
            for view in views {
                for (vectors, head) in vectors.iter().zip(&self.heads[&view.head]) {
                    terms
                        .push((view.loss(vectors, &group.tags, head)? * (heads / (views.len() * exits.len()) as f64))?);
                }
            }
            if let (Some(head), Some(names)) = (&self.name_head, names) {
                let logits = head.logits(&vectors[0], lengths, names)?;
                let loss = names::loss(&logits, task, lengths, group.pool.part.source.incomplete)?;
                terms.push((loss * self.settings.names)?);
            }
            if let Some(teacher) = &self.teacher {
                let [vectors, pairs] = teacher.losses(&vectors[0], &group.sentences)?;
                terms.extend([(vectors * self.settings.distil)?, (pairs * self.settings.similarities)?]);
            }
            // The two costlier losses take a sample: one exit, and one group.
            if few_shot > 0.0 {
                terms.push((few_shot_loss(&vectors[rng.usize(..exits.len())], task, lengths)? * few_shot)?);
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
        Ok((loss, groups.iter().map(|encoded| encoded.group.words).sum()))
    }

    fn exports(&self) -> Result<Vec<(String, Tensor)>> {
        self.name_head.as_ref().map_or(Ok(Vec::new()), NameHead::exports)
    }
}

/// The squared distance between two sets of vectors, as a share of the spread of the earlier one.
fn drift(now: &Tensor, before: &Tensor) -> Result<Tensor> {
    let spread = before.broadcast_sub(&before.mean_keepdim(0)?)?.sqr()?.sum_all()?.to_scalar::<f32>()?;
    Ok(((now - before)?.sqr()?.sum_all()? / f64::from(spread.max(1.0)))?)
}

#[cfg(test)]
mod tests;
