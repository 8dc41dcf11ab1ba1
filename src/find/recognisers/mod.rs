//! Recognisers: code that finds the values that have a syntax or a checksum, with no example.
//!
//! A recogniser is sure of a value that passes its checks, which becomes a span. A near miss, such as a card number with
//! a wrong digit, is for redaction alone.

#![cfg_attr(not(feature = "recognisers"), expect(dead_code, reason = "such a build only names them"))]

#[cfg(feature = "recognisers")]
mod accounts;
#[cfg(feature = "recognisers")]
mod hosts;
#[cfg(feature = "recognisers")]
mod ids;
#[cfg(feature = "recognisers")]
mod logins;
#[cfg(feature = "recognisers")]
mod network;
#[cfg(feature = "recognisers")]
mod numbering_plans;
#[cfg(feature = "recognisers")]
mod phone;
#[cfg(feature = "recognisers")]
mod postcodes;
#[cfg(feature = "recognisers")]
mod search;
#[cfg(feature = "recognisers")]
mod secrets;
#[cfg(all(test, feature = "recognisers"))]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Recogniser;
use crate::find::keys::{Keyed, Subject};
use crate::find::lexicon::Lexicon;
use crate::find::machine::LineKind;
use crate::find::survey::holding;
use crate::find::{Candidate, Finder, Findings};
use crate::text::RawSpan;

/// All of them. Where two find the same text, the earlier one wins.
pub(crate) const ALL: [Recogniser; 13] = {
    use Recogniser::*;
    [Secret, Email, Host, Url, Iban, Id, Card, Ip, Mac, Ssn, Phone, User, Postcode]
};

pub(crate) const MISSING: &str = "this build of fsner has no recognisers; build it with the feature `recognisers`";

/// The score of a near miss.
const NEAR_MISS_SCORE: f32 = 0.3;

/// A value that a recogniser found.
pub(crate) struct Hit {
    pub bytes: Range<usize>,
    pub is_sure: bool,
    /// Whether only its digits speak for it. Logs are full of such numbers.
    pub is_weak: bool,
}

/// What is known of the text that recognisers search.
#[derive(Default)]
pub(crate) struct Context<'a> {
    pub lexicon: Lexicon<'a>,
    /// Its lines that are no prose, in order.
    pub lines: &'a [(Range<usize>, LineKind)],
    /// Whether it is a log table's line.
    pub is_log: bool,
    /// Its values that have telling keys, by their starts.
    pub keyed: &'a [Keyed],
}

impl Context<'_> {
    fn kind_at(&self, at: usize) -> LineKind {
        let otherwise = if self.is_log { LineKind::Log } else { LineKind::Prose };
        holding(self.lines, |(line, _)| line, at).map_or(otherwise, |(_, kind)| *kind)
    }

    /// Whether what surrounds a hit says that it is a count, a version, an id or the like.
    fn rules_out(&self, recogniser: Recogniser, hit: &Hit) -> bool {
        let last = self.keyed[..self.keyed.partition_point(|one| one.bytes.start <= hit.bytes.start)].last();
        match last.filter(|one| hit.bytes.end <= one.bytes.end).map(|one| one.subject) {
            Some(Subject::Version) if recogniser == Recogniser::Ip => true,
            Some(Subject::Technical) if recogniser == Recogniser::Secret => !hit.is_sure,
            Some(Subject::Measure) if recogniser == Recogniser::Card => true,
            Some(subject) => hit.is_weak && subject.is_harmless(),
            None => hit.is_weak && holding(self.lines, |(line, _)| line, hit.bytes.start).is_some(),
        }
    }
}

/// A recogniser that a table's label has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LabelRecogniser {
    pub label: u32,
    pub recogniser: Recogniser,
    /// Whether other labels have it too. The tagger then tells them apart, and the hits are for redaction alone.
    pub is_shared: bool,
}

