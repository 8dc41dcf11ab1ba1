//! The union of a text's spans and of what else was found in it, as pieces that do not overlap.

use crate::find::{Candidate, Finder};
use crate::text::RawSpan;

#[derive(Clone, Copy)]
struct Piece {
    whole: RawSpan,
    finder: Finder,
    /// Whether it holds a span, and not only other candidates.
    has_span: bool,
}

/// `spans`, and all of `others` that lies outside them and is not blank. Both are sorted, and so is the result.
///
/// What touches a span of its own label becomes a part of it: the rest of a name, beside the surname that a rule found.
/// Other words of one label that stand side by side become one piece.
pub(super) fn union(text: &[u8], spans: &[Candidate], others: impl Iterator<Item = Candidate>) -> Vec<Candidate> {
    let (pieces, mut joined) = (cut_apart(spans, others), Vec::<Piece>::new());
    for (at, &Piece { whole, finder, has_span }) in pieces.iter().enumerate() {
        let span_before = joined.last().is_some_and(|last| last.has_span && last.whole.end == whole.start);
        let span_after = pieces.get(at + 1).is_some_and(|next| next.has_span && next.whole.start == whole.end);
        let is_separator = span_before && span_after && whole.without_punctuation(text).is_none();
        if !has_span && (is_separator || text[whole.bytes()].trim_ascii().is_empty()) {
            continue;
        }
        let belongs = |last: &&mut Piece| match &text[last.whole.end as usize..whole.start as usize] {
            _ if last.whole.label != whole.label => false,
            [] => !(last.has_span && has_span),
            gap => gap == b" " && !last.has_span && !has_span,
        };
        match joined.last_mut().filter(belongs) {
            Some(last) => (last.whole.end, last.has_span) = (whole.end, last.has_span || has_span),
            None => joined.push(Piece { whole, finder, has_span }),
        }
    }
    let trimmed = |Piece { whole, finder, .. }| {
        let (bytes, is_span) = (
            &text[whole.bytes()],
            spans.binary_search_by_key(&(whole.start, whole.end), |one| (one.span.start, one.span.end)).is_ok(),
        );
        let start = whole.start + (bytes.len() - bytes.trim_ascii_start().len()) as u32;
        let span =
            if is_span { whole } else { RawSpan { start, end: start + bytes.trim_ascii().len() as u32, ..whole } };
        Candidate { span, finder, is_span }
    };
    joined.into_iter().map(trimmed).collect()
}

/// The spans, and the stretches of `others` that no span and no earlier one has, in order.
fn cut_apart(spans: &[Candidate], others: impl Iterator<Item = Candidate>) -> Vec<Piece> {
    let mut pieces =
        Vec::from_iter(spans.iter().map(|one| Piece { whole: one.span, finder: one.finder, has_span: true }));
    let (mut done, mut next) = (0, 0);
    for Candidate { span: other, finder, .. } in others {
        let mut start = other.start.max(done);
        while start < other.end {
            next += spans[next..].iter().take_while(|one| one.span.end <= start).count();
            let (end, resume) = spans.get(next).map_or((other.end, other.end), |one| (one.span.start, one.span.end));
            let whole = RawSpan { start, end: end.min(other.end), ..other };
            pieces.extend((whole.start < whole.end).then_some(Piece { whole, finder, has_span: false }));
            start = resume;
        }
        done = done.max(other.end);
    }
    pieces.sort_unstable_by_key(|piece| piece.whole.start);
    pieces
}
