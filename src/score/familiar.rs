//! Detection of unfamiliar (out-of-distribution) log lines. With its values replaced by their labels, most of a
//! familiar line's pairs of neighbouring tokens have been seen in the examples.

use std::collections::BTreeSet;
use std::ops::Range;

use super::TokenSpan;
use super::features::{mix, word_hash};
use crate::table::Index;
use crate::text::{Kind, Normalised};

/// Above this, a line is unfamiliar. Other systems' lines are nearly all unseen; a new value changes a few pairs.
const UNSEEN_PERCENT: u64 = 60;

/// Calls `visit` with the hash and weight of each pair that ends at token `from` or later. Words tell messages apart
/// far better than numbers and symbols do.
#[inline(always)]
fn pairs(text: Normalised<'_>, from: usize, spans: &[TokenSpan], mut visit: impl FnMut(u64, u32)) {
    let first = from.saturating_sub(1).min(spans.first().map_or(usize::MAX, |span| span.start as usize));
    let (mut at, mut previous, mut spans) = (first, 0, spans.iter().peekable());
    while at < text.len() {
        let (hash, weight, next) = match spans.next_if(|span| span.start as usize == at) {
            Some(span) => (mix(span.label.into(), 8), 1, span.end as usize),
            None => {
                let token = text.token(at);
                (word_hash(token), if token.kind == Kind::Word { 2 } else { 1 }, at + 1)
            }
        };
        if at >= from {
            visit(mix(previous, hash), weight);
        }
        (at, previous) = (next, hash);
    }
}

/// The slots of an [`Index`] of the examples' pairs.
pub(crate) fn learn<'a>(examples: impl IntoIterator<Item = (Normalised<'a>, &'a [TokenSpan])>) -> Vec<u64> {
    let mut seen = BTreeSet::new();
    for (text, spans) in examples {
        pairs(text, 0, spans, |pair, _| _ = seen.insert(pair));
    }
    Index::build(&Vec::from_iter(seen.into_iter().take(crate::table::MAX_ROWS - 1)))
}

/// Whether any of a text's `lines`, which are runs of its tokens, is unfamiliar.
pub(crate) fn has_unfamiliar_line(
    seen: Index<'_>,
    text: Normalised<'_>,
    mut lines: impl Iterator<Item = Range<usize>>,
    spans: &[TokenSpan],
) -> bool {
    lines.any(|line| {
        let (start, end) = (line.start as u32, line.end as u32);
        let inside =
            spans[spans.partition_point(|span| span.start < start)..].iter().take_while(|span| span.start < end);
        let inside = inside.map(|span| TokenSpan { start: span.start - start, end: span.end - start, ..*span });
        is_unfamiliar(seen, text.slice(line), 0, &Vec::from_iter(inside))
    })
}

/// Judges the tokens from number `from` on.
pub(crate) fn is_unfamiliar(seen: Index<'_>, text: Normalised<'_>, from: usize, spans: &[TokenSpan]) -> bool {
    let (mut unseen, mut all) = (0u64, 0u64);
    pairs(text, from, spans, |pair, weight| {
        unseen += u64::from(weight) * u64::from(seen.row(pair) == 0);
        all += u64::from(weight);
    });
    unseen * 100 > all * UNSEEN_PERCENT
}
