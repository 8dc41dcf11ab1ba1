//! Conversion of tokens and tags to an example. IO, IOB1, BIO, BIOES and BILOU are read as conlleval reads them.

use std::ops::Range;

use crate::error::fail;
use crate::formats::{excerpt, offsets};
use crate::{Example, Mark, Result};

/// `None` is `O`.
pub(crate) type Tag<'a> = Option<(Place, &'a str)>;

/// Where in its mark a token stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Begin,
    Inside,
    End,
    Single,
}

fn split_prefix(tag: &str) -> Tag<'_> {
    let place = match tag.as_bytes() {
        [b'B', b'-' | b'_', _, ..] => Place::Begin,
        [b'I' | b'M', b'-' | b'_', _, ..] => Place::Inside,
        [b'E' | b'L', b'-' | b'_', _, ..] => Place::End,
        [b'S' | b'U', b'-' | b'_', _, ..] => Place::Single,
        _ => return None,
    };
    Some((place, &tag[2..]))
}

/// The label of a tag such as `B-person`.
pub(crate) fn prefixed_label(tag: &str) -> Option<&str> {
    split_prefix(tag).map(|(_, label)| label)
}

/// Whether this can hardly be anything but one tag. A label may hold a space, but `B-who O` is two tags.
pub(crate) fn is_tag(cell: &str) -> bool {
    let begins_as_one = |word: &str| word == "O" || split_prefix(word).is_some();
    begins_as_one(cell) && !cell.split([' ', ',']).skip(1).any(begins_as_one)
}

/// What people and scripts write in place of `O`. Beside tags such as `B-person`, it can mean nothing else.
pub(crate) fn stands_for_o(cell: &str) -> bool {
    matches!(cell, "0" | "o" | "_" | "-")
}

/// How a file spells its tags.
#[derive(Clone, Copy)]
pub(crate) struct Spelling<'a> {
    /// As `B-person`. Otherwise they are bare labels, read as IO.
    pub prefixed: bool,
    /// Whether some tag is spelt out, so that `0` is no tag's number.
    has_labels: bool,
    names: &'a [String],
}

impl<'a> Spelling<'a> {
    /// By the majority, since one bare label may well be `E-MAIL`, and one slip may lack its prefix.
    pub fn of<'t>(sample: impl Iterator<Item = &'t str>, names: &'a [String]) -> Self {
        let (mut prefixed, mut bare) = (0, 0);
        let mut vote = |tag: &str| match split_prefix(tag) {
            Some(_) => prefixed += 1,
            None => bare += usize::from(tag != "O" && !stands_for_o(tag) && offsets::index(tag).is_none()),
        };
        sample.for_each(&mut vote);
        names.iter().for_each(|name| vote(name));
        Self { prefixed: prefixed >= bare, has_labels: prefixed + bare > 0, names }
    }

    pub fn read<'t>(self, cell: &'t str) -> Result<Tag<'t>>
    where
        'a: 't,
    {
        let tag = match offsets::index(cell) {
            Some(number) if number < self.names.len() => self.names[number].trim(),
            _ if self.has_labels && stands_for_o(cell) => "O",
            None => cell,
            Some(_) if self.names.is_empty() => fail!(
                Examples,
                "the tag {cell} is a number, and the file does not say what it stands for; list the names in order, as \
                 in --tag-names O,B-PER,I-PER"
            ),
            Some(_) => fail!(Examples, "the tag {cell} has no name: --tag-names has {}, from 0", self.names.len()),
        };
        match split_prefix(tag) {
            _ if tag == "O" || tag == "o" => Ok(None),
            Some(tag) if self.prefixed => Ok(Some(tag)),
            _ if !self.prefixed && tag.contains(char::is_alphabetic) => Ok(Some((Place::Inside, tag))),
            _ => fail!(
                Examples,
                "{:?} is not a tag: expected O, or B, I, E, S, L or U, a hyphen and a label",
                excerpt(tag)
            ),
        }
    }
}

/// The text that tokens came from, as far as that can be known, and where each lies in it.
pub(crate) fn join(tokens: &[impl AsRef<str>]) -> (String, Vec<Range<usize>>) {
    let tokens = || tokens.iter().map(AsRef::as_ref);
    // Chinese corpora have a token for each character, Latin letters and digits included.
    let by_character = tokens().all(|token| token.chars().nth(1).is_none())
        && tokens().any(|token| token.starts_with(is_chinese_or_japanese));
    let mut text = String::new();
    let ranges = tokens().map(|token| {
        let touches =
            by_character || text.ends_with(is_chinese_or_japanese) || token.starts_with(is_chinese_or_japanese);
        if !(text.is_empty() || token.is_empty() || touches) {
            text.push(' ');
        }
        text.push_str(token);
        text.len() - token.len()..text.len()
    });
    let ranges = ranges.collect();
    (text, ranges)
}

/// These, with their punctuation, are written with no space at all, unlike Korean and Thai.
fn is_chinese_or_japanese(c: char) -> bool {
    let is_wide_punctuation = ('\u{FF00}'..'\u{FF66}').contains(&c) && !c.is_alphanumeric();
    is_wide_punctuation
        || matches!(u32::from(c), 0x2E80..=0x30FF | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0xFF66..=0xFF9F | 0x20000..=0x3FFFF)
}

/// `begins` is told the token at which each mark begins that follows none of its label, and whether its tag says so.
pub(crate) fn example(
    tokens: &[impl AsRef<str>],
    tags: &[Tag],
    mut begins: impl FnMut(usize, bool),
) -> Result<Example> {
    let (text, ranges) = join(tokens);
    let mut marks: Vec<Mark> = Vec::new();
    let mut previous: Tag = None;
    for (index, (range, &tag)) in ranges.into_iter().zip(tags).enumerate() {
        if let Some((place, label)) = tag {
            let is_open = matches!(previous, Some((Place::Begin | Place::Inside, open)) if open == label);
            let continues = matches!(place, Place::Inside | Place::End);
            match marks.last_mut() {
                Some(mark) if is_open && continues => mark.end = range.end,
                _ => marks.push(Mark { start: range.start, end: range.end, label: label.to_owned() }),
            }
            if !is_open {
                begins(index, !continues);
            }
        }
        previous = tag;
    }
    Example::new(text, marks)
}
