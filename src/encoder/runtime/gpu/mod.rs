//! Running an encoder on a GPU. One thread owns its sessions, as CUDA graphs require. Callers fill the next run's pinned
//! buffers while this one runs. With precision fp16 on a CPU, all the same code runs on the CPU provider.

mod buckets;
mod buffer;
mod check;
mod driver;
mod libraries;
mod providers;
mod replay;
mod runner;
mod start;
#[cfg(all(test, feature = "builtin-encoder"))]
mod tests;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use self::buckets::{Bucket, Row};
pub use self::check::{cached_gpu_runtime_folder, check_device, fetched_gpu_runtime, runtime_for};
pub use self::driver::driver;
use self::replay::Replay;
use self::runner::{OUTPUT_LEN, Runner, Staging, Task, width};
use super::loader::Runtime;
use crate::encoder::graph::device::{PLANES, write_row};
use crate::encoder::input::windows::{Batch, Rows};
use crate::encoder::interface::Scoring;
use crate::error::fail;
use crate::options::Hardware;
use crate::{Error, ErrorKind, Result};

/// The sets of host buffers: one runs, and the others are filled or read.
const STAGINGS: usize = 4;

/// All that the device's thread needs to start.
struct Plan {
    runtime: Runtime,
    hardware: Hardware,
    graph: Vec<u8>,
    hidden_size: usize,
    buckets: Vec<Bucket>,
}

/// Host buffers, which go home when dropped, on whatever thread.
struct PoolGuard {
    staging: Option<Staging>,
    home: Sender<Staging>,
}

impl PoolGuard {
    fn staging(&mut self) -> &mut Staging {
        self.staging.as_mut().expect("a loan is emptied only when dropped")
    }
}

impl Drop for PoolGuard {
    fn drop(&mut self) {
        _ = self.staging.take().map(|staging| self.home.send(staging));
    }
}

struct Job {
    task: Task,
    guard: PoolGuard,
    reply: Sender<Result<PoolGuard>>,
}

/// An encoder's graph on a device.
pub(crate) struct Accelerator {
    buckets: Vec<Bucket>,
    hidden_size: usize,
    stagings: (Sender<Staging>, Receiver<Staging>),
    /// The subwords of the largest bucket that fits in the device's memory.
    max_size: AtomicUsize,
    /// The subwords so far, without their padding and with it.
    counts: [AtomicUsize; 2],
    jobs: Option<Sender<Job>>,
    thread: Option<JoinHandle<()>>,
    process: u32,
}

fn is_out_of_memory(error: &Error) -> bool {
    let message = error.to_string().to_lowercase();
    let signs = ["out of memory", "outofmemory", "failed to allocate", "smaller than requested bytes", "alloc_failed"];
    signs.iter().any(|sign| message.contains(sign))
}

fn died<Cause>(_: Cause) -> Error {
    Error::new(ErrorKind::Device, "the thread that drives the device has died")
}

impl Accelerator {
    /// `graph` is a device's encoder, for windows of up to `window` subwords and vectors of `hidden_size`.
    pub fn new(
        runtime: &Runtime,
        hardware: Hardware,
        graph: Vec<u8>,
        [window, hidden_size]: [usize; 2],
    ) -> Result<Self> {
        let plan = Plan { runtime: runtime.clone(), hardware, graph, hidden_size, buckets: buckets::buckets(window) };
        let (buckets, mut replay) = (plan.buckets.clone(), hardware.replay.then(Replay::default));
        let run = move |runner: &mut Runner, task: &Task, staging: &mut Staging| {
            let Some(replay) = &mut replay else { return runner.run(task, staging) };
            let width = width(task.table.as_ref().map(|(table, _)| table), hidden_size);
            replay.run(buckets[task.bucket], width, staging, |staging| runner.run(task, staging))
        };
        Self::start(plan, run).map_err(|error| {
            Error::new(ErrorKind::Device, format!("cannot start on the device {}: {error}", hardware.device))
        })
    }

    fn start(
        plan: Plan,
        mut run: impl FnMut(&mut Runner, &Task, &mut Staging) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (buckets, hidden_size, stagings) = (plan.buckets.clone(), plan.hidden_size, bounded(STAGINGS));
        let ((jobs, queue), (started, outcome), home) = (bounded::<Job>(STAGINGS), bounded(1), stagings.0.clone());
        let serve = move || {
            let stocked = start::start(&plan).and_then(|runner| {
                let stock = (0..STAGINGS).map(|_| runner.staging()).collect::<Result<Vec<_>>>()?;
                stock.into_iter().for_each(|staging| _ = home.send(staging));
                Ok(runner)
            });
            drop((plan, home));
            _ = started.send(stocked.as_ref().map(|runner| runner.max_size).map_err(Clone::clone));
            let Ok(mut runner) = stocked else { return };
            for Job { task, mut guard, reply } in queue {
                let outcome = catch_unwind(AssertUnwindSafe(|| run(&mut runner, &task, guard.staging())))
                    .unwrap_or_else(|panic| Err(Error::from_panic(ErrorKind::Device, "the device failed", &*panic)));
                _ = reply.send(outcome.map(|()| guard));
            }
        };
        let thread = Some(std::thread::Builder::new().name("fsner-device".into()).spawn(serve).map_err(died)?);
        let (max_size, process) = (outcome.recv().map_err(died)??.into(), std::process::id());
        Ok(Self {
            buckets,
            hidden_size,
            stagings,
            max_size,
            counts: Default::default(),
            jobs: Some(jobs),
            thread,
            process,
        })
    }

