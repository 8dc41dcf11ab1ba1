//! Finding the header: the blank-separated fields at the start of a line that most examples share.

use std::collections::BTreeMap;

use super::line::{Class, Line, Piece};
use crate::patterns::Kind;

/// The share of the examples that may lack one of a header's fields, and so have no header.
const OUTLIER_PERCENT: usize = 15;
/// A line's own header has its time among so many fields, and its tag within so many more.
const TIME_FIELDS: usize = 5;
const TAG_FIELDS: usize = 3;

fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(item, _)| item)
}

/// The punctuation that ends a field, if it is of the kind that ends a header.
fn terminator(field: Piece) -> Option<u8> {
    match field.tokens.last()?.class {
        Class::Punctuation(byte @ (b':' | b']' | b'|' | b'-' | b'>' | b')')) => Some(byte),
        _ => None,
    }
}

/// An address with a short port looks like one too.
fn is_time(field: &str) -> bool {
    Kind::Time.holds(field.as_bytes())
        && !field.split(':').next().is_some_and(|start| Kind::Address.holds(start.as_bytes()))
}

/// What kind of token a line starts with.
fn opening(line: &Line) -> Option<[u32; 2]> {
    Some(match line.tokens.first()?.class {
        Class::Mark(label) => [0, label],
        Class::Value | Class::Word => [1, 0],
        Class::Punctuation(byte) => [2, byte.into()],
    })
}

/// For each of `lines`, the byte at which its header ends, if it has one. Lines from several senders may share no layout, and
/// then each is looked at by itself.
pub(super) fn find(lines: &[Line]) -> Vec<Option<usize>> {
    let fields: Vec<Vec<Piece>> = lines.iter().map(|line| line.whole().split(line.whole().delimiters(b' '))).collect();
    let ends = shared(lines, &fields);
    let tagged = Vec::from_iter(fields.iter().map(|fields| end_of_tag(fields)));
    if ends.iter().all(Option::is_none) && 2 * tagged.iter().flatten().count() > lines.len() { tagged } else { ends }
}

/// The end of a header such as syslog's: a time, perhaps a host, and a tag with its colon. A message's code may follow.
fn end_of_tag(fields: &[Piece]) -> Option<usize> {
    let has_clock = |field: &Piece| {
        field
            .text()
            .as_bytes()
            .windows(5)
            .any(|five| matches!(five, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9', b':']))
    };
    let time = fields.iter().take(TIME_FIELDS).position(has_clock)?;
    let ends_in_colon = |at: &usize| fields.get(*at).is_some_and(|&field| terminator(field) == Some(b':'));
    let has_digit = |at: &usize| fields[*at].text().contains(|c: char| c.is_ascii_digit());
    let tag = (time..=time + TAG_FIELDS).find(ends_in_colon)?;
    let last = (tag + 1..).take_while(|at| ends_in_colon(at) && has_digit(at)).last().unwrap_or(tag);
    // A plain word and a colon before a mark are its key.
    let is_key = !has_digit(&last) && fields.get(last + 1).is_some_and(|next| next.labels().next().is_some());
    fields[last].tokens.last().filter(|_| !is_key).map(|token| token.bytes.end)
}

/// The ends of the header that most `lines` share, which have these `fields`.
///
/// Fields are taken from the left while the examples agree on whether they are marked, and with what. The header ends
/// at the last of those that is marked, is a time, or ends in the same punctuation everywhere.
fn shared(lines: &[Line], fields: &[Vec<Piece>]) -> Vec<Option<usize>> {
    let usual = commonest(lines.iter().filter_map(opening));
    let mut members: Vec<usize> =
        (0..lines.len()).filter(|&at| usual.is_some() && opening(&lines[at]) == usual).collect();
    let (mut ends, mut is_strict, min) = (vec![None; lines.len()], false, members.len() * (100 - OUTLIER_PERCENT));
    for column in 0.. {
        let cells = Vec::from_iter(members.iter().filter_map(|&at| Some((at, *fields[at].get(column)?))));
        let label = commonest(cells.iter().flat_map(|(_, cell)| cell.labels()));
        let ending = commonest(cells.iter().filter_map(|(_, cell)| terminator(*cell)));
        let agreeing =
            |test: &dyn Fn(Piece) -> bool| Vec::from_iter(cells.iter().copied().filter(|(_, cell)| test(*cell)));
        let is_blank = |cell: Piece| cell.is_none() || !cell.text().contains(char::is_alphanumeric);
        let marked =
            agreeing(&|cell| label.is_some() && (cell.labels().any(|own| Some(own) == label) || is_blank(cell)));
        let terminated = agreeing(&|cell| {
            ending.is_some() && terminator(cell) == ending && (label.is_none() || ending == Some(b':'))
        });
        let unmarked = agreeing(&|cell| cell.labels().next().is_none());
        let (agreed, is_anchor) = if marked.len().max(terminated.len()) >= unmarked.len() {
            (if marked.len() >= terminated.len() { marked } else { terminated }, true)
        } else {
            let are_times = unmarked.iter().all(|(_, cell)| is_time(cell.text()));
            (unmarked, are_times)
        };
        let is_shared = if is_strict { agreed.len() == members.len() } else { 100 * agreed.len() >= min };
        // A row of columns is aligned at its own delimiters, whatever blanks its cells hold.
        let is_row = |cell: Piece| b"\t|,;".iter().any(|&byte| cell.delimiters(byte).count() >= 3);
        if !is_shared
            || 2 * agreed.len() <= lines.len()
            || 2 * agreed.iter().filter(|(_, cell)| is_row(*cell)).count() > agreed.len()
        {
            break;
        }
        members = agreed.iter().map(|(at, _)| *at).collect();
        // Where a value of any number of words ends is for the message's words to say.
        let blanks = |cell: Piece| cell.text().matches(' ').count();
        let is_open_ended = agreed.iter().any(|(_, cell)| {
            matches!(cell.tokens.last(), Some(last) if matches!(last.class, Class::Mark(_)))
                && blanks(*cell) != blanks(agreed[0].1)
        }) && members.iter().any(|&at| fields[at].len() > column + 1);
        if is_anchor && !is_open_ended {
            is_strict |= agreed.iter().all(|(_, cell)| terminator(*cell) == Some(b':'));
            ends.fill(None);
            agreed.iter().for_each(|(at, cell)| ends[*at] = cell.tokens.last().map(|last| last.bytes.end));
        }
    }
    ends
}
