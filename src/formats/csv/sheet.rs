//! The reader of CSV and TSV files that have a column of texts. The header says where the marks are.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::cells::{HEADER_LINES, MAX_CELLS, SEPARATORS, take_row};
use super::literal;
use super::mark_rows::{MarkRow, MarkRows};
use crate::error::fail;
use crate::formats::{File, Format, excerpt, json, markup, names};
use crate::{Error, Result};

pub(crate) struct Sheet<'a> {
    separator: char,
    padded: bool,
    header: Vec<String>,
    /// What follows the header.
    body: &'a str,
    text: usize,
    shape: Shape,
}

#[derive(Clone, Copy)]
enum Shape {
    /// A row for each mark, which has offsets, or quotes its value, or both.
    Marks { label: usize, offsets: Option<(usize, usize)>, value: Option<usize> },
    /// A row for each text, with typed markup in it.
    Markup,
    /// A row for each text, with lists in its cells, as in a JSON record.
    Records,
}

struct Row<'a> {
    line: usize,
    cells: Vec<Cow<'a, str>>,
}

impl Row<'_> {
    fn cell(&self, at: usize) -> &str {
        self.cells.get(at).map_or("", |cell| cell)
    }
}

pub(crate) fn not_found(file: &File) -> Error {
    let expected = "expected a header with the columns text, start, end and label; or text, value and label; or text \
                    and spans; or token and tag; or text alone, with marks such as [root](user) in it";
    file.error(file.first_line(), expected)
}

impl<'a> Sheet<'a> {
    pub fn of(file: &File<'a>) -> Option<Self> {
        let is_said = file.has_extension(&["csv", "tsv"]) || file.hints.format.is_some();
        let separators = if file.hints.format == Some(Format::Tsv) { &SEPARATORS[..1] } else { &SEPARATORS };
        let lines = file.filled_lines().take(HEADER_LINES).take_while(|(_, line)| !markup::holds_marks(line));
        let lines = lines.filter(|(_, line)| !line.trim_start().starts_with(['{', '[']));
        let sheets = lines.flat_map(|(_, line)| separators.iter().filter_map(move |&c| Self::under(file, line, c)));
        // A title may be a heading's word too, but has fewer cells.
        let widest = sheets.reduce(|first, next| if next.header.len() > first.header.len() { next } else { first })?;
        // One column is told from a file of markup by the file's name alone.
        (widest.header.len() > 1 || is_said).then_some(widest)
    }

    fn under(file: &File<'a>, line: &'a str, separator: char) -> Option<Self> {
        let header: Vec<_> = take_row(&mut &*line, separator, false).cells.iter().map(|c| names::plain(c)).collect();
        let column = |wanted: &[&str]| names::position(&header, wanted);
        let text = match file.hints.field {
            Some(field) => column(&[&names::plain(field)])?,
            None => column(names::TEXT).or(column(names::TOKENS))?,
        };
        let label = column(names::LABEL);
        let value = column(names::VALUE).filter(|&value| Some(value) != label && value != text);
        let offsets = column(names::START).zip(column(names::END));
        let has_lists = [names::MARKS, names::TAGS, names::ANNOTATION_ID].iter().any(|wanted| column(wanted).is_some());
        let body = &file.text[line.as_ptr().addr() - file.text.as_ptr().addr() + line.len()..];
        let padded = line.trim_end().split(separator).skip(1).all(|cell| cell.starts_with(' '));
        let mut sheet = Self { separator, padded, header, body, text, shape: Shape::Markup };
        match label {
            Some(label) if offsets.is_some() || value.is_some() => sheet.shape = Shape::Marks { label, offsets, value },
            _ if sheet.has_only_marked_texts(file) => {}
            _ if has_lists => sheet.shape = Shape::Records,
            _ => return None,
        }
        Some(sheet)
    }

