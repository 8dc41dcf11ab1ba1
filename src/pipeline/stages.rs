//! What is done to a text? Three stages, as plain functions: batch, encode and score.
//!
//! Batching answers every text that the cache or the surface rows can, and queues the rest. Encoding and scoring then
//! take turns, a batch at a time, so even the longest text never has more than one batch of vectors in memory.

use std::ops::Range;

use super::Parcel;
use super::block::{Answer, Block};
use crate::engine::{Model, Queue};
use crate::memo::Memo;
use crate::score::{Found, Scorer, familiar};
use crate::spans::RawSpan;
use crate::table::Role;
use crate::text::{Folded, Units};
use crate::{Options, Result, Stats};

const CACHE_BYTES: usize = 2 << 20;
/// Buffers that an outsize text has grown beyond this many units are given back.
const KEPT_UNITS: usize = 1 << 17;
/// Ends the cached spans of an unfamiliar text.
const UNFAMILIAR: Found = Found { start: 0, end: 0, label: u32::MAX, score: 0.0 };

pub(crate) enum Stage {
    Batch,
    Encode,
    Score,
}

/// A text that waits for the encoder.
struct Waiting {
    parcel: usize,
    text: usize,
    units: Range<usize>,
}

/// Remembers and delivers answers.
struct Answers {
    /// Keyed on a text's folded units, which are all that the scorer sees. Spans are in units.
    cache: Memo<Found>,
    entry: Vec<Found>,
    room: Vec<RawSpan>,
    stats: Stats,
}

/// The buffers and caches of one run through the stages.
pub(crate) struct Work {
    /// The model that the caches hold for.
    model_number: u64,
    units: Units,
    most_units: usize,
    scorer: Scorer,
    answers: Answers,
    queue: Queue,
    waiting: Vec<Waiting>,
    /// How many of `waiting` have their answer.
    answered: usize,
    /// Whether a batch waits to be scored, or why it could not be encoded.
    encoded: Option<Result<()>>,
    /// For single calls.
    pub spare: Block,
}

impl Default for Work {
    fn default() -> Self {
        Self {
            model_number: 0,
            units: Units::default(),
            most_units: 0,
            scorer: Scorer::default(),
            answers: Answers {
                cache: Memo::new(CACHE_BYTES),
                entry: Vec::new(),
                room: Vec::new(),
                stats: Stats::default(),
            },
            queue: Queue::default(),
            waiting: Vec::new(),
            answered: 0,
            encoded: None,
            spare: Block::default(),
        }
    }
}

impl Work {
    /// All stages, taking turns on the caller's thread.
    pub fn run(&mut self, model: &Model, options: &Options, block: &mut Block) {
        self.run_noting(model, options, block, |_| {});
    }

    /// The same, calling `ended` after each stage.
    #[inline]
    pub fn run_noting(&mut self, model: &Model, options: &Options, block: &mut Block, mut ended: impl FnMut(Stage)) {
        let blocks = std::slice::from_mut(block);
        self.batch(model, options, blocks);
        ended(Stage::Batch);
        while !self.is_done() {
            self.encode(model);
            ended(Stage::Encode);
            self.score(model, options, blocks);
            ended(Stage::Score);
        }
    }

    pub fn is_done(&self) -> bool {
        self.answered == self.waiting.len()
    }

    pub fn is_encoded(&self) -> bool {
        self.encoded.is_some()
    }

    /// Makes ready for other texts, and returns the counts of these.
    pub fn end(&mut self) -> Stats {
        if std::mem::take(&mut self.most_units) > KEPT_UNITS {
            (self.units, self.queue, self.answers.entry, self.answers.room) = Default::default();
        }
        self.units.truncate(0);
        self.queue.clear();
        self.waiting.clear();
        self.answered = 0;
        std::mem::take(&mut self.answers.stats)
    }

