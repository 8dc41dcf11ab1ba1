//! Which examples does this file hold? The format is told from the content, never from the file's name.

mod columns;
mod decode;
mod field;
mod json;
mod markup;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::path::Path;

pub use decode::{Utf16, decode};
pub use field::{ADDED_KEY, FieldError, Located, locate, unescape};
pub use markup::{is_markup_label, to_markup};

use crate::error::fail;
use crate::{Error, ErrorKind, Example, Mark, Result, Table};

/// Reads a file of typed markup, JSON lines or CoNLL columns, or the examples that a table holds.
///
/// An error names the file, the line and the cause. What is doubtful but readable, such as `[root] (user)`, is
/// reported through the `log` crate as a warning.
pub fn read_examples(path: impl AsRef<Path>) -> Result<Vec<Example>> {
    let path = path.as_ref();
    let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, cause))?;
    let reading = parse_examples(&path.display().to_string(), &bytes, None)?;
    for warning in &reading.warnings {
        log::warn!("{warning}");
    }
    Ok(reading.examples)
}

/// What one file gave.
#[derive(Debug, Default)]
pub struct Reading {
    /// In the file's order.
    pub examples: Vec<Example>,
    /// Each begins with its file and line.
    pub warnings: Vec<String>,
}

/// Reads the bytes of the file called `name`. With a `field`, each line is a JSON object with markup in that field.
pub fn parse_examples(name: &str, bytes: &[u8], field: Option<&str>) -> Result<Reading> {
    if crate::table::is_table(bytes) {
        let examples = Table::from_bytes(bytes).and_then(|table| table.examples()).map_err(|error| error.at(name))?;
        if examples.is_empty() {
            fail!(Examples, "{name}: the table was saved without its examples");
        }
        return Ok(Reading { examples, warnings: Vec::new() });
    }
    let text = decode::decode(name, bytes)?;
    let mut file = File { name, text: &text, reading: Reading::default() };
    if json::holds_records(&file, field) {
        json::read_records(&mut file)?;
    } else if let Some(field) = field {
        json::read_fields(&mut file, field)?;
    } else if let Some(layout) = columns::Layout::of(&file) {
        columns::read(&mut file, &layout)?;
    } else {
        json::refuse_foreign(&file)?;
        read_markup(&mut file)?;
    }
    Ok(file.reading)
}

fn read_markup(file: &mut File) -> Result<()> {
    for (line, text) in file.filled_lines() {
        file.add_markup(line, text)?;
    }
    Ok(())
}

/// A decoded file, and what has been read from it so far.
struct File<'a> {
    name: &'a str,
    text: &'a str,
    reading: Reading,
}

impl<'a> File<'a> {
    /// Lines, numbered from 1.
    fn lines(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        (1..).zip(self.text.lines())
    }

    fn filled_lines(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        self.lines().filter(|(_, text)| !text.trim().is_empty())
    }

    fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.name)
    }

    fn error(&self, line: usize, cause: impl Display) -> Error {
        Error::new(ErrorKind::Examples, cause.to_string()).at(self.place(line))
    }

    fn warn(&mut self, line: usize, doubt: impl Display) {
        self.reading.warnings.push(format!("{}: {doubt}", self.place(line)));
    }

    fn add(&mut self, line: usize, example: Result<Example>) -> Result<()> {
        let example = example.map_err(|error| self.error(line, error))?;
        self.reading.examples.push(example.with_origin(self.place(line)));
        Ok(())
    }

    fn add_markup(&mut self, line: usize, text: &str) -> Result<()> {
        let mut near_misses = Vec::new();
        self.add(line, markup::parse(text, &mut near_misses))?;
        near_misses.into_iter().for_each(|doubt| self.warn(line, doubt));
        Ok(())
    }
}

/// A mark whose offsets count code points, as annotation tools do, and which may quote its text.
#[derive(serde::Deserialize)]
#[serde(expecting = r#"a span such as {"start": 0, "end": 3, "label": "person"}"#)]
struct CharMark {
    start: usize,
    end: usize,
    label: String,
    text: Option<String>,
}

fn example_from_chars(text: String, marks: Vec<CharMark>) -> Result<Example> {
    let bytes: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let to_bytes = |CharMark { start, end, label, text: quoted }| {
        if start >= end {
            fail!(Examples, "the {label:?} span from {start} to {end} is empty or reversed");
        }
        if end >= bytes.len() {
            let chars = bytes.len() - 1;
            fail!(Examples, "the {label:?} span ends at {end}, but the text has {chars} characters (code points)");
        }
        let found = &text[bytes[start]..bytes[end]];
        if let Some(quoted) = quoted.filter(|quoted| quoted != found) {
            fail!(
                Examples,
                "the {label:?} span says {:?}, but characters {start} to {end} are {:?}; offsets count code points",
                excerpt(&quoted),
                excerpt(found)
            );
        }
        Ok(Mark { start: bytes[start], end: bytes[end], label })
    };
    let marks = marks.into_iter().map(to_bytes).collect::<Result<_>>()?;
    Example::new(text, marks)
}

/// As much of `text` as a message can bear.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
