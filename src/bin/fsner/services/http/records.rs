//! Splitting of a request's body into records. Records are told apart by brackets, quotes and line ends alone, and
//! judged one by one later, so that a bad one costs no other. No list of them is made: it could outgrow the body.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::choices::Choices;
use super::reply::ApiError;
use crate::io::json::{past_string, unescape};
use crate::output::Batch;

/// Many parsers stop at 128 levels, and would refuse the whole batch that holds a deeper record.
const MAX_DEPTH: usize = 100;
const TOO_DEEP: &str = "nested over 100 levels deep";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    /// The elements of a request's `texts`.
    Texts,
    /// The elements of an array.
    Array,
    /// Objects one after another, each on any number of lines.
    Objects,
    /// A record on each line.
    Lines,
}

pub struct Records {
    body: String,
    pub framing: Framing,
    pub choices: Choices,
    /// What has not been given out. It is empty, or starts with a record.
    rest: Range<usize>,
    unescaped: Vec<u8>,
}

impl Records {
    /// Of `{"texts": [...]}`.
    pub fn of_texts(body: String) -> Result<Self, ApiError> {
        let wrong = |cause: &str| ApiError::malformed(format!(r#"expected {{"texts": ["..."]}}, but {cause}"#));
        let json = &body[content(&body)];
        if !json.starts_with('{') {
            return Err(wrong("the body is no JSON object"));
        }
        if scan(json, Until::Closed).depth > MAX_DEPTH {
            return Err(wrong(&format!("the body is {TOO_DEEP}")));
        }
        let keys = serde_json::from_str::<BTreeMap<String, &RawValue>>(json);
        let mut keys = keys.map_err(|error| wrong(&format!("reading the body failed: {error}")))?;
        let texts = keys.remove("texts").ok_or_else(|| wrong("reading the body failed: missing field `texts`"))?.get();
        if !texts.starts_with('[') {
            return Err(wrong("`texts` is no array"));
        }
        let start = texts.as_ptr().addr() - body.as_ptr().addr();
        let elements = start + 1..start + texts.len() - 1;
        let choices = Choices::of(keys)?;
        Ok(Self { choices, ..Self::new(body, Framing::Texts, elements) })
    }

    /// Of a log shipper's batch, whatever its `Content-Type` says.
    pub fn of_batch(body: String) -> Result<Self, ApiError> {
        let whole = content(&body);
        let json = &body[whole.clone()];
        let (framing, rest) = match json.starts_with('[').then(|| scan(json, Until::Closed).end) {
            Some(Some(end)) if end == json.len() => (Framing::Array, whole.start + 1..whole.end - 1),
            // A first line such as `[INFO] ...` or `[{}]` is only a bad record.
            Some(end)
                if json[1..].trim_start().starts_with('{') && end.is_none_or(|end| json[..end].contains('\n')) =>
            {
                return Err(ApiError::malformed("the body starts as a JSON array, but does not end as that array"));
            }
            None if holds_only_objects(json) => (Framing::Objects, whole),
            _ => (Framing::Lines, whole),
        };
        let records = Self::new(body, framing, rest);
        // With no sound record at all, it is the sender's format that is wrong, and the sender must hear of it.
        let mut rest = records.rest.clone();
        let mut all = std::iter::from_fn(|| framing.cut(&records.body, &mut rest));
        if !records.is_empty() && !all.any(|(record, depth)| depth <= MAX_DEPTH && is_object(record)) {
            return Err(ApiError::malformed(format!(
                "expected JSON objects, in an array or one to a line, but each record is something else or {TOO_DEEP}"
            )));
        }
        Ok(records)
    }

    fn new(body: String, framing: Framing, mut rest: Range<usize>) -> Self {
        framing.skip_gap(&body, &mut rest);
        Self { body, framing, choices: Choices::default(), rest, unescaped: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// How many bytes have not been given out.
    pub fn bytes(&self) -> usize {
        self.rest.len()
    }

    /// Adds the next record to `batch`, if there is one.
    pub fn push_next(&mut self, batch: &mut Batch, has_field: bool) {
        let Some((record, depth)) = self.framing.cut(&self.body, &mut self.rest) else { return };
        match (self.framing, record.as_bytes()[0]) {
            (Framing::Texts, b'"') => {
                self.unescaped.clear();
                unescape(record, &mut self.unescaped);
                batch.push_text(&self.unescaped);
            }
            (Framing::Texts, first) if first != b'{' || !has_field => {
                batch.push_refused(record, "the text is not a string".into());
            }
            _ if depth > MAX_DEPTH => batch.push_refused(record, format!("the record is {TOO_DEEP}")),
            _ => batch.push(record.as_bytes()),
        }
    }
}

impl Framing {
    /// Takes the first record off `rest`, and gives its depth too.
    fn cut<'a>(self, body: &'a str, rest: &mut Range<usize>) -> Option<(&'a str, usize)> {
        let text = Some(&body[rest.clone()]).filter(|text| !text.is_empty())?;
        let Scanned { end, depth } = match self {
            Self::Texts | Self::Array => scan(text, Until::Comma),
            Self::Objects => scan(text, Until::Closed),
            Self::Lines => {
                let end = memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len());
                Scanned { end: Some(end), ..scan(&text[..end], Until::Closed) }
            }
        };
        let record = &text[..end.unwrap_or(text.len())];
        rest.start += record.len();
        self.skip_gap(body, rest);
        Some((record.trim_ascii_end(), depth))
    }

    fn skip_gap(self, body: &str, rest: &mut Range<usize>) {
        let is_gap = |byte: &u8| byte.is_ascii_whitespace() || *byte == b',' && self != Self::Lines;
        rest.start += body[rest.clone()].bytes().take_while(is_gap).count();
    }
}

/// The body without a byte-order mark and the white space around it.
fn content(body: &str) -> Range<usize> {
    let rest = body.strip_prefix('\u{FEFF}').unwrap_or(body).trim_ascii_start();
    let start = body.len() - rest.len();
    start..start + rest.trim_ascii_end().len()
}

fn is_object(record: &str) -> bool {
    record.starts_with('{') && serde_json::from_str::<IgnoredAny>(record).is_ok()
}

/// What spans lines must be sound, or two broken lines could swallow the good ones between them.
fn holds_only_objects(mut json: &str) -> bool {
    while json.starts_with('{') {
        let Some(end) = scan(json, Until::Closed).end else { return false };
        if json[..end].contains('\n') && !is_object(&json[..end]) {
            return false;
        }
        json = json[end..].trim_ascii_start();
    }
    json.is_empty()
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    /// Just past the bracket that closes the first one.
    Closed,
    /// At the first comma outside all brackets.
    Comma,
}

struct Scanned {
    /// `None` if the text ends first.
    end: Option<usize>,
    /// The most brackets that were open.
    depth: usize,
}

fn scan(text: &str, until: Until) -> Scanned {
    let bytes = text.as_bytes();
    let (mut at, mut open, mut depth) = (0, 0_usize, 0);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => at = past_string(bytes, at),
            b'{' | b'[' => {
                open += 1;
                depth = depth.max(open);
            }
            b'}' | b']' if open == 1 && until == Until::Closed => return Scanned { end: Some(at), depth },
            b'}' | b']' => open = open.saturating_sub(1),
            b',' if open == 0 && until == Until::Comma => return Scanned { end: Some(at - 1), depth },
            _ => {}
        }
    }
    Scanned { end: None, depth }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(records: Records) -> Vec<String> {
        let mut rest = records.rest.clone();
        std::iter::from_fn(|| records.framing.cut(&records.body, &mut rest)).map(|(record, _)| record.into()).collect()
    }

