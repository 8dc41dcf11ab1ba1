//! The one place that settles overlaps between candidates.
//!
//! Candidates are taken in the order in which they were appended. One that overlaps no span so far becomes a span.
//! Otherwise its finder decides: see [`Candidate::displaces`]. Whatever loses stays in the list, for redaction.

use super::{Candidate, Finder, Findings};
use crate::text::{RawSpan, as_str};

impl Candidate {
    /// Whether this takes its bytes from the `earlier` span that it overlaps. A value of an exact line is never cut.
    fn displaces(&self, earlier: &Self) -> bool {
        let (span, is_exact) =
            (earlier.span, matches!(earlier.finder, Finder::Pattern | Finder::KeyRule) && earlier.span.score == 1.0);
        match self.finder {
            Finder::Recogniser => !is_exact,
            Finder::Key => earlier.finder == Finder::Tagger,
            Finder::Rule | Finder::List => !is_exact || self.span.start <= span.start && span.end <= self.span.end,
            Finder::NamePart => self.span.bytes() == span.bytes(),
            Finder::Pattern | Finder::KeyRule | Finder::Fragment | Finder::Cue | Finder::Tagger | Finder::Mention => {
                false
            }
        }
    }

    /// What lies between `start` and `end` of this one, without punctuation at its ends.
    fn part(self, start: u32, end: u32, text: &[u8]) -> Option<Self> {
        Some(Self { span: RawSpan { start, end, ..self.span }.without_punctuation(text)?, ..self })
    }
}

impl Findings {
    /// Settles the candidates that have been put forward since the last call. It takes one pass over the spans for each
    /// run of candidates that are sorted and apart, so a finder appends its own in order.
    pub fn resolve(&mut self, text: &[u8]) {
        let Self { all, span_count, scratch: [new, spans, earlier] } = self;
        new.extend(all.extract_if(*span_count.., |one| one.is_span));
        if new.is_empty() {
            return;
        }
        spans.extend(all.drain(..*span_count));
        for run in new.chunk_by(|one, next| one.span.end <= next.span.start) {
            earlier.extend(spans.drain(..).rev());
            lay_over(text, run, earlier, spans, all);
        }
        new.clear();
        *span_count = spans.len();
        all.splice(..0, spans.drain(..));
    }

    /// Takes resolved candidates from a normalised text to the `original`. Where one character has become several tokens,
    /// the first span has it.
    pub fn relocate(&mut self, original: impl Fn(RawSpan) -> RawSpan) {
        self.all.iter_mut().for_each(|one| one.span = original(one.span));
        let mut end = 0;
        self.retain_spans(|span| {
            span.start = span.start.max(std::mem::replace(&mut end, span.end));
            span.start < span.end
        });
    }
}

/// Merges `run` and the `earlier` spans, which are in reverse, into `spans`. A displaced span keeps what it has outside a
/// span of another label.
fn lay_over(
    text: &[u8],
    run: &[Candidate],
    earlier: &mut Vec<Candidate>,
    spans: &mut Vec<Candidate>,
    losers: &mut Vec<Candidate>,
) {
    // What is left of a displaced span has lost already, as a part of the whole.
    let mut lost_to = 0;
    for &new in run {
        while let Some(old) = earlier.pop_if(|old| old.span.end <= new.span.start) {
            spans.push(old);
        }
        if earlier.iter().rev().take_while(|old| old.span.start < new.span.end).any(|old| !new.displaces(old)) {
            losers.push(Candidate::unsure(new.span, new.finder));
            continue;
        }
        while let Some(old) = earlier.pop_if(|old| old.span.start < new.span.end) {
            if std::mem::replace(&mut lost_to, old.span.end) < old.span.end {
                lose(text, old, new.finder, losers);
            }
            if old.span.label != new.span.label {
                spans.extend(old.part(old.span.start, new.span.start, text));
                earlier.extend(old.part(new.span.end, old.span.end, text));
            }
        }
        spans.push(new);
    }
    spans.extend(earlier.drain(..).rev());
}

