//! The choice of the lines most worth marking next: as `fsner suggest` makes it, and for a log by its kinds of line.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use fsner::suggest::{Suggester, Suggestion};
use fsner::{Engine, Profile};
use serde::Serialize;

use super::precedents::Precedents;
use super::ranking::{self, Ranked};
use super::refit::Lesson;
use super::sample::Held;
use super::session::Session;
use super::store::Accepted;
use super::view::{self, Tagged};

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
    pub reason: Reason,
}

/// Why a log line is offered.
#[derive(Clone, Default, Serialize)]
pub struct Reason {
    /// How many inexact lines are like it.
    pub alike: Option<u64>,
    /// A word that the table is likely to have wrong.
    pub doubt: Option<String>,
}

/// The best offers first, and more than are shown if some are skipped.
pub fn choose(session: &Session, lesson: &Lesson, tagged: &[Tagged<'_>]) -> Result<Vec<Offer>> {
    let state = session.lock();
    let (engine, precedents, wanted) = (state.engine.clone(), state.precedents.clone(), OFFERS + state.skipped.len());
    drop(state);
    let (engine, precedents, rows, profile) = (engine.as_ref(), precedents.as_deref(), &lesson.rows, lesson.profile);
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
        let offer = |Suggestion { text, alike, .. }| Offer {
            place: places[&*text].into(),
            text,
            is_recheck: false,
            reason: Reason { alike, doubt: None },
        };
        anyhow::Ok(Vec::from_iter(suggester.choose(count)?.lines.into_iter().map(offer)))
    };
    let mut offers = engine.map(|engine| rechecks(engine, precedents, rows)).transpose()?.unwrap_or_default();
    offers.truncate(wanted);
    let kinds = session.kinds().filter(|_| profile == Profile::Logs);
    let ranked = kinds.map(|kinds| ranking::rank(kinds, &session.sample, &lines, rows, tagged, precedents));
    for Ranked { open, doubtful, .. } in ranked.into_iter().flatten().take(wanted) {
        let alike = Some(open.len() as u64).filter(|&count| count > 0);
        if let Some((Held { text, place, .. }, word)) = doubtful {
            let reason = Reason { alike, doubt: word.map(String::from) };
            offers.push(Offer { text: text.clone(), place: place.clone(), is_recheck: false, reason });
            continue;
        }
        let spread = Vec::from_iter(open.iter().copied().step_by(open.len().div_ceil(CHOSEN_FROM)));
        let reason = Reason { alike, doubt: None };
        offers.extend(best_of(&spread, 1)?.into_iter().map(|offer| Offer { reason: reason.clone(), ..offer }));
    }
    if offers.iter().filter(|offer| !offer.is_recheck).count() < wanted {
        let mut more = best_of(&lines, wanted)?;
        more.retain(|new| offers.iter().all(|offer| offer.text != new.text));
        offers.extend(more);
    }
    Ok(offers)
}

fn rechecks(engine: &Engine, precedents: Option<&Precedents>, rows: &[Accepted]) -> Result<Vec<Offer>> {
    let rows = Vec::from_iter(rows.iter().rev().filter(|row| !row.unchecked.is_empty()).take(RECHECKED));
    let mut offers = Vec::new();
    for (row, spans) in rows.iter().zip(engine.tag_batch(rows.iter().map(|row| row.example.text()))) {
        let text = row.example.text();
        if !view::news(row, view::guesses(text, &spans?, precedents)).is_empty() {
            offers.push(Offer { text: text.into(), place: String::new(), is_recheck: true, reason: Reason::default() });
        }
    }
    Ok(offers)
}
