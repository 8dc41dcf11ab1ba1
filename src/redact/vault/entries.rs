//! What a vault holds, and the naming of placeholders. Forms of one value share a number: `person_1`, `person_1b`.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::find::is_title;
use crate::text::folded;

/// A word that is in the names of more people says nothing of which is meant.
const MAX_NAMESAKES: usize = 64;
const MAX_LABEL_BYTES: usize = 48;

/// A string if the bytes are UTF-8.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Other { base64: String },
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub(crate) struct Bytes(pub Vec<u8>);

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<Bytes> for Stored {
    fn from(Bytes(bytes): Bytes) -> Self {
        String::from_utf8(bytes)
            .map_or_else(|error| Self::Other { base64: BASE64_STANDARD.encode(error.as_bytes()) }, Self::Text)
    }
}

impl TryFrom<Stored> for Bytes {
    type Error = base64::DecodeError;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        match stored {
            Stored::Text(text) => Ok(Self(text.into_bytes())),
            Stored::Other { base64 } => BASE64_STANDARD.decode(base64).map(Self),
        }
    }
}

/// How a value was written, if that is not how it would be written back.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Spelling {
    /// The encodings around it, from the inside out.
    pub context: String,
    pub raw: Bytes,
    /// What redaction has put around the placeholder.
    pub before: Bytes,
    pub after: Bytes,
}

impl Spelling {
    pub fn new(context: String, [before, raw, after]: [&[u8]; 3]) -> Self {
        Self { context, raw: raw.into(), before: before.into(), after: after.into() }
    }
}

/// All that tells one placeholder from another.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Form {
    pub label: String,
    pub value: Bytes,
    #[serde(default, rename = "person", skip_serializing_if = "std::ops::Not::not")]
    pub is_person: bool,
    /// If so, a backslash before its placeholder is text, and no escape of Markdown's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_backslash: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Spelling>,
    /// The id of the encoded part that it was the first value of, if the vault keeps that whole. Two such parts then never have
    /// the same redaction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
}

impl Form {
    /// The label is spelt so that no change of case or escape can alter it.
    pub fn plain(label: &str, value: &[u8]) -> Self {
        let spelt = label.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
        let spelt = String::from_iter(spelt.take(MAX_LABEL_BYTES));
        let label = Some(spelt.trim_start_matches(|c: char| !c.is_alphabetic()))
            .filter(|label| !label.is_empty())
            .unwrap_or("value");
        Self {
            label: label.into(),
            value: value.into(),
            is_person: false,
            follows_backslash: false,
            spelling: None,
            part: None,
        }
    }

    /// The value in one case and spacing.
    fn key(&self) -> (String, String) {
        (
            self.label.clone(),
            Vec::from_iter(folded(&String::from_utf8_lossy(&self.value.0)).split_whitespace()).join(" "),
        )
    }

    /// The words of a person's name, without its titles and initials.
    fn words(&self) -> BTreeSet<String> {
        let name = if self.is_person { self.key().1 } else { String::new() };
        crate::find::lexicon::letter_runs(&name)
            .filter(|word| word.len() > 1 && !is_title(word, crate::text::Languages::Many))
            .map(String::from)
            .collect()
    }
}

/// A line of a vault's file.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Record {
    Value {
        placeholder: String,
        #[serde(flatten)]
        form: Form,
    },
    /// An encoded part of a mail as it came, by the id of its redaction.
    Part { redacted: String, original: Bytes },
}

pub(crate) fn part_id(raw: &[u8]) -> String {
    blake3::hash(raw).to_hex()[..32].to_owned()
}

/// The forms that share a number.
struct Group {
    stem: String,
    label: String,
    forms: usize,
    /// Those of the longest name among them.
    words: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Entries {
    forms: HashMap<String, Arc<Form>>,
    names: HashMap<Arc<Form>, String>,
    parts: HashMap<String, Bytes>,
    groups: Vec<Group>,
    /// These three lead to `groups`.
    by_stem: HashMap<String, usize>,
    by_key: HashMap<(String, String), usize>,
    by_word: HashMap<String, Vec<usize>>,
    /// How many groups each label has.
    counts: HashMap<String, usize>,
}

/// What follows the number of a group's form, counted from 0: nothing, then `b` to `z`, `aa` and so on.
fn letters(form: usize) -> String {
    let places = std::iter::successors(Some(form).filter(|&form| form > 0), |rest| (rest / 26).checked_sub(1));
    Vec::from_iter(places.map(|place| char::from(b'a' + (place % 26) as u8))).into_iter().rev().collect()
}

impl Entries {
    pub fn form_of(&self, name: &str) -> Option<&Form> {
        self.forms.get(name).map(Arc::as_ref)
    }

