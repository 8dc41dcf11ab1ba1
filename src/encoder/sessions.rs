//! The pool of sessions. A caller borrows one, and waits if none is free.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::input::windows::Batch;
use crate::Result;
use crate::error::fail;
use crate::util::pool::Pool;

/// A transformer that runs on its callers' threads.
pub(crate) trait Network: Send + Sync {
    /// The subwords that make one batch.
    fn batch_size(&self) -> usize;

    fn session(self: Arc<Self>) -> Result<Box<dyn Session>>;
}

/// A network, and the working space of one caller.
pub(crate) trait Session: Send {
    /// Fills in `batch.states`, though perhaps not those of control tokens.
    fn run(&mut self, batch: &mut Batch) -> Result<()>;
}

/// The pool takes thin pointers only.
type Loan = Box<Box<dyn Session>>;

/// How long the child of a `fork` looks for a session. Those that were in use at the fork never come back.
const FORKED_TIMEOUT_MS: u32 = 2000;

/// At most `limit` sessions of one encoder, made as they are needed.
pub(crate) struct SessionPool {
    idle: Pool<Box<dyn Session>>,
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
    pub fn start(&self, network: &Arc<dyn Network>) -> Result<()> {
        self.idle.put(Box::new(network.clone().session()?));
        Ok(())
    }

    /// Fills in `batch.states`.
    pub fn run(&self, network: &Arc<dyn Network>, batch: &mut Batch) -> Result<()> {
        let forked = std::process::id() != self.process;
        let mut guard = PoolGuard { sessions: self, session: None, forked };
        let session = guard.session.insert(if forked { self.borrow_after_fork()? } else { self.borrow(network) });
        session.run(batch)
    }

    fn borrow(&self, network: &Arc<dyn Network>) -> Loan {
        loop {
            if let Some(session) = self.idle.take() {
                return session;
            }
            if self.spare.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |spare| spare.checked_sub(1)).is_ok() {
                match network.clone().session() {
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
    fn borrow_after_fork(&self) -> Result<Loan> {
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
    session: Option<Loan>,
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
