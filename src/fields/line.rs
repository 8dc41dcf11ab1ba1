//! A line whose values are being written. It is cut into its parts only if one of them needs that.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::Table;
use crate::syntax::json;
use crate::syntax::numbers::is_json_number;
use crate::syntax::pairs::{KeyStyle, Spelling};
use crate::syntax::parts::{self, Keyed, Part, may_have_escapes};

pub(super) struct Line<'a> {
    pub bytes: &'a [u8],
    valid: Option<&'a str>,
    table: &'a Table,
    parts: OnceCell<Vec<Part>>,
}

impl<'a> Line<'a> {
    /// `valid` is the same as `bytes`, if they are known to be UTF-8.
    #[inline]
    pub fn new(bytes: &'a [u8], valid: Option<&'a str>, table: &'a Table) -> Self {
        Self { bytes, valid: valid.or_else(|| str::from_utf8(bytes).ok()), table, parts: OnceCell::new() }
    }

    fn parts(&self, keyed: Keyed) -> Vec<Part> {
        match self.table.parser() {
            Some(parser) => parser.parts_of(self.bytes, keyed),
            None => parts::parts_of(self.bytes, keyed, b"", |_| KeyStyle::default()),
        }
    }

    #[inline]
    fn text(&self, bytes: Range<usize>) -> Cow<'a, str> {
        let text = self.valid.and_then(|line| line.get(bytes.clone()));
        text.map_or_else(|| String::from_utf8_lossy(&self.bytes[bytes]), Cow::Borrowed)
    }

    /// The text of the `bytes`, if it stands for itself and needs no escapes in JSON.
    #[inline(always)]
    pub fn plain(&self, bytes: Range<usize>) -> Option<&'a str> {
        self.valid?.get(bytes).filter(|text| json::is_plain(text.as_bytes()) && *text != "null")
    }

    /// What the `bytes` stand for, with the escapes of their part resolved. JSON's `null` is no value.
    pub fn value(&self, bytes: Range<usize>) -> Option<Cow<'a, str>> {
        let text = self.text(bytes.clone());
        if text == "null" && self.bytes[..bytes.start].trim_ascii_end().ends_with(b"\":") {
            return None;
        }
        Some(if may_have_escapes(text.as_bytes()) { self.decoded(bytes, &text).into() } else { text })
    }

    #[cold]
    fn decoded(&self, bytes: Range<usize>, text: &str) -> String {
        let parts = self.parts.get_or_init(|| self.parts(Keyed::None));
        let part = parts
            .get(parts.partition_point(|part| part.bytes.end < bytes.end))
            .filter(|part| part.bytes.start <= bytes.start);
        part.map_or(Spelling::Bare, |part| part.spelling).decode(text).into_owned()
    }

    /// Appends an object of all pairs. A value is a string unless JSON has given it another type, and a key that comes again
    /// has a list.
    pub fn write_keys(&self, out: &mut Vec<u8>) {
        let (parts, mut by_key) = (self.parts(Keyed::Plain), BTreeMap::<&[u8], Vec<&Part>>::new());
        for part in &parts {
            part.key.split_last().into_iter().for_each(|(_, name)| by_key.entry(name).or_default().push(part));
        }
        out.push(b'{');
        for (number, (key, parts)) in by_key.into_iter().enumerate() {
            out.extend((number > 0).then_some(b','));
            json::write_string(out, &Spelling::JsonString.decode(&String::from_utf8_lossy(key)));
            out.extend_from_slice(if parts.len() > 1 { b":[" } else { b":" });
            for (number, part) in parts.iter().enumerate() {
                out.extend((number > 0).then_some(b','));
                let text = self.text(part.bytes.clone());
                let is_literal =
                    || matches!(&*text, "true" | "false") || is_json_number(&text, false) && !text.starts_with('+');
                match part.spelling {
                    Spelling::JsonLiteral if text.is_empty() => out.extend_from_slice(b"null"),
                    Spelling::JsonLiteral if is_literal() => out.extend_from_slice(text.as_bytes()),
                    spelling => json::write_string(out, &spelling.decode(&text)),
                }
            }
            out.extend((parts.len() > 1).then_some(b']'));
        }
        out.push(b'}');
    }
}
