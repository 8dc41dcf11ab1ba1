//! Choosing the raw lines that are most worth marking.
//!
//! ```
//! let mut suggester = fsner::suggest::Suggester::new(None);
//! suggester.add_lines("12:00:01 job 7 started\n12:00:02 job 8 started\n12:00:09 disk sda is full\n");
//! let chosen = suggester.choose(5)?;
//! assert_eq!(chosen.lines.len(), 2);
//! # Ok::<(), fsner::Error>(())
//! ```

mod choose;
mod coverage;
mod pool;
mod sentences;

use self::choose::Chooser;
use self::pool::{Group, Pool};
pub use self::sentences::{Sentence, for_each_sentence};
use crate::error::fail;
use crate::syntax::json::{self, ADDED_KEY};
use crate::{Engine, Example, Mark, Profile, Result, Spans};

/// Nobody marks a longer line by hand.
pub const MAX_LINE_BYTES: usize = 64 << 10;

/// A table is asked how sure it is of this many candidates, or four for each that is wanted.
const SHORTLIST: usize = 400;

/// Takes any number of lines, in bounded memory, and chooses a few that differ from each other.
pub struct Suggester {
    engine: Option<Engine>,
    field: Option<String>,
    marked: Vec<String>,
    fill: bool,
    pool: Pool,
    used: usize,
    /// How many lines cannot be marked, and why the first cannot.
    skipped: Option<(usize, String)>,
}

/// What a [`Suggester`] has chosen.
#[derive(Debug)]
#[non_exhaustive]
pub struct Suggestions {
    /// The best first.
    pub lines: Vec<Suggestion>,
    /// With a log table, about what share of all lines it parses exactly.
    pub exact_share: Option<f64>,
}

impl Suggestions {
    /// The content of a file of typed markup.
    pub fn to_markup(&self) -> String {
        self.lines.iter().flat_map(|line| [&line.markup, "\n"]).collect()
    }
}

/// A line that is worth marking.
#[derive(Debug)]
#[non_exhaustive]
pub struct Suggestion {
    /// The line, or its field's text.
    pub text: String,
    /// The line as typed markup, ready to be corrected. It has the engine's spans as marks.
    pub markup: String,
    /// With a log table, how many inexact lines are like it.
    pub alike: Option<u64>,
}

impl Suggester {
    /// With an engine, it prefers lines that are unlike its table's examples: those that would make most others exact, or that
    /// the table is unsure of.
    pub fn new(engine: Option<&Engine>) -> Self {
        let (table, mut pool) = (engine.map(Engine::table), Pool::default());
        pool.profile = table.as_ref().map(|table| table.profile());
        let examples = table.iter().flat_map(|table| table.examples().unwrap_or_default());
        let marked = examples.map(|example| example.text().to_owned()).collect();
        Self { engine: engine.cloned(), field: None, marked, fill: false, pool, used: 0, skipped: None }
    }

