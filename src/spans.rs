//! The result for a text: its spans, and how far they can be trusted.

use crate::Table;
use crate::find::Candidate;
use crate::syntax::structure::Layout;
use crate::text::RawSpan;

/// A labelled stretch of a text.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Span<'a> {
    /// The byte of the caller's text at which the span starts.
    pub start: usize,
    /// The byte just past the span.
    pub end: usize,
    /// What the span is.
    pub label: &'a str,
    /// From 0 to 1: an estimate of the chance that both the label and the two ends are right.
    pub score: f32,
}

/// How far a text's spans can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Verdict {
    /// See [`Spans::is_exact`]. It is `None` if the table has no patterns.
    pub exact: Option<bool>,
    /// See [`Spans::is_unfamiliar`].
    pub unfamiliar: bool,
    /// For an exact line, the place of its pattern's id in the table.
    pub pattern: u32,
}

/// One text's spans, borrowed from a [`Block`](crate::Block) or from [`Spans`].
#[derive(Clone, Copy)]
pub struct SpansRef<'a> {
    pub(crate) spans: &'a [Candidate],
    /// The other candidates, which only redaction hides. These are sorted, and may overlap.
    pub(crate) others: &'a [Candidate],
    pub(crate) verdict: Verdict,
    pub(crate) table: &'a Table,
    /// How the text was read.
    pub(crate) layout: &'a Layout,
}

impl<'a> SpansRef<'a> {
    /// See [`Spans::iter`].
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Span<'a>> + Clone + use<'a> {
        let labels = self.table.labels();
        self.spans.iter().map(|&Candidate { span: RawSpan { start, end, label, score }, .. }| Span {
            start: start as usize,
            end: end as usize,
            label: &labels[label as usize],
            score,
        })
    }

    /// See [`Spans::is_exact`].
    pub fn is_exact(&self) -> bool {
        self.verdict.exact == Some(true)
    }

    /// See [`Spans::is_unfamiliar`].
    pub fn is_unfamiliar(&self) -> bool {
        self.verdict.unfamiliar
    }

    /// See [`Spans::pattern`].
    #[inline]
    pub fn pattern(&self) -> Option<&'a str> {
        self.is_exact().then(|| self.table.pattern_id(self.verdict.pattern).to_str().unwrap_or_default())
    }

    /// The same result with at most its first `len` spans.
    pub fn truncated(self, len: usize) -> Self {
        Self { spans: &self.spans[..len.min(self.spans.len())], ..self }
    }

    /// A copy with only the spans that `keep` passes.
    pub(crate) fn narrowed(self, keep: impl Fn(Span<'_>) -> bool) -> Spans {
        let spans =
            Vec::from_iter(self.spans.iter().zip(self.iter()).filter(|(_, span)| keep(*span)).map(|(one, _)| *one));
        SpansRef { spans: &spans, ..self }.to_spans()
    }

    /// The table that made them.
    pub fn table(&self) -> &'a Table {
        self.table
    }

    /// A copy that outlives the block.
    pub fn to_spans(self) -> Spans {
        Spans {
            candidates: [self.spans, self.others].concat(),
            len: self.spans.len(),
            verdict: self.verdict,
            table: self.table.clone(),
            layout: self.layout.clone(),
        }
    }
}

/// One text's spans. They stay valid past reloads and the engine.
#[derive(Clone)]
pub struct Spans {
    /// The first `len` are the spans.
    candidates: Vec<Candidate>,
    len: usize,
    verdict: Verdict,
    table: Table,
    layout: Layout,
}

impl Spans {
    /// Borrows the spans.
    pub fn view(&self) -> SpansRef<'_> {
        let (spans, others) = self.candidates.split_at(self.len);
        SpansRef { spans, others, verdict: self.verdict, table: &self.table, layout: &self.layout }
    }

    /// The spans, sorted. They never overlap.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Span<'_>> + Clone {
        self.view().iter()
    }

    /// How many spans there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether nothing was found.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether a log table's patterns account for the whole text, in one way only. Otherwise the spans are guesses, as
    /// they always are with a table that has no patterns.
    pub fn is_exact(&self) -> bool {
        self.view().is_exact()
    }

    /// Whether the text is a log line that is not exact, and whose message is unlike any example's. Never so with a
    /// prose table.
    pub fn is_unfamiliar(&self) -> bool {
        self.verdict.unfamiliar
    }

    /// For an exact text, the id of its message's pattern. It is the same in any table that has that pattern. A text of several
    /// lines has that of its first.
    pub fn pattern(&self) -> Option<&str> {
        self.view().pattern()
    }

    /// The revision of the table that made the spans.
    pub fn revision(&self) -> u64 {
        self.table.revision()
    }
}

impl std::fmt::Debug for SpansRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl std::fmt::Debug for Spans {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.view().fmt(f)
    }
}
