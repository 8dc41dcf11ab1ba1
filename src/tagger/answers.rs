//! The last step for a text: the tagger's guesses, the patterns' spans and the user's rules become its answer.

use super::Model;
use super::block::{Answer, Block};
use super::line_cache::LineCache;
use crate::Options;
use crate::patterns::{Match, Parse};
use crate::score::{TokenSpan, familiar};
use crate::spans::Verdict;
use crate::text::{Normalised, RawSpan, Tokens};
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
    pub scratch: Vec<RawSpan>,
}

impl Default for Answers {
    fn default() -> Self {
        let (lines, entry, parse, scratch) = Default::default();
        Self { cache: Cache::new(CACHE_BYTES), lines, entry, parse, scratch }
    }
}

impl Answers {
    /// Makes `spans` the current entry, and caches it.
    pub fn note(&mut self, model: &Model, options: &Options, text: Normalised<'_>, spans: &[TokenSpan]) {
        self.entry.clear();
        self.entry.extend_from_slice(spans);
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
            let verdict = Verdict { exact: None, unfamiliar };
            return Self::finish(model, options, guesses, verdict, block, text, &mut self.scratch);
        };
        parser.add_guesses(guesses, &mut self.parse);
        // A known header says nothing of the message after it.
        if let (start @ 1.., Some(seen)) = (self.parse.message_start, model.table.familiar()) {
            let first = tokens.first_from(range.clone(), start);
            unfamiliar = familiar::is_unfamiliar(seen, tokens.normalised(range), first, &self.entry);
        }
        let verdict = Verdict { exact: Some(false), unfamiliar };
        self.lines.insert(self.parse.original_spans(), verdict);
        Self::finish(model, options, self.parse.original_spans(), verdict, block, text, &mut self.scratch);
    }

    /// Answers a log line from the cache of lines, if it is there.
    #[inline]
    pub fn deliver_cached(&mut self, model: &Model, options: &Options, block: &mut Block, text: usize) -> bool {
        let Some((spans, verdict)) = self.lines.get(block.text(text)) else { return false };
        Self::finish(model, options, spans.iter().copied(), verdict, block, text, &mut self.scratch);
        true
    }

    /// Answers a text that patterns matched whole.
    #[inline]
    pub fn deliver_match(&mut self, model: &Model, options: &Options, outcome: Match, block: &mut Block, text: usize) {
        let verdict = Verdict { exact: Some(outcome == Match::Exact), unfamiliar: false };
        self.lines.insert(self.parse.original_spans(), verdict);
        Self::finish(model, options, self.parse.original_spans(), verdict, block, text, &mut self.scratch);
    }

    #[inline]
    fn finish(
        model: &Model,
        options: &Options,
        spans: impl Iterator<Item = RawSpan>,
        verdict: Verdict,
        block: &mut Block,
        text: usize,
        scratch: &mut Vec<RawSpan>,
    ) {
        let first = block.spans.len();
        block.spans.extend(spans.filter(|span| span.score >= options.min_score));
        if !model.rules.is_empty() {
            model.rules.apply(&block.bytes[block.texts[text].clone()], &mut block.spans, first, scratch);
        }
        block.answers[text] = Answer::Found { spans: first..block.spans.len(), verdict };
    }
}
