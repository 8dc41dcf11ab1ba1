//! The reader of CoNLL columns, also as a spreadsheet saves them.

use std::borrow::Cow;
use std::collections::HashSet;

use super::tags::{self, Spelling, is_tag};
use crate::error::fail;
use crate::formats::csv::cells::{HEADER_LINES, MAX_CELLS, SEPARATORS, take_row, unquote};
use crate::formats::{File, excerpt, markup, names, offsets};
use crate::{Error, Result};

/// How many rows are looked at to tell the layout.
const SAMPLE_ROWS: usize = 2000;

/// Stands for any run of spaces and tabs.
const SPACES: char = ' ';

type Cells<'a> = Vec<Cow<'a, str>>;

#[derive(Clone, Copy)]
struct Splitter {
    separator: char,
    /// Between tabs or spaces a quote is a token, unless a spreadsheet wrote the file.
    unquotes: bool,
}

impl Splitter {
    fn of<'a>(separator: char, rows: impl Iterator<Item = &'a str>) -> Self {
        let plain = Self { separator, unquotes: false };
        let quoted: Cells = rows.flat_map(|row| plain.split(row)).filter(|cell| cell.contains('"')).collect();
        let inside = |cell| unquote(cell).filter(|(_, rest)| rest.is_empty()).map(|(inside, _)| inside);
        let insides: Option<Cells> = quoted.iter().map(|cell| inside(cell)).collect();
        let unquotes = insides.is_some_and(|cells| cells.iter().any(|cell| cell.contains('"') || is_tag(cell)));
        Self { separator, unquotes }
    }

    fn split(self, mut row: &str) -> Cells<'_> {
        if ![SPACES, '\t'].contains(&self.separator) {
            let cells = take_row(&mut row, self.separator, false).cells.into_iter();
            return cells.map(|cell| if cell.trim() == cell { cell } else { cell.trim().to_owned().into() }).collect();
        }
        let row = row.trim_end_matches([' ', '\t']);
        let tabbed = self.separator == '\t' && row.contains('\t');
        let cells = row.split(|c| c == '\t' || (c == ' ' && !tabbed)).map(|cell| cell.trim_matches(' '));
        let cells = cells.filter(|cell| tabbed || !cell.is_empty()).take(MAX_CELLS + 1);
        let read = |cell| unquote(cell).filter(|_| self.unquotes).map_or(Cow::Borrowed(cell), |(inside, _)| inside);
        let mut cells: Cells = cells.map(read).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        cells
    }
}

/// Which column holds what.
pub(crate) struct Layout<'a> {
    splitter: Splitter,
    /// Its line, or 0.
    header: usize,
    columns: usize,
    token: usize,
    tag: usize,
    /// The column whose value changes from one text to the next.
    id: Option<usize>,
    /// An earlier column with tags of the same labels, where no header says which counts.
    rival: Option<usize>,
    /// How many blank rows end a text.
    gap: usize,
    spelling: Spelling<'a>,
}

fn is_document_start(row: &str) -> bool {
    row.trim_start_matches([' ', '"']).starts_with("-DOCSTART-")
}

fn is_tag_or_number(cell: &str) -> bool {
    is_tag(cell) || offsets::index(cell).is_some()
}

pub(crate) fn not_found(file: &File) -> Error {
    file.error(file.first_line(), "expected a row for each token, with a column of tags such as O and B-person")
}

impl<'a> Layout<'a> {
    /// The layout of a file in which most rows have a tag in the same column.
    pub fn of(file: &File<'a>, separator: Option<char>) -> Option<Self> {
        let rows: Vec<(usize, &str)> = file.filled_lines().take(SAMPLE_ROWS).collect();
        let marked = rows.iter().filter(|(_, row)| markup::holds_marks(row)).count();
        if file.hints.format.is_none() && marked * 10 > rows.len() {
            return None;
        }
        let separators = SEPARATORS.into_iter().chain([SPACES]).filter(|&c| separator.is_none_or(|only| only == c));
        let is_common = |&c: &char| rows.iter().filter(|(_, row)| row.trim_end().contains(c)).count() * 3 > rows.len();
        separators.filter(is_common).find_map(|separator| Self::with(file, separator, &rows))
    }

