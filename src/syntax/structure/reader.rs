//! The reading of one text into parts, and of the texts that those hold.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

use super::{Coding, Layout, MAX_DEPTH, Malformed, Part, Role, Structure, json, mail, rows, xml};
use crate::Syntax;
use crate::text::{as_str, range_in};
use crate::util::pattern::pattern;

/// A key is kept with at most so many of its last bytes.
const MAX_KEY_BYTES: usize = 96;

/// A range of the structure's keys.
pub(super) type Key = Range<usize>;

/// Adds the parts of `text`, which is the caller's or that of the part `parent`.
pub(super) struct Reader<'a> {
    structure: &'a mut Structure,
    pub text: &'a [u8],
    parent: Option<usize>,
    pub depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(structure: &'a mut Structure, text: &'a [u8]) -> Self {
        Self::within(structure, text, None)
    }

    pub fn within(structure: &'a mut Structure, text: &'a [u8], parent: Option<usize>) -> Self {
        let depth = std::iter::successors(parent, |&part| structure.parts[part].parent).count();
        Self { structure, text, parent, depth }
    }

    pub fn layout(&mut self, layout: &Layout) -> Result<(), Malformed> {
        match layout {
            Layout::Of(syntax) => return self.syntax(*syntax),
            Layout::Row(columns) => rows::read_row(self, columns, Role::Value),
            Layout::Header(columns) => rows::read_row(self, columns, Role::Header),
            Layout::Value(key, bytes) => {
                let key = self.key(&[key]);
                self.add(0..bytes.start, Coding::Plain, Role::Text, 0..0);
                self.value(bytes.clone(), Coding::Plain, Role::Value, key);
                self.add(bytes.end..self.text.len(), Coding::Plain, Role::Text, 0..0);
            }
        }
        Ok(())
    }

    pub fn syntax(&mut self, syntax: Syntax) -> Result<(), Malformed> {
        match syntax {
            Syntax::Text => self.structure.is_plain |= self.parent.is_none(),
            Syntax::Auto => self.structure.is_plain |= !json::read_blocks(self) && self.parent.is_none(),
            Syntax::Json => return json::read_all(self),
            Syntax::Csv | Syntax::Tsv => return rows::read_all(self, syntax),
            Syntax::Xml => return xml::read(self),
            Syntax::Mail => return mail::read(self),
        }
        Ok(())
    }

    /// The key of the part that this text is, if it is one.
    pub fn own_key(&self) -> Key {
        self.parent.map_or(0..0, |parent| self.structure.parts[parent].key.clone())
    }

    pub fn key_text(&self, key: Key) -> &str {
        &self.structure.keys[key]
    }

    /// Stores the key that these names make, with dots between them.
    pub fn key(&mut self, names: &[&str]) -> Key {
        let keys = &mut self.structure.keys;
        let start = keys.len();
        for name in names.iter().filter(|name| !name.is_empty()) {
            keys.extend([
                if keys.len() > start { "." } else { "" },
                &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_KEY_BYTES))..],
            ]);
        }
        start..keys.len()
    }

    /// The decoded text of a part.
    pub fn text_of(&self, part: usize) -> &[u8] {
        self.structure.text_of(Some(part), &[])
    }

    /// Adds a leaf, unless it would be blank. One that cannot be decoded is opaque.
    pub fn add(&mut self, bytes: Range<usize>, mut coding: Coding, mut role: Role, key: Key) -> Option<usize> {
        let (raw, Structure { parts, texts, edits, .. }) = (&self.text[bytes.clone()], &mut *self.structure);
        if raw.trim_ascii().is_empty() && role != Role::Continuation || raw.is_empty() {
            return None;
        }
        let (text, first_edit) = (texts.len(), edits.len());
        if !coding.decode(raw, role != Role::Attachment, texts, edits) {
            (coding, role) = (Coding::Plain, Role::Opaque);
            texts.extend_from_slice(raw);
        }
        let (text, edits) = (text..texts.len(), first_edit..edits.len());
        if let Some(parent) = self.parent.filter(|_| role != Role::Aside) {
            parts[parent].is_leaf = false;
        }
        parts.push(Part { parent: self.parent, bytes, coding, role, is_leaf: true, key, text, edits });
        Some(parts.len() - 1)
    }

    /// Adds a value, which may hold JSON or XML of its own.
    pub fn value(&mut self, bytes: Range<usize>, coding: Coding, role: Role, key: Key) -> Option<usize> {
        let part = self.add(bytes, coding, role, key)?;
        let text = self.text_of(part).trim_ascii();
        if text.starts_with(b"<") && text.ends_with(b">") && memchr::memmem::find(text, b"</").is_some() {
            self.descend(part, |inner| inner.syntax(Syntax::Xml));
        } else if !json::blocks(&as_str(text)).is_empty() {
            self.descend(part, |inner| inner.syntax(Syntax::Auto));
        }
        Some(part)
    }

    /// Has `read` add the parts of a part's text. If that is malformed, the part stays a leaf.
    pub fn descend(&mut self, part: usize, read: impl FnOnce(&mut Reader) -> Result<(), Malformed>) {
        if self.depth + 1 >= MAX_DEPTH {
            self.structure.parts[part].role = Role::Opaque;
        }
        if !self.structure.parts[part].is_read() {
            return;
        }
        let text = self.text_of(part).to_vec();
        let mut inner = Reader { structure: self.structure, text: &text, parent: Some(part), depth: self.depth + 1 };
        if read(&mut inner).is_err() {
            self.structure.parts.truncate(part + 1);
            self.structure.parts[part].is_leaf = true;
        }
    }

    /// Has `read` read this text, after decoding it from the charset with this `label`. Text that is UTF-8 already, because
    /// the caller has decoded it, is taken as that.
    pub fn decoded(
        &mut self,
        label: &[u8],
        read: impl FnOnce(&mut Reader) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let declared =
            Encoding::for_bom(self.text).map(|(marked, _)| marked).or(Encoding::for_label_no_replacement(label));
        let is_needed = |encoding: &&'static Encoding| {
            let has_shifts = !encoding.is_ascii_compatible() && memchr::memchr2(0, 0x1b, self.text).is_some();
            *encoding != UTF_8 && (has_shifts || str::from_utf8(self.text).is_err())
        };
        let key = self.own_key();
        match declared
            .filter(is_needed)
            .and_then(|charset| self.add(0..self.text.len(), Coding::Charset(charset), Role::Text, key))
        {
            Some(part) => self.descend(part, read),
            None => return read(self),
        }
        Ok(())
    }

    /// Adds each percent-encoded word once more, decoded. Within a query, so is each value by itself, as it may hold `&`.
    pub fn asides(&mut self) {
        for word in pattern!(r#"[^\s"'<>]* % [[:xdigit:]]{2} [^\s"'<>]*"#).find_iter(self.text) {
            for value in word.as_bytes().split(|&byte| byte == b'&' || byte == b'?') {
                if percent_encoding::percent_decode(value)
                    .decode_utf8()
                    .is_ok_and(|decoded| decoded.len() < value.len())
                    && let Some(part) = self.add(range_in(self.text, value), Coding::Percent, Role::Aside, 0..0)
                    && self.depth + 1 < MAX_DEPTH
                {
                    let text = self.text_of(part).to_vec();
                    Reader::within(self.structure, &text, Some(part)).asides();
                }
            }
        }
    }
}
