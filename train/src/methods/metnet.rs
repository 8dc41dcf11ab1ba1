//! MeTNet: its training and its inference. Numbers of equations and sections are those of "Meta-Learning Triplet
//! Network with Adaptive Margins for Few-Shot Named Entity Recognition".
//!
//! The triplet network is one linear layer, shared by anchor, positive and negative. In its space each label has a ball
//! around its prototype, whose radius is the label's margin; O has no prototype. Training is first-order MAML.
//!
//! The authors' code differs from their paper in two ways that matter, and [`as_run`] holds those.

mod as_run;

use anyhow::{Result, ensure};
use candle_core::{Tensor, Var};
use fastrand::Rng;
use fsner::internal::train::Manifest;
use fsner::internal::train::names::{MARGIN_RADIUS, MARGIN_WEIGHT};
use serde::Deserialize;

use self::as_run::{Standardise, attended, standardised};
use super::prototypes::{self, Normalise};
use super::{Objective, rows_at};
use crate::data::Part;
use crate::episodes::evaluate::Scorer;
use crate::episodes::sampler::Size;
use crate::episodes::{Curriculum, Words};
use crate::model::Encoder;
use crate::range::check_range;

/// See `fitted_radius`.
const REACH: f32 = 0.8;
/// The names of the attention, and of a projection and a radius that the engine cannot use as they are.
const ATTENTION: &str = "metnet.attention";
const STANDARDISED: [&str; 2] = ["metnet.projection", "metnet.radius"];

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// Equation 5.
    Improved,
    /// Equation 2, with one fixed margin: the ablation `otl`.
    Original,
    /// No triplets, but prototypes' cross-entropy behind the same layer: the ablation `rtn`.
    Softmax,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Inference {
    /// Section 4.3.
    Regions,
    /// The nearest prototype, with one for O: the ablation `piw`.
    Nearest,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    ways: usize,
    shots: usize,
    queries: usize,
    /// Whether to train on the engine's tokens, and not on words by their first subwords.
    units: bool,
    /// Of the projection.
    width: usize,
    /// Every margin's first value.
    radius: f32,
    /// The paper's k.
    negatives: usize,
    /// The weight of the positives in equation 5.
    alpha: f64,
    /// 0 is the ablation without MAML.
    inner_steps: usize,
    inner_rate: f64,
    loss: Loss,
    inference: Inference,
    /// How far a new label's radius moves from its margin to the radius that best parts its support from the rest.
    fit_radii: f32,
    /// Whether a label's name takes part in its prototype.
    names: bool,
    standardise: Standardise,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            ways: 5,
            shots: 1,
            queries: 1,
            units: false,
            width: 1024,
            radius: 8.0,
            negatives: 5,
            alpha: 0.3,
            inner_steps: 3,
            inner_rate: 0.2,
            loss: Loss::Improved,
            inference: Inference::Regions,
            fit_radii: 0.0,
            names: false,
            standardise: Standardise::Nothing,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        check_range("width", self.width, [1, 4096])?;
        check_range("radius", self.radius, [0.001, 1000.0])?;
        check_range("negatives", self.negatives, [1, 1000])?;
        check_range("alpha", self.alpha, [0.0, 1.0])?;
        check_range("fit_radii", self.fit_radii, [0.0, 1.0])?;
        check_range("inner_steps", self.inner_steps, [0, 100])?;
        check_range("inner_rate", self.inner_rate, [0.0, 100.0])?;
        let learns_margins = self.loss != Loss::Softmax || self.inference == Inference::Nearest;
        ensure!(learns_margins, "`loss = \"softmax\"` gives no regions, so it needs `inference = \"nearest\"`");
        Ok(())
    }

    /// [rows, hidden], by He's initialisation, or as the authors' code has it by PyTorch's.
    fn random(&self, rows: usize, encoder: &Encoder, seed: u64) -> Result<Tensor> {
        let (gain, hidden_size) = (if self.is_standardised() { 1.0 } else { 6.0 }, encoder.config.hidden_size);
        let (mut rng, bound) = (Rng::with_seed(seed), (gain / hidden_size as f32).sqrt());
        let values = (0..rows * hidden_size).map(|_| (2.0 * rng.f32() - 1.0) * bound).collect();
        Ok(Tensor::from_vec(values, (rows, hidden_size), encoder.device())?)
    }

    fn is_standardised(&self) -> bool {
        self.standardise != Standardise::Nothing
    }

    /// What the projection and the radius are stored as.
    fn stored_names(&self) -> [&'static str; 2] {
        if self.is_standardised() { STANDARDISED } else { [MARGIN_WEIGHT, MARGIN_RADIUS] }
    }
}