    fn with(file: &File<'a>, separator: char, rows: &[(usize, &str)]) -> Option<Self> {
        let splitter = Splitter::of(separator, rows.iter().map(|&(_, row)| row));
        let (header, names) = find_header(splitter, rows).unwrap_or_default();
        let is_row = |&&(line, row): &&(usize, &str)| line > header && !row.starts_with('#') && !is_document_start(row);
        let mut cells: Vec<Cells> = rows.iter().filter(is_row).map(|(_, row)| splitter.split(row)).collect();
        cells.retain(|row| !row.is_empty());
        let all = cells.len();
        let mut widths: Vec<usize> = cells.iter().map(Vec::len).collect();
        widths.sort_unstable();
        let columns = if header > 0 { names.len() } else { *widths.get(all / 2).filter(|&&width| width >= 2)? };
        cells.retain(|row| header > 0 || row.len() == columns);

        let column = |at: usize| cells.iter().map(move |row| row.get(at).map_or("", |cell| cell));
        let is_number = |cell: &str| offsets::index(cell).is_some();
        let is_named_number = |cell: &str| is_number(cell) && !file.hints.tag_names.is_empty();
        let has_tags = |&at: &usize| {
            let has_labels = column(at).any(|cell| tags::prefixed_label(cell).is_some());
            let counts = |cell: &&str| is_tag(cell) || is_named_number(cell) || has_labels && tags::stands_for_o(cell);
            column(at).filter(counts).count() * 2 > all
        };
        // Bare labels look like any word, so only a good share of `O` and an even table tell them.
        let has_bare_tags = |&at: &usize| {
            let mut others = column(at).filter(|&cell| cell != "0").peekable();
            let zero_is_o = others.peek().is_some() && others.all(|cell| cell.starts_with(char::is_alphabetic));
            cells.len() == all && column(at).filter(|&c| c == "O" || zero_is_o && c == "0").count() * 5 >= all.max(1)
        };
        let (token, tag, ids): (_, _, Vec<usize>) = if header > 0 {
            let (token, tag) = (token_column(&names)?, names::position(&names, names::TAGS)?);
            let is_id =
                |name: &str| ["id", "text"].contains(&name) || name.starts_with("sent") || name.starts_with("doc");
            let ids = (0..columns).filter(|&at| at != token && is_id(&names[at]));
            // With such a header, what is wrong with the tags is better said than the file taken for something else.
            let has_texts = names::position(&names, names::TEXT).is_some_and(|at| column(at).any(|c| c.contains(' ')));
            let is_announced = names::TOKEN.contains(&&*names[token]) && !has_texts && all > 0 && !file.holds_marks();
            let is_layout =
                has_tags(&tag) || has_bare_tags(&tag) || (is_announced && (separator != SPACES || columns == 2));
            is_layout.then(|| (token, tag, ids.collect()))?
        } else {
            // The last of several: CoNLL-2003 has chunk tags before its entity tags.
            let last = columns - 1;
            let tag = Some(last).filter(|last| has_tags(last) || has_bare_tags(last)).or((0..last).rfind(has_tags))?;
            let numbered = (0..tag.saturating_sub(1)).take_while(|&at| column(at).all(is_number)).count();
            (if tag == 0 { 1 } else { numbered }, tag, (0..numbered).collect())
        };
        // Some files fill the id in on a text's first row only. A column that never repeats numbers the rows.
        let repeats = |&at: &usize| column(at).zip(column(at).skip(1)).filter(|(a, b)| a == b || b.is_empty()).count();
        let id = ids.into_iter().filter(|at| repeats(at) * 3 >= all.max(1)).min_by_key(repeats);
        let ends_by_id = id.is_some_and(|id| names.get(id).is_none_or(|name| !name.starts_with("doc")));
        let filled = rows.iter().filter(|&&(line, row)| line > header && !splitter.split(row).is_empty());
        let gap = if ends_by_id { usize::MAX } else { gap(filled.map(|&(line, _)| line)) };
        let spelling = Spelling::of(column(tag), file.hints.tag_names);
        let labels: HashSet<&str> = column(tag).filter_map(tags::prefixed_label).collect();
        let shares_labels = |&at: &usize| column(at).filter_map(tags::prefixed_label).any(|one| labels.contains(one));
        let marks_nothing = column(tag).all(|cell| cell == "O");
        let rival = (0..tag).rfind(|at| header == 0 && has_tags(at) && (marks_nothing || shares_labels(at)));
        Some(Self { splitter, header, columns, token, tag, id, rival, gap, spelling })
    }

    /// Checks a row's cells, and mends a token that is or holds the separator and was not quoted.
    fn check(&self, row: &str, cells: &mut Cells) -> Result<()> {
        let (separator, surplus) = (self.splitter.separator, cells.len().saturating_sub(self.columns));
        if surplus > 0 && cells.len() <= MAX_CELLS && !separator.is_whitespace() {
            let parts: Cells = cells.drain(self.token..=self.token + surplus).collect();
            let whole = parts.join(&separator.to_string());
            cells.insert(
                self.token,
                if whole.chars().all(|c| c == separator) { separator.into() } else { whole }.into(),
            );
        }
        let min = if self.header > 0 { self.token.max(self.tag) + 1 } else { self.columns };
        if !(min..=self.columns).contains(&cells.len()) {
            fail!(Examples, "the row {:?} should have {} columns, and has {}", excerpt(row), self.columns, cells.len());
        }
        if cells[self.token].is_empty() {
            fail!(Examples, "{:?} has no token", excerpt(row));
        }
        self.spelling.read(&cells[self.tag]).map(drop)
    }

