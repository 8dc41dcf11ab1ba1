//! Which examples does this file hold? The format is told from the content, unless the user names it.

mod brat;
mod conll;
mod csv;
mod decode;
mod field;
mod file;
mod json;
mod markup;
mod names;
mod offsets;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;

pub use self::brat::annotations_beside;
pub use self::decode::{Utf16, decode};
pub use self::field::{ADDED_KEY, FieldError, Located, locate, unescape};
pub use self::markup::{is_markup_label, to_markup};

use self::conll::columns::{self, Layout};
use self::csv::sheet::{self, Sheet};
use self::file::File;
use crate::error::fail;
use crate::{Error, Example, Result, Table};

/// The largest file of examples.
const MAX_FILE_BYTES: usize = 64 << 20;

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
    let reading = read_path(path.as_ref(), Hints::default())?;
    for warning in &reading.warnings {
        log::warn!("{warning}");
    }
    Ok(reading.examples)
}

/// A format of examples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`NAMES` says it all")]
pub enum Format {
    Markup,
    Jsonl,
    Conll,
    Csv,
    Tsv,
    Brat,
    Doccano,
    Gliner,
    HuggingFace,
    LabelStudio,
    LabelStudioPredictions,
    Prodigy,
    Spacy,
}

impl Format {
    /// What users call each.
    pub const NAMES: [(&str, Self); 13] = [
        ("markup", Self::Markup),
        ("jsonl", Self::Jsonl),
        ("conll", Self::Conll),
        ("csv", Self::Csv),
        ("tsv", Self::Tsv),
        ("brat", Self::Brat),
        ("doccano", Self::Doccano),
        ("gliner", Self::Gliner),
        ("huggingface", Self::HuggingFace),
        ("label-studio", Self::LabelStudio),
        ("label-studio-predictions", Self::LabelStudioPredictions),
        ("prodigy", Self::Prodigy),
        ("spacy", Self::Spacy),
    ];
}

/// What the user has said about a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// `None` tells it from the content.
    pub format: Option<Format>,
    /// The key or column that holds the text.
    pub field: Option<&'a str>,
    /// What numbered tags stand for, from 0 on.
    pub tag_names: &'a [String],
}

/// What one file gave.
#[derive(Debug, Default)]
pub struct Reading {
    /// In the file's order.
    pub examples: Vec<Example>,
    /// Each begins with its file, and its line if it has one.
    pub warnings: Vec<String>,
}

/// Reads a file, or a folder of brat documents. A brat document may be named by either of its two files.
pub fn read_path(path: &Path, hints: Hints) -> Result<Reading> {
    if path.is_dir() {
        return brat::read_folder(path);
    }
    let annotations = annotations_beside(path).filter(|_| matches!(hints.format, None | Some(Format::Brat)));
    let hints = Hints { format: annotations.as_ref().map(|_| Format::Brat).or(hints.format), ..hints };
    let path = annotations.as_deref().unwrap_or(path);
    parse(&path.display().to_string(), Some(path), &read_file(path)?, hints)
}

/// Reads the file called `name` from a stream or from memory, and touches no other file.
pub fn parse_examples(name: &str, from: impl Read, hints: Hints) -> Result<Reading> {
    parse(name, None, &read_all(Path::new(name), from)?, hints)
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    read_all(path, std::fs::File::open(path).map_err(|cause| Error::io("read", path, cause))?)
}

fn read_all(path: &Path, mut from: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |most: usize, bytes: &mut Vec<u8>| {
        from.by_ref().take(most as u64).read_to_end(bytes).map_err(|cause| Error::io("read", path, cause))
    };
    if read(MAX_FILE_BYTES + 1, &mut bytes)? > MAX_FILE_BYTES {
        if !crate::table::is_table(&bytes) {
            fail!(Examples, "{}: a file of examples may have {} MiB; split it", path.display(), MAX_FILE_BYTES >> 20);
        }
        // A table is mostly rows, and has a limit of its own.
        read(i32::MAX as usize, &mut bytes)?;
    }
    Ok(bytes)
}

fn parse(name: &str, path: Option<&Path>, bytes: &[u8], hints: Hints) -> Result<Reading> {
    if crate::table::is_table(bytes) {
        return read_table(name, bytes).map_err(|error| error.at(name));
    }
    let text = decode(name, bytes)?;
    let mut file = File::new(name, &text, hints);
    match hints.format {
        None => detect(&mut file, path)?,
        Some(Format::Markup) if hints.field.is_some() => json::read_fields(&mut file)?,
        Some(Format::Markup) => read_markup(&mut file)?,
        Some(Format::Brat) => brat::read(&mut file, path)?,
        Some(Format::Conll) => Layout::of(&file, None).ok_or_else(|| columns::not_found(&file))?.read(&mut file)?,
        Some(Format::Csv | Format::Tsv) if read_rows(&mut file)? => {}
        Some(Format::Csv | Format::Tsv) => return Err(sheet::not_found(&file)),
        Some(_) => json::read_records(&mut file)?,
    }
    json::place_all(&mut file)?;
    Ok(file.finish())
}

fn detect(file: &mut File, path: Option<&Path>) -> Result<()> {
    if brat::holds_annotations(file) {
        return brat::read(file, path);
    }
    // The keys of a log that `tag --field` has passed on may look like a tool's.
    if json::holds_tagged_fields(file) {
        return json::read_fields(file);
    }
    if json::holds_records(file) {
        return json::read_records(file);
    }
    if read_rows(file)? {
        return Ok(());
    }
    if file.hints.field.is_some() {
        return json::read_fields(file);
    }
    // Any text is markup, so a format that we do not know would pass for one that says "nothing here" throughout.
    if !file.holds_marks() && !file.text.trim().is_empty() {
        json::refuse_foreign(file)?;
        if file.has_extension(&["csv", "tsv"]) {
            return Err(sheet::not_found(file));
        }
        file.warn(file.first_line(), "nothing is marked, so each line is read as an example of \"nothing here\"");
    }
    read_markup(file)
}

/// Reads a file that has a row for each token, mark or text. False if this is none.
fn read_rows(file: &mut File) -> Result<bool> {
    let sheet = Sheet::of(file);
    let layout = match &sheet {
        Some(sheet) if sheet.has_offsets() => None,
        Some(sheet) => Layout::of(file, Some(sheet.separator())),
        None => Layout::of(file, None),
    };
    match (layout, sheet) {
        (Some(layout), _) => layout.read(file)?,
        (None, Some(sheet)) => sheet.read(file)?,
        (None, None) => return Ok(false),
    }
    Ok(true)
}

fn read_markup(file: &mut File) -> Result<()> {
    file.filled_lines().try_for_each(|(line, text)| file.add_markup(line, text))
}

fn read_table(name: &str, bytes: &[u8]) -> Result<Reading> {
    let lessons = Table::from_bytes(bytes)?.lessons()?;
    if lessons.is_empty() {
        fail!(Examples, "the table was saved without its examples");
    }
    let mut warnings = Vec::new();
    if lessons.iter().any(|lesson| lesson.labels != lessons[0].labels) {
        warnings.push(format!(
            "{name}: its examples were not all marked for the same labels, so some hold values unmarked; only \
             `learn --add` allows for that"
        ));
    }
    Ok(Reading { examples: lessons.into_iter().flat_map(|lesson| lesson.examples).collect(), warnings })
}

/// As much of `text` as a message can bear.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
