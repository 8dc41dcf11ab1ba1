//! `fsner_events`.

use std::ffi::c_char;

use fsner::EventJoiner;
use parking_lot::Mutex;

use crate::arguments::{Out, Shared, cleared, required, slice, string};
use crate::bytes::{fsner_bytes, give};
use crate::engine::fsner_engine;
use crate::error::{free, fsner_error, guard};

pub struct fsner_events {
    joiner: Mutex<EventJoiner>,
    /// The process that opened it.
    process: u32,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_events_open(
    engine: Option<&fsner_engine>,
    start: *const c_char,
    max_bytes: usize,
    out: Out<'_, fsner_events>,
    error: Out<'_, fsner_error>,
) -> i32 {
    guard(error, || {
        let out = cleared(out)?;
        let joiner = if start.is_null() {
            EventJoiner::new(&required("engine", engine)?.inner)?
        } else {
            // SAFETY: the header asks for a NUL-terminated string.
            EventJoiner::starting_at(unsafe { string("start", start) }?)?
        };
        let joiner = Mutex::new(if max_bytes == 0 { joiner } else { joiner.max_bytes(max_bytes) });
        *out = Some(Box::new(fsner_events { joiner, process: std::process::id() }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_events_push(
    events: Shared<'_, fsner_events>,
    line: *const c_char,
    len: usize,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(out, error, || {
        // SAFETY: the header asks for `len` bytes.
        let line: &[u8] = unsafe { slice("line", line.cast(), len) }?;
        Ok(required("events", events.0)?.joiner.lock().push(line))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_events_flush(
    events: Shared<'_, fsner_events>,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(out, error, || Ok(required("events", events.0)?.joiner.lock().flush()))
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_events_free(events: Option<Box<fsner_events>>) {
    match events {
        // It may hold the last share of an engine, which a forked child cannot release.
        Some(events) if events.process != std::process::id() => std::mem::forget(events),
        events => free(events),
    }
}
