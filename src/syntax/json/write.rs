//! Escaping of JSON strings. Unlike serde_json's, it also escapes what terminals and line splitters act on.

/// Printable ASCII with nothing to escape. It looks at several bytes at a time, and the last of those may overlap the others.
#[inline(always)]
pub fn is_plain(text: &[u8]) -> bool {
    if let Some(last) = text.last_chunk::<16>() {
        // With no early exit, the compiler makes vector code of this.
        let is_plain = |chunk: &[u8; 16]| chunk.iter().fold(true, |all, &byte| all & is_plain_byte(byte));
        return text.as_chunks().0.iter().all(is_plain) && is_plain(last);
    }
    const ONES: u64 = u64::MAX / 255;
    // A byte's top bit is set if it is special. A carry or a borrow reaches another byte only from one that is.
    let special = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        let is = |byte: u8| (word ^ (u64::from(byte) * ONES)).wrapping_sub(ONES);
        word | word.wrapping_add(ONES) | word.wrapping_sub(u64::from(b' ') * ONES) | is(b'"') | is(b'\\')
    };
    match text.last_chunk() {
        Some(last) => (special(last) | text.first_chunk().map_or(0, special)) & (0x80 * ONES) == 0,
        None => text.iter().all(|&byte| PLAIN_BYTES[usize::from(byte)]),
    }
}

static PLAIN_BYTES: [bool; 256] = {
    let (mut all, mut byte) = ([false; 256], 0);
    while byte < 256 {
        all[byte] = is_plain_byte(byte as u8);
        byte += 1;
    }
    all
};

#[inline]
const fn is_plain_byte(byte: u8) -> bool {
    (byte.wrapping_sub(b' ') <= b'~' - b' ') & (byte != b'"') & (byte != b'\\')
}

/// Appends `text` for the inside of a string. `plain` is what [`is_plain`] says of it, or of a text that holds it.
#[inline]
pub fn write_part(out: &mut Vec<u8>, text: &str, plain: bool) {
    if plain { out.extend_from_slice(text.as_bytes()) } else { write_escaped(out, text) }
}

/// Appends `text` as a string.
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    write_unquoted(out, text);
    out.push(b'"');
}

/// The same without the quotes.
#[inline]
pub fn write_unquoted(out: &mut Vec<u8>, text: &str) {
    write_part(out, text, is_plain(text.as_bytes()));
}

fn write_escaped(out: &mut Vec<u8>, text: &str) {
    write_replacing(
        out,
        text,
        |byte| !is_plain_byte(byte),
        |out, c| match c {
            '"' | '\\' => out.extend_from_slice(&[b'\\', c as u8]),
            '\n' => out.extend_from_slice(b"\\n"),
            '\r' => out.extend_from_slice(b"\\r"),
            '\t' => out.extend_from_slice(b"\\t"),
            _ => write_char(out, c),
        },
    );
}

/// Passes on text that is JSON already. A tab or CR can only be white space there, and other controls only in strings.
pub fn write_verbatim(out: &mut Vec<u8>, json: &str) {
    let is_special = |byte| !(b' '..=b'~').contains(&byte);
    write_replacing(out, json, is_special, |out, c| if c < ' ' { out.push(b' ') } else { write_char(out, c) });
}

/// Copies `text`, but hands `write` each character that begins with a special byte.
fn write_replacing(
    out: &mut Vec<u8>,
    mut text: &str,
    is_special: impl Fn(u8) -> bool,
    write: impl Fn(&mut Vec<u8>, char),
) {
    while let Some(at) = find_special(text.as_bytes(), &is_special) {
        out.extend_from_slice(&text.as_bytes()[..at]);
        let mut rest = text[at..].chars();
        rest.next().into_iter().for_each(|c| write(out, c));
        text = rest.as_str();
    }
    out.extend_from_slice(text.as_bytes());
}

/// Skips 16 ordinary bytes at a time, in vector code.
#[inline]
fn find_special(bytes: &[u8], is_special: impl Fn(u8) -> bool) -> Option<usize> {
    let is_ordinary = |chunk: &&[u8; 16]| !chunk.iter().fold(false, |any, &byte| any | is_special(byte));
    let skipped = 16 * bytes.as_chunks().0.iter().take_while(is_ordinary).count();
    bytes[skipped..].iter().position(|&byte| is_special(byte)).map(|at| skipped + at)
}

/// JSON allows DEL, the C1 controls and the Unicode line ends as they are, but terminals and line splitters act on
/// them.
#[inline]
fn write_char(out: &mut Vec<u8>, c: char) {
    if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
        out.extend_from_slice(b"\\u");
        out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[(c as usize >> shift) & 15]));
    } else {
        out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_special_character_is_escaped_at_any_offset() {
        for before in (0..50).map(|len| "a".repeat(len)) {
            let mut out = Vec::new();
            super::write_string(&mut out, &format!("{before}\"{before}é\u{85}{before}"));
            assert_eq!(out, format!(r#""{before}\"{before}é\u0085{before}""#).as_bytes());
        }
    }

    #[test]
    fn any_byte_in_any_place_decides_whether_a_text_is_plain() {
        for (len, byte) in (1..20).flat_map(|len| (0..=255).map(move |byte| (len, byte))) {
            for (at, filler) in (0..len).flat_map(|at| b" #]~".map(|filler| (at, filler))) {
                let mut text = vec![filler; len];
                text[at] = byte;
                assert_eq!(super::is_plain(&text), super::is_plain_byte(byte), "{text:?}");
            }
        }
    }
}