    pub fn name_of(&self, form: &Form) -> Option<&str> {
        self.names.get(form).map(String::as_str)
    }

    pub fn original_of(&self, redacted: &[u8]) -> Option<&[u8]> {
        (!self.parts.is_empty()).then(|| self.parts.get(&part_id(redacted))).flatten().map(|original| &*original.0)
    }

    /// The one person whose name has all of these words, or is a part of them.
    fn person(&self, form: &Form) -> Option<usize> {
        let words = form.words();
        let groups = BTreeSet::from_iter(
            words.iter().filter_map(|word| self.by_word.get(word)).filter(|all| all.len() <= MAX_NAMESAKES).flatten(),
        );
        let fits = |group: &Group| {
            group.label == form.label && (words.is_subset(&group.words) || group.words.is_subset(&words))
        };
        let mut fitting = groups.into_iter().filter(|&&group| fits(&self.groups[group]));
        fitting.next().filter(|_| fitting.next().is_none()).copied()
    }

    /// The name that a new form is to have.
    pub fn new_name(&self, form: &Form) -> String {
        let same = self.by_key.get(&form.key()).copied();
        // "Berg" is no longer one person once there is a second of that name, but it keeps its placeholder.
        match same.or_else(|| self.person(form)).map(|group| &self.groups[group]) {
            Some(group) => format!("{}{}", group.stem, letters(group.forms)),
            None => format!("{}_{}", form.label, self.counts.get(&form.label).unwrap_or(&0) + 1),
        }
    }

    pub fn add(&mut self, record: Record) {
        let (name, form) = match record {
            Record::Value { placeholder, form } => (placeholder, Arc::new(form)),
            Record::Part { redacted, original } => {
                self.parts.insert(redacted, original);
                return;
            }
        };
        let stem = name.trim_end_matches(char::is_alphabetic);
        let number = *self.by_stem.entry(stem.into()).or_insert(self.groups.len());
        if number == self.groups.len() {
            self.groups.push(Group { stem: stem.into(), label: form.label.clone(), forms: 0, words: BTreeSet::new() });
            // The highest, so that a number is never given twice, even if lines have been taken out of the file.
            let (count, own) = (
                self.counts.entry(form.label.clone()).or_default(),
                stem.rsplit('_').next().and_then(|own| own.parse().ok()),
            );
            *count = own.unwrap_or(0).max(*count);
        }
        let (group, words) = (&mut self.groups[number], form.words());
        group.forms += 1;
        if words.len() > group.words.len() {
            words.difference(&group.words).for_each(|word| self.by_word.entry(word.clone()).or_default().push(number));
            group.words = words;
        }
        self.by_key.entry(form.key()).or_insert(number);
        self.names.insert(form.clone(), name.clone());
        self.forms.insert(name, form);
        while self.forms.contains_key(&format!("{}{}", group.stem, letters(group.forms))) {
            group.forms += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_one_name_share_its_number() {
        let mut entries = Entries::default();
        let names = ["Ida", "Ida Berg", "IDA  BERG", "Berg, I.", "Ida Moss", "Moss", "Tom Berg", "Berg"].map(|name| {
            let form = Form { is_person: true, ..Form::plain("Person", name.as_bytes()) };
            let placeholder = entries.new_name(&form);
            entries.add(Record::Value { placeholder: placeholder.clone(), form });
            placeholder.replace("person_", "")
        });
        assert_eq!(names, ["1", "1b", "1c", "1d", "2", "2b", "3", "4"]);
        assert_eq!([25, 26, 27].map(letters), ["z", "aa", "ab"]);
    }
}
