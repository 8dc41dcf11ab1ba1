//! The place of each label in the nested object of fields.

use std::collections::BTreeSet;

use crate::Table;
use crate::syntax::json;
use crate::table::{FieldType, Notation};

/// One label's place. Fields are sorted by path, so that those of one object follow each other.
pub(super) struct Field {
    pub label: u32,
    pub of_type: FieldType,
    pub notation: Notation,
    /// Each part as JSON, with its colon.
    pub path: Vec<Vec<u8>>,
}

/// Each label's path. One that is also the start of another's gets the last part `value`, and a first part that is
/// `reserved` gets an underscore.
fn paths(labels: &[String], reserved: &[&str]) -> Vec<Vec<String>> {
    let split = |label: &String| match label.split('.').any(str::is_empty) {
        true => vec![label.clone()],
        false => label.split('.').map(str::to_owned).collect(),
    };
    let mut paths: Vec<Vec<String>> = labels.iter().map(split).collect();
    let roots: BTreeSet<String> = paths.iter().map(|path| path[0].clone()).collect();
    for path in paths.iter_mut().filter(|path| reserved.contains(&&*path[0])) {
        while roots.contains(&path[0]) {
            path[0].push('_');
        }
    }
    let starts = paths.iter().flat_map(|path| (1..=path.len()).map(|len| (path[..len].to_vec(), len < path.len())));
    let starts: BTreeSet<(Vec<String>, bool)> = starts.collect();
    for path in paths.iter_mut().filter(|path| starts.contains(&(path.to_vec(), true))) {
        path.push("value".to_owned());
        while [false, true].into_iter().any(|is_parent| starts.contains(&(path.clone(), is_parent))) {
            path.last_mut().into_iter().for_each(|last| last.push('_'));
        }
    }
    paths
}

/// The fields of a table.
pub(super) struct Layout {
    pub fields: Vec<Field>,
    /// For each label, the place of its field.
    pub places: Vec<u32>,
}

pub(super) fn layout(table: &Table, types: &[(FieldType, Notation)], reserved: &[&str]) -> Layout {
    let spelt = |part: &String| {
        let mut key = Vec::new();
        json::write_string(&mut key, part);
        key.push(b':');
        key
    };
    let fields = (0..).zip(types).zip(paths(table.labels(), reserved));
    let mut fields: Vec<Field> = fields
        .map(|((label, (of_type, notation)), path)| Field {
            label,
            of_type: *of_type,
            notation: notation.clone(),
            path: path.iter().map(spelt).collect(),
        })
        .collect();
    fields.sort_by(|a, b| a.path.cmp(&b.path));
    let mut places = vec![0; fields.len()];
    (0..).zip(&fields).for_each(|(place, field)| places[field.label as usize] = place);
    Layout { fields, places }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_is_the_start_of_another_or_takes_our_key() {
        let labels = ["a", "a.b", "a.value", "fsner", "fsner_", "x..y"].map(String::from);
        let joined = Vec::from_iter(paths(&labels, &["fsner"]).iter().map(|path| path.join("/")));
        assert_eq!(joined, ["a/value_", "a/b", "a/value", "fsner__", "fsner_", "x..y"]);
    }
}
