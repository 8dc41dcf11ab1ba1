//! The three stages of tagging (batch, encode and score), and their buffers.
//!
//! Batching answers every text that the patterns, the cache or the sparse feature weights can, and queues the rest.
//! Encoding and scoring then go a batch at a time, so even the longest text has only a few batches of vectors in
//! memory.

use std::ops::Range;

use super::answers::Answers;
use super::block::{Answer, Block};
use super::documents::{Documents, Open};
use super::{Job, Model, Stats, long_text};
use crate::encoder::{Batch, Queue};
use crate::patterns::{Match, Parser};
use crate::score::Scorer;
use crate::spans::Verdict;
use crate::table::Role;
use crate::text::{Tokens, lines_of};
use crate::util::memory::{check_room, check_room_for_spans};
use crate::util::panics::contain;
use crate::{Error, ErrorKind, Options, Result};

/// Buffers that an outsize text has grown beyond this many tokens, or bytes of one text, are given back.
const KEPT_TOKENS: usize = 1 << 17;

/// About the most tokens of documents that wait for the encoder at a time, unless a batch holds more.
const ROUND_TOKENS: usize = 1 << 15;
/// The working memory that is asked for, for each byte of a text whose tokens are held in part, and of one whose tokens
/// are all held.
const WINDOWED_BYTES: usize = 3;
const WHOLE_BYTES: usize = 24;
/// The same for each line of a log's text, and for each place where a document may be cut.
const LINE_BYTES: usize = 200;
const CUT_BYTES: usize = 48;
/// No memory is asked for before a text that is no longer.
const SHORT_BYTES: usize = 4096;

/// About how many bytes the work on a text takes, without its spans.
fn working_memory(model: &Model, text: &[u8]) -> usize {
    if model.conventions().is_some() {
        let cuts = text.iter().filter(|byte| byte.is_ascii_punctuation() || byte.is_ascii_control()).count();
        return text.len() * WINDOWED_BYTES + cuts * CUT_BYTES;
    }
    let lines = if model.table.parser().is_some() { memchr::memchr_iter(b'\n', text).count() } else { 0 };
    text.len() * if model.encoder.is_none() { WINDOWED_BYTES } else { WHOLE_BYTES } + lines * LINE_BYTES
}

fn abandoned() -> Error {
    Error::new(ErrorKind::Stopped, "the text is no longer wanted")
}

fn check_wanted(block: &Block) -> Result<()> {
    block.is_wanted().then_some(()).ok_or_else(abandoned)
}

pub(crate) enum Stage {
    Batch,
    Encode,
    Score,
}

/// A text, or a segment of one.
#[derive(Clone, Copy)]
struct Place {
    job: usize,
    text: usize,
    /// The document's number, and the byte at which the segment starts.
    segment: Option<(usize, usize)>,
}

/// What waits for the encoder.
struct Waiting {
    place: Place,
    tokens: Range<usize>,
}

/// The buffers and caches of one run through the stages.
#[derive(Default)]
pub(crate) struct Workspace {
    /// The model that the caches hold for.
    model_number: u64,
    tokens: Tokens,
    max_tokens: usize,
    /// The lines of a text that has several, and whether each starts an event.
    lines: Vec<(bool, Range<usize>)>,
    documents: Documents,
    scorer: Scorer,
    answers: Answers,
    stats: Stats,
    queue: Queue,
    waiting: Vec<Waiting>,
    /// How many of `waiting` have their answer.
    answered: usize,
    /// For texts that one thread encodes alone.
    batch: Batch,
    /// For single calls.
    pub spare: Block,
}

impl Workspace {
    /// All stages, taking turns on the caller's thread.
    pub fn run(&mut self, model: &Model, options: &Options, block: &mut Block) {
        self.run_noting(model, options, block, |_| {});
    }

    /// The same, calling `ended` after each stage.
    #[inline]
    pub fn run_noting(&mut self, model: &Model, options: &Options, block: &mut Block, mut ended: impl FnMut(Stage)) {
        let blocks = std::slice::from_mut(block);
        let stages = contain(|| {
            self.batch(model, options, blocks);
            ended(Stage::Batch);
            self.encode_and_score(model, options, blocks, ended);
        });
        if stages.is_err() {
            self.recover(model, options, blocks);
        }
    }

