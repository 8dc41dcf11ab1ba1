//! Running an encoder on a GPU. One thread owns its session, as CUDA graphs require. Callers fill the next batch's
//! pinned buffers while this one runs. With precision fp16 on a CPU, all the same code runs on the CPU provider.

mod buckets;
mod check;
mod providers;
mod runner;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use self::buckets::{Bucket, Group, is_large};
pub use self::check::{GPU_RUNTIME_ADVICE, check_device, driver};
use self::runner::{Runner, STAGINGS, Tensors};
use super::loader::{Runtime, cache_folder};
use crate::encoder::graph::float;
use crate::encoder::input::windows::Batch;
use crate::encoder::model::embeddings::Embeddings;
use crate::error::fail;
use crate::options::Hardware;
use crate::{Device, Error, ErrorKind, Result};

/// All that the device's thread needs to start.
struct Plan {
    runtime: Runtime,
    hardware: Hardware,
    graph: Vec<u8>,
    half: bool,
    hidden_size: usize,
    buckets: Vec<Bucket>,
}

/// A bucket's host buffers, which go home when dropped, on whatever thread.
struct PoolGuard {
    tensors: Option<Tensors>,
    home: Sender<Tensors>,
}

impl PoolGuard {
    fn tensors(&mut self) -> &mut Tensors {
        self.tensors.as_mut().expect("a loan is emptied only when dropped")
    }
}

impl Drop for PoolGuard {
    fn drop(&mut self) {
        _ = self.tensors.take().map(|tensors| self.home.send(tensors));
    }
}

struct Job {
    bucket: usize,
    guard: PoolGuard,
    reply: Sender<Result<PoolGuard>>,
}

/// An encoder's graph on a device.
pub(crate) struct Accelerator {
    buckets: Vec<Bucket>,
    stagings: Vec<(Sender<Tensors>, Receiver<Tensors>)>,
    /// Whether the large buckets fit in the device's memory.
    large: AtomicBool,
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
    /// `graph` is a [`float_graph`] that holds its weights, for windows of up to `window` vectors of `hidden_size`.
    pub fn new(
        runtime: &Runtime,
        hardware: Hardware,
        graph: Vec<u8>,
        half: bool,
        [window, hidden_size]: [usize; 2],
    ) -> Result<Self> {
        let plan =
            Plan { runtime: runtime.clone(), hardware, graph, half, hidden_size, buckets: buckets::buckets(window) };
        Self::start(plan, Runner::run).map_err(|error| {
            Error::new(ErrorKind::Device, format!("cannot start on the device {}: {error}", hardware.device))
        })
    }

