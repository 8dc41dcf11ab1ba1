//! Viterbi decoding of logits into spans, over B, I and O tags, in time linear in tokens and labels.

use std::ops::Range;

use fearless_simd::Simd;

use crate::table::{Columns, Head};
use crate::text::{RawSpan, Tokens};
use crate::util::simd::softmax;

/// A long text is settled when this many tokens wait, but for the last [`LAG`]. Paths agree long before that far back.
const MAX_WAITING: usize = 2048;
const LAG: usize = 512;
/// The logit of what cannot be.
pub(crate) const MASKED: f32 = -1e9;

/// A span in tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TokenSpan {
    pub start: u32,
    pub end: u32,
    pub label: u32,
    pub score: f32,
}

impl TokenSpan {
    pub fn tokens(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// All but the score.
    pub fn place(&self) -> [u32; 3] {
        [self.start, self.end, self.label]
    }

    /// The span in its text's bytes. That text's tokens start at `first` of `tokens`.
    #[inline]
    pub fn in_bytes(&self, tokens: &Tokens, first: usize) -> RawSpan {
        let bytes = tokens.bytes_of(first + self.start as usize..first + self.end as usize);
        RawSpan { start: bytes.start as u32, end: bytes.end as u32, label: self.label, score: self.score }
    }
}

/// Takes a text's logits token by token.
#[derive(Default)]
pub(crate) struct Decoder {
    /// `[waiting, columns]`: each token's logits.
    logits: Vec<f32>,
    /// `[waiting + 1, tags]`: the best path's score to each tag, after a row for the token before.
    paths: Vec<f32>,
    /// For each waiting token: whether the best paths to O and to B came from within a span.
    from_span: Vec<[bool; 2]>,
    tags: Vec<u32>,
    /// The tokens settled so far.
    settled: u32,
    /// Whether the last of `found` may go on. Until it ends, its score is the product of its tags' probabilities.
    open: bool,
    /// Whether to track `min_confidence`, which takes a softmax for every token.
    track_confidence: bool,
    pub found: Vec<TokenSpan>,
    /// The probability from which a label that a token is not given goes into `unsure`.
    pub unsure_from: Option<f32>,
    pub unsure: Vec<TokenSpan>,
    /// The lowest probability of any chosen tag.
    pub min_confidence: f32,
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

/// Whether tags depend on their neighbours.
#[inline(always)]
fn has_paths(head: &Head<'_>) -> bool {
    head.columns.is_bio || head.transitions.begin != 0.0
}

/// With IO tags, the tag from which `tag` is best reached, and that path's score. `best` is the best of `before`.
#[inline(always)]
fn way_to(tag: usize, before: &[f32], best: usize, head: &Head<'_>) -> (usize, f32) {
    let (staying, beginning) = (before[tag] + head.transitions.stay, before[best] + head.transitions.begin);
    match tag {
        0 => (best, before[best]),
        _ if staying >= beginning => (tag, staying),
        _ => (best, beginning),
    }
}

/// The labels that token number `at` may have, other than its `tag`'s: each that has a probability of `least`, and the
/// likeliest if it has none. That one's score is the probability of any label.
fn other_labels(probabilities: &[f32], tag: usize, least: f32, at: u32) -> impl Iterator<Item = TokenSpan> {
    let labels = probabilities.len() / 2;
    let of = move |label: usize| probabilities[1 + label] + probabilities[1 + labels + label];
    let likeliest = (0..labels).max_by(|&a, &b| of(a).total_cmp(&of(b))).filter(|_| tag == 0);
    let given = tag.checked_sub(1).map(|tag| tag % labels);
    let others =
        (0..labels).filter(move |&label| Some(label) != given && (of(label) >= least || Some(label) == likeliest));
    let score = move |label| if Some(label) == likeliest { 1.0 - probabilities[0] } else { of(label) };
    others.map(move |label| TokenSpan { start: at, end: at + 1, label: label as u32, score: score(label) })
}

impl Decoder {
    pub fn start(&mut self, head: &Head<'_>, track_confidence: bool) {
        self.logits.clear();
        self.from_span.clear();
        self.found.clear();
        self.unsure.clear();
        self.paths.clear();
        self.paths.resize(head.columns.tags, MASKED);
        self.paths[0] = 0.0;
        (self.settled, self.open, self.track_confidence, self.min_confidence) = (0, false, track_confidence, 1.0);
    }

