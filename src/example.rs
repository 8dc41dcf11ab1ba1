//! What a user shows us: a text, and the marks on it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::fail;
use crate::util::readers::Readers;

/// The most bytes in a label.
const MAX_LABEL_BYTES: usize = 255;

/// A stretch of an example that carries a label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    /// The byte at which the mark starts.
    pub start: usize,
    /// The byte just past the mark.
    pub end: usize,
    /// What the marked text is.
    pub label: String,
}

/// A text with everything of interest marked. An example with no marks says "nothing here".
#[derive(Clone, Debug)]
pub struct Example {
    text: String,
    marks: Vec<Mark>,
    unchecked: Vec<String>,
    origin: Option<String>,
    /// Who may read the file that it came from.
    pub(crate) readers: Readers,
}

impl Example {
    /// Checks the marks against the text, and sorts them. They may overlap; learning resolves that.
    ///
    /// ```
    /// use fsner::{Example, Mark};
    ///
    /// let example = Example::new("Zoë left", vec![Mark { start: 0, end: 4, label: "person".into() }])?;
    /// assert_eq!(example, Example::from_markup("[Zoë](person) left")?);
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn new(text: impl Into<String>, mut marks: Vec<Mark>) -> Result<Self> {
        let text = text.into();
        for Mark { start, end, label } in &marks {
            check_label(label)?;
            if start >= end {
                fail!(Examples, "the {label:?} mark at bytes {start}..{end} is empty or reversed");
            }
            if *end > text.len() {
                fail!(Examples, "the {label:?} mark ends at byte {end}, but the text has {} bytes", text.len());
            }
            if !text.is_char_boundary(*start) || !text.is_char_boundary(*end) {
                fail!(Examples, "the {label:?} mark at bytes {start}..{end} cuts a character in two");
            }
        }
        marks.sort();
        marks.dedup();
        Ok(Self { text, marks, unchecked: Vec::new(), origin: None, readers: Readers::All })
    }

    /// Says that the text was not checked for these labels. It then teaches nothing about them, where otherwise it would
    /// teach "none here". A label that it has a mark of counts as checked.
    pub fn with_unchecked(mut self, labels: impl IntoIterator<Item: Into<String>>) -> Self {
        let mut labels = BTreeSet::from_iter(labels.into_iter().map(Into::into));
        self.marks.iter().for_each(|mark| _ = labels.remove(&mark.label));
        self.unchecked = labels.into_iter().collect();
        self
    }

    /// Records where the example came from, such as `ssh.txt:12`, for warnings to name.
    pub fn with_origin(mut self, origin: impl Into<String>) -> Self {
        self.origin = Some(origin.into());
        self
    }

    /// The text, without markup.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The marks, by position.
    pub fn marks(&self) -> &[Mark] {
        &self.marks
    }

    /// The labels that the text was not checked for, sorted.
    pub fn unchecked(&self) -> &[String] {
        &self.unchecked
    }

    /// Where the example came from, if that was recorded.
    pub fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }
}

/// Examples are equal when they teach the same, wherever they came from.
impl PartialEq for Example {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.marks == other.marks && self.unchecked == other.unchecked
    }
}

/// Labels end up in C strings, terminals and metrics, so they hold no control characters.
pub(crate) fn check_label(label: &str) -> Result<()> {
    if label.trim().is_empty() {
        fail!(Examples, "a label is empty");
    }
    if label.len() > MAX_LABEL_BYTES {
        fail!(Examples, "a label has {} bytes; the most is {MAX_LABEL_BYTES}", label.len());
    }
    if label.contains(char::is_control) {
        fail!(Examples, "the label {label:?} holds a control character");
    }
    Ok(())
}
