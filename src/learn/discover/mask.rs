//! Masking what is plainly a value in a message, which leaves the wording that its kind of line shares.

use std::ops::Range;

use crate::patterns::Kind;
use crate::patterns::time::is_month_or_weekday;
use crate::syntax::brackets::find_closer;
use crate::syntax::pairs::{cef_header, key_at};

/// The bytes that stand for values in a mask: a word, what is inside quotes, a size with its unit, and words up to the next key.
pub(super) const WORD: u8 = 1;
pub(super) const QUOTED: u8 = 2;
pub(super) const SIZE: u8 = 3;
pub(super) const SPACED: u8 = 4;

/// What parts two words, beside blanks. A path or a URL may hold the second kind.
pub(super) const STRUCTURE: &str = "()[]{}<>\",;|";
pub(super) const NOT_IN_WORDS: &str = "=#'";

const SIZE_UNITS: [&[u8]; 10] = [b"B", b"kB", b"KB", b"MB", b"GB", b"TB", b"KiB", b"MiB", b"GiB", b"TiB"];

const ENDS_PATH: u8 = 1;
const ENDS_WORD: u8 = 2;
const DIGIT: u8 = 4;
const COLON: u8 = 8;
const SIGN: u8 = 16;

/// The flags above, for each byte.
static FLAGS: [u8; 256] = {
    let (mut flags, mut byte) = ([0; 256], 0);
    while byte < 256 {
        flags[byte] = match byte as u8 {
            ..=b' ' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'"' | b',' | b';' | b'|' => {
                ENDS_PATH | ENDS_WORD
            }
            b'=' | b'#' | b'\'' => ENDS_WORD,
            b'0'..=b'9' => DIGIT,
            b':' => COLON,
            b'/' | b'\\' | b'@' => SIGN,
            _ => 0,
        };
        byte += 1;
    }
    flags
};

pub(super) fn is_marker(byte: u8) -> bool {
    (WORD..=SPACED).contains(&byte)
}

pub(super) fn ends_word(byte: u8) -> bool {
    FLAGS[usize::from(byte)] & ENDS_WORD != 0
}

pub(super) fn is_path(word: &[u8]) -> bool {
    matches!(word, [b'/', _, ..] | [b'\\', b'\\', ..] | [_, b':', b'\\', ..])
        || word
            .iter()
            .take(13)
            .position(|&byte| byte == b'/')
            .is_some_and(|slash| matches!(word[slash.saturating_sub(1)..], [b':', b'/', b'/', ..]))
}

/// A message with a marker in place of each value, and where those values are. The buffers are reused.
#[derive(Default)]
pub(super) struct Mask {
    pub bytes: Vec<u8>,
    pub values: Vec<Range<usize>>,
}

