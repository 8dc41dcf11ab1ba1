//! The decoded parts of a text, laid end to end as one document, and the way back to the caller's bytes.

use std::ops::Range;

use crate::find::{Candidate, Findings};
use crate::syntax::structure::{Layout, Role, Structure};
use crate::text::{RawSpan, range_in};

/// No sentence, and no wrapped line, runs across this.
const BETWEEN_PARTS: &[u8] = b"\n\n";

/// Buffers that are reused.
#[derive(Default)]
pub(super) struct Flat {
    pub structure: Structure,
    /// Each part that is read, and where it lies in the document.
    pub leaves: Vec<(Option<usize>, Range<usize>)>,
    text: Vec<u8>,
    found: Vec<Candidate>,
}

impl Flat {
    pub fn read(&mut self, original: &[u8], layout: &Layout) {
        let Self { structure, leaves, text, .. } = self;
        // Whoever named the syntax is told that the text breaks it.
        _ = structure.read(original, layout);
        structure.add_asides(original);
        leaves.clear();
        text.clear();
        if structure.is_plain() && structure.parts().is_empty() {
            return leaves.push((None, 0..original.len()));
        }
        let parts =
            structure.parts().iter().enumerate().filter(|(_, part)| part.is_read()).map(|(number, _)| Some(number));
        for leaf in structure.is_plain().then_some(None).into_iter().chain(parts) {
            if !text.is_empty() && structure.role(leaf) != Role::Continuation {
                text.extend_from_slice(BETWEEN_PARTS);
            }
            let start = text.len();
            text.extend_from_slice(structure.text_of(leaf, original));
            leaves.push((leaf, start..text.len()));
        }
    }

    /// Whether the document is the caller's text itself.
    pub fn is_original(&self) -> bool {
        self.structure.is_plain() && self.structure.parts().is_empty()
    }

    pub fn text<'a>(&'a self, original: &'a [u8]) -> &'a [u8] {
        if self.is_original() { original } else { &self.text }
    }

    /// Takes resolved candidates from the document to the `original`. One that runs over several parts is cut into one for each.
    pub fn relocate(&mut self, original: &[u8], findings: &mut Findings) {
        self.found.clear();
        for one in findings.all() {
            let bytes = one.span.bytes();
            let touched = &self.leaves[self.leaves.partition_point(|(_, leaf)| leaf.end <= bytes.start)..];
            for (leaf, place) in touched.iter().take_while(|(_, place)| place.start < bytes.end) {
                let piece = &self.text[bytes.start.max(place.start)..bytes.end.min(place.end)];
                let piece = if piece.len() < bytes.len() { piece.trim_ascii() } else { piece };
                let inside = range_in(&self.text[place.clone()], piece);
                let span = RawSpan::new(self.structure.original(*leaf, inside), one.span.label, one.span.score);
                self.found.extend((span.start < span.end).then_some(Candidate { span, ..*one }));
            }
        }
        findings.clear();
        findings.extend(self.found.iter().copied());
        findings.resolve(original);
    }
}
