//! Parsing of log lines by the patterns and key rules that `learn` induces. It comes before the tagger, which guesses
//! at whatever is left.

mod digits;
mod fragments;
mod grok;
pub(crate) mod hints;
mod keys;
mod kind;
mod limits;
mod normalise;
mod pattern;
mod search;
mod slot;
pub(crate) mod time;
mod trie;
mod variants;

use std::collections::BTreeSet;
use std::ops::Range;

pub(crate) use self::digits::mask_digits;
use self::fragments::Fragments;
use self::keys::{KeyScratch, Keys};
pub(crate) use self::kind::Kind;
pub(crate) use self::normalise::{Blanks, NormalisedLine};
pub(crate) use self::pattern::{KeyRule, KeyRules, MAX_PARTS, MAX_PIECES, Part, Pattern, Patterns, Shape, Slot};
use self::search::{Best, Search};
use self::trie::{NodeId, Then, Trie};
use crate::syntax::{parts, prefixes};
use crate::text::RawSpan;

/// How many values of a line may break their slots' kinds, a header's near miss counting as one.
const MAX_MISMATCHES: u8 = 2;
/// The score of a span that a pattern gives to a line that is not exact.
const INEXACT_SCORE: f32 = 0.9;
const FRAGMENT_SCORE: f32 = 0.8;
/// These stand around a value, and alone they are none.
const DELIMITERS: &[u8] = b"\"'`()[]{}<>";

/// A table's patterns, compiled.
pub(crate) struct Parser {
    pub patterns: Patterns,
    /// Whether lines that [`mask_digits`] makes equal are parsed alike.
    pub ignores_masked_digits: bool,
    trie: Trie,
    headers: NodeId,
    near_headers: NodeId,
    messages: NodeId,
    lines: NodeId,
    fragments: NodeId,
    keys: Keys,
    /// The words of all literals, in lower case.
    words: BTreeSet<Vec<u8>>,
}

/// How much of a line the patterns account for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Match {
    /// All of it, in one way only.
    Exact,
    /// All of it, but with a value of another kind, a near miss of a header, or a pattern that is not trusted.
    Loose,
    /// Some of it or none. The tagger guesses at the rest.
    #[default]
    Partial,
}

/// What the patterns make of a line, in buffers that are reused. Offsets are the normalised line's.
#[derive(Default)]
pub(crate) struct Parse {
    pub spans: Vec<RawSpan>,
    /// The byte from which the spans are those of key rules.
    pub keys_start: u32,
    /// For a partial match, what fragments add.
    pub fragment_spans: Vec<RawSpan>,
    /// Where the line's header ends, or 0.
    pub message_start: usize,
    /// The places of the header and of the message or whole-line pattern in their lists, for a match of the whole line.
    pub patterns: [Option<u32>; 2],
    /// For a partial match, the stretches that need no guess, sorted.
    settled: Vec<Range<u32>>,
    line: NormalisedLine,
    search: Search,
    keys: KeyScratch,
    fragments: Fragments,
    fragment_search: Search,
}

impl Parse {
    /// The normalised line, which is what the tagger sees too.
    pub fn text(&self) -> &[u8] {
        self.line.bytes()
    }

    /// Whether two readings of the whole line were as good as each other, and disagree.
    pub fn is_ambiguous(&self) -> bool {
        self.search.whole.rank.is_some() && self.search.whole.is_ambiguous
    }

    /// What is left in [`Self::text`] of these bytes of the original line.
    pub fn locate(&self, original: Range<usize>) -> Range<usize> {
        self.line.locate(original)
    }

    /// Where a span of [`Self::text`] lies in the original line.
    #[inline]
    pub fn original(&self, span: RawSpan) -> RawSpan {
        let Range { start, end } = self.line.original(span.start..span.end);
        RawSpan { start, end, ..span }
    }
}

impl Parser {
    pub fn new(patterns: Patterns) -> Self {
        let (mut trie, of_keys) = (Trie::default(), patterns.keys.examples_of_marked());
        let (messages, lines) = (trie.add(&patterns.messages, Then::End), trie.add(&patterns.lines, Then::End));
        for (leaf, pattern) in trie.leaves.iter_mut().zip(patterns.messages.iter().chain(&patterns.lines)) {
            let is_in_all =
                |key: &usize| pattern.examples.iter().all(|example| of_keys[*key].binary_search(example).is_ok());
            leaf.keys.extend(
                (0..of_keys.len()).filter(|key| pattern.then_keys && !of_keys[*key].is_empty() && is_in_all(key)),
            );
        }
        Self {
            headers: trie.add(&patterns.headers, Then::Message),
            near_headers: trie.add(&variants::of(&patterns.headers), Then::Message),
            messages,
            lines,
            fragments: trie.add(&patterns.fragments, Then::Anything),
            keys: Keys::new(&patterns.keys, &patterns.labels, &mut trie),
            words: patterns.words(),
            ignores_masked_digits: patterns.ignores_masked_digits(),
            trie,
            patterns,
        }
    }

