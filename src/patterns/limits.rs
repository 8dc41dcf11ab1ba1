//! What a line must not hold if it is to be exact, though a pattern matches it: what would be lost in its free text, or
//! shift its columns, unless the examples have it too.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::time::Timestamp;
use super::{Kind, Match, Parse, Parser, Part, Pattern, Patterns};
use crate::syntax::pairs::key_at;
use crate::syntax::prefixes::prefix_len;
use crate::text::lines_of;

/// A second header is looked for so many bytes before a time of day, and before so many of those.
const HEADER_LEAD: usize = 40;
const HEADER_TRIALS: usize = 4;

/// What free text may hold beside words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contents {
    pairs: bool,
    quotes: bool,
    addresses: bool,
}

/// What none of a table's examples has.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Unseen {
    /// A transport's prefix.
    pub prefixes: bool,
    /// Two tabs in a row. In a line, they then stand around an empty cell, and are no padding.
    pub tab_runs: bool,
    /// Another header inside the message, as when two lines are glued together.
    pub second_headers: bool,
}

impl Contents {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// These, less what `text` holds.
    fn without(mut self, text: &[u8]) -> Self {
        if memchr::memchr3(b'=', b'"', b'.', text).is_none() {
            return self;
        }
        for word in text.split(|byte| b" \t\n([{,;".contains(byte)) {
            self.pairs &= !key_at(word, 0).is_some_and(|(_, sign)| word[sign] == b'=' || word[0] == b'"');
            self.quotes &= !word.starts_with(b"\"");
        }
        let mut numbers = text.split(|byte| !byte.is_ascii_digit() && *byte != b'.');
        self.addresses &=
            !numbers.any(|run| run.len() > 6 && Kind::Address.holds(run.strip_suffix(b".").unwrap_or(run)));
        self
    }
}

/// The name in the last field of a header that begins with one: `sshd` in `Apr 11 06:14:52 gate sshd[811]:`.
fn program_of(header: &[u8]) -> &[u8] {
    let field =
        header.rsplit(|&byte| byte == b' ').find(|field| field.iter().any(u8::is_ascii_alphabetic)).unwrap_or_default();
    let mut names = field.split(|byte| !byte.is_ascii_alphabetic() && !b"./_-".contains(byte));
    names.find(|name| name.iter().any(u8::is_ascii_alphabetic)).unwrap_or_default()
}

pub(super) fn has_tab_run(line: &[u8]) -> bool {
    memchr::memchr_iter(b'\t', line).any(|at| line.get(at + 1) == Some(&b'\t'))
}

impl Parse {
    fn free_text(&self) -> impl Iterator<Item = &[u8]> {
        self.search.whole.free_text.iter().map(|Range { start, end }| &self.text()[*start as usize..*end as usize])
    }
}

impl Parser {
    /// The pattern of the message, or of the whole line, that has matched.
    fn rest_of(&self, parse: &Parse) -> Option<&Pattern> {
        let [header, rest] = parse.patterns;
        Some(&(if header.is_some() { &self.patterns.messages } else { &self.patterns.lines })[rest? as usize])
    }

    /// What is left of an exact match that has free text.
    pub(super) fn judge_free_text(&self, parse: &mut Parse) -> Match {
        let Some(pattern) = self.rest_of(parse) else { return Match::Exact };
        let program = || str::from_utf8(program_of(&parse.text()[..parse.message_start])).unwrap_or_default();
        if pattern.programs.as_ref().is_some_and(|programs| !programs.contains(program())) {
            return Match::Partial;
        }
        let mut times =
            parse.spans.iter().filter(|span| self.patterns.labels[span.label as usize].kinds == [Kind::Time]);
        let is_time = |value: &[u8]| Kind::Time.holds(value) || Timestamp::parse(value).is_some();
        let is_whole = parse.free_text().fold(pattern.refuses, Contents::without) == pattern.refuses
            && times.all(|span| is_time(&parse.text()[span.bytes()]))
            && !(self.patterns.unseen.second_headers && self.has_second_header(parse));
        if is_whole { Match::Exact } else { Match::Loose }
    }

