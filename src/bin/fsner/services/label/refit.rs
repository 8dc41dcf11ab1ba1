//! The thread that learns the table anew after each change, writes it, and reviews it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use fsner::{Engine, Example, Learner, Profile, Report, Table};
use serde_json::{Value, json};

use super::kinds::Kinds;
use super::labels::Labels;
use super::precedents::Precedents;
use super::session::{Session, State};
use super::store::{Accepted, marked_labels};
use super::table_file::holds_just;
use super::view::Tagged;
use super::{contradictions, curve, offers, values};
use crate::files::runtime::with_runtime;
use crate::files::tables;

/// How much of the sample an encoder tags for a review, which takes about a second.
const ENCODED_BYTES: usize = 60 << 10;

/// What is taught at one moment.
pub struct Lesson {
    pub rows: Vec<Accepted>,
    pub profile: Profile,
    labels: Labels,
    learner: Learner,
    taught: u64,
    outside_changes: u64,
    revision: u64,
    /// The table on disk, if nothing has been taught since it was made.
    unchanged: Option<Table>,
    /// If the table is not this session's alone, the labels that it keeps when nothing marks them.
    spare_labels: Vec<String>,
}

impl Lesson {
    fn of(state: &State) -> Self {
        let (last, names) = (state.table.last(), state.labels.0.iter().map(|label| label.name.clone()));
        let spare = |table: &Table| if state.labels.0.is_empty() { table.labels().into() } else { names.collect() };
        Self {
            rows: state.store.rows.clone(),
            profile: state.profile,
            labels: state.labels.clone(),
            learner: state.learner.clone(),
            taught: state.taught,
            outside_changes: state.outside_changes,
            revision: state.table.next_revision(),
            unchanged: last.filter(|_| !state.is_ahead).cloned(),
            spare_labels: last.filter(|_| state.table.is_shared).map(spare).unwrap_or_default(),
        }
    }

    /// A learner that holds `rows`, with the descriptions of the labels that they mark.
    pub fn learner(&self, rows: &[Accepted]) -> Learner {
        let marked = marked_labels(rows);
        let sets = in_sets(
            &marked,
            (1..)
                .zip(rows)
                .map(|(number, row)| (row, row.example.clone().with_origin(format!("accepted line {number}")))),
        );
        let described =
            self.labels.0.iter().filter(|label| !label.description.is_empty() && marked.contains(&&*label.name));
        let learner =
            described.fold(self.learner.clone(), |learner, label| learner.label(&label.name, &label.description));
        sets.into_iter().fold(learner, |learner, (labels, examples)| learner.example_set(labels, examples))
    }

    /// The same for all rows, and for a log with a few lines like each.
    fn whole_learner(&self, session: &Session) -> Learner {
        let learner = self.learner(&self.rows).label_slots(self.labels.slots());
        let Some(kinds) = session.kinds().filter(|_| self.profile == Profile::Logs) else { return learner };
        let mut taken = HashSet::from_iter(self.rows.iter().map(|row| row.example.text()));
        // The latest of a kind speaks for it.
        let mut spoken_for = HashSet::new();
        let rows = self
            .rows
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, row)| kinds.parse(row.example.text()).is_some_and(|(kind, _)| spoken_for.insert(kind)));
        let lookalikes = rows.flat_map(|(at, row)| {
            let named =
                move |example: Example| (row, example.with_origin(format!("a line like accepted line {}", at + 1)));
            kinds.lookalikes(&row.example, &session.sample, &mut taken).into_iter().map(named)
        });
        let sets = in_sets(&marked_labels(&self.rows), lookalikes);
        sets.into_iter().fold(learner, |learner, (labels, examples)| learner.supporting_set(labels, examples))
    }

    /// In prose, a label with no mark is found by its name. One whose name says nothing waits for a mark.
    fn learn(&self, session: &Session, warnings: &mut Vec<String>) -> Result<Option<(Table, Report)>> {
        let marked = marked_labels(&self.rows);
        let learner = self.whole_learner(session).revision(self.revision).spare_labels(self.spare_labels.clone());
        let unmarked =
            self.labels.0.iter().filter(|label| self.profile == Profile::Prose && !marked.contains(&&*label.name));
        let mut named = Vec::from_iter(unmarked.map(|label| (&label.name, &label.description)));
        let learn = |named: &[(&String, &String)]| {
            let learner =
                named.iter().fold(learner.clone(), |learner, &(name, description)| learner.label(name, description));
            let has_labels = !(marked.is_empty() && named.is_empty() && self.spare_labels.is_empty());
            has_labels.then(|| with_runtime(|| learner.learn(&[]))).transpose()
        };
        learn(&named).or_else(|_| {
            named.retain(|&(name, description)| {
                let alone = self.learner.clone().label(name, description).learn(&[]);
                alone.inspect_err(|error| warnings.push(error.to_string())).is_ok()
            });
            learn(&named)
        })
    }
}

