//! Recognisers: code that finds the values that have a syntax or a checksum, with no example.
//!
//! A recogniser is sure of a value that passes its checks, which becomes a span. A near miss, such as a card number with
//! a wrong digit, is for redaction alone.

#[cfg(feature = "recognisers")]
mod accounts;
#[cfg(feature = "recognisers")]
mod network;
#[cfg(feature = "recognisers")]
mod phone;
#[cfg(feature = "recognisers")]
mod search;
#[cfg(feature = "recognisers")]
mod secrets;
#[cfg(all(test, feature = "recognisers"))]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Recogniser;
use crate::find::{Candidate, Finder, Findings};
use crate::text::RawSpan;

/// All of them. Where two find the same text, the earlier one wins.
pub(crate) const ALL: [Recogniser; 9] = {
    use Recogniser::*;
    [Secret, Email, Url, Iban, Card, Ip, Mac, Ssn, Phone]
};

pub(crate) const MISSING: &str = "this build of fsner has no recognisers; build it with the feature `recognisers`";

/// The score of a near miss.
const NEAR_MISS_SCORE: f32 = 0.3;

/// A value that a recogniser found.
pub(crate) struct Hit {
    pub bytes: Range<usize>,
    pub is_sure: bool,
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
    pub(crate) fn find(self, text: &str, hits: &mut Vec<Hit>) {
        hits.clear();
        let find = match self {
            Self::Email => network::emails,
            Self::Url => network::urls,
            Self::Secret => secrets::secrets,
            _ if !text.bytes().any(|byte| byte.is_ascii_digit()) => return,
            Self::Ip => network::ip_addresses,
            Self::Mac => network::mac_addresses,
            Self::Iban => accounts::ibans,
            Self::Card => accounts::cards,
            Self::Ssn => accounts::social_security_numbers,
            Self::Phone => phone::phone_numbers,
        };
        find(text, hits);
        hits.sort_unstable_by_key(|hit| (hit.bytes.start, std::cmp::Reverse(hit.bytes.end), !hit.is_sure));
        let mut taken = 0;
        for hit in hits.iter_mut().filter(|hit| hit.is_sure) {
            hit.is_sure = hit.bytes.start >= taken;
            taken = if hit.is_sure { hit.bytes.end } else { taken };
        }
    }

    /// Such a build opens no table that has a recogniser, and attaches none.
    #[cfg(not(feature = "recognisers"))]
    pub(crate) fn find(self, _text: &str, hits: &mut Vec<Hit>) {
        hits.clear();
    }

    /// Whether the tagger's guess is at all like a value of this kind.
    fn could_be(self, value: &str) -> bool {
        let digits = value.bytes().filter(u8::is_ascii_digit).count();
        match self {
            Self::Secret => true,
            Self::Email => value.contains('@') || value.contains(" at "),
            Self::Url => value.trim_end_matches('.').contains(['.', '/']),
            Self::Ip => digits > 0 && value.contains(['.', ':']),
            Self::Mac => value.bytes().filter(u8::is_ascii_hexdigit).count() >= 12,
            Self::Iban => digits >= 6 && value.starts_with(char::is_alphabetic),
            Self::Card | Self::Ssn => digits >= 4,
            #[cfg(feature = "recognisers")]
            Self::Phone if phone::is_other_number(value) => false,
            Self::Phone => digits >= 3,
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

/// Adds the hits of a table's recognisers in `text`. A guess that is then nothing like its label's values is no span.
pub(crate) fn find(recognisers: &[LabelRecogniser], text: &str, findings: &mut Findings, hits: &mut Vec<Hit>) {
    for recogniser in ALL.iter().rev() {
        for &LabelRecogniser { label, is_shared, .. } in recognisers.iter().filter(|one| one.recogniser == *recogniser)
        {
            recogniser.find(text, hits);
            findings.extend(hits.drain(..).map(|Hit { bytes, is_sure }| Candidate {
                span: RawSpan::new(bytes, label, if is_sure { 1.0 } else { NEAR_MISS_SCORE }),
                finder: Finder::Recogniser,
                is_span: is_sure && !is_shared,
            }));
        }
    }
    findings.resolve(text.as_bytes());
    findings.demote(|span| {
        let mut own = recognisers.iter().filter(|one| one.label == span.label && span.score < 1.0);
        own.any(|one| !text.get(span.bytes()).is_none_or(|value| one.recogniser.could_be(value)))
    });
}