    /// Whether the patterns' literal text has `word`, in any case.
    fn has_word(&self, word: &[u8]) -> bool {
        self.words.contains(&word.to_ascii_lowercase())
    }

    /// Takes time linear in the line, however many patterns there are.
    #[inline]
    pub fn parse(&self, line: &[u8], parse: &mut Parse) -> Match {
        // A slot for a word could take a priority that the examples lack.
        if line.starts_with(b"<")
            && self.patterns.unseen.prefixes
            && self.parse_from(line, prefixes::prefix_len(line), parse) == Match::Exact
        {
            return Match::Exact;
        }
        let mut outcome = self.parse_from(line, 0, parse);
        if outcome != Match::Exact
            && let prefix @ 1.. = prefixes::prefix_len(line)
        {
            let (before, had_header) = (outcome, parse.message_start > 0);
            outcome = self.parse_from(line, prefix, parse);
            let is_better = match (outcome, before) {
                (Match::Exact, _) | (Match::Loose, Match::Partial) => true,
                (Match::Partial, Match::Partial) => parse.message_start > 0 && !had_header,
                _ => false,
            };
            outcome = if is_better { outcome } else { self.parse_from(line, 0, parse) };
        }
        outcome
    }

    /// Finds only where the header ends, in the line without any prefix.
    #[inline]
    pub fn find_header(&self, line: &[u8], parse: &mut Parse) -> Option<usize> {
        parse.line.set_from(line, prefixes::prefix_len(line), self.patterns.blanks());
        let Parse { line, search, .. } = parse;
        search.begin(line.bytes().len(), 0);
        search.stops_at_header = true;
        search.from(self.headers, 0, 0);
        search.run(&self.trie, self.messages, line.bytes(), &mut |_, _, _| None);
        let whole = &search.whole;
        (whole.rank.is_some() && whole.is_exact).then_some(whole.message_start as usize)
    }

    #[inline]
    fn parse_from(&self, line: &[u8], start: usize, parse: &mut Parse) -> Match {
        parse.line.set_from(line, start, self.patterns.blanks());
        (parse.message_start, parse.patterns) = (0, [None; 2]);
        parse.spans.clear();
        parse.fragment_spans.clear();
        parse.settled.clear();
        if parse.line.bytes().is_empty() {
            return Match::Exact;
        }
        self.search(parse, 0);
        if parse.search.whole.rank.is_none() {
            self.search(parse, MAX_MISMATCHES);
        }
        let Search { whole, partial, .. } = &mut parse.search;
        let literal = |best: &Best| best.rank.map(|rank| rank.literal);
        let is_whole = whole.rank.is_some() && literal(whole) >= literal(partial);
        let (mut outcome, best) = match is_whole {
            true if whole.is_exact => (Match::Exact, whole),
            true if !whole.is_ambiguous => (Match::Loose, whole),
            true => (Match::Partial, whole),
            false => (Match::Partial, partial),
        };
        if best.rank.is_some() {
            std::mem::swap(&mut parse.spans, &mut best.spans);
            parse.message_start = best.message_start as usize;
        }
        if is_whole {
            parse.keys_start = best.keys_start;
            parse.patterns = best.leaves.map(|leaf| Some(self.trie.leaves[leaf? as usize].index));
        }
        let mut read = if best.rank.is_some() && !best.is_ambiguous { best.end } else { 0 };
        if outcome == Match::Exact && !best.free_text.is_empty() {
            (outcome, read) = (self.judge_free_text(parse), parse.message_start as u32);
            parse.spans.retain(|span| outcome != Match::Partial || span.end <= read);
        }
        let Patterns { keep_tabs, unseen, .. } = &self.patterns;
        if outcome == Match::Exact
            && unseen.tab_runs
            && !keep_tabs
            && !parse.line.is_whole()
            && limits::has_tab_run(line)
        {
            outcome = Match::Loose;
        }
        if outcome == Match::Partial {
            self.settle(parse, read);
        }
        if outcome != Match::Exact {
            for span in &mut parse.spans {
                span.score = INEXACT_SCORE;
                self.trim_name(span, parse.line.bytes());
            }
        }
        outcome
    }

    /// A name of several words, where the examples have one, starts after any word that the patterns have as text:
    /// in `invalid user ana` it is `ana`.
    fn trim_name(&self, span: &mut RawSpan, text: &[u8]) {
        if !matches!(self.patterns.labels[span.label as usize].kinds[..], [Kind::Letters | Kind::Name]) {
            return;
        }
        let (value, mut word_start) = (span.start as usize..span.end as usize, span.start as usize);
        for blank in memchr::memchr_iter(b' ', &text[value.clone()]).map(|at| value.start + at) {
            if self.has_word(&text[word_start..blank]) {
                span.start = blank as u32 + 1;
            }
            word_start = blank + 1;
        }
    }

