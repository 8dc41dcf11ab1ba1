//! The tagger proper, which guesses spans from tokens: by its cache, by surface features, or through the encoder.

use std::ops::Range;

use super::{Block, Model, long_text};
use crate::Result;
use crate::encoder::{Batch, Queue};
use crate::find::{Candidate, Finder};
use crate::score::{Scorer, TokenSpan, familiar};
use crate::table::Role;
use crate::text::{RawSpan, Tokens, lines_of};
use crate::util::cache::Cache;

const CACHE_BYTES: usize = 2 << 20;
/// About the most tokens of documents that wait for the encoder at a time, unless a batch holds more.
const ROUND_TOKENS: usize = 1 << 15;

/// What a guess is for: a text, or a line or a segment of one.
#[derive(Clone, Copy, Default)]
pub(super) struct Part {
    pub job: usize,
    pub text: usize,
    /// For a segment: its document's number, and its own among the stretches of that.
    pub document: usize,
    pub stretch: usize,
}

/// Where a guess came from, the cheapest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Cache,
    Scorer,
    Encoder,
}

/// What a guess holds beside its tokens' labels.
#[derive(Clone, Copy, Default)]
struct Summary {
    /// How many of them are spans. The rest are low-confidence tokens.
    spans: u32,
    /// How many tokens at the start were passed over. If any, `unfamiliar` is not set.
    skipped: u32,
    unfamiliar: bool,
    is_foreign: bool,
}

/// Holds one guess at a time, and the parts that wait for the encoder.
pub(super) struct Guesser {
    /// Keyed on normalised tokens, which are all that the scorer sees.
    cache: Cache<TokenSpan, Summary>,
    scorer: Scorer,
    /// Those of the waiting parts, and then those of a part that was answered at once.
    tokens: Tokens,
    /// For English and for other languages, since each keeps the subwords that its encoder gives words.
    queues: [Queue; 2],
    waiting: Vec<(Part, Range<usize>)>,
    /// How many of `waiting` have had their guess.
    answered: usize,
    /// The guess at hand, and its part's tokens. A long text has none, and its spans are in `windowed`.
    guess: Vec<TokenSpan>,
    summary: Summary,
    own_tokens: Option<Range<usize>>,
    windowed: Vec<RawSpan>,
    pub source: Source,
    /// The most tokens that have been held.
    pub most_tokens: usize,
    /// Whether guesses come from the model's part for other languages. It changes only while nothing waits.
    pub is_foreign: bool,
}

impl Default for Guesser {
    fn default() -> Self {
        let (scorer, tokens, queues, waiting, answered, guess, summary, own_tokens, windowed) = Default::default();
        let (cache, source, most_tokens) = (Cache::new(CACHE_BYTES), Source::Scorer, 0);
        Self {
            cache,
            scorer,
            tokens,
            queues,
            waiting,
            answered,
            guess,
            summary,
            own_tokens,
            windowed,
            source,
            most_tokens,
            is_foreign: false,
        }
    }
}

impl Guesser {
    /// A guesser that also notes each token which has a label with this probability, and is not given it.
    pub fn noting_from(probability: Option<f32>) -> Self {
        let mut guesser = Self::default();
        guesser.scorer.note_unsure_from(probability);
        guesser
    }

    /// Gives back the memory of all but the cache.
    pub fn shrunk(self) -> Self {
        Self { cache: self.cache, scorer: self.scorer, ..Self::default() }
    }

    /// Asks for the guess for `part`, which has these `bytes`. Returns whether it is at hand; if not, it waits for the
    /// encoder.
    #[inline]
    pub fn ask(&mut self, model: &Model, part: Part, bytes: &[u8]) -> Result<bool> {
        self.ask_from(model.part(self.is_foreign), part, bytes, 0)
    }

    /// The same, if no guess is needed before byte `start`.
    #[inline]
    fn ask_from(&mut self, model: &Model, part: Part, bytes: &[u8], start: usize) -> Result<bool> {
        self.tokens.truncate(self.waiting_tokens());
        let tokens = self.tokens.split(model.table.profile(), bytes);
        self.most_tokens = self.most_tokens.max(tokens.end);
        let text = self.tokens.normalised(tokens.clone());
        let surface = model.table.head(Role::Surface).filter(|_| start > 0 && model.encoder.is_none());
        let skipped = surface.as_ref().map_or(0, |_| self.tokens.first_from(tokens.clone(), start));
        let cached = model.uses_cache.then(|| self.cache.get(text.key())).flatten();
        if let Some((guess, summary)) =
            cached.filter(|(_, summary)| summary.skipped as usize == skipped && summary.is_foreign == self.is_foreign)
        {
            self.guess.clear();
            self.guess.extend_from_slice(guess);
            (self.summary, self.own_tokens, self.source) = (summary, Some(tokens), Source::Cache);
            return Ok(true);
        }
        if let Some(head) = surface {
            self.scorer.by_surface_from(&head, model.table.profile(), text, skipped);
        } else if self.scorer.by_surface(&model.table, text).is_none() {
            let (encoder, head) =
                model.encoder.as_deref().zip(model.table.head(Role::Encoded)).expect("no surface head");
            let Some(vectors) = model.known_vectors.get(text.key()) else {
                self.queues[usize::from(self.is_foreign)].push(encoder, text)?;
                self.waiting.push((part, tokens));
                return Ok(false);
            };
            self.scorer.whole(&head, model.table.profile(), text, vectors, false);
        }
        self.take_scored(model, tokens, skipped, Source::Scorer);
        Ok(true)
    }

