//! The type of each label as a field of a database, which its examples decide.

use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::fail;
use crate::patterns::time::{DateOrder, Timestamp};
use crate::syntax::numbers::is_json_number;
use crate::text::plain_words;
use crate::{Error, Example, Result};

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

/// A type that is chosen for a label, and not guessed. It is parsed from `string`, `number`, `time` or `time:LAYOUT`, where the
/// layout is strftime's. A time with no layout may also be seconds or milliseconds since 1970.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChosenType {
    pub(crate) value: ValueType,
    pub(crate) layout: Option<String>,
}

impl FromStr for ChosenType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (value, layout) = match (text, text.strip_prefix("time:")) {
            ("string", _) => (ValueType::String, None),
            ("number", _) => (ValueType::Number, None),
            ("time", _) => (ValueType::Time, None),
            (_, Some(layout)) if layout.contains('%') => (ValueType::Time, Some(layout.into())),
            _ => fail!(
                Options,
                "{text:?} is not one of string, number, time, or time: and a layout such as %d/%m/%Y %H:%M"
            ),
        };
        Ok(Self { value, layout })
    }
}

/// How a label's values are written, where one value alone does not tell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notation {
    pub chosen: Option<ChosenType>,
    /// Whether the comma of `1,250` may be a decimal one, as the values have fractions and show no thousands.
    pub may_have_decimal_commas: bool,
    pub date_order: Option<DateOrder>,
}

/// Whether the `bytes` of `line` are the whole of a string that is a JSON key's value.
#[inline]
pub(crate) fn is_json_string(line: &[u8], bytes: Range<usize>) -> bool {
    line.get(bytes.end) == Some(&b'"')
        && line[..bytes.start].strip_suffix(b"\"").is_some_and(|before| before.trim_ascii_end().ends_with(b"\":"))
}

/// What the examples have marked with one label.
#[derive(Clone, Default)]
pub(crate) struct Values<'a> {
    texts: Vec<&'a str>,
    has_json_strings: bool,
    /// Whether one example has the label twice.
    repeats: bool,
}

impl<'a> Values<'a> {
    /// For each of `labels`, which are sorted.
    pub fn of(labels: &[String], examples: impl IntoIterator<Item = &'a Example>) -> Vec<Self> {
        let (mut all, mut last_met) = (vec![Self::default(); labels.len()], vec![None; labels.len()]);
        for (number, example) in examples.into_iter().enumerate() {
            for mark in example.marks() {
                let Ok(label) = labels.binary_search(&mark.label) else { continue };
                all[label].texts.push(example.text()[mark.start..mark.end].trim());
                all[label].has_json_strings |= is_json_string(example.text().as_bytes(), mark.start..mark.end);
                all[label].repeats |= last_met[label].replace(number) == Some(number);
            }
        }
        all
    }

    fn are_numbers(&self, thousands: bool) -> bool {
        !self.has_json_strings && self.texts.iter().all(|text| is_json_number(text, thousands))
    }

    fn has_commas(&self) -> bool {
        self.texts.iter().any(|text| text.contains(','))
    }

    /// For values that are numbers, and so have commas only between thousands.
    fn notation_of_numbers(&self) -> Notation {
        let may_have_decimal_commas = !self.has_commas() && self.texts.iter().any(|text| text.contains('.'));
        Notation { may_have_decimal_commas, ..Notation::default() }
    }

    /// The order of day and month, if some value shows it and none contradicts it.
    fn date_order(&self) -> Option<DateOrder> {
        let mut shown = self.texts.iter().filter_map(|text| Timestamp::parse(text.as_bytes())?.date_order());
        shown.next().filter(|&first| shown.all(|other| other == first))
    }

    /// A label with no example may have any number of any values.
    pub fn guessed(&self, label: &str) -> (FieldType, Notation) {
        let thousands = self.texts.iter().any(|text| text.contains(',') && is_json_number(text, false));
        let date_order = self.date_order();
        let is_time = |text: &&str| {
            Timestamp::parse(text.as_bytes()).is_some_and(|time| time.in_order(date_order).date.is_some())
        };
        // Version 1.10 is not version 1.1.
        let is_version = plain_words(label).ends_with("version") && self.texts.iter().any(|text| text.contains('.'));
        let (value, notation) = match self.texts[..] {
            [_, ..] if self.are_numbers(thousands) && !is_version => (ValueType::Number, self.notation_of_numbers()),
            [_, ..] if self.texts.iter().all(is_time) => {
                (ValueType::Time, Notation { date_order, ..Notation::default() })
            }
            _ => (ValueType::String, Notation::default()),
        };
        (FieldType { value, list: self.repeats || self.texts.is_empty() }, notation)
    }

    /// The `stored` type, unless that is a number and these values would lose by it.
    pub fn corrected(&self, stored: FieldType) -> (FieldType, Notation) {
        match stored.value {
            ValueType::Number if self.are_numbers(true) => (stored, self.notation_of_numbers()),
            ValueType::Number => (FieldType { value: ValueType::String, ..stored }, Notation::default()),
            _ => (stored, Notation::default()),
        }
    }

    fn chosen(&self, label: &str, chosen: &ChosenType) -> Result<(FieldType, Notation)> {
        let notation =
            Notation { chosen: Some(chosen.clone()), date_order: self.date_order(), ..self.notation_of_numbers() };
        let fits = |text: &&str| match (chosen.value, &chosen.layout) {
            (ValueType::String, _) => true,
            (ValueType::Number, _) => is_json_number(text, true),
            (ValueType::Time, Some(layout)) => jiff::fmt::strtime::parse(layout, text).is_ok(),
            (ValueType::Time, None) => {
                Timestamp::since_1970(text).is_some() || Timestamp::parse(text.as_bytes()).is_some()
            }
        };
        if let Some(first) = self.texts.first().filter(|_| !self.texts.iter().any(fits)) {
            fail!(Options, "no value of {label} is of the type that was chosen for it; the first is {first:?}");
        }
        Ok((FieldType { value: chosen.value, list: self.repeats || self.texts.is_empty() }, notation))
    }
}

impl FieldType {
    /// One for each of the sorted `labels`, and the notations that are not the default.
    pub(crate) fn of<'a>(
        labels: &[String],
        examples: impl IntoIterator<Item = &'a Example>,
        chosen: &BTreeMap<String, ChosenType>,
    ) -> Result<(Vec<Self>, BTreeMap<String, Notation>)> {
        let (mut types, mut notations) = (Vec::new(), BTreeMap::new());
        for (label, values) in labels.iter().zip(Values::of(labels, examples)) {
            let (of_type, notation) =
                chosen.get(label).map_or_else(|| Ok(values.guessed(label)), |one| values.chosen(label, one))?;
            types.push(of_type);
            notations.extend((notation != Notation::default()).then(|| (label.clone(), notation)));
        }
        Ok((types, notations))
    }
}

impl std::fmt::Display for FieldType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let value = ["string", "number", "time"][self.value as usize];
        if self.list { write!(f, "list of {value}s") } else { f.write_str(value) }
    }
}
