//! Accepted lines of prose that mark the same words differently.

use std::collections::HashSet;

use fsner::{Mark, Profile};
use serde_json::{Value, json};

use super::store::Accepted;

/// Only the latest lines are compared, each with each.
const MAX_ROWS: usize = 500;
const MAX_SHOWN: usize = 20;

/// How `row` has `value` as whole words, if not with `label`: with another label, or with none.
fn otherwise<'a>(row: &'a Accepted, value: &str, label: &str) -> Option<Option<&'a str>> {
    let text = row.example.text();
    text.match_indices(value).map(|(start, _)| start..start + value.len()).find_map(|place| {
        let is_whole = !text[..place.start].ends_with(char::is_alphanumeric)
            && !text[place.end..].starts_with(char::is_alphanumeric);
        match row.example.marks().iter().find(|mark| mark.start < place.end && place.start < mark.end) {
            Some(mark) => ((mark.start..mark.end) == place && mark.label != label).then_some(Some(&*mark.label)),
            None => (is_whole && !row.unchecked.contains(label)).then_some(None),
        }
    })
}

/// In a log, the same value rightly has other labels in other places.
pub fn among(rows: &[Accepted], profile: Profile) -> Vec<Value> {
    let rows = Vec::from_iter(rows.iter().rev().take(if profile == Profile::Prose { MAX_ROWS } else { 0 }));
    let (marks, mut seen) =
        (rows.iter().flat_map(|row| row.example.marks().iter().map(move |mark| (row, mark))), HashSet::new());
    let found = marks.filter_map(|(row, Mark { start, end, label })| {
        let value = &row.example.text()[*start..*end];
        let others = rows.iter().filter(|other| other.example.text() != row.example.text());
        let mut others = others.filter_map(|other| Some((other, otherwise(other, value, label)?)));
        let (other, theirs) = (value.chars().nth(2).is_some() && seen.insert(value)).then(|| others.next())??;
        Some(json!({"value": value, "labels": [Some(&**label), theirs], "texts": [row.example.text(), other.example.text()]}))
    });
    found.take(MAX_SHOWN).collect()
}

#[cfg(test)]
mod tests {
    use fsner::Example;

    use super::*;

    #[test]
    fn whole_words_that_are_marked_otherwise_contradict() {
        let lines = [
            "[Paris](place) and [York](place)",
            "[Paris](person) sang in [New York](place)",
            "[Oslo](place)",
            "Oslo, Yorkshire",
        ];
        let mut rows = lines.map(|line| Accepted::new(Example::from_markup(line).unwrap(), [].into()));
        let found = |rows: &[Accepted]| {
            Value::from_iter(among(rows, Profile::Prose).iter().map(|one| json!([one["value"], one["labels"]])))
        };
        assert_eq!(found(&rows), json!([["Oslo", ["place", null]], ["Paris", ["person", "place"]]]));
        rows[3].unchecked.insert("place".into());
        assert_eq!(found(&rows), json!([["Paris", ["person", "place"]]]));
    }
}
