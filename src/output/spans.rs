//! Spans as JSON. It is written by hand, because at a million lines a second this is half of all the work.

use super::{Answer, Content, Found, JsonStyle, Style};
use crate::syntax::json::{is_plain, write_part, write_string, write_unquoted, write_verbatim};
use crate::{Example, Offsets};

/// The style `{"text": ..., "spans": [...]}`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpanWriter {
    offsets: Offsets,
    values: bool,
}

/// Appends an example as a JSON object, which [`ExampleReader`](crate::ExampleReader) reads.
pub fn write_example(out: &mut Vec<u8>, example: &Example) {
    let marks = example.marks().iter().map(|mark| (mark.start..mark.end, &*mark.label));
    let spans = Vec::from_iter(marks.map(|(at, label)| Found { shown: at.clone(), original: at, label, score: None }));
    SpanWriter::default().write(out, &Answer::untagged(example.text(), &spans));
    if !example.unchecked().is_empty() {
        out.pop();
        out.extend_from_slice(b",\"unchecked\":");
        write_verbatim(out, &serde_json::Value::from(example.unchecked()).to_string());
        out.push(b'}');
    }
}

impl Style for SpanWriter {
    #[inline]
    fn write(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        let plain = is_plain(answer.text.as_bytes());
        out.extend_from_slice(b"{\"text\":\"");
        write_part(out, answer.text, plain);
        out.extend_from_slice(b"\",");
        self.write_members(out, answer, plain);
    }

    fn as_json(&self) -> Option<&dyn JsonStyle> {
        Some(self)
    }

    /// The first piece of a long answer will do for `written`.
    fn write_named(&self, out: &mut Vec<u8>, name: &str, written: &[u8]) {
        out.extend_from_slice(b"{\"file\":");
        write_string(out, name);
        out.push(b',');
        out.extend_from_slice(&written[1..]);
    }
}

impl JsonStyle for SpanWriter {
    fn write_object(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        self.write(out, answer);
    }

    fn write_findings(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        out.push(b'{');
        self.write_members(out, answer, is_plain(answer.text.as_bytes()));
    }

    fn content(&self) -> Content {
        Content::Spans(self.offsets)
    }
}

impl SpanWriter {
    /// With offsets in the given unit.
    pub fn new(offsets: Offsets) -> Self {
        Self { offsets, values: false }
    }

    /// Whether to add the values by label: `"fields": {"ip": ["10.2.3.4"]}`.
    pub fn values(self, values: bool) -> Self {
        Self { values, ..self }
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
            if let Some(drain) = answer.drain {
                drain(out);
            }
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
        close(out, answer);
    }
}

/// Ends an object with `"exact"`, `"pattern"`, `"unfamiliar"` and `"error"`, where they apply.
#[inline]
pub(super) fn close(out: &mut Vec<u8>, answer: &Answer) {
    if let Some(exact) = answer.exact() {
        out.extend_from_slice(if exact { b",\"exact\":true" } else { b",\"exact\":false" });
    }
    if let Some(pattern) = answer.tagged.and_then(|(_, spans)| spans.pattern()) {
        out.extend_from_slice(b",\"pattern\":\"");
        out.extend_from_slice(pattern.as_bytes());
        out.push(b'"');
    }
    if answer.is_unfamiliar() {
        out.extend_from_slice(b",\"unfamiliar\":true");
    }
    if let Some(error) = &answer.error {
        out.extend_from_slice(b",\"error\":");
        write_string(out, &error.to_string());
    }
    out.push(b'}');
}

/// Offsets of one or two digits are most of them, and need no call to `memcpy`.
#[inline(always)]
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
    let mut end = *b"\",\"score\":1.000}";
    if thousandths < 1000 {
        end[10..15].copy_from_slice(&[b'0', b'.', digit(100), digit(10), digit(1)]);
    }
    out.extend_from_slice(&end);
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::output::answer;

    #[test]
    fn offsets_hold_for_any_bytes_in_each_unit() {
        let parts: [&[u8]; 12] = [
            b"a",
            b"0123456789",
            b"\"",
            b"\\",
            b"\0\r\x7F",
            b"\xFF",
            b"\xE2\x82 ",
            "é".as_bytes(),
            "İß".as_bytes(),
            "😀".as_bytes(),
            "\u{9B}".as_bytes(),
            "\u{2028}".as_bytes(),
        ];
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let (mut bytes, mut spans) = (Vec::new(), Vec::new());
            for _ in 0..rng.usize(..40) {
                let start = bytes.len();
                bytes.extend(parts[rng.usize(..parts.len())]);
                if rng.bool() {
                    spans.push(Found {
                        shown: start..bytes.len(),
                        original: start..bytes.len(),
                        label: "\"",
                        score: Some(1.0),
                    });
                }
            }
            let mut text = String::new();
            answer::mend(&bytes, &mut text, &mut spans);
            for offsets in [Offsets::Chars, Offsets::Bytes, Offsets::Utf16] {
                let mut out = Vec::new();
                let answer = Answer::untagged(&text, &spans);
                SpanWriter::new(offsets).write(&mut out, &answer);
                assert!(!str::from_utf8(&out).unwrap().contains(|c: char| c.is_control() || c == '\u{2028}'));
                let count = |end: usize| match offsets {
                    Offsets::Chars => String::from_utf8_lossy(&bytes[..end]).chars().count(),
                    Offsets::Utf16 => String::from_utf8_lossy(&bytes[..end]).encode_utf16().count(),
                    Offsets::Bytes => end,
                };
                let expected = spans.iter().map(|Found { original, .. }| {
                let text = String::from_utf8_lossy(&bytes[original.clone()]);
                json!({"start": count(original.start), "end": count(original.end), "label": "\"", "text": text, "score": 1.0})
            });
                let expected = json!({"text": String::from_utf8_lossy(&bytes), "spans": expected.collect::<Vec<_>>()});
                assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), expected);
            }
        }
    }
}
