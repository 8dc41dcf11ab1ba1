//! How are CoNLL columns read: a token a line, with tags in IO, BIO, BIOES or BILOU, and a blank line between texts?

use super::{File, excerpt, markup};
use crate::{Example, Mark, Result};

/// How many rows are looked at to tell the layout.
const SAMPLE_ROWS: usize = 2000;

/// Which column holds what.
pub(super) struct Layout {
    separator: Separator,
    columns: usize,
    token: usize,
    tag: usize,
    /// Tags are spelt `B-person`. Otherwise they are bare labels, read as IO.
    prefixed: bool,
}

#[derive(Clone, Copy)]
enum Separator {
    /// Tokens may then hold spaces.
    Tab,
    Spaces,
}

impl Separator {
    fn split(self, row: &str) -> Vec<&str> {
        let row = row.trim_end_matches([' ', '\t']);
        match self {
            Self::Tab if row.contains('\t') => row.split('\t').map(|cell| cell.trim_matches(' ')).collect(),
            _ => row.split([' ', '\t']).filter(|cell| !cell.is_empty()).collect(),
        }
    }
}

impl Layout {
    /// The layout of a file in which most rows have the same columns, one of them with tags.
    pub(super) fn of(file: &File) -> Option<Self> {
        let is_row = |row: &&str| !row.starts_with('#') && !is_document_start(row);
        let rows: Vec<&str> = file.filled_lines().map(|(_, row)| row).filter(is_row).take(SAMPLE_ROWS).collect();
        let most = |count: usize| count * 2 > rows.len();
        if rows.iter().filter(|row| markup::holds_marks(row)).count() * 10 > rows.len() {
            return None;
        }
        let tabbed = most(rows.iter().filter(|row| row.trim_end().contains('\t')).count());
        let separator = if tabbed { Separator::Tab } else { Separator::Spaces };
        let mut cells: Vec<Vec<&str>> = rows.iter().map(|row| separator.split(row)).collect();
        let mut widths: Vec<usize> = cells.iter().map(Vec::len).collect();
        widths.sort_unstable();
        let columns = *widths.get(widths.len() / 2).filter(|&&columns| columns >= 2)?;
        cells.retain(|row| row.len() == columns);
        let count = |column: usize, test: &dyn Fn(&str) -> bool| cells.iter().filter(|row| test(row[column])).count();
        let is_prefixed = |cell: &str| split_prefix(cell).is_some();
        let has_tags = |&column: &usize| most(count(column, &|cell| cell == "O" || is_prefixed(cell)));
        // Bare labels look like any word, so only a good share of `O` and an even table tell them.
        let has_bare_tags =
            |&column: &usize| cells.len() == rows.len() && count(column, &|c| c == "O") * 5 >= rows.len();
        // The last of several: CoNLL-2003 has chunk tags before its entity tags.
        let last = columns - 1;
        let tag = Some(last).filter(|last| has_tags(last) || has_bare_tags(last)).or((0..last).rfind(has_tags))?;
        let is_numbered = columns > 2 && count(0, &|cell| cell.parse::<u32>().is_ok()) == cells.len();
        let token = usize::from(tag == 0 || (is_numbered && tag > 1));
        Some(Self { separator, columns, token, tag, prefixed: count(tag, &is_prefixed) > 0 })
    }

    /// A row's token and tag, or what is wrong with it.
    fn read_row<'a>(&self, row: &'a str) -> Result<(&'a str, Tag<'a>), String> {
        let cells = self.separator.split(row);
        if cells.len() != self.columns {
            return Err(format!(
                "{:?} has {} of the {} columns of other rows",
                excerpt(row),
                cells.len(),
                self.columns
            ));
        }
        let tag = match cells[self.tag] {
            "O" => None,
            cell if self.prefixed => Some(split_prefix(cell).ok_or_else(|| {
                format!("{:?} is not a tag: expected O, or B, I, E, S, L or U, a hyphen and a label", excerpt(cell))
            })?),
            label => Some((Place::Inside, label)),
        };
        Ok((cells[self.token], tag))
    }
}

