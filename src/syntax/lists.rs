//! Lists such as `Source IP: 10.0.0.1, User Name: Ida Berg`, in which a separator lets keys and values hold blanks.

use super::pairs::is_key_byte;

/// What may part the items of a list.
pub(crate) const LIST_SEPARATORS: &[u8] = b",;|";
const MAX_KEY_WORDS: usize = 4;
const MAX_KEY_BYTES: usize = 64;

/// The offset of the colon after a key of one word or several that starts at `at`.
pub(crate) fn colon_of_key(text: &[u8], at: usize) -> Option<usize> {
    let rest = text.get(at..text.len().min(at + MAX_KEY_BYTES))?;
    let name = &rest[..rest.iter().take_while(|&&byte| is_key_byte(byte) || byte == b' ').count()];
    let is_name = name.first().is_some_and(|first| first.is_ascii_alphabetic() || !first.is_ascii())
        && !name.ends_with(b" ")
        && name.split(|&byte| byte == b' ').count() <= MAX_KEY_WORDS;
    (is_name && matches!(text[at + name.len()..], [b':'] | [b':', b' ', ..])).then_some(at + name.len())
}

/// Whether byte `at` comes just after the `separator`, or after that and a blank.
pub(crate) fn follows(separator: u8, text: &[u8], at: usize) -> bool {
    text[..at].strip_suffix(b" ").unwrap_or(&text[..at]).last() == Some(&separator)
}

/// Where the next item's key starts, if byte `at` is the `separator` before one.
pub(crate) fn key_after(separator: u8, text: &[u8], at: usize) -> Option<usize> {
    let start = at + 1 + usize::from(text.get(at + 1) == Some(&b' '));
    (text.get(at) == Some(&separator) && colon_of_key(text, start).is_some()).then_some(start)
}
