//! The tokens of JSON that is known to be valid, each with its place. Nothing recurses, so any depth will do.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Token {
    Object,
    Array,
    /// The end of either.
    Close,
    Key,
    String,
    Number,
}

/// A key or a string includes its quotes. `true`, `false` and `null` are passed over. Of text that is only the start of
/// JSON, the brackets are still right.
pub(crate) fn tokens(json: &[u8]) -> impl Iterator<Item = (Token, Range<usize>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + json[at..].iter().position(|byte| b"{}[]\"-".contains(byte) || byte.is_ascii_digit())?;
        at = start + 1;
        let token = match json[start] {
            b'{' => Token::Object,
            b'[' => Token::Array,
            b'}' | b']' => Token::Close,
            b'"' => {
                at = past_string(json, at);
                if json[at..].trim_ascii_start().starts_with(b":") { Token::Key } else { Token::String }
            }
            _ => {
                at += json[at..].iter().take_while(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte)).count();
                Token::Number
            }
        };
        Some((token, start..at))
    })
}

/// Just past the quote that closes the string whose text starts at `at`, or else the end.
pub fn past_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    bytes.len()
}
