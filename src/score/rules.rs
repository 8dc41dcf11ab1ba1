//! The user's `always` and `never` rules, which are applied to the text itself after scoring and caching.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use crate::table::RuleTexts;
use crate::text::RawSpan;
use crate::{Error, ErrorKind, Result};

const MAX_RULES: usize = 1000;
/// Parsing takes some kilobytes for each class such as `\w`, before the limit on compiled size can apply.
const MAX_PATTERN_BYTES: usize = 64 << 10;
/// What one pattern may compile to, and what all of a table's may, in equal shares.
const MAX_COMPILED_BYTES: usize = 10 << 20;
const MAX_ALL_COMPILED_BYTES: usize = 256 << 20;

pub(crate) struct Rules {
    always: Vec<(u32, Regex)>,
    never: Vec<Regex>,
}

impl Rules {
    pub fn compile(texts: &RuleTexts, labels: &[String]) -> Result<Self> {
        let wrong = |cause: String| Error::new(ErrorKind::Options, cause);
        let count = texts.always.len() + texts.never.len();
        if count > MAX_RULES {
            return Err(wrong(format!("there are {count} rules, and the most is {MAX_RULES}")));
        }
        let compile = |pattern: &String| {
            if pattern.len() > MAX_PATTERN_BYTES {
                return Err(wrong(format!(
                    "a pattern has {} bytes, and the most is {MAX_PATTERN_BYTES}",
                    pattern.len()
                )));
            }
            let built =
                RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES.min(MAX_ALL_COMPILED_BYTES / count)).build();
            built.map_err(|cause| wrong(format!("the pattern {pattern:?} is not valid: {cause}")))
        };
        let always = texts.always.iter().map(|(label, pattern)| {
            let index = labels.iter().position(|other| other == label);
            Ok((
                index.ok_or_else(|| wrong(format!("a rule has the unknown label {label:?}")))? as u32,
                compile(pattern)?,
            ))
        });
        Ok(Self {
            always: always.collect::<Result<_>>()?,
            never: texts.never.iter().map(compile).collect::<Result<_>>()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.always.is_empty() && self.never.is_empty()
    }

    /// Rewrites `spans[first..]`, the spans of `text`. `scratch` is a buffer to reuse.
    pub fn apply(&self, text: &[u8], spans: &mut Vec<RawSpan>, first: usize, scratch: &mut Vec<RawSpan>) {
        for pattern in &self.never {
            // Only a span wholly inside a match goes: `127\.0\.0\.1` must not free 127.0.0.15 from redaction.
            let mut matches = values(pattern, text).peekable();
            scratch.clear();
            scratch.extend(spans.drain(first..).filter(|span| {
                while matches.next_if(|found| found.end < span.end as usize).is_some() {}
                matches.peek().is_none_or(|found| found.start > span.start as usize)
            }));
            spans.append(scratch);
        }
        // The first rule goes last, so that it wins.
        for (label, pattern) in self.always.iter().rev() {
            scratch.clear();
            scratch.extend(spans.drain(first..).rev());
            for Range { start, end } in values(pattern, text) {
                let forced = RawSpan { start: start as u32, end: end as u32, label: *label, score: 1.0 };
                // What a span of another label has outside the match stays covered, for redaction's sake.
                while let Some(span) = scratch.pop_if(|span| span.start < forced.end) {
                    if span.end <= forced.start {
                        spans.push(span);
                    } else if span.label != forced.label {
                        spans.extend(remainder(text, RawSpan { end: forced.start, ..span }));
                        scratch.extend(remainder(text, RawSpan { start: forced.end, ..span }));
                    }
                }
                spans.push(forced);
            }
            spans.extend(scratch.drain(..).rev());
        }
    }
}

/// What is left of a span, without the spaces and punctuation at its ends, if that is anything.
fn remainder(text: &[u8], span: RawSpan) -> Option<RawSpan> {
    let bytes = text.get(span.start as usize..span.end as usize)?;
    let counts = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let (first, last) = (bytes.iter().position(counts)?, bytes.iter().rposition(counts)?);
    Some(RawSpan { start: span.start + first as u32, end: span.start + last as u32 + 1, ..span })
}

/// Each match that is not empty; or its first group, if the pattern has groups and that one took part. A value that
/// would cut a character in two is passed over.
fn values<'a>(pattern: &'a Regex, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut groups = (pattern.captures_len() > 1).then(|| pattern.capture_locations());
    let is_boundary =
        |at: usize| at == 0 || text[at - 1].is_ascii() || text.get(at).is_none_or(|byte| byte >> 6 != 0b10);
    let values = pattern.find_iter(text).map(move |found| {
        let group =
            groups.as_mut().and_then(|groups| pattern.captures_read_at(groups, text, found.start()).and(groups.get(1)));
        group.map_or(found.range(), |(start, end)| start..end)
    });
    values.filter(move |value| !value.is_empty() && is_boundary(value.start) && is_boundary(value.end))
}
