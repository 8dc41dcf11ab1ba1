//! What a table's examples show of how their labels are marked: which are names, and where a name begins and ends.

use serde::{Deserialize, Serialize};

use super::{Candidate, Findings, name_forms};
use crate::document::{is_abbreviation, is_abbreviation_anywhere, is_address};
use crate::text::{Languages, RawSpan, is_caseless};

/// A token that a label has with this probability is hidden by redaction, though it is in no span. A name that is not
/// capitalised needs twice as much.
const HIDE_FROM: f32 = 0.2;
/// The share of that which a capitalised word needs beside a name, of which it may well be the rest.
const BESIDE_A_NAME: f32 = 0.1;
/// How far the word around a span is looked at.
const MAX_WORD_BYTES: usize = 256;

const TITLES: [&str; 11] = ["mr", "mrs", "ms", "miss", "mx", "dr", "prof", "professor", "sir", "dame", "rev"];
/// No name ends with one of these.
const DANGLING: [&str; 5] = ["and", "or", "of", "the", "&"];
/// What is seldom the first or the last character of a name.
const LOOSE_PUNCTUATION: &str = "-,;:'\"()[]{}<>/\\*_=?";
const PAIRS: [(char, char); 7] = [('(', ')'), ('[', ']'), ('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('«', '»')];

/// How a prose table reads documents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Conventions {
    /// Whether sentences are tagged one by one. They are not if marks run from one into the next.
    by_sentence: bool,
    /// Whose sentence ends, titles and endings are known. A table stores this in a section of its own.
    #[serde(skip)]
    pub languages: Languages,
    /// See [`HIDE_FROM`].
    #[serde(rename = "cover_from")]
    hide_from: f32,
    /// For each label whose values are proper names, how they are marked.
    pub names: Vec<Option<NameStyle>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NameStyle {
    /// Whether a part of such a name stands for the whole.
    pub is_person: bool,
    /// Whether a title may be a part of such a name.
    pub has_titles: bool,
    has_possessives: bool,
    /// The punctuation that marks begin or end with.
    edges: String,
}

/// `name` without the `'s` that it ends with, if it does.
pub(crate) fn without_possessive(name: &str) -> Option<&str> {
    name.strip_suffix(['s', 'S'])?.strip_suffix(['\'', '’'])
}

/// The same, or without a case ending that is set off in that way.
fn without_ending(name: &str, languages: Languages) -> Option<&str> {
    without_possessive(name).or_else(|| in_many(languages, name).and_then(name_forms::without_case_ending))
}

/// `text`, if the rules of other languages apply to it.
fn in_many(languages: Languages, text: &str) -> Option<&str> {
    (languages == Languages::Many).then_some(text)
}

/// Whether `word`, with its stop if it has one, is a title.
pub(crate) fn is_title(word: &str, languages: Languages) -> bool {
    is_english_title(word.trim_end_matches('.'))
        || in_many(languages, word).and_then(name_forms::without_title) == Some("")
}

fn is_english_title(word: &str) -> bool {
    TITLES.iter().any(|title| title.eq_ignore_ascii_case(word))
}

pub(super) fn is_dangling(word: &str) -> bool {
    DANGLING.contains(&word)
}

/// `name` without the title that it starts with, if it does.
fn without_title(name: &str, languages: Languages) -> Option<&str> {
    if let Some(rest) = in_many(languages, name).and_then(name_forms::without_title) {
        return Some(rest);
    }
    let (first, rest) = name.split_at(name.find(|c: char| !c.is_alphanumeric()).unwrap_or(name.len()));
    (is_english_title(first) && !rest.starts_with(['-', '\'', '’']))
        .then(|| rest.trim_start_matches(|c: char| c == '.' || c.is_whitespace()))
}

/// The same for a title at either end.
fn without_any_title(name: &str, languages: Languages) -> Option<&str> {
    without_title(name, languages).or_else(|| in_many(languages, name).and_then(name_forms::without_title_after))
}

fn pairs(languages: Languages) -> impl Iterator<Item = (char, char)> {
    PAIRS.into_iter().chain(name_forms::PAIRS.into_iter().filter(move |_| languages == Languages::Many))
}

fn last_word(name: &str) -> &str {
    name.rsplit(char::is_whitespace).next().unwrap_or(name)
}

/// Whether `span` is only a part of a URL or of an e-mail address.
fn is_in_address(text: &str, span: &RawSpan) -> bool {
    let (bytes, is_word) = (text.as_bytes(), |byte: &&u8| byte.is_ascii_graphic());
    let start = span.start as usize
        - bytes[..span.start as usize].iter().rev().take(MAX_WORD_BYTES).take_while(is_word).count();
    let end = span.end as usize + bytes[span.end as usize..].iter().take(MAX_WORD_BYTES).take_while(is_word).count();
    let name = &text[span.bytes()];
    !name.contains(' ')
        && !is_address(name)
        && text[start..end].split(['<', '"', ',', ';']).any(|word| word.contains(name) && is_address(word))
}

impl NameStyle {
    /// The style that a label's marked `values` show.
    pub fn of(values: &[&str], is_person: bool, languages: Languages) -> Self {
        let edges = values.iter().flat_map(|value| [value.chars().next(), value.chars().next_back()]).flatten();
        // One odd mark among many is a slip, and no convention.
        let is_usual = |count: usize| 50 * count > values.len();
        let mut edges = Vec::from_iter(edges.filter(|c| !c.is_alphanumeric()));
        edges.sort_unstable();
        Self {
            is_person,
            has_titles: is_usual(values.iter().filter_map(|value| without_any_title(value, languages)).count()),
            has_possessives: is_usual(values.iter().filter_map(|value| without_ending(value, languages)).count()),
            edges: edges.chunk_by(char::eq).filter(|same| is_usual(same.len())).map(|same| same[0]).collect(),
        }
    }

    fn is_loose(&self, c: char, rest: &str, languages: Languages) -> bool {
        let is_paired = pairs(languages).any(|(a, b)| c == a && rest.contains(b) || c == b && rest.contains(a));
        let is_accent = unicode_normalization::char::is_combining_mark(c) && c != '\u{FE0F}';
        let is_symbol = !(c.is_ascii() || c.is_alphanumeric() || is_accent || c == char::REPLACEMENT_CHARACTER);
        (is_symbol || c.is_whitespace() || LOOSE_PUNCTUATION.contains(c)) && !is_paired && !self.edges.contains(c)
    }

    /// `name` less one thing at an end that is no part of it.
    fn shorter<'a>(&self, name: &'a str, languages: Languages) -> Option<&'a str> {
        let (first, last) = (name.chars().next()?, name.chars().next_back()?);
        let (tail, head) = (&name[first.len_utf8()..], &name[..name.len() - last.len_utf8()]);
        let is_enclosed = pairs(languages).any(|pair| pair == (first, last)) && !self.edges.contains(first);
        let is_abbreviation = if languages == Languages::Many { is_abbreviation_anywhere } else { is_abbreviation };
        let is_dangling = |word| is_dangling(word) || in_many(languages, word).is_some_and(name_forms::is_dangling);
        (is_enclosed || self.is_loose(first, tail, languages))
            .then_some(tail)
            .or_else(|| self.is_loose(last, head, languages).then_some(head))
            .or_else(|| {
                name.strip_suffix('.').filter(|name| !is_abbreviation(last_word(name)) && !self.edges.contains('.'))
            })
            .or_else(|| name.strip_suffix(last_word(name)).filter(|_| is_dangling(last_word(name))))
            .or_else(|| without_any_title(name, languages).filter(|_| self.is_person && !self.has_titles))
            .or_else(|| without_ending(name, languages).filter(|_| self.is_person && !self.has_possessives))
    }
}

