//! The ordinary words of a language and of computing. A word that is none of them may well be a name.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::wording::is_wording;
use crate::text::folded;

/// Accounts that most systems have, under names that are ordinary words.
const ACCOUNTS: [&str; 5] = ["root", "admin", "administrator", "guest", "superuser"];
/// Words within people's names that have no capital.
const PARTICLES: [&str; 16] =
    ["van", "von", "der", "den", "de", "del", "della", "di", "da", "dos", "du", "la", "le", "bin", "al", "ter"];

static TERMS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("terms.txt").lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
});

/// The low bits of an entry, which say in what text the word is usual. It may be so in both.
pub(crate) const ENGLISH: u32 = 1;
pub(crate) const FOREIGN: u32 = 2;
const USAGE: u32 = ENGLISH | FOREIGN;

/// A table's ordinary words, as sorted entries. Most tables have none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lexicon<'a>(pub &'a [u32]);

/// Tables store these, so this never changes.
pub(crate) fn word_hash(word: &str) -> u32 {
    let is_folded = word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    let hash = |word: &str| xxhash_rust::xxh3::xxh3_64(word.as_bytes()) as u32;
    if is_folded { hash(word) } else { hash(&folded(word)) }
}

/// The entry of a word that is usual in these kinds of text.
pub(crate) fn entry(word: &str, usage: u32) -> u32 {
    word_hash(word) & !USAGE | usage
}

/// Whether `word` is one that programs write, such as `failed` or `tcp`.
pub(crate) fn is_term(word: &str) -> bool {
    is_wording(word.as_bytes()) || TERMS.contains(&*word.to_ascii_lowercase())
}

pub(crate) fn is_account(word: &str) -> bool {
    ACCOUNTS.iter().any(|account| account.eq_ignore_ascii_case(word))
}

pub(crate) fn is_particle(word: &str) -> bool {
    PARTICLES.contains(&word)
}

/// Whether `word` has a capital and then a small letter, or an apostrophe.
pub(crate) fn is_title_case(word: &str) -> bool {
    let mut chars = word.chars();
    chars.next().is_some_and(char::is_uppercase) && chars.next().is_some_and(|c| c.is_lowercase() || c == '\'')
}

/// The runs of letters in `text`.
pub(crate) fn letter_runs(text: &str) -> impl Iterator<Item = &str> + Clone {
    let is_letter = |c: char| c.is_alphabetic() || unicode_normalization::char::is_combining_mark(c);
    text.split(move |c| !is_letter(c)).filter(|run| !run.is_empty())
}

impl Lexicon<'_> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(self, word: &str) -> bool {
        self.usage(word) != 0
    }

    /// In what text `word` is usual, if in any.
    pub fn usage(self, word: &str) -> u32 {
        let hash = entry(word, 0);
        self.0.binary_search_by_key(&hash, |entry| entry & !USAGE).map_or(0, |at| self.0[at] & USAGE)
    }

    /// Whether `text` holds a word of three letters or more that is known to be no ordinary one.
    pub fn has_rare_word(self, text: &str) -> bool {
        !self.is_empty() && letter_runs(text).any(|word| word.len() > 2 && !self.contains(word) && !is_term(word))
    }
}
