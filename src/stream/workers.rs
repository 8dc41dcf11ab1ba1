//! The worker threads of a stream. Each takes a task through all its stages, unless it is better shared.
//!
//! A thread for each stage would leave cores idle with a log table, and keep more than were allowed busy with an
//! encoder.

use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded, never, select_biased, unbounded};

use super::fan_out::{Share, fan_out};
use super::notifier::Completed;
use super::task::{Jobs, Numbered, Task};
use crate::tagger::{Job, Shared};
use crate::util::panics::contain;
use crate::{Error, ErrorKind, Result};

/// A task of more batches is always shared, and takes turns with others. A full block makes about eight.
const MAX_UNSHARED_BATCHES: usize = 24;

/// A job on its way in, and about how many bytes of text it holds.
pub(super) type Sent<P> = (Numbered<P>, usize);

struct Worker<P> {
    shared: Arc<Shared>,
    to_batch: Receiver<Sent<P>>,
    to_encode: Receiver<Share<P>>,
    /// The way into `to_encode`, until the input ends. Shared tasks hold others, so that ring ends with the last task.
    shares: Option<Sender<Share<P>>>,
    completed: Arc<Completed<P>>,
    /// Disconnects when the results are no longer wanted.
    stop: Receiver<()>,
    /// A job that was taken in, and is too long to join the task at hand.
    next: Option<Numbered<P>>,
    spare: Jobs<P>,
}

/// The threads of one stream. Dropping this stops and joins them.
pub(super) struct Workers {
    stop: Option<Sender<()>>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn start<P: Job>(
        shared: &Arc<Shared>,
        to_batch: Receiver<Sent<P>>,
        completed: Arc<Completed<P>>,
    ) -> Result<Self> {
        // The jobs in flight bound the shared tasks, and each has only a few batches in this ring.
        let (shares, to_encode) = unbounded();
        let (stop_sender, stop) = bounded(1);
        let mut workers = Self { stop: Some(stop_sender), threads: Vec::new() };
        for index in 0..shared.threads {
            let worker = Worker {
                shared: shared.clone(),
                to_batch: to_batch.clone(),
                to_encode: to_encode.clone(),
                shares: Some(shares.clone()),
                completed: completed.clone(),
                stop: stop.clone(),
                next: None,
                spare: Jobs::default(),
            };
            let thread = std::thread::Builder::new().name(format!("fsner-{index}")).spawn(move || worker.serve());
            workers
                .threads
                .push(thread.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")))?);
        }
        Ok(workers)
    }

    pub fn stop(&mut self) {
        self.stop = None;
        // A worker catches its stages' panics and reports them, so there is nothing more to learn from the join.
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.stop();
    }
}

impl<P: Job> Worker<P> {
    /// Takes a new job and a shared batch by turns, so that neither a long text nor a flood of short ones holds up the
    /// other.
    fn serve(mut self) {
        loop {
            let job = match self.next.take() {
                Some(job) => Ok(job),
                None => select_biased! {
                    recv(self.stop) -> _ => return,
                    recv(self.to_batch) -> sent => sent.map(|(job, _)| job),
                    recv(self.to_encode) -> share => {
                        let Ok(share) = share else { return };
                        share.work(&self.shared, &self.completed);
                        continue;
                    },
                },
            };
            let Ok(job) = job else {
                (self.to_batch, self.shares) = (never(), None);
                continue;
            };
            let batches = self.start(job);
            self.to_encode.try_iter().take(batches.max(1)).for_each(|share| share.work(&self.shared, &self.completed));
        }
    }

    /// Tags `first` and what else is waiting, or shares their batches out. Returns how many batches it has encoded.
    fn start(&mut self, first: Numbered<P>) -> usize {
        let mut task = Task::new(&self.shared, std::mem::take(&mut self.spare));
        let batched = contain(|| self.batch(&mut task, first));
        let (batches, Shared { threads, .. }) = (task.workspace.batches(&task.model), &*self.shared);
        let others_may_idle = *threads > 1 && self.to_batch.is_empty();
        if let (Ok(()), Some(shares)) = (&batched, &self.shares)
            && !task.workspace.is_done()
            && batches > if others_may_idle { 1 } else { MAX_UNSHARED_BATCHES }
        {
            fan_out(task, *threads, shares);
            return 0;
        }
        let Task { model, workspace, jobs, .. } = &mut task;
        let outcome = batched.and_then(|()| contain(|| workspace.encode_and_score(model, jobs, |_| {})));
        self.spare = task.finish(outcome, &self.shared, &self.completed);
        batches
    }

    /// Takes in whatever else is waiting, up to a block's worth. It never waits for more.
    fn batch(&mut self, task: &mut Task<P>, first: Numbered<P>) {
        let (block_bytes, mut bytes, mut next) = (task.model.block_bytes(), 0, Some(first));
        while let Some((number, job)) = next.take() {
            task.numbers.push(number);
            task.jobs.push(job);
            let Some(job) = task.jobs.last_mut() else { break };
            task.died = task.died.take().or(contain(|| job.before()).err());
            bytes += job.block().bytes();
            match (bytes < block_bytes / 2).then(|| self.to_batch.try_recv()) {
                Some(Ok((job, size))) if size > 2 * block_bytes => self.next = Some(job),
                Some(Ok((job, _))) => next = Some(job),
                _ => {}
            }
        }
        task.workspace.batch(&task.model, &mut task.jobs);
    }
}