    /// After a panic, tags each text alone, so that only the one which caused it fails. No buffer or cache that a panic
    /// has passed through is used again.
    #[cold]
    pub fn recover(&mut self, model: &Model, options: &Options, jobs: &mut [impl Job]) {
        let mut fresh = Self::default();
        *self = Self::default();
        for job in jobs {
            job.block().tag_singly(&model.table, |alone| {
                let alone = std::slice::from_mut(alone);
                let stages = contain(|| {
                    fresh.batch(model, options, alone);
                    fresh.encode_and_score(model, options, alone, |_| {});
                });
                self.stats.add(if stages.is_ok() { fresh.end() } else { Stats { texts: 1, ..Stats::default() } });
                stages.inspect_err(|_| fresh = Self::default())
            });
        }
    }

    /// Answers the texts that wait for the encoder, on the caller's thread.
    pub fn encode_and_score(
        &mut self,
        model: &Model,
        options: &Options,
        jobs: &mut [impl Job],
        mut ended: impl FnMut(Stage),
    ) {
        let mut batch = std::mem::take(&mut self.batch);
        while !self.is_done() && self.fill(model, &mut batch) {
            let encoded = model.encode(&mut batch);
            ended(Stage::Encode);
            self.score(model, options, jobs, encoded.map(|()| &batch));
            ended(Stage::Score);
        }
        self.batch = batch;
    }

    pub fn starts_event(&mut self, model: &Model, line: &[u8]) -> bool {
        self.max_tokens = self.max_tokens.max(line.len());
        model.table.parser().is_none_or(|parser| parser.starts_event(line, &mut self.answers.parse))
    }

    pub fn is_done(&self) -> bool {
        self.answered == self.waiting.len()
    }

    /// About how many batches wait for the encoder.
    pub fn batches(&self, model: &Model) -> usize {
        self.queue.batches(model.batch_size())
    }

    /// Fills `batch` with the next windows that wait for the encoder, if there are any.
    pub fn fill(&mut self, model: &Model, batch: &mut Batch) -> bool {
        model.encoder.as_deref().is_some_and(|encoder| self.queue.fill(encoder, model.batch_size(), batch))
    }

    /// Whether it is this batch's turn to be scored.
    pub fn is_next(&self, batch: &Batch) -> bool {
        self.queue.is_next(batch)
    }

    /// Makes ready for other texts, and returns the counts of these.
    pub fn end(&mut self) -> Stats {
        if std::mem::take(&mut self.max_tokens) > KEPT_TOKENS {
            let Answers { entry, parse, finisher, .. } = &mut self.answers;
            (self.tokens, self.lines, self.documents, self.queue, *entry, *parse, *finisher) = Default::default();
        }
        self.documents.close_all();
        self.clear_queue();
        std::mem::take(&mut self.stats)
    }

    pub fn batch(&mut self, model: &Model, options: &Options, jobs: &mut [impl Job]) {
        if std::mem::replace(&mut self.model_number, model.number) != model.number {
            self.answers.cache.clear();
            self.answers.lines.clear();
            (self.queue, self.answers.finisher) = Default::default();
            self.scorer.doubt_from(model.conventions().map(|conventions| conventions.least_doubt()));
        }
        for (job, block) in jobs.iter_mut().map(Job::block).enumerate() {
            block.table = Some(model.table.clone());
            block.spans.clear();
            block.covered.clear();
            for text in 0..block.len() {
                if matches!(block.answers[text], Answer::Found { .. }) {
                    self.batch_text(model, options, block, job, text);
                }
            }
        }
        self.next_round(model, options, jobs);
    }

