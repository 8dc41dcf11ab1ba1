//! Writing text in an encoding other than UTF-8, and telling a binary file from text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How much of a file's start is looked at.
const HEAD_BYTES: usize = 4096;

/// `text`, which is UTF-8, in `encoding`.
pub fn encode<'a>(encoding: &'static Encoding, text: &'a [u8]) -> Cow<'a, [u8]> {
    if encoding == UTF_8 {
        return text.into();
    }
    // The Encoding Standard has no encoder for UTF-16.
    match String::from_utf8_lossy(text) {
        text if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text => encoding.encode(&text).0.into_owned().into(),
    }
}

/// If a file that begins with `bytes` is no text: what it is, and what to do about it.
pub fn kind_of_binary(bytes: &[u8]) -> Option<&'static str> {
    // A log that was cut short while a program wrote to it begins with zeros.
    let head = &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..];
    let head = &head[..head.len().min(HEAD_BYTES)];
    let is_half_zeros = |start: &[u8; 16]| start.chunks(2).all(|pair| (pair[0] == 0) != (pair[1] == 0));
    let is_control = |byte: &&u8| matches!(byte, 0..=6 | 0x0E..=0x1A | 0x1C..=0x1D);
    let controls = head.chunk_by(u8::eq).map(|same| &same[0]).filter(is_control).count();
    let is_utf8 = str::from_utf8(head).map_or_else(|error| error.error_len().is_none(), |_| true);
    Some(match bytes {
        [0x1F, 0x8B, 8, ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] | [0xFD, b'7', b'z', b'X', ..] => {
            "is compressed; unpack it into a pipe, as zcat does"
        }
        [b'P', b'K', 3, 4, ..] | [b'%', b'P', b'D', b'F', b'-', ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            "is an archive or a document; save it as text"
        }
        [0x89, b'P', b'N', b'G', ..] | [0xFF, 0xD8, 0xFF, ..] | [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => {
            "is an image, and no text"
        }
        [0x89, b'F', b'S', b'N', b'E', b'R', ..] => "is a table, and no text",
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => "is UTF-32; save it as UTF-8",
        _ if Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8) => return None,
        _ if bytes.first_chunk().is_some_and(is_half_zeros) => {
            "looks like UTF-16 with no byte-order mark; give --encoding utf-16le or utf-16be"
        }
        _ if controls >= 3 && controls * if is_utf8 { 8 } else { 50 } > head.len() => "is binary, and no text",
        _ if bytes.starts_with(b"SQLite format 3\0")
            || bytes.get(257..263).is_some_and(|tar| tar == b"ustar\0" || tar == b"ustar ") =>
        {
            "is binary, and no text"
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::kind_of_binary;

    #[test]
    fn noise_is_binary_and_damaged_text_is_not() {
        let mut rng = fastrand::Rng::with_seed(1);
        assert!((0..100).all(|_| kind_of_binary(&Vec::from_iter((0..300).map(|_| rng.u8(..)))).is_some()));
        for text in [
            &b"\0\0\0\0\0\0the log goes on"[..],
            b"caf\xE9 \x1b[1mbold\x1b[0m",
            b"35=D\x0149=SENDER01\x0156=TARGET01\x0134=21555\x01",
            b"",
        ] {
            assert_eq!(kind_of_binary(text), None, "{}", text.escape_ascii());
        }
    }
}