/// A guess that loses to a recogniser is kept word by word: a bracket or a word that it took in is no part of the
/// recognised value, nor of its pseudonym.
fn lose(text: &[u8], old: Candidate, winner: Finder, losers: &mut Vec<Candidate>) {
    let (loser, count) = (Candidate::unsure(old.span, old.finder), losers.len());
    if winner == Finder::Recogniser && old.span.score < 1.0 {
        let value = as_str(&text[old.span.bytes()]);
        losers.extend(value.split_whitespace().filter_map(|word| {
            let start = old.span.start + (word.as_ptr().addr() - value.as_ptr().addr()) as u32;
            loser.part(start, start + word.len() as u32, text)
        }));
    }
    if losers.len() == count {
        losers.push(loser);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The spans and the other candidates, as `label:text`, once these are resolved.
    fn resolved(text: &str, found: &[(&str, u32, Finder)]) -> [Vec<String>; 2] {
        let mut findings = Findings::default();
        findings.extend(found.iter().map(|&(value, label, finder)| {
            let start = text.find(value).unwrap();
            Candidate::proposed(RawSpan::new(start..start + value.len(), label, 0.9), finder)
        }));
        findings.resolve(text.as_bytes());
        let show = |Candidate { span, .. }: &Candidate| format!("{}:{}", span.label, &text[span.bytes()]);
        [findings.spans(), findings.others()].map(|some| some.iter().map(show).collect())
    }

    #[test]
    fn the_later_finder_decides_an_overlap_and_no_loser_is_dropped() {
        let (text, guess) = ("Ida (x@y.z) Berg", ("Ida (x@y.z) Berg", 0, Finder::Tagger));
        let [spans, others] = resolved(text, &[guess, ("x@y.z", 1, Finder::Recogniser)]);
        assert_eq!([spans, others], [["0:Ida", "1:x@y.z", "0:Berg"], ["0:Ida", "0:x@y.z", "0:Berg"]]);
        assert_eq!(resolved(text, &[guess, ("Berg", 0, Finder::Rule)]), [["0:Berg"], ["0:Ida (x@y.z) Berg"]]);
        for finder in [Finder::Mention, Finder::NamePart] {
            assert_eq!(resolved(text, &[guess, ("Berg", 1, finder)]), [["0:Ida (x@y.z) Berg"], ["1:Berg"]]);
        }
        assert_eq!(
            resolved(text, &[("Berg", 0, Finder::Tagger), ("Berg", 1, Finder::NamePart)]),
            [["1:Berg"], ["0:Berg"]]
        );
    }

    #[test]
    fn a_span_that_many_others_cut_loses_once() {
        let (text, mut findings) = ("a 1 ".repeat(100), Findings::default());
        let whole = RawSpan::new(0..text.len(), 0, 0.9);
        findings.start_with([Candidate::proposed(whole, Finder::Tagger)]);
        findings
            .extend((0..100).map(|n| Candidate::proposed(RawSpan::new(4 * n + 2..4 * n + 3, 1, 1.0), Finder::Rule)));
        findings.resolve(text.as_bytes());
        assert_eq!((findings.spans().len(), findings.others()), (200, &[Candidate::unsure(whole, Finder::Tagger)][..]));
    }

    #[test]
    fn any_candidates_give_spans_that_are_apart_and_lose_no_letter() {
        let finders = [Finder::Tagger, Finder::Recogniser, Finder::Rule, Finder::Mention, Finder::NamePart];
        let (text, mut rng, mut findings) = (b"ab cd,ef gh(ij) kl", fastrand::Rng::with_seed(1), Findings::default());
        for _ in 0..5000 {
            let candidate = |_| {
                let start = rng.usize(..text.len());
                let span = RawSpan::new(start..rng.usize(start + 1..=text.len()), rng.u32(..2), 0.9);
                Candidate::proposed(span, finders[rng.usize(..finders.len())])
            };
            let found = Vec::from_iter((0..5).map(candidate));
            findings.clear();
            findings.extend(found.iter().copied());
            findings.resolve(text);
            assert!(findings.spans().is_sorted_by(|a, b| a.span.end <= b.span.start), "{found:?}");
            let has = |all: &[Candidate], at| all.iter().any(|one| one.span.bytes().contains(&at));
            let mut letters = (0..text.len()).filter(|&at| text[at].is_ascii_alphabetic());
            assert!(letters.all(|at| has(&found, at) == has(findings.all(), at)), "{found:?}");
        }
    }
}
