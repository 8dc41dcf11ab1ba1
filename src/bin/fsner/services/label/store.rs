//! The file of accepted lines. A change is on disk before it is in memory, and leaves the other records as they are.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use fsner::{Example, ExampleReader, Format};

use super::record::Record;
use crate::files::private::{Readers, replace_for};

#[derive(Clone)]
pub struct Accepted {
    pub example: Example,
    /// The labels that came after it, and that it therefore says nothing about.
    pub unchecked: BTreeSet<String>,
    /// Its place among the file's records, once it is there.
    record: Option<usize>,
}

impl Accepted {
    pub fn new(example: Example, unchecked: BTreeSet<String>) -> Self {
        Self { example, unchecked, record: None }
    }

    pub fn correct(&mut self, new: Self) {
        *self = Self { record: self.record, ..new };
    }
}

/// The rows and their records at one time.
pub struct Snapshot(HashMap<String, (Accepted, Record)>);

impl Snapshot {
    pub fn row(&self, text: &str) -> Option<&Accepted> {
        self.0.get(text).map(|(row, _)| row)
    }
}

pub struct Store {
    path: PathBuf,
    /// Who may read the file, and all those that its text comes from.
    pub readers: Readers,
    /// In the order of their acceptance.
    pub rows: Vec<Accepted>,
    /// The file, when it was last read or written.
    bytes: Vec<u8>,
    records: Vec<Record>,
    /// By their texts, so that undoing a take-back restores the other keys too.
    taken_back: HashMap<String, Record>,
}

impl Store {
    pub fn open(path: PathBuf, readers: Readers) -> Result<Self> {
        let (rows, bytes, records, taken_back) = Default::default();
        let mut store = Self { path, readers, rows, bytes, records, taken_back };
        store.refresh().map(|_| store)
    }

    /// Takes up what others have written, and says whether they have. A file that has gone is written anew by the next
    /// change.
    pub fn refresh(&mut self) -> Result<bool> {
        let name = self.path.display().to_string();
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                self.bytes.clear();
                return Ok(false);
            }
            read => read.with_context(|| format!("cannot read {name}"))?,
        };
        self.readers = self.readers.and(Readers::at(&self.path));
        if bytes == self.bytes {
            return Ok(false);
        }
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        if !text.trim().is_empty() {
            ExampleReader::new().format(Format::Jsonl).read(&name, &bytes[..])?;
        }
        let records = Record::all_in(&name, &text)?;
        self.hold(records, bytes);
        Ok(true)
    }

    fn hold(&mut self, records: Vec<Record>, bytes: Vec<u8>) {
        let row = |(at, record): (usize, &Record)| {
            record.taught.clone().map(|(example, unchecked)| Accepted { example, unchecked, record: Some(at) })
        };
        self.rows = records.iter().enumerate().filter_map(row).collect();
        (self.records, self.bytes) = (records, bytes);
    }

    /// The texts of the records that are no examples.
    pub fn passed_over(&self) -> HashSet<String> {
        self.records.iter().filter(|record| record.taught.is_none()).filter_map(Record::text).collect()
    }

    /// Adds `new`, or corrects the rows that have its text.
    pub fn put(&mut self, new: Accepted) -> Result<()> {
        self.change(|rows| {
            let mut same = rows.iter_mut().filter(|row| row.example.text() == new.example.text()).peekable();
            match same.peek() {
                Some(_) => same.for_each(|row| row.correct(new.clone())),
                None => rows.push(new),
            }
        })
    }

    pub fn take_back(&mut self, text: &str) -> Result<()> {
        let place = self.rows.iter().find(|row| row.example.text() == text).and_then(|row| row.record);
        self.taken_back.extend(place.map(|at| (text.into(), self.records[at].clone())));
        self.change(|rows| rows.retain(|row| row.example.text() != text))
    }

    pub fn snapshot(&self) -> Snapshot {
        let with_record =
            |row: &Accepted| Some((row.example.text().into(), (row.clone(), self.records[row.record?].clone())));
        Snapshot(self.rows.iter().filter_map(with_record).collect())
    }

    /// `change` may alter and remove rows, and add some at the end.
    pub fn change(&mut self, change: impl FnOnce(&mut Vec<Accepted>)) -> Result<()> {
        self.change_back(&Snapshot(HashMap::new()), change)
    }

    /// The same, and a row that is again as it was in `earlier` gets that record back, with its spans' other keys.
    pub fn change_back(&mut self, earlier: &Snapshot, change: impl FnOnce(&mut Vec<Accepted>)) -> Result<()> {
        let mut rows = self.rows.clone();
        change(&mut rows);
        let passed_over = self.records.iter().map(|record| record.taught.is_none().then(|| record.clone()));
        let mut places = Vec::from_iter(passed_over);
        for Accepted { example, unchecked, record } in &rows {
            let restored =
                earlier.0.get(example.text()).filter(|(row, _)| row.example == *example).map(|(_, record)| record);
            let now = record.map(|at| &self.records[at]).or(self.taken_back.get(example.text()));
            let is_changed = now.and_then(|now| now.taught.as_ref()).is_none_or(|(was, _)| was != example);
            let old = restored.filter(|_| is_changed).or(now);
            let new = Some(Record::teaching(example, unchecked, old));
            match record {
                Some(at) => places[*at] = new,
                None => places.push(new),
            }
        }
        let records = Vec::from_iter(places.into_iter().flatten());
        let bytes = String::from_iter(records.iter().flat_map(|record| [&*record.json, "\n"])).into_bytes();
        if bytes != self.bytes {
            replace_for(self.readers, &self.path, &bytes)?;
        }
        self.hold(records, bytes);
        Ok(())
    }
}

/// The labels that `rows` mark, in the order in which they first do.
pub fn marked_labels(rows: &[Accepted]) -> Vec<&str> {
    let (marks, mut seen) = (rows.iter().flat_map(|row| row.example.marks()), BTreeSet::new());
    marks.map(|mark| &*mark.label).filter(|label| seen.insert(*label)).collect()
}
