//! A block of texts and their results, in buffers that are reused.

use std::ops::Range;
use std::sync::Weak;

use crate::error::fail;
use crate::spans::{SpansRef, Verdict};
use crate::text::{self, RawSpan};
use crate::util::memory::check_room;
use crate::{Error, Result, Spans, Table};

/// Buffers that an outsize text has grown beyond this are given back.
const KEPT_BYTES: usize = 1 << 20;

pub(super) enum Answer {
    /// Ranges of the block's `spans` and `covered`.
    Found {
        spans: Range<usize>,
        covered: Range<usize>,
        verdict: Verdict,
    },
    Failed(Box<Error>),
}

impl Answer {
    #[inline]
    fn nothing() -> Self {
        Self::Found { spans: 0..0, covered: 0..0, verdict: Verdict::default() }
    }
}

/// Texts, and once [tagged](crate::Engine::tag_block) their results, all from one table. Its buffers can be used again.
#[derive(Default)]
pub struct Block {
    pub(super) bytes: Vec<u8>,
    /// Where each text lies in `bytes`.
    pub(super) texts: Vec<Range<usize>>,
    pub(super) answers: Vec<Answer>,
    pub(super) spans: Vec<RawSpan>,
    pub(super) covered: Vec<RawSpan>,
    pub(super) table: Option<Table>,
    /// While the block is tagged: each text of several lines, and where its lines have been added to `texts`.
    split: Vec<(usize, Range<usize>)>,
    /// For each of those lines, whether it continues an event.
    continues: Vec<bool>,
    /// The labels of an event's first line, sorted.
    taken: Vec<u32>,
    owner: Option<Weak<()>>,
}

