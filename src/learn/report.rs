//! The report on what was learnt: counts and warnings.

use crate::Example;
use crate::table::ExampleSet;

/// How the origin of an example that a table holds begins.
const STORED_ORIGIN: &str = "stored example ";

/// How much of a label the examples held.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LabelCount {
    /// The label.
    pub name: String,
    /// How many marks carry it.
    pub marks: usize,
    /// How many examples hold one.
    pub examples: usize,
}

/// What learning saw. Messages name their example's origin, and quote its text with control characters escaped.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Each label of the table, in its order.
    pub labels: Vec<LabelCount>,
    /// What is likely to hurt.
    pub warnings: Vec<String>,
    /// What was chosen unasked, and does no harm.
    pub notes: Vec<String>,
    /// The examples on which the table does not give the marks, and why.
    pub unreproduced: Vec<String>,
}

impl Report {
    pub(super) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// Drops what is said of stored examples, if they are as many as a ready-made table holds. No fit gives back all the
    /// marks of a corpus, and whoever adds to it cannot mend them.
    pub(super) fn pass_over_a_stored_corpus(&mut self, example_sets: &[ExampleSet]) {
        const CORPUS_EXAMPLES: usize = 1000;
        let origins = example_sets.iter().flat_map(|example_set| &example_set.examples).filter_map(Example::origin);
        if origins.filter(|origin| origin.starts_with(STORED_ORIGIN)).count() >= CORPUS_EXAMPLES {
            self.warnings.retain(|warning| !warning.starts_with(STORED_ORIGIN));
            self.unreproduced.retain(|example| !example.starts_with(STORED_ORIGIN));
        }
    }
}

/// Where example number `index` came from.
pub(super) fn place_of(example: &Example, index: usize) -> String {
    example.origin().map_or_else(|| format!("example {}", index + 1), str::to_owned)
}

/// The start of a user's text, safe for a terminal.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}
