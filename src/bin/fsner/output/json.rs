//! How is an answer written as JSON? By hand, because at a million lines a second this is half of all the work.

use super::{Answer, Found, Offsets};

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub offsets: Offsets,
    /// Adds `"fields"`.
    pub values: bool,
}

impl Style {
    /// `{"text": ..., "spans": [...]}`
    #[inline]
    pub fn write_record(self, out: &mut Vec<u8>, answer: &Answer) {
        let plain = is_plain(answer.text);
        out.extend_from_slice(b"{\"text\":\"");
        write_part(out, answer.text, plain);
        out.extend_from_slice(b"\",");
        self.write_members(out, answer, plain);
    }

    /// The same without the text.
    pub fn write_findings(self, out: &mut Vec<u8>, answer: &Answer) {
        out.push(b'{');
        self.write_members(out, answer, is_plain(answer.text));
    }

    #[inline]
    fn write_members(self, out: &mut Vec<u8>, answer: &Answer, plain: bool) {
        let text = answer.text;
        let (mut counted_bytes, mut counted) = (0, 0);
        let mut offset = |at: usize| {
            // Only marks overlap, so only they ever step back.
            let from = std::mem::replace(&mut counted_bytes, at);
            let step = &text[from.min(at)..from.max(at)];
            let step = if self.offsets == Offsets::Utf16 { step.encode_utf16().count() } else { step.chars().count() };
            counted = if at < from { counted - step } else { counted + step };
            counted
        };
        let mut digits = itoa::Buffer::new();
        out.extend_from_slice(b"\"spans\":[");
        for (index, Found { shown, original, label, score, .. }) in answer.spans.iter().enumerate() {
            let (start, end) = match plain || self.offsets == Offsets::Bytes {
                true => (original.start, original.end),
                false => (offset(shown.start), offset(shown.end)),
            };
            if index > 0 {
                out.push(b',');
            }
            out.extend_from_slice(b"{\"start\":");
            write_number(out, start, &mut digits);
            out.extend_from_slice(b",\"end\":");
            write_number(out, end, &mut digits);
            out.extend_from_slice(b",\"label\":\"");
            write_unquoted(out, label);
            out.extend_from_slice(b"\",\"text\":\"");
            write_part(out, &text[shown.clone()], plain);
            match score {
                Some(score) => write_score(out, *score),
                None => out.extend_from_slice(b"\"}"),
            }
        }
        out.push(b']');
        if self.values {
            write_values(out, answer, plain);
        }
        write_exact(out, answer);
        write_doubts(out, answer);
        out.push(b'}');
    }
}

/// A table with no patterns says nothing of it.
#[inline]
pub fn write_exact(out: &mut Vec<u8>, answer: &Answer) {
    if let Some(exact) = answer.verdict.exact {
        out.extend_from_slice(if exact { b",\"exact\":true" } else { b",\"exact\":false" });
    }
}

/// `"unfamiliar"` and `"error"`, where they hold.
#[inline]
pub fn write_doubts(out: &mut Vec<u8>, answer: &Answer) {
    if answer.verdict.unfamiliar {
        out.extend_from_slice(b",\"unfamiliar\":true");
    }
    if let Some(error) = &answer.error {
        out.extend_from_slice(b",\"error\":");
        write_string(out, error);
    }
}

/// Offsets of one or two digits are most of them, and need no call to `memcpy`.
#[inline]
fn write_number(out: &mut Vec<u8>, number: usize, digits: &mut itoa::Buffer) {
    match number {
        0..10 => out.push(b'0' + number as u8),
        10..100 => out.extend_from_slice(&[b'0' + number as u8 / 10, b'0' + number as u8 % 10]),
        _ => out.extend_from_slice(digits.format(number).as_bytes()),
    }
}

/// Closes a span's text, and the span, with its score to three places.
#[inline]
fn write_score(out: &mut Vec<u8>, score: f32) {
    let thousandths = ((score * 1000.0 + 0.5) as u32).min(1000);
    let digit = |unit: u32| b'0' + (thousandths / unit % 10) as u8;
    out.extend_from_slice(b"\",\"score\":");
    out.extend_from_slice(&[digit(1000), b'.', digit(100), digit(10), digit(1), b'}']);
}

/// `"fields": {"ip": ["10.2.3.4"]}`, with labels in order of their names, so that no list of them need be built.
fn write_values(out: &mut Vec<u8>, answer: &Answer, plain: bool) {
    out.extend_from_slice(b",\"fields\":{");
    let mut last = None;
    while let Some(label) = answer.spans.iter().map(|span| span.label).filter(|&label| Some(label) > last).min() {
        if last.replace(label).is_some() {
            out.push(b',');
        }
        write_string(out, label);
        out.push(b':');
        for (index, span) in answer.spans.iter().filter(|span| span.label == label).enumerate() {
            out.extend_from_slice(if index == 0 { b"[\"" } else { b",\"" });
            write_part(out, &answer.text[span.shown.clone()], plain);
            out.push(b'"');
        }
        out.push(b']');
    }
    out.push(b'}');
}

/// Printable ASCII with nothing to escape. With no early exit, the compiler makes vector code of this.
#[inline]
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & is_plain_byte(byte))
}

#[inline]
fn is_plain_byte(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\')
}

#[inline]
fn write_part(out: &mut Vec<u8>, text: &str, plain: bool) {
    if plain { out.extend_from_slice(text.as_bytes()) } else { write_escaped(out, text) }
}

pub fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    write_unquoted(out, text);
    out.push(b'"');
}

#[inline]
pub fn write_unquoted(out: &mut Vec<u8>, text: &str) {
    write_part(out, text, is_plain(text));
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
    if !json.bytes().fold(false, |any, byte| any | is_special(byte)) {
        return out.extend_from_slice(json.as_bytes());
    }
    write_replacing(out, json, is_special, |out, c| if c < ' ' { out.push(b' ') } else { write_char(out, c) });
}

/// Copies `text`, but hands `write` each character that begins with a special byte.
fn write_replacing(
    out: &mut Vec<u8>,
    mut text: &str,
    is_special: impl Fn(u8) -> bool,
    write: impl Fn(&mut Vec<u8>, char),
) {
    while let Some(at) = text.bytes().position(&is_special) {
        out.extend_from_slice(&text.as_bytes()[..at]);
        let mut rest = text[at..].chars();
        rest.next().into_iter().for_each(|c| write(out, c));
        text = rest.as_str();
    }
    out.extend_from_slice(text.as_bytes());
}

/// JSON allows DEL, the C1 controls and the Unicode line ends as they are, but terminals and line splitters act on them.
#[inline]
fn write_char(out: &mut Vec<u8>, c: char) {
    if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
        out.extend_from_slice(b"\\u");
        out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[(c as usize >> shift) & 15]));
    } else {
        out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
}
