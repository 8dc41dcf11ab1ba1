//! The labels of a discovered table, numbered as they are made.

use std::collections::{HashMap, HashSet};

use crate::table::MAX_LABELS;

/// A line's further values of one name are `ip_2`, `ip_3` and so on, up to this number. Any more share the last.
const MAX_NUMBER: usize = 20;
/// The label of all values that come after the table is full.
const FALLBACK: &str = "value";

#[derive(Clone, Debug, Default)]
pub(super) struct Labels {
    pub names: Vec<String>,
    numbers: HashMap<String, u32>,
}

impl Labels {
    /// A label called `name`, or the like, which is not among those that a line has `taken`. It is then.
    pub fn take(&mut self, name: &str, taken: &mut HashSet<String>) -> u32 {
        let numbered = |number: usize| if number == 1 { name.to_owned() } else { format!("{name}_{number}") };
        let mut name =
            (1..MAX_NUMBER).map(numbered).find(|name| !taken.contains(name)).unwrap_or_else(|| numbered(MAX_NUMBER));
        if self.names.len() + 1 >= MAX_LABELS && !self.numbers.contains_key(&name) {
            name = FALLBACK.into();
        }
        taken.insert(name.clone());
        self.number_of(name)
    }

    /// The number of the label that has this very name.
    pub fn number_of(&mut self, name: String) -> u32 {
        *self.numbers.entry(name).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() as u32 - 1
        })
    }
}
