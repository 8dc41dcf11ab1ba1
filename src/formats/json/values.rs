//! Records that give values and no offsets, as a parser prints them: `{"text": ..., "fields": {"ip": "10.2.3.4"}}`.
//!
//! Each value is looked for in its text. One that fits several places takes the place whose surroundings are most like
//! those of its label's values in other records.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use serde_json::Value;

use crate::formats::{File, excerpt};
use crate::{Example, Mark, Result};

/// The most values of a record, and places of a value, that are weighed.
const MAX_VALUES: usize = 1000;
const MAX_PLACES: usize = 64;
/// How many symbols on each side make a place's surroundings, and how many different ones are kept for a label.
const CONTEXT: usize = 12;
const MAX_CONTEXTS: usize = 64;

/// A record whose values are not all placed yet.
pub(in crate::formats) struct Unplaced {
    /// Its place among the file's examples.
    index: usize,
    line: usize,
    text: String,
    marks: Vec<Mark>,
    waiting: Vec<Field>,
}

struct Field {
    label: String,
    places: Vec<Range<usize>>,
}

/// Each value under its dotted label. A list gives several, and what stands for none gives nothing.
pub(super) fn flatten<'a>(label: String, value: &'a Value, out: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, value)| {
            flatten(if label.is_empty() { key.clone() } else { format!("{label}.{key}") }, value, out);
        }),
        Value::Array(items) => items.iter().for_each(|item| flatten(label.clone(), item, out)),
        Value::Null => {}
        Value::String(text) if matches!(text.trim(), "" | "-") => {}
        _ => out.push((label, value)),
    }
}

/// Where `value` stands in `text`. Places that cut a word or a number count only if there is no other.
pub(super) fn places_of(text: &str, value: &Value) -> Vec<Range<usize>> {
    let spelt = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let mut places = Vec::from_iter(text.match_indices(&spelt).map(|(at, _)| at..at + spelt.len()));
    let bytes = text.as_bytes();
    // A number may be written otherwise than JSON writes it: `0.50`, `1,204`.
    if let Some(number) = value.as_f64() {
        for run in
            text.split(|c: char| !matches!(c, '0'..='9' | '.' | ',' | '-')).map(|run| run.trim_matches(['.', ',']))
        {
            if run != spelt
                && crate::patterns::Kind::Number.holds(run.as_bytes())
                && run.replace(',', "").parse() == Ok(number)
            {
                let at = run.as_ptr().addr() - text.as_ptr().addr();
                places.push(at..at + run.len());
            }
        }
    }
    let depth = |at: usize| match (at.checked_sub(1).map(|at| bytes[at]), bytes.get(at)) {
        (Some(a), Some(b))
            if a.is_ascii_digit() && b.is_ascii_digit() || a.is_ascii_alphabetic() && b.is_ascii_alphabetic() =>
        {
            3
        }
        (Some(a), Some(b)) if a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() => 1,
        (Some(b'.'), Some(b'0'..=b'9')) if at >= 2 && bytes[at - 2].is_ascii_digit() => 1,
        (Some(b'0'..=b'9'), Some(b'.')) if bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => 1,
        _ => 0,
    };
    let cut = |place: &Range<usize>| depth(place.start).max(depth(place.end));
    let min = places.iter().map(cut).min().filter(|&min| min < 3);
    places.retain(|place| Some(cut(place)) == min);
    places.sort_by_key(|place| place.start);
    places.truncate(MAX_PLACES);
    places
}

/// Adds the record's text as an example. It gets its marks from [`place_all`].
pub(super) fn add(file: &mut File, line: usize, text: &str, fields: &Value) -> Result<()> {
    let (mut values, mut waiting) = (Vec::new(), Vec::new());
    flatten(String::new(), fields, &mut values);
    if values.len() > MAX_VALUES {
        return Err(file.error(line, format!("the record has {} values, and the most is {MAX_VALUES}", values.len())));
    }
    for (label, value) in values {
        match places_of(text, value) {
            places if places.is_empty() => {
                let (label, value) = (excerpt(&label), excerpt(&value.to_string()));
                file.warn(line, format!("the {label:?} value {value} is not in the text as written, and is left out"));
            }
            places => waiting.push(Field { label, places }),
        }
    }
    // A short value is often part of a long one.
    waiting.sort_by_key(|field| std::cmp::Reverse(field.places[0].len()));
    file.unplaced.push(Unplaced {
        index: file.example_count(),
        line,
        text: text.to_owned(),
        marks: Vec::new(),
        waiting,
    });
    file.add(line, Example::new(text, Vec::new()))?;
    Ok(())
}

