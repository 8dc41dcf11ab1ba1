//! The order and the bounds of a stream. A fixed stock of jobs goes round: from the sender through the workers to
//! the receiver, and back. With none in stock the sender waits, and that is the back-pressure.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use crossbeam_channel::{self as ring, RecvTimeoutError, bounded};

use super::notifier::{Completed, Notifier};
use super::task::Numbered;
use super::workers::{Sent, Workers};
use crate::tagger::{Job, Shared};
use crate::{Error, ErrorKind, Result};

/// The most jobs in flight. Jobs of one short text each still fill several batches.
pub(super) const JOBS_PER_THREAD: usize = 256;
/// The most text in flight, in blocks; one job may always go, whatever its size.
const BLOCKS_PER_THREAD: usize = 6;

/// In a stream that keeps no order, so many long jobs fill it. Short ones pass fewer.
const LONG_JOBS: usize = 4;

/// The order in which jobs come out of a stream.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// As they went in.
    AsSent,
    /// As they are finished, so that a short job does not wait for a long one.
    AsFinished,
}

/// Starts a stream of jobs.
pub(crate) fn jobs<P: Job>(shared: &Arc<Shared>, order: Order) -> Result<(JobSender<P>, JobReceiver<P>)> {
    let (threads, block_bytes) = (shared.threads, shared.model.load().block_bytes());
    let (max_jobs, max_bytes) = (JOBS_PER_THREAD * threads, BLOCKS_PER_THREAD * threads * block_bytes);
    let ((input, to_batch), (completed, output), (back, returned)) =
        (bounded(max_jobs), bounded(max_jobs), bounded(max_jobs));
    let notifier = Notifier::new(max_jobs);
    let workers = Workers::start(shared, to_batch, Completed::new(completed, &notifier))?;
    let sender = JobSender {
        input,
        returned,
        stock: Vec::new(),
        in_flight: VecDeque::new(),
        bytes: 0,
        sent: 0,
        max_jobs,
        max_bytes,
        max_weight: if order == Order::AsSent { max_bytes } else { max_bytes / LONG_JOBS },
    };
    let (early, lent) = Default::default();
    Ok((
        sender,
        JobReceiver { output, back: Some(back), order, early, next: 0, lent, failure: None, notifier, workers },
    ))
}

fn stopped() -> Error {
    Error::new(ErrorKind::Stopped, "the stream has stopped: its results are no longer received, or a stage died")
}

/// Where jobs go in. Dropping it ends the stream once all that was sent has come out.
pub struct JobSender<P> {
    input: ring::Sender<Sent<P>>,
    returned: ring::Receiver<Numbered<P>>,
    stock: Vec<P>,
    /// The weight of each job that has not come back, the oldest first, and their sum.
    in_flight: VecDeque<Numbered<usize>>,
    bytes: usize,
    sent: u64,
    max_jobs: usize,
    max_bytes: usize,
    /// The most that one job counts for.
    max_weight: usize,
}

impl<P: Job> JobSender<P> {
    /// A job to fill, as it was when recycled. Waits while too much is in flight.
    pub fn job(&mut self) -> Result<P> {
        self.job_timeout(None)?.ok_or_else(stopped)
    }

    /// Like [`Self::job`], but gives up after `timeout`, if there is one.
    pub fn job_timeout(&mut self, timeout: Option<Duration>) -> Result<Option<P>> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let is_full = self.in_flight.len() >= self.max_jobs || self.bytes >= self.max_bytes;
            let returned = match self.returned.try_recv() {
                Err(error) if error.is_empty() && !is_full => return Ok(Some(self.stock.pop().unwrap_or_default())),
                Err(_) => receive(&self.returned, deadline),
                Ok(job) => Ok(job),
            };
            let (number, job) = match returned {
                Ok(job) => job,
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
            };
            self.stock.push(job);
            let place = self.in_flight.iter().position(|job| job.0 == number);
            self.bytes -= place.and_then(|place| self.in_flight.remove(place)).map_or(0, |(_, weight)| weight);
        }
    }

    /// Sends a job that [`Self::job`] gave, and that holds about `bytes` of text.
    pub fn send(&mut self, job: P, bytes: usize) -> Result<()> {
        self.input.send(((self.sent, job), bytes)).map_err(|_| stopped())?;
        let weight = bytes.min(self.max_weight);
        self.in_flight.push_back((self.sent, weight));
        (self.sent, self.bytes) = (self.sent + 1, self.bytes + weight);
        Ok(())
    }
}

fn receive<T>(ring: &ring::Receiver<T>, deadline: Option<Instant>) -> Result<T, RecvTimeoutError> {
    deadline.map_or_else(|| Ok(ring.recv()?), |deadline| ring.recv_deadline(deadline))
}

/// Where jobs come out. Dropping it stops the stream and joins its threads.
pub struct JobReceiver<P> {
    output: ring::Receiver<Numbered<Result<P>>>,
    back: Option<ring::Sender<Numbered<P>>>,
    order: Order,
    /// Jobs from number `next` on, as far as they have come.
    early: VecDeque<Option<Numbered<Result<P>>>>,
    next: u64,
    /// The numbers of the jobs that have been given out and not recycled.
    lent: VecDeque<u64>,
    failure: Option<Error>,
    pub(super) notifier: Arc<Notifier>,
    workers: Workers,
}

impl<P: Job> JobReceiver<P> {
    /// The next job, or `None` at the end. After a stage has died, all that came before is given, and then its error.
    pub fn recv(&mut self) -> Result<Option<P>> {
        Ok(if let Poll::Ready(job) = self.recv_timeout(None)? { job } else { None })
    }

    /// The next job, if it is ready.
    pub fn try_recv(&mut self) -> Result<Option<P>> {
        Ok(if let Poll::Ready(job) = self.recv_timeout(Some(Duration::ZERO))? { job } else { None })
    }

    /// Like [`Self::recv`], but gives up after `timeout`, if there is one.
    pub fn recv_timeout(&mut self, timeout: Option<Duration>) -> Result<Poll<Option<P>>> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        while self.failure.is_none() {
            match self.early.pop_front_if(|first| first.is_some()).flatten() {
                Some((number, Ok(job))) => {
                    self.next += 1;
                    self.notifier.set_next(self.next);
                    self.lent.push_back(number);
                    return Ok(Poll::Ready(Some(job)));
                }
                Some((_, Err(error))) => {
                    (self.failure, self.back) = (Some(error), None);
                    self.workers.stop();
                }
                None => match receive(&self.output, deadline) {
                    Ok((number, job)) => {
                        let place = if self.order == Order::AsSent { (number - self.next) as usize } else { 0 };
                        self.early.resize_with(self.early.len().max(place + 1), || None);
                        self.early[place] = Some((number, job));
                    }
                    Err(RecvTimeoutError::Timeout) => return Ok(Poll::Pending),
                    Err(RecvTimeoutError::Disconnected) => return Ok(Poll::Ready(None)),
                },
            }
        }
        Err(self.failure.clone().unwrap_or_else(stopped))
    }

    /// Gives a job back, which lets the sender send another.
    pub fn recycle(&mut self, job: P) {
        // The ring has room for every job, so this fails only when the sender is gone.
        _ = self.back.as_ref().zip(self.lent.pop_front()).map(|(back, number)| back.try_send((number, job)));
    }
}
