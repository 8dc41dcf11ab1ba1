//! The choice of the lines most worth marking next: as `fsner suggest` makes it, and for a log by its kinds of line.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use fsner::suggest::{Suggester, Suggestion};
use fsner::{Engine, Profile};

use super::kinds::Kinds;
use super::refit::Lesson;
use super::sample::{Held, Sample};
use super::session::Session;
use super::store::Accepted;
use super::view::Tagged;

const OFFERS: usize = 12;
/// So many of the latest accepted lines are searched for labels that came after them.
const RECHECKED: usize = 300;
/// A kind's offer is chosen from so many of its lines.
const CHOSEN_FROM: usize = 500;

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
    let mut lines: Vec<&Held> = if has_patterns {
        inexact.collect()
    } else {
        session.sample.spread(if profile == Profile::Logs { usize::MAX } else { 2 << 20 })
    };
    lines.retain(|line| !accepted.contains(&*line.text));
    let best_of = |lines: &[&Held], count: usize| {
        let mut suggester = Suggester::new(engine).profile(profile).fill(true).marked(accepted.iter().copied());
        lines.iter().for_each(|line| suggester.add_text(&line.text));
        let places: HashMap<&str, &str> = lines.iter().rev().map(|line| (&*line.text, &*line.place)).collect();
        let offer =
            |Suggestion { text, alike, .. }| Offer { place: places[&*text].into(), text, is_recheck: false, alike };
        anyhow::Ok(Vec::from_iter(suggester.choose(count)?.lines.into_iter().map(offer)))
    };
    let mut offers = engine.map(|engine| rechecks(engine, rows)).transpose()?.unwrap_or_default();
    offers.truncate(wanted);
    let kinds = session.kinds().filter(|_| profile == Profile::Logs);
    for group in
        kinds.map(|kinds| by_kind(kinds, &session.sample, &lines, rows)).unwrap_or_default().into_iter().take(wanted)
    {
        let spread = Vec::from_iter(group.iter().copied().step_by(group.len().div_ceil(CHOSEN_FROM)));
        offers.extend(best_of(&spread, 1)?.into_iter().map(|offer| Offer { alike: Some(group.len() as u64), ..offer }));
    }
    if offers.iter().filter(|offer| !offer.is_recheck).count() < wanted {
        let mut more = best_of(&lines, wanted)?;
        more.retain(|new| offers.iter().all(|offer| offer.text != new.text));
        offers.extend(more);
    }
    Ok(offers)
}

/// The `open` lines of each kind, the commonest first. A kind counts for less with each of its lines that is accepted, since
/// the rest may be right though they are not exact.
fn by_kind<'a>(kinds: &Kinds, sample: &'a Sample, open: &[&Held], rows: &[Accepted]) -> Vec<Vec<&'a Held>> {
    let open = HashSet::<&str>::from_iter(open.iter().map(|line| &*line.text));
    let accepted = Vec::from_iter(rows.iter().filter_map(|row| Some(kinds.parse(row.example.text())?.0)));
    let groups = kinds.all().map(|(id, members)| {
        let lines =
            Vec::from_iter(members.iter().map(|&at| &sample.lines[at]).filter(|line| open.contains(&*line.text)));
        (lines.len() as f32 / 4f32.powi(accepted.iter().filter(|kind| *kind == id).count() as i32), lines)
    });
    let mut groups = Vec::from_iter(groups.filter(|(_, lines)| !lines.is_empty()));
    groups.sort_by(|a, b| b.0.total_cmp(&a.0));
    groups.into_iter().map(|(_, lines)| lines).collect()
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