impl std::fmt::Debug for Block {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Block").field("len", &self.len()).finish_non_exhaustive()
    }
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
        self.covered.clear();
        self.split.clear();
        self.continues.clear();
        (self.table, self.owner) = (None, None);
    }

    /// Adds a copy of `text`.
    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        let start = self.bytes.len();
        let mut answer = Answer::nothing();
        match if text.len() > KEPT_BYTES { self.make_room(text.len()) } else { Ok(()) } {
            Ok(()) => self.bytes.extend_from_slice(text),
            Err(error) => answer = Answer::Failed(Box::new(error)),
        }
        self.texts.push(start..self.bytes.len());
        self.table = None;
        self.answers.push(answer);
    }

    /// For an outsize text, and a few short ones after it.
    #[cold]
    fn make_room(&mut self, len: usize) -> Result<()> {
        if len > text::MAX_BYTES {
            fail!(TextTooLong, "the text has {len} bytes, and the most is {}", text::MAX_BYTES);
        }
        check_room(self.bytes.len() + len + KEPT_BYTES, len)?;
        self.bytes.reserve_exact(len + KEPT_BYTES / 2);
        Ok(())
    }

    /// Gives up the long texts of this block, each with an error, once `owner` is gone.
    #[doc(hidden)]
    pub fn abandon_without(&mut self, owner: Weak<()>) {
        self.owner = Some(owner);
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.owner.as_ref().is_none_or(|owner| owner.strong_count() > 0)
    }

    pub(super) fn fail(&mut self, text: usize, error: Error) {
        self.answers[text] = Answer::Failed(Box::new(error));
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
    ///
    /// # Panics
    /// If there is no such text.
    #[inline]
    pub fn text(&self, index: usize) -> &[u8] {
        &self.bytes[self.texts[index].clone()]
    }

    /// The answer for text number `index`.
    ///
    /// # Panics
    /// If there is no such text, or the block has not been tagged since its last text was added.
    #[inline]
    pub fn result(&self, index: usize) -> Result<SpansRef<'_>, &Error> {
        let table = self.table.as_ref().expect("results are read after tagging");
        match &self.answers[index] {
            Answer::Found { spans, covered, verdict } => Ok(SpansRef {
                raw: &self.spans[spans.clone()],
                covered: &self.covered[covered.clone()],
                verdict: *verdict,
                table,
            }),
            Answer::Failed(error) => Err(error),
        }
    }

    /// Adds the bytes `part` of text number `index` as a text of its own, until [`Self::join_parts`].
    pub(super) fn add_part(&mut self, index: usize, part: Range<usize>, continues: bool) -> usize {
        let (start, added) = (self.texts[index].start, self.texts.len());
        self.texts.push(start + part.start..start + part.end);
        self.answers.push(Answer::nothing());
        self.continues.push(continues);
        match self.split.last_mut().filter(|(last, _)| *last == index) {
            Some((_, parts)) => parts.end += 1,
            None => self.split.push((index, added..added + 1)),
        }
        added
    }

    /// Gives each text that was split the spans of its parts. It is exact if all of them are. A later line of an event
    /// gets no guess of a label that `is_single` and that the first line has.
    pub(super) fn join_parts(&mut self, is_single: impl Fn(u32) -> bool) {
        let Some(count) = self.split.first().map(|(_, parts)| parts.start) else { return };
        for (index, parts) in self.split.drain(..) {
            let (first, mut joined) = (self.spans.len(), Verdict { exact: Some(true), unfamiliar: false });
            let (first_covered, mut failure) = (self.covered.len(), None);
            for part in parts {
                let (spans, covered, verdict) = match &self.answers[part] {
                    Answer::Found { spans, covered, verdict } => (spans.clone(), covered.clone(), *verdict),
                    Answer::Failed(error) => {
                        failure = failure.or(Some(error.clone()));
                        continue;
                    }
                };
                let (shift, continues) =
                    (self.texts[part].start - self.texts[index].start, self.continues[part - count]);
                if !continues {
                    self.taken.clear();
                    self.taken.extend(self.spans[spans.clone()].iter().map(|span| span.label));
                    self.taken.sort_unstable();
                }
                for at in spans {
                    let span = self.spans[at];
                    let is_taken = || self.taken.binary_search(&span.label).is_ok();
                    let is_out = continues && span.score < 1.0 && is_single(span.label) && is_taken();
                    if is_out { &mut self.covered } else { &mut self.spans }.push(span.shifted(shift));
                }
                covered.for_each(|at| self.covered.push(self.covered[at].shifted(shift)));
                joined.exact = joined.exact.min(verdict.exact);
                joined.unfamiliar |= verdict.unfamiliar;
            }
            self.covered[first_covered..].sort_unstable_by_key(|span| span.start);
            let found = Answer::Found {
                spans: first..self.spans.len(),
                covered: first_covered..self.covered.len(),
                verdict: joined,
            };
            self.answers[index] = failure.map_or(found, Answer::Failed);
        }
        self.texts.truncate(count);
        self.answers.truncate(count);
        self.continues.clear();
    }

    /// Answers each text anew by `tag`, in a block of its own. The block may have been left at any stage.
    pub(super) fn tag_singly(&mut self, table: &Table, mut tag: impl FnMut(&mut Self) -> Result<()>) {
        let count = self.texts.len() - self.continues.len();
        self.texts.truncate(count);
        self.answers.truncate(count);
        (self.spans, self.covered, self.split, self.continues) = Default::default();
        self.table = Some(table.clone());
        for index in 0..count {
            if matches!(self.answers[index], Answer::Failed(_)) {
                continue;
            }
            let mut alone = Self { owner: self.owner.clone(), ..Self::default() };
            alone.push(self.text(index));
            match tag(&mut alone).and_then(|()| alone.result(0).map_err(Error::clone)) {
                Ok(found) => self.answer(index, found.raw, found.covered, found.verdict),
                Err(error) => self.fail(index, error),
            }
        }
    }

    pub(super) fn answer(&mut self, text: usize, spans: &[RawSpan], covered: &[RawSpan], verdict: Verdict) {
        let append = |all: &mut Vec<RawSpan>, more: &[RawSpan]| {
            all.extend_from_slice(more);
            all.len() - more.len()..all.len()
        };
        let (spans, covered) = (append(&mut self.spans, spans), append(&mut self.covered, covered));
        self.answers[text] = Answer::Found { spans, covered, verdict };
    }

    pub(crate) fn owned_result(&self, index: usize) -> Result<Spans> {
        self.result(index).map(SpansRef::to_spans).map_err(Error::clone)
    }
}
