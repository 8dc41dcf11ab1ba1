//! Tagging of marked examples, by a given table or by tables that never saw them.

use std::ops::Range;

use crate::find::survey::holding;
use crate::redact::Redactor;
use crate::{Engine, Example, Learner, Mark, Result};

/// An example, and what a table found in its text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// With its gold marks.
    pub example: Example,
    /// The spans that were found, sorted, but for those of labels that the example was not checked for.
    pub found: Vec<Mark>,
    /// Whether the text was [exact](crate::Spans::is_exact), if the table has patterns.
    pub exact: Option<bool>,
    /// The bytes that redaction of all labels hides, sorted.
    pub hidden: Vec<Range<usize>>,
}

impl Prediction {
    /// Whether redaction would leave any character of `mark` but white space.
    pub(super) fn leaks(&self, mark: &Mark) -> bool {
        let mut chars = self.example.text()[mark.start..mark.end].char_indices();
        chars.any(|(at, c)| !c.is_whitespace() && holding(&self.hidden, |bytes| bytes, mark.start + at).is_none())
    }

    /// The marks that redaction would leave some of.
    pub fn leaked(&self) -> impl Iterator<Item = &Mark> {
        self.example.marks().iter().filter(|mark| self.leaks(mark))
    }
}

/// Tags the text of each example, on the caller's thread.
pub fn predict(engine: &Engine, examples: &[Example]) -> Result<Vec<Prediction>> {
    let results = engine.tag_batch(examples.iter().map(Example::text));
    let predictions = examples.iter().zip(results).map(|(example, spans)| {
        let spans = spans?;
        let checked = spans.iter().filter(|span| !example.unchecked().iter().any(|label| label == span.label));
        let found = checked.map(|span| Mark { start: span.start, end: span.end, label: span.label.into() });
        let hidden = Redactor::new().hidden(example.text().as_bytes(), spans.view());
        let hidden = hidden.into_iter().map(|(bytes, _)| bytes).collect();
        Ok(Prediction { example: example.clone(), found: found.collect(), exact: spans.view().verdict.exact, hidden })
    });
    predictions.collect()
}

/// Splits the examples into `folds` parts, and tags each by a table that `learner` makes from the others. `progress` is
/// called after each part.
///
/// If `learner` [extends](Learner::extending) a table, that table's examples come first. A span is left out if its
/// example was not marked for its label. The learner's options are the engines' too.
pub fn cross_validate(
    learner: &Learner,
    examples: &[Example],
    folds: usize,
    mut progress: impl FnMut(),
) -> Result<Vec<Prediction>> {
    let mut all = Vec::new();
    for (number, fold) in (1..).zip(learner.folds(examples, folds)?) {
        let (table, _) = fold.learner.learn(&[]).map_err(|error| error.at(format!("without fold {number}")))?;
        let multiline = fold.options.multiline || table.has_events();
        let engine = Engine::new(table, &fold.options.multiline(multiline))?;
        let examples = Vec::from_iter(fold.held_out.iter().map(|(_, example, _)| example.clone()));
        for (mut prediction, (place, _, marked_for)) in predict(&engine, &examples)?.into_iter().zip(fold.held_out) {
            prediction.found.retain(|span| marked_for.contains(&span.label));
            all.push((place, prediction));
        }
        progress();
    }
    all.sort_unstable_by_key(|(place, _)| *place);
    Ok(all.into_iter().map(|(_, prediction)| prediction).collect())
}
