//! The pool of sessions. A caller borrows one, and waits if none is free.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::session::{Network, Session};
use crate::Result;
use crate::encoder::input::windows::Batch;
use crate::encoder::model::embeddings::Embeddings;
use crate::error::fail;
use crate::util::pool::Pool;

/// How long the child of a `fork` looks for a session. Those that were in use at the fork never come back.
const FORKED_TIMEOUT_MS: u32 = 2000;

/// At most `limit` sessions of one encoder, made as they are needed.
pub(crate) struct SessionPool {
    idle: Pool<Session>,
    /// How many more may be made.
    spare: AtomicUsize,
    waiting: Mutex<()>,
    returned: Condvar,
    process: u32,
}

impl SessionPool {
    pub fn new(limit: usize) -> Self {
        let (idle, spare, process) = (Pool::new(limit), AtomicUsize::new(limit - 1), std::process::id());
        Self { idle, spare, waiting: Mutex::new(()), returned: Condvar::new(), process }
    }

    /// Makes the first session, so that a graph that cannot run is found out at once.
    pub fn start(&self, network: &Network) -> Result<()> {
        self.idle.put(Box::new(network.session()?));
        Ok(())
    }

    /// Fills in `batch.states`.
    pub fn run(&self, network: &Network, embeddings: Option<&Embeddings>, batch: &mut Batch) -> Result<()> {
        let forked = std::process::id() != self.process;
        let mut guard = PoolGuard { sessions: self, session: None, forked };
        let session = guard.session.insert(if forked { self.borrow_after_fork()? } else { self.borrow(network) });
        network.run(session, embeddings, batch)
    }

    fn borrow(&self, network: &Network) -> Box<Session> {
        loop {
            if let Some(session) = self.idle.take() {
                return session;
            }
            if self.spare.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |spare| spare.checked_sub(1)).is_ok() {
                match network.session() {
                    Ok(session) => return Box::new(session),
                    // There is at least one other, and waiting for it loses no text.
                    Err(error) => log::warn!("going on with fewer encoder sessions: {error}"),
                }
            }
            // The timeout covers a session that came back just before the wait began, so returning one takes no lock.
            self.returned.wait_for(&mut self.waiting.lock(), Duration::from_millis(5));
        }
    }

    /// Another thread may have held any lock at the fork, ours or the runtime's, so this neither parks nor builds.
    fn borrow_after_fork(&self) -> Result<Box<Session>> {
        for _ in 0..FORKED_TIMEOUT_MS {
            if let Some(session) = self.idle.take() {
                return Ok(session);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        fail!(Stopped, "every encoder session was in use when this process was forked; open the engine after the fork")
    }
}

/// Returns a session even if its borrower panics.
struct PoolGuard<'a> {
    sessions: &'a SessionPool,
    session: Option<Box<Session>>,
    forked: bool,
}

impl Drop for PoolGuard<'_> {
    fn drop(&mut self) {
        // There is a place for each session, but one may come free behind a pass.
        while let Some(session) = self.session.take() {
            self.session = self.sessions.idle.put(session);
        }
        if !self.forked {
            self.sessions.returned.notify_one();
        }
    }
}
