//! The state that an engine's callers and streams share: the model in use, idle workspaces, and the counts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwap;

use super::{Model, Stats, Workspace};
use crate::Options;
use crate::util::fork::ForkSafeMutex;
use crate::util::pool::Pool;

/// What an engine shares with its streams.
pub(crate) struct Shared {
    pub model: ArcSwap<Model>,
    pub options: Options,
    pub threads: usize,
    /// Keeps a reload from being checked against a table that another has just replaced.
    pub reloading: ForkSafeMutex<()>,
    idle: Pool<Workspace>,
    counts: [AtomicU64; 5],
}

impl Shared {
    pub fn new(model: Model, options: Options) -> Arc<Self> {
        let threads = options.thread_count();
        let (model, reloading, idle) = (ArcSwap::from_pointee(model), ForkSafeMutex::new(()), Pool::new(threads + 1));
        Arc::new(Self { model, options, threads, reloading, idle, counts: Default::default() })
    }

    pub fn stats(&self) -> Stats {
        let [texts, exact, cache_hits, unfamiliar, encoded] =
            self.counts.each_ref().map(|count| count.load(Ordering::Relaxed));
        Stats { texts, exact, cache_hits, unfamiliar, encoded }
    }

    /// Buffers and caches for one run of the stages. A caller that finds none idle gets new ones.
    pub fn take_workspace(&self) -> Box<Workspace> {
        self.idle.take().unwrap_or_default()
    }

    pub fn put_workspace(&self, mut workspace: Box<Workspace>) {
        let Stats { texts, exact, cache_hits, unfamiliar, encoded } = workspace.end();
        for (count, more) in
            self.counts.iter().zip([texts, exact, cache_hits, unfamiliar, encoded]).filter(|(_, more)| *more > 0)
        {
            count.fetch_add(more, Ordering::Relaxed);
        }
        self.idle.put(workspace);
    }
}
