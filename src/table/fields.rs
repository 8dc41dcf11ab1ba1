//! The type of each label as a field of a database, which its examples decide.

use serde::{Deserialize, Serialize};

use crate::Example;
use crate::patterns::Kind;
use crate::patterns::time::Timestamp;

/// What a field's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ValueType {
    /// A JSON string.
    String,
    /// A JSON number.
    Number,
    /// A JSON string, which is in RFC 3339 where the text says enough.
    Time,
}

/// The one JSON type that a label has on every line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FieldType {
    /// Of each value.
    pub value: ValueType,
    /// Whether the values come in a list.
    pub list: bool,
}

/// Whether `value` is a number as patterns know them: with any sign, decimals, thousands separators and exponent.
#[inline]
pub(crate) fn is_number(value: &str) -> bool {
    Kind::Number.holds(value.as_bytes())
}

impl FieldType {
    /// One for each of `labels`, which are sorted. A label with no example may have any number of any values.
    pub(crate) fn of<'a>(labels: &[String], examples: impl IntoIterator<Item = &'a Example>) -> Vec<Self> {
        let (mut types, mut last_met) = (vec![None::<Self>; labels.len()], vec![None; labels.len()]);
        for (number, example) in examples.into_iter().enumerate() {
            for mark in example.marks() {
                let Ok(label) = labels.binary_search(&mark.label) else { continue };
                let text = example.text()[mark.start..mark.end].trim();
                // As a number, a code such as `0644` would lose its zero.
                let value = match text.trim_start_matches(['+', '-']).as_bytes() {
                    [b'0', b'0'..=b'9', ..] if is_number(text) => ValueType::String,
                    _ if is_number(text) => ValueType::Number,
                    _ if Timestamp::parse(text.as_bytes()).is_some_and(|time| time.date.is_some()) => ValueType::Time,
                    _ => ValueType::String,
                };
                let known = types[label].get_or_insert(Self { value, list: false });
                known.value = if known.value == value { value } else { ValueType::String };
                known.list |= last_met[label].replace(number) == Some(number);
            }
        }
        types.into_iter().map(|known| known.unwrap_or(Self { value: ValueType::String, list: true })).collect()
    }
}

impl std::fmt::Display for FieldType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let value = ["string", "number", "time"][self.value as usize];
        if self.list { write!(f, "list of {value}s") } else { f.write_str(value) }
    }
}
