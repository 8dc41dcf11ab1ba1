//! Splitting of a learner's examples into folds, for cross-validation.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::{EncoderChoice, Learner, Report};
use crate::error::fail;
use crate::text::Languages;
use crate::{Example, Options, Result};

/// A learner that holds all but one fold of the examples, and that fold.
pub(crate) struct Fold {
    pub learner: Learner,
    /// Each example with its place among all, and the labels that it was marked for.
    pub held_out: Vec<(usize, Example, Vec<String>)>,
    /// For an engine that runs what the learner makes.
    pub options: Options,
}

impl Learner {
    /// Deals `examples`, and those of the table that is being extended, into `count` folds.
    pub(crate) fn folds(&self, examples: &[Example], count: usize) -> Result<impl Iterator<Item = Fold>> {
        let example_sets = self.example_sets(examples, &mut Report::default())?;
        let all: Vec<&Example> = example_sets.iter().flat_map(|example_set| &example_set.examples).collect();
        if count < 2 {
            fail!(Options, "cross-validation needs two folds or more, not {count}");
        }
        let fold_of = deal(&all, count);
        if fold_of.len() < count {
            fail!(Examples, "{count} folds need as many different texts, and there are {}", fold_of.len());
        }
        let folds = Vec::from_iter(all.iter().map(|example| fold_of[example.text()]));
        // Every fold must be of one profile, whichever examples it lacks.
        let profile = self.profile_of(&all);
        let languages = self.languages(examples, &all, profile);
        let mut whole = Self { profile: Some(profile), earlier: example_sets, discovered: None, ..self.clone() };
        // A fold may lack a label whose kind or type is set.
        whole.earlier_types.append(&mut whole.types);
        whole.earlier_kinds.append(&mut whole.kinds);
        // Left to choose for logs, each fold would ask whether an encoder helps.
        if self.needs_no_encoder(profile) {
            whole.encoder.get_or_insert(EncoderChoice::None);
        }
        // A fold may lack the few examples that are not English.
        let choice = self.encoder_choice(profile).unwrap_or(EncoderChoice::None);
        if self.builtin_for(&choice, languages) == Languages::Many {
            whole.encoder = Some(EncoderChoice::Multilingual);
        }
        let options = match &self.encoder {
            Some(EncoderChoice::Folder { path, .. }) => self.options.clone().encoder(path),
            _ => self.options.clone(),
        };
        Ok((0..count).map(move |fold| {
            let (mut learner, mut held_out, mut places) = (whole.clone(), Vec::new(), 0..);
            for example_set in &mut learner.earlier {
                for (example, place) in std::mem::take(&mut example_set.examples).into_iter().zip(&mut places) {
                    match folds[place] == fold {
                        true => held_out.push((place, example, example_set.labels.clone())),
                        false => example_set.examples.push(example),
                    }
                }
            }
            Fold { learner, held_out, options: options.clone() }
        }))
    }
}

/// Each text's fold. Texts are dealt in turn, by their rarest label, so that each label is spread over the folds.
/// Copies of a text stay together, or one would give the other away.
fn deal<'a>(examples: &[&'a Example], folds: usize) -> BTreeMap<&'a str, usize> {
    let mut marks = BTreeMap::<&str, usize>::new();
    for mark in examples.iter().flat_map(|example| example.marks()) {
        *marks.entry(&mark.label).or_default() += 1;
    }
    let mut order = examples.to_vec();
    order.sort_by_cached_key(|&example| {
        let rarest = example.marks().iter().map(|mark| (marks[&*mark.label], &mark.label)).min();
        (rarest, xxh3_64(example.text().as_bytes()))
    });
    let mut fold_of = BTreeMap::new();
    for example in order {
        let next = fold_of.len() % folds;
        fold_of.entry(example.text()).or_insert(next);
    }
    fold_of
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_label_is_spread_and_copies_stay_together() {
        let common = (0..20).map(|n| format!("[{}](common)", n / 2));
        let rare = (0..3).map(|n| format!("[{n}](common) [x](rare)"));
        let examples: Vec<_> = common.chain(rare).map(|line| Example::from_markup(&line).unwrap()).collect();
        let fold_of = deal(&Vec::from_iter(&examples), 3);
        assert_eq!(fold_of.len(), 13);
        let mut rare_folds = ["0 x", "1 x", "2 x"].map(|text| fold_of[text]);
        rare_folds.sort_unstable();
        assert_eq!(rare_folds, [0, 1, 2]);
    }
}
