//! Segmentation of a normalised document. No span of the tagger crosses a cut.

use std::ops::Range;

use super::sentences::sentence_end;
use crate::text::Languages;

/// No text is wrapped at fewer or more characters.
const WRAP_WIDTHS: Range<usize> = 20..133;
/// How many lines on each side show the width.
const NEAR_LINES: usize = 3;
/// A line that the next word would have taken to this share of the width, in percent, is full. Text that was set in
/// proportional type is that ragged.
const FULL_PERCENT: usize = 80;
/// Lines that reach this share of the widest among them, in percent, show a margin.
const EVEN_PERCENT: usize = 88;
/// A longer segment is cut at a space, and at twice the length anywhere.
const MAX_SEGMENT_BYTES: usize = 16 << 10;
/// So many spaces part columns.
const COLUMN_GAP: &[u8] = b"   ";
/// Stands for each byte of a wrapped line's end until the text is cut. It is white space, and no cut.
pub(super) const WRAPPED: &str = "\x0b";

struct Line {
    /// Without its indent, the marks that quote it, and its end.
    bytes: Range<usize>,
    /// In characters, from the margin.
    width: usize,
    quote_depth: usize,
}

/// Joins the lines of wrapped prose, and moves no byte.
pub(super) fn unwrap_lines(text: &mut String) {
    if memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none() {
        return;
    }
    let (mut start, mut lines) = (0, Vec::new());
    for line in text.split('\n').flat_map(split_at_lone_crs) {
        let whole = line.trim_end();
        let margin = &whole[..whole.len() - whole.trim_start_matches([' ', '\t', '>']).len()];
        let (width, quote_depth) = (whole.chars().count(), margin.matches('>').count());
        lines.push(Line { bytes: start + margin.len()..start + whole.len(), width, quote_depth });
        start += line.len() + 1;
    }
    for paragraph in lines.split(|line| line.bytes.is_empty()) {
        for at in 1..paragraph.len() {
            let (line, next) = (&paragraph[at - 1], &paragraph[at]);
            let near = &paragraph[(at - 1).saturating_sub(NEAR_LINES)..paragraph.len().min(at + NEAR_LINES)];
            if is_wrapped(text, line, next, near) {
                let gap = line.bytes.end..next.bytes.start;
                text.replace_range(gap.clone(), &WRAPPED.repeat(gap.len()));
            }
        }
    }
}

/// The lines of what lies between two LFs. The CRs at its end belong to the second.
fn split_at_lone_crs(stretch: &str) -> impl Iterator<Item = &str> {
    let last = stretch.trim_end_matches('\r').rfind('\r');
    let earlier = last.into_iter().flat_map(|at| stretch[..at].split('\r'));
    earlier.chain([&stretch[last.map_or(0, |at| at + 1)..]])
}

/// Whether `line` ends only because the first word of `next` did not fit.
fn is_wrapped(text: &str, line: &Line, next: &Line, near: &[Line]) -> bool {
    let words = |line: &Line| text[line.bytes.clone()].split(' ');
    // A long address cannot be wrapped, and says nothing of the width.
    let width = wrap_width(near.iter().filter(|line| words(line).nth(1).is_some()).map(|line| line.width));
    if !WRAP_WIDTHS.contains(&width) || line.quote_depth != next.quote_depth {
        return false;
    }
    let first = words(next).next().unwrap_or_default();
    let is_field = first.ends_with(':') && first.starts_with(char::is_uppercase);
    let is_item = marker_len(&text[next.bytes.clone()]) > 0 || is_number_of_item(first);
    let lower_case = |line| words(line).filter(|word| word.chars().all(char::is_lowercase) && !word.is_empty()).count();
    let is_prose = lower_case(line) > 0 && lower_case(line) + lower_case(next) > 1;
    let is_full = 100 * (line.width + 1 + first.chars().count()) > FULL_PERCENT * width;
    is_full && is_prose && !is_field && !is_item && !text[line.bytes.clone()].starts_with('#')
}