/// The paper's θ and margins, for the labels of one episode. The layer's bias would cancel in every distance.
#[derive(Clone)]
struct Network {
    /// [width, hidden].
    projection: Tensor,
    /// By tag, less one.
    margins: Tensor,
}

/// An episode's support.
struct Support {
    words: Words,
    /// The tags of the labels that it shows, and [those labels, hidden]: their prototypes before projection.
    tags: Vec<usize>,
    anchors: Tensor,
}

impl Support {
    /// `names` has the vectors of each label's name, which count only with an `attention`.
    fn new(words: &Words, names: &[Tensor], attention: Option<&Tensor>) -> Result<Self> {
        let (tags, mut anchors) = words.prototypes(1..words.tags.iter().max().map_or(1, |last| last + 1))?;
        if let Some(attention) = attention {
            let anchor =
                |&tag: &usize| attended(&names[tag - 1], &rows_at(&words.vectors, words.having(tag))?, attention);
            anchors = Tensor::cat(&tags.iter().map(anchor).collect::<Result<Vec<_>>>()?, 0)?;
        }
        Ok(Self { words: words.clone(), tags, anchors })
    }

    fn detach(&self) -> Self {
        let words = Words { vectors: self.words.vectors.detach(), tags: self.words.tags.clone() };
        Self { words, tags: self.tags.clone(), anchors: self.anchors.detach() }
    }
}

fn sigmoid(x: &Tensor) -> Result<Tensor> {
    Ok((x * 0.5)?.tanh()?.affine(0.5, 0.5)?)
}

impl Network {
    fn project(&self, vectors: &Tensor) -> Result<Tensor> {
        Ok(vectors.matmul(&self.projection.t()?)?)
    }

    fn project_words(&self, words: &Words) -> Result<Words> {
        Ok(Words { vectors: self.project(&words.vectors)?, tags: words.tags.clone() })
    }

    /// [anchors, words].
    fn plain_distances(&self, anchors: &Tensor, vectors: &Tensor) -> Result<Tensor> {
        let (anchors, vectors) = (self.project(anchors)?, self.project(vectors)?);
        let lengths = anchors.sqr()?.sum_keepdim(1)?.broadcast_add(&vectors.sqr()?.sum(1)?)?;
        // A label's only word is its prototype, and a square root has no slope at 0.
        Ok(((lengths - (anchors.matmul(&vectors.t()?)? * 2.0)?)?.relu()? + 1e-6)?.sqrt()?)
    }

    /// The same as the margins take them.
    fn distances(&self, settings: &Settings, support: &Support, vectors: &Tensor) -> Result<Tensor> {
        let distances = self.plain_distances(&support.anchors, vectors)?;
        match settings.standardise {
            Standardise::Nothing => Ok(distances),
            Standardise::Episode => standardised(&distances, &distances),
            Standardise::Support => {
                standardised(&distances, &self.plain_distances(&support.anchors, &support.words.vectors)?)
            }
        }
    }

    /// The mean over labels of the mean loss of their triples (section 4.2).
    fn loss(&self, settings: &Settings, support: &Support, words: &Words) -> Result<Tensor> {
        if settings.loss == Loss::Softmax {
            return prototypes::loss(
                &self.project_words(&support.words)?,
                &self.project_words(words)?,
                Normalise::Nothing,
            );
        }
        let all = self.distances(settings, support, &words.vectors)?;
        let (mut pairs, mut sizes) = (Vec::new(), Vec::new());
        for (anchor, (&tag, distances)) in support.tags.iter().zip(all.to_vec2::<f32>()?).enumerate() {
            let (positives, mut negatives): (Vec<_>, Vec<_>) =
                (0..words.tags.len()).partition(|&at| words.tags[at] == tag);
            negatives.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
            negatives.truncate(settings.negatives);
            if !positives.is_empty() && !negatives.is_empty() {
                sizes.push((tag, pairs.len(), positives.len(), negatives.len()));
                pairs.extend(positives.into_iter().chain(negatives).map(|word| (anchor, word)));
            }
        }
        ensure!(!sizes.is_empty(), "an episode has no triple: no label has both a word and a word that isn't its own");
        let distances =
            rows_at(&all.flatten_all()?, pairs.iter().map(|(anchor, word)| anchor * words.tags.len() + word))?;
        let label_loss = |&(tag, start, positives, negatives): &(usize, usize, usize, usize)| {
            let (near, far) =
                (distances.narrow(0, start, positives)?, distances.narrow(0, start + positives, negatives)?);
            if settings.loss == Loss::Original {
                let gaps = near.unsqueeze(1)?.broadcast_sub(&far)?;
                return Ok((gaps + f64::from(settings.radius))?.relu()?.mean_all()?);
            }
            improved_triplet_loss(&near, &far, &self.margins.get(tag - 1)?, settings.alpha)
        };
        Ok(Tensor::stack(&sizes.iter().map(label_loss).collect::<Result<Vec<_>>>()?, 0)?.mean_all()?)
    }

