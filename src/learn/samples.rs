//! Tokenised examples: the alignment of marks to tokens, overlaps, and warnings of inconsistent marks.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::report::{LabelCount, Report, place_of, quoted};
use crate::score::TokenSpan;
use crate::table::ExampleSet;
use crate::text::{Normalised, RawSpan, Tokens};
use crate::{Example, Mark, Profile};

/// An example in tokens.
#[derive(Clone)]
pub(super) struct Sample {
    pub tokens: Tokens,
    /// Sorted, and not overlapping.
    pub spans: Vec<TokenSpan>,
    /// The same in bytes, unless it is a copy for the tagger alone. A log's patterns can part a letter from a digit
    /// where tokens don't, so these may be more.
    pub marks: Vec<RawSpan>,
    /// The labels that it was not marked for, and says nothing about.
    pub unannotated_labels: Vec<u32>,
    /// `[tokens, hidden_size]`, if there is an encoder.
    pub vectors: Vec<f32>,
}

impl Sample {
    /// A copy with another text, for the tagger alone.
    pub fn rewritten(&self, tokens: Tokens, spans: Vec<TokenSpan>) -> Self {
        let unannotated_labels = self.unannotated_labels.clone();
        Self { tokens, spans, marks: Vec::new(), unannotated_labels, vectors: Vec::new() }
    }

    pub fn text(&self) -> Normalised<'_> {
        self.tokens.all()
    }

    /// Each token's label, if any.
    pub fn labels(&self) -> Vec<Option<usize>> {
        let mut labels = vec![None; self.tokens.len()];
        for span in &self.spans {
            labels[span.tokens()].fill(Some(span.label as usize));
        }
        labels
    }
}

/// One sample for each example of each example set. `labels` are sorted.
pub(super) fn align(
    example_sets: &[&ExampleSet],
    labels: &[String],
    profile: Profile,
    report: &mut Report,
) -> Vec<Sample> {
    let mut samples = Vec::new();
    for example_set in example_sets {
        let unannotated_labels: Vec<u32> =
            (0..).zip(labels).filter(|(_, label)| !example_set.labels.contains(label)).map(|(n, _)| n).collect();
        for example in &example_set.examples {
            let tokens = Tokens::of(profile, example.text().as_bytes());
            let marks = marks_of(example, &tokens, labels, profile, &place_of(example, samples.len()), report);
            let mut spans = Vec::<TokenSpan>::new();
            for mark in &marks {
                let Range { start, end } = tokens.over(mark.bytes());
                let start = spans.last().map_or(start as u32, |last| last.end.max(start as u32));
                spans.extend((start < end as u32).then_some(TokenSpan {
                    start,
                    end: end as u32,
                    label: mark.label,
                    score: 1.0,
                }));
            }
            samples.push(Sample {
                tokens,
                spans,
                marks,
                unannotated_labels: unannotated_labels.clone(),
                vectors: Vec::new(),
            });
        }
    }
    samples
}

/// A mark that splits a token takes the whole of it. Of marks that overlap, the longest stays, and then the first.
fn marks_of(
    example: &Example,
    tokens: &Tokens,
    labels: &[String],
    profile: Profile,
    place: &str,
    report: &mut Report,
) -> Vec<RawSpan> {
    let text = example.text();
    let mut marks: Vec<&Mark> = example.marks().iter().collect();
    marks.sort_by_key(|mark| std::cmp::Reverse(mark.end - mark.start));
    let mut kept = BTreeMap::<usize, (RawSpan, &Mark)>::new();
    for mark in marks {
        let (covered, marked) = (tokens.over(mark.start..mark.end), quoted(&text[mark.start..mark.end]));
        if covered.is_empty() {
            report.warn(format!("{place}: the {} mark {marked} holds only spaces, and is left out", mark.label));
            continue;
        }
        let is_edge = |at: usize| {
            let kinds = text
                .as_bytes()
                .get(at.wrapping_sub(1)..=at)
                .map(|pair| [pair[0], pair[1]].map(|byte| (byte.is_ascii_digit(), byte.is_ascii_alphabetic())));
            profile == Profile::Logs && matches!(kinds, Some([(true, _), (_, true)] | [(_, true), (true, _)]))
        };
        let whole = tokens.bytes_of(covered);
        let whole = if is_edge(mark.start) { mark.start } else { whole.start }..if is_edge(mark.end) {
            mark.end
        } else {
            whole.end
        };
        if let Some((_, (_, other))) =
            kept.range(..whole.end).next_back().filter(|(_, (span, _))| span.end as usize > whole.start)
        {
            report.warn(format!(
                "{place}: the {} mark {marked} overlaps the {} mark {}, and is left out: the longest stays, then the first",
                mark.label,
                other.label,
                quoted(&text[other.start..other.end])
            ));
            continue;
        }
        if whole.start < mark.start || whole.end > mark.end {
            let whole = quoted(&text[whole.clone()]);
            report.warn(format!("{place}: the {} mark {marked} splits a token, and is learnt as {whole}", mark.label));
        }
        let label = labels.partition_point(|label| *label < mark.label) as u32;
        kept.insert(
            whole.start,
            (RawSpan { start: whole.start as u32, end: whole.end as u32, label, score: 1.0 }, mark),
        );
    }
    kept.into_values().map(|(span, _)| span).collect()
}

