//! A log table's examples as its patterns and its tagger will see lines: normalised, and one line or event at a time.

use std::collections::BTreeSet;
use std::ops::Range;

use super::patterns::Marked;
use super::report::place_of;
use super::samples::Sample;
use crate::patterns::NormalisedLine;
use crate::score::{Scorer, TokenSpan};
use crate::table::{ExampleSet, Head};
use crate::text::lines_of;
use crate::{Example, Mark, Profile, Result};

pub(super) struct LogExamples {
    pub example_sets: Vec<ExampleSet>,
    /// For each of their examples, the place of the one that it came from.
    places: Vec<u32>,
    pub keep_tabs: bool,
}

/// Whether tabs part the fields of `texts`, as in TSV, and don't just pad them.
fn has_tab_columns<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> bool {
    let is_row = |text: &&str| text.matches('\t').nth(1).is_some() && !text.contains(":\t") && !text.contains("\n\t");
    let tabs =
        BTreeSet::from_iter(texts.clone().map(|text| text.matches('\t').count() * usize::from(!text.contains('\n'))));
    let is_regular = tabs.len() == 1 && tabs.first() >= Some(&2) && texts.clone().nth(1).is_some();
    is_regular || 2 * texts.clone().filter(is_row).count() > texts.count()
}

/// The lines of an example that holds several log lines, each of which starts with the same label. Any other example
/// is one line or one event.
fn parts_of(example: &Example) -> Vec<Range<usize>> {
    let (text, marks) = (example.text(), example.marks());
    let lines: Vec<Range<usize>> = lines_of(text.as_bytes()).collect();
    let is_own_line = |line: &Range<usize>| {
        let inside = &marks[marks.partition_point(|mark| mark.start < line.start)
            ..marks.partition_point(|mark| mark.start < line.end)];
        inside.first().is_some_and(|first| first.label == marks[0].label)
            && inside.iter().all(|mark| mark.end <= line.end)
    };
    if lines.len() > 1 && lines.iter().all(is_own_line) {
        lines
    } else {
        Vec::from_iter(std::iter::once(0..text.len()))
    }
}

impl LogExamples {
    pub fn new(example_sets: &[ExampleSet]) -> Result<Self> {
        let keep_tabs =
            has_tab_columns(example_sets.iter().flat_map(|example_set| &example_set.examples).map(Example::text));
        let (mut this, mut line) =
            (Self { example_sets: Vec::new(), places: Vec::new(), keep_tabs }, NormalisedLine::default());
        let mut place = 0;
        for example_set in example_sets {
            let mut examples = Vec::new();
            for example in &example_set.examples {
                for part in parts_of(example) {
                    line.set(example.text()[part.clone()].as_bytes(), keep_tabs);
                    let text = String::from_utf8_lossy(line.bytes());
                    let marks = example.marks().iter().filter(|mark| part.contains(&mark.start)).map(|mark| {
                        let Range { start, end } = line.locate(mark.start - part.start..mark.end - part.start);
                        Mark { start, end, label: mark.label.clone() }
                    });
                    let marks = marks.filter(|mark| mark.start < mark.end).collect();
                    examples.push(Example::new(text, marks)?.with_origin(place_of(example, place)));
                    this.places.push(place as u32);
                }
                place += 1;
            }
            this.example_sets.push(ExampleSet { labels: example_set.labels.clone(), examples });
        }
        Ok(this)
    }

    /// The examples for pattern induction. Where one was not marked for a label, the tagger's `head` guesses it.
    pub fn marked<'a>(&'a self, samples: &'a [Sample], head: Head<'_>) -> Vec<Marked<'a>> {
        let mut scorer = Scorer::default();
        let examples =
            self.example_sets.iter().flat_map(|example_set| &example_set.examples).zip(samples).zip(&self.places);
        let marked = examples.map(|((example, sample), &place)| {
            let mut marks = sample.marks.clone();
            if !sample.unannotated_labels.is_empty() {
                let vectors = if head.rows.is_empty() { &[][..] } else { &sample.vectors };
                let (labels, guesses) =
                    (sample.labels(), scorer.whole(&head, Profile::Logs, sample.text(), vectors, false));
                let is_free = |guess: &&TokenSpan| labels[guess.tokens()].iter().all(Option::is_none);
                let guesses =
                    guesses.iter().filter(|guess| sample.unannotated_labels.contains(&guess.label)).filter(is_free);
                marks.extend(guesses.map(|guess| guess.in_bytes(&sample.tokens, 0)));
                marks.sort_by_key(|mark| mark.start);
            }
            Marked { text: example.text(), marks, example: place, guessed: &sample.unannotated_labels }
        });
        marked.collect()
    }
}
