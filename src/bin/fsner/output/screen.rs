//! Text on its way to a terminal, which must not act on it.

use std::borrow::Cow;

use fsner::Table;
use fsner::output::{Answer, JsonStyle, Style};
use fsner::redact::Redactor;

use crate::io::terminal::escape_controls;

#[derive(Clone, Copy)]
pub struct Screen {
    /// A document keeps its line ends, and anything else stays on one line.
    pub documents: bool,
}

impl Screen {
    pub(super) fn show(self, text: &str) -> Cow<'_, str> {
        if self.documents {
            lines_of(text).map(escape_controls).collect::<Vec<_>>().join("\n").into()
        } else {
            escape_controls(text)
        }
    }
}

/// Unlike [`str::lines`], it gives an empty last line after a last line end.
pub(super) fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.split("\r\n").flat_map(|lines| lines.split('\n'))
}

/// `--format redact` on a terminal. A file or a pipe gets the text as it is.
pub struct ShownRedaction(pub Redactor, pub Screen);

impl Style for ShownRedaction {
    fn write(&self, out: &mut Vec<u8>, answer: &Answer) {
        let mut text = Vec::new();
        Style::write(&self.0, &mut text, answer);
        out.extend_from_slice(self.1.show(&String::from_utf8_lossy(&text)).as_bytes());
    }

    fn as_json(&self) -> Option<&dyn JsonStyle> {
        Some(&self.0)
    }

    fn check(&self, table: &Table) -> fsner::Result<()> {
        self.0.check(table)
    }
}
