//! The last step for a text, however it was read: its recognisers, the user's rules and the options give its answer.

use super::{Block, Model};
use crate::find::Findings;
use crate::find::keys::{Keyed, PairReader};
use crate::find::lexicon::Lexicon;
use crate::find::recognisers::{self, Context, Hit};
use crate::find::rules::RuleSearch;
use crate::spans::Verdict;
use crate::text::as_str;

/// Buffers that hold for one model.
#[derive(Default)]
pub(super) struct Finisher {
    hits: Vec<Hit>,
    keyed: Vec<Keyed>,
    search: RuleSearch,
}

impl Finisher {
    /// Adds what the table's recognisers, its keys and the lists find in a log line or a plain text.
    #[inline]
    pub fn recognise(&mut self, model: &Model, text: &[u8], findings: &mut Findings) {
        if model.table.label_recognisers().is_empty() && model.table.lists().is_none() {
            return;
        }
        let text = as_str(text);
        self.keyed.clear();
        if !model.subjects.is_empty() {
            PairReader::new(&text, Lexicon::default()).assigned(&mut self.keyed);
            self.keyed.sort_by_key(|one| one.bytes.start);
        }
        let keyed = std::mem::take(&mut self.keyed);
        self.recognise_in(model, &text, &Context { is_log: true, keyed: &keyed, ..Context::default() }, findings);
        self.keyed = keyed;
        model.table.lists().into_iter().for_each(|(lists, _)| lists.keep(&text, None, findings));
    }

    /// Adds what the recognisers, the keys and the lists to hide find in a text of which `context` is known.
    pub fn recognise_in(&mut self, model: &Model, text: &str, context: &Context, findings: &mut Findings) {
        let by_key = context.keyed.iter().filter_map(|one| model.subjects.candidate(one, !context.lexicon.is_empty()));
        recognisers::find(model.table.label_recognisers(), text, context, by_key, findings, &mut self.hits);
        model.table.lists().into_iter().for_each(|(lists, labels)| lists.hide(text, labels, findings));
    }

    /// Applies the user's rules.
    #[inline]
    pub fn apply_rules(&mut self, model: &Model, text: &[u8], findings: &mut Findings) {
        if !model.rules.is_empty() {
            model.rules.apply(text, findings, &mut self.search);
        }
    }

    /// Applies the rules and the options to the resolved `findings` of text number `text`, and makes them its answer.
    #[inline]
    pub fn answer(&mut self, model: &Model, findings: &mut Findings, verdict: Verdict, block: &mut Block, text: usize) {
        if model.min_score > 0.0 {
            findings.retain(|span| span.score >= model.min_score);
        }
        self.apply_rules(model, block.text(text), findings);
        if !model.hidden_labels.is_empty() {
            findings.demote(|span| model.hidden_labels.contains(&span.label));
        }
        if findings.others().len() > 1 {
            findings.sort_others();
        }
        block.answer(text, findings.all(), findings.spans().len(), verdict);
    }
}