    pub fn read(&self, file: &mut File) -> Result<()> {
        if let Some(rival) = self.rival {
            let (rival, tag) = (rival + 1, self.tag + 1);
            let advice = "a header that calls one column token and another tag chooses";
            file.warn(file.first_line(), format!("column {tag} is read, but column {rival} has tags too; {advice}"));
        }
        let (mut text, mut starts) = (Text::default(), Starts::default());
        let (mut blanks, mut id, mut is_first) = (0, String::new(), self.header == 0);
        for (line, row) in file.lines().skip_while(|&(line, _)| line <= self.header) {
            let mut cells = self.splitter.split(row);
            if row.trim().is_empty() || cells.is_empty() {
                blanks += 1;
                continue;
            }
            let is_new_document = is_document_start(row) || cells.get(self.token).is_some_and(|c| is_document_start(c));
            if std::mem::take(&mut blanks) >= self.gap || is_new_document {
                self.add(file, std::mem::take(&mut text), &mut starts)?;
            }
            // `#` is a token too, so a comment is what starts with one and is no row.
            let may_be_comment = row.starts_with('#') && text.lines.is_empty();
            match self.check(row, &mut cells) {
                _ if is_new_document => continue,
                Ok(()) if may_be_comment && row.starts_with("# ") && !is_tag_or_number(&cells[self.tag]) => continue,
                Err(_) if may_be_comment => continue,
                Err(cause) if is_first => {
                    return Err(file.error(line, format!("{cause}; a title or a header can go behind a #")));
                }
                checked => checked.map_err(|cause| file.error(line, cause))?,
            }
            is_first = false;
            if let Some(new) = self.id.and_then(|at| cells.get(at)).filter(|new| !new.is_empty() && **new != id) {
                id = new.to_string();
                self.add(file, std::mem::take(&mut text), &mut starts)?;
            }
            text.lines.push(line);
            text.tokens.push(std::mem::take(&mut cells[self.token]));
            text.tags.push(std::mem::take(&mut cells[self.tag]));
        }
        self.add(file, text, &mut starts)?;
        // In IO and IOB1 every mark may begin with `I-`; in the other schemes that is a slip.
        if self.spelling.prefixed && (starts.announced || file.has_extension(&["bio", "iob2", "bioes", "bilou"])) {
            for line in starts.unannounced {
                file.warn(line, "the tag continues a mark that did not begin; it is read as the start of one");
            }
        }
        Ok(())
    }

    fn add(&self, file: &mut File, text: Text, starts: &mut Starts) -> Result<()> {
        let Some(&line) = text.lines.first() else { return Ok(()) };
        let tags: Vec<_> = text.tags.iter().map(|tag| self.spelling.read(tag)).collect::<Result<_>>()?;
        let begins = |token: usize, is_announced| match is_announced {
            true => starts.announced = true,
            false => starts.unannounced.push(text.lines[token]),
        };
        file.add(line, tags::example(&text.tokens, &tags, begins))
    }
}

fn token_column(header: &[String]) -> Option<usize> {
    [names::TOKEN, names::TOKENS, &["text"]].iter().find_map(|wanted| names::position(header, wanted))
}

/// A row that names a column of tokens and one of tags, above any row that has a tag.
fn find_header(splitter: Splitter, rows: &[(usize, &str)]) -> Option<(usize, Vec<String>)> {
    let rows = rows.iter().take(HEADER_LINES).filter(|(_, row)| !row.starts_with('#') && !is_document_start(row));
    let rows = rows.filter(|(_, row)| !row.contains(['{', '[']));
    let rows = rows.map(|&(line, row)| (line, splitter.split(row)));
    rows.take_while(|(_, cells)| !cells.iter().any(|cell| is_tag(cell)))
        .map(|(line, cells)| (line, cells.iter().map(|cell| names::plain(cell)).collect::<Vec<_>>()))
        .filter(|(_, header)| token_column(header).is_some() && names::position(header, names::TAGS).is_some())
        .last()
}

/// One blank row ends a text, unless there is one after every row, and more at the ends of texts.
fn gap(filled_lines: impl Iterator<Item = usize> + Clone) -> usize {
    let blanks = filled_lines.clone().zip(filled_lines.skip(1)).map(|(line, next)| next - line - 1);
    match (blanks.clone().min(), blanks.max()) {
        (Some(min), Some(max)) if max > min => min + 1,
        _ => 1,
    }
}

/// The rows of one text.
#[derive(Default)]
struct Text<'a> {
    lines: Vec<usize>,
    tokens: Cells<'a>,
    tags: Cells<'a>,
}

/// How the file's marks begin.
#[derive(Default)]
struct Starts {
    /// Some mark has `B-` or `S-` where IOB1 would have `I-`.
    announced: bool,
    /// The lines on which a mark begins with neither.
    unannounced: Vec<usize>,
}