    fn start(
        plan: Plan,
        mut run: impl FnMut(&mut Runner, usize, &mut Tensors) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let buckets = plan.buckets.clone();
        let ((jobs, queue), (started, outcome)) = (bounded::<Job>(STAGINGS * buckets.len()), bounded(1));
        let serve = move || {
            let mut runner = match with_cache(engine_cache(&plan), |cache| Runner::start(&plan, cache)) {
                Ok((runner, stagings)) => {
                    _ = started.send(Ok(stagings));
                    runner
                }
                Err(error) => return drop(started.send(Err(error))),
            };
            drop(plan);
            for Job { bucket, mut guard, reply } in queue {
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                    run(&mut runner, bucket, guard.tensors())
                }));
                _ = reply.send(
                    outcome
                        .unwrap_or_else(|panic| Err(Error::from_panic(ErrorKind::Device, "the device failed", &*panic)))
                        .map(|()| guard),
                );
            }
        };
        let thread = std::thread::Builder::new().name("fsner-device".into()).spawn(serve).map_err(died)?;
        let warmed = outcome.recv().map_err(died)??;
        let large = AtomicBool::new(warmed.iter().all(|stagings| !stagings.is_empty()));
        let stagings = warmed.into_iter().map(|stagings| {
            let ring = bounded(STAGINGS);
            stagings.into_iter().for_each(|tensors| _ = ring.0.send(tensors));
            ring
        });
        let (stagings, process) = (stagings.collect(), std::process::id());
        Ok(Self { buckets, stagings, large, jobs: Some(jobs), thread: Some(thread), process })
    }

    /// Fills in `batch.states`. A large group that runs out of memory is run again in small ones.
    pub fn run(&self, embeddings: &Embeddings, batch: &mut Batch) -> Result<()> {
        let Some(jobs) = self.jobs.as_ref().filter(|_| std::process::id() == self.process) else {
            fail!(Device, "a device cannot be used in the child of a fork; open the engine after the fork");
        };
        let plan = |batch: &Batch, windows: &[usize]| {
            let lengths = windows.iter().map(|&window| (window, batch.window(window).len()));
            buckets::plan(&self.buckets, lengths, self.large.load(Ordering::Relaxed))
        };
        let mut waiting = plan(batch, &Vec::from_iter(0..batch.len()));
        let mut running = VecDeque::<(Group, Receiver<Result<PoolGuard>>)>::new();
        loop {
            // A caller waits for buffers only while it holds none, so callers cannot block each other for good.
            let free = waiting.last().and_then(|group| match running.len() {
                0 => self.stagings[group.bucket].1.recv().ok(),
                1 => self.stagings[group.bucket].1.try_recv().ok(),
                _ => None,
            });
            if let Some(group) = waiting.pop_if(|_| free.is_some()) {
                let mut guard = PoolGuard { tensors: free, home: self.stagings[group.bucket].0.clone() };
                let Tensors { embedded, mask, .. } = guard.tensors();
                let (embedded, mask) = (embedded.extract_tensor_mut().1, mask.extract_tensor_mut().1);
                float::pad(embeddings, batch, &group.windows, self.buckets[group.bucket].length, embedded, mask);
                let (reply, answer) = bounded(1);
                jobs.send(Job { bucket: group.bucket, guard, reply }).map_err(died)?;
                running.push_back((group, answer));
                continue;
            }
            let Some((Group { bucket, windows }, answer)) = running.pop_front() else { return Ok(()) };
            match answer.recv().map_err(died)? {
                Ok(mut guard) => {
                    let states = guard.tensors().states.extract_tensor().1;
                    batch.unpad(&windows, self.buckets[bucket].length, states, embeddings.hidden_size());
                }
                Err(error) if is_large(bucket) && is_out_of_memory(&error) => {
                    if self.large.swap(false, Ordering::Relaxed) {
                        log::warn!("the device ran out of memory, and goes on with small batches");
                    }
                    waiting.extend(plan(batch, &windows));
                }
                Err(error) => fail!(Device, "the device failed: {error}"),
            }
        }
    }
}

impl Drop for Accelerator {
    fn drop(&mut self) {
        // The buffers belong to the session's allocators, so they go first.
        self.stagings.clear();
        let (jobs, thread) = (self.jobs.take(), self.thread.take());
        if std::process::id() == self.process {
            drop(jobs);
            _ = thread.map(JoinHandle::join);
        } else {
            std::mem::forget((jobs, thread));
        }
    }
}

/// A folder for this graph, runtime, driver and GPU alone, so that nothing in it can be for another.
fn engine_cache(plan: &Plan) -> Option<PathBuf> {
    let cache = cache_folder().filter(|_| plan.hardware.device == Device::TensorRt)?;
    let driver = driver().map_or(0, |driver| driver.version);
    let setting = format!("{} {driver} {:?} {:?}", plan.runtime.version, plan.hardware, plan.buckets);
    let name = blake3::Hasher::new().update(setting.as_bytes()).update(&plan.graph).finalize().to_hex();
    Some(cache.join("tensorrt").join(&name[..32]))
}

/// Starts with the cache if it can be written. If that fails and the cache held anything, starts again with it empty.
fn with_cache<T>(folder: Option<PathBuf>, start: impl Fn(Option<&Path>) -> Result<T>) -> Result<T> {
    let Some(folder) = folder.filter(|folder| std::fs::create_dir_all(folder).is_ok()) else { return start(None) };
    let was_used = folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    match start(Some(&folder)) {
        Err(error) if was_used => {
            log::warn!("rebuilding the TensorRT cache in {}, after: {error}", folder.display());
            let emptied = std::fs::remove_dir_all(&folder).and_then(|()| std::fs::create_dir(&folder));
            start(emptied.is_ok().then_some(&folder))
        }
        outcome => outcome,
    }
}
