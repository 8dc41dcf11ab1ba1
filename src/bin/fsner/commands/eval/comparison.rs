//! How a table compares with another on the same examples.

use std::collections::BTreeSet;

use fsner::eval::{Counts, Prediction, Scores};

use super::mistakes::{self, Mistake};
use crate::io::terminal::{count, width};

pub struct Comparison<'a> {
    /// The other table's.
    pub scores: Scores,
    /// What the other table gets right and this one does not.
    pub regressions: Vec<Mistake<'a>>,
    /// How often it is the other way round.
    pub mended: usize,
}

/// The mistakes of `wrong` where `right` made none, or found a mark that `wrong` has lost.
fn lost<'a>(wrong: &'a [Prediction], right: &[Prediction]) -> Vec<Mistake<'a>> {
    let lost = wrong.iter().zip(right).flat_map(|(wrong, right)| {
        let (mut own, theirs) =
            (mistakes::between(&wrong.example, &wrong.found), mistakes::between(&right.example, &right.found));
        own.retain(|mistake| mistake.misses_any(&right.found) || !theirs.iter().any(|other| other.overlaps(mistake)));
        own
    });
    lost.collect()
}

impl<'a> Comparison<'a> {
    pub fn of(own: &'a [Prediction], other: &[Prediction]) -> Self {
        Self { scores: Scores::of(other), regressions: lost(own, other), mended: lost(other, own).len() }
    }

    /// `own` are this table's scores, and `name` is the other's.
    pub fn to_text(&self, own: &Scores, name: &str) -> String {
        let labels = BTreeSet::from_iter(own.labels.keys().chain(self.scores.labels.keys()).map(String::as_str));
        let wide = width("label", labels.iter().copied());
        let row = |label: &str, [was, is]: [Counts; 2]| {
            let [precision, recall, f1] =
                [Counts::precision, Counts::recall, Counts::f1].map(|of| 100.0 * (of(is) - of(was)));
            format!(
                "{label:wide$}  {:6.1}  {:6.1}  {f1:+6.1}  {precision:+9.1}  {recall:+6.1}\n",
                100.0 * was.f1(),
                100.0 * is.f1()
            )
        };
        let of_label = |label: &&str| {
            row(label, [&self.scores, own].map(|side| side.labels.get(*label).copied().unwrap_or_default()))
        };
        format!(
            "\nAgainst {name}:\n{:wide$}  F1 was  F1 now  change  precision  recall\n{}{}\n{} mended, and {} made anew.\n{}",
            "label",
            String::from_iter(labels.iter().map(of_label)),
            row("(all)", [self.scores.total(), own.total()]),
            count(self.mended, "mistake"),
            self.regressions.len(),
            String::from_iter(self.regressions.iter().map(|mistake| format!("\n{}", mistake.to_lines()))),
        )
    }
}