/// Counts each label's marks, and warns of those with too few. `ruled` says whether a label has a rule.
pub(super) fn count(samples: &[Sample], labels: &[String], ruled: impl Fn(&str) -> bool, report: &mut Report) {
    report.labels = labels.iter().map(|name| LabelCount { name: name.clone(), marks: 0, examples: 0 }).collect();
    for sample in samples {
        let mut found: Vec<usize> = sample.marks.iter().map(|mark| mark.label as usize).collect();
        found.sort_unstable();
        for same in found.chunk_by(|a, b| a == b) {
            report.labels[same[0]].marks += same.len();
            report.labels[same[0]].examples += 1;
        }
    }
    for (index, label) in labels.iter().enumerate() {
        if report.labels[index].examples == 1 && !ruled(label) {
            report.warn(format!("{label} has only one example; about five varied ones are needed to find others"));
        }
        if let Some(twin) = labels[..index].iter().find(|other| other.eq_ignore_ascii_case(label)) {
            report.warn(format!("the labels {twin} and {label} differ only in case, and are learnt as two"));
        }
    }
}

/// For each sample, an earlier one that looks the same to the scorer but is marked otherwise, or a later one that is.
pub(super) fn contradictions(samples: &[Sample]) -> Vec<Option<usize>> {
    let mut first_with = HashMap::<&[u8], usize>::new();
    let mut against = vec![None; samples.len()];
    for (index, sample) in samples.iter().enumerate() {
        let first = *first_with.entry(sample.text().key()).or_insert(index);
        let other = &samples[first];
        let shared = |span: &&TokenSpan| {
            !sample.unannotated_labels.contains(&span.label) && !other.unannotated_labels.contains(&span.label)
        };
        if !sample.spans.iter().filter(shared).eq(other.spans.iter().filter(shared)) {
            (against[index], against[first]) = (Some(first), Some(index));
        }
    }
    against
}

/// Warns of words that are marked in one place, and have another label or none between the same neighbours elsewhere.
pub(super) fn warn_of_inconsistencies(
    samples: &[Sample],
    examples: &[&Example],
    labels: &[String],
    report: &mut Report,
) {
    /// The tokens that must agree on each side.
    const CONTEXT: usize = 3;
    let against = contradictions(samples);
    for (index, other) in
        against.iter().enumerate().filter_map(|(index, other)| Some((index, other.filter(|&o| o < index)?)))
    {
        let (here, there) = (place_of(examples[index], index), place_of(examples[other], other));
        report.warn(format!("{here}: its marks contradict those of {there}, which a table cannot tell from it"));
    }
    let mut seen = HashMap::<&[u8], (usize, Option<usize>)>::new();
    for (index, sample) in
        samples.iter().enumerate().filter(|&(index, _)| against[index].is_none_or(|other| other > index))
    {
        let (token_labels, mut warned) = (sample.labels(), false);
        for (token, &label) in token_labels.iter().enumerate() {
            let around =
                sample.tokens.normalised(token.saturating_sub(CONTEXT)..token_labels.len().min(token + CONTEXT + 1));
            let own = sample.text().token(token);
            // Deep inside a long value, such as a URL, the same words say nothing of its label.
            let span = sample.spans.get(sample.spans.partition_point(|span| span.end as usize <= token));
            let is_in_long_value = label.is_some() && span.is_some_and(|span| span.tokens().len() > 2 * CONTEXT);
            if around.len() <= 2 * CONTEXT || is_in_long_value || own.kind != crate::text::Kind::Word {
                continue;
            }
            let (other, other_label) = *seen.entry(around.key()).or_insert((index, label));
            let is_silent = |sample: &Sample, label: Option<usize>| {
                label.is_some_and(|l| sample.unannotated_labels.contains(&(l as u32)))
            };
            if label != other_label && !warned && !is_silent(sample, other_label) && !is_silent(&samples[other], label)
            {
                let name = |label: Option<usize>| label.map_or("unmarked", |label| &labels[label]);
                report.warn(format!(
                    "{}: {} is {} here, which contradicts {}, where it is {} among the same words",
                    place_of(examples[index], index),
                    quoted(&String::from_utf8_lossy(own.text)),
                    name(label),
                    place_of(examples[other], other),
                    name(other_label)
                ));
                warned = true;
            }
        }
    }
}
