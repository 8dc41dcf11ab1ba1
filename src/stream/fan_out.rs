//! The fan-out of one task's batches over all workers, so that a long document uses every core.
//!
//! Batches are encoded in any order, and scored in their own. A worker that brings one back while another is scoring
//! leaves it to that one, so neither waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;

use super::notifier::Completed;
use super::task::Task;
use crate::Result;
use crate::encoder::Batch;
use crate::tagger::{Job, Model, Shared};
use crate::util::panics::contain;

/// A task has this many more batches under way than there are workers, so that none idles while one is scored.
const SPARE_BATCHES: usize = 2;

/// A batch of a task, for any worker to encode.
pub(super) struct Share<P> {
    owner: Arc<FanOut<P>>,
    batch: Batch,
}

/// A batch that has come back. The outer error is a panic's, and the inner one the encoder's.
type Encoded = (Batch, Result<Result<()>>);

struct FanOut<P> {
    model: Arc<Model>,
    to_encode: Sender<Share<P>>,
    to_score: (Sender<Encoded>, Receiver<Encoded>),
    /// How many batches have come back and not been dealt with. Whoever raises it from 0 scores until it is 0 again.
    arrivals: AtomicUsize,
    /// Only that worker takes this, so it is never contended.
    scoring: Mutex<Scoring<P>>,
}

struct Scoring<P> {
    /// Until it is finished.
    task: Option<Task<P>>,
    /// Batches that came back before their turn.
    early: Vec<Encoded>,
    /// Batches for which there is no work until the next round.
    idle: Vec<Batch>,
}

/// Puts the first batches of `task` in the ring `to_encode`.
pub(super) fn fan_out<P: Job>(mut task: Task<P>, threads: usize, to_encode: &Sender<Share<P>>) {
    let next = || {
        let mut batch = Batch::default();
        task.workspace.fill(&task.model, &mut batch).then_some(batch)
    };
    let batches: Vec<Batch> = std::iter::from_fn(next).take(threads + SPARE_BATCHES).collect();
    let owner = Arc::new(FanOut {
        model: task.model.clone(),
        to_encode: to_encode.clone(),
        to_score: bounded(batches.len()),
        arrivals: AtomicUsize::new(0),
        scoring: Mutex::new(Scoring { task: Some(task), early: Vec::new(), idle: Vec::new() }),
    });
    batches.into_iter().for_each(|batch| owner.share(batch));
}

impl<P: Job> Share<P> {
    /// Encodes the batch, and scores what that makes ready.
    pub fn work(self, shared: &Shared, completed: &Completed<P>) {
        let Self { owner, mut batch } = self;
        let outcome = contain(|| owner.model.encode(&mut batch));
        // The ring has room for every batch, and its owner holds both ends.
        _ = owner.to_score.0.send((batch, outcome));
        let mut is_scoring = owner.arrivals.fetch_add(1, Ordering::AcqRel) == 0;
        while is_scoring {
            owner.score(shared, completed);
            is_scoring = owner.arrivals.fetch_sub(1, Ordering::AcqRel) > 1;
        }
    }
}

impl<P: Job> FanOut<P> {
    fn share(self: &Arc<Self>, batch: Batch) {
        // This fails only when every worker has stopped.
        _ = self.to_encode.send(Share { owner: self.clone(), batch });
    }

    /// Scores the batches whose turn has come, and sends each out again with the next windows.
    fn score(self: &Arc<Self>, shared: &Shared, completed: &Completed<P>) {
        let Scoring { task: unfinished, early, idle } = &mut *self.scoring.lock();
        early.extend(self.to_score.1.try_iter());
        while let Some(task) = unfinished
            && let Some(next) = early.iter().position(|(batch, _)| task.workspace.is_next(batch))
        {
            let (batch, outcome) = early.swap_remove(next);
            let Task { model, workspace, jobs, .. } = task;
            let scored = outcome.and_then(|encoded| contain(|| workspace.score(model, jobs, encoded.map(|()| &batch))));
            if scored.is_err() || workspace.is_done() {
                unfinished.take().map(|task| task.finish(scored, shared, completed));
            } else {
                idle.push(batch);
                while let Some(batch) = idle.pop_if(|batch| workspace.fill(model, batch)) {
                    self.share(batch);
                }
            }
        }
    }
}