    pub fn batch(&mut self, model: &Model, options: &Options, parcels: &mut [impl Parcel]) {
        if std::mem::replace(&mut self.model_number, model.number) != model.number {
            self.answers.cache.clear();
            self.queue = Queue::default();
        }
        for (parcel, block) in parcels.iter_mut().map(Parcel::block).enumerate() {
            block.table = Some(model.table.clone());
            self.answers.stats.texts += block.len() as u64;
            for text in 0..block.len() {
                if matches!(block.answers[text], Answer::Found { .. }) {
                    self.batch_text(model, options, block, parcel, text);
                }
            }
        }
    }

    #[inline]
    fn batch_text(&mut self, model: &Model, options: &Options, block: &mut Block, parcel: usize, text: usize) {
        let units = self.units.split(model.table.profile(), block.text(text));
        self.most_units = self.most_units.max(units.end);
        let folded = self.units.folded(units.clone());
        let cached = options.cache.then(|| self.answers.cache.get(folded.key())).flatten();
        if let Some(entry) = cached {
            self.answers.stats.cache_hits += 1;
            self.answers.entry.clear();
            self.answers.entry.extend_from_slice(entry);
        } else if let Some(spans) = self.scorer.by_surface(&model.table, folded) {
            self.answers.note(model, options, folded, spans);
        } else if let Some(encoding) = &model.encoding {
            match encoding.enqueue(folded, &mut self.queue) {
                Ok(()) => self.waiting.push(Waiting { parcel, text, units }),
                Err(error) => block.answers[text] = Answer::Failed(Box::new(error)),
            }
            return;
        }
        self.answers.deliver(model, options, &self.units, units.start, block, text);
        self.units.truncate(units.start);
    }

    pub fn encode(&mut self, model: &Model) {
        self.encoded = model.encoding.as_ref().map(|encoding| encoding.encode(&mut self.queue));
    }

    pub fn score(&mut self, model: &Model, options: &Options, parcels: &mut [impl Parcel]) {
        let (failure, profile) = (self.encoded.take().and_then(Result::err), model.table.profile());
        let head = model.table.head(Role::Encoded).expect("a table with an encoder was verified to have its head");
        while let Some(Waiting { parcel, text, units }) = self.waiting.get(self.answered) {
            let (block, folded) = (parcels[*parcel].block(), self.units.folded(units.clone()));
            if let Some(error) = &failure {
                block.answers[*text] = Answer::Failed(Box::new(error.clone()));
            } else if self.queue.score(self.answered, &head, profile, folded, &mut self.scorer) {
                self.answers.stats.encoded += 1;
                self.answers.note(model, options, folded, self.scorer.finish(&head));
                self.answers.deliver(model, options, &self.units, units.start, block, *text);
            } else {
                return;
            }
            self.answered += 1;
        }
    }
}

impl Answers {
    /// Makes `spans` the current entry, and caches it.
    fn note(&mut self, model: &Model, options: &Options, text: Folded<'_>, spans: &[Found]) {
        self.entry.clear();
        self.entry.extend_from_slice(spans);
        if model.table.familiar().is_some_and(|seen| familiar::is_unfamiliar(seen, text, spans)) {
            self.entry.push(UNFAMILIAR);
        }
        if options.cache {
            self.cache.insert(text.key(), &self.entry);
        }
    }

    /// Gives the current entry to a text whose units start at `first_unit`.
    #[inline]
    fn deliver(
        &mut self,
        model: &Model,
        options: &Options,
        units: &Units,
        first_unit: usize,
        block: &mut Block,
        text: usize,
    ) {
        let unfamiliar = self.entry.pop_if(|last| last.label == UNFAMILIAR.label).is_some();
        self.stats.unfamiliar += u64::from(unfamiliar);
        let first = block.spans.len();
        let kept = self.entry.iter().filter(|span| span.score >= options.min_score);
        block.spans.extend(kept.map(|span| span.in_bytes(units, first_unit)));
        if !model.rules.is_empty() {
            model.rules.apply(&block.bytes[block.texts[text].clone()], &mut block.spans, first, &mut self.room);
        }
        block.answers[text] = Answer::Found { spans: first..block.spans.len(), unfamiliar };
    }
}