impl Conventions {
    pub fn new(names: Vec<Option<NameStyle>>, by_sentence: bool, languages: Languages) -> Self {
        Self { by_sentence, languages, hide_from: HIDE_FROM, names }
    }

    /// The languages whose sentences are cut apart, if any are.
    pub fn sentences(&self) -> Option<Languages> {
        self.by_sentence.then_some(self.languages)
    }

    pub fn name_style(&self, span: &RawSpan) -> Option<&NameStyle> {
        self.names.get(span.label as usize)?.as_ref()
    }

    /// The least probability with which any token is hidden.
    pub fn least_probability(&self) -> f32 {
        BESIDE_A_NAME * self.hide_from
    }

    /// The probability with which `token` is hidden, among these sorted `spans`.
    fn needed_probability(&self, text: &str, token: &RawSpan, spans: &[Candidate]) -> f32 {
        let is_joint = |from: u32, to: u32| matches!(text.get(from as usize..to as usize), Some(" " | "-"));
        let next = spans.partition_point(|one| one.span.end <= token.start);
        let before = spans[..next].last().map(|one| &one.span).filter(|span| is_joint(span.end, token.start));
        let after = spans.get(next).map(|one| &one.span).filter(|span| is_joint(token.end, span.start));
        let is_beside_a_name = before.into_iter().chain(after).any(|span| self.name_style(span).is_some());
        let is_person = self.name_style(token).is_some_and(|style| style.is_person);
        match text[token.bytes()].chars().next().filter(|_| self.name_style(token).is_some()) {
            Some(first) if first.is_lowercase() => 2.0 * self.hide_from,
            Some(first) if first.is_uppercase() && is_beside_a_name => self.least_probability(),
            // With no capital to go by, only a person is worth the many false alarms.
            Some(first) if self.languages == Languages::Many && is_caseless(first) && !is_person => {
                2.0 * self.hide_from
            }
            _ => self.hide_from,
        }
    }

