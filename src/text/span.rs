//! A labelled range of bytes, as every stage passes it on.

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
