//! The structure of a text: its JSON strings, cells, XML text, or mail headers and bodies, as a tree of parts.
//!
//! A part has its key, its decoded text, and a map back to the text that holds it. A part may hold another syntax, and one that
//! does not is a leaf. Finders read the leaves, and redaction writes each back in its own encoding.

mod coding;
mod cutter;
mod json;
mod mail;
mod reader;
mod rewrite;
mod rows;
#[cfg(test)]
mod tests;
mod xml;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::coding::Coding;
pub use self::cutter::{Cut, Cutter};
use self::reader::Reader;
pub(crate) use self::rewrite::{Change, Site};
use self::rows::Columns;
use super::edits::{self, Edit};
use crate::Syntax;
use crate::text::shifted;

/// How many syntaxes and encodings may lie within each other.
pub(crate) const MAX_DEPTH: usize = 16;

/// What is known of a text before it is read: its syntax, or what earlier lines of its file have said of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    /// The whole text is in this syntax.
    Of(Syntax),
    /// A row under this header.
    Row(Arc<Columns>),
    /// The header itself.
    Header(Arc<Columns>),
    /// These bytes of it are the value of this key.
    Value(Arc<str>, Range<usize>),
}

impl Layout {
    pub(crate) const AUTO: Self = Self::Of(Syntax::Auto);

    /// Why `text` is not in this layout, and so would be read as plain text.
    pub fn check(&self, text: &[u8]) -> Result<(), Malformed> {
        Structure::default().read(text, self)
    }
}

/// Where and how a text breaks its syntax. It quotes nothing of the text, which may be under redaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Malformed {
    /// A byte of the text.
    pub at: usize,
    /// Such as "a quote is not closed".
    pub cause: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Text that stands in no syntax, such as a mail's body, or the header of a log line before its JSON.
    Text,
    Value,
    /// A value that goes on from the leaf before it, as after `<b>`.
    Continuation,
    /// The value of a mail header that holds addresses.
    Addresses,
    /// A JSON key.
    Key,
    /// A cell of a first row, which may or may not be a header.
    Header,
    /// An attachment that is no text.
    Attachment,
    /// What lies past [`MAX_DEPTH`], or cannot be decoded.
    Opaque,
    /// A second reading of a stretch of a leaf, without its percent-encoding. It is searched, and never written.
    Aside,
}

pub(crate) struct Part {
    /// `None` for the caller's text.
    parent: Option<usize>,
    /// Where it is written in its parent's text.
    bytes: Range<usize>,
    pub coding: Coding,
    pub role: Role,
    pub is_leaf: bool,
    /// These three are ranges of the structure's buffers.
    key: Range<usize>,
    text: Range<usize>,
    edits: Range<usize>,
}

/// Buffers that are reused. Plain text has no parts.
#[derive(Default)]
pub(crate) struct Structure {
    /// Each comes before those that it holds, and leaves are in the order of the text. Asides come last.
    parts: Vec<Part>,
    keys: String,
    texts: Vec<u8>,
    edits: Vec<Edit>,
    is_plain: bool,
}

impl Structure {
    /// Reads `text`. If it is malformed, it is read as text of no known syntax.
    pub fn read(&mut self, text: &[u8], layout: &Layout) -> Result<(), Malformed> {
        self.clear();
        let read = Reader::new(self, text).layout(layout);
        if read.is_err() {
            self.clear();
            Reader::new(self, text).layout(&Layout::AUTO)?;
        }
        read
    }

    fn clear(&mut self) {
        self.parts.clear();
        self.keys.clear();
        self.texts.clear();
        self.edits.clear();
        self.is_plain = false;
    }

    /// Whether all of the text is one value that stands as it is. It then has no part but asides.
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// Adds a second reading of each percent-encoded word, in `text` or in its leaves.
    pub fn add_asides(&mut self, text: &[u8]) {
        if memchr::memchr(b'%', if self.is_plain { text } else { &self.texts }).is_none() {
            return;
        }
        let holders = Vec::from_iter(self.leaves().filter(|&leaf| leaf.is_none_or(|leaf| self.parts[leaf].is_read())));
        for holder in holders {
            let text = self.text_of(holder, text).to_vec();
            Reader::within(self, &text, holder).asides();
        }
    }

    /// The leaves that are written, in order. `None` is the whole of a plain text.
    pub fn leaves(&self) -> impl Iterator<Item = Option<usize>> {
        let written = self.parts.iter().enumerate().filter(|(_, part)| part.is_leaf && part.role != Role::Aside);
        self.is_plain.then_some(None).into_iter().chain(written.map(|(number, _)| Some(number)))
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn role(&self, part: Option<usize>) -> Role {
        part.map_or(Role::Text, |part| self.parts[part].role)
    }

    /// The key of a part, after that of the object or the element that holds it and a dot. It may be empty.
    pub fn key(&self, part: usize) -> &str {
        &self.keys[self.parts[part].key.clone()]
    }

    /// The decoded text of a part of `text`.
    pub fn text_of<'a>(&'a self, part: Option<usize>, text: &'a [u8]) -> &'a [u8] {
        part.map_or(text, |part| &self.texts[self.parts[part].text.clone()])
    }

    /// Where a range of a part's text is written in its parent's.
    fn outward(&self, part: usize, bytes: Range<usize>) -> Range<usize> {
        let part = &self.parts[part];
        shifted(edits::to_old(&self.edits[part.edits.clone()], bytes), part.bytes.start)
    }

    /// Where a range of a part's text is written in the caller's. Within base64 and the like that is only about right, but
    /// [`Self::inward`] leads back to the same range.
    pub fn original(&self, part: Option<usize>, bytes: Range<usize>) -> Range<usize> {
        part.map_or(bytes.clone(), |part| self.original(self.parts[part].parent, self.outward(part, bytes)))
    }

    /// What a range of the caller's text holds of a part's text. It may be empty.
    pub fn inward(&self, part: Option<usize>, bytes: Range<usize>) -> Range<usize> {
        let Some(part) = part.map(|part| &self.parts[part]) else { return bytes };
        let outer = self.inward(part.parent, bytes);
        let [start, end] =
            [outer.start, outer.end].map(|at| at.clamp(part.bytes.start, part.bytes.end) - part.bytes.start);
        edits::to_new(&self.edits[part.edits.clone()], start..end)
    }
}

impl Part {
    /// Whether finders read it.
    pub fn is_read(&self) -> bool {
        self.is_leaf && !matches!(self.role, Role::Attachment | Role::Opaque)
    }
}
