//! Lines and the session as the page takes them. Its offsets count UTF-16 units.

use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use fsner::redact::Redactor;
use fsner::{Engine, Mark, Profile, Spans};
use serde_json::{Value, json};

use super::labels::Labels;
use super::precedents::Precedents;
use super::sample::Held;
use super::session::{Session, State};
use super::store::Accepted;
use crate::io::input::name_of;

/// The lines of a preview, and the most accepted ones that are listed.
const PREVIEW_LINES: usize = 30;
const LISTED: usize = 500;

pub struct Tagged<'a> {
    pub held: &'a Held,
    pub spans: Spans,
}

impl<'a> Tagged<'a> {
    pub fn all(engine: &Engine, lines: &[&'a Held]) -> Result<Vec<Self>> {
        let results = engine.tag_batch(lines.iter().map(|line| &line.text));
        lines.iter().zip(results).map(|(&held, spans)| Ok(Self { held, spans: spans? })).collect()
    }
}

pub fn marks_of(spans: &Spans) -> Vec<Mark> {
    spans.iter().map(|span| Mark { start: span.start, end: span.end, label: span.label.into() }).collect()
}

/// What the page marks in a text to begin with: the table's `spans`, which for a log the `precedents` may correct.
pub fn guesses(text: &str, spans: &Spans, precedents: Option<&Precedents>) -> Vec<Mark> {
    match precedents {
        Some(precedents) if !spans.is_exact() => precedents.corrected(text, &marks_of(spans)),
        _ => marks_of(spans),
    }
}

/// The `guesses` of labels that came after `row` was accepted, where it has no mark.
pub fn news(row: &Accepted, mut guesses: Vec<Mark>) -> Vec<Mark> {
    let is_free = |new: &Mark| row.example.marks().iter().all(|mark| mark.end <= new.start || new.end <= mark.start);
    guesses.retain(|guess| row.unchecked.contains(&guess.label) && is_free(guess));
    guesses
}

/// Marks from the page, in bytes.
pub fn in_bytes(text: &str, marks: Vec<Mark>) -> Result<Vec<Mark>> {
    let units = text.char_indices().flat_map(|(at, c)| [Some(at), None].into_iter().take(c.len_utf16()));
    let bytes = Vec::from_iter(units.chain([Some(text.len())]));
    let byte =
        |at: usize| bytes.get(at).copied().flatten().context("a mark lies outside its text, or cuts a character");
    marks.into_iter().map(|mark| Ok(Mark { start: byte(mark.start)?, end: byte(mark.end)?, ..mark })).collect()
}

/// Of marks that overlap, as an export's may, only the first is shown.
fn spans_of<'a>(text: &str, spans: impl Iterator<Item = (usize, usize, &'a str)>) -> Vec<Value> {
    let (units, mut done) = (|at: usize| text[..at].encode_utf16().count(), 0);
    let apart = spans.filter(|&(start, end, _)| start >= done && std::mem::replace(&mut done, end) <= start);
    apart.map(|(start, end, label)| json!({"start": units(start), "end": units(end), "label": label})).collect()
}

fn accepted(row: &Accepted) -> Value {
    let (text, marks) = (row.example.text(), row.example.marks().iter());
    let spans = spans_of(text, marks.map(|mark| (mark.start, mark.end, &*mark.label)));
    json!({"text": text, "spans": spans, "accepted": true, "unchecked": row.unchecked})
}

/// A line as a page had it.
#[derive(serde::Deserialize)]
pub struct Seen {
    accepted: bool,
    spans: Vec<Mark>,
}

impl Seen {
    /// Whether nothing but the labels' names has changed since.
    pub fn is_still(&self, text: &str, state: &State) -> bool {
        let span = |mark: &Mark| {
            Some(json!({"start": mark.start, "end": mark.end, "label": state.labels.resolve(&mark.label)?.name}))
        };
        let seen = self.accepted.then(|| Value::from_iter(self.spans.iter().filter_map(span)));
        seen == state.accepted(text).map(|row| accepted(row)["spans"].take())
    }
}

/// The table may be a moment behind the labels.
fn guessed(text: &str, marks: &[Mark], labels: &Labels) -> Vec<Value> {
    spans_of(text, marks.iter().filter_map(|mark| Some((mark.start, mark.end, &*labels.resolve(&mark.label)?.name))))
}

/// Each text with its place, and its accepted marks or else the guesses to begin with.
pub fn lines(session: &Session, texts: &[(String, String)]) -> Result<Vec<Value>> {
    let precedents = session.lock().precedents.clone();
    lines_with(session, texts, precedents.as_deref())
}

