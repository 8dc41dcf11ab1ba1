//! How does the trainer score a method on thousands of episodes? On vectors that it has computed once.

use std::collections::BTreeSet;

use super::heads::Task;
use super::report::Report;
use super::samples;
use crate::error::fail;
use crate::score::Scorer;
use crate::table::{Lesson, Role};
use crate::text::Units;
use crate::{Example, Mark, Method, Profile, Result};

/// Prose, and its units' vectors as `[units, width]`.
pub type Vectored<'a> = (&'a Example, &'a [f32]);

/// Learns from `support` just as a table is learnt, and returns what is found in each of `queries`, with its score.
pub fn fit_and_tag(
    method: Method,
    support: &[Vectored<'_>],
    queries: &[Vectored<'_>],
) -> Result<Vec<Vec<(Mark, f32)>>> {
    let examples: Vec<Example> = support.iter().map(|(example, _)| (*example).clone()).collect();
    let labels =
        Vec::from_iter(BTreeSet::from_iter(examples.iter().flat_map(Example::marks).map(|mark| mark.label.clone())));
    let lesson = Lesson { labels: labels.clone(), examples };
    let mut samples = samples::align(&[lesson], &labels, Profile::Prose, &mut Report::default());
    samples.iter_mut().zip(support).for_each(|(sample, (_, vectors))| sample.vectors = vectors.to_vec());
    let width = samples.iter().find_map(|sample| sample.vectors.len().checked_div(sample.units.len())).unwrap_or(0);
    if labels.is_empty()
        || width == 0
        || samples.iter().any(|sample| sample.vectors.len() != sample.units.len() * width)
    {
        fail!(Examples, "an episode's support needs marks, and a vector for each unit");
    }
    let task = Task { method, profile: Profile::Prose, labels: &labels, width, margin: None };
    let head = task.head(Role::Encoded, &samples.iter().collect::<Vec<_>>())?;
    let (head, mut scorer) = (head.view(method, labels.len()), Scorer::default());
    let tag = |(example, vectors): &Vectored<'_>| {
        let units = Units::of(Profile::Prose, example.text().as_bytes());
        if vectors.len() != units.len() * width {
            fail!(Examples, "a query of {} units has {} values, not {width} for each", units.len(), vectors.len());
        }
        let found = scorer.whole(&head, Profile::Prose, units.all(), vectors, false).iter().map(|span| {
            let bytes = units.bytes_of(span.units());
            (Mark { start: bytes.start, end: bytes.end, label: labels[span.label as usize].clone() }, span.score)
        });
        Ok(found.collect())
    };
    queries.iter().map(tag).collect()
}