/// The examples, by the `marked` labels that their rows were checked for.
fn in_sets<'a>(
    marked: &[&str],
    examples: impl Iterator<Item = (&'a Accepted, Example)>,
) -> BTreeMap<Vec<String>, Vec<Example>> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for (row, example) in examples {
        let mut checked = Vec::from_iter(
            marked.iter().filter(|label| !row.unchecked.contains(**label)).map(|label| label.to_string()),
        );
        checked.sort();
        sets.entry(checked).or_default().push(example);
    }
    sets
}

pub fn run(session: &Session) {
    loop {
        let state = session.wait_until(|state| state.reviewed != Some(state.taught));
        let (lesson, is_fitted) = (Lesson::of(&state), state.fitted == Some(state.taught));
        drop(state);
        if lesson.profile == Profile::Logs {
            // A file in which nothing can be discovered is marked without that help.
            session.kinds.get_or_init(|| crate::io::panics::contain(|| Kinds::of(&session.sample).ok()).ok().flatten());
        }
        if !is_fitted {
            let mut warnings = Vec::new();
            let fitted = guarded(|| fit(session, &lesson, &mut warnings));
            session.update(|state| {
                (state.fitted, state.warnings) = (Some(lesson.taught), warnings);
                state.problem = fitted.err().map(|error| format!("{error:#}"));
            });
        }
        let is_current = || session.lock().taught == lesson.taught;
        if let Err(error) = guarded(|| review(session, &lesson, is_current)) {
            session.update(|state| {
                state.warnings.push(format!("{error:#}"));
                state.reviewed = Some(lesson.taught);
            });
        }
    }
}

/// The page must hear of a failure, and finishing must not wait for a thread that has died.
fn guarded(work: impl FnOnce() -> Result<()>) -> Result<()> {
    crate::io::panics::contain(work)?
}

fn fit(session: &Session, lesson: &Lesson, warnings: &mut Vec<String>) -> Result<()> {
    let args = &session.args;
    // Merely opening the page leaves a table as it is, signature and all.
    let kept = lesson.unchanged.as_ref().filter(|table| {
        let is_as_asked = table.profile() == lesson.profile && args.speed.is_none_or(|speed| speed == table.speed());
        is_as_asked && holds_just(table, &lesson.rows)
    });
    let learnt = if kept.is_some() { None } else { lesson.learn(session, warnings)? };
    let learnt = learnt.map(|(table, report)| {
        warnings.extend(report.notes.into_iter().chain(report.warnings).chain(report.unreproduced));
        table
    });
    let engine =
        kept.or(learnt.as_ref()).map(|table| args.engine.open(table.clone(), args.engine.options())).transpose()?;
    let precedents = (lesson.profile == Profile::Logs).then(|| Arc::new(Precedents::of(&lesson.rows)));
    session.in_turn(|state| {
        (state.engine, state.precedents) = (engine, precedents);
        state.catch_up(args)?;
        // What others have changed meanwhile is for the next refit to write.
        if kept.is_some() || state.outside_changes != lesson.outside_changes {
            return Ok(());
        }
        match learnt {
            Some(table) => {
                tables::save(&table.clone().only_for(state.store.readers), &args.output)?;
                state.table.note(table)?;
            }
            // It would bring back the lines that were taken back.
            None => state.table.remove()?,
        }
        state.is_ahead = state.taught != lesson.taught;
        Ok(())
    })
}

/// Finds what to offer next, and how good the table is. The slower parts give way to a newer lesson.
fn review(session: &Session, lesson: &Lesson, is_current: impl Fn() -> bool) -> Result<()> {
    let engine = session.lock().engine.clone();
    let table = engine.as_ref().map(Engine::table);
    let is_slow = table.as_ref().is_some_and(|table| table.encoder_name().is_some());
    let lines = session.sample.spread(if is_slow { ENCODED_BYTES } else { usize::MAX });
    let tagged = engine.as_ref().map(|engine| Tagged::all(engine, &lines)).transpose()?.unwrap_or_default();
    let offers = offers::choose(session, lesson, &tagged)?;
    let review = table.map_or(Value::Null, |table| {
        json!({
            "lines": tagged.len(),
            "exact": table.has_patterns().then(|| tagged.iter().filter(|line| line.spans.is_exact()).count()),
            "patterns": table.patterns(),
            "values": values::of(&tagged),
            "contradictions": contradictions::among(&lesson.rows, lesson.profile),
        })
    });
    session.update(|state| (state.offers, state.review, state.reviewed) = (offers, review, Some(lesson.taught)));
    if lesson.profile == Profile::Prose {
        curve::trace(session, lesson, is_current);
    }
    Ok(())
}
