//! The public way to read files of examples.

use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use super::{Format, Hints, Reading, brat, parse_examples, read_path};
use crate::{Example, Result};

/// Reads the examples in a file: typed markup, JSON lines, CoNLL columns, CSV, an annotation tool's export, or a table.
///
/// An error names the file, the line and the cause. What is doubtful but readable, such as `[root] (user)`, is
/// reported through the `log` crate as a warning.
///
/// ```
/// let examples = fsner::read_examples("examples/ssh.txt")?;
/// assert_eq!(examples[0].origin(), Some("examples/ssh.txt:1"));
/// # Ok::<(), fsner::Error>(())
/// ```
pub fn read_examples(path: impl AsRef<Path>) -> Result<Vec<Example>> {
    let reading = ExampleReader::new().open(path)?;
    for warning in &reading.warnings {
        log::warn!("{warning}");
    }
    Ok(reading.examples)
}

/// Reads examples as [`read_examples`] does, with options, from a path or from memory, and returns the warnings.
///
/// ```
/// use fsner::{ExampleReader, Format};
///
/// let reading = ExampleReader::new().format(Format::Conll).read("notes", &b"Ana B-person\nleft O\n"[..])?;
/// assert_eq!(reading.examples[0].to_markup().unwrap(), "[Ana](person) left");
/// # Ok::<(), fsner::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ExampleReader {
    format: Option<Format>,
    field: Option<String>,
    tag_names: Vec<String>,
    encoding: Option<&'static Encoding>,
}

impl ExampleReader {
    /// A reader that tells each file's format from its content.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the format.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Names the JSON key, dotted path or CSV column that holds the text, or the text with marks in it.
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Says what numbered tags stand for, from 0 on, such as `O`, `B-PER`, `I-PER`.
    pub fn tag_names(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { tag_names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Names the encoding of files that have no byte-order mark, by a label of the WHATWG Encoding Standard such as
    /// `latin1`. The default is UTF-8, or UTF-16 where that is plain to see.
    pub fn encoding(self, label: &str) -> Result<Self> {
        Ok(Self { encoding: Some(super::decode::encoding_for(label)?), ..self })
    }

    /// Reads a file, or a folder of brat documents. A brat document may be named by either of its two files.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Reading> {
        read_path(path.as_ref(), self.hints())
    }

    /// Reads a file's content, which messages call `name`. No file is opened.
    pub fn read(&self, name: &str, content: impl Read) -> Result<Reading> {
        parse_examples(name, content, self.hints())
    }

    /// The `.ann` file that makes the `.txt` file at `path` a brat document. A list that has both names one document.
    pub fn annotations_beside(path: impl AsRef<Path>) -> Option<PathBuf> {
        brat::annotations_beside(path.as_ref())
    }

    fn hints(&self) -> Hints<'_> {
        Hints { format: self.format, field: self.field.as_deref(), tag_names: &self.tag_names, encoding: self.encoding }
    }
}
