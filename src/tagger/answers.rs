//! The last step for a text: the tagger's guesses, the patterns' spans, the recognisers and the user's rules become its answer.

use std::cmp::Reverse;

use super::Model;
use super::block::{Answer, Block};
use super::line_cache::LineCache;
use crate::Options;
use crate::find::Findings;
use crate::find::recognisers::{self, Hit};
use crate::find::rules::RuleSearch;
use crate::patterns::{Match, Parse};
use crate::score::{Scorer, TokenSpan, familiar};
use crate::spans::Verdict;
use crate::text::{COVERED, Normalised, RawSpan, Tokens, as_str, lines_of};
use crate::util::cache::Cache;

const CACHE_BYTES: usize = 2 << 20;
/// Ends the cached spans of an unfamiliar text.
const UNFAMILIAR: TokenSpan = TokenSpan { start: 0, end: 0, label: u32::MAX, score: 0.0 };

/// Remembers and delivers answers.
pub(super) struct Answers {
    /// Keyed on a text's normalised tokens, which are all that the scorer sees. Spans are in tokens.
    pub cache: Cache<TokenSpan>,
    pub lines: LineCache,
    /// The tagger's spans for the text at hand, and what the patterns made of it.
    pub entry: Vec<TokenSpan>,
    pub parse: Parse,
    pub finisher: Finisher,
}

/// Applies the recognisers, the rules and the options, in buffers that hold for one model.
#[derive(Default)]
pub(super) struct Finisher {
    findings: Findings,
    hits: Vec<Hit>,
    search: RuleSearch,
}

impl Default for Answers {
    fn default() -> Self {
        let (lines, entry, parse, finisher) = Default::default();
        Self { cache: Cache::new(CACHE_BYTES), lines, entry, parse, finisher }
    }
}

impl Answers {
    /// Makes the current entry of what `scorer` has found in `text`, and caches it.
    pub fn note(&mut self, model: &Model, options: &Options, text: Normalised<'_>, scorer: &Scorer) {
        let spans = scorer.found();
        self.entry.clear();
        self.entry.extend(spans.iter().chain(scorer.doubts()));
        if model.table.familiar().is_some_and(|seen| familiar::is_unfamiliar(seen, text, 0, spans)) {
            self.entry.push(UNFAMILIAR);
        }
        if options.cache {
            self.cache.insert(text.key(), &self.entry);
        }
    }

    /// Gives the current entry to a text whose tokens are `range`, with what the patterns matched of it.
    #[inline]
    pub fn deliver(
        &mut self,
        model: &Model,
        options: &Options,
        (tokens, range): (&Tokens, std::ops::Range<usize>),
        block: &mut Block,
        text: usize,
    ) {
        let mut unfamiliar = self.entry.pop_if(|last| last.label == UNFAMILIAR.label).is_some();
        let guesses = self.entry.iter().map(|span| span.in_bytes(tokens, range.start));
        let Some(parser) = model.table.parser() else {
            // Familiar lines must not vouch for a stranger among them.
            if let Some(seen) = model.table.familiar().filter(|_| block.text(text).contains(&b'\n')) {
                let token_at = |byte| tokens.first_from(range.clone(), byte);
                let lines = lines_of(block.text(text)).map(|line| token_at(line.start)..token_at(line.end));
                unfamiliar |= familiar::has_unfamiliar_line(seen, tokens.normalised(range.clone()), lines, &self.entry);
            }
            let verdict = Verdict { exact: None, unfamiliar };
            return self.finisher.finish(model, options, guesses, verdict, block, text);
        };
        parser.add_guesses(guesses, &mut self.parse);
        // A known header says nothing of the message after it.
        if let (start @ 1.., Some(seen)) = (self.parse.message_start, model.table.familiar()) {
            let first = tokens.first_from(range.clone(), start);
            unfamiliar = familiar::is_unfamiliar(seen, tokens.normalised(range), first, &self.entry);
        }
        let verdict = Verdict { exact: Some(false), unfamiliar };
        self.lines.insert(self.parse.original_spans(), verdict);
        self.finisher.finish(model, options, self.parse.original_spans(), verdict, block, text);
    }

    /// Answers a text whose `guesses` are not in the cache's form.
    pub fn deliver_guesses(
        &mut self,
        model: &Model,
        options: &Options,
        (guesses, unfamiliar): (Vec<RawSpan>, bool),
        block: &mut Block,
        text: usize,
    ) {
        let verdict = Verdict { exact: model.table.parser().map(|_| false), unfamiliar };
        let Some(parser) = model.table.parser() else {
            return self.finisher.finish(model, options, guesses.into_iter(), verdict, block, text);
        };
        parser.add_guesses(guesses.into_iter(), &mut self.parse);
        self.finisher.finish(model, options, self.parse.original_spans(), verdict, block, text);
    }

    /// Answers a log line from the cache of lines, if it is there.
    #[inline]
    pub fn deliver_cached(&mut self, model: &Model, options: &Options, block: &mut Block, text: usize) -> bool {
        let Some((spans, verdict)) = self.lines.get(block.text(text)) else { return false };
        self.finisher.finish(model, options, spans.iter().copied(), verdict, block, text);
        true
    }

    /// Answers a text that patterns matched whole.
    #[inline]
    pub fn deliver_match(&mut self, model: &Model, options: &Options, outcome: Match, block: &mut Block, text: usize) {
        let verdict = Verdict { exact: Some(outcome == Match::Exact), unfamiliar: false };
        self.lines.insert(self.parse.original_spans(), verdict);
        self.finisher.finish(model, options, self.parse.original_spans(), verdict, block, text);
    }
}

impl Finisher {
    /// Answers a text from its `spans`, of which some may be flagged [`COVERED`].
    #[inline]
    fn finish(
        &mut self,
        model: &Model,
        options: &Options,
        spans: impl Iterator<Item = RawSpan>,
        verdict: Verdict,
        block: &mut Block,
        text: usize,
    ) {
        let first = block.spans.len();
        block.spans.extend(spans.filter(|span| span.score >= options.min_score));
        let is_final =
            model.rules.is_empty() && model.table.label_recognisers().is_empty() && model.hidden_labels.is_empty();
        if is_final && block.spans[first..].last().is_none_or(|last| last.label & COVERED == 0) {
            block.answers[text] = Answer::Found { spans: first..block.spans.len(), covered: 0..0, verdict };
            return;
        }
        let mut findings = std::mem::take(&mut self.findings);
        findings.clear();
        block.spans.drain(first..).for_each(|span| findings.push(span));
        if !model.table.label_recognisers().is_empty() {
            recognisers::apply(
                model.table.label_recognisers(),
                &as_str(block.text(text)),
                &mut findings,
                &mut self.hits,
            );
        }
        self.answer(model, options, &mut findings, verdict, block, text);
        self.findings = findings;
    }

    /// Answers a text from all that the tagger and the recognisers have found in it.
    pub fn answer(
        &mut self,
        model: &Model,
        options: &Options,
        findings: &mut Findings,
        verdict: Verdict,
        block: &mut Block,
        text: usize,
    ) {
        findings.retain(|span| span.score >= options.min_score);
        model.rules.apply(block.text(text), findings, &mut self.search);
        findings.demote(|span| model.hidden_labels.contains(&span.label));
        findings
            .covered
            .sort_unstable_by_key(|span| (span.start, Reverse((span.end, span.score.to_bits())), span.label));
        block.answer(text, &findings.spans, &findings.covered, verdict);
    }
}
