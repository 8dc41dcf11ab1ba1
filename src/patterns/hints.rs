//! What a table's examples say about guesses in the lines that its patterns do not match.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::text::RawSpan;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hints {
    /// The cues for a user's name, in lower case, after which the examples mostly leave it unmarked.
    pub ignored_cues: BTreeSet<String>,
    pub partners: Vec<Partner>,
}

/// A number that has one label wherever it is joined to a value of another, as a port is to its address.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Partner {
    /// The other value's label, and the punctuation between the two.
    pub after: u32,
    pub joint: u8,
    pub label: u32,
}

/// The punctuation at byte `at` of `text`, and the length of the whole number that it joins to what stands before.
pub(crate) fn joined_number(text: &[u8], at: usize) -> Option<(u8, usize)> {
    let (&joint, rest) = text[at..].split_first().filter(|(joint, _)| b":/#([".contains(joint))?;
    let len = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let goes_on = matches!(rest[len..], [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'.', b'0'..=b'9', ..]);
    (len > 0 && !goes_on).then_some((joint, len))
}

impl Hints {
    /// The partner of `span` in `text`, which is as sure as that is.
    pub fn partner_of(&self, span: &RawSpan, text: &[u8]) -> Option<RawSpan> {
        let (joint, len) = joined_number(text, span.end as usize)?;
        let partner = self.partners.iter().find(|partner| (partner.after, partner.joint) == (span.label, joint))?;
        Some(RawSpan { start: span.end + 1, end: span.end + 1 + len as u32, label: partner.label, ..*span })
    }
}
