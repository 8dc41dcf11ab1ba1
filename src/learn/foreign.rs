//! A table for two encoders. Its own head learns from its English examples, and it holds a whole second table for the
//! multilingual encoder, which learns from all. English is then as fast and as accurate as it is alone.

use super::report::Report;
use super::{EncoderChoice, Learner};
use crate::find::lexicon::Lexicon;
use crate::find::routing::is_foreign;
use crate::table::ExampleSet;
use crate::{Example, Result, Speed, Table};

/// Of a set that is mostly English, the second table learns from at most so many.
const MAX_ENGLISH: usize = 400;

impl Learner {
    /// Whether the table's own encoder is to read English alone. A lexicon tells English from the rest.
    fn routes(&self) -> bool {
        self.encoder == Some(EncoderChoice::English) && !self.lexicon.is_empty()
    }

    fn is_foreign(&self, example: &Example) -> bool {
        is_foreign(example.text(), Lexicon(&self.lexicon))
    }

    /// A set that is mostly foreign has no English but by the lexicon's mistakes, unless a user wrote it.
    fn is_foreign_corpus(&self, examples: &[Example]) -> bool {
        examples.len() >= 50 && 2 * examples.iter().filter(|example| self.is_foreign(example)).count() > examples.len()
    }

    /// The examples that the table's own head learns from, if those are not all.
    pub(super) fn english_part(&self, sets: &[ExampleSet]) -> Option<Vec<ExampleSet>> {
        let english = |ExampleSet { labels, examples }: &ExampleSet| ExampleSet {
            labels: labels.clone(),
            examples: Vec::from_iter(examples.iter().filter(|example| !self.is_foreign(example)).cloned()),
        };
        self.routes().then(|| sets.iter().filter(|set| !self.is_foreign_corpus(&set.examples)).map(english).collect())
    }

    /// Learns the second table, if there is to be one, and adds what that shows of the `new` examples to `report`.
    pub(super) fn foreign_table(&self, new: &[Example], report: &mut Report) -> Result<Option<Table>> {
        if !self.routes() || !cfg!(feature = "builtin-multilingual") {
            return Ok(None);
        }
        let thinned = |ExampleSet { labels, examples }: &ExampleSet| {
            let step = if self.is_foreign_corpus(examples) { 1 } else { examples.len().div_ceil(MAX_ENGLISH).max(1) };
            ExampleSet { labels: labels.clone(), examples: examples.iter().step_by(step).cloned().collect() }
        };
        let learner = Self {
            encoder: Some(EncoderChoice::Multilingual),
            speed: Speed::Accurate,
            keep_examples: false,
            earlier: self.earlier.iter().map(thinned).collect(),
            lexicon: Vec::new(),
            base: None,
            ..self.clone()
        };
        let (table, own) = learner.learn(new)?;
        for (label, own) in report.labels.iter_mut().zip(own.labels).filter(|(label, own)| own.marks > label.marks) {
            *label = own;
        }
        if new.iter().any(|example| self.is_foreign(example)) {
            let more = Vec::from_iter(own.unreproduced.into_iter().filter(|one| !report.unreproduced.contains(one)));
            report.unreproduced.extend(more);
        }
        Ok(Some(table))
    }
}
