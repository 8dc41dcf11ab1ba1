//! The choice of the lines most worth marking next, as `fsner suggest` makes it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use fsner::{Engine, Spans};

use super::refit::Lesson;
use super::sample::Held;
use super::session::Session;
use super::store::Accepted;
use super::view::Tagged;
use crate::commands::suggest::choose::Chooser;
use crate::commands::suggest::pool::{Group, Pool, tokens_of};
use crate::commands::suggest::{coverage, doubt};

const OFFERS: usize = 12;
/// So many candidates are tagged, to see how unsure the table is of them.
const SHORTLIST: usize = 300;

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
    let mut pool = Pool::new(Some(profile), 0);
    lines.iter().for_each(|line| pool.add(line.text.clone(), None));
    let (groups, examples) = (pool.into_groups(), Vec::from_iter(accepted.iter().map(|text| tokens_of(profile, text))));
    let chosen = if has_patterns {
        let kinds =
            coverage::choose(&groups, (0..groups.len()).collect(), &coverage::shared_by_most(&examples), wanted);
        Vec::from_iter(kinds.into_iter().map(|(group, alike)| (group, Some(alike))))
    } else {
        most_telling(&groups, &examples, engine, wanted)?.into_iter().map(|group| (group, None)).collect()
    };
    let places: HashMap<&str, &str> = lines.iter().rev().map(|line| (&*line.text, &*line.place)).collect();
    let offer = |(group, alike): (usize, _)| {
        let text = groups[group].text.clone();
        Offer { place: places[&*text].into(), text, is_recheck: false, alike }
    };
    let rechecks = engine.map(|engine| rechecks(engine, rows)).transpose()?.unwrap_or_default();
    Ok(rechecks.into_iter().take(wanted).chain(chosen.into_iter().map(offer)).collect())
}

fn tag<'a>(engine: &Engine, texts: impl Iterator<Item = &'a str>) -> Result<Vec<Spans>> {
    Ok(engine.tag_batch(texts).into_iter().collect::<Result<_, _>>()?)
}

fn most_telling(groups: &[Group], examples: &[Vec<u64>], engine: Option<&Engine>, wanted: usize) -> Result<Vec<usize>> {
    let mut chooser = Chooser::new(groups);
    examples.iter().for_each(|tokens| chooser.cover(tokens));
    let shortlist = chooser.shortlist(SHORTLIST.max(2 * wanted));
    let results = engine.map(|engine| tag(engine, shortlist.iter().map(|&group| &*groups[group].text))).transpose()?;
    let doubt_of = |rank: usize| results.as_ref().map_or(0.0, |results| doubt(&results[rank]));
    let doubts = Vec::from_iter(shortlist.iter().enumerate().map(|(rank, &group)| (group, doubt_of(rank))));
    let mut chosen = Vec::from_iter(chooser.choose(&doubts, wanted).into_iter().map(|rank| shortlist[rank]));
    // In a small file, every word is soon shown, and there are still lines to mark.
    let rest = Vec::from_iter((0..groups.len()).filter(|group| !chosen.contains(group)).take(wanted - chosen.len()));
    chosen.extend(rest);
    Ok(chosen)
}

fn rechecks(engine: &Engine, rows: &[Accepted]) -> Result<Vec<Offer>> {
    let rows = Vec::from_iter(rows.iter().rev().filter(|row| !row.unchecked.is_empty()).take(SHORTLIST));
    let results = tag(engine, rows.iter().map(|row| row.example.text()))?;
    let found = rows.iter().zip(&results).filter(|(row, spans)| super::view::news(row, spans).next().is_some());
    Ok(found
        .map(|(row, _)| Offer { text: row.example.text().into(), place: String::new(), is_recheck: true, alike: None })
        .collect())
}