/// With no `precedents`, the guesses are just the table's answers.
fn lines_with(session: &Session, texts: &[(String, String)], precedents: Option<&Precedents>) -> Result<Vec<Value>> {
    let state = session.lock();
    let (engine, labels) = (state.engine.clone(), state.labels.clone());
    let kinds = session.kinds().filter(|_| state.profile == Profile::Logs);
    let rows = Vec::from_iter(texts.iter().map(|(text, _)| state.accepted(text).cloned()));
    drop(state);
    let line = |((text, place), row): (&(String, String), Option<Accepted>)| {
        let spans = engine.as_ref().map(|engine| engine.tag(text)).transpose()?;
        let mut line = row.as_ref().map_or_else(|| json!({"text": text, "spans": [], "accepted": false}), accepted);
        match (&row, spans.as_ref().map(|spans| guesses(text, spans, precedents))) {
            (Some(row), Some(guesses)) => line["news"] = guessed(text, &news(row, guesses), &labels).into(),
            (None, Some(guesses)) => line["spans"] = guessed(text, &guesses, &labels).into(),
            (_, None) => {}
        }
        line["exact"] = json!(spans.filter(|spans| spans.view().table().has_patterns()).map(|spans| spans.is_exact()));
        line["place"] = json!(place);
        if let Some(values) = kinds.filter(|_| row.is_none()).map(|kinds| kinds.outlines(text)) {
            line["values"] = spans_of(text, values.iter().map(|value| (value.start, value.end, &*value.label))).into();
        }
        if session.args.documents {
            let same = || session.sample.lines.iter().filter(|held| held.text == *text);
            if let Some(held) = same().find(|held| held.place == *place).or(same().next()) {
                (line["around"], line["place"]) = (json!(held.around), json!(held.place));
            }
        }
        Ok(line)
    };
    texts.iter().zip(rows).map(line).collect()
}

/// Lines from all over the input, and what redaction of `labels` makes of each.
pub fn preview(session: &Session, labels: Vec<String>) -> Result<Value> {
    let held = &session.sample.lines;
    let spread = held.iter().step_by(held.len().div_ceil(PREVIEW_LINES));
    let texts = Vec::from_iter(spread.map(|line| (line.text.clone(), line.place.clone())));
    let Some(engine) = session.lock().engine.clone() else { return Ok(json!([])) };
    let labels = Vec::from_iter(labels.into_iter().filter(|label| engine.table().labels().contains(label)));
    let redactor = (!labels.is_empty()).then(|| Redactor::new().labels(labels));
    let mut lines = lines_with(session, &texts, None)?;
    for (line, (text, _)) in lines.iter_mut().zip(&texts) {
        line["redacted"] =
            redactor.as_ref().map_or(Ok(text.clone()), |redactor| redactor.redact(&engine, text))?.into();
    }
    Ok(lines.into())
}

pub fn state(session: &Session) -> Result<Value> {
    let (Session { args, sample, .. }, state) = (session, session.lock());
    let (texts, reasons): (Vec<_>, Vec<_>) =
        state.open_offers().map(|offer| ((offer.text.clone(), offer.place.clone()), offer.reason.clone())).unzip();
    let marks = |name: &str| {
        state.store.rows.iter().flat_map(|row| row.example.marks()).filter(|mark| mark.label == name).count()
    };
    let mut shown = json!({
        "stamp": stamp(state.stamp),
        "profile": state.profile.to_string(),
        "input": {
            "files": Vec::from_iter(args.files.iter().map(|path| name_of(path))),
            "bytes": sample.total_bytes, "lines": sample.lines.len(), "sampled": sample.is_partial,
            "passedOver": sample.passed_over, "documents": args.documents,
        },
        "table": args.output.to_string_lossy(),
        "examples": args.examples_path().to_string_lossy(),
        "command": args.command(state.profile),
        "labels": state.labels,
        "marks": Vec::from_iter(state.labels.0.iter().map(|label| marks(&label.name))),
        "acceptedCount": state.store.rows.len(),
        "accepted": Vec::from_iter(state.store.rows.iter().enumerate().rev().take(LISTED).map(|(at, row)| (at + 1, accepted(row)))),
        "skipped": state.skipped.len(),
        "learning": state.reviewed != Some(state.taught),
        "hasTable": state.engine.is_some(),
        "problem": state.problem, "warnings": state.warnings, "review": state.review, "curve": state.curve,
    });
    drop(state);
    let mut offers = lines(session, &texts)?;
    offers.iter_mut().zip(reasons).for_each(|(offer, reason)| offer["reason"] = json!(reason));
    shown["offers"] = offers.into();
    Ok(shown)
}

/// A page must not take a restarted server's count for its own.
pub fn stamp(count: u64) -> String {
    static STARTED: LazyLock<u128> = LazyLock::new(|| UNIX_EPOCH.elapsed().unwrap_or_default().as_millis());
    format!("{}.{count}", *STARTED)
}