    /// The same for a text of `block`, of which only a window is held in tokens if it is long and there is no encoder.
    #[inline]
    pub fn ask_whole(&mut self, model: &Model, part: Part, bytes: &[u8], start: usize, block: &Block) -> Result<bool> {
        if bytes.len() < long_text::MIN_BYTES || model.encoder.is_some() {
            return self.ask_from(model, part, bytes, start);
        }
        let head = model.table.head(Role::Surface).expect("a table with no encoder was verified to have this head");
        let (spans, unfamiliar) =
            long_text::tag(&model.table, &head, &mut self.scorer, bytes, || block.check_wanted())?;
        (self.windowed, self.summary) = (spans, Summary { unfamiliar, ..Summary::default() });
        (self.own_tokens, self.source) = (None, Source::Scorer);
        Ok(true)
    }

    /// Makes what the scorer has found in `tokens` the guess at hand, and caches it.
    fn take_scored(&mut self, model: &Model, tokens: Range<usize>, skipped: usize, source: Source) {
        let (text, spans) = (self.tokens.normalised(tokens.clone()), self.scorer.found());
        let unfamiliar =
            skipped == 0 && model.table.familiar().is_some_and(|seen| familiar::is_unfamiliar(seen, text, 0, spans));
        self.guess.clear();
        self.guess.extend(spans.iter().chain(self.scorer.unsure()));
        self.summary =
            Summary { spans: spans.len() as u32, skipped: skipped as u32, unfamiliar, is_foreign: self.is_foreign };
        if model.uses_cache {
            self.cache.insert(text.key(), &self.guess, self.summary);
        }
        (self.own_tokens, self.source) = (Some(tokens), source);
    }

    /// The guess at hand, in its part's bytes: the sorted spans, and then the low-confidence tokens.
    #[inline]
    pub fn candidates(&self) -> impl ExactSizeIterator<Item = Candidate> {
        let len = if self.own_tokens.is_some() { self.guess.len() } else { self.windowed.len() };
        (0..len).map(|at| match &self.own_tokens {
            None => Candidate::proposed(self.windowed[at], Finder::Tagger),
            Some(tokens) => Candidate {
                span: self.guess[at].in_bytes(&self.tokens, tokens.start),
                finder: Finder::Tagger,
                is_span: at < self.summary.spans as usize,
            },
        })
    }

    /// Whether the part at hand is unlike any example, from byte `start` on.
    pub fn is_unfamiliar_from(&self, model: &Model, start: usize) -> bool {
        let (Some(tokens), Some(seen), 1..) = (self.own_tokens.clone(), model.table.familiar(), start) else {
            return self.summary.unfamiliar;
        };
        let first = self.tokens.first_from(tokens.clone(), start);
        familiar::is_unfamiliar(seen, self.tokens.normalised(tokens), first, &self.guess)
    }

    /// Whether the part at hand, which has these `bytes`, has several lines and one of them is unlike any example.
    pub fn has_unfamiliar_line(&self, model: &Model, bytes: &[u8]) -> bool {
        let (Some(tokens), Some(seen)) = (&self.own_tokens, model.table.familiar()) else { return false };
        let token_at = |byte| self.tokens.first_from(tokens.clone(), byte);
        let lines = lines_of(bytes).map(|line| token_at(line.start)..token_at(line.end));
        bytes.contains(&b'\n')
            && familiar::has_unfamiliar_line(seen, self.tokens.normalised(tokens.clone()), lines, &self.guess)
    }

    fn waiting_tokens(&self) -> usize {
        self.waiting.last().map_or(0, |(_, tokens)| tokens.end)
    }

    /// Whether a round's worth of tokens waits for the encoder.
    pub fn is_full(&self, model: &Model) -> bool {
        self.waiting_tokens() >= model.encoder.as_ref().map_or(0, |encoder| encoder.batch_size()).max(ROUND_TOKENS)
    }

    /// Whether nothing waits for the encoder.
    pub fn is_done(&self) -> bool {
        self.answered == self.waiting.len()
    }

    /// Forgets the parts that have waited.
    pub fn end_round(&mut self) {
        self.queues.iter_mut().for_each(Queue::clear);
        self.waiting.clear();
        self.answered = 0;
    }

    pub fn queue(&mut self) -> &mut Queue {
        &mut self.queues[usize::from(self.is_foreign)]
    }

    /// Scores what `batch` holds of the next waiting part. If that is the last of it, its guess is then at hand. A batch
    /// that could not be encoded fails every part that waits.
    pub fn score_next(&mut self, model: &Model, batch: &Result<&Batch>) -> Option<(Part, Result<()>)> {
        let (part, tokens) = self.waiting.get(self.answered)?.clone();
        if let Ok(batch) = batch {
            let model = model.part(self.is_foreign);
            let head = model.table.head(Role::Encoded).expect("a table with an encoder was verified to have its head");
            let text = self.tokens.normalised(tokens.clone());
            self.queues[usize::from(self.is_foreign)]
                .score(batch, self.answered, &head, model.table.profile(), text, &mut self.scorer)
                .then_some(())?;
            self.scorer.finish(&head);
            self.take_scored(model, tokens, 0, Source::Encoder);
        }
        self.answered += 1;
        Some((part, batch.clone().map(drop)))
    }
}