    /// Passes over so many tokens at the start, which are in no span.
    pub fn skip(&mut self, tokens: usize) {
        self.settled = tokens as u32;
    }

    /// Takes the next tokens' logits, `[tokens, columns]`.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, head: &Head<'_>, mut logits: &[f32]) {
        let columns = head.columns.len;
        while !logits.is_empty() {
            let (now, later) = logits.split_at(logits.len().min(MAX_WAITING * columns - self.logits.len()));
            self.logits.extend_from_slice(now);
            if head.columns.is_bio {
                self.extend_paths(head, now);
            } else if has_paths(head) {
                self.extend_io_paths(head, now);
            }
            if self.logits.len() == MAX_WAITING * columns {
                self.settle(simd, head, MAX_WAITING - LAG);
            }
            logits = later;
        }
    }

    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, head: &Head<'_>) {
        self.settle(simd, head, self.logits.len() / head.columns.len);
        self.close(head, 1.0);
    }

    #[inline(always)]
    fn extend_paths(&mut self, head: &Head<'_>, logits: &[f32]) {
        let (Columns { labels, tags, len, .. }, moves) = (head.columns, head.transitions);
        let mut at = self.paths.len();
        self.paths.resize(at + logits.len() / len * tags, 0.0);
        let mut in_span = self.paths[at - tags + 1..at].iter().copied().fold(MASKED, f32::max);
        for logits in logits.chunks_exact(len) {
            let (before, row) = self.paths[at - tags..at + tags].split_at_mut(tags);
            let joined = moves.boundary * log_sigmoid_of_minus(logits[tags]);
            let boundary = joined + moves.boundary * logits[tags];
            // Taking the best so far off every path keeps the numbers small over any length.
            let (outside, leaving, adjoining) = (before[0], in_span + boundary, in_span + moves.adjoin);
            let base = if outside > in_span { outside } else { in_span };
            self.from_span.push([leaving > outside, adjoining > outside]);
            row[0] = logits[0] + if leaving > outside { leaving } else { outside } - base;
            let begin = if adjoining > outside { adjoining } else { outside } + boundary + moves.begin - base;
            let stay = joined + moves.stay - base;
            in_span = MASKED;
            for b in 1..=labels {
                let i = b + labels;
                row[b] = logits[b] + begin;
                row[i] = logits[i] + stay + if before[b] > before[i] { before[b] } else { before[i] };
                let better = if row[b] > row[i] { row[b] } else { row[i] };
                in_span = if better > in_span { better } else { in_span };
            }
            at += tags;
        }
    }

    #[inline(always)]
    fn extend_io_paths(&mut self, head: &Head<'_>, logits: &[f32]) {
        let Columns { tags, len, .. } = head.columns;
        for logits in logits.chunks_exact(len) {
            let at = self.paths.len();
            self.paths.extend_from_slice(&logits[..tags]);
            let (before, row) = self.paths[at - tags..].split_at_mut(tags);
            let best = best_of(before);
            (0..tags).for_each(|tag| row[tag] += way_to(tag, before, best, head).1 - before[best]);
        }
    }

    /// Fills `tags` with the best path through all waiting tokens.
    #[inline(always)]
    fn trace(&mut self, head: &Head<'_>) {
        let Columns { labels, tags, len, .. } = head.columns;
        self.tags.clear();
        if !has_paths(head) {
            return self.tags.extend(self.logits.chunks_exact(len).map(|logits| best_of(&logits[..tags]) as u32));
        }
        self.tags.resize(self.logits.len() / len, 0);
        let mut tag = best_of(&self.paths[self.paths.len() - tags..]);
        if !head.columns.is_bio {
            for (chosen, before) in self.tags.iter_mut().zip(self.paths.chunks_exact(tags)).rev() {
                (*chosen, tag) = (tag as u32, way_to(tag, before, best_of(before), head).0);
            }
            return;
        }
        for (token, from_span) in self.from_span.iter().enumerate().rev() {
            self.tags[token] = tag as u32;
            let before = &self.paths[token * tags..][..tags];
            tag = match tag {
                _ if tag > labels && before[tag - labels] > before[tag] => tag - labels,
                _ if tag > labels => tag,
                _ if from_span[tag.min(1)] => 1 + best_of(&before[1..]),
                _ => 0,
            };
        }
    }

