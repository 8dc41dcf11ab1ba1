//! What all readers share: the decoded file, its line numbers, its warnings, and the examples read so far.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use super::json::{OverTokens, Unplaced};
use super::{Hints, Reading, markup, offsets};
use crate::util::memory::check_room_for;
use crate::{Error, ErrorKind, Example, Mark, Result};

/// The most examples in one file.
pub(super) const MAX_EXAMPLES: usize = 1_000_000;

/// Warnings beyond this many are only counted.
const MAX_WARNINGS: usize = 1000;

/// Memory is asked for so many examples at a time, with about so much for each.
const EXAMPLES_BETWEEN_CHECKS: usize = 4096;
const EXAMPLE_BYTES: usize = 2048;

const FENCE: &str = "```";

/// A decoded file, and what has been read from it so far.
pub(super) struct File<'a> {
    pub name: &'a str,
    /// With LF line ends.
    pub text: &'a str,
    pub hints: Hints<'a>,
    /// Records whose values are placed once all have been read.
    pub unplaced: Vec<Unplaced>,
    /// Records whose marks count tokens, which are read once all have shown how their ends count.
    pub over_tokens: Vec<OverTokens>,
    /// The number of `text`'s first line.
    first: usize,
    reading: Reading,
    /// For each task that may come again: its example's place, and the time of that.
    tasks: HashMap<String, (usize, String)>,
    dropped_warnings: usize,
    /// What is said once for many lines: the words, the first line, and how many there were.
    repeats: Vec<(&'static str, usize, usize)>,
}

impl<'a> File<'a> {
    pub fn new(name: &'a str, text: &'a str, hints: Hints<'a>) -> Self {
        // What is copied from a README comes with its code fence.
        let fenced = text.strip_prefix(FENCE).and_then(|rest| rest.split_once('\n')).and_then(|(language, rest)| {
            let inside = rest.trim_end().strip_suffix(FENCE)?;
            (inside.ends_with('\n') && language.trim().chars().all(char::is_alphanumeric)).then_some(inside)
        });
        let (text, first) = fenced.map_or((text, 1), |inside| (inside, 2));
        Self {
            name,
            text,
            hints,
            unplaced: Vec::new(),
            over_tokens: Vec::new(),
            first,
            reading: Reading::default(),
            tasks: HashMap::new(),
            dropped_warnings: 0,
            repeats: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Reading {
        for (words, line, count) in std::mem::take(&mut self.repeats) {
            let more = if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
            self.reading.warnings.push(format!("{}{more}: {words}", self.place(line)));
        }
        if self.dropped_warnings > 0 {
            self.reading.warnings.push(format!("{}: {} more warnings", self.name, self.dropped_warnings));
        }
        self.reading
    }

    /// Lines, with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        (self.first..).zip(self.text.lines())
    }

    pub fn filled_lines(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        self.lines().filter(|(_, text)| !text.trim().is_empty())
    }

    /// The first line that is not blank.
    pub fn first_line(&self) -> usize {
        self.filled_lines().next().map_or(self.first, |(line, _)| line)
    }

    /// Gives the line on which each part of `text` starts. Parts must be asked about in order.
    pub fn line_counter(&self) -> impl FnMut(&str) -> usize + use<'a> {
        let (text, mut line, mut counted) = (self.text, self.first, 0);
        move |part| {
            let at = part.as_ptr().addr() - text.as_ptr().addr();
            line += text[std::mem::replace(&mut counted, at)..at].matches('\n').count();
            line
        }
    }

    /// Whether any line has a mark of typed markup.
    pub fn holds_marks(&self) -> bool {
        markup::holds_marks(self.text)
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        extensions.iter().any(|extension| has_extension(Path::new(self.name), extension))
    }

    fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.name)
    }

    pub fn error(&self, line: usize, cause: impl Display) -> Error {
        refusal(cause).at(self.place(line))
    }

    pub fn warn(&mut self, line: usize, doubt: impl Display) {
        if self.reading.warnings.len() < MAX_WARNINGS {
            self.reading.warnings.push(format!("{}: {doubt}", self.place(line)));
        } else {
            self.dropped_warnings += 1;
        }
    }

    /// For what may hold of most lines.
    pub fn warn_once(&mut self, line: usize, words: &'static str) {
        match self.repeats.iter_mut().find(|(said, ..)| *said == words) {
            Some((.., count)) => *count += 1,
            None => self.repeats.push((words, line, 1)),
        }
    }

    pub fn example_count(&self) -> usize {
        self.reading.examples.len()
    }

    /// Puts `example` in the place of the one that was added as number `index`.
    pub fn replace(&mut self, index: usize, line: usize, example: Result<Example>) -> Result<()> {
        self.add(line, example)?;
        let placeholder = self.reading.examples.swap_remove(index);
        self.set_unchecked(index, placeholder.unchecked());
        Ok(())
    }

    /// Says which labels example number `index` was not checked for.
    pub fn set_unchecked(&mut self, index: usize, labels: impl IntoIterator<Item: Into<String>>) {
        let example = self.reading.examples.swap_remove(index);
        self.reading.examples.push(example.with_unchecked(labels));
        let last = self.example_count() - 1;
        self.reading.examples.swap(index, last);
    }

    /// Notes that the last example is an answer to `task`. Of two answers with one text, that with the later `time` stays.
    /// Returns whether they differ.
    pub fn keep_latest(&mut self, task: String, time: String) -> bool {
        let (last, examples) = (self.example_count() - 1, &mut self.reading.examples);
        let (index, known) = self.tasks.entry(task).or_insert((last, time.clone()));
        if *index == last || examples[*index].text() != examples[last].text() {
            return false;
        }
        let differ = examples[*index] != examples[last];
        // Times in ISO 8601 sort as text does.
        if time >= *known {
            *known = time;
            examples.swap(*index, last);
        }
        examples.pop();
        differ
    }

    pub fn add(&mut self, line: usize, example: Result<Example>) -> Result<()> {
        if self.reading.examples.len() == MAX_EXAMPLES {
            return Err(self.error(line, format!("a file may hold {MAX_EXAMPLES} examples; split it")));
        }
        let count = self.reading.examples.len();
        if count > 0 && count.is_multiple_of(EXAMPLES_BETWEEN_CHECKS) {
            // The list doubles as it grows.
            let bytes = 2 * count * size_of::<Example>() + EXAMPLES_BETWEEN_CHECKS * EXAMPLE_BYTES;
            check_room_for(bytes, "reading on").map_err(|error| error.at(self.place(line)))?;
        }
        let example = example.and_then(trim_marks).map_err(|error| self.error(line, error))?;
        self.reading.examples.push(example.with_origin(self.place(line)));
        Ok(())
    }

    pub fn add_markup(&mut self, line: usize, text: &str) -> Result<()> {
        let mut near_misses = Vec::new();
        self.add(line, markup::parse(text, &mut near_misses))?;
        near_misses.into_iter().for_each(|doubt| self.warn(line, doubt));
        Ok(())
    }
}

/// An error that [`File::error`] is yet to give its place.
pub(super) fn refusal(cause: impl Display) -> Error {
    Error::new(ErrorKind::Examples, cause.to_string())
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// A double click takes the space after a word, and no span ever begins or ends with one.
fn trim_marks(example: Example) -> Result<Example> {
    let text = example.text();
    offsets::check_overlap(example.marks().iter().map(|mark| mark.end - mark.start).sum(), text)?;
    let trim = |mark: &Mark| {
        let marked = &text[mark.start..mark.end];
        let start = mark.end - marked.trim_start().len();
        // Learning warns of a mark that is all space.
        if start == mark.end { mark.clone() } else { Mark { start, end: start + marked.trim().len(), ..mark.clone() } }
    };
    let trimmed = example.marks().iter().map(trim);
    if trimmed.clone().zip(example.marks()).all(|(new, old)| new == *old) {
        return Ok(example);
    }
    Example::new(text, trimmed.collect())
}
