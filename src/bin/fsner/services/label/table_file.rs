//! The table's file, which other commands may replace while the page is open, and the examples that they bring.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use fsner::{Example, Table};

use super::labels::Labels;
use super::store::{Accepted, Store, marked_labels};
use crate::files::tables;

/// Stands for an example's text and marks.
type Key = blake3::Hash;

fn key(example: &Example) -> Key {
    blake3::hash(&serde_json::to_vec(&(example.text(), example.marks())).expect("text and marks are JSON"))
}

fn keys_of(table: &Table) -> Result<HashSet<Key>> {
    Ok(table.examples()?.iter().map(key).collect())
}

/// Whether the table's examples are those of `rows`.
pub fn holds_just(table: &Table, rows: &[Accepted]) -> bool {
    keys_of(table).is_ok_and(|held| held == rows.iter().map(|row| key(&row.example)).collect())
}

pub struct TableFile {
    path: PathBuf,
    /// Whether a table has been there that this session did not write.
    pub is_shared: bool,
    /// What was last read or written, and its examples.
    last: Option<Table>,
    held: HashSet<Key>,
    /// Of all the tables that have been there.
    ever_held: HashSet<Key>,
    highest_revision: u64,
}

impl TableFile {
    pub fn new(path: PathBuf) -> Self {
        let (held, ever_held) = Default::default();
        Self { path, is_shared: false, last: None, held, ever_held, highest_revision: 0 }
    }

    pub fn last(&self) -> Option<&Table> {
        self.last.as_ref()
    }

    pub fn next_revision(&self) -> u64 {
        self.highest_revision.saturating_add(1)
    }

    /// The table that is there, if it is not the last one. What must not be overwritten is an error.
    pub fn changed(&self) -> Result<Option<Table>> {
        if self.path.is_file() {
            std::fs::File::open(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        }
        tables::check_output(&self.path, [""; 0])?;
        let found = tables::is_at(&self.path).then(|| Table::open(&self.path)).transpose()?;
        Ok(found.filter(|found| self.last().is_none_or(|last| last.as_bytes() != found.as_bytes())))
    }

    /// Makes `table` the last one.
    pub fn note(&mut self, table: Table) -> Result<()> {
        self.held = keys_of(&table)?;
        self.ever_held.extend(&self.held);
        self.highest_revision = self.highest_revision.max(table.revision());
        self.last = Some(table);
        Ok(())
    }

    pub fn remove(&mut self) -> Result<()> {
        if self.last.is_some() && self.path.exists() {
            std::fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()))?;
        }
        self.last = None;
        self.held.clear();
        Ok(())
    }

    /// Copies to `store` the examples that `new` adds or corrects, so that no refit loses them, and counts them. Where
    /// the store has changed a text too, it wins.
    pub fn copy_news(&self, new: &Table, store: &mut Store, labels: &Labels) -> Result<usize> {
        // A table that does not follow the last one may have been made from an earlier one, and hold what has since been
        // corrected or taken back.
        let known = if new.revision() > self.highest_revision { &self.held } else { &self.ever_held };
        let (sets, in_new) = (new.examples_by_labels()?, keys_of(new)?);
        let (mut stored, mut outdated) = (HashSet::new(), HashMap::new());
        // At first, a row that is passed over is the user's way to drop the table's example.
        let mut settled = if self.last.is_none() { store.passed_over() } else { HashSet::new() };
        for (at, Accepted { example, .. }) in store.rows.iter().enumerate() {
            match key(example) {
                key if in_new.contains(&key) => _ = stored.insert(key),
                key if self.held.contains(&key) => _ = outdated.insert(example.text(), at),
                _ => _ = settled.insert(example.text().into()),
            }
        }
        let of_sets = sets.iter().flat_map(|(labels, _)| labels).map(String::as_str);
        let all = BTreeSet::from_iter(of_sets.chain(marked_labels(&store.rows)));
        let mut news = Vec::new();
        for (checked, examples) in &sets {
            let unchecked = all.iter().filter(|label| !checked.iter().any(|other| other == **label));
            let unchecked = BTreeSet::from_iter(unchecked.map(|label| label.to_string()));
            for example in examples.iter().filter(|example| !settled.contains(example.text())) {
                let key = key(example);
                if !known.contains(&key) && !stored.contains(&key) {
                    news.push((outdated.remove(example.text()), Accepted::new(example.clone(), unchecked.clone())));
                }
            }
        }
        let count = news.len();
        if count > 0 {
            // The rows that were there say nothing about a label that comes only now.
            let brought = news.iter().flat_map(|(_, row)| row.example.marks()).map(|mark| &mark.label);
            let mut brought = BTreeSet::from_iter(brought.cloned());
            brought.retain(|name| labels.0.iter().all(|label| label.name != *name));
            store.readers = store.readers.and(new.readers());
            store.change(|rows| {
                rows.iter_mut().for_each(|row| row.unchecked.extend(brought.iter().cloned()));
                for (place, row) in news {
                    match place {
                        Some(at) => rows[at].correct(row),
                        None => rows.push(row),
                    }
                }
            })?;
        }
        Ok(count)
    }
}
