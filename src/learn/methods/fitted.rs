//! The `fitted` method: class-weighted, L2-regularised logistic (softmax) regression over B, I and O tags.
//!
//! Beside the tags there is one logistic column, "boundary": whether a span starts or ends just before a token. It is
//! learnt from the marks of all labels together, so it knows boundaries far sooner than any one label does.

use fearless_simd::{Level, Simd, dispatch};

use super::lbfgs;
use super::settings::Settings;
use super::sparse_weights::SparseWeights;
use super::weight_sharing::WeightSharing;
use crate::encoder::ScoreCalibration;
use crate::error::fail;
use crate::learn::names::Names;
use crate::learn::samples::Sample;
use crate::score::MASKED;
use crate::score::features::{BoundaryKind, Features};
use crate::table::{Columns, Index, MAX_ROWS, OwnedHead, Transitions};
use crate::util::memory::check_room_for;
use crate::util::simd::{add_scaled, dot, multiply, multiply_transposed, softmax};
use crate::{Method, Profile, Result};

/// The most memory that fitting may take.
const MAX_BYTES: usize = u32::MAX as usize;

/// What is added to the B tag of a label that has only its name. The name head was trained on names that it came to know, and
/// finds too little by any other.
const UNMARKED_RECALL_BIAS: f32 = 2.0;

/// What a token should be scored as.
struct Target<'a> {
    tag: usize,
    weight: f32,
    /// Whether a span starts or ends just before it. Between two tokens outside spans there is nothing to learn.
    boundary: Option<bool>,
    is_first: bool,
    /// Labels that it might have for all we know.
    unannotated_labels: &'a [u32],
}

/// The parameters are one vector: the bias, the rows for vectors, then the sparse feature weights.
struct Problem<'a> {
    settings: &'a Settings,
    columns: Columns,
    sharing: WeightSharing,
    targets: Vec<Target<'a>>,
    sparse: SparseWeights,
    /// `[tokens, hidden_size]`, standardised.
    vectors: Vec<f32>,
    hidden_size: usize,
    /// `[tokens, 3 * columns]`: first products with the rows, then the gradient with respect to them.
    products: Vec<f32>,
    /// `[tokens, columns]`: likewise logits, then their gradient. Without vectors, one row serves all tokens.
    logits: Vec<f32>,
    /// `[tokens, columns]`: what the labels' names give each token, if they are used.
    offsets: Vec<f32>,
}

/// What a head takes from an encoder.
#[derive(Clone, Copy, Default)]
pub(crate) struct Encoded<'a> {
    pub hidden_size: usize,
    pub names: Option<&'a Names<'a>>,
    pub calibration: Option<ScoreCalibration>,
}

