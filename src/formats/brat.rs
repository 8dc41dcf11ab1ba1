//! The reader of brat documents, whose text is in a `.txt` file and whose marks are in the `.ann` file beside it.

use std::path::{Path, PathBuf};

use super::decode::decode_examples;
use super::file::has_extension;
use super::offsets::{Counting, Placed, Ruler, is_quote_of};
use super::{File, Format, Hints, Reading, excerpt, read_file, read_path};
use crate::error::fail;
use crate::{Error, Example, Mark, Result};

/// The most bytes of white space between two fragments of one mark.
const MAX_GAP: usize = 256;

/// The `.ann` file that makes the `.txt` file at `path` a brat document.
pub fn annotations_beside(path: &Path) -> Option<PathBuf> {
    has_extension(path, "txt").then(|| beside(path, "ann"))?
}

/// The `.txt` file that the `.ann` file at `path` marks.
pub(super) fn text_beside(path: &Path) -> Option<PathBuf> {
    has_extension(path, "ann").then(|| beside(path, "txt"))?
}

fn beside(path: &Path, extension: &str) -> Option<PathBuf> {
    let paths = [extension, &extension.to_uppercase()].map(|extension| path.with_extension(extension));
    paths.into_iter().find(|other| other != path && other.is_file())
}

pub(super) fn read_folder(folder: &Path, hints: Hints) -> Result<Reading> {
    let list = || std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    let mut paths = list().map_err(|cause| Error::io("read", folder, cause))?;
    paths.retain(|path| has_extension(path, "ann") && path.is_file());
    paths.sort();
    if paths.is_empty() {
        fail!(Examples, "{}: the folder holds no brat documents (.ann); name its files instead", folder.display());
    }
    let mut all = Reading::default();
    for path in paths {
        let Reading { examples, warnings } =
            read_path(&path, Hints { format: Some(Format::Brat), encoding: hints.encoding, ..Hints::default() })?;
        all.examples.extend(examples);
        all.warnings.extend(warnings);
    }
    Ok(all)
}

/// A line such as `T1  Person 0 3;8 12  Ana Ruiz`.
struct Entity<'a> {
    label: &'a str,
    fragments: Vec<(usize, usize)>,
    quoted: &'a str,
}

fn entity<'a>(mut row: &'a str) -> Option<Entity<'a>> {
    // The first word and the third may end at a comma or a semicolon too, once a spreadsheet has saved the file.
    let mut word = |ends: &[char]| {
        let rest = row.trim_start();
        let (word, rest) =
            rest.split_at(rest.find(|c: char| c.is_whitespace() || ends.contains(&c)).unwrap_or(rest.len()));
        let mut rest = rest.chars();
        let end = rest.next();
        row = rest.as_str();
        (word, end, row)
    };
    word(&[',', ';']).0.strip_prefix('T')?.parse::<u64>().ok()?;
    let (label, mut fragments) = (word(&[]).0, Vec::new());
    loop {
        let (start, (end, after, rest)) = (word(&[]).0.parse().ok()?, word(&[',', ';']));
        fragments.push((start, end.parse().ok()?));
        let mut next = rest.split([' ', '\t', ';', ',']).take(2).filter(|word| word.parse::<usize>().is_ok());
        if after != Some(';') || next.nth(1).is_none() {
            return Some(Entity { label, fragments, quoted: rest });
        }
    }
}

