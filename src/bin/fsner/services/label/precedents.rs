//! A second opinion on a log line, from what the user did with the nearest words of the accepted lines. Where it differs from
//! the table's answer, one of the two is likely to be wrong, so the line is worth offering.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use fsner::{Mark, Spans};

use super::store::{Accepted, marked_labels};
use super::view::marks_of;
use super::words::{self, Features, Form, Word};

/// So many different words of the latest lines are kept.
const MAX_CASES: usize = 4000;
/// A precedent that is less alike than this counts for less than the chance that the word is something new.
const FAIR_LIKENESS: f32 = 18.0;
/// With this probability, the second opinion corrects a guess.
const SURE: f32 = 0.8;
/// A doubt counts from the first of these probabilities, and in an exact line from the second.
const POSSIBLE: f32 = 0.1;
pub const LIKELY: f32 = 0.5;

/// A word of an accepted line.
struct Case {
    features: Features,
    label: Option<usize>,
    /// The labels that came after its line was accepted, and against which it is no evidence.
    unchecked: Vec<usize>,
}

#[derive(Default)]
pub struct Precedents {
    labels: Vec<String>,
    /// Whether each label's marks are all single words. Only such a label is proposed.
    is_one_word: Vec<bool>,
    cases: Vec<Case>,
    /// How many words of each form are marked, and how many there are.
    marked: HashMap<Form, [f32; 2]>,
    places: HashSet<[u16; 2]>,
}

/// A word that the table may have got wrong.
pub struct Doubt {
    /// The same for words that one correction would be likely to put right together.
    pub cause: ([u16; 2], Option<usize>),
    pub probability: f32,
    pub bytes: Range<usize>,
}

struct Vote {
    /// Of each label, then of none, and then of any label for which there is no precedent.
    probabilities: Vec<f32>,
    /// Whether a word like this one was left unmarked. That most words are is no reason to drop a guess.
    has_unmarked_precedent: bool,
}

impl Vote {
    fn of(&self, label: Option<usize>) -> f32 {
        let [labels @ .., none, new] = &self.probabilities[..] else { return 0.0 };
        label.map_or(*none, |label| labels[label] + new / 2.0)
    }

    /// The label, or none, if it is sure of that.
    fn verdict(&self) -> Option<Option<usize>> {
        let [labels @ .., none, _] = &self.probabilities[..] else { return None };
        let label = labels.iter().position(|&probability| probability > SURE);
        (label.is_some() || *none > SURE && self.has_unmarked_precedent).then_some(label)
    }
}

fn touches(mark: &Mark, bytes: &Range<usize>) -> bool {
    mark.start < bytes.end && bytes.start < mark.end
}

fn mark_on<'a>(bytes: &Range<usize>, marks: &'a [Mark]) -> Option<&'a Mark> {
    marks.iter().find(|mark| touches(mark, bytes))
}

impl Precedents {
    pub fn of(rows: &[Accepted]) -> Self {
        let labels = Vec::from_iter(marked_labels(rows).into_iter().map(String::from));
        let mut this = Self { is_one_word: vec![true; labels.len()], labels, ..Self::default() };
        let mut known = HashSet::new();
        for row in rows.iter().rev() {
            let (words, marks) = (words::of(row.example.text()), row.example.marks());
            for mark in marks.iter().filter(|mark| words.iter().all(|word| word.bytes != (mark.start..mark.end))) {
                this.number_of(&mark.label).into_iter().for_each(|label| this.is_one_word[label] = false);
            }
            let unchecked = Vec::from_iter(row.unchecked.iter().filter_map(|label| this.number_of(label)));
            for Word { bytes, form, features } in words {
                let label = mark_on(&bytes, marks).and_then(|mark| this.number_of(&mark.label));
                let counts = this.marked.entry(form).or_default();
                *counts = [counts[0] + f32::from(label.is_some()), counts[1] + 1.0];
                this.places.insert(features.place());
                if known.insert((features, label)) {
                    this.cases.push(Case { features, label, unchecked: unchecked.clone() });
                }
            }
            if this.cases.len() >= MAX_CASES {
                break;
            }
        }
        this
    }

    fn number_of(&self, label: &str) -> Option<usize> {
        self.labels.iter().position(|name| name == label)
    }