    /// The one label for people, if `span` is a title and a surname under a label whose marks have no titles.
    fn person_by_title(&self, text: &str, span: &RawSpan) -> Option<u32> {
        self.name_style(span).filter(|style| !style.is_person && !style.has_titles)?;
        let name = Some(&text[span.bytes()]).filter(|name| name.starts_with(char::is_uppercase))?;
        without_title(name, self.languages)
            .filter(|rest| rest.starts_with(char::is_uppercase) && !rest.contains(char::is_whitespace))?;
        let mut people =
            (0..).zip(&self.names).filter(|(_, style)| style.as_ref().is_some_and(|style| style.is_person));
        people.next().filter(|_| people.next().is_none()).map(|(label, _)| label)
    }

    /// Trims the tagger's spans, and drops the low-confidence tokens that can be no value. A name inside an address is for
    /// redaction alone.
    pub fn trim_all(&self, text: &str, findings: &mut Findings) {
        findings.retain_spans(|span| {
            span.label = self.person_by_title(text, span).unwrap_or(span.label);
            self.trim(text, *span).map(|trimmed| *span = trimmed).is_some()
        });
        findings.retain_others(|token, spans| {
            let (word, so_far) = (&text[token.bytes()], &text[..token.end as usize]);
            let is_possessive = word.len() == 1 && without_possessive(so_far).is_some();
            let is_unlikely = token.score < self.needed_probability(text, token, spans);
            word.contains(char::is_alphanumeric) && !is_possessive && !is_unlikely && self.trim(text, *token).is_some()
        });
        findings.demote(|span| self.name_style(span).is_some() && is_in_address(text, span));
    }

    /// A span of `text` without the punctuation, titles and possessives that its label's marks leave out, if anything is
    /// left.
    pub fn trim(&self, text: &str, span: RawSpan) -> Option<RawSpan> {
        /// No name has more around it, and a long run of punctuation must not take quadratic time.
        const MAX_STEPS: usize = 16;
        let Some(style) = self.name_style(&span) else { return Some(span) };
        let shorter = std::iter::successors(Some(&text[span.bytes()]), |name| style.shorter(name, self.languages));
        let name = shorter.take(MAX_STEPS).last().filter(|name| !name.is_empty())?;
        let start = (name.as_ptr().addr() - text.as_ptr().addr()) as u32;
        Some(RawSpan { start, end: start + name.len() as u32, ..span })
    }
}
