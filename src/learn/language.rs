//! Whether examples are all English, and the built-in encoder that follows from that.

#[cfg(feature = "encoders")]
use whatlang::Lang;

use super::{EncoderChoice, Learner, Report};
use crate::find::wording::is_function_word;
use crate::text::{Languages, is_latin, plain_words};
use crate::{Example, Profile, Speed, Table};

/// So many texts, and so much of them together, are enough to tell.
const MAX_TEXTS: usize = 400;
const MAX_BYTES: usize = 20_000;
/// Texts are not all English if one in so many surely is not. A large English corpus has a stray one.
const TEXTS_PER_FOREIGN_ONE: usize = 20;
/// Fewer words in lower case tell no language. In English, more than one word in so many is "the", "of" or the like.
const MIN_WORDS: usize = 5;
const WORDS_PER_ENGLISH_ONE: usize = 7;

/// Whether some of `texts` are surely not English.
fn are_foreign<T: AsRef<str>>(texts: &[T]) -> bool {
    let sample = texts.iter().step_by(texts.len().div_ceil(MAX_TEXTS).max(1)).map(T::as_ref);
    let sample = Vec::from_iter(sample.map(|text| &text[..text.floor_char_boundary(MAX_BYTES)]));
    let (foreign, all) =
        (sample.iter().filter(|text| is_in_another_script(text) || is_surely_foreign(text)).count(), sample.join(" "));
    foreign > 0 && TEXTS_PER_FOREIGN_ONE * foreign >= sample.len()
        || is_mostly_foreign(&all[..all.floor_char_boundary(MAX_BYTES)])
}

/// Whose rules suit `texts`.
pub(crate) fn languages_of(texts: &[&str]) -> Languages {
    if are_foreign(texts) { Languages::Many } else { Languages::English }
}

fn is_in_another_script(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    // One or two may be a formula's.
    let others = letters().filter(|&c| !is_latin(c)).count();
    others > 2 && 3 * others > letters().count()
}

/// Whether `text` has enough ordinary words to tell its language by, and few of them are those that English is full of.
fn may_be_foreign(text: &str) -> bool {
    let words = || text.split_whitespace().filter(|word| word.chars().skip(1).all(char::is_lowercase));
    let english = words().filter(|word| word.len() > 1 && is_function_word(word.as_bytes())).count();
    words().filter(|word| word.len() > 1 && word.starts_with(char::is_lowercase)).count() >= MIN_WORDS
        && WORDS_PER_ENGLISH_ONE * english < words().count()
}

fn is_surely_foreign(text: &str) -> bool {
    #[cfg(feature = "encoders")]
    let is_sure = || whatlang::detect(text).is_some_and(|guess| guess.is_reliable() && guess.lang() != Lang::Eng);
    #[cfg(not(feature = "encoders"))]
    let is_sure = || false;
    may_be_foreign(text) && is_sure()
}

/// For all texts together. The guess need only be surely better than English: Danish is hard to tell from Norwegian.
fn is_mostly_foreign(text: &str) -> bool {
    #[cfg(feature = "encoders")]
    let is_sure = || {
        let other = whatlang::detect_lang(text).filter(|&language| language != Lang::Eng);
        let guess = other.and_then(|other| whatlang::Detector::with_allowlist(vec![other, Lang::Eng]).detect(text));
        guess.is_some_and(|guess| guess.is_reliable())
    };
    #[cfg(not(feature = "encoders"))]
    let is_sure = || false;
    is_in_another_script(text) || may_be_foreign(text) && is_sure()
}

/// Marked values say little of the language around them.
fn unmarked(example: &Example) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for mark in example.marks() {
        text.extend([example.text().get(done..mark.start).unwrap_or_default(), " "]);
        done = done.max(mark.end);
    }
    text + &example.text()[done..]
}

impl EncoderChoice {
    /// The built-in encoder for prose like `lines`, before any of it is marked.
    #[doc(hidden)]
    pub fn builtin_for(lines: &[&String]) -> Self {
        if are_foreign(lines) { Self::Multilingual } else { Self::Builtin }
    }

    /// The choice that learns with the kind of built-in encoder that `table` has, if it has one.
    #[doc(hidden)]
    pub fn builtin_of(table: &Table) -> Option<Self> {
        let id = table.metadata().encoder.as_ref().filter(|id| id.builtin)?;
        Some(match (id.is_multilingual(), table.metadata().languages()) {
            (true, _) => Self::Multilingual,
            (false, Languages::Many) => Self::English,
            (false, Languages::English) => Self::Builtin,
        })
    }
}

impl Learner {
    /// The languages that a table is for. Of `all` its examples, those that are `new` decide whether an English table stays so.
    pub(super) fn languages(&self, new: &[Example], all: &[&Example], profile: Profile) -> Languages {
        let is_settled = self.encoder == Some(EncoderChoice::Multilingual)
            || self.base.as_ref().is_some_and(|base| base.metadata().languages() == Languages::Many);
        let texts = || -> Vec<String> {
            match (new, all) {
                ([], []) => self.descriptions.iter().map(|(name, text)| plain_words(name) + " " + text).collect(),
                ([_, ..], _) if self.base.is_some() => new.iter().map(unmarked).collect(),
                _ => all.iter().copied().map(unmarked).collect(),
            }
        };
        if profile == Profile::Prose && (is_settled || are_foreign(&texts())) {
            Languages::Many
        } else {
            Languages::English
        }
    }

    /// The languages of the built-in encoder that `choice` stands for, given those of the table.
    pub(super) fn builtin_for(&self, choice: &EncoderChoice, languages: Languages) -> Languages {
        let is_held = self.speed == Speed::Best || cfg!(feature = "builtin-multilingual");
        match choice {
            EncoderChoice::Multilingual => Languages::Many,
            EncoderChoice::Builtin if is_held => languages,
            _ => Languages::English,
        }
    }

    /// Says what the examples' languages have led to, unless the user chose.
    pub(super) fn tell_of_languages(&self, choice: &EncoderChoice, languages: Languages, report: &mut Report) {
        if *choice != EncoderChoice::Builtin || languages == Languages::English {
            return;
        }
        match self.builtin_for(choice, languages) {
            Languages::Many => report.notes.push(
                "the examples are not all English, so the multilingual encoder is used; the encoder `english` overrides that"
                    .into(),
            ),
            Languages::English => report.warn(
                "the examples are not all English, and this build of fsner lacks the multilingual encoder".into(),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENGLISH: [&str; 4] = [
        "Please send the signed contract back to our office before the end of the week.",
        "book a table for two",
        "IL-6 and TNF-α fell",
        "lol ok",
    ];

    #[test]
    fn one_text_in_another_language_is_enough_among_a_few_but_not_in_a_corpus() {
        assert!(!are_foreign(&ENGLISH) && !are_foreign::<&str>(&[]) && !are_foreign(&["12:00", ""]));
        for text in [
            "请给我打电话",
            "позвони мне",
            #[cfg(feature = "encoders")]
            "Bitte schicken Sie den unterschriebenen Vertrag bis zum Ende der Woche an unser Büro zurück.",
        ] {
            assert!(are_foreign(&[&ENGLISH[..], &[text]].concat()), "{text}");
            assert!(!are_foreign(&[&ENGLISH.repeat(20)[..], &[text]].concat()), "{text}");
        }
    }

    #[test]
    fn a_foreign_name_in_an_english_example_does_not_count() {
        let example = Example::from_markup("Ask [Владимир Петрович Соколов](person) now").unwrap();
        assert!(!are_foreign(&[unmarked(&example)]));
    }
}