/// The head that fits `samples`. Unless they are `encoded`, their vectors are not used. Features that are `left_out`
/// count for nothing, as unknown ones do in the scorer.
pub(crate) fn fit(
    samples: &[&Sample],
    labels: &[String],
    profile: Profile,
    encoded: Option<Encoded<'_>>,
    left_out: &[u64],
) -> Result<OwnedHead> {
    let Encoded { hidden_size, names, calibration } = encoded.unwrap_or_default();
    let settings = Settings::of(profile);
    let columns = Columns::new(Method::Fitted, labels.len());
    let mut sparse = SparseWeights::new(settings.groups);
    // The kinds of boundary have the first rows, whether or not the examples show them.
    BoundaryKind::ALL[..settings.boundary_priors.len()]
        .iter()
        .for_each(|boundary| _ = sparse.number(boundary.feature()));
    sparse.leave_out(left_out);
    let mut features = Features::default();
    for sample in samples {
        features.extract(profile, sample.text(), 0..sample.tokens.len(), &mut sparse);
    }
    let tokens: usize = samples.iter().map(|sample| sample.tokens.len()).sum();
    let targets = targets(samples, columns, settings);
    let label_of = |target: &Target| target.tag.checked_sub(1).map(|tag| (tag % labels.len()) as u16);
    let weights =
        sparse.lay_out(columns, &Vec::from_iter(targets.iter().filter(|_| profile == Profile::Logs).map(label_of)));
    // The optimiser keeps about 17 copies of the parameters, and the table's rows are copied twice.
    let per_token = if hidden_size > 0 { 4 * columns.len + 3 * hidden_size } else { 64 };
    let bytes =
        4 * (17 * (weights + 3 * hidden_size * columns.len) + 3 * sparse.keys.len() * columns.len + tokens * per_token);
    if bytes > MAX_BYTES || sparse.keys.len() >= MAX_ROWS {
        fail!(
            Examples,
            "learning {} labels from {tokens} tokens would take {} MiB of memory, and the most is {}; use fewer examples",
            labels.len(),
            bytes >> 20,
            MAX_BYTES >> 20
        );
    }
    check_room_for(bytes, format_args!("learning {} labels from {tokens} tokens", labels.len()))?;
    let mut vectors: Vec<f32> =
        samples.iter().flat_map(|sample| &sample.vectors[..sample.tokens.len() * hidden_size]).copied().collect();
    let centre = names.map_or_else(|| mean(&vectors, hidden_size), |names| names.centre().to_vec());
    fsner_kernels::rows::standardise(&mut vectors, &centre);
    let weights_of_names =
        names.map_or(vec![0.0; labels.len()], |names| names.weights(&tag_counts(&targets, columns)[1..=labels.len()]));
    let prior = names.map_or(Vec::new(), |names| names.rows(&weights_of_names, columns));
    let offsets = logits_of(&prior, &vectors, &targets, columns.len);
    let mut problem = Problem {
        products: vec![0.0; if hidden_size > 0 { targets.len() * 3 * columns.len } else { 0 }],
        logits: vec![0.0; if hidden_size > 0 { targets.len() } else { 1 } * columns.len],
        sharing: WeightSharing::new(
            labels,
            settings,
            samples.iter().any(|sample| !sample.unannotated_labels.is_empty()),
        ),
        settings,
        columns,
        targets,
        sparse,
        vectors,
        hidden_size,
        offsets,
    };
    let mut parameters = vec![0.0; (1 + 3 * hidden_size) * columns.len + weights];
    if tokens > 0 {
        lbfgs::minimise(
            &mut parameters,
            settings.steps,
            |parameters, gradient| dispatch!(Level::new(), simd => problem.loss(simd, parameters, gradient)),
        );
    }
    let mut head = OwnedHead { centre, ..problem.into_head(parameters, &weights_of_names) };
    head.bias.iter_mut().chain(&mut head.rows).zip(prior).for_each(|(value, prior)| *value += prior);
    let scaling = calibration.and_then(|all| if tokens > 0 { Some(all.examples) } else { all.names });
    if let Some([slope, shift]) = scaling.filter(|_| profile == Profile::Prose) {
        head.transitions =
            bytemuck::cast(Transitions { slope: slope as f32, shift: shift as f32, ..settings.transitions });
    }
    Ok(head)
}

fn mean(vectors: &[f32], hidden_size: usize) -> Vec<f32> {
    let (mut mean, rows) = (vec![0.0; hidden_size], vectors.chunks_exact(hidden_size.max(1)));
    let share = (rows.len() as f32).recip();
    rows.for_each(|vector| add_scaled(&mut mean, share, vector));
    mean
}

