//! The user's `always` and `never` rules, which are applied to the text itself after scoring and caching.

mod prefilter;

use std::ops::Range;

use regex_automata::meta::{Config, Regex};
use regex_automata::util::iter::Searcher;
use regex_automata::util::syntax;
use regex_automata::{Input, Match};
use serde::{Deserialize, Serialize};

use self::prefilter::{Candidates, Prefilter};
use crate::find::{Candidate, Finder, Findings};
use crate::text::{RawSpan, is_inside_char};
use crate::{Error, ErrorKind, Result};

const MAX_RULES: usize = 1000;
/// Parsing takes some kilobytes for each class such as `\w`, before the limit on compiled size can apply.
const MAX_PATTERN_BYTES: usize = 64 << 10;
/// What one pattern may compile to, and what all of a table's may, in equal shares.
const MAX_COMPILED_BYTES: usize = 10 << 20;
const MAX_ALL_COMPILED_BYTES: usize = 256 << 20;
/// Once the rules take this much, the others do without the faster engines, which more than double their size.
const FAST_ENGINE_BYTES: usize = 16 << 20;
/// With so few rules, each is searched for alone.
const MAX_UNFILTERED: usize = 8;

/// Regular expressions that overrule the rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RuleTexts {
    /// Labels and patterns.
    pub always: Vec<(String, String)>,
    pub never: Vec<String>,
}

struct Rule {
    /// `None` for a `never` rule.
    label: Option<u32>,
    regex: Regex,
    is_fast: bool,
}

pub(crate) struct Rules {
    /// In the order in which they are applied: `never` rules, then `always` rules from the last, so that the first wins.
    rules: Vec<Rule>,
    prefilter: Option<Prefilter>,
}

/// One thread's buffers, for one table's rules.
#[derive(Default)]
pub(crate) struct RuleSearch {
    candidates: Candidates,
    values: Vec<Range<usize>>,
}

