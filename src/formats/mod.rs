//! Readers of example files. The format is told from the content, unless the user names it.

mod brat;
mod conll;
mod csv;
mod decode;
mod detect;
mod file;
mod format;
mod json;
pub(crate) mod markup;
mod names;
mod offsets;
mod reader;
#[cfg(test)]
mod tests;
mod webanno;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use self::brat::annotations_beside;
pub use self::decode::decode;
use self::file::File;
pub use self::format::Format;
pub use self::reader::{ExampleReader, read_examples};
use crate::error::fail;
use crate::table::ExampleSet;
use crate::util::memory::check_room_for;
use crate::util::readers::Readers;
use crate::{Error, Example, Result, Table};

/// The largest file of examples.
const MAX_FILE_BYTES: usize = 64 << 20;

/// What the user has said about a file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hints<'a> {
    /// `None` tells it from the content.
    pub format: Option<Format>,
    /// The key or column that holds the text.
    pub field: Option<&'a str>,
    /// What numbered tags stand for, from 0 on.
    pub tag_names: &'a [String],
    /// For a file with no byte-order mark.
    pub encoding: Option<&'static encoding_rs::Encoding>,
}

/// What a file of examples gave.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Reading {
    /// In the file's order.
    pub examples: Vec<Example>,
    /// What is doubtful but readable. Each begins with its file, and its line if it has one.
    pub warnings: Vec<String>,
}

/// Reads a file, or a folder of brat documents. A brat document may be named by either of its two files.
fn read_path(path: &Path, hints: Hints) -> Result<Reading> {
    if let Some(bytes) = crate::table::builtin::name_in(path).map(crate::table::builtin::bytes_of) {
        return read_table(&bytes?);
    }
    if path.is_dir() {
        return brat::read_folder(path, hints);
    }
    let annotations = annotations_beside(path).filter(|_| matches!(hints.format, None | Some(Format::Brat)));
    let hints = Hints { format: annotations.as_ref().map(|_| Format::Brat).or(hints.format), ..hints };
    let path = annotations.as_deref().unwrap_or(path);
    let mut reading = parse(&path.display().to_string(), Some(path), &read_file(path)?, hints)?;
    let text = brat::text_beside(path).map_or(Readers::All, |text| Readers::at(&text));
    let readers = Readers::at(path).and(text);
    reading.examples.iter_mut().for_each(|example| example.readers = readers);
    Ok(reading)
}

/// Reads the file called `name` from a stream or from memory, and touches no other file.
fn parse_examples(name: &str, from: impl Read, hints: Hints) -> Result<Reading> {
    parse(name, None, &read_all(Path::new(name), from)?, hints)
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    read_all(path, std::fs::File::open(path).map_err(|cause| Error::io("read", path, cause))?)
}

fn read_all(path: &Path, mut from: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |max: usize, bytes: &mut Vec<u8>| {
        from.by_ref().take(max as u64).read_to_end(bytes).map_err(|cause| Error::io("read", path, cause))
    };
    if read(MAX_FILE_BYTES + 1, &mut bytes)? > MAX_FILE_BYTES {
        if !bytes.starts_with(Table::MAGIC) {
            fail!(Examples, "{}: a file of examples may have {} MiB; split it", path.display(), MAX_FILE_BYTES >> 20);
        }
        // A table is mostly rows, and has a limit of its own.
        read(i32::MAX as usize, &mut bytes)?;
    }
    Ok(bytes)
}

fn parse(name: &str, path: Option<&Path>, bytes: &[u8], hints: Hints) -> Result<Reading> {
    if bytes.starts_with(Table::MAGIC) {
        return read_table(bytes).map_err(|error| error.at(name));
    }
    check_room_for(3 * bytes.len(), format_args!("reading {name}"))?;
    let text = decode::with_lf(decode::decode_examples(name, bytes, hints.encoding)?);
    let mut file = File::new(name, &text, hints);
    detect::read(&mut file, path)?;
    Ok(file.finish())
}

fn read_table(bytes: &[u8]) -> Result<Reading> {
    let example_sets = Table::from_bytes(bytes)?.example_sets()?;
    if example_sets.is_empty() {
        fail!(Examples, "the table was saved without its examples");
    }
    let labels = BTreeSet::from_iter(example_sets.iter().flat_map(|example_set| example_set.labels.clone()));
    let examples = example_sets.into_iter().flat_map(|ExampleSet { labels: checked, examples }| {
        let unchecked = Vec::from_iter(labels.iter().filter(|label| !checked.contains(label)));
        examples.into_iter().map(move |example| example.with_unchecked(unchecked.iter().copied()))
    });
    Ok(Reading { examples: examples.collect(), warnings: Vec::new() })
}

/// As much of `text` as a message can bear.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