/// `[tokens, len]`: the logits that `dense`, a bias and rows, gives. If it is empty, so are they.
fn logits_of(dense: &[f32], vectors: &[f32], targets: &[Target<'_>], len: usize) -> Vec<f32> {
    let Some((bias, rows)) = dense.split_at_checked(len).filter(|_| !targets.is_empty()) else { return Vec::new() };
    let (mut products, mut logits) = (vec![0.0; targets.len() * 3 * len], bias.repeat(targets.len()));
    multiply(vectors, rows, 3 * len, &mut products);
    for (token, logits) in logits.chunks_exact_mut(len).enumerate() {
        add_products(logits, &products, targets, token, [1.0, 1.0]);
    }
    logits
}

/// Adds to a token's logits what its own vector and its neighbours' give, of `products`: `[tokens, 3 * columns]`.
#[inline(always)]
fn add_products(logits: &mut [f32], products: &[f32], targets: &[Target<'_>], token: usize, [own, near]: [f32; 2]) {
    let len = logits.len();
    add_scaled(logits, own, &products[3 * token * len..]);
    if !targets[token].is_first {
        add_scaled(logits, near, &products[(3 * token - 2) * len..]);
    }
    if targets.get(token + 1).is_some_and(|next| !next.is_first) {
        add_scaled(logits, near, &products[(3 * token + 5) * len..]);
    }
}

fn targets<'a>(samples: &[&'a Sample], columns: Columns, settings: &Settings) -> Vec<Target<'a>> {
    let mut targets = Vec::new();
    for sample in samples {
        let first = targets.len();
        let other = |token| Target {
            tag: 0,
            weight: 0.0,
            boundary: None,
            is_first: token == 0,
            unannotated_labels: &sample.unannotated_labels,
        };
        targets.extend((0..sample.tokens.len()).map(other));
        let targets = &mut targets[first..];
        for span in &sample.spans {
            for (index, target) in targets[span.tokens()].iter_mut().enumerate() {
                target.tag = 1 + span.label as usize + if index > 0 { columns.labels } else { 0 };
                (target.boundary, target.unannotated_labels) = (Some(index == 0), &[]);
            }
            if let Some(next) = targets.get_mut(span.end as usize) {
                next.boundary = Some(true);
            }
        }
    }
    let counts = tag_counts(&targets, columns);
    let power =
        settings.class_weight_power(counts[1..=columns.labels].iter().sum::<usize>() as f32 / columns.labels as f32);
    targets.iter_mut().for_each(|target| target.weight = (counts[target.tag] as f32).powf(-power));
    let mean = targets.iter().map(|target| target.weight).sum::<f32>() / targets.len() as f32;
    targets.iter_mut().for_each(|target| target.weight /= mean);
    targets
}

