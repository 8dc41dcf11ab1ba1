//! The changes that a user makes: to a line, to a label, or to the profile.

use anyhow::{Context, Result, ensure};
use fsner::{Example, Learner, Mark, Profile};

use super::labels::Label;
use super::session::{Session, State, learner_for};
use super::store::{Accepted, Snapshot};

/// What it takes to bring a deleted label back.
pub struct Deleted {
    label: Label,
    rows: Snapshot,
    /// With the label's rules. It is out of date once another command has changed the table.
    learner: Learner,
    outside_changes: u64,
}

/// So many deletions can be undone.
const DELETIONS: usize = 20;

impl Session {
    /// Makes `text` an example with these marks, in place of any that it was. With none, it is an example no more.
    /// `is_as_seen` says whether what is there is what the user meant to replace.
    pub fn accept(
        &self,
        text: &str,
        marks: Option<Vec<Mark>>,
        unchecked: &[String],
        is_as_seen: impl FnOnce(&State) -> bool,
    ) -> Result<()> {
        let is_taken_back = marks.is_none();
        self.teach(|state| {
            let name = |name: &str| {
                anyhow::Ok(
                    state.labels.resolve(name).context(format!("there is no label {name} any more"))?.name.clone(),
                )
            };
            let current = |mark: Mark| anyhow::Ok(Mark { label: name(&mark.label)?, ..mark });
            let example = |marks: Vec<Mark>| {
                anyhow::Ok(Example::new(text, marks.into_iter().map(current).collect::<Result<_>>()?)?)
            };
            let (unchecked, example) =
                (unchecked.iter().filter_map(|label| name(label).ok()).collect(), marks.map(example).transpose()?);
            let is_same = state.accepted(text).map(|row| &row.example) == example.as_ref();
            ensure!(is_same || is_as_seen(state), "another tab or program has changed this line since you opened it");
            match example {
                Some(example) => state.store.put(Accepted::new(example, unchecked)),
                None => state.store.take_back(text),
            }
        })?;
        // Until the table is without it too, a restart would copy the line back from there.
        if is_taken_back {
            drop(self.refitted());
        }
        Ok(())
    }

    pub fn skip(&self, text: String, is_skipped: bool) {
        self.update(|state| {
            _ = if is_skipped { state.skipped.insert(text) } else { state.skipped.remove(&text) };
            if state.open_offers().count() < 5 {
                state.reviewed = None;
            }
        });
    }

    /// Makes a label, in `slot` if that is free; or renames or describes the label `old`.
    pub fn set_label(&self, old: Option<&str>, name: &str, description: &str, slot: Option<usize>) -> Result<()> {
        self.teach(|state| {
            let mut labels = state.labels.clone().with(old, name, description)?;
            slot.into_iter().for_each(|slot| labels.place(name, slot));
            match old {
                Some(old) => state.relabel(old, Some(name))?,
                None => {
                    state.store.change(|rows| rows.iter_mut().for_each(|row| _ = row.unchecked.insert(name.into())))?
                }
            }
            state.labels = labels;
            Ok(())
        })
    }

    pub fn delete_label(&self, name: &str) -> Result<()> {
        self.teach(|state| {
            let Some(label) = state.labels.get_mut(name).cloned() else { return Ok(()) };
            let (rows, learner, outside_changes) =
                (state.store.snapshot(), state.learner.clone(), state.outside_changes);
            state.relabel(name, None)?;
            state.labels.0.retain(|label| label.name != name);
            state.deleted.push(Deleted { label, rows, learner, outside_changes });
            state.deleted.drain(..state.deleted.len().saturating_sub(DELETIONS));
            Ok(())
        })
    }

    /// Brings a deleted label back, with each of its marks whose place is still free.
    pub fn restore_label(&self, name: &str) -> Result<()> {
        self.teach(|State { deleted, labels, store, learner, outside_changes, .. }| {
            let at = deleted.iter().rposition(|one| one.label.name == name);
            let at = at.with_context(|| format!("the marks of {name} are no longer held"))?;
            let Deleted { label, rows: earlier, .. } = &deleted[at];
            let mut restored = labels.clone().with(None, name, &label.description)?;
            restored.place(name, label.slot);
            store.change_back(earlier, |rows| {
                rows.iter_mut().for_each(|row| restore(row, earlier.row(row.example.text()), name))
            })?;
            let old = deleted.remove(at);
            if old.outside_changes == *outside_changes && at == deleted.len() {
                *learner = old.learner;
            }
            *labels = restored;
            Ok(())
        })
    }

    pub fn set_profile(&self, profile: Profile) -> Result<()> {
        self.teach(|state| {
            state.learner = learner_for(&self.args, state.table.last(), profile, Some(&self.sample))?;
            (state.profile, state.chosen_profile) = (profile, Some(profile));
            (state.offers, state.review, state.curve, state.deleted) = Default::default();
            Ok(())
        })
    }
}

/// A row that has come since `label` was deleted says nothing about it.
fn restore(row: &mut Accepted, earlier: Option<&Accepted>, label: &str) {
    let marks = row.example.marks();
    let is_back =
        |old: &&Mark| old.label == label && marks.iter().all(|mark| mark.end <= old.start || old.end <= mark.start);
    let all = earlier.iter().flat_map(|old| old.example.marks()).filter(is_back).chain(marks).cloned();
    row.example = Example::new(row.example.text(), all.collect()).expect("the marks were this text's");
    row.unchecked.extend(earlier.is_none_or(|old| old.unchecked.contains(label)).then(|| label.to_owned()));
}

impl State {
    fn relabel(&mut self, old: &str, new: Option<&str>) -> Result<()> {
        let renamed = |label: &str| if label == old { new.map(str::to_owned) } else { Some(label.to_owned()) };
        self.store.change(|rows| {
            for Accepted { example, unchecked, .. } in rows {
                let marks =
                    example.marks().iter().filter_map(|mark| Some(Mark { label: renamed(&mark.label)?, ..*mark }));
                *example = Example::new(example.text(), marks.collect()).expect("the marks and the label are checked");
                *unchecked = unchecked.iter().filter_map(|label| renamed(label)).collect();
            }
        })?;
        self.learner = self.learner.clone().with_rules_relabelled(renamed);
        Ok(())
    }
}
