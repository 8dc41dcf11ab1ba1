//! `fsner_stream`. Each end has a lock, which is contended only when several threads use the same end.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use fsner::fields::FieldWriter;
use fsner::internal::ffi::Notifier;
use fsner::{Engine, Receiver, Sender, SpansRef, Syntax};
use parking_lot::{Mutex, MutexGuard};

use crate::arguments::{Out, Shared, cleared, required, slice};
use crate::bytes::{fsner_bytes, give};
use crate::engine::fsner_engine;
use crate::error::{AGAIN, END, Failure, Result, STOPPED, free, fsner_error, guard};
use crate::output::{Redaction, fsner_fields_options, fsner_redact_options};
use crate::settings::{Settings, copy_of};
use crate::spans;

pub struct fsner_stream {
    /// A submit that is under way holds a share, so finishing need not wait for it. The last share ends the stream.
    sender: Mutex<Option<Arc<Mutex<Sender>>>>,
    receiver: Mutex<Receiver>,
    notifier: Arc<Notifier>,
    engine: Engine,
    /// For calls that give no options of their own.
    fields: FieldWriter,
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

/// Lends the next text and its spans to `keep`.
fn receive<T>(stream: &fsner_stream, timeout_ms: i32, keep: impl FnOnce(&[u8], SpansRef<'_>) -> T) -> Result<T> {
    let (mut receiver, timeout) = take(&stream.receiver, timeout_ms)?;
    match receiver.next_with(Some(timeout), keep) {
        Poll::Ready(Some(result)) => Ok(result?),
        Poll::Pending => Err(Failure::quiet(AGAIN)),
        Poll::Ready(None) => Err(Failure::quiet(END)),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_open(
    engine: Option<&fsner_engine>,
    out: Out<'_, fsner_stream>,
    error: Out<'_, fsner_error>,
) -> i32 {
    guard(error, || {
        let out = cleared(out)?;
        let engine = required("engine", engine)?.inner.clone();
        let (sender, receiver) = engine.stream()?;
        let notifier = receiver.notifier();
        let (sender, receiver) = (Mutex::new(Some(Arc::new(Mutex::new(sender)))), Mutex::new(receiver));
        *out = Some(Box::new(fsner_stream {
            sender,
            receiver,
            notifier,
            engine,
            fields: FieldWriter::new(),
            process: std::process::id(),
        }));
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
        *out = Some(receive(usable(stream)?, timeout_ms, |_, spans| spans::new(spans))?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_receive_redacted(
    stream: Shared<'_, fsner_stream>,
    timeout_ms: i32,
    options: Option<&fsner_redact_options>,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(out, error, || {
        let (stream, Redaction { redactor, .. }) = (usable(stream)?, &*copy_of(options));
        // The stream has tagged the text before its syntax was known.
        Ok(receive(stream, timeout_ms, |text, spans| match redactor.chosen_syntax() {
            Syntax::Auto => redactor.check_text(text).and_then(|()| redactor.redact_tagged(text, spans)),
            _ => redactor.redact_bytes(&stream.engine, text),
        })??)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_receive_fields(
    stream: Shared<'_, fsner_stream>,
    timeout_ms: i32,
    options: Option<&fsner_fields_options>,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(out, error, || {
        let (stream, chosen, mut json) = (usable(stream)?, options.map(Settings::get), Vec::new());
        receive(stream, timeout_ms, |text, spans| {
            chosen.as_deref().unwrap_or(&stream.fields).write(text, spans, &mut json)
        })?;
        Ok(json)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_fd(stream: Option<&fsner_stream>) -> i32 {
    usable(Shared(stream)).ok().and_then(|stream| stream.notifier.fd().ok()).unwrap_or(-1)
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_stream_free(stream: Option<Box<fsner_stream>>) {
    match stream {
        // Its threads are the parent's, and joining them would never end.
        Some(stream) if stream.process != std::process::id() => std::mem::forget(stream),
        stream => free(stream),
    }
}