    /// Equation 6, `inner_steps` times. The result carries no gradient.
    fn adapted(&self, settings: &Settings, support: &Support) -> Result<Self> {
        let support = support.detach();
        let mut network = Self { projection: self.projection.detach(), margins: self.margins.detach() };
        for _ in 0..settings.inner_steps {
            let [projection, margins] = [&network.projection, &network.margins].map(Var::from_tensor);
            let tracked = Self { projection: projection?.into_inner(), margins: margins?.into_inner() };
            let gradients = tracked.loss(settings, &support, &support.words)?.backward()?;
            let descend = |weights: &Tensor, rate: f64| match gradients.get(weights) {
                Some(gradient) => weights.detach() - (gradient.detach() * rate)?,
                None => Ok(weights.detach()),
            };
            // The loss is a mean over labels. A margin has a part in its own label's alone, and follows that in full.
            // The authors' code leaves it as it is.
            let labels = if settings.is_standardised() { 0.0 } else { network.margins.dim(0)? as f64 };
            let rate = settings.inner_rate;
            network = Self {
                projection: descend(&tracked.projection, rate)?,
                margins: descend(&tracked.margins, rate * labels)?,
            };
        }
        Ok(network)
    }
}

/// Equation 5, averaged over all pairs of a positive's distance and a negative's. It is a sum of a term for each.
fn improved_triplet_loss(near: &Tensor, far: &Tensor, margin: &Tensor, alpha: f64) -> Result<Tensor> {
    let pull = (sigmoid(&near.broadcast_sub(margin)?)? * near)?.mean_all()?;
    let depth = margin.broadcast_sub(far)?;
    let push = (sigmoid(&depth)? * depth.relu()?)?.mean_all()?;
    Ok(((pull * alpha)? + (push * (1.0 - alpha))?)?)
}

/// MeTNet as it meets new labels.
pub struct Tagger {
    settings: Settings,
    projection: Tensor,
    attention: Option<Tensor>,
    radius: f32,
}

impl Tagger {
    fn untrained(settings: &Settings, encoder: &Encoder, seed: u64) -> Result<Self> {
        let attention = settings.names.then(|| settings.random(encoder.config.hidden_size, encoder, !seed));
        Ok(Self {
            settings: settings.clone(),
            projection: settings.random(settings.width, encoder, seed)?,
            attention: attention.transpose()?,
            radius: settings.radius,
        })
    }

    /// With the weights stored in `encoder`, or else those that a run with `seed` starts from.
    pub fn new(settings: &Settings, encoder: &Encoder, seed: u64) -> Result<Self> {
        let (hidden_size, [projection, radius]) = (encoder.config.hidden_size, settings.stored_names());
        let mut tagger = Self::untrained(settings, encoder, seed)?;
        if let Some(projection) = encoder.stored(projection, &[0, hidden_size])? {
            tagger.projection = projection;
            tagger.radius = encoder.stored(radius, &[1])?.map_or(Ok(tagger.radius), |one| one.get(0)?.to_scalar())?;
        }
        let stored = encoder.stored(ATTENTION, &[hidden_size, hidden_size])?;
        tagger.attention = tagger.attention.map(|random| stored.unwrap_or(random));
        Ok(tagger)
    }

    /// A query takes the nearest label whose region it is in, else O.
    pub fn predict(&self, support: &Words, names: &[Tensor], queries: &Tensor) -> Result<Vec<usize>> {
        let labels = support.tags.iter().copied().max().unwrap_or(0);
        let margins = Tensor::new(vec![self.radius; labels], queries.device())?;
        let (settings, anchored) = (&self.settings, Support::new(support, names, self.attention.as_ref())?);
        let network = Network { projection: self.projection.clone(), margins }.adapted(settings, &anchored)?;
        if settings.inference == Inference::Nearest {
            return prototypes::predict(
                &network.project_words(support)?,
                &network.project(queries)?,
                Normalise::Nothing,
            );
        }
        let distances = |vectors| anyhow::Ok(network.distances(settings, &anchored, vectors)?.to_vec2::<f32>()?);
        let (distances, shown) = (distances(queries)?, distances(&support.vectors)?);
        let (tags, margins) = (&anchored.tags, network.margins.to_vec1::<f32>()?);
        let radius = |(&tag, shown): (&usize, &Vec<f32>)| {
            let share = self.settings.fit_radii;
            (1.0 - share) * margins[tag - 1] + share * fitted_radius(shown, support, tag)
        };
        let radii: Vec<f32> = tags.iter().zip(&shown).map(radius).collect();
        let tag_of = |word: usize| {
            let inside = (0..tags.len()).filter(|&at| distances[at][word] < radii[at]);
            inside.min_by(|&a, &b| distances[a][word].total_cmp(&distances[b][word])).map_or(0, |at| tags[at])
        };
        Ok((0..queries.dim(0)?).map(tag_of).collect())
    }
}