    #[inline]
    fn batch_text(&mut self, model: &Model, options: &Options, block: &mut Block, job: usize, text: usize) {
        let len = block.text(text).len();
        self.max_tokens = self.max_tokens.max(len);
        if len > SHORT_BYTES
            && let Err(error) = check_room(working_memory(model, block.text(text)), len)
        {
            return block.fail(text, error);
        }
        if let Some(conventions) = model.conventions() {
            return self.documents.open(conventions, job, text, block.text(text));
        }
        let Some(parser) = model.table.parser() else { return self.guess_text(model, options, block, job, text) };
        if memchr::memchr(b'\n', block.text(text).trim_ascii()).is_none() {
            return self.batch_line(model, options, parser, block, job, text);
        }
        let (mut lines, mut checked) = (std::mem::take(&mut self.lines), block.spans.len());
        let (bytes, parse) = (block.text(text), &mut self.answers.parse);
        lines.extend(
            lines_of(bytes).map(|line| (!options.multiline || parser.starts_event(&bytes[line.clone()], parse), line)),
        );
        for event in lines.chunk_by(|_, (starts, _)| !starts) {
            let before = std::mem::replace(&mut checked, block.spans.len());
            if let Err(error) = check_wanted(block).and_then(|()| check_room_for_spans(before, checked, len)) {
                let part = block.add_part(text, 0..0, false);
                block.fail(part, error);
                break;
            }
            // An event that no pattern matches whole is taken line by line.
            let whole = event[0].1.start..event[event.len() - 1].1.end;
            let joined =
                (event.len() > 1).then(|| parser.parse(&block.text(text)[whole.clone()], &mut self.answers.parse));
            if let Some(outcome) = joined.filter(|&outcome| outcome != Match::Partial) {
                let part = block.add_part(text, whole, false);
                self.answers.deliver_match(model, options, outcome, block, part);
                continue;
            }
            for (number, (_, line)) in event.iter().enumerate() {
                let part = block.add_part(text, line.clone(), number > 0);
                self.batch_line(model, options, parser, block, job, part);
            }
        }
        lines.clear();
        self.lines = lines;
    }

    /// Answers a log line from the cache or by the patterns, or hands it to the tagger.
    #[inline]
    fn batch_line(
        &mut self,
        model: &Model,
        options: &Options,
        parser: &Parser,
        block: &mut Block,
        job: usize,
        text: usize,
    ) {
        if options.cache && parser.ignores_masked_digits && self.answers.deliver_cached(model, options, block, text) {
            self.stats.cache_hits += 1;
            return;
        }
        match parser.parse(block.text(text), &mut self.answers.parse) {
            Match::Partial => self.guess_text(model, options, block, job, text),
            outcome => self.answers.deliver_match(model, options, outcome, block, text),
        }
        self.answers.lines.forget_miss();
    }

    /// Hands the tagger a whole text, or with patterns the line that they have just failed to match.
    #[inline]
    fn guess_text(&mut self, model: &Model, options: &Options, block: &mut Block, job: usize, text: usize) {
        let bytes = if model.table.parser().is_some() { self.answers.parse.text() } else { block.text(text) };
        if bytes.len() < long_text::MIN_BYTES || model.encoder.is_some() {
            let tokens = self.tokens.split(model.table.profile(), bytes);
            return self.guess(model, options, block, Place { job, text, segment: None }, tokens);
        }
        let head = model.table.head(Role::Surface).expect("a table with no encoder was verified to have this head");
        match long_text::tag(&model.table, &head, &mut self.scorer, bytes, || check_wanted(block)) {
            Ok(found) => self.answers.deliver_guesses(model, options, found, block, text),
            Err(error) => block.fail(text, error),
        }
    }

    /// Hands the tagger the documents' next segments, until a round's worth waits for the encoder. Once nothing does,
    /// concludes.
    fn next_round(&mut self, model: &Model, options: &Options, jobs: &mut [impl Job]) {
        if self.is_done() {
            self.clear_queue();
        }
        let round = model.encoder.as_ref().map_or(0, |encoder| encoder.batch_size()).max(ROUND_TOKENS);
        while self.tokens.len() < round
            && let Some((number, bytes)) = self.documents.next_segment()
        {
            let Open { job, text, ref document, .. } = *self.documents.get(number);
            let block = jobs[job].block();
            if let Err(error) = check_wanted(block) {
                block.fail(text, error);
            } else if matches!(block.answers[text], Answer::Found { .. }) {
                let tokens = self.tokens.split(model.table.profile(), document.text()[bytes.clone()].as_bytes());
                self.guess(model, options, block, Place { job, text, segment: Some((number, bytes.start)) }, tokens);
            }
        }
        if self.is_done() {
            self.conclude(model, options, jobs);
        }
    }

    fn clear_queue(&mut self) {
        self.tokens.truncate(0);
        self.queue.clear();
        self.waiting.clear();
        self.answered = 0;
    }