/// Whether a value follows `before`, as it ends in a key and its sign.
fn ends_in_key(before: &[u8]) -> bool {
    matches!(before, [.., b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_', b'='] | [.., b'"', b':'] | [.., b'"', b':', b' '])
}

/// The same for the key of a structured line's message, whose words say what kind of line it is.
fn ends_in_message_key(before: &[u8]) -> bool {
    let name = &before[..before.iter().rposition(u8::is_ascii_alphanumeric).map_or(0, |last| last + 1)];
    let name = name.rsplit(|&byte| ends_word(byte)).next().unwrap_or_default();
    [&b"msg"[..], b"message", b"event"].iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// How much of `word` is a key and its colon, as in `memory:512`, or a colon alone.
#[inline]
fn key_len(word: &[u8]) -> usize {
    let name = word.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_').count();
    match &word[name..] {
        [b':', b':', ..] | [b':', b'/', b'/', ..] | [b':', b'\\', ..] => 0,
        [b':', rest @ ..] if name > 0 && rest.contains(&b':') && word[..name].iter().all(u8::is_ascii_hexdigit) => 0,
        [b':', ..] => name + 1,
        _ => 0,
    }
}

impl Mask {
    /// Appends the mask of the normalised `message`.
    #[inline]
    pub fn extend(&mut self, message: &[u8]) {
        let (cef, mut at, mut done) = (cef_header(message).map_or(usize::MAX, |header| header.end), 0, 0);
        while let Some(&byte) = message.get(at) {
            if byte == b' ' {
                at += 1 + wording_len(&message[at + 1..]) * usize::from(at < cef && !message[..at].ends_with(b":"));
                continue;
            }
            let (marker, value) = if at > cef && ends_in_key(&message[..at]) {
                let is_before_key =
                    |&blank: &usize| key_at(message, blank + 1).is_some_and(|(_, sign)| message[sign] == b'=');
                let mut blanks = memchr::memchr_iter(b' ', &message[at..]).map(|blank| at + blank);
                (SPACED, at..blanks.find(is_before_key).unwrap_or(message.len()))
            } else if byte == b'"' && ends_in_key(&message[..at]) && !ends_in_message_key(&message[..at]) {
                (QUOTED, at + 1..find_closer(message, at + 1, b'"'))
            } else if ends_word(byte) {
                at += 1;
                continue;
            } else {
                match read_word(message, at) {
                    (Some(marker), word) => (marker, word),
                    (None, word) => {
                        at = word.end;
                        continue;
                    }
                }
            };
            self.bytes.extend_from_slice(&message[done..value.start]);
            self.bytes.push(marker);
            (at, done) = (value.end + usize::from(marker == QUOTED), value.end);
            self.values.push(value);
        }
        self.bytes.extend_from_slice(&message[done..]);
    }
}

/// The length of the word in lower case that `text` starts with, if a blank follows and it is no value. Most words are such.
#[inline(always)]
fn wording_len(text: &[u8]) -> usize {
    match text.split_at(text.iter().take_while(|byte| byte.is_ascii_lowercase()).count()) {
        (b"true" | b"false" | b"null", _) => 0,
        (word, [b' ', ..]) => word.len(),
        _ => 0,
    }
}

/// The word that starts at byte `start`, and its marker if it is a value.
#[inline]
fn read_word(message: &[u8], start: usize) -> (Option<u8>, Range<usize>) {
    let (mut end, mut flags) = (start, 0);
    while let Some(own) = message.get(end).map(|&byte| FLAGS[usize::from(byte)]).filter(|own| own & ENDS_WORD == 0) {
        (end, flags) = (end + 1, flags | own);
    }
    if flags & COLON != 0
        && let len @ 1.. = key_len(&message[start..end.min(start + 256)])
    {
        return (None, start..start + len);
    }
    let is_path = flags & SIGN != 0 && is_path(&message[start..end]);
    if is_path {
        end += message[end..].iter().take_while(|&&byte| FLAGS[usize::from(byte)] & ENDS_PATH == 0).count();
    }
    let Some(last) = message[start..end].iter().rposition(|byte| !matches!(byte, b'.' | b':' | b'!' | b'?' | b'\''))
    else {
        return (None, start..end);
    };
    let (word, after) = message[start..].split_at(last + 1);
    let is_date =
        || word.len() == 3 && word[0].is_ascii_uppercase() && is_month_or_weekday(word) && is_date_next(after);
    let is_value = flags & DIGIT != 0
        || is_path
        || flags & SIGN != 0 && word.contains(&b'@') && word.contains(&b'.')
        || ends_in_key(&message[..start]) && !ends_in_message_key(&message[..start])
        || matches!(word, b"true" | b"false" | b"null")
        || is_date();
    let unit = after.strip_prefix(b" ").filter(|_| flags == DIGIT).and_then(|rest| {
        let unit = &rest[..rest.iter().take(4).take_while(|byte| byte.is_ascii_alphanumeric()).count()];
        (unit.ends_with(b"B") && SIZE_UNITS.contains(&unit) && Kind::Number.holds(word)).then_some(unit)
    });
    match unit {
        Some(unit) => (Some(SIZE), start..start + word.len() + 1 + unit.len()),
        None => (is_value.then_some(WORD), start..start + word.len()),
    }
}

/// Whether a day or a month follows.
fn is_date_next(after: &[u8]) -> bool {
    matches!(after, [b' ', b'0'..=b'9', ..]) || after.get(1..4).is_some_and(is_month_or_weekday)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_masked_and_wording_is_not() {
        for (message, expected) in [
            ("from 10.0.0.1:22: 11: Bye. tty=ssh a= mem:-2, May I", "from *: *: Bye. tty=* a= mem:*, May I"),
            ("GET /a?b=c (5.2 KB) aa:bb:01 to ida@x.org on Fri Jul 1", "GET * (*) * to * on * * *"),
            (r#"{"n":1,"u": "a b","msg":"job 7 done"}"#, r#"{"n":*,"u": "*","msg":"job * done"}"#),
            ("CEF:0|a|b|c|d|e|f|u=Ida Berg n=2", "CEF:*|a|b|c|d|e|f|u=* n=*"),
        ] {
            let mut mask = Mask::default();
            mask.extend(message.as_bytes());
            assert_eq!(
                String::from_iter(mask.bytes.iter().map(|&byte| if is_marker(byte) { '*' } else { byte.into() })),
                expected
            );
        }
    }
}
