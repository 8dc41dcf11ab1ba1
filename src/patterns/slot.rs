//! Matching of one slot: where a value that starts at a given byte may end.

use std::ops::Range;

use super::time::Timestamp;
use super::trie::Node;
use super::{Kind, Slot};
use crate::syntax::brackets::{find_closer, opener_of};

/// A value that breaks its slot's kind is looked for this far, and a name may then have this many words.
const MAX_MISMATCH_BYTES: usize = 512;
const MAX_MISMATCH_WORDS: usize = 4;

/// What may start at a byte, where a slot is to be read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Opening {
    Nothing,
    Value,
    /// A value, unless all of it is a word for none.
    ValueOrNone,
    /// Only an empty value.
    Empty,
    /// One that may be read in several ways.
    Any,
}

/// A slot without its label, ready to match.
pub(super) struct SlotMatcher {
    pub slot: Slot,
    /// The kind of the value's last piece, and the bytes at which a scan of that need not stop.
    kind: Kind,
    plain: [bool; 256],
    openings: [Opening; 256],
    may_be_empty: bool,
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
        let earlier = slot.kinds[..slot.kinds.len() - 1].iter();
        let pieces = earlier.map(|&kind| (kind, std::array::from_fn(|byte| kind.allows(byte as u8)))).collect();
        let may_be_empty = slot.nones.iter().any(String::is_empty);
        let mut this = Self { kind, plain, openings: [Opening::Any; 256], may_be_empty, pieces, closer, slot };
        this.openings = std::array::from_fn(|byte| this.opening_at(byte as u8));
        this
    }

    fn opening_at(&self, byte: u8) -> Opening {
        let is_allowed = self.pieces.first().map_or(&self.plain, |(_, allowed)| allowed)[usize::from(byte)]
            && self.slot.kinds[0].may_begin_with(byte);
        let may_wrap =
            byte == b'"' && self.slot.quotable || byte == b'[' && matches!(self.kind, Kind::Address | Kind::Name);
        let mut nones = self.slot.nones.iter().filter(|none| none.as_bytes().first() == Some(&byte)).peekable();
        let may_be_empty = self.may_be_empty && !byte.is_ascii_digit();
        match (is_allowed, nones.peek()) {
            _ if may_wrap || self.closer.is_some() && !is_allowed => Opening::Any,
            (true, _) if may_be_empty && !self.may_hold(byte) => Opening::Any,
            (true, None) => Opening::Value,
            (true, Some(_)) if self.pieces.is_empty() && !byte.is_ascii_digit() => {
                let are_whole = nones.all(|none| none.bytes().all(|byte| self.may_hold(byte)));
                if are_whole { Opening::ValueOrNone } else { Opening::Any }
            }
            (_, Some(_)) => Opening::Any,
            (false, None) if may_be_empty => Opening::Empty,
            (false, None) => Opening::Nothing,
        }
    }

    #[inline(always)]
    pub fn opening(&self, text: &[u8], start: usize) -> Opening {
        text.get(start).map_or(Opening::Any, |&first| self.openings[usize::from(first)])
    }

    /// Where the last piece of a value from `start` begins, and how far that may run. If there is none, the bytes looked at.
    #[inline(always)]
    fn scan(&self, text: &[u8], start: usize) -> Result<Range<usize>, usize> {
        let mut last = start;
        for (kind, allowed) in &self.pieces {
            let len = run_len(&text[last..text.len().min(last + 64)], allowed);
            if text.get(last + len) != Some(&b' ') || !kind.accepts(&text[last..last + len]) {
                return Err(last + len - start);
            }
            last += len + 1;
        }
        Ok(last..match self.closer {
            Some(closer) => find_closer(text, last, closer),
            None if self.kind == Kind::Text && self.slot.stops.is_empty() => text.len(),
            None => last + run_len(&text[last..], &self.plain),
        })
    }

    #[inline]
    fn is_none(&self, value: &[u8]) -> bool {
        self.slot.nones.iter().any(|none| none.len() == value.len() && none.bytes().eq(value.iter().copied()))
    }

    /// The one reading from `start`, of a slot that nothing follows which a value could hold. The `opening` is not
    /// [`Opening::Any`]. If there is no reading, the bytes looked at.
    #[inline(always)]
    pub fn read_whole(&self, text: &[u8], start: usize, opening: Opening) -> Result<Reading, usize> {
        match opening {
            Opening::Nothing => return Err(0),
            Opening::Empty => return Ok(Reading { value: start..start, end: start }),
            _ => {}
        }
        let last = self.scan(text, start)?;
        let end = last.end;
        if opening == Opening::ValueOrNone && self.is_none(&text[start..end]) {
            return Ok(Reading { value: start..start, end });
        }
        if self.kind.accepts(&text[last]) { Ok(Reading { value: start..end, end }) } else { Err(end - start) }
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
        let may_be_none = self.may_be_empty || self.opening(text, start) != Opening::Value;
        if may_be_none && text.get(start).is_none_or(|first| !first.is_ascii_digit()) {
            for none in self.slot.nones.iter().filter(|none| text[start..].iter().take(none.len()).eq(none.as_bytes()))
            {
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
        let Range { start: last, end: limit } = match self.scan(text, start) {
            Ok(last) => last,
            Err(len) => return looked + len,
        };
        looked += limit - start;
        let mut end = if early { last + 1 } else { limit };
        while end <= limit {
            end += next.distance_to_follower(&text[end..limit]);
            // Checking a typed value takes a pass over it, so a run that is none is given up soon.
            if next.goes_on(text, end)
                && !(self.kind.is_typed() && end - last > 128 && end < limit)
                && self.kind.accepts(&text[last..end])
                && !self.is_none(&text[start..end])
            {
                take(Reading { value: start..end, end });
            }
            end += 1;
        }
        looked
    }

    /// A value in quotes that the examples did not have, or an IPv6 address in brackets.
    #[inline]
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