    /// Fills in the batch's answer. A bucket that runs out of memory is run again in smaller ones.
    pub fn run(&self, batch: &mut Batch, scoring: Option<Scoring<'_>>) -> Result<()> {
        let Some(jobs) = self.jobs.as_ref().filter(|_| std::process::id() == self.process) else {
            fail!(Device, "a device cannot be used in the child of a fork; open the engine after the fork");
        };
        let width = width(scoring.map(|(table, _)| table), self.hidden_size);
        batch.rows = if scoring.is_some() { Rows::Products } else { Rows::Vectors };
        batch.states.resize(batch.tokens.len() * width, 0.0);
        let plan = |rows| buckets::plan(&self.buckets, rows, self.max_size.load(Relaxed).min(OUTPUT_LEN / width));
        let mut waiting = plan(buckets::rows(&self.buckets, batch));
        let mut running = VecDeque::<(Bucket, Vec<Row>, Receiver<Result<PoolGuard>>)>::new();
        loop {
            // A caller waits for buffers only while it holds none, so callers cannot block each other for good.
            let free = waiting.last().and_then(|_| match running.len() {
                0 => self.stagings.1.recv().ok(),
                1 => self.stagings.1.try_recv().ok(),
                _ => None,
            });
            if let Some((bucket, rows)) = waiting.pop_if(|_| free.is_some()) {
                let mut guard = PoolGuard { staging: free, home: self.stagings.0.clone() };
                self.pad(batch, self.buckets[bucket], &rows, guard.staging().input.floats());
                let (task, (reply, answer)) =
                    (Task { bucket, table: scoring.map(|(table, number)| (table.clone(), number)) }, bounded(1));
                jobs.send(Job { task, guard, reply }).map_err(died)?;
                running.push_back((self.buckets[bucket], rows, answer));
                continue;
            }
            let Some((bucket, rows, answer)) = running.pop_front() else { return Ok(()) };
            match answer.recv().map_err(died)? {
                Ok(mut guard) => {
                    let outputs = guard.staging().output.floats().chunks_exact(bucket.length * width);
                    for (Row { tokens, .. }, output) in rows.iter().zip(outputs) {
                        batch.states[tokens.start * width..tokens.end * width]
                            .copy_from_slice(&output[..tokens.len() * width]);
                    }
                }
                Err(error) if !bucket.is_smallest() && is_out_of_memory(&error) => {
                    if self.max_size.fetch_min(bucket.size() / 2, Relaxed) >= buckets::LARGE {
                        log::warn!("the device ran out of memory, and goes on with smaller batches");
                    }
                    waiting.extend(plan(rows));
                }
                Err(error) => fail!(Device, "the device failed: {error}"),
            }
        }
    }

    fn pad(&self, batch: &Batch, bucket: Bucket, rows: &[Row], input: &mut [f32]) {
        let input = &mut input[..PLANES * bucket.size()];
        input.fill(0.0);
        for (at, row) in rows.iter().enumerate() {
            let (subwords, tokens) = (batch.window(row.window), &batch.tokens[row.tokens.clone()]);
            write_row(input, at, bucket.length, &batch.ids[subwords.clone()], &batch.cases[subwords], tokens);
        }
        self.counts[0].fetch_add(rows.iter().map(|row| batch.window(row.window).len()).sum(), Relaxed);
        self.counts[1].fetch_add(bucket.size(), Relaxed);
    }
}

impl Drop for Accelerator {
    fn drop(&mut self) {
        let [subwords, padded] = self.counts.each_ref().map(|count| count.load(Relaxed) as f64);
        log::debug!("{:.1}% of the device's batches were padding", 100.0 - 100.0 * subwords / padded);
        let (stagings, jobs, thread) =
            (Vec::from_iter(self.stagings.1.try_iter()), self.jobs.take(), self.thread.take());
        if std::process::id() == self.process {
            // The buffers belong to the sessions' allocators, so they go first.
            drop((stagings, jobs));
            _ = thread.map(JoinHandle::join);
        } else {
            std::mem::forget((stagings, jobs, thread));
        }
    }
}