/// Relations, events, attributes, normalisations and notes.
fn is_other_annotation(row: &str) -> bool {
    let rest = row.trim_start().strip_prefix(['R', 'E', 'A', 'M', 'N']);
    row.trim_start().starts_with(['#', '*']) || rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

pub(super) fn holds_annotations(file: &File) -> bool {
    let first = file.filled_lines().find(|(_, row)| !is_other_annotation(row));
    let is_named = file.has_extension(&["ann"]);
    let has_entities = || file.filled_lines().any(|(_, row)| entity(row).is_some());
    first.map_or(is_named, |(_, row)| (entity(row).is_some() && !file.holds_marks()) || (is_named && has_entities()))
}

pub(super) fn read(file: &mut File, path: Option<&Path>) -> Result<()> {
    let mut entities = Vec::new();
    for (line, row) in file.filled_lines().filter(|(_, row)| !is_other_annotation(row)) {
        let refuse = || file.error(line, format!("{:?} is not an annotation such as T1 Person 0 3 Ana", excerpt(row)));
        entities.push((line, entity(row).ok_or_else(refuse)?));
    }
    let Some(path) = path.and_then(|path| beside(path, "txt")) else {
        return Err(file.error(file.first_line(), "these are brat annotations, which need their .txt file beside them"));
    };
    if file.text.trim().is_empty() {
        // brat makes an empty file for each document before anyone has looked at it.
        file.warn(1, "skipped, as the document has no annotations");
        return Ok(());
    }
    let saved = decode_examples(&path.display().to_string(), &read_file(&path)?, file.hints.encoding)?;
    let (text, marks) = fit(&saved, &entities).map_err(|(line, cause)| file.error(line, cause))?;
    if marks.len() > entities.len() {
        let line = entities.iter().find(|(_, entity)| entity.fragments.len() > 1).map_or(1, |(line, _)| *line);
        file.warn(line, "an annotation with a gap in it is read as a mark for each part");
    }
    file.add(1, Example::new(text, marks))
}

/// The offsets were counted before the text was last saved, or after; with a CR or a byte-order mark, or without. What
/// the annotations quote decides. The text comes back with neither.
fn fit(saved: &str, entities: &[(usize, Entity)]) -> Result<(String, Vec<Mark>), (usize, Error)> {
    let clean = saved.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n");
    let place = |text: &str, counting| {
        let ruler = Ruler::new(text, counting);
        let marks = entities.iter().map(|(line, entity)| marks(text, &ruler, entity).map_err(|cause| (*line, cause)));
        marks.collect::<Result<Vec<_>, _>>().map(|marks| marks.concat())
    };
    let refusal = match place(&clean, Counting::CODE_POINTS) {
        Ok(marks) => return Ok((clean, marks)),
        Err(refusal) => refusal,
    };
    for (start, line_end) in [("", "\n"), ("", "\r\n"), ("\u{FEFF}", "\n"), ("\u{FEFF}", "\r\n")] {
        let text = format!("{start}{}", clean.replace('\n', line_end));
        if let Ok(mut marks) = place(&text, Counting::CODE_POINTS).or_else(|_| place(&text, Counting::UTF16)) {
            let returns: Vec<usize> = text.match_indices('\r').map(|(at, _)| at).collect();
            for edge in marks.iter_mut().flat_map(|mark| [&mut mark.start, &mut mark.end]) {
                *edge = edge.saturating_sub(start.len() + returns.partition_point(|at| at < edge));
            }
            return Ok((clean, marks));
        }
    }
    Err(refusal)
}

/// Fragments that only white space parts are one mark: brat splits an annotation at each line end.
fn marks(text: &str, ruler: &Ruler, entity: &Entity) -> Result<Vec<Mark>> {
    let (mut marks, mut found) = (Vec::<Mark>::new(), String::new());
    for &(start, end) in &entity.fragments {
        let mark = ruler.mark(&Placed { start, end, label: entity.label.into(), quoted: None })?;
        if found.len() <= 2 * entity.quoted.len() {
            found.extend([&text[mark.start..mark.end], " "]);
        }
        match marks.last_mut() {
            Some(last)
                if text.get(last.end..mark.start).is_some_and(|gap| gap.len() <= MAX_GAP && gap.trim().is_empty()) =>
            {
                last.end = mark.end
            }
            _ => marks.push(mark),
        }
    }
    if !entity.quoted.trim().is_empty() && !is_quote_of(entity.quoted, &found) {
        let (said, found) = (excerpt(entity.quoted.trim()), excerpt(found.trim()));
        fail!(Examples, "the annotation says {said:?}, but the text has {found:?} at its offsets");
    }
    Ok(marks)
}
