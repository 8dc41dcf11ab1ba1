//! Admission control. Two things run out: memory, when texts are cheap to tag, and time, when they are not. Both are
//! counted here, so that overload brings quick refusals and no growing queue.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use parking_lot::Mutex;

use super::reply::ApiError;

/// What requests may hold together, unless `--max-body-bytes` calls for more.
const MEMORY_BYTES: usize = 128 << 20;

/// A request is refused if the others would hold it up for longer than this.
const BURST_SECONDS: f64 = 10.0;

/// The same under overload. A queue that never empties absorbs no burst, and only makes every request wait.
const OVERLOAD_SECONDS: f64 = 1.0;

pub struct Limiter {
    max_held: usize,
    held: AtomicUsize,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    /// The bytes that each accepted request has yet to get tagged.
    backlogs: Vec<Arc<AtomicUsize>>,
    /// Whether a request has been refused since the queue was last empty.
    is_overloaded: bool,
}

/// How requests share the engine.
#[derive(Clone, Copy)]
pub struct Turns {
    pub bytes_per_second: f64,
    /// How much of a request is tagged in one turn.
    pub bytes: usize,
}

impl Queue {
    /// Requests take turns, so no other delays this one by more than this one's size, or one turn.
    fn check(&mut self, bytes: usize, turns: Turns) -> Result<(), ApiError> {
        let ahead: usize = self.backlogs.iter().map(|backlog| backlog.load(Relaxed).min(bytes.max(turns.bytes))).sum();
        let mut max = BURST_SECONDS * turns.bytes_per_second;
        if self.is_overloaded {
            // However slow the engine, one long request must not shut out the short ones.
            max = max.min((OVERLOAD_SECONDS * turns.bytes_per_second).max(2.0 * turns.bytes as f64));
        }
        if ahead as f64 > max {
            let seconds = ahead as f64 / turns.bytes_per_second;
            return Err(self.refuse(&format!("{seconds:.1} seconds of work are waiting")));
        }
        Ok(())
    }

    fn refuse(&mut self, cause: &str) -> ApiError {
        self.is_overloaded = !self.backlogs.is_empty();
        ApiError::busy(cause)
    }
}

impl Limiter {
    pub fn new(max_body_bytes: usize) -> Self {
        let max_held = max_body_bytes.saturating_mul(4).max(MEMORY_BYTES);
        Self { max_held, held: AtomicUsize::new(0), queue: Mutex::default() }
    }

    pub fn held_bytes(&self) -> usize {
        self.held.load(Relaxed)
    }

    /// The accepted requests, and their bytes that are not tagged yet.
    pub fn queue(&self) -> (usize, usize) {
        let backlogs = &self.queue.lock().backlogs;
        (backlogs.len(), backlogs.iter().map(|backlog| backlog.load(Relaxed)).sum())
    }

    /// Whether a request of this size would be taken now.
    pub fn check(&self, bytes: usize, turns: Turns) -> Result<(), ApiError> {
        if self.held_bytes().saturating_add(bytes) > self.max_held {
            return Err(self.out_of_memory());
        }
        self.queue.lock().check(bytes, turns)
    }

    pub fn permit(self: &Arc<Self>) -> Permit {
        Permit { limiter: Arc::clone(self), held: 0, backlog: None }
    }

    /// Counts answers as held until they are sent, which for a slow reader is long after their request is done. They
    /// exist already, so it is later requests that are refused for them.
    pub fn hold_answers(self: &Arc<Self>, bytes: Vec<u8>) -> Bytes {
        self.held.fetch_add(bytes.len(), Relaxed);
        Bytes::from_owner(Held {
            _permit: Permit { limiter: Arc::clone(self), held: bytes.len(), backlog: None },
            bytes,
        })
    }

    fn out_of_memory(&self) -> ApiError {
        self.queue.lock().refuse("the requests under way fill the server's memory for them")
    }
}

struct Held {
    bytes: Vec<u8>,
    _permit: Permit,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// What one request has taken. Dropping it gives all back.
pub struct Permit {
    limiter: Arc<Limiter>,
    held: usize,
    backlog: Option<Arc<AtomicUsize>>,
}

impl Permit {
    /// Takes memory. This is done as bytes come, so that a client cannot take it all by announcing a large body.
    pub fn hold(&mut self, bytes: usize) -> Result<(), ApiError> {
        let Limiter { held, max_held, .. } = &*self.limiter;
        let more = |held: usize| held.checked_add(bytes).filter(|held| held <= max_held);
        held.fetch_update(Relaxed, Relaxed, more).map_err(|_| self.limiter.out_of_memory())?;
        self.held += bytes;
        Ok(())
    }

    pub fn release(&mut self, bytes: usize) {
        self.held -= bytes;
        self.limiter.held.fetch_sub(bytes, Relaxed);
    }

    /// Takes a place in the queue.
    pub fn enqueue(&mut self, bytes: usize, turns: Turns) -> Result<(), ApiError> {
        let mut queue = self.limiter.queue.lock();
        queue.check(bytes, turns)?;
        queue.backlogs.push(Arc::clone(self.backlog.insert(Arc::new(bytes.into()))));
        Ok(())
    }

    pub fn backlog(&self) -> usize {
        self.backlog.as_ref().map_or(0, |backlog| backlog.load(Relaxed))
    }

    pub fn set_backlog(&self, bytes: usize) {
        self.backlog.iter().for_each(|backlog| backlog.store(bytes, Relaxed));
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.release(self.held);
        if let Some(own) = &self.backlog {
            let mut queue = self.limiter.queue.lock();
            queue.backlogs.retain(|backlog| !Arc::ptr_eq(backlog, own));
            queue.is_overloaded &= !queue.backlogs.is_empty();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TURNS: Turns = Turns { bytes_per_second: 1000.0, bytes: 100 };

    fn enqueued(limiter: &Arc<Limiter>, bytes: usize) -> Result<Permit, ApiError> {
        let mut permit = limiter.permit();
        permit.enqueue(bytes, TURNS).map(|()| permit)
    }

    /// Requests of half a second each, until one is refused.
    fn fill(limiter: &Arc<Limiter>) -> Vec<Permit> {
        std::iter::from_fn(|| enqueued(limiter, 500).ok()).take(100).collect()
    }

    #[test]
    fn a_burst_may_wait_ten_seconds_but_overload_only_one() {
        let limiter = Arc::new(Limiter::new(1));
        let mut burst = fill(&limiter);
        assert_eq!(limiter.queue(), (21, 10_500));
        burst.truncate(3);
        assert_eq!(
            limiter.check(500, TURNS).unwrap_err().cause,
            "1.5 seconds of work are waiting; send the request again later"
        );
        burst[0].set_backlog(0);
        assert_eq!(fill(&limiter).len(), 1);
        burst.clear();
        assert_eq!((limiter.queue(), fill(&limiter).len()), ((0, 0), 21));
    }

    #[test]
    fn one_long_request_shuts_out_other_long_ones_only() {
        let limiter = Arc::new(Limiter::new(1));
        let _long = enqueued(&limiter, 1_000_000).unwrap();
        assert!(enqueued(&limiter, 20_000).is_err());
        assert!(enqueued(&limiter, 500).is_ok());
        assert!(limiter.check(50, Turns { bytes_per_second: 20.0, ..TURNS }).is_ok());
    }
}