    fn has_second_header(&self, Parse { line, search, fragment_search, .. }: &mut Parse) -> bool {
        let text = line.bytes();
        let is_clock = |&colon: &usize| {
            matches!(text[colon - 1..], [b'0'..=b'9', _, b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9', ..])
        };
        let colons = search.whole.free_text.iter().filter(|bytes| bytes.start > 0).flat_map(|bytes| {
            let start = bytes.start as usize;
            memchr::memchr_iter(b':', &text[start..bytes.end as usize]).map(move |at| (start, start + at))
        });
        let mut clocks = colons.filter(|(_, colon)| is_clock(colon)).take(HEADER_TRIALS);
        clocks.any(|(first, colon)| {
            fragment_search.begin(text.len(), 0);
            for start in first.max(colon.saturating_sub(HEADER_LEAD))..colon {
                [self.headers, self.lines].into_iter().for_each(|root| fragment_search.from(root, start, 0));
            }
            fragment_search.run(&self.trie, self.messages, text, &mut |_, _, _| None);
            fragment_search.has_met_header || fragment_search.whole.rank.is_some()
        })
    }
}

impl Patterns {
    /// The same patterns, which no longer call a line exact if it holds what none of the `examples` does.
    pub fn limited_to<'a>(self, examples: impl Iterator<Item = &'a str>) -> Self {
        let has_events = self.events;
        let (parser, mut parse) = (Parser::new(self), Parse::default());
        let mut unseen = Unseen { prefixes: true, tab_runs: true, second_headers: true };
        let all = Contents { pairs: true, quotes: true, addresses: parser.patterns.has_addresses() };
        // For each whole line's pattern and each message's: what is refused, the programs, and the messages.
        let mut seen = [&parser.patterns.lines, &parser.patterns.messages]
            .map(|list| vec![(all, BTreeSet::new(), BTreeSet::new()); list.len()]);
        for example in examples.map(str::as_bytes) {
            for line in lines_of(example).map(|line| &example[line]).chain(has_events.then_some(example)) {
                unseen.prefixes &= prefix_len(line) == 0;
                unseen.tab_runs &= !has_tab_run(line);
                parser.parse(line, &mut parse);
                let [header, Some(rest)] = parse.patterns else { continue };
                unseen.second_headers &= !parser.has_second_header(&mut parse);
                let (refuses, programs, messages) = &mut seen[usize::from(header.is_some())][rest as usize];
                let (header, message) = parse.text().split_at(parse.message_start);
                *refuses = parse.free_text().fold(*refuses, Contents::without);
                programs.insert(String::from_utf8_lossy(program_of(header)).into_owned());
                messages.extend((messages.len() < 2).then(|| String::from_utf8_lossy(message).into_owned()));
            }
        }
        let mut patterns = Self { unseen, ..parser.patterns };
        let has_values = |pattern: &Pattern| pattern.then_keys || pattern.slots().any(|slot| slot.label.is_some());
        let marks_messages = patterns.messages.iter().any(|message| has_values(message) && !message.is_free_text());
        let [of_lines, of_messages] = seen;
        patterns.lines.iter_mut().zip(of_lines).for_each(|(pattern, (refuses, ..))| pattern.refuses = refuses);
        for (pattern, (refuses, programs, mut messages)) in patterns.messages.iter_mut().zip(of_messages) {
            pattern.refuses = refuses;
            if pattern.is_free_text() && marks_messages {
                pattern.programs = Some(programs);
            }
            // Where only headers are marked, nothing in a message is wanted, however it is written.
            if pattern.is_free_text() && !has_values(pattern) && !marks_messages {
                pattern.refuses = Contents { addresses: refuses.addresses, ..Contents::default() };
            }
            // What is the same in every example is no wildcard.
            if pattern.is_free_text() && !has_values(pattern) && messages.len() == 1 {
                pattern.parts = Vec::from_iter(messages.pop_first().filter(|text| !text.is_empty()).map(Part::Literal));
            }
        }
        patterns
    }

    /// Whether the user wants addresses, so that one in free text would be missed.
    fn has_addresses(&self) -> bool {
        self.labels.iter().any(|shape| shape.kinds == [Kind::Address])
    }
}
