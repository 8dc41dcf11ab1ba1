//! Redaction as a style. What could not be tagged is withheld, and a file's name is left out, as it may give away what the
//! text no longer does.

use super::{Answer, Content, JsonStyle, SpanWriter, Style, spans};
use crate::redact::Redactor;
use crate::syntax::json::{is_plain, write_unquoted};
use crate::{Result, Table};

fn write_redacted(redactor: &Redactor, out: &mut Vec<u8>, answer: &Answer) {
    match (answer.tagged, &answer.error) {
        (Some((text, spans)), _) if answer.is_withheld => redactor.clone().strict(true).write(text, spans, out),
        (Some((text, spans)), _) => redactor.write(text, spans, out),
        (None, Some(error)) => out.extend(format!("<error: {error}>").replace(char::is_control, " ").bytes()),
        (None, None) => out.extend_from_slice(b"<error: not tagged>"),
    }
}

/// The rest of an object that tells what was done.
fn write_members(redactor: &Redactor, out: &mut Vec<u8>, answer: &Answer) {
    let redacted = answer
        .tagged
        .map_or(0, |(text, spans)| if answer.is_withheld { 0 } else { redactor.hidden(text, spans).len() });
    out.extend_from_slice(b"\"redacted\":");
    out.extend_from_slice(itoa::Buffer::new().format(redacted).as_bytes());
    spans::close(out, answer);
}

impl Style for Redactor {
    fn write(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        write_redacted(self, out, answer);
    }

    fn as_json(&self) -> Option<&dyn JsonStyle> {
        Some(self)
    }

    fn check(&self, table: &Table) -> Result<()> {
        Redactor::check(self, table)
    }
}

impl JsonStyle for Redactor {
    fn write_object(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        if let Some(error) = &answer.error {
            return SpanWriter::default().write(out, &Answer::failed("", error.clone()));
        }
        out.extend_from_slice(b"{\"text\":");
        self.write_text(out, answer);
        out.push(b',');
        write_members(self, out, answer);
    }

    fn write_findings(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        out.push(b'{');
        write_members(self, out, answer);
    }

    fn write_text(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        out.push(b'"');
        let start = out.len();
        write_redacted(self, out, answer);
        if !is_plain(&out[start..]) {
            let text = out.split_off(start);
            write_unquoted(out, &String::from_utf8_lossy(&text));
        }
        out.push(b'"');
    }

    fn content(&self) -> Content {
        Content::Redaction
    }
}
