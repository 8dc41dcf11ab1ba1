//! The parts of an answer as JSON, redacted or not, for the services to put in envelopes of their own.

use super::{Answer, Offsets, Renderer, Style, fields, json};
use crate::io::json::write_string;

#[cfg_attr(not(all(feature = "serve", feature = "nats")), allow(dead_code))]
impl Renderer {
    pub fn redacts(&self) -> bool {
        matches!(self.style, Style::Redact(_))
    }

    pub fn gives_fields(&self) -> bool {
        matches!(self.style, Style::Fields(_))
    }

    pub fn offsets(&self) -> Offsets {
        self.json_style().offsets
    }

    fn json_style(&self) -> json::Style {
        if let Style::Json(style) = self.style { style } else { json::Style::default() }
    }

    /// An object with the text, redacted if it is to be, and what was found in it.
    pub fn write_record(&self, out: &mut Vec<u8>, answer: &Answer) {
        match (&self.style, &answer.error) {
            (Style::Redact(_), Some(error)) => self.json_style().write_record(out, &Answer::failed("", error.clone())),
            (Style::Redact(redactor), None) => {
                out.extend_from_slice(b"{\"text\":");
                redactor.write_string(out, answer);
                out.push(b',');
                redactor.write_members(out, answer);
            }
            (Style::Fields(fields), _) => fields::write(fields, out, answer, false),
            _ => self.json_style().write_record(out, answer),
        }
    }

    /// What was found in a text that could be tagged, as `--field` adds it to an object.
    pub fn write_findings(&self, out: &mut Vec<u8>, answer: &Answer) {
        match &self.style {
            Style::Redact(redactor) => {
                out.push(b'{');
                redactor.write_members(out, answer);
            }
            Style::Fields(fields) => fields::write(fields, out, answer, true),
            _ => self.json_style().write_findings(out, answer),
        }
    }

    /// The text as a JSON string, redacted if it is to be.
    pub fn write_text(&self, out: &mut Vec<u8>, answer: &Answer) {
        match &self.style {
            Style::Redact(redactor) => redactor.write_string(out, answer),
            _ => write_string(out, answer.text),
        }
    }
}
