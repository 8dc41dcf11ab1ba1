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

pub(crate) fn is_latin(letter: char) -> bool {
    matches!(letter, '\0'..='\u{2FF}' | '\u{1E00}'..='\u{1EFF}')
}

/// Whether `text` has a letter that is neither Latin nor Greek, which English borrows for symbols.
pub(crate) fn has_other_script(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|c| c.is_alphabetic() && !is_latin(c) && !matches!(c, '\u{300}'..='\u{3FF}'))
}
