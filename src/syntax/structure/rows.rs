//! The parts of CSV and TSV: cells, each with its column's name for a key.

use std::ops::Range;

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::reader::{Key, Reader};
use super::{Coding, Malformed, Role};
use crate::Syntax;
use crate::text::{as_str, range_in, shifted};

const SEPARATORS: [u8; 4] = *b"|\t;,";

pub(super) const UNCLOSED: &str = "a quote is not closed";

/// What the first row of a file says.
#[derive(Debug, PartialEq)]
pub struct Columns {
    separator: u8,
    names: Vec<String>,
}

/// A cell without its quotes, and whether it had any.
type Cell = (Range<usize>, bool);

/// Whether a line before the header is no row: blank, a comment, or Excel's `sep=;`.
pub(super) fn is_preamble(line: &[u8]) -> bool {
    let is_comment =
        line.starts_with(b"#") && !line.get(1).is_some_and(|next| SEPARATORS.contains(next)) && !line.contains(&b',');
    matches!(line.trim_ascii(), [] | [b's', b'e', b'p', b'=', _]) || is_comment
}

/// The separator that `line` has most often outside quotes.
pub(super) fn separator_of(line: &[u8], syntax: Syntax) -> u8 {
    let outside = || line.split(|&byte| byte == b'"').step_by(2).flatten();
    let count = |separator: &u8| outside().filter(|&byte| byte == separator).count();
    SEPARATORS.into_iter().max_by_key(count).filter(|_| syntax != Syntax::Tsv).unwrap_or(b'\t')
}

/// Splits text into rows and cells.
pub(super) struct Splitter {
    separator: u8,
    reader: Box<csv_core::Reader>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self { separator, reader: Box::new(ReaderBuilder::new().delimiter(separator).build()) }
    }

    /// Goes on through `bytes`, and tells `ended` where each cell ends and whether its row does too.
    pub fn feed(&mut self, bytes: &[u8], mut ended: impl FnMut(usize, bool)) {
        let (mut at, mut unused) = (0, [0; 256]);
        while at < bytes.len() {
            let (result, read, _) = self.reader.read_field(&bytes[at..], &mut unused);
            at += read;
            if let ReadFieldResult::Field { record_end } = result {
                ended(at - 1, record_end);
            }
        }
    }

    /// The rows of `text`. An error holds the offset of a cell whose quote is not closed.
    fn rows(&mut self, text: &[u8]) -> Result<Vec<Vec<Cell>>, usize> {
        let (mut rows, mut start) = (vec![Vec::new()], 0);
        let mut ended = |end: usize, ends_row: bool| {
            let written = &text[std::mem::replace(&mut start, end + 1)..end];
            let written = &written[written.iter().take_while(|byte| b"\r\n".contains(byte)).count()..];
            let cell = match written.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(written) {
                [b'"', inside @ .., b'"'] => (range_in(text, inside), true),
                bare => (range_in(text, bare), false),
            };
            rows.last_mut().into_iter().for_each(|row| row.push(cell.clone()));
            rows.extend(ends_row.then(Vec::new));
        };
        self.reader.reset();
        self.feed(text, &mut ended);
        self.feed(b"\n", |_, ends_row| ended(text.len(), ends_row));
        rows.pop();
        if text.get(start..).is_some_and(|rest| !rest.trim_ascii().is_empty()) { Err(start) } else { Ok(rows) }
    }
}

thread_local! {
    /// Making a splitter takes far longer than splitting a row.
    static LAST: std::cell::Cell<Option<Splitter>> = const { std::cell::Cell::new(None) };
}

fn rows_of(text: &[u8], separator: u8) -> Result<Vec<Vec<Cell>>, usize> {
    let mut splitter =
        LAST.take().filter(|last| last.separator == separator).unwrap_or_else(|| Splitter::new(separator));
    let rows = splitter.rows(text);
    LAST.set(Some(splitter));
    rows
}

impl Columns {
    pub(super) fn of(header: &[u8], separator: u8) -> Self {
        let cells = rows_of(header, separator).unwrap_or_default().into_iter().next().unwrap_or_default();
        Self {
            separator,
            names: cells.into_iter().map(|(bytes, _)| as_str(&header[bytes]).trim().to_owned()).collect(),
        }
    }
}

fn add_cells(reader: &mut Reader, cells: Vec<Cell>, start: usize, separator: u8, role: Role, keys: &[Key]) {
    for (column, (bytes, is_quoted)) in cells.into_iter().enumerate() {
        let bytes = shifted(bytes, start);
        let coding = match reader.text[bytes.clone()] {
            _ if is_quoted => Coding::QuotedCell,
            // Text follows its closing quote, so writing it as a cell would change it.
            [b'"', ..] => Coding::Plain,
            _ => Coding::BareCell(separator),
        };
        reader.value(
            bytes,
            coding,
            role,
            keys.get(column).filter(|_| role == Role::Value).cloned().unwrap_or_default(),
        );
    }
}

/// Reads a text that is one row.
pub(super) fn read_row(reader: &mut Reader, columns: &Columns, role: Role) {
    let cells = rows_of(reader.text, columns.separator)
        .map_or_else(|_| vec![(0..reader.text.len(), false)], |rows| rows.concat());
    let keys = Vec::from_iter(columns.names.iter().take(cells.len()).map(|name| reader.key(&[name])));
    add_cells(reader, cells, 0, columns.separator, role, &keys);
}

/// Reads a header and its rows.
pub(super) fn read_all(reader: &mut Reader, syntax: Syntax) -> Result<(), Malformed> {
    let lines = reader.text.split_inclusive(|&byte| byte == b'\n');
    let start = lines.take_while(|line| is_preamble(line)).map(<[u8]>::len).sum();
    let text = &reader.text[start..];
    let separator = separator_of(text.split(|&byte| byte == b'\n').next().unwrap_or_default(), syntax);
    let rows = rows_of(text, separator).map_err(|at| Malformed { at: start + at, cause: UNCLOSED })?;
    reader.add(0..start, Coding::Plain, Role::Text, 0..0);
    let names = rows.first().into_iter().flatten().map(|(bytes, _)| as_str(&text[bytes.clone()]));
    let keys = Vec::from_iter(names.map(|name| reader.key(&[name.trim()])));
    for (number, cells) in rows.into_iter().enumerate() {
        add_cells(reader, cells, start, separator, if number == 0 { Role::Header } else { Role::Value }, &keys);
    }
    Ok(())
}
