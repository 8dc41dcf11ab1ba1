//! The learning curves of a prose table. At every size, each accepted line is scored by a table of other lines, and that
//! is done over several splits. So the points differ by what was learnt, and not by what was tested.

use anyhow::Result;
use fsner::eval::{Prediction, Scores, predict};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::refit::Lesson;
use super::session::Session;
use super::store::Accepted;

const FOLDS: usize = 4;
const SPLITS: u64 = 3;
/// Each point has half the lines of the next.
const POINTS: u32 = 4;

/// Publishes the curves after each split. It gives way to a newer lesson.
pub fn trace(session: &Session, lesson: &Lesson, is_current: impl Fn() -> bool) {
    let all = lesson.rows.len();
    let most = if all < FOLDS { 0 } else { all - all.div_ceil(FOLDS) };
    let sizes = (0..POINTS).map(|halvings| most.div_ceil(1 << halvings)).filter(|&size| size > 1);
    let mut points = Vec::from_iter(sizes.map(|size| (size, Vec::new())));
    for split in 0..SPLITS {
        let mut rows = lesson.rows.clone();
        rows.sort_by_key(|row| xxh3_64_with_seed(row.example.text().as_bytes(), split));
        for (size, predictions) in &mut points {
            for fold in 0..FOLDS {
                if !is_current() {
                    return;
                }
                let (start, end) = (fold * all / FOLDS, (fold + 1) * all / FOLDS);
                let learnt = Vec::from_iter(rows[end..].iter().chain(&rows[..start]).take(*size).cloned());
                // With too few marks, some fold has nothing to learn from.
                predictions.extend(score(session, lesson, &learnt, &rows[start..end]).unwrap_or_default());
            }
        }
        let point = |(size, predictions): &(usize, Vec<Prediction>)| {
            let scores = Scores::of(predictions);
            let labels: Value = scores.labels.iter().map(|(label, counts)| (label.clone(), counts.f1())).collect();
            json!({"examples": size, "of": all, "f1": scores.total().f1(), "labels": labels})
        };
        let curve = points.iter().rev().filter(|(_, predictions)| !predictions.is_empty()).map(point).collect();
        session.update(|state| state.curve = curve);
    }
}

fn score(session: &Session, lesson: &Lesson, learnt: &[Accepted], tested: &[Accepted]) -> Result<Vec<Prediction>> {
    let engine = session.args.engine.open(lesson.learner(learnt).learn(&[])?.0, session.args.engine.options())?;
    let examples = tested.iter().map(|row| row.example.clone().with_unchecked(row.unchecked.iter().cloned()));
    Ok(predict(&engine, &Vec::from_iter(examples))?)
}