    #[test]
    fn batches_are_split_however_they_are_framed() {
        let (a, b) = (r#"{"m":"a,]\"}\\"}"#, r#"{"m":["é",{}]}"#);
        let cases = [
            (format!("\u{FEFF} [ {a} ,\n{b}, ]\r\n"), vec![a, b]),
            (format!("[{a},NaN,{{\"x\":nope}},7,{b}]"), vec![a, "NaN", "{\"x\":nope}", "7", b]),
            (format!("{a}\r\n\r\n{b}"), vec![a, b]),
            (format!("{a}{b}"), vec![a, b]),
            ("{\n  \"m\": 1\n}\n".into(), vec!["{\n  \"m\": 1\n}"]),
            (format!("[INFO] up\n{a}\n{{\"m\":\"cut\n,\n{b}"), vec!["[INFO] up", a, "{\"m\":\"cut", ",", b]),
            (format!("{{\"x\":{{\n{a}\n{b}\n}}}}"), vec!["{\"x\":{", a, b, "}}"]),
            (format!("[{{}}]\n{a}"), vec!["[{}]", a]),
            (" [ ] ".into(), vec![]),
            (String::new(), vec![]),
        ];
        for (body, expected) in cases {
            assert_eq!(split(Records::of_batch(body.clone()).unwrap()), expected, "{body}");
        }
    }

    #[test]
    fn any_body_is_refused_or_split_without_loss() {
        let pieces = ["[", "]", "{", "}", "\"", "\\", ",", "\n", " ", "é", ":", "{\"m\":\"x\"}", "{\"texts\":["];
        let mut random = fastrand::Rng::with_seed(7);
        let letters = |text: &str| text.matches(char::is_alphabetic).count();
        let mut taken = 0;
        for _ in 0..20_000 {
            let body: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let mut batch = Batch::default();
            if let Ok(mut records) = Records::of_texts(body.clone()) {
                while !records.is_empty() {
                    records.push_next(&mut batch, false);
                }
            }
            if let Ok(records) = Records::of_batch(body.clone()) {
                let records = split(records);
                assert!(records.iter().all(|record| !record.is_empty()), "{body}");
                assert_eq!(letters(&records.concat()), letters(&body), "{body}");
                taken += records.len();
            }
        }
        assert!(taken > 100, "{taken}");
    }
}
