//! Matching of one slot: where a value that starts at a given byte may end.

use std::ops::Range;

use super::time::Timestamp;
use super::trie::Node;
use super::{Kind, Slot};
use crate::syntax::brackets::{find_closer, opener_of};

/// A value that breaks its slot's kind is looked for this far, and a name may then have this many words.
const MAX_MISMATCH_BYTES: usize = 512;
const MAX_MISMATCH_WORDS: usize = 4;

/// A slot without its label, ready to match.
pub(super) struct SlotMatcher {
    pub slot: Slot,
    /// The kind of the value's last piece, and the bytes at which a scan of that need not stop.
    kind: Kind,
    plain: [bool; 256],
    /// The bytes with which a word for no value, or a quote or bracket around one, may begin.
    special: [bool; 256],
    /// The bytes that each earlier piece may hold.
    pieces: Vec<(Kind, [bool; 256])>,
    /// The quote or closing bracket that ends free text.
    closer: Option<u8>,
}

/// One way to read a slot: the value, which is empty for none, and where the slot ends.
pub(super) struct Reading {
    pub value: Range<usize>,
    pub end: usize,
}

/// How many bytes at the start of `text` are `allowed`. Four at a time spare most of the checks for its end.
#[inline(always)]
fn run_len(text: &[u8], allowed: &[bool; 256]) -> usize {
    let is_allowed = |byte: &u8| allowed[usize::from(*byte)];
    let fours = 4 * text.as_chunks::<4>().0.iter().take_while(|four| four.iter().all(is_allowed)).count();
    fours + text[fours..].iter().take_while(|byte| is_allowed(byte)).count()
}

impl SlotMatcher {
    pub fn new(slot: Slot) -> Self {
        let (kind, stops) = (slot.kinds[slot.kinds.len() - 1], slot.stops.as_bytes());
        let plain = std::array::from_fn(|byte| kind.allows(byte as u8) && !stops.contains(&(byte as u8)));
        let closer = stops.first().copied().filter(|&stop| kind == Kind::Text && opener_of(stop).is_some());
        let begins_none =
            |byte: u8| slot.nones.iter().any(|none| none.bytes().next().is_none_or(|first| first == byte));
        let special = std::array::from_fn(|byte| {
            b"\"[".contains(&(byte as u8)) || !(byte as u8).is_ascii_digit() && begins_none(byte as u8)
        });
        let earlier = slot.kinds[..slot.kinds.len() - 1].iter();
        let pieces = earlier.map(|&kind| (kind, std::array::from_fn(|byte| kind.allows(byte as u8)))).collect();
        Self { kind, plain, special, pieces, closer, slot }
    }

    /// Whether a value may hold `byte`, so that what follows the slot may begin before the scan stops.
    pub fn may_hold(&self, byte: u8) -> bool {
        self.plain[usize::from(byte)]
    }

    /// Hands `take` each reading from `start` after which a pattern goes on from `next`. With `early`, it may do so in the
    /// middle of what could be one value. Returns the bytes looked at.
    #[inline]
    pub fn read(&self, text: &[u8], start: usize, early: bool, next: &Node, mut take: impl FnMut(Reading)) -> usize {
        let mut looked = 0;
        if text.get(start).is_none_or(|&first| self.special[usize::from(first)]) {
            for none in self.slot.nones.iter().filter(|none| text[start..].starts_with(none.as_bytes())) {
                if next.goes_on(text, start + none.len()) {
                    take(Reading { value: start..start, end: start + none.len() });
                }
            }
            if let Some(reading) =
                self.unwrapped(text, start, &mut looked).filter(|reading| next.goes_on(text, reading.end))
            {
                take(reading);
                return looked;
            }
        }
        let mut last = start;
        for (kind, allowed) in &self.pieces {
            let len = run_len(&text[last..text.len().min(last + 64)], allowed);
            if text.get(last + len) != Some(&b' ') || !kind.accepts(&text[last..last + len]) {
                return looked + last + len - start;
            }
            last += len + 1;
        }
        let limit = match self.closer {
            Some(closer) => find_closer(text, last, closer),
            None if self.kind == Kind::Text && self.slot.stops.is_empty() => text.len(),
            None => last + run_len(&text[last..], &self.plain),
        };
        looked += limit - start;
        let is_none = |value: &[u8]| self.slot.nones.iter().any(|none| none.as_bytes() == value);
        for end in if early { last + 1 } else { limit }..limit + 1 {
            if next.goes_on(text, end) {
                // Checking a typed value takes a pass over it, so a run that is none is given up soon.
                if self.kind.is_typed() && end - last > 128 && end < limit {
                    continue;
                }
                if self.kind.accepts(&text[last..end]) && !is_none(&text[start..end]) {
                    take(Reading { value: start..end, end });
                }
            }
        }
        looked
    }

    /// A value in quotes that the examples did not have, or an IPv6 address in brackets.
    fn unwrapped(&self, text: &[u8], start: usize, looked: &mut usize) -> Option<Reading> {
        let (closer, kind) = match text.get(start)? {
            b'"' if self.slot.quotable => (b'"', self.slot.kind()),
            b'[' if matches!(self.kind, Kind::Address | Kind::Name) => (b']', Kind::Address),
            _ => return None,
        };
        let value = start + 1..find_closer(text, start + 1, closer);
        *looked += value.len();
        let fits = !kind.is_typed() || self.slot.kinds.len() > 1 || kind.holds(&text[value.clone()]);
        (value.end < text.len() && fits).then(|| Reading { end: value.end + 1, value })
    }

    /// Like [`Self::read`], for values that the slot's kind does not hold but the pattern's literals may mark out.
    /// `is_anchored` says whether more than a blank or the line's end follows there.
    pub fn read_mismatches(
        &self,
        text: &[u8],
        start: usize,
        goes_on: impl Fn(usize) -> bool,
        is_anchored: impl Fn(usize) -> bool,
        mut take: impl FnMut(Reading),
    ) -> usize {
        let (kind, pieces) = (self.slot.kind(), self.slot.kinds.len());
        let max_words = match kind {
            Kind::Time => pieces + 3,
            _ if self.slot.label.is_none() || kind.is_typed() => pieces,
            Kind::Word | Kind::Text => usize::MAX,
            _ => MAX_MISMATCH_WORDS,
        };
        let (mut words, mut end) = (1, start);
        while end < text.len().min(start + MAX_MISMATCH_BYTES) {
            words += usize::from(text[end] == b' ');
            end += 1;
            if words > max_words {
                break;
            }
            if goes_on(end) && text[end - 1] != b' ' && text[start] != b' ' {
                let value = &text[start..end];
                let plausible = match kind {
                    Kind::Time if self.slot.label.is_some() || words != pieces => Timestamp::parse(value).is_some(),
                    _ => words <= pieces || is_anchored(end),
                };
                if plausible {
                    take(Reading { value: start..end, end });
                }
            }
        }
        end - start
    }
}