    /// What kind of text this is. By default it is the table's kind, or else told from the first lines.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.pool.profile = Some(profile);
        self
    }

    /// Each line is a JSON object, whose text is under this key or dotted path. The marks go inside that string.
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// The texts that have been marked already, in place of the table's examples.
    pub fn marked(self, texts: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { marked: texts.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether to go on to lines that show no new word, as most of a small file soon do. A log table's choice ignores it.
    pub fn fill(self, fill: bool) -> Self {
        Self { fill, ..self }
    }

    /// Takes one line, with or without its line end.
    pub fn add(&mut self, line: impl AsRef<[u8]>) {
        let line = line.as_ref();
        if line.len() > MAX_LINE_BYTES {
            return self.add_too_long();
        }
        if line.trim_ascii().is_empty() {
            return;
        }
        let line = String::from_utf8_lossy(line);
        let (line, mut text) = (line.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']), Vec::new());
        match self.field.as_ref().map(|field| json::read_field(line, field, ADDED_KEY, &mut text)?.field) {
            None => self.pool.add(line.to_owned(), None),
            Some(Ok(at)) => {
                self.pool.add(String::from_utf8_lossy(&text).into(), Some((&line[..at.start], &line[at.end..])))
            }
            Some(Err(cause)) => return self.skip(cause.to_string()),
        }
        self.used += 1;
    }

    /// Takes one text as it is, whatever the field.
    pub fn add_text(&mut self, text: &str) {
        self.pool.add(text.to_owned(), None);
        self.used += 1;
    }

    /// Takes the content of a file: UTF-8, or UTF-16 with a byte-order mark.
    pub fn add_lines(&mut self, content: impl AsRef<[u8]>) {
        encoding_rs::UTF_8.decode(content.as_ref()).0.lines().for_each(|line| self.add(line));
    }

    /// Counts a line that its reader has dropped for being longer than [`MAX_LINE_BYTES`].
    pub fn add_too_long(&mut self) {
        self.skip(format!("the line is longer than {MAX_LINE_BYTES} bytes"));
    }

    fn skip(&mut self, cause: String) {
        self.skipped.get_or_insert((0, cause)).0 += 1;
    }

    /// Chooses at most `count` lines. Lines that cannot be marked are a warning, and an error if there are no others.
    pub fn choose(mut self, count: usize) -> Result<Suggestions> {
        if let Some((lines, cause)) = self.skipped {
            let skipped =
                format!("skipped {lines} line{}, the first because {cause}", if lines == 1 { "" } else { "s" });
            if self.used == 0 {
                fail!(Record, "{skipped}");
            }
            log::warn!("{skipped}");
        }
        let table = self.engine.as_ref().map(Engine::table);
        for label in table.iter().flat_map(|table| table.labels()).filter(|label| !is_markup_label(label)) {
            log::warn!("markup cannot spell the label {label:?}, so its spans are left unmarked");
        }
        let profile = self.pool.settle();
        let marked = Vec::from_iter(self.marked.iter().map(|text| pool::tokens_of(profile, text)));
        let groups = self.pool.into_groups();
        match &self.engine {
            Some(engine) if engine.table().has_patterns() => most_covering(engine, &groups, &marked, count),
            engine => most_telling(engine.as_ref(), &groups, &marked, count, self.fill),
        }
    }
}

/// The lines that would make most others exact.
fn most_covering(engine: &Engine, groups: &[Group], marked: &[Vec<u64>], count: usize) -> Result<Suggestions> {
    let results = tag(engine, groups.iter())?;
    let inexact = Vec::from_iter((0..groups.len()).filter(|&group| !results[group].is_exact()));
    let all: u64 = groups.iter().map(|group| group.lines).sum();
    let missed: u64 = inexact.iter().map(|&group| groups[group].lines).sum();
    let chosen = coverage::choose(groups, inexact, &coverage::shared_by_most(marked), count);
    let lines = chosen.into_iter().map(|(group, alike)| suggestion(&groups[group], Some(&results[group]), Some(alike)));
    Ok(Suggestions { lines: lines.collect::<Result<_>>()?, exact_share: Some(1.0 - missed as f64 / all.max(1) as f64) })
}

/// The lines that show most of what no example has, and that the table is least sure of.
fn most_telling(
    engine: Option<&Engine>,
    groups: &[Group],
    marked: &[Vec<u64>],
    count: usize,
    fill: bool,
) -> Result<Suggestions> {
    let mut chooser = Chooser::new(groups);
    marked.iter().for_each(|tokens| chooser.cover(tokens));
    let (mut shortlist, mut results) = (Vec::from_iter(0..groups.len()), Vec::new());
    if let Some(engine) = engine {
        shortlist = chooser.shortlist(SHORTLIST.max(count.saturating_mul(4)));
        results = tag(engine, shortlist.iter().map(|&group| &groups[group]))?;
    }
    let candidates =
        shortlist.iter().enumerate().map(|(rank, &group)| (group, results.get(rank).map_or(0.0, uncertainty)));
    let mut chosen = chooser.choose(&Vec::from_iter(candidates), count);
    let rest = (0..shortlist.len()).filter(|rank| fill && !chosen.contains(rank));
    chosen.extend(Vec::from_iter(rest.take(count - chosen.len())));
    let lines = chosen.into_iter().map(|rank| suggestion(&groups[shortlist[rank]], results.get(rank), None));
    Ok(Suggestions { lines: lines.collect::<Result<_>>()?, exact_share: None })
}

fn tag<'a>(engine: &Engine, groups: impl Iterator<Item = &'a Group>) -> Result<Vec<Spans>> {
    engine.tag_batch(groups.map(|group| &group.text)).into_iter().collect()
}

/// From 0 to 1.
fn uncertainty(spans: &Spans) -> f32 {
    let lowest = spans.iter().map(|span| span.score).fold(1.0, f32::min);
    if spans.is_unfamiliar() { 1.0 } else { (2.0 * (1.0 - lowest)).clamp(0.0, 1.0) }
}

/// Whether typed markup can spell `label`.
pub fn is_markup_label(label: &str) -> bool {
    let mark = Mark { start: 0, end: 1, label: label.into() };
    Example::new("x", vec![mark]).is_ok_and(|example| example.to_markup().is_some())
}

fn suggestion(group: &Group, spans: Option<&Spans>, alike: Option<u64>) -> Result<Suggestion> {
    let spans = spans.into_iter().flat_map(Spans::iter).filter(|span| is_markup_label(span.label));
    let marks = spans.map(|span| Mark { start: span.start, end: span.end, label: span.label.into() });
    let example = Example::new(&group.text, marks.collect())?;
    let mut markup = example.to_markup().expect("spans never overlap, and their labels can be spelt");
    if let Some((before, after)) = &group.around {
        let mut line = Vec::new();
        json::write_verbatim(&mut line, before);
        json::write_string(&mut line, &markup);
        json::write_verbatim(&mut line, after);
        markup = String::from_utf8_lossy(&line).into_owned();
    }
    Ok(Suggestion { text: group.text.clone(), markup, alike })
}