/// What stands before a place and after it, nearest first. A run of digits is one symbol, and so is a run of blanks.
type Context = [Vec<u8>; 2];

fn context_of(text: &str, place: &Range<usize>) -> Context {
    let side = |bytes: &mut dyn Iterator<Item = u8>| {
        let mut symbols: Vec<u8> =
            bytes.take(4 * CONTEXT).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).collect();
        symbols.dedup_by(|a, b| a == b && matches!(a, b'0' | b' '));
        symbols.push(b'\n');
        symbols.truncate(CONTEXT);
        symbols
    };
    [side(&mut text[..place.start].bytes().rev()), side(&mut text[place.end..].bytes())]
}

#[derive(Default)]
struct Placer {
    contexts: HashMap<String, BTreeSet<Context>>,
}

impl Placer {
    fn likeness(&self, label: &str, context: &Context) -> usize {
        let shared = |a: &Vec<u8>, b: &Vec<u8>| a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let known = self.contexts.get(label).into_iter().flatten();
        known.map(|other| shared(&other[0], &context[0]) + shared(&other[1], &context[1])).max().unwrap_or(0)
    }

    fn place(&mut self, record: &mut Unplaced, field: usize, place: Range<usize>) {
        let Field { label, .. } = record.waiting.remove(field);
        for other in &mut record.waiting {
            other.places.retain(|other| other.end <= place.start || place.end <= other.start);
        }
        let known = self.contexts.entry(label.clone()).or_default();
        if known.len() < MAX_CONTEXTS {
            known.insert(context_of(&record.text, &place));
        }
        record.marks.push(Mark { start: place.start, end: place.end, label });
    }

    /// Places each value that has one free place, or with `by_context` one best place. Returns whether any was.
    fn settle(&mut self, record: &mut Unplaced, by_context: bool) -> bool {
        let (mut field, before) = (0, record.marks.len());
        while let Some(Field { label, places }) = record.waiting.get(field) {
            // A list may hold one value twice.
            let alike = record.waiting.iter().filter(|other| other.label == *label && other.places == *places).count();
            let score = |place| if by_context { self.likeness(label, &context_of(&record.text, place)) } else { 0 };
            let scores: Vec<usize> = places.iter().map(score).collect();
            let mut best = places.iter().zip(&scores).filter(|&(_, score)| Some(score) == scores.iter().max());
            match (best.clone().count() <= alike, best.next()) {
                (true, Some((place, _))) => self.place(record, field, place.clone()),
                _ => field += 1,
            }
        }
        record.marks.len() > before
    }
}

/// Gives the records that [`add`] took their marks, now that all can be compared.
pub(in crate::formats) fn place_all(file: &mut File) -> Result<()> {
    let (mut records, mut placer) = (std::mem::take(&mut file.unplaced), Placer::default());
    for by_context in [false, true] {
        for record in &mut records {
            while placer.settle(record, by_context) {}
        }
    }
    for mut record in records {
        while let Some(Field { label, places }) = record.waiting.first() {
            let (label, places) = (excerpt(label), places.clone());
            if placer.settle(&mut record, true) {
                continue;
            }
            let Some(first) = places.first() else {
                file.warn(record.line, format!("the {label:?} value is found only inside another, and is left out"));
                record.waiting.remove(0);
                continue;
            };
            let columns = places.iter().map(|place| (record.text[..place.start].chars().count() + 1).to_string());
            file.warn(
                record.line,
                format!(
                    "the {label:?} value {:?} fits {} places (characters {}), and no other example settles which; the \
                     first is taken, here and in lines like it",
                    excerpt(&record.text[first.clone()]),
                    places.len(),
                    excerpt(&columns.collect::<Vec<_>>().join(", ")),
                ),
            );
            placer.place(&mut record, 0, first.clone());
        }
        file.replace(record.index, record.line, Example::new(record.text, record.marks))?;
    }
    Ok(())
}
