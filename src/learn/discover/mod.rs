//! Finding the kinds of line in a raw log, with no marks, and making a table that parses them.
//!
//! ```
//! use fsner::discover::Discoverer;
//!
//! let mut discoverer = Discoverer::new();
//! discoverer.add_lines("12:00:01 INFO sent 512 bytes to 10.2.3.4\n12:00:09 WARN sent 0 bytes to 10.9.8.7\n");
//! let discovery = discoverer.finish();
//! assert_eq!(discovery.kinds[0].template, "sent %{NUMBER:number} bytes to %{IP:ip}");
//! assert_eq!(discovery.table()?.labels(), ["ip", "level", "number", "time"]);
//! # Ok::<(), fsner::Error>(())
//! ```

mod groups;
mod header;
mod labels;
mod mask;
mod revise;
mod table;
mod templates;

use std::sync::Arc;

use serde::Serialize;

use self::groups::Groups;
use self::header::Header;
pub(super) use self::table::Discovered;
use self::table::Draft;
use crate::error::fail;
use crate::patterns::{Match, Parse, Parser};
use crate::syntax::json::{ADDED_KEY, read_field, write_verbatim};
use crate::{Result, Table};

/// A longer line is not placed.
pub const MAX_LINE_BYTES: usize = 16 << 10;

/// The header is found from the first lines, up to so many and so many bytes.
const SAMPLE_LINES: usize = 5000;
const SAMPLE_BYTES: usize = 2 << 20;

/// Takes any number of lines, in bounded memory.
#[derive(Default)]
pub struct Discoverer {
    field: Option<String>,
    known: Option<Arc<Parser>>,
    /// The lines that wait for the header to be found, and their bytes.
    sample: (Vec<Vec<u8>>, usize),
    header: Option<Header>,
    groups: Groups,
    parse: Parse,
    text: Vec<u8>,
    lines: u64,
    known_lines: u64,
}

/// The lines that one pattern parses.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LineKind {
    /// The id that an exact answer gives such a line.
    pub pattern: String,
    /// How many there were.
    pub count: u64,
    /// The message, with its values in grok's notation.
    pub template: String,
    /// One of them.
    pub example: String,
}

/// What a log holds.
#[non_exhaustive]
pub struct Discovery {
    /// The commonest first.
    pub kinds: Vec<LineKind>,
    /// What most lines begin with, in grok's notation.
    pub header: Option<String>,
    /// How many lines there were that are not blank.
    pub lines: u64,
    /// How many of those an earlier table parses exactly.
    pub known_lines: u64,
    /// How many others are of none of the kinds: they are too long, are not text, lack the field, or are too rare to be kept.
    pub unplaced_lines: u64,
    draft: Draft,
}

impl Discoverer {
    /// Takes every line as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Each line is a JSON object, whose text is under this key or dotted path.
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Leaves out the lines that `table` parses exactly, so that what is found is new since it was learnt.
    pub fn beyond(self, table: &Table) -> Result<Self> {
        let Some(parser) = table.parser() else {
            fail!(
                Options,
                "the table has no patterns to compare with: it is for prose, or needs `fsner upgrade` to get them"
            );
        };
        Ok(Self { known: Some(parser.clone()), ..self })
    }

    /// Takes one line, with or without its line end.
    pub fn add(&mut self, line: impl AsRef<[u8]>) {
        let line = line.as_ref();
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return;
        }
        self.lines += 1;
        let Some(field) = &self.field else { return self.add_text(line) };
        let mut text = std::mem::take(&mut self.text);
        if read_field(&String::from_utf8_lossy(line), field, ADDED_KEY, &mut text)
            .is_ok_and(|located| located.field.is_ok())
        {
            // A container's runtime keeps the line end in the field, and a stack trace's later lines say nothing of its kind.
            self.add_text(text.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default());
        }
        self.text = text;
    }

    /// Takes the content of a file: UTF-8, or UTF-16 with a byte-order mark. If it has no LF, its lines end in CR.
    pub fn add_lines(&mut self, content: impl AsRef<[u8]>) {
        let content = encoding_rs::UTF_8.decode(content.as_ref()).0;
        content.split(if content.contains('\n') { '\n' } else { '\r' }).for_each(|line| self.add(line));
    }

    /// Counts a line that its reader has dropped for its length.
    pub fn add_too_long(&mut self) {
        self.lines += 1;
    }

    fn add_text(&mut self, text: &[u8]) {
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        if self.header.is_some() || text.len() > MAX_LINE_BYTES {
            return self.place(text);
        }
        let (lines, bytes) = &mut self.sample;
        lines.push(text.into());
        *bytes += text.len();
        if lines.len() >= SAMPLE_LINES || *bytes >= SAMPLE_BYTES {
            self.find_header();
        }
    }

    fn find_header(&mut self) {
        let (sample, _) = std::mem::take(&mut self.sample);
        self.header.get_or_insert_with(|| Header::of(&sample));
        sample.iter().for_each(|line| self.place(line));
    }

    #[inline]
    fn place(&mut self, line: &[u8]) {
        if self.known.as_ref().is_some_and(|known| known.parse(line, &mut self.parse) == Match::Exact) {
            self.known_lines += 1;
        } else if let Some(header) = self.header.as_ref().filter(|_| line.len() <= MAX_LINE_BYTES) {
            let (has_header, message) = header.message_of(line, &mut self.parse);
            self.groups.add(has_header, message, line);
        }
    }

    /// Merges the lines that differ in a name, and names their values.
    pub fn finish(mut self) -> Discovery {
        self.find_header();
        let (draft, kinds) = Draft::of(self.header.expect("it has just been found"), self.groups.into_merged());
        let placed: u64 = kinds.iter().map(|kind| kind.count).sum();
        let Self { lines, known_lines, .. } = self;
        Discovery {
            kinds,
            header: draft.header.clone(),
            lines,
            known_lines,
            unplaced_lines: lines - known_lines - placed,
            draft,
        }
    }
}

impl Discovery {
    /// A JSON object for each of the kinds, on a line of its own.
    pub fn to_json_lines(&self) -> String {
        let mut out = Vec::new();
        for kind in &self.kinds {
            write_verbatim(&mut out, &serde_json::to_string(kind).expect("it is strings and a number"));
            out.push(b'\n');
        }
        String::from_utf8_lossy(&out).into_owned()
    }

    /// A log table with a pattern for each kind of line. It holds a few lines of each as its examples.
    pub fn table(&self) -> Result<Table> {
        self.draft.table()
    }
}
