//! The finder of values by their keys: a column's header, a JSON key, an element's name, or the left side of an assignment.

mod subject;
mod values;

use std::ops::Range;

pub(crate) use self::subject::Subject;
use self::values::Written;
#[cfg(feature = "recognisers")]
pub(crate) use self::values::is_handle;
use super::lexicon::Lexicon;
use super::recognisers::LabelRecogniser;
use super::{Candidate, Finder};
use crate::syntax::arguments;
use crate::syntax::assignments::{Form, assignments};
use crate::text::{RawSpan, range_in};
use crate::{LabelKind, Recogniser};

const SCORE: f32 = 0.9;

/// A value whose key says what it is.
#[derive(Clone, Debug)]
pub(crate) struct Keyed {
    pub bytes: Range<usize>,
    pub subject: Subject,
    /// Whether it lies in a part of a structure, and not in plain text.
    pub is_part: bool,
}

/// Reads pairs one after another. In `name: DB_PASSWORD` and `value: x`, the first gives the second its key.
pub(crate) struct PairReader<'a> {
    text: &'a str,
    lexicon: Lexicon<'a>,
    /// The last pair's value, if its key was `name` or the like, and how many values had been found before it.
    named: Option<(&'a str, usize)>,
    /// The last part's key and text, if it may be the first of a list of two, as in `["Cookie", "a=1"]`.
    listed: Option<(u64, &'a str)>,
    /// The parts under a key such as `name` that could as well be a thing's.
    doubtful: Vec<Range<usize>>,
}

/// Whether the first of two strings is the key of a secret, and they are no list of keys.
fn names_a_secret(first: &str, second: &str) -> bool {
    first.len() <= 64
        && !first.contains(' ')
        && matches!(Subject::of(first), Some(Subject::Secret | Subject::Cookie))
        && Subject::of(second).is_none_or(|_| second.contains(|c: char| !c.is_alphabetic() && c != '_'))
        && second != "id"
}

impl<'a> PairReader<'a> {
    pub fn new(text: &'a str, lexicon: Lexicon<'a>) -> Self {
        Self { text, lexicon, named: None, listed: None, doubtful: Vec::new() }
    }

    fn read(&mut self, key: &str, written: Written<'a>, found: &mut Vec<Keyed>) {
        let is_one_of = |names: &[&str]| {
            names.iter().any(|name| key.rsplit(['.', ' ']).next().is_some_and(|last| last.eq_ignore_ascii_case(name)))
        };
        let named = self.named.take().filter(|_| is_one_of(&["value", "val", "content"]));
        if is_one_of(&["name", "key", "field", "property"]) && written.text.len() <= 96 {
            self.named = Some((written.text, found.len()));
        }
        named.inspect(|&(_, before)| found.truncate(before));
        let Some(subject) = Subject::of(named.map_or(key, |(name, _)| name)) else { return };
        let before = found.len();
        written.values(subject, self.lexicon, |subject, value| {
            found.push(Keyed { bytes: range_in(self.text, value), subject, is_part: written.is_part });
        });
        if subject == Subject::Name && found.len() == before {
            self.doubtful.extend(written.possible_name().map(|name| range_in(self.text, name)));
        }
    }

    /// In a record that tells how to reach somebody, a `name` is theirs even if it is made of ordinary words.
    pub fn end_record(&mut self, found: &mut Vec<Keyed>) {
        use Subject::*;
        let doubtful = std::mem::take(&mut self.doubtful);
        if found.iter().any(|one| one.is_part && matches!(one.subject, Email | Phone | Birth | Ssn | Id | Iban | Card))
        {
            found.extend(doubtful.into_iter().map(|bytes| Keyed { bytes, subject: Person, is_part: true }));
        }
    }

    /// Adds the values in the part of a structure that lies at `bytes`.
    pub fn part(&mut self, key: &str, bytes: Range<usize>, found: &mut Vec<Keyed>) {
        let written = Written::whole(&self.text[bytes]);
        let own = (xxhash_rust::xxh3::xxh3_64(key.as_bytes()), written.text);
        let before = self.listed.replace(own).filter(|&(other, name)| other == own.0 && names_a_secret(name, own.1));
        self.read(before.map_or(key, |(_, name)| name), written, found);
    }

    /// Adds the values of the text's assignments.
    pub fn assigned(mut self, found: &mut Vec<Keyed>) {
        let text = self.text;
        let mut enclosed = |key, text| self.read(key, Written::whole(text), found);
        if text.contains("--") {
            arguments::tabled(text, &mut enclosed);
        }
        if text.contains(['(', '[']) {
            arguments::inserted(text, &mut enclosed);
            arguments::paired(text, |key, value| {
                if names_a_secret(key, value) {
                    enclosed(key, value);
                }
            });
        }
        self.end_record(found);
        let (mut all, mut taken) = (Vec::new(), 0..0);
        assignments(self.text, &mut all);
        for one in all {
            if taken.contains(&one.value.start) {
                continue;
            }
            let is_spaced = one.sign.contains('=') && self.text[..range_in(self.text, one.sign).start].ends_with(' ');
            let mut text = &self.text[one.value.clone()];
            // Each cookie would cut the value short.
            if one.form != Form::Enclosed && Subject::of(one.key).filter(|_| one.sign == ":") == Some(Subject::Cookie) {
                text = self.text[one.value.start..].split(['\n', '\r', '"', '\'']).next().unwrap_or(text);
                taken = range_in(self.text, text);
            }
            let before = found.len();
            self.read(
                one.key,
                Written {
                    key: one.key,
                    text,
                    form: one.form,
                    is_part: false,
                    is_spaced,
                    follows_equals: one.sign == "=",
                },
                found,
            );
            if let Some(secret) =
                found.get(before..).and_then(<[Keyed]>::last).filter(|last| last.subject == Subject::Secret)
            {
                taken = one.value.start..taken.end.max(secret.bytes.end);
            }
        }
    }
}

/// Which of a table's labels takes the values of each subject.
#[derive(Default)]
pub(crate) struct SubjectLabels(Vec<SubjectLabel>);

struct SubjectLabel {
    subject: Subject,
    label: u32,
    /// Whether no other label could be meant.
    is_only: bool,
    has_recogniser: bool,
}

impl SubjectLabels {
    /// A label takes a subject by its recogniser. `kinds` are a prose table's, whose labels also do by their kind or name.
    pub fn new(labels: &[String], kinds: &[LabelKind], recognisers: &[LabelRecogniser]) -> Self {
        use Subject::*;
        let mut all = Vec::new();
        for one in recognisers {
            let subject = match one.recogniser {
                Recogniser::Secret => Secret,
                Recogniser::Email => Email,
                Recogniser::Phone => Phone,
                Recogniser::Card => Card,
                Recogniser::Iban => Iban,
                Recogniser::Ssn => Ssn,
                Recogniser::User => User,
                Recogniser::Host => Host,
                Recogniser::Id => Id,
                Recogniser::Postcode => Postcode,
                Recogniser::Url | Recogniser::Ip | Recogniser::Mac => continue,
            };
            all.push(SubjectLabel { subject, label: one.label, is_only: !one.is_shared, has_recogniser: true });
        }
        let subject_of = |(label, kind): (&String, &LabelKind)| match (Subject::of(label), kind) {
            (_, LabelKind::Person) => Some(Person),
            (Some(subject @ (Address | Postcode | Place | Organisation | Birth)), _) => Some(subject),
            _ => (label == "date").then_some(Birth),
        };
        let subjects = Vec::from_iter(labels.iter().zip(kinds).map(subject_of));
        for (label, &subject) in (0..).zip(&subjects).filter_map(|(label, subject)| Some((label, subject.as_ref()?))) {
            let is_only = subjects.iter().filter(|other| **other == Some(subject)).count() == 1;
            all.push(SubjectLabel { subject, label, is_only, has_recogniser: false });
        }
        Self(all)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The subject that `label` takes by its kind or name.
    pub fn subject_of(&self, label: u32) -> Option<Subject> {
        self.0.iter().find(|one| one.label == label && !one.has_recogniser).map(|one| one.subject)
    }

    /// The candidate for a value. In plain text, a label that the tagger finds gets a span from a key only if `trusts_pairs`.
    pub fn candidate(&self, keyed: &Keyed, trusts_pairs: bool) -> Option<Candidate> {
        let one = self.0.iter().find(|one| one.subject == keyed.subject)?;
        let is_secret = keyed.subject == Subject::Secret;
        Some(Candidate {
            span: RawSpan::new(keyed.bytes.clone(), one.label, if is_secret { 1.0 } else { SCORE }),
            finder: if is_secret { Finder::Recogniser } else { Finder::Key },
            is_span: one.is_only && (one.has_recogniser || keyed.is_part || trusts_pairs),
        })
    }
}
