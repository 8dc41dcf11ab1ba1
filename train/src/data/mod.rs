//! Loading of a recipe's training data.

pub mod corpus;
pub mod grammar;
pub mod held_out;
pub mod lexicon;
pub mod name_list;
mod names;
pub mod vary;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use self::corpus::{Corpus, Example};
use self::names::Names;
use crate::recipe::{Recipe, Source};

/// One corpus of a recipe, split into what is trained on and what is not.
pub struct Part {
    pub source: Source,
    pub corpus: Corpus,
    pub held_out: Corpus,
    /// For each label, the index of its coarse label. Empty if the recipe names none.
    pub coarse: Vec<usize>,
    /// The names of each label, and of each coarse label.
    pub names: Vec<Vec<String>>,
    pub coarse_names: Vec<Vec<String>>,
}

/// Reads every corpus of `recipe`, then generates those of its grammars. A text held out of one file is dropped from
/// all.
pub fn load(recipe: &Recipe, data: &Path) -> Result<Vec<Part>> {
    let (names, mut parts) = (&Names::read(&recipe.names.under(&recipe.folder))?, Vec::new());
    for source in &recipe.corpora {
        if let Some(path) = &source.path {
            parts.push(Part::new(source.clone(), Corpus::read(&data.join(path))?, names)?);
        }
    }
    let held: HashSet<String> = parts.iter().flat_map(|part| &part.held_out.examples).map(essence).collect();
    if !held.is_empty() {
        parts.iter_mut().for_each(|part| part.corpus.examples.retain(|example| !held.contains(&essence(example))));
    }
    let (lenders, mut generated) = (Vec::from_iter(parts.iter().map(|part| &part.corpus)), Vec::new());
    for source in &recipe.corpora {
        if let Some(path) = &source.grammars {
            let listed = source.name_list.as_ref().map(|path| name_list::read(&data.join(path))).transpose()?;
            let lenders = Vec::from_iter(lenders.iter().copied().chain(&listed));
            let corpora = grammar::generate(&recipe.folder.join(path), &lenders, recipe.seed)?;
            let source = Source { weight: source.weight / corpora.len() as f64, ..source.clone() };
            for corpus in corpora {
                generated.push(Part::new(source.clone(), corpus, names)?);
            }
        }
    }
    parts.append(&mut generated);
    Ok(parts)
}

/// Those of `parts` that have something to train on.
pub fn trainable(mut parts: Vec<Part>) -> Result<Vec<Part>> {
    parts.retain(|part| part.corpus.examples.iter().any(|example| !example.marks.is_empty()));
    ensure!(!parts.is_empty(), "every marked text is held out");
    Ok(parts)
}

/// What is left of a text without case, spacing and punctuation, which differ between corpora.
fn essence(example: &Example) -> String {
    example.text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `pattern` names `label`. A final `*` stands for any ending.
pub fn matches(pattern: &str, label: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == label, |start| label.starts_with(start))
}

impl Part {
    fn new(source: Source, mut corpus: Corpus, names: &Names) -> Result<Self> {
        let known = |label: &String| {
            let found = corpus.labels.iter().position(|known| known == label);
            found.with_context(|| format!("`hold_out_labels` names {label}, which {} doesn't have", corpus.name))
        };
        let held_labels = source.hold_out_labels.iter().map(known).collect::<Result<Vec<_>>>()?;
        let mut held_out = Corpus { name: corpus.name.clone(), labels: corpus.labels.clone(), examples: Vec::new() };
        for (example, number) in std::mem::take(&mut corpus.examples).into_iter().zip(1usize..) {
            let held = source.hold_out_every.is_some_and(|every| number.is_multiple_of(every))
                || example.marks.iter().any(|mark| held_labels.contains(&mark.label));
            if held { &mut held_out } else { &mut corpus }.examples.push(example);
        }
        let covering = |label: &String| {
            let found = source.coarse.values().position(|names| names.iter().any(|name| matches(name, label)));
            found.with_context(|| format!("no `coarse` label covers {label} of {}", corpus.name))
        };
        let coarse = corpus.labels.iter().filter(|_| !source.coarse.is_empty()).map(covering).collect::<Result<_>>()?;
        let coarse_names = source.coarse.keys().map(|label| names.of(label)).collect();
        let names = corpus.labels.iter().map(|label| names.of(label)).collect();
        Ok(Self { source, corpus, held_out, coarse, names, coarse_names })
    }
}

/// An index, drawn with chances in proportion to `weights`.
pub fn draw_weighted(weights: &[f64], rng: &mut Rng) -> usize {
    let mut left = rng.f64() * weights.iter().sum::<f64>();
    let reached = |weight: &f64| {
        left -= weight;
        left < 0.0
    };
    // Rounding can leave a crumb past the last weight.
    weights.iter().position(reached).or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}
