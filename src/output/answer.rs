//! The answer for one line, as every output format takes it: its text as UTF-8, whatever bytes came in, and its spans
//! in that text.

use std::ops::Range;

use crate::redact::Redactor;
use crate::util::memory::check_room;
use crate::{Error, SpansRef};

/// The answer for a longer text is not begun unless there is memory for it.
const LONG_BYTES: usize = 128 << 10;

/// Takes what has been written of an answer out of its buffer, so that a long one is never held whole.
pub(super) type Drain<'a> = &'a dyn Fn(&mut Vec<u8>);

/// About the most that an answer and its output take, in a buffer that doubles as it grows.
#[cold]
fn bytes_for(text: &[u8], spans: usize, is_drained: bool) -> usize {
    let escaped = text
        .iter()
        .filter(|byte| !matches!(byte, b' ' | b'!' | b'#'..=b'%' | b'('..=b';' | b'?'..=b'[' | b']'..=b'~'))
        .count();
    let output = text.len() + 5 * escaped + if is_drained { 0 } else { 100 * spans };
    spans * size_of::<Found>() + if output < text.len() + text.len() / 8 { 2 * output } else { 3 * output }
}

/// One text and what was found in it.
#[derive(Clone)]
pub struct Answer<'a> {
    /// The text, with U+FFFD for invalid bytes.
    pub text: &'a str,
    /// Sorted. None overlaps another, unless they are an example's marks.
    pub spans: &'a [Found<'a>],
    /// Why the text could not be tagged.
    pub error: Option<Error>,
    /// The text's own bytes and the engine's result, if it was tagged.
    pub(super) tagged: Option<(&'a [u8], SpansRef<'a>)>,
    /// Whether it has lost its spans for not being exact.
    pub(super) is_withheld: bool,
    pub(super) drain: Option<Drain<'a>>,
}

impl<'a> Answer<'a> {
    /// Spans that no table gave.
    pub fn untagged(text: &'a str, spans: &'a [Found<'a>]) -> Self {
        Self { text, spans, error: None, tagged: None, is_withheld: false, drain: None }
    }

    pub(super) fn failed(text: &'a str, cause: Error) -> Self {
        Self { error: Some(cause), ..Self::untagged(text, &[]) }
    }

    /// Whether the text is exact. A table with no patterns says nothing of it.
    #[inline]
    pub fn exact(&self) -> Option<bool> {
        self.tagged.filter(|(_, spans)| spans.table().has_patterns()).map(|(_, spans)| spans.is_exact())
    }

    /// Whether it is a log line that is unlike any example.
    #[inline]
    pub fn is_unfamiliar(&self) -> bool {
        self.tagged.is_some_and(|(_, spans)| spans.is_unfamiliar())
    }

    /// The text's own bytes and the engine's result, if it was tagged.
    pub fn tagged(&self) -> Option<(&'a [u8], SpansRef<'a>)> {
        self.tagged
    }

    /// Its spans, and between them all else that `redactor` would hide, which has no score.
    pub fn with_hidden(&self, redactor: &Redactor) -> Vec<Found<'a>> {
        let mut all = self.spans.to_vec();
        let Some((text, spans)) = self.tagged else { return all };
        for (hidden, label) in redactor.hidden(text, spans) {
            let touched = &self.spans[self.spans.partition_point(|span| span.original.end <= hidden.start)..];
            let touched = touched.iter().map(|span| &span.original).take_while(|span| span.start < hidden.end);
            let starts = [hidden.start].into_iter().chain(touched.clone().map(|span| span.end));
            let rests =
                starts.zip(touched.map(|span| span.start).chain([hidden.end])).filter(|(start, end)| start < end);
            let rests = rests.filter(|&(start, end)| {
                text[start..end].iter().any(|byte| !byte.is_ascii() || byte.is_ascii_alphanumeric())
            });
            all.extend(rests.map(|(start, end)| Found { shown: start..end, original: start..end, label, score: None }));
        }
        all.sort_by_key(|span| span.original.start);
        all.iter_mut().for_each(|span| span.shown = span.original.clone());
        mend(text, &mut String::new(), &mut all);
        all
    }

    /// Keeps the first `len` spans.
    pub fn truncate(&mut self, len: usize) {
        self.spans = &self.spans[..len];
        self.tagged = self.tagged.map(|(text, spans)| (text, spans.truncated(len)));
    }
}

/// A span of an [`Answer`].
#[derive(Clone)]
pub struct Found<'a> {
    /// Bytes of the answer's text.
    pub shown: Range<usize>,
    /// Bytes of the input, which differ after invalid UTF-8.
    pub original: Range<usize>,
    /// Its label's name.
    pub label: &'a str,
    /// `None` for a mark, and for what only redaction would hide.
    pub score: Option<f32>,
}

/// Buffers for making answers, to be used for many lines.
#[derive(Default)]
pub(super) struct Buffers<'a> {
    spans: Vec<Found<'a>>,
    mended: String,
    drain: Option<Drain<'a>>,
}

impl<'a> Buffers<'a> {
    pub fn new(drain: Option<Drain<'a>>) -> Self {
        Self { drain, ..Self::default() }
    }

    /// With `strict`, a line that is not exact gets no spans.
    #[inline]
    pub fn answer(&mut self, text: &'a [u8], result: Result<SpansRef<'a>, &Error>, strict: bool) -> Answer<'_> {
        self.spans.clear();
        if text.len() > LONG_BYTES
            && let Err(error) = check_room(
                bytes_for(text, result.map_or(0, |spans| spans.iter().len()), self.drain.is_some()),
                text.len(),
            )
        {
            return Answer::failed("", result.err().cloned().unwrap_or(error));
        }
        let is_withheld = strict && result.is_ok_and(|spans| !spans.is_exact());
        let result = result.map(|spans| if is_withheld { spans.truncated(0) } else { spans });
        if let Ok(spans) = result {
            self.spans.extend(spans.iter().map(|span| Found {
                shown: span.start..span.end,
                original: span.start..span.end,
                label: span.label,
                score: Some(span.score),
            }));
        }
        let shown = match str::from_utf8(text) {
            Ok(text) => text,
            Err(_) => {
                mend(text, &mut self.mended, &mut self.spans);
                &self.mended
            }
        };
        match result {
            Ok(spans) => Answer {
                text: shown,
                spans: &self.spans,
                tagged: Some((text, spans)),
                error: None,
                is_withheld,
                drain: self.drain,
            },
            Err(error) => Answer::failed(shown, error.clone()),
        }
    }
}

/// Replaces each invalid sequence by U+FFFD, and moves the spans along.
#[cold]
pub(super) fn mend(text: &[u8], mended: &mut String, spans: &mut [Found]) {
    mended.clear();
    let mut edges = spans.iter_mut().flat_map(|span| [&mut span.shown.start, &mut span.shown.end]).peekable();
    let mut read = 0;
    for chunk in text.utf8_chunks() {
        let (valid, written) = (chunk.valid(), mended.len());
        let length = valid.len() + chunk.invalid().len();
        while let Some(edge) = edges.next_if(|edge| **edge < read + length) {
            *edge = written + valid.floor_char_boundary(*edge - read);
        }
        read += length;
        mended.push_str(valid);
        if !chunk.invalid().is_empty() {
            mended.push(char::REPLACEMENT_CHARACTER);
        }
    }
    edges.for_each(|edge| *edge = mended.len());
}
