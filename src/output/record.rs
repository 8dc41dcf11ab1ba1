//! The envelope of a JSON record: the object that came in, written back as it was spelt, with one key added.

use std::sync::Once;

use super::{Answer, Content, JsonStyle, SpanWriter};
use crate::syntax::json::{self, Located};

/// The field to tag, and the key for what we add.
pub(super) struct Field {
    pub name: String,
    pub into: String,
}

/// An input line that is a JSON object.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(super) line: &'a str,
    pub(super) located: &'a Located,
    /// If the field is an array, the answer for each of its strings.
    pub(super) items: Option<&'a [Answer<'a>]>,
}

fn write_array(out: &mut Vec<u8>, items: &[Answer], write: impl Fn(&mut Vec<u8>, &Answer)) {
    out.push(b'[');
    for (index, item) in items.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(out, item);
    }
    out.push(b']');
}

impl Field {
    /// A line that is no record gives an object that holds only what we add. So does one that could not be redacted.
    pub fn write(&self, out: &mut Vec<u8>, style: &dyn JsonStyle, record: Option<Record>, answer: &Answer) {
        let redacts = style.content() == Content::Redaction;
        let Some(record) = record.filter(|record| !redacts || answer.error.is_none() || record.items.is_some()) else {
            out.push(b'{');
            self.write_key(out);
            match style.content() {
                Content::Spans(_) => style.write_object(out, answer),
                Content::Fields => SpanWriter::default().write_object(out, answer),
                Content::Redaction if answer.error.is_some() => SpanWriter::default().write_findings(out, answer),
                Content::Redaction => style.write_object(out, answer),
            }
            return out.push(b'}');
        };
        let text = |out: &mut Vec<u8>| match record.items {
            Some(items) => write_array(out, items, |out, item| style.write_text(out, item)),
            None => style.write_text(out, answer),
        };
        record.write(out, self, redacts.then_some(&text), |out| match record.items {
            Some(items) => {
                out.extend_from_slice(b"{\"items\":");
                write_array(out, items, |out, item| style.write_findings(out, item));
                out.push(b'}');
            }
            None => style.write_findings(out, answer),
        });
    }

    fn write_key(&self, out: &mut Vec<u8>) {
        json::write_string(out, &self.into);
        out.push(b':');
    }
}

/// Writes a JSON value.
type WriteValue<'a> = &'a dyn Fn(&mut Vec<u8>);

impl Record<'_> {
    /// Writes the object as it came, but for the value that we add and, if one is given, a new value for the field.
    fn write(self, out: &mut Vec<u8>, field: &Field, rewrite: Option<WriteValue>, write_added: impl Fn(&mut Vec<u8>)) {
        let Self { line, located, .. } = self;
        let close = line.trim_end().len() - 1;
        let append = |out: &mut Vec<u8>| {
            if line[..close].trim() != "{" {
                out.push(b',');
            }
            field.write_key(out);
            write_added(out);
        };
        let added: (_, WriteValue) = match located.added.clone() {
            Some(old) => {
                static WARNED: Once = Once::new();
                WARNED
                    .call_once(|| log::warn!("the input's own {:?} key is replaced; --into names another", field.into));
                (old, &write_added)
            }
            None => (close..close, &append),
        };
        let value = located.field.clone().ok().or_else(|| located.list.as_ref().map(|(all, _)| all.clone()));
        let mut edits = [value.zip(rewrite), Some(added)];
        edits.sort_unstable_by_key(|edit| edit.as_ref().map(|(range, _)| range.start));
        let mut done = 0;
        for (range, write) in edits.into_iter().flatten() {
            json::write_verbatim(out, &line[done..range.start]);
            write(out);
            done = range.end;
        }
        json::write_verbatim(out, &line[done..=close]);
    }
}
