//! How does each example fare under a table that never saw it?

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use fsner::internal::{Lesson, detect_profile, rules_of, with_lessons};
use fsner::{EncoderChoice, Example, Learner, Profile, Spans, Table};
use xxhash_rust::xxh3::xxh3_64;

use super::Args;
use crate::args::engine::{EngineArgs, with_runtime};
use crate::io::terminal::{Counting, count, progress};

/// The spans of each example, from a table that was learnt, as `like` was, from the other folds.
pub fn tag_held_out(lessons: &[Lesson], folds: usize, like: Option<&Table>, args: &Args) -> Result<Vec<Spans>> {
    let examples: Vec<&Example> = lessons.iter().flat_map(|lesson| &lesson.examples).collect();
    let fold_of = deal(&examples, folds);
    ensure!(fold_of.len() >= folds, "{folds} folds need as many different texts, and there are {}", fold_of.len());
    let learner = learner(&examples, like, &args.engine)?;
    let bar = progress("Cross-validating", Counting::Items(folds));
    let mut results = BTreeMap::new();
    for fold in 0..folds {
        let mut rest = lessons.to_vec();
        rest.iter_mut().for_each(|lesson| lesson.examples.retain(|example| fold_of[example.text()] != fold));
        let learner = with_lessons(learner.clone(), rest);
        let (table, _) = with_runtime(|| learner.learn(&[])).with_context(|| format!("without fold {}", fold + 1))?;
        let texts = examples.iter().map(|example| example.text()).enumerate();
        let (indices, texts): (Vec<_>, Vec<_>) = texts.filter(|(_, text)| fold_of[text] == fold).unzip();
        results.extend(indices.into_iter().zip(args.tag(table, &texts)?));
        bar.inc(1);
    }
    log::info!("Cross-validated {} in {folds} folds.", count(examples.len(), "example"));
    Ok(results.into_values().collect())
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

fn learner(examples: &[&Example], like: Option<&Table>, args: &EngineArgs) -> Result<Learner> {
    // Every fold must be of one profile, whichever examples it lacks.
    let profile = like.map_or_else(|| detect_profile(examples.iter().map(|example| example.text())), Table::profile);
    let mut learner = Learner::new().profile(profile).options(args.options());
    let mut encoder = if profile == Profile::Logs { EncoderChoice::None } else { EncoderChoice::Builtin };
    if let Some(table) = like {
        let (always, never) = rules_of(table);
        learner = always.iter().fold(learner, |learner, (label, regex)| learner.always(label, regex));
        learner = never.iter().fold(learner, Learner::never).method(table.method()).speed(table.speed());
        encoder = args.encoder_of(table)?;
    }
    Ok(learner.encoder(args.encoder()?.unwrap_or(encoder)))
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
