//! The list of candidates for one text.

use std::cmp::Reverse;

use crate::text::RawSpan;

/// What has found a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Finder {
    /// A log table's pattern for a header or a message.
    Pattern,
    /// A log table's rule for the value of a key.
    KeyRule,
    /// A stretch of a pattern, in a line that no pattern matches whole.
    Fragment,
    /// The words before a user's name, in such a line.
    Cue,
    Tagger,
    Recogniser,
    /// The key, header or element that a value stands under.
    Key,
    /// The user's list of values to hide.
    List,
    /// The user's `always` rule.
    Rule,
    /// A name that was found elsewhere in the text.
    Mention,
    /// A part of a person's name that was found elsewhere in the text.
    NamePart,
}

impl Finder {
    /// What a report of redaction calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pattern | Self::KeyRule => "pattern",
            Self::Fragment => "fragment",
            Self::Cue | Self::Recogniser => "recogniser",
            Self::Tagger => "tagger",
            Self::Key => "key",
            Self::List => "list",
            Self::Rule => "rule",
            Self::Mention | Self::NamePart => "mention",
        }
    }
}

/// Something that a finder has found. Redaction hides every candidate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Candidate {
    pub span: RawSpan,
    pub finder: Finder,
    /// Whether it is put forward as one of the text's spans; once the list is resolved, whether it is one.
    pub is_span: bool,
}

impl Candidate {
    #[inline]
    pub fn proposed(span: RawSpan, finder: Finder) -> Self {
        Self { span, finder, is_span: true }
    }

    /// One for redaction alone, such as a near miss or a low-confidence token.
    pub fn unsure(span: RawSpan, finder: Finder) -> Self {
        Self { span, finder, is_span: false }
    }
}

/// One text's candidates, in buffers that are reused. Finders append to it, and [`Self::resolve`] settles overlaps.
#[derive(Default)]
pub(crate) struct Findings {
    /// The spans as last resolved, and then all other candidates.
    pub(super) all: Vec<Candidate>,
    pub(super) span_count: usize,
    pub(super) scratch: [Vec<Candidate>; 3],
}

impl Extend<Candidate> for Findings {
    #[inline]
    fn extend<I: IntoIterator<Item = Candidate>>(&mut self, candidates: I) {
        self.all.extend(candidates);
    }
}

impl Findings {
    #[inline]
    pub fn clear(&mut self) {
        self.all.clear();
        self.span_count = 0;
    }

    /// Starts on a text with candidates that are resolved already: its sorted spans, and then any others.
    #[inline]
    pub fn start_with(&mut self, resolved: impl IntoIterator<Item = Candidate>) {
        self.all.clear();
        self.all.extend(resolved);
        self.span_count = self.all.len() - self.all.iter().rev().take_while(|one| !one.is_span).count();
    }

    #[inline]
    pub fn all(&self) -> &[Candidate] {
        &self.all
    }

    /// The winners of the last [`Self::resolve`], sorted. They do not overlap.
    #[inline]
    pub fn spans(&self) -> &[Candidate] {
        &self.all[..self.span_count]
    }

    #[inline]
    pub fn others(&self) -> &[Candidate] {
        &self.all[self.span_count..]
    }

    /// Sorts what is not a span yet: by start, and then the longest and the surest first.
    pub fn sort_others(&mut self) {
        let key =
            |Candidate { span, .. }: &Candidate| (span.start, Reverse((span.end, span.score.to_bits())), span.label);
        self.all[self.span_count..].sort_unstable_by_key(key);
    }

    /// Drops the spans that `keep` refuses. It may narrow or relabel them.
    pub fn retain_spans(&mut self, mut keep: impl FnMut(&mut RawSpan) -> bool) {
        self.span_count -= self.all.extract_if(..self.span_count, |one| !keep(&mut one.span)).count();
    }

    /// Drops the other candidates that `keep` refuses, which is shown the spans too.
    pub fn retain_others(&mut self, keep: impl Fn(&RawSpan, &[Candidate]) -> bool) {
        let others = &mut self.scratch[0];
        others.extend(self.all.drain(self.span_count..));
        others.retain(|one| keep(&one.span, &self.all));
        self.all.append(others);
    }

    pub fn retain(&mut self, keep: impl Fn(&RawSpan) -> bool) {
        self.retain_spans(|span| keep(span));
        self.retain_others(|span, _| keep(span));
    }

    /// Drops the candidates of either sort that `keep` refuses. It may narrow them.
    pub fn retain_candidates(&mut self, mut keep: impl FnMut(&mut Candidate) -> bool) {
        self.span_count -= self.all.extract_if(..self.span_count, |one| !keep(one)).count();
        self.all.extract_if(self.span_count.., |one| !keep(one)).for_each(drop);
    }

    /// Leaves each span that `is_out` for redaction alone.
    pub fn demote(&mut self, is_out: impl Fn(&RawSpan) -> bool) {
        let out = &mut self.scratch[0];
        out.extend(self.all.extract_if(..self.span_count, |one| is_out(&one.span)));
        self.span_count -= out.len();
        self.all.extend(out.drain(..).map(|one| Candidate::unsure(one.span, one.finder)));
    }
}