/// The radius with the best F1 for `tag` on `support`, whose words lie at `distances`. It is taken most of the way out
/// to the next negative, as the engine takes it: the support made the prototype, so new words will lie further off.
fn fitted_radius(distances: &[f32], support: &Words, tag: usize) -> f32 {
    let mut words: Vec<(f32, bool)> = distances.iter().zip(&support.tags).map(|(&at, &has)| (at, has == tag)).collect();
    words.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (positives, mut inside) = (support.having(tag).count(), 0);
    let choices = words.iter().enumerate().filter(|(_, word)| word.1).map(|(place, &(distance, _))| {
        inside += 1;
        let next = words[place..].iter().find(|word| !word.1).map_or(1.5 * distance + 1.0, |word| word.0);
        (inside as f32 / (place + 1 + positives) as f32, distance + REACH * (next - distance))
    });
    choices.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, radius)| radius)
}

/// MeTNet in training (algorithm 1).
pub struct Metnet {
    settings: Settings,
    curriculum: Curriculum,
    projection: Var,
    attention: Option<Var>,
    /// One for each training label; or with standardised distances, one for all.
    margins: Var,
}

impl Metnet {
    pub fn new(
        settings: &Settings,
        parts: Vec<Part>,
        manifest: &Manifest,
        encoder: &Encoder,
        seed: u64,
    ) -> Result<Self> {
        let Settings { ways, shots, queries, units, names, .. } = *settings;
        let mut curriculum = Curriculum::new(parts, Size { ways, shots, queries }, &manifest.layers, false)?;
        (curriculum.by_tokens, curriculum.with_names) = (units, names);
        let margins = if settings.is_standardised() { 1 } else { curriculum.label_count() };
        let mut start = Tagger::new(settings, encoder, seed)?;
        if start.projection.dim(0)? != settings.width {
            start = Tagger::untrained(settings, encoder, seed)?;
        }
        Ok(Self {
            settings: settings.clone(),
            projection: Var::from_tensor(&start.projection)?,
            attention: start.attention.as_ref().map(Var::from_tensor).transpose()?,
            margins: Var::new(vec![start.radius; margins], encoder.device())?,
            curriculum,
        })
    }

    /// A new label starts from the mean of the training labels' margins.
    fn radius(&self) -> Result<Tensor> {
        Ok(self.margins.as_detached_tensor().mean_keepdim(0)?)
    }
}

impl Objective for Metnet {
    fn variables(&self) -> Vec<(String, Var)> {
        let attention = self.attention.iter().map(|attention| ("attention", attention));
        let all = [("projection", &self.projection), ("margins", &self.margins)].into_iter().chain(attention);
        all.map(|(name, weights)| (name.to_owned(), weights.clone())).collect()
    }

    fn loss(&self, encoder: &Encoder, rng: &mut Rng) -> Result<(Tensor, usize)> {
        let (example_set, last) = (self.curriculum.draw(encoder, rng)?, self.margins.dim(0)? - 1);
        let start = Network {
            projection: self.projection.as_tensor().clone(),
            margins: rows_at(&self.margins, example_set.labels.iter().map(|&label| label.min(last)))?,
        };
        let support = Support::new(&example_set.support, &example_set.names, self.attention.as_deref())?;
        let adapted = start.adapted(&self.settings, &support)?;
        // Equation 7 to first order: the value is θ', and the gradient there goes to θ.
        let through = |start: &Tensor, adapted: &Tensor| start + (adapted - start.detach())?;
        let network = Network {
            projection: through(&start.projection, &adapted.projection)?,
            margins: through(&start.margins, &adapted.margins)?,
        };
        Ok((network.loss(&self.settings, &support, &example_set.query)?, example_set.words))
    }

    fn exports(&self) -> Result<Vec<(String, Tensor)>> {
        let both = self.settings.stored_names().into_iter().zip([self.projection.as_detached_tensor(), self.radius()?]);
        let all = both.chain(self.attention.iter().map(|attention| (ATTENTION, attention.as_detached_tensor())));
        Ok(all.map(|(name, weights)| (name.to_owned(), weights)).collect())
    }

    fn scorer(&self) -> Result<Scorer> {
        Ok(Scorer::Metnet(Tagger {
            settings: self.settings.clone(),
            projection: self.projection.as_detached_tensor(),
            attention: self.attention.as_ref().map(Var::as_detached_tensor),
            radius: self.radius()?.get(0)?.to_scalar()?,
        }))
    }
}

#[cfg(test)]
mod tests;
