//! The words and scripts that a table knows. Redaction hides what lies beyond them.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use unicode_script::{Script, UnicodeScript};

use super::{EXAMPLES, FOREIGN, Table, malformed, numbers};
use crate::find::lexicon::{Lexicon, word_hash};
use crate::find::rules::{RuleTexts, Rules};
use crate::syntax::structure::{Layout, Structure};
use crate::util::pattern::pattern;
use crate::{Example, Profile, Result};

/// A table has learnt a script that has this share of its examples' letters, in percent.
const SCRIPT_PERCENT: usize = 2;
/// What the built-in multilingual encoders were trained on, beside Latin.
const MULTILINGUAL: [Script; 7] = {
    use Script::*;
    [Cyrillic, Arabic, Devanagari, Han, Hiragana, Katakana, Hangul]
};

/// What a table's examples show.
#[derive(Default)]
pub(super) struct Seen {
    /// Of a log table: the hashes of the words that stand unmarked.
    unmarked: HashSet<u32>,
    scripts: Vec<Script>,
    /// Its `never` rules.
    never: Option<Rules>,
}

fn unmarked_stretches(example: &Example) -> impl Iterator<Item = &str> {
    let (text, marks) = (example.text(), example.marks());
    let starts = [0].into_iter().chain(marks.iter().map(|mark| mark.end));
    starts.zip(marks.iter().map(|mark| mark.start).chain([text.len()])).filter_map(|(start, end)| text.get(start..end))
}

impl Table {
    pub(crate) fn lexicon(&self) -> Lexicon<'_> {
        Lexicon(numbers(&self.0.bytes[self.0.lexicon.clone()]))
    }

    /// Whether it holds a second table, for the stretches that are not English.
    pub(crate) fn has_foreign(&self) -> bool {
        !self.0.directory.range(FOREIGN).is_empty()
    }

    /// Opens that table.
    pub(crate) fn foreign(&self) -> Result<Self> {
        let table = Self::from_bytes(&self.0.bytes[self.0.directory.range(FOREIGN)])?;
        let fits = table.labels() == self.0.metadata.labels && table.text_version() == self.text_version();
        if fits { Ok(table) } else { Err(malformed("its part for other languages does not fit it")) }
    }

    fn seen(&self) -> &Seen {
        self.0.seen.get_or_init(|| {
            let examples = self.examples().unwrap_or_default();
            let (mut seen, mut letters) = (Seen::default(), HashMap::<Script, usize>::default());
            for letter in examples.iter().flat_map(|example| example.text().chars()).filter(|c| c.is_alphabetic()) {
                *letters.entry(if letter.is_ascii() { Script::Latin } else { letter.script() }).or_default() += 1;
            }
            let all: usize = letters.values().sum();
            seen.scripts.extend(
                letters.iter().filter(|(_, count)| 100 * **count >= SCRIPT_PERCENT * all).map(|(script, _)| script),
            );
            // A table that holds no examples still has their wording in its patterns.
            let slots = pattern!(r"% \{ [^}]* \} | \\ [a-zA-Z]");
            let wording = self
                .patterns()
                .into_iter()
                .flatten()
                .map(|one| slots.replace_all(one.pattern.as_bytes(), b" ").into_owned());
            let wording = Vec::from_iter(wording.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
            let stretches = examples.iter().filter(|_| self.profile() == Profile::Logs).flat_map(unmarked_stretches);
            let words = stretches
                .chain(wording.iter().map(String::as_str))
                .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
            seen.unmarked.extend(words.filter(|word| !word.is_empty()).map(word_hash));
            let never = RuleTexts { never: self.0.metadata.rules.never.clone(), ..RuleTexts::default() };
            Seen { never: Rules::compile(&never, &[]).ok(), ..seen }
        })
    }

    /// Whether a log table knows the wording of its lines, as all do but one from before patterns that holds no examples.
    pub(crate) fn knows_wording(&self) -> bool {
        self.profile() == Profile::Logs && (self.has_patterns() || !self.0.directory.range(EXAMPLES).is_empty())
    }

    /// What its `never` rules match in `text`, in no order.
    pub(crate) fn freed(&self, text: &str) -> Vec<Range<usize>> {
        let never = (!self.0.metadata.rules.never.is_empty()).then(|| self.seen().never.as_ref()).flatten();
        never.map_or(Vec::new(), |rules| rules.freed(text.as_bytes()))
    }

    /// Whether a log table's examples show `word` unmarked, in any case.
    pub(crate) fn has_seen_unmarked(&self, word: &str) -> bool {
        self.seen().unmarked.contains(&word_hash(word))
    }

    /// Whether `letter` is of a script that the table's encoder or its examples have. Of another's encoder nothing is known,
    /// so it is trusted with all.
    pub(crate) fn reads(&self, letter: char) -> bool {
        let (script, encoder) = (letter.script(), self.encoder_name().unwrap_or_default());
        matches!(script, Script::Latin | Script::Common | Script::Inherited)
            || !(encoder.starts_with("fsner-en-") || encoder.starts_with("fsner-multi-"))
            || (encoder.starts_with("fsner-multi-") || self.has_foreign()) && MULTILINGUAL.contains(&script)
            || self.seen().scripts.contains(&script)
    }

    /// Whether some of its examples are JSON. It has then learnt from their keys and signs, and is shown those in a text too.
    pub(crate) fn has_json_examples(&self) -> bool {
        let is_json = |example: &Example| {
            let mut structure = Structure::default();
            structure.read(example.text().as_bytes(), &Layout::AUTO).is_ok() && !structure.is_plain()
        };
        self.0.lexicon.is_empty()
            && memchr::memmem::find(&self.0.bytes[self.0.directory.range(EXAMPLES)], br#"{\""#).is_some()
            && self.examples().unwrap_or_default().iter().any(is_json)
    }
}
