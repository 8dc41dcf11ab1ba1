//! The last step for a text, however it was read: its recognisers, the user's rules and the options give its answer.

use super::{Block, Model};
use crate::find::Findings;
use crate::find::recognisers::{self, Hit};
use crate::find::rules::RuleSearch;
use crate::spans::Verdict;
use crate::text::as_str;

/// Buffers that hold for one model.
#[derive(Default)]
pub(super) struct Finisher {
    hits: Vec<Hit>,
    search: RuleSearch,
}

impl Finisher {
    /// Adds what the table's recognisers find in `text`, which the `findings` are of.
    #[inline]
    pub fn recognise(&mut self, model: &Model, text: &[u8], findings: &mut Findings) {
        let of_labels = model.table.label_recognisers();
        if !of_labels.is_empty() {
            recognisers::find(of_labels, &as_str(text), findings, &mut self.hits);
        }
    }

    /// Applies the rules and the options to the resolved `findings` of text number `text`, and makes them its answer.
    #[inline]
    pub fn answer(&mut self, model: &Model, findings: &mut Findings, verdict: Verdict, block: &mut Block, text: usize) {
        if model.min_score > 0.0 {
            findings.retain(|span| span.score >= model.min_score);
        }
        if !model.rules.is_empty() {
            model.rules.apply(block.text(text), findings, &mut self.search);
        }
        if !model.hidden_labels.is_empty() {
            findings.demote(|span| model.hidden_labels.contains(&span.label));
        }
        if findings.others().len() > 1 {
            findings.sort_others();
        }
        block.answer(text, findings.all(), findings.spans().len(), verdict);
    }
}
