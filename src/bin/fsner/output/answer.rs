//! What do all formats need to know of a line? Its text as UTF-8, whatever bytes came in, and its spans in that text.

use std::ops::Range;

use fsner::Table;
use fsner::internal::{SpansRef, Verdict};

pub struct Answer<'a> {
    pub text: &'a str,
    /// Sorted. None overlaps another, unless they are an example's marks on their way to JSON.
    pub spans: &'a [Found<'a>],
    pub verdict: Verdict,
    /// The table that tagged the line, if one did.
    pub table: Option<&'a Table>,
    /// Why the line could not be tagged.
    pub error: Option<String>,
}

impl<'a> Answer<'a> {
    pub fn failed(text: &'a str, cause: String) -> Self {
        Self { text, spans: &[], verdict: Verdict::default(), table: None, error: Some(cause) }
    }
}

pub struct Found<'a> {
    /// Bytes of the answer's text.
    pub shown: Range<usize>,
    /// Bytes of the input, which differ after invalid UTF-8.
    pub original: Range<usize>,
    pub label: &'a str,
    /// The label's place among the table's.
    pub index: u32,
    /// `None` for a mark.
    pub score: Option<f32>,
}

/// Buffers for making answers, to be used for many lines.
#[derive(Default)]
pub struct Tagged<'a> {
    spans: Vec<Found<'a>>,
    mended: String,
}

impl<'a> Tagged<'a> {
    /// With `strict`, a line that is not exact gets no spans.
    #[inline]
    pub fn answer(&mut self, text: &'a [u8], result: Result<SpansRef<'a>, &fsner::Error>, strict: bool) -> Answer<'_> {
        self.spans.clear();
        if let Some(spans) = result.ok().filter(|spans| !strict || spans.verdict().exact == Some(true)) {
            self.spans.extend(spans.iter().zip(spans.raw()).map(|(span, raw)| Found {
                shown: span.start..span.end,
                original: span.start..span.end,
                label: span.label,
                index: raw.label,
                score: Some(span.score),
            }));
        }
        let text = match str::from_utf8(text) {
            Ok(text) => text,
            Err(_) => {
                mend(text, &mut self.mended, &mut self.spans);
                &self.mended
            }
        };
        match result {
            Ok(spans) => {
                Answer { text, spans: &self.spans, verdict: spans.verdict(), table: Some(spans.table()), error: None }
            }
            Err(error) => Answer::failed(text, error.to_string()),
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
