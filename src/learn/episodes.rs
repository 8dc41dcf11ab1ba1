//! Learning and tagging on vectors that are given, so that the trainer can score a method on thousands of episodes.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::heads::Task;
use super::names::{Directions, Names, Wording};
use super::report::Report;
use super::samples;
use crate::encoder::{NameHead, Priors};
use crate::error::fail;
use crate::score::Scorer;
use crate::table::{ExampleSet, Role};
use crate::text::Tokens;
use crate::{Example, Mark, Method, Profile, Result};

/// Prose, and its tokens' vectors as `[tokens, hidden_size]`.
pub type Embedded<'a> = (&'a Example, &'a [f32]);

/// An encoder's name head, and what the encoder makes of some labels' names.
pub struct EmbeddedNames {
    head: NameHead,
    directions: BTreeMap<String, Directions>,
}

impl EmbeddedNames {
    /// `encode` gives a text's tokens' vectors.
    pub fn new<E>(head: NameHead, labels: &[String], encode: impl Fn(&str) -> Result<Vec<f32>, E>) -> Result<Self, E> {
        let encoded = |label: &String| {
            Some(Directions::new(&head, &Wording::of(label, "", 1)?, &encode).map(|found| (label.clone(), found)))
        };
        Ok(Self { directions: labels.iter().filter_map(encoded).collect::<Result<_, E>>()?, head })
    }

    fn of(&self, labels: &[String]) -> Names<'_> {
        Names::new(
            Cow::Borrowed(&self.head),
            &Vec::from_iter(labels.iter().map(|label| self.directions.get(label).cloned())),
        )
    }
}

/// Learns from `support` just as a table is learnt, and returns what is found in each of `queries`, with its score.
pub fn fit_and_tag(
    names: Option<&EmbeddedNames>,
    support: &[Embedded<'_>],
    queries: &[Embedded<'_>],
) -> Result<Vec<Vec<(Mark, f32)>>> {
    let examples: Vec<Example> = support.iter().map(|(example, _)| (*example).clone()).collect();
    let labels =
        Vec::from_iter(BTreeSet::from_iter(examples.iter().flat_map(Example::marks).map(|mark| mark.label.clone())));
    let example_set = ExampleSet { labels: labels.clone(), examples };
    let mut samples = samples::align(&[&example_set], &labels, Profile::Prose, &mut Report::default());
    samples.iter_mut().zip(support).for_each(|(sample, (_, vectors))| sample.vectors = vectors.to_vec());
    let hidden_size =
        samples.iter().find_map(|sample| sample.vectors.len().checked_div(sample.tokens.len())).unwrap_or(0);
    if labels.is_empty()
        || hidden_size == 0
        || samples.iter().any(|sample| sample.vectors.len() != sample.tokens.len() * hidden_size)
    {
        fail!(Examples, "an episode's support needs marks, and a vector for each token");
    }
    let (method, names) = (Method::Fitted, names.map(|names| names.of(&labels)));
    let task = Task {
        method,
        profile: Profile::Prose,
        labels: &labels,
        hidden_size,
        priors: &Priors::default(),
        names: names.as_ref(),
        left_out: &[],
    };
    let head = task.head(Role::Encoded, &samples.iter().collect::<Vec<_>>())?;
    let (head, mut scorer) = (head.view(method, labels.len()), Scorer::default());
    let tag = |(example, vectors): &Embedded<'_>| {
        let tokens = Tokens::of(Profile::Prose, example.text().as_bytes());
        if vectors.len() != tokens.len() * hidden_size {
            fail!(
                Examples,
                "a query of {} tokens has {} values, not {hidden_size} for each",
                tokens.len(),
                vectors.len()
            );
        }
        let found = scorer.whole(&head, Profile::Prose, tokens.all(), vectors, false).iter().map(|span| {
            let bytes = tokens.bytes_of(span.tokens());
            (Mark { start: bytes.start, end: bytes.end, label: labels[span.label as usize].clone() }, span.score)
        });
        Ok(found.collect())
    };
    queries.iter().map(tag).collect()
}
