//! The languages that a table's conventions, or a built-in encoder, are for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Languages {
    #[default]
    English,
    /// English and the others that the multilingual encoders read, in any mixture.
    Many,
}

/// Whether `c` is a letter of a script that has no capitals.
pub(crate) fn is_caseless(c: char) -> bool {
    c.is_alphabetic() && !c.is_lowercase() && !c.is_uppercase()
}

pub(crate) fn is_hangul(c: char) -> bool {
    ('\u{AC00}'..='\u{D7AF}').contains(&c)
}

/// Whether `word` is one of `words`, which are parted by spaces.
pub(crate) fn is_listed(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
