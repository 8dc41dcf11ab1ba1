//! The envelope of a JSON record: the object that came in, written back as it was spelt, with one key added.

use std::ops::Range;
use std::sync::Once;

use super::{Answer, Content, JsonStyle, SpanWriter};
use crate::syntax::json::{self, FieldError, Located};

/// The fields to tag, and the key for what we add.
pub(super) struct Field {
    pub names: Vec<String>,
    pub into: String,
    /// Whether the first name says what its value is, as `surname` does.
    pub is_telling: bool,
}

/// An input line that is a JSON object.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(super) line: &'a str,
    pub(super) located: &'a Located,
    /// If the field is an array, the answer for each of its strings.
    pub(super) items: Option<&'a [Answer<'a>]>,
}

impl Field {
    /// Locates the fields in `line`. If there is just one, and it is a string, `text` is set to its text.
    pub fn read(&self, line: &str, text: &mut Vec<u8>) -> Result<Located, FieldError> {
        match &*self.names {
            [name] if !name.contains('*') => json::read_field(line, name, &self.into, text),
            names => json::select(line, names, &self.into),
        }
    }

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
        let (values, answers) = (record.values(), record.items.unwrap_or(std::slice::from_ref(answer)));
        let rewritten = values.iter().zip(answers).filter(|_| redacts).filter_map(|(bytes, answer)| {
            let mut text = Vec::new();
            style.write_text(&mut text, answer);
            // A number in which nothing is hidden stays one.
            (text[1..text.len() - 1] != *record.line[bytes.clone()].as_bytes()).then(|| (bytes.clone(), text))
        });
        record.write(out, self, rewritten, |out| {
            let Some(items) = record.items else { return style.write_findings(out, answer) };
            out.push(b'{');
            if let Some(paths) = record.paths() {
                out.extend_from_slice(b"\"paths\":");
                json::write_verbatim(out, &serde_json::Value::from(paths).to_string());
                out.push(b',');
            }
            out.extend_from_slice(b"\"items\":[");
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                style.write_findings(out, item);
            }
            out.extend_from_slice(b"]}");
        });
    }

    fn write_key(&self, out: &mut Vec<u8>) {
        json::write_string(out, &self.into);
        out.push(b':');
    }
}

impl<'a> Record<'a> {
    /// The answer for each value, if the record has a list of them.
    pub fn items(&self) -> Option<&'a [Answer<'a>]> {
        self.items
    }

    /// The path of each item, if several fields were asked for.
    pub fn paths(&self) -> Option<&'a [String]> {
        self.located.paths.as_deref()
    }

    /// Where the tagged values are written.
    fn values(&self) -> &'a [Range<usize>] {
        match self.located {
            Located { list: Some(values), .. } => values,
            Located { field, .. } => field.as_ref().map_or(&[], std::slice::from_ref),
        }
    }

    /// Writes the object as it came, but for the value that we add and for those that are `rewritten`, which are in order.
    fn write(
        self,
        out: &mut Vec<u8>,
        field: &Field,
        rewritten: impl Iterator<Item = (Range<usize>, Vec<u8>)>,
        write_added: impl Fn(&mut Vec<u8>),
    ) {
        let (Self { line, located, .. }, mut rewritten, mut done) = (self, rewritten.peekable(), 0);
        let close = line.trim_end().len() - 1;
        let mut write_to = |out: &mut Vec<u8>, skipped: Range<usize>| {
            while let Some((bytes, text)) = rewritten.next_if(|(bytes, _)| bytes.start < skipped.start) {
                json::write_verbatim(out, &line[std::mem::replace(&mut done, bytes.end)..bytes.start]);
                out.extend_from_slice(&text);
            }
            json::write_verbatim(out, &line[std::mem::replace(&mut done, skipped.end)..skipped.start]);
        };
        write_to(out, located.added.clone().unwrap_or(close..close));
        if located.added.is_some() {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| log::warn!("the input's own {:?} key is replaced; --into names another", field.into));
        } else {
            out.extend((line[..close].trim() != "{").then_some(b','));
            field.write_key(out);
        }
        write_added(out);
        write_to(out, close + 1..close + 1);
    }
}
