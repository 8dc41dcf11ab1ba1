//! A labelled range of bytes, as every stage passes it on.

use std::ops::Range;

/// A span with its label as an index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RawSpan {
    /// The byte at which it starts.
    pub start: u32,
    /// The byte just past it.
    pub end: u32,
    /// An index into the table's labels.
    pub label: u32,
    /// From 0 to 1.
    pub score: f32,
}

impl RawSpan {
    pub(crate) fn new(bytes: Range<usize>, label: u32, score: f32) -> Self {
        Self { start: bytes.start as u32, end: bytes.end as u32, label, score }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn shifted(self, by: usize) -> Self {
        Self { start: self.start + by as u32, end: self.end + by as u32, ..self }
    }

    /// What is left without the spaces and punctuation at its ends, if that is anything.
    pub(crate) fn without_punctuation(self, text: &[u8]) -> Option<Self> {
        let bytes = text.get(self.bytes())?;
        let counts = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
        let (first, last) = (bytes.iter().position(counts)?, bytes.iter().rposition(counts)?);
        Some(Self { start: self.start + first as u32, end: self.start + last as u32 + 1, ..self })
    }
}
