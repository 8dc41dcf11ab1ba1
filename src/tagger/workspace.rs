//! The three stages of tagging: batch, encode and score.
//!
//! Batching has the model's reader split each text, and queues the parts that need the encoder. Encoding and scoring then
//! go a batch at a time, so even the longest text has only a few batches of vectors in memory.

use super::block::{Answer, Block};
use super::guesser::Part;
use super::reader::Buffers;
use super::{Job, Model, Stats};
use crate::Result;
use crate::encoder::Batch;
use crate::util::memory::check_room;
use crate::util::panics::contain;

/// Buffers that an outsize text has grown beyond this many tokens, or bytes of one text, are given back.
const KEPT_TOKENS: usize = 1 << 17;
/// No memory is asked for before a text that is no longer.
const SHORT_BYTES: usize = 4096;

pub(crate) enum Stage {
    Batch,
    Encode,
    Score,
}

/// The buffers and caches of one run through the stages.
#[derive(Default)]
pub(crate) struct Workspace {
    /// The model that `buffers` hold for.
    model_number: u64,
    buffers: Buffers,
    longest_text: usize,
    /// For texts that one thread encodes alone.
    batch: Batch,
    /// For single calls.
    pub spare: Block,
}

impl Workspace {
    /// All stages, taking turns on the caller's thread.
    pub fn run(&mut self, model: &Model, block: &mut Block) {
        self.run_noting(model, block, |_| {});
    }

    /// The same, calling `ended` after each stage.
    #[inline]
    pub fn run_noting(&mut self, model: &Model, block: &mut Block, mut ended: impl FnMut(Stage)) {
        let blocks = std::slice::from_mut(block);
        let stages = contain(|| {
            self.batch(model, blocks);
            ended(Stage::Batch);
            self.encode_and_score(model, blocks, ended);
        });
        if stages.is_err() {
            self.recover(model, blocks);
        }
    }

    /// After a panic, tags each text alone, so that only the one which caused it fails. No buffer or cache that a panic
    /// has passed through is used again.
    #[cold]
    pub fn recover(&mut self, model: &Model, jobs: &mut [impl Job]) {
        let mut fresh = Self::default();
        *self = Self::default();
        for job in jobs {
            job.block().tag_singly(&model.table, |alone| {
                let alone = std::slice::from_mut(alone);
                let stages = contain(|| {
                    fresh.batch(model, alone);
                    fresh.encode_and_score(model, alone, |_| {});
                });
                self.buffers.stats.add(if stages.is_ok() {
                    fresh.end()
                } else {
                    Stats { texts: 1, ..Stats::default() }
                });
                stages.inspect_err(|_| fresh = Self::default())
            });
        }
    }

    pub fn batch(&mut self, model: &Model, jobs: &mut [impl Job]) {
        if std::mem::replace(&mut self.model_number, model.number) != model.number {
            self.buffers = model.reader.buffers();
        }
        for (job, block) in jobs.iter_mut().map(Job::block).enumerate() {
            block.begin(&model.table);
            for text in 0..block.len() {
                if !block.has_failed(text)
                    && let Err(error) = self.split(model, block, Part { job, text, ..Part::default() })
                {
                    block.fail(text, error);
                }
            }
        }
        self.assemble_if_done(model, jobs);
    }

    #[inline]
    fn split(&mut self, model: &Model, block: &mut Block, whole: Part) -> Result<()> {
        let text = block.text(whole.text);
        self.longest_text = self.longest_text.max(text.len());
        if text.len() > SHORT_BYTES {
            check_room(model.reader.working_memory(model, text), text.len())?;
        }
        model.reader.split(model, &mut self.buffers, block, whole)
    }

    /// Answers the texts that wait for the encoder, on the caller's thread.
    pub fn encode_and_score(&mut self, model: &Model, jobs: &mut [impl Job], mut ended: impl FnMut(Stage)) {
        let mut batch = std::mem::take(&mut self.batch);
        while !self.is_done() && self.fill(model, &mut batch) {
            let encoded = model.encode(&mut batch);
            ended(Stage::Encode);
            self.score(model, jobs, encoded.map(|()| &batch));
            ended(Stage::Score);
        }
        self.batch = batch;
    }

    /// Scores the next batch. One that could not be encoded fails every text that still waits.
    pub fn score(&mut self, model: &Model, jobs: &mut [impl Job], batch: Result<&Batch>) {
        let wanted = jobs.iter_mut().map(|job| job.block().check_wanted()).reduce(Result::or);
        let batch = wanted.unwrap_or(Ok(())).and(batch);
        while let Some((part, scored)) = self.buffers.guesser.score_next(model, &batch) {
            let block = jobs[part.job].block();
            if let Err(error) = scored.and_then(|()| model.reader.guess(model, &mut self.buffers, block, part)) {
                block.fail(part.text, error);
            }
        }
        self.assemble_if_done(model, jobs);
    }

    /// Once nothing waits for the encoder, lets the reader go on; and once that is done too, counts the answers.
    fn assemble_if_done(&mut self, model: &Model, jobs: &mut [impl Job]) {
        if !self.is_done() {
            return;
        }
        self.buffers.guesser.end_round();
        model.reader.assemble(model, &mut self.buffers, jobs);
        let (is_done, stats) = (self.is_done(), &mut self.buffers.stats);
        for answer in jobs.iter_mut().filter(|_| is_done).flat_map(|job| &job.block().answers) {
            stats.texts += 1;
            if let Answer::Found { verdict, .. } = answer {
                stats.exact += u64::from(verdict.exact == Some(true));
                stats.unfamiliar += u64::from(verdict.unfamiliar);
            }
        }
    }

    pub fn is_done(&self) -> bool {
        self.buffers.guesser.is_done()
    }

    /// About how many batches wait for the encoder.
    pub fn batches(&mut self, model: &Model) -> usize {
        let model = model.part(self.buffers.guesser.is_foreign);
        self.buffers.guesser.queue().batches(model.batch_size())
    }

    /// Fills `batch` with the next windows that wait for the encoder, if there are any.
    pub fn fill(&mut self, model: &Model, batch: &mut Batch) -> bool {
        batch.is_foreign = self.buffers.guesser.is_foreign;
        let (model, queue) = (model.part(batch.is_foreign), self.buffers.guesser.queue());
        model.encoder.as_deref().is_some_and(|encoder| queue.fill(encoder, model.batch_size(), batch))
    }

    /// Whether it is this batch's turn to be scored.
    pub fn is_next(&mut self, batch: &Batch) -> bool {
        self.buffers.guesser.queue().is_next(batch)
    }

    pub fn starts_event(&mut self, model: &Model, line: &[u8]) -> bool {
        self.longest_text = self.longest_text.max(line.len());
        self.buffers.starts_event(model, line)
    }

    /// Makes ready for other texts, and returns the counts of these.
    pub fn end(&mut self) -> Stats {
        if std::mem::take(&mut self.longest_text).max(self.buffers.guesser.most_tokens) > KEPT_TOKENS {
            self.buffers.shrink();
        }
        std::mem::take(&mut self.buffers.stats)
    }
}