impl Rules {
    pub fn compile(texts: &RuleTexts, labels: &[String]) -> Result<Self> {
        let wrong = |cause: String| Error::new(ErrorKind::Options, cause);
        let count = texts.always.len() + texts.never.len();
        if count > MAX_RULES {
            return Err(wrong(format!("there are {count} rules, and the most is {MAX_RULES}")));
        }
        let (mut rules, mut relaxed, mut bytes) = (Vec::new(), Vec::new(), 0);
        let always = texts.always.iter().rev().map(|(label, pattern)| (Some(label), pattern));
        for (label, pattern) in texts.never.iter().map(|pattern| (None, pattern)).chain(always) {
            let index = |label: &String| {
                let index = (0..).zip(labels).find(|(_, other)| *other == label).map(|(index, _)| index);
                index.ok_or_else(|| wrong(format!("a rule has the unknown label {label:?}")))
            };
            if pattern.len() > MAX_PATTERN_BYTES {
                let bytes = pattern.len();
                return Err(wrong(format!("a pattern has {bytes} bytes, and the most is {MAX_PATTERN_BYTES}")));
            }
            let invalid = |cause: String| wrong(format!("the pattern {pattern:?} is not valid: {cause}"));
            let parsed = syntax::parse_with(pattern, &syntax::Config::new().utf8(false));
            let parsed = parsed.map_err(|cause| invalid(cause.to_string()))?;
            let (limit, is_fast) = (MAX_COMPILED_BYTES.min(MAX_ALL_COMPILED_BYTES / count), bytes < FAST_ENGINE_BYTES);
            let config = Config::new().utf8_empty(false).nfa_size_limit(Some(limit));
            let config = config.hybrid(is_fast).onepass(is_fast).backtrack(is_fast).dfa(is_fast);
            let regex =
                Regex::builder().configure(config).build_from_hir(&parsed).map_err(|cause| {
                    invalid(cause.size_limit().map_or(cause.to_string(), |limit| {
                        format!("compiled, it exceeds the size limit of {limit} bytes")
                    }))
                })?;
            bytes += regex.memory_usage();
            relaxed.extend((count > MAX_UNFILTERED).then(|| prefilter::relax(&parsed)));
            rules.push(Rule { label: label.map(index).transpose()?, regex, is_fast });
        }
        Ok(Self { rules, prefilter: Prefilter::new(&relaxed) })
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// What the `never` rules match in `text`, in no order.
    pub fn freed(&self, text: &[u8]) -> Vec<Range<usize>> {
        let (mut all, mut values) = (Vec::new(), Vec::new());
        for rule in self.rules.iter().filter(|rule| rule.label.is_none()) {
            rule.find(text, &mut values);
            all.append(&mut values);
        }
        all
    }

    /// Drops the candidates that `never` rules free in `text`, and adds those of `always` rules.
    pub fn apply(&self, text: &[u8], findings: &mut Findings, search: &mut RuleSearch) {
        let RuleSearch { candidates, values } = search;
        for rule in candidates.find(self.prefilter.as_ref(), self.rules.len(), text).map(|rule| &self.rules[rule]) {
            rule.find(text, values);
            match rule.label {
                Some(label) => findings.extend(
                    values.drain(..).map(|value| Candidate::proposed(RawSpan::new(value, label, 1.0), Finder::Rule)),
                ),
                // Only a span wholly inside a match goes: `127\.0\.0\.1` must not free 127.0.0.15 from redaction.
                None => findings.retain(|span| {
                    let next = values.get(values.partition_point(|value| value.end < span.end as usize));
                    next.is_none_or(|value| value.start > span.start as usize)
                }),
            }
        }
        findings.resolve(text);
    }
}

impl Rule {
    /// Fills `values` with each match that is not empty; or its first group, if the pattern has groups and that one took
    /// part. A value that would cut a character in two is passed over.
    fn find(&self, text: &[u8], values: &mut Vec<Range<usize>>) {
        values.clear();
        // The regular expression would keep a cache for each thread, as large as itself.
        let mut cache = (!self.is_fast).then(|| self.regex.create_cache());
        let (mut searcher, mut slots) = (Searcher::new(Input::new(text)), [None; 4]);
        let slots = &mut slots[..if self.regex.captures_len() > 1 { 4 } else { 2 }];
        while let Some(found) = searcher.advance(|input| {
            slots.fill(None);
            let pattern = match &mut cache {
                Some(cache) => self.regex.search_slots_with(cache, input, slots),
                None => self.regex.search_slots(input, slots),
            };
            Ok(pattern.and_then(|pattern| Some(Match::new(pattern, slots[0]?.get()..slots[1]?.get()))))
        }) {
            let value = if let [_, _, Some(start), Some(end)] = slots { start.get()..end.get() } else { found.range() };
            if !value.is_empty() && !is_inside_char(text, value.start) && !is_inside_char(text, value.end) {
                values.push(value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_of_rules_finds_what_each_would_alone() {
        let pieces = r"a b é \d \w+ \b (?i:k) [^a] .{2} (b|é\d) ^ $ \s* (?-u:\xFF) x{2,3} \pL?";
        let (pieces, mut rng) = (Vec::from_iter(pieces.split(' ')), fastrand::Rng::with_seed(2));
        let parts: [&[u8]; 9] =
            [b"a", b"b", "é".as_bytes(), b"7", "٣".as_bytes(), "K".as_bytes(), b" ", b"xx", b"\xFF"];
        let mut found = 0;
        for _ in 0..12 {
            let mut pattern = || String::from_iter((0..rng.usize(2..5)).map(|_| pieces[rng.usize(..pieces.len())]));
            let always = Vec::from_iter((0..12).map(|_| ("x".to_owned(), pattern())));
            let alone = Vec::from_iter(always.iter().rev().map(|rule| regex::bytes::Regex::new(&rule.1).unwrap()));
            let mut rules = Rules::compile(&RuleTexts { always, never: Vec::new() }, &["x".into()]).unwrap();
            rules.rules.iter_mut().step_by(2).for_each(|rule| rule.is_fast = false);
            let RuleSearch { mut candidates, mut values } = RuleSearch::default();
            for _ in 0..200 {
                let text = Vec::from_iter((0..rng.usize(..8)).flat_map(|_| parts[rng.usize(..parts.len())].to_vec()));
                let passed = Vec::from_iter(candidates.find(rules.prefilter.as_ref(), 12, &text));
                for (number, (rule, alone)) in rules.rules.iter().zip(&alone).enumerate() {
                    let expected = alone.captures_iter(&text).map(|all| all.get(1).unwrap_or(all.get_match()).range());
                    rule.find(&text, &mut values);
                    assert_eq!(values, Vec::from_iter(expected.filter(|value| !value.is_empty())), "{alone} {text:?}");
                    assert!(values.is_empty() || passed.contains(&number), "{alone} {text:?}");
                    found += values.len();
                }
            }
        }
        assert!(found > 500, "{found}");
    }
}
