//! A block of texts and their results, in buffers that are reused.

use std::ops::Range;
use std::sync::Weak;

use crate::error::fail;
use crate::find::Candidate;
use crate::spans::{SpansRef, Verdict};
use crate::syntax::structure::Layout;
use crate::text;
use crate::util::memory::check_room;
use crate::{Error, Result, Spans, Syntax, Table};

/// Buffers that an outsize text has grown beyond this are given back.
const KEPT_BYTES: usize = 1 << 20;

pub(super) enum Answer {
    /// A range of the block's candidates, of which the first `spans` are spans.
    Found {
        candidates: Range<usize>,
        spans: usize,
        verdict: Verdict,
    },
    Failed(Box<Error>),
}

impl Answer {
    #[inline]
    fn nothing() -> Self {
        Self::Found { candidates: 0..0, spans: 0, verdict: Verdict::default() }
    }
}

/// Texts, and once [tagged](crate::Engine::tag_block) their results, all from one table. Its buffers can be used again.
#[derive(Default)]
pub struct Block {
    bytes: Vec<u8>,
    /// Where each text lies in `bytes`.
    texts: Vec<Range<usize>>,
    /// For the texts that have any but the default, in order.
    layouts: Vec<(usize, Layout)>,
    pub(super) answers: Vec<Answer>,
    candidates: Vec<Candidate>,
    table: Option<Table>,
    /// While the block is tagged: how many of the last `texts` are lines of the others.
    parts: usize,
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
        self.layouts.clear();
        self.answers.clear();
        self.candidates.clear();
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

    /// Adds a copy of a text that is written in `syntax`. One that is malformed is read as plain text.
    pub fn push_as(&mut self, text: &[u8], syntax: Syntax) {
        self.push_laid_out(text, Layout::Of(syntax));
    }

    #[inline]
    pub(crate) fn push_laid_out(&mut self, text: &[u8], layout: Layout) {
        if !matches!(layout, Layout::Of(Syntax::Auto)) {
            self.layouts.push((self.texts.len(), layout));
        }
        self.push(text);
    }

    #[inline]
    pub(super) fn layout(&self, index: usize) -> &Layout {
        static AUTO: Layout = Layout::AUTO;
        self.layouts.binary_search_by_key(&index, |(text, _)| *text).map_or(&AUTO, |at| &self.layouts[at].1)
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

    pub(super) fn check_wanted(&self) -> Result<()> {
        if self.owner.as_ref().is_some_and(|owner| owner.strong_count() == 0) {
            fail!(Stopped, "the text is no longer wanted");
        }
        Ok(())
    }

    /// Makes ready for the answers of `table`.
    pub(super) fn begin(&mut self, table: &Table) {
        self.drop_parts();
        self.candidates.clear();
        self.table = Some(table.clone());
    }

    /// Gives a text its resolved candidates, of which the first `spans` are spans.
    #[inline]
    pub(super) fn answer(&mut self, text: usize, candidates: &[Candidate], spans: usize, verdict: Verdict) {
        let start = self.candidates.len();
        self.candidates.extend_from_slice(candidates);
        self.answers[text] = Answer::Found { candidates: start..self.candidates.len(), spans, verdict };
    }

    pub(super) fn has_failed(&self, text: usize) -> bool {
        matches!(self.answers[text], Answer::Failed(_))
    }

    pub(super) fn candidate_count(&self) -> usize {
        self.candidates.len()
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
            Answer::Found { candidates, spans, verdict } => {
                let (spans, others) = self.candidates[candidates.clone()].split_at(*spans);
                Ok(SpansRef { spans, others, verdict: *verdict, table, layout: self.layout(index) })
            }
            Answer::Failed(error) => Err(error),
        }
    }

    /// Adds the bytes `part` of text number `index` as a text of its own, until [`Self::drop_parts`].
    pub(super) fn add_part(&mut self, index: usize, part: Range<usize>) -> usize {
        let start = self.texts[index].start;
        self.texts.push(start + part.start..start + part.end);
        self.answers.push(Answer::nothing());
        self.parts += 1;
        self.texts.len() - 1
    }

    /// Where the text `part` starts in the text `whole`.
    pub(super) fn offset(&self, part: usize, whole: usize) -> usize {
        self.texts[part].start - self.texts[whole].start
    }

    #[inline]
    pub(super) fn drop_parts(&mut self) {
        let len = self.texts.len() - std::mem::take(&mut self.parts);
        self.texts.truncate(len);
        self.answers.truncate(len);
    }

    /// Answers each text anew by `tag`, in a block of its own. The block may have been left at any stage.
    pub(super) fn tag_singly(&mut self, table: &Table, mut tag: impl FnMut(&mut Self) -> Result<()>) {
        self.begin(table);
        for index in 0..self.len() {
            if self.has_failed(index) {
                continue;
            }
            let mut alone = Self { owner: self.owner.clone(), ..Self::default() };
            alone.push_laid_out(self.text(index), self.layout(index).clone());
            match tag(&mut alone).and_then(|()| alone.result(0).map_err(Error::clone)) {
                Ok(SpansRef { spans, others, verdict, .. }) => {
                    self.answer(index, &[spans, others].concat(), spans.len(), verdict)
                }
                Err(error) => self.fail(index, error),
            }
        }
    }

    pub(crate) fn owned_result(&self, index: usize) -> Result<Spans> {
        self.result(index).map(SpansRef::to_spans).map_err(Error::clone)
    }
}
