//! Typed fields as a style.

use super::{Answer, Content, JsonStyle, Style, spans};
use crate::fields::FieldWriter;
use crate::syntax::json::write_string;

impl Style for FieldWriter {
    #[inline]
    fn write(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        match answer.tagged {
            Some((text, spans)) if std::ptr::eq(text, answer.text.as_bytes()) => {
                return self.write_str(answer.text, spans, out);
            }
            Some((text, spans)) => return FieldWriter::write(self, text, spans, out),
            None => {}
        }
        out.extend_from_slice(b"{\"fsner\":{\"exact\":false,\"text\":");
        write_string(out, answer.text);
        spans::close(out, answer);
        out.push(b'}');
    }

    fn as_json(&self) -> Option<&dyn JsonStyle> {
        Some(self)
    }

    /// The name goes into our own object, which comes last.
    fn write_named(&self, out: &mut Vec<u8>, name: &str, written: &[u8]) {
        out.extend_from_slice(&written[..written.len() - b"}}\n".len()]);
        out.extend_from_slice(b",\"file\":");
        write_string(out, name);
        out.extend_from_slice(b"}}\n");
    }
}

impl JsonStyle for FieldWriter {
    fn write_object(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        Style::write(self, out, answer);
    }

    fn write_findings(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        if let Some((text, spans)) = answer.tagged {
            return self.write_flat(text, spans, out);
        }
        out.extend_from_slice(b"{\"exact\":false");
        spans::close(out, answer);
    }

    fn content(&self) -> Content {
        Content::Fields
    }
}
