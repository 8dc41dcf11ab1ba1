//! The two sections of a table that describe it in JSON: its metadata and its examples.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::FieldType;
use crate::find::Conventions;
use crate::find::rules::RuleTexts;
use crate::text::Languages;
use crate::{Example, LabelKind, Mark, Method, Profile, Recogniser, Result, Speed};

/// Which encoder a table's rows hold for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EncoderId {
    pub name: String,
    /// BLAKE3 of the encoder's files, in hex.
    pub fingerprint: String,
    /// Whether it was the built-in encoder of the release that made the table.
    pub builtin: bool,
    /// The commit of `name` on the Hugging Face hub, if its files came from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl EncoderId {
    /// Whether it is one of the built-in multilingual encoders, of this release or another.
    pub fn is_multilingual(&self) -> bool {
        self.builtin && self.name.starts_with("fsner-multi-")
    }
}

impl std::fmt::Display for EncoderId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({:.12})", self.name.escape_debug(), self.fingerprint.escape_debug().to_string())
    }
}

/// Later releases may add keys, which this one passes over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub name: String,
    pub revision: u64,
    pub labels: Vec<String>,
    pub method: Method,
    pub profile: Profile,
    pub text_version: u32,
    pub speed: Speed,
    pub encoder: Option<EncoderId>,
    /// Of the encoder's vectors; 0 with no encoder.
    #[serde(rename = "width")]
    pub hidden_size: usize,
    pub example_count: usize,
    pub rules: RuleTexts,
    #[serde(default)]
    pub fields: Vec<FieldType>,
    /// The labels that the user named, each with its description or an empty one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub descriptions: BTreeMap<String, String>,
    /// The labels that the user gave a recogniser, or none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub chosen_recognisers: BTreeMap<String, Option<Recogniser>>,
    /// The labels whose kinds were set and not guessed. What a kind does is in `conventions`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub chosen_kinds: BTreeMap<String, LabelKind>,
    /// The place of each label on the page of `fsner label`, which decides its key and its colour.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub label_slots: BTreeMap<String, usize>,
    /// The most surface features that a refit keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_features: Option<usize>,
    /// Just the tables of [`DOCUMENT_VERSION`](crate::text::DOCUMENT_VERSION) have them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conventions: Option<Conventions>,
}

impl Metadata {
    pub fn languages(&self) -> Languages {
        self.conventions.as_ref().map(|conventions| conventions.languages).unwrap_or_default()
    }
}

/// Examples that were given together.
#[derive(Clone, Debug)]
pub(crate) struct ExampleSet {
    /// What the examples were marked for. They say nothing about other labels.
    pub labels: Vec<String>,
    /// In the order given.
    pub examples: Vec<Example>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredExampleSet {
    labels: Vec<String>,
    examples: Vec<StoredExample>,
}

/// Where an example came from is left out: it is private, and would make the bytes depend on a path.
#[derive(Serialize, Deserialize)]
struct StoredExample {
    text: String,
    marks: Vec<Mark>,
}

impl From<&ExampleSet> for StoredExampleSet {
    fn from(example_set: &ExampleSet) -> Self {
        let examples =
            example_set.examples.iter().map(|e| StoredExample { text: e.text().into(), marks: e.marks().into() });
        Self { labels: example_set.labels.clone(), examples: examples.collect() }
    }
}

impl StoredExampleSet {
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.examples.iter().map(|example| &*example.text)
    }

    /// `count` is of the examples restored so far, which numbers them for warnings.
    pub fn restore(self, count: &mut usize) -> Result<ExampleSet> {
        let examples = self.examples.into_iter().map(|stored| {
            *count += 1;
            Ok(Example::new(stored.text, stored.marks)?.with_origin(format!("stored example {count}")))
        });
        Ok(ExampleSet { labels: self.labels, examples: examples.collect::<Result<_>>()? })
    }
}
