//! Splitting of a CSV row into cells. It follows RFC 4180, but a quote that opens no well-formed cell is kept and
//! reported.
//!
//! CSV crates swallow such a quote and all that follows it, and in a file of tokens `"` is a token like any other.

use std::borrow::Cow;

/// In the order in which they are tried.
pub(crate) const SEPARATORS: [char; 4] = ['\t', ',', ';', '|'];

/// The most cells in a row. One more stands for all the rest.
pub(crate) const MAX_CELLS: usize = 1000;

/// A header is looked for in this many lines, below a title or an export's notes.
pub(crate) const HEADER_LINES: usize = 20;

pub(crate) struct Row<'a> {
    /// Without the empty ones at the end.
    pub cells: Vec<Cow<'a, str>>,
    /// Some cell begins with a quote that does not end where the cell does.
    pub stray_quote: bool,
}

/// Takes the first row off `text`. A quoted cell may hold line ends. If `padded`, a space follows each separator.
pub(crate) fn take_row<'a>(text: &mut &'a str, separator: char, padded: bool) -> Row<'a> {
    let mut row = Row { cells: Vec::new(), stray_quote: false };
    loop {
        let is_end = |rest: &str| rest.is_empty() || rest.starts_with([separator, '\n']);
        let bare = text.trim_start_matches(' ');
        let (cell, rest) = match unquote(bare).map(|(cell, rest)| (cell, rest.trim_start_matches(' '))) {
            Some((cell, rest)) if is_end(rest) => (cell, rest),
            _ => {
                row.stray_quote |= bare.starts_with('"');
                let (cell, rest) = text.split_at(text.find([separator, '\n']).unwrap_or(text.len()));
                (cell.into(), rest)
            }
        };
        if row.cells.len() < MAX_CELLS || (row.cells.len() == MAX_CELLS && !cell.is_empty()) {
            row.cells.push(cell);
        }
        let Some(next) = rest.strip_prefix(separator) else {
            *text = rest.strip_prefix('\n').unwrap_or(rest);
            while row.cells.pop_if(|cell| cell.trim().is_empty()).is_some() {}
            return row;
        };
        *text = next.strip_prefix(' ').filter(|_| padded).unwrap_or(next);
    }
}

/// What the quotes at the start of `text` hold, and what follows them.
pub(crate) fn unquote(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let inside = text.strip_prefix('"')?;
    let mut end = inside.find('"')?;
    while inside[end + 1..].starts_with('"') {
        end += 2 + inside[end + 2..].find('"')?;
    }
    let cell = &inside[..end];
    Some((if cell.contains('"') { cell.replace("\"\"", "\"").into() } else { cell.into() }, &inside[end + 1..]))
}