/// The width that some lines were wrapped at. Where the second to fourth widest agree, they show the margin, and the
/// widest may have run past it. Otherwise the widest is all that there is to go by.
fn wrap_width(mut widths: impl Iterator<Item = usize>) -> usize {
    let mut sorted: [_; 2 * NEAR_LINES + 1] = std::array::from_fn(|_| widths.next().unwrap_or(0));
    sorted.sort_unstable();
    let [.., fourth, _, second, first] = sorted;
    if 100 * fourth > EVEN_PERCENT * second { second } else { first }
}

/// `1.` or `12)`.
fn is_number_of_item(word: &str) -> bool {
    word.strip_suffix(['.', ')']).is_some_and(|digits| digits.len() < 3 && digits.parse::<u8>().is_ok())
}

/// The length of the bullet, or of the marks of a heading or a quote, that a line starts with.
fn marker_len(line: &str) -> usize {
    let rest = line.trim_start_matches(['#', '>']);
    let rest = if rest.len() < line.len() { rest } else { line.strip_prefix(is_bullet).unwrap_or(line) };
    if rest.starts_with(' ') { line.len() - rest.len() } else { 0 }
}

fn is_bullet(c: char) -> bool {
    matches!(c, '-' | '*' | '+' | '•' | '◦' | '‣' | '▪' | '●' | '·')
}

/// Fills `segments` from a text whose lines are [unwrapped](unwrap_lines).
pub(super) fn cut(text: &str, sentences: Option<Languages>, segments: &mut Vec<Range<usize>>) {
    segments.clear();
    let (bytes, mut start) = (text.as_bytes(), 0);
    let mut push = |range: Range<usize>| {
        let whole = text[range.clone()].trim_end();
        let is_line = range.start == 0 || matches!(bytes[range.start - 1], b'\n' | b'\r');
        let rest = whole.trim_start();
        let rest = if is_line { rest[marker_len(rest)..].trim_start() } else { rest };
        if !rest.is_empty() {
            segments.push(range.start + whole.len() - rest.len()..range.start + whole.len());
        }
    };
    for (at, c) in text.char_indices() {
        let next = at + c.len_utf8();
        let end = match c {
            _ if at < start => continue,
            _ if at - start >= MAX_SEGMENT_BYTES * if c.is_whitespace() { 1 } else { 2 } => at..at,
            '\n' | '\r' | '\t' | '|' | '\x0c' | '\u{85}' | '\u{2028}' | '\u{2029}' | '│' => at..next,
            ' ' if bytes[at..].starts_with(COLUMN_GAP) => at..next,
            '.' | '?' | '!' | '。' | '।' | '॥' | '؟' => {
                match sentences.and_then(|languages| sentence_end(text, start, at, languages)) {
                    Some(end) => end..end,
                    None => continue,
                }
            }
            _ => {
                let aside = at..at + aside_len(&text[at..]);
                if !aside.is_empty() {
                    push(start..at);
                    start = aside.end;
                    push(aside);
                }
                continue;
            }
        };
        push(start..end.start);
        start = end.end;
    }
    push(start..text.len());
}

/// The length of what `rest` starts with, if that is no part of the sentence around it: emoji, or an address in angle
/// brackets.
fn aside_len(rest: &str) -> usize {
    const MAX_ADDRESS_BYTES: usize = 256;
    if rest.starts_with('<') {
        let end = rest.bytes().take(MAX_ADDRESS_BYTES).position(|byte| byte == b'>' || byte.is_ascii_whitespace());
        let is_address = |&end: &usize| rest[end..].starts_with('>') && is_address(&rest[..end]);
        return end.filter(is_address).map_or(0, |end| end + 1);
    }
    let is_emoji =
        |c| matches!(c, '\u{2600}'..='\u{27BF}' | '\u{FE0F}' | '\u{1F000}'..='\u{1FAFF}') && !('♩'..='♯').contains(&c);
    rest.len() - rest.trim_start_matches(is_emoji).len()
}

/// Whether a word is a URL or an e-mail address, by its looks.
pub(crate) fn is_address(word: &str) -> bool {
    word.contains("://")
        || word.starts_with("www.")
        || word.split_once('@').is_some_and(|(name, host)| name.len() > 1 && host.contains('.'))
}
