//! `fsner_spans`: a head and its array in one allocation, so that a call through C costs what one in Rust does.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use fsner::internal::ffi::{c_labels, c_pattern, raw_spans};
use fsner::{SpansRef, Table};

#[repr(C)]
pub struct fsner_span {
    pub start: usize,
    pub end: usize,
    pub label: *const c_char,
    pub score: f32,
}

#[repr(C)]
pub struct fsner_spans {
    /// Keeps the labels alive.
    table: Table,
    len: usize,
    /// NULL unless the text is exact.
    pattern: *const c_char,
    unfamiliar: bool,
    /// Where the array starts.
    spans: [fsner_span; 0],
}

/// An `fsner_spans *` that [`new`] made.
pub type Owned = NonNull<fsner_spans>;

fn layout(len: usize) -> Layout {
    let size = size_of::<fsner_spans>() + len * size_of::<fsner_span>();
    Layout::from_size_align(size, align_of::<fsner_spans>()).expect("a text has fewer spans than bytes")
}

#[inline]
pub fn new(found: SpansRef<'_>) -> Owned {
    let (raw, labels) = (raw_spans(found), c_labels(found.table()));
    let head = fsner_spans {
        table: found.table().clone(),
        len: raw.len(),
        pattern: c_pattern(found).map_or(std::ptr::null(), CStr::as_ptr),
        unfamiliar: found.is_unfamiliar(),
        spans: [],
    };
    let layout = layout(raw.len());
    // SAFETY: the layout is not empty, and has room for the head and for each span after it.
    unsafe {
        let Some(spans) = NonNull::new(alloc(layout).cast::<fsner_spans>()) else { handle_alloc_error(layout) };
        spans.write(head);
        let array = (&raw mut (*spans.as_ptr()).spans).cast::<fsner_span>();
        for (at, span) in raw.enumerate() {
            let (start, end, label) = (span.start as usize, span.end as usize, labels[span.label as usize].as_ptr());
            array.add(at).write(fsner_span { start, end, label, score: span.score });
        }
        spans
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_spans_len(spans: Option<&fsner_spans>) -> usize {
    spans.map_or(0, |spans| spans.len)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_spans_get(spans: *const fsner_spans, index: usize) -> *const fsner_span {
    // SAFETY: the header asks for NULL or live spans, whose allocation holds `len` of them after the head.
    unsafe {
        if index < fsner_spans_len(spans.as_ref()) {
            (&raw const (*spans).spans).cast::<fsner_span>().add(index)
        } else {
            std::ptr::null()
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_spans_revision(spans: Option<&fsner_spans>) -> u64 {
    spans.map_or(0, |spans| spans.table.revision())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_spans_unfamiliar(spans: Option<&fsner_spans>) -> bool {
    spans.is_some_and(|spans| spans.unfamiliar)
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_spans_exact(spans: Option<&fsner_spans>) -> bool {
    !fsner_spans_pattern(spans).is_null()
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_spans_pattern(spans: Option<&fsner_spans>) -> *const c_char {
    spans.map_or(std::ptr::null(), |spans| spans.pattern)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_spans_free(spans: Option<Owned>) {
    if let Some(spans) = spans {
        // SAFETY: `new` made it with this layout, and the header lets it be freed once.
        unsafe { dealloc(spans.as_ptr().cast(), layout(spans.read().len)) };
    }
}
