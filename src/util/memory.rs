//! Asking for memory that may not be there. A failed allocation would abort the process.

use std::cell::Cell;
use std::fmt::Display;

use crate::{Error, ErrorKind, Result};

/// Less is taken without asking.
const SMALL_BYTES: usize = 1 << 20;

thread_local! {
    static IS_ASKING: Cell<bool> = const { Cell::new(false) };
}

/// For an allocator: whether the allocation at hand may fail, and the work go on.
pub fn is_asking() -> bool {
    IS_ASKING.get()
}

/// Makes room for so many `more` bytes, if they can be had.
pub fn try_reserve(buffer: &mut Vec<u8>, more: usize) -> bool {
    IS_ASKING.set(true);
    let is_reserved = buffer.try_reserve_exact(more).is_ok();
    IS_ASKING.set(false);
    is_reserved
}

/// Whether `bytes` more can be had just now, for the `work` that the error names. Nothing is kept.
#[inline]
pub(crate) fn check_room_for(bytes: usize, work: impl Display) -> Result<()> {
    // The compiler would take an allocation that is never used to have succeeded.
    if bytes < SMALL_BYTES || try_reserve(std::hint::black_box(&mut Vec::new()), bytes) {
        return Ok(());
    }
    let message = format!("{work} needs {} MiB of memory, which cannot be had", bytes >> 20);
    Err(Error::new(ErrorKind::OutOfMemory, message))
}

/// The same for the work on a text of `text_len` bytes.
#[inline]
pub fn check_room(bytes: usize, text_len: usize) -> Result<()> {
    check_room_for(bytes, format_args!("a text of {text_len} bytes"))
}

/// About what one span takes in all the lists that it passes through, which double as they grow.
const SPAN_BYTES: usize = 160;
const SPANS_BETWEEN_CHECKS: usize = 4096;

/// Whether there is room to go on with a text of `text_len` bytes, whose spans have grown from `before` to `now`.
#[inline]
pub fn check_room_for_spans(before: usize, now: usize, text_len: usize) -> Result<()> {
    if before / SPANS_BETWEEN_CHECKS == now / SPANS_BETWEEN_CHECKS {
        return Ok(());
    }
    check_room(text_len + SPAN_BYTES * (now + SPANS_BETWEEN_CHECKS), text_len)
}