impl Recogniser {
    /// Fills `hits` with the values in `text`, in order. Those that it is sure of do not overlap.
    #[cfg(feature = "recognisers")]
    pub(crate) fn find(self, text: &str, context: &Context, hits: &mut Vec<Hit>) {
        hits.clear();
        let find: &dyn Fn(&str, &mut Vec<Hit>) = match self {
            Self::Email => &network::emails,
            Self::Url => &network::urls,
            Self::Secret => &secrets::secrets,
            Self::Mac => &network::mac_addresses,
            Self::Host => &hosts::hosts,
            Self::User => &|text, hits| logins::users(text, context, hits),
            _ if !text.bytes().any(|byte| byte.is_ascii_digit()) => return,
            Self::Ip => &network::ip_addresses,
            Self::Iban => &accounts::ibans,
            Self::Card => &accounts::cards,
            Self::Ssn => &accounts::social_security_numbers,
            Self::Phone => &phone::phone_numbers,
            Self::Id => &ids::ids,
            Self::Postcode => &postcodes::postcodes,
        };
        find(&search::with_plain_hyphens(text), hits);
        hits.retain(|hit| !context.rules_out(self, hit));
        hits.sort_unstable_by_key(|hit| (hit.bytes.start, std::cmp::Reverse(hit.bytes.end), !hit.is_sure));
        let mut taken = 0;
        for hit in hits.iter_mut().filter(|hit| hit.is_sure) {
            hit.is_sure = hit.bytes.start >= taken;
            taken = if hit.is_sure { hit.bytes.end } else { taken };
        }
    }

    /// Such a build opens no table that has a recogniser, and attaches none.
    #[cfg(not(feature = "recognisers"))]
    pub(crate) fn find(self, _text: &str, _context: &Context, hits: &mut Vec<Hit>) {
        hits.clear();
    }

    /// Whether it goes by the words around a value. Such a one is given to a label only when that is asked for.
    pub(crate) fn reads_context(self) -> bool {
        matches!(self, Self::User | Self::Host | Self::Id | Self::Postcode)
    }

    /// Whether the tagger's guess is at all like a value of this kind.
    fn could_be(self, value: &str) -> bool {
        let digits = value.bytes().filter(u8::is_ascii_digit).count();
        match self {
            Self::Secret | Self::User | Self::Host | Self::Id | Self::Postcode => true,
            Self::Email => value.contains('@') || value.contains(" at "),
            Self::Url => value.trim_end_matches('.').contains(['.', '/']),
            Self::Ip => digits > 0 && value.contains(['.', ':']),
            Self::Mac => value.bytes().filter(u8::is_ascii_hexdigit).count() >= 12,
            Self::Iban => digits >= 6 && value.starts_with(char::is_alphabetic),
            Self::Card | Self::Ssn => digits >= 4,
            #[cfg(feature = "recognisers")]
            Self::Phone if phone::is_other_number(value) => false,
            Self::Phone => digits >= 3 && (digits <= 15 || value.contains(char::is_alphabetic)),
        }
    }
}

/// Drops the low-confidence tokens that have no digit, if their label is for a kind of number.
pub(crate) fn drop_unlike(recognisers: &[LabelRecogniser], text: &str, findings: &mut Findings) {
    let is_number =
        |one: &LabelRecogniser| matches!(one.recogniser, Recogniser::Card | Recogniser::Ssn | Recogniser::Phone);
    findings.retain_others(|token, _| {
        text[token.bytes()].contains(char::is_numeric)
            || !recognisers.iter().any(|one| one.label == token.label && is_number(one))
    });
}

/// Adds the hits of a table's recognisers in `text`, and the candidates that its keys give. A guess that is then nothing like its
/// label's values is no span.
pub(crate) fn find(
    recognisers: &[LabelRecogniser],
    text: &str,
    context: &Context,
    by_key: impl Iterator<Item = Candidate> + Clone,
    findings: &mut Findings,
    hits: &mut Vec<Hit>,
) {
    findings.extend(by_key.clone().filter(|one| one.finder == Finder::Key));
    for &recogniser in ALL.iter().rev() {
        for &LabelRecogniser { label, is_shared, .. } in recognisers.iter().filter(|one| one.recogniser == recogniser) {
            recogniser.find(text, context, hits);
            // A postcode is a part of an address, and does not take its place.
            let finder = if recogniser == Recogniser::Postcode { Finder::Cue } else { Finder::Recogniser };
            findings.extend(hits.drain(..).map(|Hit { bytes, is_sure, .. }| Candidate {
                span: RawSpan::new(bytes, label, if is_sure { 1.0 } else { NEAR_MISS_SCORE }),
                finder,
                is_span: is_sure && !is_shared,
            }));
        }
    }
    findings.extend(by_key.filter(|one| one.finder != Finder::Key));
    findings.resolve(text.as_bytes());
    findings.demote(|span| {
        let mut own = recognisers.iter().filter(|one| one.label == span.label && span.score < 1.0);
        own.any(|one| !text.get(span.bytes()).is_none_or(|value| one.recogniser.could_be(value)))
    });
}
