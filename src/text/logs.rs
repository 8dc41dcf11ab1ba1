//! Tokenisation and normalisation of a run of letters and digits in a log line.
//!
//! Whatever changes from line to line without changing the line's meaning normalises to a placeholder, whatever its
//! length.

use std::ops::Range;

use super::{Gap, Kind, Tokens};

pub(crate) const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
pub(crate) const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Appends the tokens of `text[run]`, a whole run of letters and digits.
#[inline(always)]
pub(super) fn push_run(text: &[u8], mut run: Range<usize>, mut gap: Gap, tokens: &mut Tokens) {
    let before = if run.start > 0 { text[run.start - 1] } else { b' ' };
    if matches!(before, b'%' | b'\\' | b'#') {
        let escape = escape_len(before, &text[run.clone()]);
        if escape > 0 {
            let range = run.start..run.start + escape;
            let kind = if before == b'#' { Kind::Number } else { Kind::Word };
            tokens.push(kind, gap, range.clone(), if kind == Kind::Number { b"0" } else { &text[range] });
            run.start += escape;
        }
    }
    if is_hex(text, &run) {
        return tokens.push(Kind::Hex, gap, run, b"0");
    }
    while !run.is_empty() {
        let rest = &text[run.clone()];
        let len = if rest[0].is_ascii_digit() {
            let len = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            tokens.push(Kind::Number, gap, run.start..run.start + len, b"0");
            len
        } else {
            let len = rest.iter().take_while(|byte| !byte.is_ascii_digit()).count();
            let (kind, normalised) = normalise_word(&rest[..len]);
            tokens.push(kind, gap, run.start..run.start + len, normalised);
            len
        };
        run.start += len;
        gap = Gap::None;
    }
}

/// How much of `run` belongs to an escape such as `%40`, `\n`, `\x1b` or rsyslog's `#012`, so that a value can start
/// right after it. Where it is no escape (`CORP\nancy`), the cut does no harm: a span may cover both parts.
fn escape_len(before: u8, run: &[u8]) -> usize {
    let hex = |range: Range<usize>| run.get(range).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    match (before, run) {
        (b'%', _) if hex(0..2) => 2,
        (b'#', [b'0', b'0'..=b'3', b'0'..=b'7', ..]) => 3,
        (b'\\', [b'x', ..]) if hex(1..3) => 3,
        (b'\\', [b'u', ..]) if hex(1..5) => 5,
        (b'\\', [b'n' | b'r' | b't', ..]) => 1,
        _ => 0,
    }
}

/// Whether the run is a hex string, as against a number, a word, or a quantity such as `512B` or `7d`.
#[inline(always)]
fn is_hex(text: &[u8], run: &Range<usize>) -> bool {
    let bytes = &text[run.clone()];
    if let [b'0', b'x' | b'X', digits @ ..] = bytes {
        return !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit);
    }
    if !bytes.iter().all(u8::is_ascii_hexdigit) {
        return false;
    }
    let letters = bytes.iter().filter(|byte| !byte.is_ascii_digit()).count();
    // A group of a MAC address, IPv6 address or UUID can be all letters, or look like a quantity.
    let is_group = || {
        // The neighbour on that side is a group too: it holds a digit next to the joint, or is as long and all hex.
        let is_neighbour = |side: &mut dyn Iterator<Item = &u8>| {
            if !matches!(side.next(), Some(b':' | b'-')) {
                return false;
            }
            let (mut len, mut hex, mut first) = (0, true, None);
            for byte in side.take(bytes.len() + 1).take_while(|byte| byte.is_ascii_alphanumeric()) {
                (len, hex, first) = (len + 1, hex && byte.is_ascii_hexdigit(), first.or(Some(byte)));
            }
            first.is_some_and(u8::is_ascii_digit) || hex && len == bytes.len()
        };
        matches!(bytes.len(), 2 | 4)
            && (is_neighbour(&mut text[..run.start].iter().rev()) || is_neighbour(&mut text[run.end..].iter()))
    };
    match (letters, bytes) {
        (0, _) => false,
        _ if letters == bytes.len() => letters >= 8 || is_group(),
        (1, [.., b'B' | b'b' | b'd' | b'C' | b'F']) if bytes.len() <= 5 => is_group(),
        _ => true,
    }
}

/// Months and weekdays normalise when capitalised, in full or cut to three letters. "may" and "sat" stay words.
#[inline(always)]
fn normalise_word(word: &[u8]) -> (Kind, &[u8]) {
    if (3..=9).contains(&word.len()) && word[0].is_ascii_uppercase() {
        let start = [word[0] | 0x20, word[1] | 0x20, word[2] | 0x20];
        let is = |name: &&str| {
            name.as_bytes()[..3] == start && (word.len() == 3 || word.eq_ignore_ascii_case(name.as_bytes()))
        };
        if MONTHS.iter().any(is) {
            return (Kind::Month, b"Jan");
        }
        if WEEKDAYS.iter().any(is) {
            return (Kind::Weekday, b"Mon");
        }
    }
    (Kind::Word, word)
}
