//! Failing closed: the words of a log line that no pattern or example vouches for, and letters that the encoder cannot read.

use std::ops::Range;

use super::cover::is_word;
use crate::find::keys::Subject;
use crate::find::survey::holding;
use crate::find::{Candidate, Finder};
use crate::patterns::{Match, Parse};
use crate::syntax::escapes::escape_len;
use crate::syntax::stamps::{header_of, is_level, stamp};
use crate::text::{lines_of, range_in, shifted};
use crate::util::pattern::pattern;
use crate::{SpansRef, Table};

/// A count or a port has at most so many digits. So has a run of numbers with only blanks between them, twice over.
const MAX_DIGITS: usize = 6;

/// The ranges in order, with those that overlap joined.
fn joined(mut all: Vec<Range<usize>>) -> Vec<Range<usize>> {
    all.sort_unstable_by_key(|range| range.start);
    all.dedup_by(|next, one| {
        let overlaps = next.start < one.end;
        one.end = if overlaps { one.end.max(next.end) } else { one.end };
        overlaps
    });
    all
}

/// What the user has said is to stay in `text`, by a list or a `never` rule. The ranges are in order, and apart.
pub(super) fn kept(text: &str, table: &Table) -> Vec<Range<usize>> {
    // A rule for `root` must not free a part of `rooted`.
    let is_whole = |bytes: &Range<usize>| {
        !text[..bytes.start].ends_with(char::is_alphanumeric) && !text[bytes.end..].starts_with(char::is_alphanumeric)
    };
    let mut kept = Vec::from_iter(table.freed(text).into_iter().filter(is_whole));
    table.lists().into_iter().for_each(|(lists, _)| lists.kept.find(text, |bytes, _| kept.push(bytes)));
    joined(kept)
}

/// What stays in a log line though the examples lack it: what a pattern has read, times, the program's name, colour escapes and
/// what is [`kept`]. Of a text of several lines, each that is exact stays. The ranges are in order, and apart.
pub(super) fn vouched(text: &str, spans: SpansRef<'_>) -> Vec<Range<usize>> {
    let mut all = kept(text, spans.table());
    if let Some(parser) = spans.table().parser().filter(|_| text.trim_end().contains('\n')) {
        let mut parse = Parse::default();
        all.extend(
            lines_of(text.as_bytes())
                .filter(|line| parser.parse(text[line.clone()].as_bytes(), &mut parse) == Match::Exact),
        );
    }
    let is_read = |one: &&Candidate| {
        // Adding a rule or a list must uncover nothing.
        one.span.score == 1.0
            && !matches!(one.finder, Finder::Rule | Finder::List)
            && text.get(one.span.bytes()).is_none_or(|value| value.split(' ').count() <= 3)
    };
    all.extend(spans.spans.iter().filter(is_read).map(|one| one.span.bytes()));
    all.extend(stamp().find_iter(text.as_bytes()).map(|found| found.range()));
    all.extend(memchr::memchr_iter(0x1b, text.as_bytes()).map(|at| at..at + escape_len(&text.as_bytes()[at..])));
    for line in lines_of(text.as_bytes()) {
        let program = header_of(&text[line.clone()]).and_then(|header| header.host.and(header.program));
        all.extend(program.map(|program| shifted(program, line.start)));
    }
    joined(all)
}

/// Whether the number `word`, which follows `before`, is a port, a count, a version or a date.
fn is_harmless_number(word: &str, before: &str, after: &str) -> bool {
    let key = before.trim_end_matches([' ', '=', ':', '"', '\'', '#']);
    let key = &key[key.ceil_char_boundary(key.len().saturating_sub(32))..];
    let digits = |run: &str| run.bytes().filter(u8::is_ascii_digit).count();
    let is_group = |c: char| c.is_ascii_digit() || c == ' ';
    let (left, right) = (
        before.chars().rev().take(24).take_while(|&c| is_group(c)),
        after.chars().take(24).take_while(|&c| is_group(c)),
    );
    let grouped = digits(&left.chain(right).collect::<String>()) + digits(word);
    let number = pattern!(
        r"^ (?: \d+ (?: \. \d+ )? [a-zA-Z]{0,3} | v? \d{1,4} \. \d{1,3} \. \d{1,5} | (?:19|20)\d\d - \d\d - \d\d ) $"
    );
    match Subject::of(key.rsplit([' ', '"', ',', '{']).next().unwrap_or(key)) {
        _ if !number.is_match(word.as_bytes()) => false,
        Some(Subject::Measure | Subject::Version) => true,
        Some(subject) if subject != Subject::Technical => false,
        _ => word.split(['.', '-']).all(|part| digits(part) <= MAX_DIGITS) && (grouped < 9 || grouped == digits(word)),
    }
}

/// Adds the words in `gap` that a log table's examples never show unmarked. One with joiners, such as `mary-ann`, goes whole.
pub(super) fn words(
    text: &str,
    gap: Range<usize>,
    vouched: &[Range<usize>],
    table: &Table,
    found: &mut Vec<Range<usize>>,
) {
    let is_joined = |c: char| is_word(c) || c.is_alphanumeric() || ".-@+%'’".contains(c);
    let mut start = gap.start;
    let inside = vouched[vouched.partition_point(|range| range.end <= gap.start)..]
        .iter()
        .take_while(|range| range.start < gap.end);
    for next in inside.cloned().chain(std::iter::once(gap.end..gap.end)) {
        let open = text.get(start..next.start.max(start)).unwrap_or_default();
        start = next.end.min(gap.end);
        for word in open
            .split(|c| !is_joined(c))
            .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && !is_word(c)))
            .filter(|word| !word.is_empty())
        {
            let bytes = range_in(text, word);
            let mut pieces = word.split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.is_empty());
            let is_known = match word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) {
                true => {
                    is_harmless_number(word, &text[..bytes.start], &text[bytes.end..])
                        || word.contains(char::is_alphabetic) && table.has_seen_unmarked(word)
                }
                false => is_level(word) || pieces.all(|piece| table.has_seen_unmarked(piece)),
            };
            found.extend((!is_known).then_some(bytes));
        }
    }
}

/// Adds the runs of letters in `gap` that the table cannot read, with the blanks and digits between them. A lone Greek letter is
/// a symbol.
pub(super) fn scripts(
    text: &str,
    gap: Range<usize>,
    kept: &[Range<usize>],
    table: &Table,
    found: &mut Vec<Range<usize>>,
) {
    let first = found.len();
    for (at, c) in text.get(gap.clone()).unwrap_or_default().char_indices().map(|(at, c)| (gap.start + at, c)) {
        let last = found[first..].last_mut();
        let is_part = !c.is_ascii()
            && (c.is_alphabetic() && !table.reads(c)
                || is_word(c) && !c.is_alphanumeric() && last.as_ref().is_some_and(|last| last.end == at));
        match last {
            _ if !is_part || holding(kept, |range| range, at).is_some() => {}
            Some(last) if matches!(&text[last.end..at], "" | " " | "-" | "・" | "ー") => last.end = at + c.len_utf8(),
            _ => found.push(at..at + c.len_utf8()),
        }
    }
    let is_symbol = |run: &mut Range<usize>| {
        run.len() == 2 && text[run.clone()].starts_with(|c| ('\u{370}'..'\u{400}').contains(&c))
    };
    found.extract_if(first.., is_symbol).for_each(drop);
}
