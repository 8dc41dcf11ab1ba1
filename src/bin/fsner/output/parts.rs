//! What do the services need of an answer? Its parts as JSON, redacted or not, to put in envelopes of their own.

use anyhow::Result;

use super::{Answer, Format, Offsets, RenderArgs, Renderer, Style, json};
use crate::io::Usage;

impl RenderArgs {
    /// Whether redaction is meant, even if by flags that will be refused for lack of `--format redact`.
    pub fn redacts(&self) -> bool {
        let has_flags = !self.redact_labels.is_empty() || self.redact_key.is_some() || self.withhold_unfamiliar;
        self.format.map_or(has_flags, |format| format == Format::Redact)
    }

    /// A renderer whose output is the same whether or not there is a terminal.
    pub fn renderer_for_programs(self, labels: &[String]) -> Result<Renderer> {
        if !matches!(self.format, None | Some(Format::Jsonl | Format::Fields | Format::Redact)) {
            Err(Usage("this command answers programs, so its --format is jsonl, fields or redact".into()))?;
        }
        self.renderer_for(labels, false)
    }
}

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
            (Style::Fields(fields), _) => fields.write(out, answer, false),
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
            Style::Fields(fields) => fields.write(out, answer, true),
            _ => self.json_style().write_findings(out, answer),
        }
    }

    /// The text as a JSON string, redacted if it is to be.
    pub fn write_text(&self, out: &mut Vec<u8>, answer: &Answer) {
        match &self.style {
            Style::Redact(redactor) => redactor.write_string(out, answer),
            _ => json::write_string(out, answer.text),
        }
    }
}
