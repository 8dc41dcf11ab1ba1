//! A file descriptor that is readable exactly while a stream's next job waits, or the stream has ended.

use std::io::{self, Read, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use super::task::Numbered;
use crate::Result;
use crate::util::os::Event;

/// Until its descriptor is asked for, it costs a job two atomic operations.
pub struct Notifier {
    /// Job `n` is done once slot `n`, modulo their number, holds more than `n`.
    done: Box<[AtomicU64]>,
    /// The job that is to be received next.
    next: AtomicU64,
    has_ended: AtomicBool,
    /// The descriptor, and whether it is readable.
    event: OnceLock<(Event, Mutex<bool>)>,
}

impl Notifier {
    pub(super) fn new(max_jobs: usize) -> Arc<Self> {
        let done = (0..max_jobs).map(|_| AtomicU64::new(0)).collect();
        Arc::new(Self { done, next: AtomicU64::new(0), has_ended: AtomicBool::new(false), event: OnceLock::new() })
    }

    /// The descriptor, which is made when first asked for. It is for `poll`, and must not be read.
    pub fn fd(&self) -> io::Result<i32> {
        if self.event.get().is_none() {
            _ = self.event.set((Event::new()?, Mutex::new(false)));
        }
        self.refresh();
        Ok(self.event.wait().0.fd())
    }

    pub(super) fn set_next(&self, next: u64) {
        self.next.store(next, SeqCst);
        self.refresh();
    }

    fn slot(&self, job: u64) -> &AtomicU64 {
        &self.done[(job % self.done.len() as u64) as usize]
    }

    fn refresh(&self) {
        // With the fence, whoever changes the state as the descriptor is made either sees it, or is seen.
        std::sync::atomic::fence(SeqCst);
        let Some((Event { reader, writer }, is_readable)) = self.event.get() else { return };
        let (mut reader, mut writer, mut is_readable) = (reader, writer, is_readable.lock());
        let next = self.next.load(SeqCst);
        let is_due = self.slot(next).load(SeqCst) > next || self.has_ended.load(SeqCst);
        if std::mem::replace(&mut *is_readable, is_due) != is_due {
            // Neither can fail, as the counter is only ever 0 or 1.
            _ = if is_due { writer.write(&1_u64.to_ne_bytes()) } else { reader.read(&mut [0; 8]) };
        }
    }
}

/// The way out for finished jobs, which the workers share. The stream ends when it is dropped.
pub(super) struct Completed<P> {
    ring: Option<Sender<Numbered<Result<P>>>>,
    notifier: Arc<Notifier>,
}

impl<P> Completed<P> {
    /// `ring` must have room for every job in flight, so that no worker ever waits to hand something on.
    pub fn new(ring: Sender<Numbered<Result<P>>>, notifier: &Arc<Notifier>) -> Arc<Self> {
        Arc::new(Self { ring: Some(ring), notifier: notifier.clone() })
    }

    pub fn send(&self, (number, job): Numbered<Result<P>>) {
        // This fails only when the receiver is gone, and then nobody is left to tell.
        _ = self.ring.as_ref().map(|ring| ring.send((number, job)));
        self.notifier.slot(number).fetch_max(number + 1, SeqCst);
        self.notifier.refresh();
    }
}

impl<P> Drop for Completed<P> {
    fn drop(&mut self) {
        self.ring = None;
        self.notifier.has_ended.store(true, SeqCst);
        self.notifier.refresh();
    }
}
