//! A mutex for cold paths that never makes the child of a `fork` wait for a thread that it does not have.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::Result;
use crate::error::fail;

/// A mutex that knows which process holds it. Nobody parks on it, so unlocking touches no table of waiting threads.
pub(crate) struct ForkSafeMutex<T> {
    /// Taken only by the thread that has set `holder`.
    value: Mutex<T>,
    /// The process that holds the lock, or 0.
    holder: AtomicU32,
}

struct Release<'a>(&'a AtomicU32);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.store(0, Ordering::Release);
    }
}

impl<T> ForkSafeMutex<T> {
    pub const fn new(value: T) -> Self {
        Self { value: Mutex::new(value), holder: AtomicU32::new(0) }
    }

    /// Runs `work` while holding the lock.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let process = std::process::id();
        while let Err(holder) = self.holder.compare_exchange(0, process, Ordering::Acquire, Ordering::Relaxed) {
            if holder != process {
                fail!(Stopped, "this process was forked while another thread was loading a table or an encoder");
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let _release = Release(&self.holder);
        let mut value = self.value.lock();
        work(&mut value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_held_by_another_process_is_an_error_and_not_a_wait() {
        let lock = ForkSafeMutex::new(7);
        assert_eq!(lock.with(|value| Ok(*value)).unwrap(), 7);
        lock.holder.store(std::process::id() + 1, Ordering::Relaxed);
        assert!(lock.with(|_| Ok(())).unwrap_err().to_string().contains("forked"));
    }
}