/// `None` is `O`.
type Tag<'a> = Option<(Place, &'a str)>;

/// Where in its mark a token stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Begin,
    Inside,
    End,
    Single,
}

fn split_prefix(tag: &str) -> Tag<'_> {
    let place = match tag.as_bytes() {
        [b'B', b'-' | b'_', _, ..] => Place::Begin,
        [b'I' | b'M', b'-' | b'_', _, ..] => Place::Inside,
        [b'E' | b'L', b'-' | b'_', _, ..] => Place::End,
        [b'S' | b'U', b'-' | b'_', _, ..] => Place::Single,
        _ => return None,
    };
    Some((place, &tag[2..]))
}

fn is_document_start(row: &str) -> bool {
    row.trim_start().starts_with("-DOCSTART-")
}

struct Row<'a> {
    line: usize,
    token: &'a str,
    tag: Tag<'a>,
}

pub(super) fn read(file: &mut File, layout: &Layout) -> Result<()> {
    let mut starts = Starts::default();
    let mut rows: Vec<Row> = Vec::new();
    for (line, row) in file.lines().chain([(0, "")]) {
        if row.trim().is_empty() || is_document_start(row) {
            if let Some(first) = rows.first() {
                file.add(first.line, join(&rows, &mut starts))?;
            }
            rows.clear();
            continue;
        }
        // `#` is a token too, so a comment is what starts with one and is no row.
        match layout.read_row(row) {
            Ok((_, Some(_))) if row.starts_with("# ") && !layout.prefixed && rows.is_empty() => {}
            Ok((token, tag)) => rows.push(Row { line, token, tag }),
            Err(_) if row.starts_with('#') && rows.is_empty() => {}
            Err(cause) => return Err(file.error(line, cause)),
        }
    }
    // In IO and IOB1 every mark may begin with `I-`; in the other schemes that is a slip. conlleval reads both alike.
    let extension = file.name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if layout.prefixed && (starts.announced || ["bio", "iob2", "bioes", "bilou"].contains(&extension)) {
        for line in starts.unannounced {
            file.warn(line, "the tag continues a mark that did not begin; it is read as the start of one");
        }
    }
    Ok(())
}

/// How the file's marks begin.
#[derive(Default)]
struct Starts {
    /// Some mark has `B-` or `S-` where IOB1 would have `I-`.
    announced: bool,
    /// The lines on which a mark begins with neither.
    unannounced: Vec<usize>,
}

fn join(rows: &[Row], starts: &mut Starts) -> Result<Example> {
    // Chinese corpora have a row for each character, Latin letters and digits included.
    let by_character = rows.iter().all(|row| row.token.chars().count() == 1)
        && rows.iter().any(|row| row.token.starts_with(is_unspaced));
    let mut text = String::new();
    let mut marks: Vec<Mark> = Vec::new();
    let mut previous: Tag = None;
    for row in rows.iter().filter(|row| !row.token.is_empty()) {
        if !(text.is_empty() || by_character || text.ends_with(is_unspaced) || row.token.starts_with(is_unspaced)) {
            text.push(' ');
        }
        let start = text.len();
        text.push_str(row.token);
        if let Some((place, label)) = row.tag {
            let is_open = matches!(previous, Some((Place::Begin | Place::Inside, open)) if open == label);
            let continues = matches!(place, Place::Inside | Place::End);
            match marks.last_mut() {
                Some(mark) if is_open && continues => mark.end = text.len(),
                _ => marks.push(Mark { start, end: text.len(), label: label.to_owned() }),
            }
            if !is_open && continues {
                starts.unannounced.push(row.line);
            }
            starts.announced |= !is_open && !continues;
        }
        previous = row.tag;
    }
    Example::new(text, marks)
}

/// Chinese and Japanese, with their punctuation, are written without spaces.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0x2E80..=0x30FF | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0xFF00..=0xFF9F | 0x20000..=0x3FFFF)
}
