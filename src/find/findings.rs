//! All that has been found in one text, as recognisers and rules work on it. What they displace is not lost.

use crate::text::{COVERED, RawSpan};

/// Buffers that are reused.
#[derive(Default)]
pub(crate) struct Findings {
    /// The answer: sorted, and not overlapping.
    pub spans: Vec<RawSpan>,
    /// What redaction covers besides, in any order.
    pub covered: Vec<RawSpan>,
    scratch: Vec<RawSpan>,
}

impl Findings {
    pub fn clear(&mut self) {
        self.spans.clear();
        self.covered.clear();
    }

    /// Adds a span, which may be flagged [`COVERED`].
    #[inline]
    pub fn push(&mut self, span: RawSpan) {
        match span.label & COVERED {
            0 => self.spans.push(span),
            _ => self.covered.push(RawSpan { label: span.label & !COVERED, ..span }),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&RawSpan) -> bool) {
        self.spans.retain(&keep);
        self.covered.retain(&keep);
    }

    /// Takes each span that `is_out` from the answer, and leaves it covered.
    pub fn demote(&mut self, is_out: impl Fn(&RawSpan) -> bool) {
        self.covered.extend(self.spans.extract_if(.., |span| is_out(span)));
    }

    /// Puts the sorted `forced` spans into the answer. A span of another label keeps what it has outside them.
    pub fn overlay(&mut self, text: &[u8], forced: impl Iterator<Item = RawSpan>) {
        let (Self { spans, covered, scratch }, mut forced) = (self, forced.peekable());
        if forced.peek().is_none() {
            return;
        }
        scratch.extend(spans.drain(..).rev());
        // What is left of a span is covered already, as a part of the whole.
        let mut covered_to = 0;
        for forced in forced {
            while let Some(span) = scratch.pop_if(|span| span.start < forced.end) {
                if span.end <= forced.start {
                    spans.push(span);
                    continue;
                }
                covered.extend((span.end > covered_to).then_some(span));
                covered_to = span.end;
                if span.label != forced.label {
                    spans.extend(RawSpan { end: forced.start, ..span }.without_punctuation(text));
                    scratch.extend(RawSpan { start: forced.end, ..span }.without_punctuation(text));
                }
            }
            spans.push(forced);
        }
        spans.extend(scratch.drain(..).rev());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_that_many_others_cut_is_covered_once() {
        let (text, mut findings) = ("a 1 ".repeat(100), Findings::default());
        let whole = RawSpan::new(0..text.len(), 0, 0.9);
        findings.push(whole);
        findings.overlay(text.as_bytes(), (0..100).map(|n| RawSpan::new(4 * n + 2..4 * n + 3, 1, 1.0)));
        assert_eq!((findings.spans.len(), findings.covered), (200, vec![whole]));
    }
}