fn tag_counts(targets: &[Target<'_>], columns: Columns) -> Vec<usize> {
    let mut counts = vec![0; columns.tags];
    targets.iter().for_each(|target| counts[target.tag] += 1);
    counts
}

impl Problem<'_> {
    /// The weights of a token's own vector, and of its neighbours'.
    fn vector_values(&self) -> [f32; 2] {
        [self.settings.vector, self.settings.vector * self.settings.neighbours]
    }

    #[inline(always)]
    fn loss<S: Simd>(&mut self, simd: S, parameters: &[f32], gradient: &mut [f32]) -> f64 {
        let len = self.columns.len;
        let (bias, rest) = parameters.split_at(len);
        let (rows, surface) = rest.split_at(3 * self.hidden_size * len);
        let [own, near] = self.vector_values();
        if self.hidden_size > 0 {
            multiply(&self.vectors, rows, 3 * len, &mut self.products);
        }
        for (gradient, parameter) in gradient.iter_mut().zip(parameters) {
            *gradient = self.settings.l2 * parameter;
        }
        let mut loss = f64::from(0.5 * self.settings.l2 * dot(parameters, parameters));
        let (bias_gradient, rest) = gradient.split_at_mut(len);
        let (rows_gradient, surface_gradient) = rest.split_at_mut(rows.len());

        let count = self.targets.len();
        let features = self.sparse.of_tokens.chunks_exact(self.sparse.of_tokens.len() / count);
        for (token, features) in features.enumerate() {
            let logits = &mut self.logits[if self.hidden_size > 0 { token * len } else { 0 }..][..len];
            logits.fill(0.0);
            add_scaled(logits, self.settings.bias, bias);
            for &feature in features {
                self.sparse.add_to(logits, feature, surface);
            }
            if self.hidden_size > 0 {
                add_products(logits, &self.products, &self.targets, token, [own, near]);
            }
            self.sharing.apply(logits);
            if !self.offsets.is_empty() {
                add_scaled(logits, 1.0, &self.offsets[token * len..]);
            }
            logits[self.columns.tags] += self.settings.boundary_priors.get(features[0] as usize).unwrap_or(&0.0);
            loss += f64::from(token_loss(simd, &self.targets[token], self.columns, logits));
            self.sharing.apply(logits);
            add_scaled(bias_gradient, self.settings.bias, logits);
            for &feature in features {
                self.sparse.add_gradient(surface_gradient, feature, logits);
            }
        }
        if self.hidden_size > 0 {
            self.products.fill(0.0);
            for (token, products) in self.products.chunks_exact_mut(3 * len).enumerate() {
                add_scaled(&mut products[..len], own, &self.logits[token * len..]);
                if self.targets.get(token + 1).is_some_and(|next| !next.is_first) {
                    add_scaled(&mut products[len..2 * len], near, &self.logits[(token + 1) * len..]);
                }
                if !self.targets[token].is_first {
                    add_scaled(&mut products[2 * len..], near, &self.logits[(token - 1) * len..]);
                }
            }
            multiply_transposed(&self.vectors, &self.products, 3 * len, rows_gradient);
            add_scaled(rows_gradient, self.settings.l2, rows);
        }
        loss
    }

    /// Raises the recall of a head with vectors if marks are few. A label with no mark is given by the rows
    /// only if its name counts.
    fn weigh_by_marks(&self, bias: &mut [f32], weights_of_names: &[f32]) {
        let (labels, counts) = (self.columns.labels, tag_counts(&self.targets, self.columns));
        let marks = &counts[1..=labels];
        let (all, marked) = (marks.iter().sum::<usize>(), marks.iter().filter(|&&count| count > 0).count());
        let recall_bias = if self.hidden_size > 0 && all > 0 {
            self.settings.recall_bias(all as f32 / marked as f32, counts[0])
        } else {
            0.0
        };
        for (label, &count) in marks.iter().enumerate() {
            if count > 0 {
                bias[1 + label] += recall_bias;
                bias[1 + labels + label] += recall_bias / 2.0;
            } else if weights_of_names[label] == 0.0 {
                bias[1 + label] = MASKED;
            } else {
                bias[1 + label] += UNMARKED_RECALL_BIAS;
            }
        }
    }

    /// Folds the weight sharing and the features' values into the rows, so that the scorer only adds.
    fn into_head(mut self, mut parameters: Vec<f32>, weights_of_names: &[f32]) -> OwnedHead {
        let len = self.columns.len;
        let [own, near] = self.vector_values();
        let (dense, weights) = parameters.split_at_mut((1 + 3 * self.hidden_size) * len);
        for (row, value) in dense
            .chunks_exact_mut(len)
            .zip([self.settings.bias].into_iter().chain([own, near, near].into_iter().cycle()))
        {
            self.sharing.apply(row);
            row.iter_mut().for_each(|parameter| *parameter *= value);
        }
        let (bias, rows) = dense.split_at_mut(len);
        // Row 0 stands for every unknown feature.
        let mut surface = vec![0.0; (1 + self.sparse.keys.len()) * len];
        for (feature, row) in (0..).zip(surface.chunks_exact_mut(len).skip(1)) {
            self.sparse.add_to(row, feature, weights);
            self.sharing.apply(row);
            row[self.columns.tags] += self.settings.boundary_priors.get(feature as usize).unwrap_or(&0.0);
        }
        self.weigh_by_marks(bias, weights_of_names);
        OwnedHead {
            transitions: bytemuck::cast(self.settings.transitions),
            bias: bias.to_vec(),
            index: Index::build(&self.sparse.keys),
            surface,
            rows: rows.to_vec(),
            ..OwnedHead::default()
        }
    }
}

/// A token's loss. Its `logits` are replaced by their gradient.
#[inline(always)]
fn token_loss<S: Simd>(simd: S, target: &Target<'_>, columns: Columns, logits: &mut [f32]) -> f32 {
    let (boundary_logit, gold_logit) = (logits[columns.tags], logits[target.tag]);
    logits[columns.tags..].fill(MASKED);
    // A label that the token might have stays out of its softmax, and is taught neither for nor against.
    for &label in target.unannotated_labels {
        (logits[1 + label as usize], logits[1 + columns.labels + label as usize]) = (MASKED, MASKED);
    }
    let mut loss = target.weight * (softmax(simd, logits) - gold_logit);
    logits[target.tag] -= 1.0;
    logits.iter_mut().for_each(|score| *score = if score.abs() < 1e-12 { 0.0 } else { *score * target.weight });
    if let Some(boundary) = target.boundary.filter(|_| !target.is_first) {
        let against = if boundary { -boundary_logit } else { boundary_logit };
        loss += against.max(0.0) + (-against.abs()).exp().ln_1p();
        logits[columns.tags] = 1.0 / (1.0 + (-boundary_logit).exp()) - f32::from(boundary);
    }
    loss
}
