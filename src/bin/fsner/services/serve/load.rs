//! Is there room for another request? Two things run out: memory, when texts are cheap to tag, and time, when they
//! are not. Both are counted here, so that overload brings quick refusals and no growing queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::reply::Refusal;

/// What requests may hold together, unless `--max-body-bytes` calls for more.
const MEMORY_BYTES: usize = 128 << 20;

/// A request is refused if the others would hold it up for longer than this.
const MAX_DELAY_SECONDS: f64 = 10.0;

pub struct Load {
    max_held: usize,
    held: AtomicUsize,
    /// The bytes that each accepted request has yet to get tagged.
    backlogs: Mutex<Vec<Arc<AtomicUsize>>>,
}

impl Load {
    pub fn new(max_body_bytes: usize) -> Self {
        let max_held = max_body_bytes.saturating_mul(4).max(MEMORY_BYTES);
        Self { max_held, held: AtomicUsize::new(0), backlogs: Mutex::default() }
    }

    pub fn held_bytes(&self) -> usize {
        self.held.load(Relaxed)
    }

    /// The accepted requests, and their bytes that are not tagged yet.
    pub fn queue(&self) -> (usize, usize) {
        let backlogs = self.backlogs.lock();
        (backlogs.len(), backlogs.iter().map(|backlog| backlog.load(Relaxed)).sum())
    }

    /// Whether a request of this size would be taken now.
    pub fn check(&self, bytes: usize, pace: Pace) -> Result<(), Refusal> {
        if self.held_bytes().saturating_add(bytes) > self.max_held {
            return Err(out_of_memory());
        }
        pace.check(&self.backlogs.lock(), bytes)
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share { load: Arc::clone(self), held: 0, backlog: None }
    }
}

fn out_of_memory() -> Refusal {
    Refusal::busy("the requests under way fill the server's memory for them")
}

/// How work gets done.
#[derive(Clone, Copy)]
pub struct Pace {
    pub bytes_per_second: f64,
    /// How much of a request is tagged in one turn.
    pub turn_bytes: usize,
}

impl Pace {
    /// Requests take turns, so no other delays this one by more than this one's size, or one turn.
    fn check(self, backlogs: &[Arc<AtomicUsize>], bytes: usize) -> Result<(), Refusal> {
        let ahead: usize = backlogs.iter().map(|backlog| backlog.load(Relaxed).min(bytes.max(self.turn_bytes))).sum();
        if ahead as f64 > MAX_DELAY_SECONDS * self.bytes_per_second {
            return Err(Refusal::busy(&format!("over {MAX_DELAY_SECONDS} seconds of work are waiting")));
        }
        Ok(())
    }
}

/// What one request has taken. Dropping it gives all back.
pub struct Share {
    load: Arc<Load>,
    held: usize,
    backlog: Option<Arc<AtomicUsize>>,
}

impl Share {
    /// Takes memory. This is done as bytes come, so that a client cannot take it all by announcing a large body.
    pub fn hold(&mut self, bytes: usize) -> Result<(), Refusal> {
        let Load { held, max_held, .. } = &*self.load;
        let more = |held: usize| held.checked_add(bytes).filter(|held| held <= max_held);
        held.fetch_update(Relaxed, Relaxed, more).map_err(|_| out_of_memory())?;
        self.held += bytes;
        Ok(())
    }

    pub fn release(&mut self, bytes: usize) {
        self.held -= bytes;
        self.load.held.fetch_sub(bytes, Relaxed);
    }

    /// Takes a place in the queue.
    pub fn enqueue(&mut self, bytes: usize, pace: Pace) -> Result<(), Refusal> {
        let mut backlogs = self.load.backlogs.lock();
        pace.check(&backlogs, bytes)?;
        backlogs.push(Arc::clone(self.backlog.insert(Arc::new(bytes.into()))));
        Ok(())
    }

    pub fn set_backlog(&self, bytes: usize) {
        self.backlog.iter().for_each(|backlog| backlog.store(bytes, Relaxed));
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.release(self.held);
        if let Some(own) = &self.backlog {
            self.load.backlogs.lock().retain(|backlog| !Arc::ptr_eq(backlog, own));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACE: Pace = Pace { bytes_per_second: 1000.0, turn_bytes: 1000 };

    fn enqueued(load: &Arc<Load>, bytes: usize) -> Result<Share, Refusal> {
        let mut share = load.share();
        share.enqueue(bytes, PACE).map(|()| share)
    }

    #[test]
    fn a_full_queue_refuses_until_it_drains() {
        let load = Arc::new(Load::new(1));
        let mut taken: Vec<Share> = std::iter::from_fn(|| enqueued(&load, 2000).ok()).take(100).collect();
        assert_eq!(load.queue(), (6, 12_000));
        taken[0].set_backlog(0);
        taken.push(enqueued(&load, 2000).unwrap());
        assert_eq!(load.check(2000, PACE).unwrap_err().status, 429);
        taken.clear();
        assert_eq!(load.queue(), (0, 0));
    }

    #[test]
    fn one_long_request_shuts_out_other_long_ones_only() {
        let load = Arc::new(Load::new(1));
        let _long = enqueued(&load, 1_000_000).unwrap();
        assert!(enqueued(&load, 500).is_ok());
        assert!(enqueued(&load, 20_000).is_err());
    }
}