    /// With marks in other columns too, this is a marked-up log that happens to be CSV.
    fn has_only_marked_texts(&self, file: &File) -> bool {
        let mut found = false;
        for row in self.rows(file).map_while(Result::ok) {
            for (at, cell) in row.cells.iter().enumerate() {
                let is_list = at != self.text && cell.starts_with(['[', '{']) && literal::parse(cell).is_some();
                if is_list || (at != self.text && markup::holds_marks(cell)) {
                    return false;
                }
                found |= markup::holds_marks(cell);
            }
        }
        found
    }

    pub fn separator(&self) -> char {
        self.separator
    }

    pub fn has_offsets(&self) -> bool {
        matches!(self.shape, Shape::Marks { offsets: Some(_), .. })
    }

    /// The rows that are not blank. An error comes with its line.
    fn rows(&self, file: &File<'a>) -> impl Iterator<Item = Result<Row<'a>, (usize, String)>> + use<'a> {
        let (mut rest, mut line_of, columns) = (self.body, file.line_counter(), self.header.len());
        // The only column needs no quotes around a comma.
        let (separator, padded) = (if columns == 1 { '\0' } else { self.separator }, self.padded);
        let rows = std::iter::from_fn(move || {
            let line = (!rest.is_empty()).then(|| line_of(rest))?;
            Some((line, take_row(&mut rest, separator, padded)))
        });
        rows.filter(|(_, row)| !row.cells.is_empty()).map(move |(line, row)| match row.cells.len() {
            _ if row.stray_quote && !separator.is_control() => Err((
                line,
                "a cell begins with a quote but does not end with one; a quote inside is written twice".into(),
            )),
            cells if cells > columns.min(MAX_CELLS) => {
                Err((line, format!("the row has more cells than the header's {columns}; a {separator:?} needs quotes")))
            }
            _ => Ok(Row { line, cells: row.cells }),
        })
    }

    pub fn read(&self, file: &mut File<'a>) -> Result<()> {
        if matches!(self.shape, Shape::Markup) && file.hints.format.is_none() && file.has_extension(&["txt", "log"]) {
            let doubt = "this is read as a header, and only one column below it; --from markup reads whole lines";
            file.warn(file.line_counter()(self.body), doubt);
        }
        let mut mark_rows = MarkRows::default();
        for row in self.rows(file) {
            let row = row.map_err(|(line, cause)| file.error(line, cause))?;
            match self.shape {
                Shape::Markup => file.add_markup(row.line, row.cell(self.text))?,
                Shape::Records => {
                    let record = self.record(&row).map_err(|cause| file.error(row.line, cause))?;
                    json::add_record(file, row.line, &record, true)?;
                }
                Shape::Marks { label, offsets, value } => {
                    let Row { line, mut cells } = row;
                    let columns = [Some(self.text), Some(label), value, offsets.unzip().0, offsets.unzip().1];
                    let [text, label, value, start, end] =
                        columns.map(|at| at.and_then(|at| cells.get_mut(at)).map(std::mem::take).unwrap_or_default());
                    let row = MarkRow { line, label, value, start, end };
                    mark_rows.add(text, row).map_err(|cause| file.error(line, cause))?;
                }
            }
        }
        mark_rows.finish(file)
    }

    fn record(&self, row: &Row) -> Result<Value> {
        let mut record = Map::new();
        for (at, name) in self.header.iter().enumerate() {
            let is_any = |wanted: &[&str]| wanted.contains(&name.as_str());
            let (cell, is_text) = (row.cell(at), at == self.text && !is_any(names::TOKENS));
            let list = Some(cell.trim()).filter(|cell| !is_text && cell.starts_with(['[', '{'])).map(literal::parse);
            let value = match list {
                Some(Some(list)) => list,
                Some(None) if is_any(names::MARKS) || is_any(names::TAGS) => {
                    fail!(Examples, "the cell {:?} is not a list as JSON or Python writes one", excerpt(cell))
                }
                _ if cell.trim().is_empty() && is_any(names::MARKS) => Value::Array(Vec::new()),
                _ => cell.into(),
            };
            record.insert(name.clone(), value);
        }
        Ok(record.into())
    }
}
