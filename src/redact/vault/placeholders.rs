//! Finding placeholders in a text, however a model or an encoder has written them.

use std::ops::Range;

use crate::text::{range_in, shifted};
use crate::util::pattern::pattern;

/// How a placeholder's brackets are escaped, and so its value must be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escaping {
    None,
    /// Only the opening bracket has a backslash, which may be text.
    Backslash,
    /// So many times over.
    Html(usize),
    Json,
    Percent,
}

pub(super) struct Placeholder {
    pub bytes: Range<usize>,
    /// In lower case, and without brackets or escapes.
    pub name: String,
    pub escaping: Escaping,
}

pub(super) fn placeholders(text: &[u8]) -> impl Iterator<Item = Placeholder> {
    let written = pattern!(
        r"(?i) ( \\? < | \\? & (?:amp;)? (?: lt | \#0*60 | \#x0*3c ); | \\u003c | %3c )
               ( [a-z] (?: [a-z\d] | \\? _ ){0,48} \\? _ \d{1,12} [a-z]{0,4} )
               ( \\? > | \\? & (?:amp;)? (?: gt | \#0*62 | \#x0*3e ); | \\u003e | %3e )"
    );
    written.captures_iter(text).map(|groups| {
        let (_, [open, name, close]) = groups.extract();
        let escaping = match open {
            b"\\<" if close == b">" && !name.contains(&b'\\') => Escaping::Backslash,
            [.., b'<'] => Escaping::None,
            [b'%', ..] => Escaping::Percent,
            [b'\\', b'u' | b'U', ..] => Escaping::Json,
            _ => Escaping::Html(open.iter().filter(|&&byte| byte == b';').count()),
        };
        let name =
            name.iter().filter(|&&byte| byte != b'\\').map(|byte| char::from(byte.to_ascii_lowercase())).collect();
        // A backslash before a reference is text.
        let bytes = groups.get_match().range();
        Placeholder { bytes: bytes.start + usize::from(open.starts_with(b"\\&"))..bytes.end, name, escaping }
    })
}

/// Adds what in `gap` would not come back as it is: what looks like a placeholder already, and bytes that are not UTF-8.
pub(crate) fn find_unrestorable(text: &[u8], gap: Range<usize>, found: &mut Vec<Range<usize>>) {
    found.extend(placeholders(&text[gap.clone()]).map(|one| shifted(one.bytes, gap.start)));
    found.extend(
        text[gap]
            .utf8_chunks()
            .map(|chunk| chunk.invalid())
            .filter(|bytes| !bytes.is_empty())
            .map(|bytes| range_in(text, bytes)),
    );
}
