//! `fsner_stream`. Each end has a lock, which is contended only when several threads use the same end.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use fsner::internal::ffi::Notifier;
use fsner::{Receiver, Sender};
use parking_lot::{Mutex, MutexGuard};

use crate::arguments::{Out, Shared, cleared, required, slice};
use crate::engine::fsner_engine;
use crate::error::{AGAIN, END, Failure, Result, STOPPED, free, fsner_error, guard};
use crate::spans;

pub struct fsner_stream {
    /// A submit that is under way holds a share, so finishing need not wait for it. The last share ends the stream.
    sender: Mutex<Option<Arc<Mutex<Sender>>>>,
    receiver: Mutex<Receiver>,
    notifier: Arc<Notifier>,
    /// The process that has its threads.
    process: u32,
}

fn usable(stream: Shared<'_, fsner_stream>) -> Result<&fsner_stream> {
    Some(required("stream", stream.0)?)
        .filter(|stream| stream.process == std::process::id())
        .ok_or_else(|| Failure::new(STOPPED, "a stream's threads do not survive a fork; open a new stream"))
}

/// Takes one end within the timeout, and says how much of that is left.
fn take<T>(end: &Mutex<T>, timeout_ms: i32) -> Result<(MutexGuard<'_, T>, Duration)> {
    let Ok(milliseconds) = u64::try_from(timeout_ms) else { return Ok((end.lock(), Duration::MAX)) };
    let deadline = Instant::now() + Duration::from_millis(milliseconds);
    let end = end.try_lock_until(deadline).ok_or(Failure::quiet(AGAIN))?;
    Ok((end, deadline.saturating_duration_since(Instant::now())))
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_open(
    engine: Option<&fsner_engine>,
    out: Out<'_, fsner_stream>,
    error: Out<'_, fsner_error>,
) -> i32 {
    guard(error, || {
        let out = cleared(out)?;
        let (sender, receiver) = required("engine", engine)?.inner.stream()?;
        let notifier = receiver.notifier();
        let (sender, receiver) = (Mutex::new(Some(Arc::new(Mutex::new(sender)))), Mutex::new(receiver));
        *out = Some(Box::new(fsner_stream { sender, receiver, notifier, process: std::process::id() }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_stream_submit(
    stream: Shared<'_, fsner_stream>,
    text: *const c_char,
    len: usize,
    timeout_ms: i32,
    error: Out<'_, fsner_error>,
) -> i32 {
    guard(error, || {
        // SAFETY: the header asks for `len` bytes.
        let text = unsafe { slice("text", text.cast(), len) }?;
        let sender = usable(stream)?.sender.lock().clone();
        let sender = sender.ok_or_else(|| Failure::new(STOPPED, "the stream was finished, and takes no more"))?;
        let (mut sender, timeout) = take(&sender, timeout_ms)?;
        if sender.send_timeout(text, timeout)? { Ok(()) } else { Err(Failure::quiet(AGAIN)) }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_finish(stream: Shared<'_, fsner_stream>, error: Out<'_, fsner_error>) -> i32 {
    guard(error, || {
        *usable(stream)?.sender.lock() = None;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_receive(
    stream: Shared<'_, fsner_stream>,
    timeout_ms: i32,
    out: Option<&mut MaybeUninit<Option<spans::Owned>>>,
    error: Out<'_, fsner_error>,
) -> i32 {
    guard(error, || {
        let out = cleared(out)?;
        let (mut receiver, timeout) = take(&usable(stream)?.receiver, timeout_ms)?;
        match receiver.next_timeout(timeout) {
            Poll::Ready(Some(result)) => *out = Some(spans::new(result?.view())),
            Poll::Pending => return Err(Failure::quiet(AGAIN)),
            Poll::Ready(None) => return Err(Failure::quiet(END)),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_fd(stream: Option<&fsner_stream>) -> i32 {
    usable(Shared(stream)).ok().and_then(|stream| stream.notifier.fd().ok()).map_or(-1, |fd| fd.as_raw_fd())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_free(stream: Option<Box<fsner_stream>>) {
    match stream {
        // Its threads are the parent's, and joining them would never end.
        Some(stream) if stream.process != std::process::id() => std::mem::forget(stream),
        stream => free(stream),
    }
}
