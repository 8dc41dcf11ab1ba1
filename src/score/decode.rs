//! Which tags, taken together, suit a text best? Viterbi over B, I and O, in time linear in units and labels.

use std::ops::Range;

use fearless_simd::Simd;

use crate::Method;
use crate::table::{Columns, Head};
use crate::text::{RawSpan, Units};
use crate::util::simd::softmax;

/// A long text is settled when this many units wait, but for the last [`LAG`]. Paths agree long before that far back.
const MAX_WAITING: usize = 2048;
const LAG: usize = 512;
/// The score of what cannot be.
pub(crate) const NEVER: f32 = -1e9;

/// A span in units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Found {
    pub start: u32,
    pub end: u32,
    pub label: u32,
    pub score: f32,
}

impl Found {
    pub fn units(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// All but the score.
    pub fn place(&self) -> [u32; 3] {
        [self.start, self.end, self.label]
    }

    /// The span in its text's bytes. That text's units start at `first` of `units`.
    #[inline]
    pub fn in_bytes(&self, units: &Units, first: usize) -> RawSpan {
        let bytes = units.bytes_of(first + self.start as usize..first + self.end as usize);
        RawSpan { start: bytes.start as u32, end: bytes.end as u32, label: self.label, score: self.score }
    }
}

/// Takes a text's scores unit by unit.
#[derive(Default)]
pub(crate) struct Decoder {
    /// `[waiting, columns]`: each unit's scores.
    scores: Vec<f32>,
    /// `[waiting + 1, tags]`: the best path's score to each tag, after a row for the unit before.
    paths: Vec<f32>,
    /// For each waiting unit: whether the best paths to O and to B came from within a span.
    from_span: Vec<[bool; 2]>,
    tags: Vec<u32>,
    /// The units settled so far.
    settled: u32,
    /// Whether the last of `found` may go on. Until it ends, its score is the product of its tags' probabilities.
    open: bool,
    /// Whether to track `least_sure`, which takes a softmax for every unit.
    doubting: bool,
    pub found: Vec<Found>,
    /// The lowest probability of any chosen tag.
    pub least_sure: f32,
}

/// `-ln(1 + e^x)`, by two lines and a parabola. It only weighs paths, and is the same on every processor.
#[inline(always)]
fn log_sigmoid_of_minus(x: f32) -> f32 {
    let bend = (1.0 - x.abs() / 2.8).max(0.0);
    -(x.max(0.0) + 0.7 * bend * bend)
}

/// The first highest value's index.
#[inline(always)]
fn best_of(values: &[f32]) -> usize {
    (1..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

impl Decoder {
    pub fn start(&mut self, head: &Head<'_>, doubting: bool) {
        self.scores.clear();
        self.from_span.clear();
        self.found.clear();
        self.paths.clear();
        self.paths.resize(head.columns.tags, NEVER);
        self.paths[0] = 0.0;
        (self.settled, self.open, self.doubting, self.least_sure) = (0, false, doubting, 1.0);
    }

    /// Takes the next units' scores, `[units, columns]`.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, head: &Head<'_>, mut scores: &[f32]) {
        let columns = head.columns.len;
        while !scores.is_empty() {
            let (now, later) = scores.split_at(scores.len().min(MAX_WAITING * columns - self.scores.len()));
            self.scores.extend_from_slice(now);
            if head.method == Method::Fitted {
                self.extend_paths(head, now);
            }
            if self.scores.len() == MAX_WAITING * columns {
                self.settle(simd, head, MAX_WAITING - LAG);
            }
            scores = later;
        }
    }

    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, head: &Head<'_>) {
        self.settle(simd, head, self.scores.len() / head.columns.len);
        self.close(head, 1.0);
    }

    #[inline(always)]
    fn extend_paths(&mut self, head: &Head<'_>, scores: &[f32]) {
        let (Columns { labels, tags, len }, moves) = (head.columns, head.transitions);
        let mut at = self.paths.len();
        self.paths.resize(at + scores.len() / len * tags, 0.0);
        let mut in_span = self.paths[at - tags + 1..at].iter().copied().fold(NEVER, f32::max);
        for scores in scores.chunks_exact(len) {
            let (before, row) = self.paths[at - tags..at + tags].split_at_mut(tags);
            let joined = moves.cut * log_sigmoid_of_minus(scores[tags]);
            let cut = joined + moves.cut * scores[tags];
            // Taking the best so far off every path keeps the numbers small over any length.
            let (outside, leaving, adjoining) = (before[0], in_span + cut, in_span + moves.adjoin);
            let base = if outside > in_span { outside } else { in_span };
            self.from_span.push([leaving > outside, adjoining > outside]);
            row[0] = scores[0] + if leaving > outside { leaving } else { outside } - base;
            let begin = if adjoining > outside { adjoining } else { outside } + cut + moves.begin - base;
            let stay = joined + moves.stay - base;
            in_span = NEVER;
            for b in 1..=labels {
                let i = b + labels;
                row[b] = scores[b] + begin;
                row[i] = scores[i] + stay + if before[b] > before[i] { before[b] } else { before[i] };
                let better = if row[b] > row[i] { row[b] } else { row[i] };
                in_span = if better > in_span { better } else { in_span };
            }
            at += tags;
        }
    }

    /// Fills `tags` with the best path through all waiting units.
    #[inline(always)]
    fn trace(&mut self, head: &Head<'_>) {
        let Columns { labels, tags, len } = head.columns;
        self.tags.clear();
        if head.method != Method::Fitted {
            return self.tags.extend(self.scores.chunks_exact(len).map(|scores| best_of(&scores[..tags]) as u32));
        }
        self.tags.resize(self.from_span.len(), 0);
        let mut tag = best_of(&self.paths[self.paths.len() - tags..]);
        for (unit, from_span) in self.from_span.iter().enumerate().rev() {
            self.tags[unit] = tag as u32;
            let before = &self.paths[unit * tags..][..tags];
            tag = match tag {
                _ if tag > labels && before[tag - labels] > before[tag] => tag - labels,
                _ if tag > labels => tag,
                _ if from_span[tag.min(1)] => 1 + best_of(&before[1..]),
                _ => 0,
            };
        }
    }

    /// Turns the first `count` waiting units into spans.
    #[inline(always)]
    fn settle<S: Simd>(&mut self, simd: S, head: &Head<'_>, count: usize) {
        self.trace(head);
        let Columns { labels, tags, len } = head.columns;
        // The tag that continues label 0.
        let inside = tags - labels;
        for unit in 0..count {
            let tag = self.tags[unit] as usize;
            if tag == 0 && !self.open && !self.doubting {
                continue;
            }
            let row = &mut self.scores[unit * len..][..len];
            row[tags..].fill(NEVER);
            softmax(simd, row);
            let going_on = self.found.last().filter(|_| self.open).map(|span| inside + span.label as usize);
            let (chosen, stopped) = (row[tag], going_on.map_or(1.0, |tag| 1.0 - row[tag]));
            self.least_sure = self.least_sure.min(chosen);
            let at = self.settled + unit as u32;
            match self.found.last_mut() {
                Some(span) if going_on == Some(tag) => (span.end, span.score) = (at + 1, span.score * chosen),
                _ => {
                    self.close(head, stopped);
                    if tag > 0 {
                        let label = if tag > labels { tag - labels - 1 } else { tag - 1 } as u32;
                        self.found.push(Found { start: at, end: at + 1, label, score: chosen });
                        self.open = true;
                    }
                }
            }
        }
        self.settled += count as u32;
        self.scores.drain(..count * len);
        if head.method == Method::Fitted {
            self.paths.drain(..count * tags);
            self.from_span.drain(..count);
        }
    }

    /// Ends the open span, if any. `stopped` is the probability that the next unit does not continue it.
    fn close(&mut self, head: &Head<'_>, stopped: f32) {
        if let Some(span) = self.found.last_mut().filter(|_| std::mem::take(&mut self.open)) {
            let probability = (span.score * stopped).clamp(1e-6, 1.0 - 1e-6);
            let log_odds = head.transitions.slope * (probability / (1.0 - probability)).ln() + head.transitions.shift;
            span.score = 1.0 / (1.0 + (-log_odds).exp());
        }
    }
}
