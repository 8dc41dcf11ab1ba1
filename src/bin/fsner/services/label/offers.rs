//! The choice of the lines most worth marking next, as `fsner suggest` makes it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use fsner::Engine;
use fsner::suggest::{Suggester, Suggestion};

use super::refit::Lesson;
use super::sample::Held;
use super::session::Session;
use super::store::Accepted;
use super::view::Tagged;

const OFFERS: usize = 12;
/// So many of the latest accepted lines are searched for labels that came after them.
const RECHECKED: usize = 300;

pub struct Offer {
    pub text: String,
    pub place: String,
    /// Whether it is an accepted line, in which the table finds a label that came after it.
    pub is_recheck: bool,
    /// For a log, how many inexact lines are like it.
    pub alike: Option<u64>,
}

/// The best offers first, and `skipped` more than are shown.
pub fn choose(
    session: &Session,
    engine: Option<&Engine>,
    lesson: &Lesson,
    tagged: &[Tagged<'_>],
    skipped: usize,
) -> Result<Vec<Offer>> {
    let (rows, profile, wanted) = (&lesson.rows, lesson.profile, OFFERS + skipped);
    let has_patterns = engine.is_some_and(|engine| engine.table().has_patterns());
    let accepted = HashSet::<&str>::from_iter(rows.iter().map(|row| row.example.text()));
    let inexact = tagged.iter().filter(|line| !line.spans.is_exact()).map(|line| line.held);
    let mut lines: Vec<&Held> = if has_patterns { inexact.collect() } else { session.sample.spread(2 << 20) };
    lines.retain(|line| !accepted.contains(&*line.text));
    let mut suggester = Suggester::new(engine).profile(profile).fill(true).marked(accepted.iter().copied());
    lines.iter().for_each(|line| suggester.add_text(&line.text));
    let chosen = suggester.choose(wanted)?.lines;
    let places: HashMap<&str, &str> = lines.iter().rev().map(|line| (&*line.text, &*line.place)).collect();
    let offer = |Suggestion { text, alike, .. }| Offer { place: places[&*text].into(), text, is_recheck: false, alike };
    let rechecks = engine.map(|engine| rechecks(engine, rows)).transpose()?.unwrap_or_default();
    Ok(rechecks.into_iter().take(wanted).chain(chosen.into_iter().map(offer)).collect())
}

fn rechecks(engine: &Engine, rows: &[Accepted]) -> Result<Vec<Offer>> {
    let rows = Vec::from_iter(rows.iter().rev().filter(|row| !row.unchecked.is_empty()).take(RECHECKED));
    let results =
        engine.tag_batch(rows.iter().map(|row| row.example.text())).into_iter().collect::<Result<Vec<_>, _>>()?;
    let found = rows.iter().zip(&results).filter(|(row, spans)| super::view::news(row, spans).next().is_some());
    Ok(found
        .map(|(row, _)| Offer { text: row.example.text().into(), place: String::new(), is_recheck: true, alike: None })
        .collect())
}
