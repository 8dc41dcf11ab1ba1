//! The labels of a session, whether or not any line has them yet.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use fsner::{Example, Mark};
use serde::Serialize;

const MAX_LABELS: usize = 1000;
const MAX_DESCRIPTION_BYTES: usize = 500;

#[derive(Clone, Serialize)]
pub struct Label {
    pub name: String,
    pub description: String,
    /// Decides its colour and its key. It stays through renaming, the deletion of others, and a restart.
    pub slot: usize,
    /// Its earlier names, which another tab may still use.
    formerly: Vec<String>,
}

#[derive(Clone, Default, Serialize)]
pub struct Labels(pub Vec<Label>);

impl Labels {
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Label> {
        self.0.iter_mut().find(|label| label.name == name)
    }

    /// The label that has this name, or had it.
    pub fn resolve(&self, name: &str) -> Option<&Label> {
        let was_called = |label: &&Label| label.formerly.iter().any(|old| old == name);
        self.0.iter().find(|label| label.name == name).or_else(|| self.0.iter().find(was_called))
    }

    /// Adds a label unless it is there, and returns whether it was new.
    pub fn add(&mut self, name: &str) -> bool {
        let slot = (0..).find(|&slot| self.0.get(slot).is_none_or(|label| label.slot != slot)).unwrap_or_default();
        let is_new = self.get_mut(name).is_none();
        if is_new {
            self.0.insert(slot, Label { name: name.into(), description: String::new(), slot, formerly: Vec::new() });
        }
        is_new
    }

    pub fn slots(&self) -> BTreeMap<String, usize> {
        self.0.iter().map(|label| (label.name.clone(), label.slot)).collect()
    }

    /// Moves the label `name` to `slot`, if that is free.
    pub fn place(&mut self, name: &str, slot: usize) {
        if slot < MAX_LABELS && self.0.iter().all(|label| label.slot != slot) {
            self.get_mut(name).into_iter().for_each(|label| label.slot = slot);
            self.0.sort_by_key(|label| label.slot);
        }
    }

    /// The labels as they are once `old`, or a new one, has this name and description. One that takes another's name
    /// would merge with it for good, so that is refused.
    pub fn with(mut self, old: Option<&str>, name: &str, description: &str) -> Result<Self> {
        if old != Some(name) {
            Example::new("x", vec![Mark { start: 0, end: 1, label: name.into() }])?;
            ensure!(
                fsner::suggest::is_markup_label(name),
                "a label starts with a letter, and holds letters, digits and _ . - /"
            );
            ensure!(self.get_mut(name).is_none(), "there is a label {name} already");
        }
        ensure!(description.len() <= MAX_DESCRIPTION_BYTES, "a description may have {MAX_DESCRIPTION_BYTES} bytes");
        if old.is_none() {
            ensure!(self.0.len() < MAX_LABELS, "a table may have {MAX_LABELS} labels");
            self.add(name);
        }
        let old = old.unwrap_or(name);
        let Some(label) = self.get_mut(old) else { anyhow::bail!("there is no label {old} any more") };
        label.formerly.retain(|former| former != name);
        label.formerly.extend((old != name).then(|| old.to_owned()));
        (label.name, label.description) = (name.into(), description.into());
        Ok(self)
    }
}
