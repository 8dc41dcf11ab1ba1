//! Markup and escapes in prose: Markdown's emphasis, plain HTML tags, character references, backslash escapes and colour
//! escapes. Whatever may hold a value, as a tag's attributes may, stays text.

use std::borrow::Cow;

use super::escapes::escape_len;
use crate::text::first_char;

/// How far emphasis may reach.
const MAX_EMPHASIS_BYTES: usize = 256;
const MAX_REFERENCE_BYTES: usize = 34;

pub(super) const INLINE_TAGS: [&str; 10] = ["a", "b", "code", "em", "font", "i", "mark", "span", "strong", "u"];
pub(super) const BLOCK_TAGS: [&str; 22] = [
    "blockquote",
    "br",
    "dd",
    "div",
    "dt",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "hr",
    "li",
    "ol",
    "p",
    "table",
    "tbody",
    "td",
    "th",
    "title",
    "tr",
    "ul",
];

/// The length of a piece of markup, and what it stands for.
type Piece<'a> = (usize, Cow<'a, str>);

#[inline(always)]
pub(crate) fn may_start(byte: u8) -> bool {
    matches!(byte, b'&' | b'\\' | b'<' | b'*' | b'_' | b'~' | b'`' | 0x1b)
}

/// Reads one text's markup, from its start to its end.
#[derive(Default)]
pub(crate) struct Markup {
    /// Where each emphasis that is open closes, and with how many marks.
    closers: Vec<(usize, usize)>,
    /// Where the Windows path under way ends. Its backslashes are no escapes.
    path_end: usize,
}

impl Markup {
    /// The markup that starts at `at`, if any does.
    pub fn read<'a>(&mut self, text: &'a [u8], at: usize) -> Option<Piece<'a>> {
        let rest = &text[at..];
        match rest[0] {
            b'&' => reference(rest),
            b'<' => tag(rest),
            b'\\' if at < self.path_end => None,
            b'\\' => escape(text, at).or_else(|| {
                self.path_end = at + rest.iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
                None
            }),
            b'*' | b'_' | b'~' | b'`' => self.emphasis(text, at).map(|len| (len, "".into())),
            _ => Some((escape_len(rest), "".into())).filter(|(len, _)| *len > 0),
        }
    }

    /// The length of a run of marks that opens emphasis and is closed on the same line, or that closes it.
    fn emphasis(&mut self, text: &[u8], at: usize) -> Option<usize> {
        self.closers.retain(|&(start, _)| start >= at);
        if let Some(&(_, len)) = self.closers.iter().find(|&&(start, _)| start == at) {
            return Some(len);
        }
        let mark = text[at];
        let len = text[at..].iter().take(4).take_while(|&&byte| byte == mark).count();
        let is_outside = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && c != char::from(mark) && c != '@');
        let is_inside = |byte: Option<&u8>| byte.is_some_and(|&byte| !byte.is_ascii_whitespace() && byte != mark);
        let before = text[at.saturating_sub(4)..at].utf8_chunks().last().and_then(|chunk| chunk.valid().chars().last());
        if len > 3 || (mark, len) == (b'~', 1) || !is_outside(before) || !is_inside(text.get(at + len)) {
            return None;
        }
        let mut places = (at + len + 1..text.len()).take(MAX_EMPHASIS_BYTES).take_while(|&end| text[end] != b'\n');
        let end = places.find(|&end| {
            text[end..].starts_with(&text[at..at + len])
                && is_inside(text.get(end - 1))
                && is_outside(first_char(&text[end + len..]).ok())
        })?;
        self.closers.push((end, len));
        Some(len)
    }
}

/// `&eacute;` or `&#233;`.
pub(super) fn reference(rest: &[u8]) -> Option<Piece<'_>> {
    let name = rest[1..].iter().take(MAX_REFERENCE_BYTES).position(|&c| !c.is_ascii_alphanumeric() && c != b'#')?;
    let written = str::from_utf8(&rest[..name + 2]).ok().filter(|written| written.ends_with(';'))?;
    let meaning = html_escape::decode_html_entities(written);
    (meaning != written).then_some((written.len(), meaning))
}

/// A tag with no attributes. That of a block or a cell becomes a tab, and so a cut.
fn tag(rest: &[u8]) -> Option<Piece<'_>> {
    let len = 1 + rest.iter().take(16).position(|&byte| byte == b'>')?;
    let inner = str::from_utf8(&rest[1..len - 1]).ok()?;
    let name = inner.trim_start_matches('/').trim_end_matches([' ', '/']);
    let is_among = |tags: &[&str]| tags.iter().any(|tag| tag.eq_ignore_ascii_case(name));
    is_among(&INLINE_TAGS).then_some("").or(is_among(&BLOCK_TAGS).then_some("\t")).map(|meaning| (len, meaning.into()))
}

/// `\n`, `\"` or `\u00e9`, as in text that was JSON; but not the `\n` of `C:\new` or of `CORP\nora`.
fn escape(text: &[u8], at: usize) -> Option<Piece<'static>> {
    let word = |end: usize| text[..end].iter().rev().take(16).take_while(|byte| byte.is_ascii_alphanumeric());
    let is_drive = || text[..at].ends_with(b":") && word(at - 1).count() == 1 && text[at - 2].is_ascii_alphabetic();
    let is_account = || {
        word(at).filter(|byte| byte.is_ascii_uppercase()).count() > 2
            && !word(at).any(u8::is_ascii_lowercase)
            && text.get(at + 2).is_some_and(u8::is_ascii_lowercase)
    };
    let meaning = match text.get(at + 1)? {
        b'u' => {
            let digits = text.get(at + 2..at + 6).filter(|digits| digits.iter().all(u8::is_ascii_hexdigit))?;
            let code = u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
            return Some((6, char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER).to_string().into()));
        }
        b'"' => "\"",
        b'/' => "/",
        _ if is_drive() || is_account() => return None,
        b'n' => "\n",
        b'r' => "\r",
        b't' => "\t",
        _ => return None,
    };
    Some((2, meaning.into()))
}