    /// Hands the tagger the last `tokens`: a text's, a segment's, or those of the line that patterns have just failed to
    /// match.
    #[inline]
    fn guess(&mut self, model: &Model, options: &Options, block: &mut Block, place: Place, tokens: Range<usize>) {
        self.max_tokens = self.max_tokens.max(tokens.end);
        let normalised = self.tokens.normalised(tokens.clone());
        let cached = options.cache.then(|| self.answers.cache.get(normalised.key())).flatten();
        match place.segment {
            Some((number, _)) => self.documents.get(number).is_scored |= cached.is_none(),
            None => self.stats.cache_hits += u64::from(cached.is_some()),
        }
        if let Some(entry) = cached {
            self.answers.entry.clear();
            self.answers.entry.extend_from_slice(entry);
        } else if self.scorer.by_surface(&model.table, normalised).is_some() {
            self.answers.note(model, options, normalised, &self.scorer);
        } else if let Some(encoder) = model.encoder.as_deref() {
            match self.queue.push(encoder, normalised) {
                Ok(()) => self.waiting.push(Waiting { place, tokens }),
                Err(error) => block.fail(place.text, error),
            }
            return;
        }
        self.deliver(model, options, block, place, tokens.clone());
        self.tokens.truncate(tokens.start);
    }

    /// Gives the tagger's current entry to the text or the segment that has these `tokens`.
    #[inline]
    fn deliver(&mut self, model: &Model, options: &Options, block: &mut Block, place: Place, tokens: Range<usize>) {
        let Some((number, start)) = place.segment else {
            return self.answers.deliver(model, options, (&self.tokens, tokens), block, place.text);
        };
        let findings = &mut self.documents.get(number).findings;
        let held = findings.spans.len() + findings.covered.len();
        if let Err(error) = check_room_for_spans(held, held + self.answers.entry.len(), block.text(place.text).len()) {
            return block.fail(place.text, error);
        }
        for span in &self.answers.entry {
            findings.push(span.in_bytes(&self.tokens, tokens.start).shifted(start));
        }
    }

    /// Once the tagger is done, joins the texts that were split into segments or lines, and counts all.
    fn conclude(&mut self, model: &Model, options: &Options, jobs: &mut [impl Job]) {
        for (number, conventions) in
            self.documents.close_all().filter_map(|number| Some((number, model.conventions()?)))
        {
            let Open { job, text, .. } = *self.documents.get(number);
            let block = jobs[job].block();
            if matches!(block.answers[text], Answer::Failed(_)) {
                continue;
            }
            let open = self.documents.assemble(number, conventions, model.table.label_recognisers());
            self.stats.cache_hits += u64::from(!open.is_scored && !open.document.segments().is_empty());
            self.stats.encoded += u64::from(open.is_encoded);
            self.answers.finisher.answer(model, options, &mut open.findings, Verdict::default(), block, text);
        }
        let once = model.table.parser().map(|parser| &parser.patterns.labels);
        for block in jobs.iter_mut().map(Job::block) {
            block.join_parts(|label| once.is_some_and(|once| once[label as usize].is_single));
            self.stats.texts += block.len() as u64;
            for answer in &block.answers {
                if let Answer::Found { verdict, .. } = answer {
                    self.stats.exact += u64::from(verdict.exact == Some(true));
                    self.stats.unfamiliar += u64::from(verdict.unfamiliar);
                }
            }
        }
    }

    /// Scores the next batch. One that could not be encoded fails every text that still waits.
    pub fn score(&mut self, model: &Model, options: &Options, jobs: &mut [impl Job], batch: Result<&Batch>) {
        let profile = model.table.profile();
        let head = model.table.head(Role::Encoded).expect("a table with an encoder was verified to have its head");
        let batch = batch.and_then(|batch| {
            jobs.iter_mut().any(|job| job.block().is_wanted()).then_some(batch).ok_or_else(abandoned)
        });
        while let Some(Waiting { place, tokens }) = self.waiting.get(self.answered) {
            let (place, tokens) = (*place, tokens.clone());
            let (block, normalised) = (jobs[place.job].block(), self.tokens.normalised(tokens.clone()));
            match &batch {
                Err(error) => block.fail(place.text, error.clone()),
                Ok(batch) if self.queue.score(batch, self.answered, &head, profile, normalised, &mut self.scorer) => {
                    match place.segment {
                        Some((number, _)) => self.documents.get(number).is_encoded = true,
                        None => self.stats.encoded += 1,
                    }
                    if let Some(parser) = model.table.parser() {
                        parser.parse(block.text(place.text), &mut self.answers.parse);
                    }
                    self.scorer.finish(&head);
                    self.answers.note(model, options, normalised, &self.scorer);
                    self.deliver(model, options, block, place, tokens);
                }
                Ok(_) => return,
            }
            self.answered += 1;
        }
        self.next_round(model, options, jobs);
    }
}