    fn search(&self, parse: &mut Parse, mismatches: u8) {
        let Parse { line, search, keys, .. } = parse;
        // A header that the search before has matched beyond doubt is not read in any other way.
        let (text, doubts_header) = (line.bytes(), mismatches > 0 && !search.has_met_sure_header);
        search.begin(text.len(), mismatches);
        if doubts_header {
            search.from(self.near_headers, 0, 1);
        }
        if !self.patterns.lines.is_empty() {
            search.from(self.lines, 0, 0);
        }
        if doubts_header {
            search.from(self.headers, 0, 0)
        } else {
            search.strictly_from(self.headers)
        }
        search.run(&self.trie, self.messages, text, &mut |at, leaf, spans| {
            let coverage = self.keys.read(&self.trie, text, at, keys, spans, None);
            let may_be_renamed = coverage.has_new_key && !leaf.keys.iter().all(|&key| keys.has_met(key));
            coverage.is_whole.then_some((coverage.known_bytes, coverage.is_exact && !may_be_renamed))
        });
    }

    /// Notes what needs no guess: the first `read` bytes, the spans, and the pairs after them that key rules know.
    fn settle(&self, parse: &mut Parse, read: u32) {
        let Parse { line, keys, spans, settled, keys_start, message_start, .. } = parse;
        settled.push(0..read);
        settled.extend(spans.iter().filter(|span| span.start >= read).map(|span| span.start..span.end));
        let rest = settled.last().map_or(0, |last| last.end as usize);
        *keys_start = rest as u32;
        // Only a scan of the whole message knows which objects and quotes are open.
        self.keys.read(&self.trie, line.bytes(), rest.min(*message_start), keys, spans, Some((rest, settled)));
    }

    fn admits(&self, text: &[u8], span: &RawSpan) -> bool {
        self.patterns.labels[span.label as usize].admits(&text[span.bytes()])
    }

    /// Looks for fragments in what a partial match has left.
    pub fn find_fragments(&self, parse: &mut Parse) {
        let Parse { line, fragment_spans, settled, fragments, fragment_search, .. } = parse;
        let (text, from) = (line.bytes(), settled.first().map_or(0, |first| first.end as usize));
        let found = fragments.find((&self.trie, self.fragments), text, from, settled, fragment_search);
        fragment_spans
            .extend(found.filter(|span| self.admits(text, span)).map(|span| RawSpan { score: FRAGMENT_SCORE, ..span }));
        fragments.shrink();
        settled.extend(fragment_spans.iter().map(|span| span.start..span.end));
        settled.retain(|range| !range.is_empty());
        settled.sort_unstable_by_key(|range| range.start);
    }

    /// Whether the tagger's `guess` may be a span: it lies in what patterns and fragments have not read, and is of its
    /// label's kind. `None` if they have read all of it, or it is no value at all.
    pub fn allows(&self, parse: &Parse, guess: &RawSpan) -> Option<bool> {
        let (text, settled) = (parse.text(), &parse.settled);
        let next = settled.get(settled.partition_point(|range| range.end <= guess.start));
        let is_read = next.is_some_and(|next| next.start <= guess.start && guess.end <= next.end);
        (!is_read && text[guess.bytes()].iter().any(|byte| !DELIMITERS.contains(byte)))
            .then(|| next.is_none_or(|next| next.start >= guess.end) && self.admits(text, guess))
    }

    /// Hands `visit` every match of every fragment in the normalised `text`: the fragment's place, and its spans.
    pub fn each_fragment(&self, text: &[u8], visit: &mut dyn FnMut(usize, &[RawSpan])) {
        let mut search = Search::default();
        search.all = Some(Vec::new());
        Fragments::default().find((&self.trie, self.fragments), text, 0, &[], &mut search).for_each(drop);
        let matches = search.all.iter().flatten().filter(|(_, spans)| spans.iter().all(|span| self.admits(text, span)));
        matches.for_each(|(fragment, spans)| visit(*fragment as usize, spans));
    }

    /// The parts of a line as it came, by what the examples showed of their pairs.
    pub fn parts_of(&self, line: &[u8], keyed: parts::Keyed) -> Vec<parts::Part> {
        self.keys.parts_of(line, keyed)
    }

    /// The place in [`Patterns::identified`] of the pattern that says what kind of line has been matched whole. That is the
    /// message's, unless the header is all of the line.
    #[inline]
    pub fn kind_of(&self, parse: &Parse) -> u32 {
        let Patterns { headers, messages, .. } = &self.patterns;
        let is_empty = |message: &Pattern| message.parts.is_empty() && !message.then_keys;
        match parse.patterns {
            [Some(header), Some(message)] if is_empty(&messages[message as usize]) => 1 + header,
            [Some(_), Some(message)] => 1 + headers.len() as u32 + message,
            [None, Some(line)] => 1 + (headers.len() + messages.len()) as u32 + line,
            _ => 0,
        }
    }

    /// Whether `line` begins as the examples do: with a header, or with the start of a pattern.
    pub fn starts_event(&self, line: &[u8], parse: &mut Parse) -> bool {
        if line.first().is_none_or(u8::is_ascii_whitespace) {
            return false;
        }
        let outcome = self.parse(line, parse);
        outcome != Match::Partial || parse.search.whole.rank.is_some() || parse.search.partial.rank.is_some()
    }
}
