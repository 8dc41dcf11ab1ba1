//! A prose table's examples as its tagger will see texts: normalised, and one segment at a time.

use std::ops::Range;

use super::kinds::Marks;
use super::report::{Report, place_of, quoted};
use crate::document::Document;
use crate::find::Conventions;
use crate::table::ExampleSet;
use crate::text::Languages;
use crate::{Example, LabelKind, Mark, Result};

/// If more than one mark in so many runs into the next sentence, sentences are not cut apart.
const MARKS_PER_CROSSING: usize = 50;

pub(super) struct DocumentExamples {
    pub example_sets: Vec<ExampleSet>,
    pub conventions: Conventions,
}

/// The parts of a mark that lie in `document`'s segments, each with its segment's number.
fn parts_of(document: &Document, mark: &Mark) -> Vec<(usize, Range<usize>)> {
    let (whole, segments) = (document.normalised(mark.start..mark.end), document.segments());
    let touched = (segments.partition_point(|segment| segment.end <= whole.start)..segments.len())
        .take_while(|&number| segments[number].start < whole.end && !whole.is_empty());
    touched.map(|n| (n, whole.start.max(segments[n].start)..whole.end.min(segments[n].end))).collect()
}

impl DocumentExamples {
    /// `labels` are sorted.
    pub fn new(
        example_sets: &[ExampleSet],
        labels: &[String],
        chosen_kind: impl Fn(&str) -> Option<LabelKind>,
        languages: Languages,
        report: &mut Report,
    ) -> Result<Self> {
        let all = example_sets.iter().flat_map(|example_set| &example_set.examples);
        let mut document = Document::default();
        let mut count_parts = |by_sentence: bool| -> usize {
            let count = |example: &Example| -> usize {
                document.set(example.text().as_bytes(), by_sentence.then_some(languages));
                example.marks().iter().map(|mark| parts_of(&document, mark).len()).sum()
            };
            all.clone().map(count).sum()
        };
        let (with, without) = (count_parts(true), count_parts(false));
        let by_sentence = MARKS_PER_CROSSING * with.saturating_sub(without) <= without;

        let (mut taught, mut places) = (Vec::new(), 0..);
        for example_set in example_sets {
            let mut examples = Vec::new();
            for (example, place) in example_set.examples.iter().zip(&mut places) {
                document.set(example.text().as_bytes(), by_sentence.then_some(languages));
                examples.extend(segments_of(&document, example, &place_of(example, place), report)?);
            }
            taught.push(ExampleSet { labels: example_set.labels.clone(), examples });
        }
        let marks = Marks::of(labels, taught.iter().flat_map(|example_set| &example_set.examples), languages);
        let names = labels.iter().zip(marks).map(|(label, marks)| marks.style(label, chosen_kind(label))).collect();
        Ok(Self { conventions: Conventions::new(names, by_sentence, languages), example_sets: taught })
    }
}

/// An example for each segment of `example`, which `document` has read.
fn segments_of(document: &Document, example: &Example, place: &str, report: &mut Report) -> Result<Vec<Example>> {
    let mut marks = vec![Vec::new(); document.segments().len()];
    for mark in example.marks() {
        let (parts, label) = (parts_of(document, mark), &mark.label);
        let marked = || quoted(&example.text()[mark.start..mark.end]);
        match parts.len() {
            0 => report.warn(format!("{place}: the {label} mark {} holds only spaces, and is left out", marked())),
            1 => {}
            count => report.warn(format!(
                "{place}: the {label} mark {} runs past the end of a line, cell or sentence, and is learnt as {count}",
                marked()
            )),
        }
        for (number, part) in parts {
            let first = document.segments()[number].start;
            marks[number].push(Mark { start: part.start - first, end: part.end - first, label: label.clone() });
        }
    }
    let segments = document.segments().iter().zip(marks);
    segments
        .map(|(bytes, marks)| Ok(Example::new(&document.text()[bytes.clone()], marks)?.with_origin(place)))
        .collect()
}
