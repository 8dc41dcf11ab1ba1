//! Widening of a redacted span to the whole address, e-mail or hyphenated word that it touches: `mary-<user>` would
//! give Mary away.

use std::ops::Range;

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::find::without_possessive;
use crate::syntax::escapes::last_escape_end;

/// The most joiners in a row within one word, as in `xn--p1ai`. Three dots are an ellipsis.
const MAX_JOINERS: usize = 2;

/// An IPv6 address without `::` has seven colons and a MAC address five; a time with its year has three.
const ADDRESS_COLONS: usize = 5;

/// Widens sorted spans to what they must cover. Covers don't overlap, and each byte is looked at a few times at most.
///
/// Spans in one word become one cover, with the first one's label, unless they differ in label and only punctuation
/// parts them: `<user>@<host>`.
pub(super) fn covers<'a>(
    text: &str,
    spans: impl Iterator<Item = (Range<usize>, &'a str)>,
) -> impl Iterator<Item = (Range<usize>, &'a str)> {
    let mut spans = spans.peekable();
    // Where the last cover ended, and where the word that it was part of ends.
    let (mut floor, mut word_end) = (0, 0);
    std::iter::from_fn(move || {
        let (span, label) = spans.next()?;
        let start = if span.start < word_end {
            span.start
        } else {
            // The `32m` of a colour escape is no part of the word after it.
            widen(text, span.start, Side::Left, floor + last_escape_end(&text.as_bytes()[floor..span.start]))
        };
        let mut span_end = span.end;
        floor = loop {
            if span_end > word_end {
                word_end = widen(text, span_end, Side::Right, text.len());
            }
            let Some((next, next_label)) = spans.peek().filter(|(next, _)| next.start < word_end) else {
                // A name is the same name before `'s`.
                let bare = without_possessive(&text[..word_end]).map(str::len);
                break bare.filter(|&end| end >= span_end).unwrap_or(word_end);
            };
            if *next_label != label && !text[span_end..next.start].contains(is_word) {
                break span_end;
            }
            span_end = next.end;
            spans.next();
        };
        Some((start..floor, label))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

impl Side {
    fn opposite(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    /// The characters on this side of `at`, nearest first, each with the position beyond it.
    fn walk(self, text: &str, mut at: usize) -> impl Iterator<Item = (char, usize)> {
        std::iter::from_fn(move || {
            let c = if self == Self::Left { text[..at].chars().next_back() } else { text[at..].chars().next() }?;
            at = if self == Self::Left { at - c.len_utf8() } else { at + c.len_utf8() };
            Some((c, at))
        })
    }
}

/// Moves an edge outwards, up to `limit`, until it cuts no word and no address.
fn widen(text: &str, mut edge: usize, side: Side, limit: usize) -> usize {
    loop {
        edge = past_word(text, edge, side, limit);
        match past_address(text, edge, side, limit) {
            Some(further) => edge = further,
            None => return edge,
        }
    }
}

fn is_within(at: usize, side: Side, limit: usize) -> bool {
    if side == Side::Left { at >= limit } else { at <= limit }
}

fn past_word(text: &str, mut edge: usize, side: Side, limit: usize) -> usize {
    // A span that ends in a bracket or a quote is whole on that side.
    let inner = side.opposite().walk(text, edge).next();
    if !inner.is_some_and(|(c, _)| is_word(c) || is_joiner(c) || is_unspaced(c) || c == ':') {
        return edge;
    }
    let mut joiners = 0;
    for (c, beyond) in side.walk(text, edge).take_while(|&(_, beyond)| is_within(beyond, side, limit)) {
        if is_word(c) {
            (edge, joiners) = (beyond, 0);
        } else if is_joiner(c) && joiners < MAX_JOINERS {
            joiners += 1;
        } else {
            break;
        }
    }
    edge
}

/// A colon mostly parts things (`user:root`, `10.0.0.1:22`), and joins them only in IPv6 and MAC addresses.
fn past_address(text: &str, edge: usize, side: Side, limit: usize) -> Option<usize> {
    let (outer, outer_colons) = hex_groups(text, edge, side, limit);
    if outer == edge {
        return None;
    }
    // Enough of the inner side to count its colons, and no more, or a line of colons would take quadratic time.
    let reach = ADDRESS_COLONS * 5;
    let inner_limit = if side == Side::Left { edge + reach } else { edge.saturating_sub(reach) };
    let (inner, inner_colons) = hex_groups(text, edge, side.opposite(), inner_limit);
    let run = &text[inner.min(outer)..inner.max(outer)];
    (run.contains("::") || outer_colons + inner_colons >= ADDRESS_COLONS).then_some(outer)
}

/// How far colons and groups of up to four hex digits reach from `from`, and how many colons that takes in.
fn hex_groups(text: &str, from: usize, side: Side, limit: usize) -> (usize, usize) {
    let (mut reached, mut colons) = ((from, 0), 0);
    let (mut at, mut digits, mut after_colon) = (from, 0, false);
    for (c, beyond) in side.walk(text, from).take_while(|&(_, beyond)| is_within(beyond, side, limit)) {
        match c {
            ':' => {
                colons += 1;
                if after_colon {
                    reached = (beyond, colons);
                } else if digits > 0 {
                    reached = (at, colons - 1);
                }
                digits = 0;
            }
            _ if c.is_ascii_hexdigit() && digits < 4 => digits += 1,
            // The digits were the edge of a longer word, such as the `add` of `addr`.
            _ if is_word(c) => return reached,
            _ => break,
        }
        (at, after_colon) = (beyond, c == ':');
    }
    if digits > 0 { (at, colons) } else { reached }
}

/// U+FFFD counts, as it may stand for the `ö` of a name in Latin-1.
pub(super) fn is_word(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || c == '_';
    }
    (c.is_alphanumeric() || c.general_category_group() == GeneralCategoryGroup::Mark) && !is_unspaced(c)
        || c.general_category() == GeneralCategory::Format
        || c == char::REPLACEMENT_CHARACTER
}

fn is_joiner(c: char) -> bool {
    matches!(c, '.' | '-' | '@' | '+' | '%' | '\'' | '’' | '‐' | '‑')
}

/// In these scripts the next letter is as likely the next word, and widening would take the whole sentence.
fn is_unspaced(c: char) -> bool {
    c.is_alphanumeric() && crate::text::is_unspaced(c)
}