    /// Turns the first `count` waiting tokens into spans.
    #[inline(always)]
    fn settle<S: Simd>(&mut self, simd: S, head: &Head<'_>, count: usize) {
        self.trace(head);
        let Columns { labels, tags, len, .. } = head.columns;
        // The tag that continues label 0.
        let inside = tags - labels;
        // The logits of IO tags are distances, and their softmax is no probability.
        let unsure_from = self.unsure_from.filter(|_| head.columns.is_bio);
        for token in 0..count {
            let tag = self.tags[token] as usize;
            if tag == 0 && !self.open && !self.track_confidence && unsure_from.is_none() {
                continue;
            }
            let row = &mut self.logits[token * len..][..len];
            row[tags..].fill(MASKED);
            softmax(simd, row);
            let going_on = self.found.last().filter(|_| self.open).map(|span| inside + span.label as usize);
            let (chosen, stopped) = (row[tag], going_on.map_or(1.0, |tag| 1.0 - row[tag]));
            self.min_confidence = self.min_confidence.min(chosen);
            let at = self.settled + token as u32;
            if let Some(least) = unsure_from.filter(|least| 1.0 - row[0] >= *least) {
                self.unsure.extend(other_labels(&row[..tags], tag, least, at));
            }
            match self.found.last_mut() {
                Some(span) if going_on == Some(tag) => (span.end, span.score) = (at + 1, span.score * chosen),
                _ => {
                    self.close(head, stopped);
                    if tag > 0 {
                        let label = if tag > labels { tag - labels - 1 } else { tag - 1 } as u32;
                        self.found.push(TokenSpan { start: at, end: at + 1, label, score: chosen });
                        self.open = true;
                    }
                }
            }
        }
        self.settled += count as u32;
        self.logits.drain(..count * len);
        if has_paths(head) {
            self.paths.drain(..count * tags);
            self.from_span.drain(..count.min(self.from_span.len()));
        }
    }

    /// Ends the open span, if any. `stopped` is the probability that the next token does not continue it.
    fn close(&mut self, head: &Head<'_>, stopped: f32) {
        if let Some(span) = self.found.last_mut().filter(|_| std::mem::take(&mut self.open)) {
            let probability = (span.score * stopped).clamp(1e-6, 1.0 - 1e-6);
            let log_odds = head.transitions.slope * (probability / (1.0 - probability)).ln() + head.transitions.shift;
            span.score = 1.0 / (1.0 + (-log_odds).exp());
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::Method;
    use crate::table::OwnedHead;

    #[test]
    fn io_tags_take_the_best_of_all_paths() {
        let (mut random, mut decoder) = (fastrand::Rng::with_seed(1), Decoder::default());
        for round in 0..200 {
            let [begin, stay] = [[-1.2, 0.2], [0.0, 0.0]][round % 2];
            let head = OwnedHead { transitions: [begin, stay, 0.0, 0.0, 1.0, 0.0], ..OwnedHead::default() };
            let (head, mut found) = (head.view(Method::Prototype, 2), [0; 5]);
            let logits = Vec::from_iter((0..found.len() * head.columns.len).map(|_| 3.0 * random.f32()));
            decoder.start(&head, false);
            dispatch!(Level::new(), simd => { decoder.push(simd, &head, &logits); decoder.finish(simd, &head) });
            decoder.found.iter().for_each(|span| found[span.tokens()].fill(1 + span.label as usize));
            let score = |path: &[usize; 5]| -> f32 {
                let step = |at: usize| if at > 0 && path[at - 1] == path[at] { stay } else { begin };
                (0..5)
                    .map(|at| logits[at * head.columns.len + path[at]] + if path[at] > 0 { step(at) } else { 0.0 })
                    .sum()
            };
            let paths = (0..243_usize).map(|number| std::array::from_fn(|at| number / 3_usize.pow(at as u32) % 3));
            assert_eq!(paths.max_by(|a, b| score(a).total_cmp(&score(b))), Some(found));
        }
    }
}
