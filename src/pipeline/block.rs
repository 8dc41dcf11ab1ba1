//! What travels through the stages? A block of texts and their answers, in buffers that are reused.

use std::ops::Range;

use crate::spans::{RawSpan, SpansRef};
use crate::{Error, ErrorKind, Result, Spans, Table, text};

/// Buffers that an outsize text has grown beyond this are given back.
const KEPT_BYTES: usize = 1 << 20;

pub(super) enum Answer {
    Found { spans: Range<usize>, unfamiliar: bool },
    Failed(Box<Error>),
}

/// Texts, and once tagged their answers, all from one table.
#[derive(Default)]
pub struct Block {
    pub(super) bytes: Vec<u8>,
    /// Where each text lies in `bytes`.
    pub(super) texts: Vec<Range<usize>>,
    pub(super) answers: Vec<Answer>,
    pub(super) spans: Vec<RawSpan>,
    pub(super) table: Option<Table>,
}

impl Block {
    /// Empties the block.
    pub fn clear(&mut self) {
        if self.bytes.capacity() > KEPT_BYTES {
            *self = Self::default();
        }
        self.bytes.clear();
        self.texts.clear();
        self.answers.clear();
        self.spans.clear();
        self.table = None;
    }

    /// Adds a copy of `text`.
    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        let start = self.bytes.len();
        let mut answer = Answer::Found { spans: 0..0, unfamiliar: false };
        if text.len() > text::MAX_BYTES {
            let message = format!("the text has {} bytes, and the most is {}", text.len(), text::MAX_BYTES);
            answer = Answer::Failed(Box::new(Error::new(ErrorKind::TextTooLong, message)));
        } else {
            self.bytes.extend_from_slice(text);
        }
        self.texts.push(start..self.bytes.len());
        self.answers.push(answer);
    }

    /// How many texts it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Whether it holds none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Its size: a byte for each text, as empty ones take room too, and the texts' own.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.texts.len() + self.bytes.len()
    }

    /// Text number `index`.
    #[inline]
    pub fn text(&self, index: usize) -> &[u8] {
        &self.bytes[self.texts[index].clone()]
    }

    /// The answer for text number `index`.
    ///
    /// # Panics
    /// If the block has not been tagged.
    #[inline]
    pub fn result(&self, index: usize) -> Result<SpansRef<'_>, &Error> {
        let table = self.table.as_ref().expect("results are read after tagging");
        match &self.answers[index] {
            Answer::Found { spans, unfamiliar } => {
                Ok(SpansRef { raw: &self.spans[spans.clone()], unfamiliar: *unfamiliar, table })
            }
            Answer::Failed(error) => Err(error),
        }
    }

    pub(crate) fn owned_result(&self, index: usize) -> Result<Spans> {
        self.result(index).map(SpansRef::to_spans).map_err(Error::clone)
    }
}
