//! Prose as people write it. A text is normalised, and cut into segments that are tagged one by one; offsets lead back
//! to the original.
//!
//! All of this is part of text version 2: a change that alters a stored table's spans needs a new version.

mod normalise;
mod segments;
mod sentences;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub(crate) use self::segments::is_address;
pub(crate) use self::sentences::{is_abbreviation, is_abbreviation_anywhere};
use crate::syntax::edits::{self, Edit};
use crate::text::{Languages, RawSpan};

/// A normalised text and its segments, in buffers that are reused.
#[derive(Default)]
pub(crate) struct Document {
    text: String,
    /// Where `text` differs from the original, in order.
    edits: Vec<Edit>,
    segments: Vec<Range<usize>>,
}

impl Document {
    /// Reads `original`. With `sentences`, the end of a sentence in those languages is a cut too.
    pub fn set(&mut self, original: &[u8], sentences: Option<Languages>) {
        normalise::normalise(original, &mut self.text, &mut self.edits);
        segments::unwrap_lines(&mut self.text);
        segments::cut(&self.text, sentences, &mut self.segments);
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A stretch of [`Self::text`], with a space wherever a line was wrapped.
    pub fn on_one_line(stretch: &str) -> String {
        let mut line = String::new();
        for (at, piece) in stretch.split(segments::WRAPPED).enumerate() {
            line.extend((at > 0 && !line.ends_with(' ')).then_some(' '));
            line += piece;
        }
        line
    }

    /// Stretches of [`Self::text`], in order. None is blank.
    pub fn segments(&self) -> &[Range<usize>] {
        &self.segments
    }

    /// Where a span of [`Self::text`] lies in the original. It takes in nothing that was removed at its ends.
    pub fn original(&self, span: RawSpan) -> RawSpan {
        RawSpan::new(edits::to_old(&self.edits, span.bytes()), span.label, span.score)
    }

    /// What has become of a range of the original. It may be empty.
    pub fn normalised(&self, range: Range<usize>) -> Range<usize> {
        edits::to_new(&self.edits, range)
    }

    /// Whether normalising has changed anything but the ends of wrapped lines.
    pub fn is_edited(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Each stretch of `original` that is markup or an escape, and what it stands for.
    pub fn markup_of(original: &[u8], mut visit: impl FnMut(Range<usize>, &str)) {
        let (mut text, mut edits) = Default::default();
        normalise::normalise(original, &mut text, &mut edits);
        for Edit { old, new } in edits {
            let old = old.start as usize..old.end as usize;
            if original[old.clone()].is_ascii() {
                visit(old, &text[new.start as usize..new.end as usize]);
            }
        }
    }
}
