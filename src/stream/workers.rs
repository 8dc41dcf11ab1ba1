//! The worker threads of a stream. Each takes from the latest ring that holds work.
//!
//! A thread for each stage would leave cores idle with a log table, and keep more than were allowed busy with an
//! encoder.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded, select_biased};

use crate::tagger::{Job, Model, Shared, Workspace};
use crate::{Error, ErrorKind, Result};

/// A job's place in the input, and the job or why it will never come.
pub(super) type Numbered<P> = (u64, P);

/// Jobs that share their batches, and so are tagged wholly by one table.
struct Task<P> {
    model: Arc<Model>,
    workspace: Box<Workspace>,
    numbers: Vec<u64>,
    jobs: Vec<P>,
}

struct Worker<P> {
    shared: Arc<Shared>,
    to_batch: Receiver<Numbered<P>>,
    to_encode: (Sender<Task<P>>, Receiver<Task<P>>),
    to_score: (Sender<Task<P>>, Receiver<Task<P>>),
    done: Sender<Numbered<Result<P>>>,
    /// Disconnects when the results are no longer wanted.
    stop: Receiver<()>,
}

/// The threads of one stream. Dropping this stops and joins them.
pub(super) struct Workers {
    stop: Option<Sender<()>>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    /// `done` must have room for every job in flight, so that no worker ever waits to hand something on.
    pub fn start<P: Job>(
        shared: &Arc<Shared>,
        to_batch: Receiver<Numbered<P>>,
        done: Sender<Numbered<Result<P>>>,
    ) -> Result<Self> {
        // A worker starts a task only when both rings are empty, so there are never more tasks than workers.
        let (to_encode, to_score) = (bounded(shared.threads + 1), bounded(shared.threads + 1));
        let (stop_sender, stop) = bounded(1);
        let mut workers = Self { stop: Some(stop_sender), threads: Vec::new() };
        for index in 0..shared.threads {
            let worker = Worker {
                shared: shared.clone(),
                to_batch: to_batch.clone(),
                to_encode: to_encode.clone(),
                to_score: to_score.clone(),
                done: done.clone(),
                stop: stop.clone(),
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
    fn serve(self) {
        let (mut to_batch, mut open) = (self.to_batch.clone(), true);
        // The vectors of a finished task serve the next.
        let mut spare = (Vec::new(), Vec::new());
        while open || !self.to_score.1.is_empty() || !self.to_encode.1.is_empty() {
            let timeout =
                if open { crossbeam_channel::never() } else { crossbeam_channel::after(std::time::Duration::ZERO) };
            let (stage, mut task): (fn(&Self, &mut Task<P>), _) = select_biased! {
                recv(self.stop) -> _ => return,
                recv(self.to_score.1) -> task => (Self::score, task.expect("this worker holds a sender")),
                recv(self.to_encode.1) -> task => (Self::encode, task.expect("this worker holds a sender")),
                recv(to_batch) -> first => {
                    let Ok((number, job)) = first else {
                        (to_batch, open) = (crossbeam_channel::never(), false);
                        continue;
                    };
                    let (mut numbers, mut jobs) = std::mem::take(&mut spare);
                    numbers.push(number);
                    jobs.push(job);
                    (Self::batch, Task { model: self.shared.model.load_full(), workspace: self.shared.take_workspace(), numbers, jobs })
                },
                recv(timeout) -> _ => return,
            };
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                stage(&self, &mut task);
                if task.workspace.is_done() {
                    task.jobs.iter_mut().for_each(Job::after);
                }
            }));
            // Sending fails only when the receiver is gone, and then nobody is left to tell.
            if let Err(panic) = outcome {
                let error = Error::from_panic(ErrorKind::Stopped, "a stage of the stream died", &*panic);
                task.numbers.iter().for_each(|&number| _ = self.done.send((number, Err(error.clone()))));
            } else if task.workspace.is_done() {
                self.shared.put_workspace(task.workspace);
                task.numbers
                    .drain(..)
                    .zip(task.jobs.drain(..))
                    .for_each(|(number, job)| _ = self.done.send((number, Ok(job))));
                spare = (task.numbers, task.jobs);
            } else if task.workspace.is_encoded() {
                _ = self.to_score.0.send(task);
            } else {
                _ = self.to_encode.0.send(task);
            }
        }
    }

    /// Takes in whatever else is waiting, up to a block's worth. It never waits for more.
    fn batch(&self, task: &mut Task<P>) {
        let mut bytes = 0;
        while let Some(job) = task.jobs.last_mut() {
            job.before();
            bytes += job.block().bytes();
            let next =
                if bytes < task.model.block_bytes() / 2 { self.to_batch.try_recv() } else { Err(TryRecvError::Empty) };
            let Ok((number, job)) = next else { break };
            task.numbers.push(number);
            task.jobs.push(job);
        }
        task.workspace.batch(&task.model, &self.shared.options, &mut task.jobs);
    }

    fn encode(&self, task: &mut Task<P>) {
        task.workspace.encode(&task.model);
    }

    fn score(&self, task: &mut Task<P>) {
        task.workspace.score(&task.model, &self.shared.options, &mut task.jobs);
    }
}