    /// Each label counts by its nearest precedent. `guess` is the table's label for the word.
    fn vote(&self, word: &Word, guess: Option<usize>) -> Vote {
        let (none, mut nearest) = (self.labels.len(), vec![0; self.labels.len() + 2]);
        for case in &self.cases {
            let (at, likeness) = (case.label.unwrap_or(none), word.features.likeness(&case.features));
            if likeness > nearest[at] && (at < none || guess.is_none_or(|guess| !case.unchecked.contains(&guess))) {
                nearest[at] = likeness;
            }
        }
        let has_unmarked_precedent = f32::from(nearest[none]) >= FAIR_LIKENESS;
        let mut odds = Vec::from_iter(nearest.into_iter().map(|one| ((f32::from(one) - FAIR_LIKENESS) / 2.0).exp()));
        let [marked, all] = self.marked.get(&word.form).copied().unwrap_or_default();
        odds[none + 1] = (marked + 0.05) / (all + 1.0);
        odds[none] += 1.0 - odds[none + 1];
        let total: f32 = odds.iter().sum();
        Vote { probabilities: odds.into_iter().map(|one| one / total).collect(), has_unmarked_precedent }
    }

    /// Each `wanted` word, with its label among the `guesses`, and its vote.
    fn votes(
        &self,
        text: &str,
        guesses: &[Mark],
        wanted: impl Fn(&Word, Option<usize>) -> bool,
    ) -> impl Iterator<Item = (Word, Option<usize>, Vote)> {
        words::of(text).into_iter().filter_map(move |word| {
            let guess =
                mark_on(&word.bytes, guesses).map_or(Some(None), |mark| self.number_of(&mark.label).map(Some))?;
            let vote = wanted(&word, guess).then(|| self.vote(&word, guess))?;
            Some((word, guess, vote))
        })
    }

    /// In an exact line, the only doubt is an address in a place where no accepted line has one. The pattern passes over it,
    /// and the user has never been asked.
    pub fn doubts(&self, text: &str, spans: &Spans) -> Vec<Doubt> {
        let is_unasked = |Word { form, features, .. }: &Word| {
            matches!(form, Form::Address | Form::Email) && !self.places.contains(&features.place())
        };
        let guesses = marks_of(spans);
        let votes = self.votes(text, &guesses, |word, guess| !spans.is_exact() || guess.is_none() && is_unasked(word));
        let doubts = votes.map(|(Word { bytes, features, .. }, guess, vote)| Doubt {
            cause: (features.place(), guess),
            probability: 1.0 - vote.of(guess),
            bytes,
        });
        doubts.filter(|doubt| doubt.probability > if spans.is_exact() { LIKELY } else { POSSIBLE }).collect()
    }

    /// The table's `guesses`, but for the words about which the second opinion is sure.
    pub fn corrected(&self, text: &str, guesses: &[Mark]) -> Vec<Mark> {
        let is_one_word = |label: Option<usize>| label.is_none_or(|label| self.is_one_word[label]);
        let mut marks = guesses.to_vec();
        for (Word { bytes, .. }, _, vote) in self.votes(text, guesses, |_, guess| is_one_word(guess)) {
            if let Some(label) = vote.verdict().filter(|&label| is_one_word(label)) {
                marks.retain(|mark| !touches(mark, &bytes));
                marks.extend(label.map(|label| Mark {
                    start: bytes.start,
                    end: bytes.end,
                    label: self.labels[label].clone(),
                }));
            }
        }
        marks.sort_by_key(|mark| mark.start);
        marks
    }
}

#[cfg(test)]
mod tests {
    use fsner::Example;

    use super::*;

    #[test]
    fn a_guess_is_added_or_taken_away_only_where_a_word_has_a_near_precedent() {
        let example = |markup| Example::from_markup(markup).unwrap();
        let rows = ["[4F2A91C3](id): sent to 10.0.0.1, size 40", "login from [10.0.0.2](client) failed"].map(example);
        let precedents = Precedents::of(&rows.map(|example| Accepted::new(example, Default::default())));
        let unlike = example("no shell for [bo](id)");
        assert_eq!(precedents.corrected(unlike.text(), unlike.marks()), unlike.marks());
        let guessed = example("77B0D1E2: sent to [10.0.0.9](client), size 7 but late");
        assert_eq!(
            precedents.corrected(guessed.text(), guessed.marks()),
            [Mark { start: 0, end: 8, label: "id".into() }]
        );
    }
}
