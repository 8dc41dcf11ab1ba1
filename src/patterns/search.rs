//! The search of a trie for every reading of a line, and the choice of the best.
//!
//! The search is depth-first, and is given a budget in proportion to the line's length. An ordinary line uses a small
//! part of it. One that exhausts it can be read in too many ways to be called exact.

use std::ops::Range;

use super::Kind;
use super::slot::Reading;
use super::trie::{Leaf, NodeId, Then, Trie};
use crate::text::RawSpan;

const BUDGET_PER_BYTE: usize = 64;
const BUDGET_PER_LINE: usize = 16_384;
/// What a step costs of the budget, beside the bytes that it looks at.
const STEP_COST: usize = 8;

/// How good a reading is. The fields count in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// Bytes of literal text.
    pub literal: u32,
    /// How many more values could break their slots' kinds.
    pub mismatches_left: u8,
    /// Slots that took a value by its form.
    pub typed: u16,
}

/// The best readings found so far, which share a rank.
#[derive(Default)]
pub(super) struct Best {
    pub rank: Option<Rank>,
    /// The spans on which they all agree.
    pub spans: Vec<RawSpan>,
    pub is_exact: bool,
    pub is_ambiguous: bool,
    /// The leaves of the header and of the rest.
    pub leaves: [Option<u32>; 2],
    /// Where the header ends, and how far the line has been read.
    pub message_start: u32,
    pub end: u32,
    /// Where the pattern ends, and key rules take over.
    pub keys_start: u32,
    pub free_text: Vec<Range<u32>>,
}

#[derive(Clone, Copy)]
struct Capture {
    start: u32,
    end: u32,
    /// The node after the slot.
    node: NodeId,
}

#[derive(Clone, Copy)]
struct State {
    node: NodeId,
    at: u32,
    rank: Rank,
    /// The captures before this state's own, and how many of all have more than a blank after them.
    depth: u16,
    confirmed: u16,
    capture: Option<Capture>,
    /// The header's leaf and end.
    header: Option<(u32, u32)>,
}

/// Reads the pairs from a given byte on, after a leaf's pattern. Appends their spans, and gives the bytes of known keys and whether all is
/// exact.
pub(super) type ReadKeys<'a> = dyn FnMut(usize, &Leaf, &mut Vec<RawSpan>) -> Option<(u32, bool)> + 'a;

/// Buffers for the search of one line after another.
#[derive(Default)]
pub(super) struct Search {
    stack: Vec<State>,
    captures: Vec<Capture>,
    spans: Vec<RawSpan>,
    budget: usize,
    mismatches: u8,
    /// Readings of the whole line, and of its start.
    pub whole: Best,
    pub partial: Best,
    pub has_met_header: bool,
    /// If set, it gets every reading of the whole line: the place of its pattern, and its spans.
    pub all: Option<Vec<(u32, Vec<RawSpan>)>>,
}

impl Best {
    /// Takes a reading that ranks no lower than the best. Returns whether it ranks higher.
    fn offer(&mut self, rank: Rank, spans: &mut Vec<RawSpan>, is_exact: bool) -> bool {
        let is_better = Some(rank) > self.rank;
        if is_better {
            std::mem::swap(&mut self.spans, spans);
            (self.rank, self.is_exact, self.is_ambiguous) = (Some(rank), is_exact, false);
        } else if self.spans == *spans {
            self.is_exact |= is_exact && !self.is_ambiguous;
        } else {
            let has = |span: &RawSpan| {
                spans.binary_search_by_key(&span.start, |s| s.start).is_ok_and(|at| spans[at] == *span)
            };
            self.spans.retain(has);
            (self.is_exact, self.is_ambiguous) = (false, true);
        }
        is_better
    }
}

impl Search {
    /// Begins on a text of `len` bytes, in which `mismatches` values may break their slots' kinds. With any, the start of
    /// the text is read as well.
    pub fn begin(&mut self, len: usize, mismatches: u8) {
        (self.budget, self.mismatches) = (BUDGET_PER_LINE + BUDGET_PER_BYTE * len, mismatches);
        (self.whole.rank, self.partial.rank, self.has_met_header) = (None, None, false);
        self.stack.clear();
    }

    /// Adds a root to search from byte `at`. It uses up `mismatches` at once.
    pub fn from(&mut self, node: NodeId, at: usize, mismatches: u8) {
        let rank = Rank { mismatches_left: self.mismatches - mismatches, ..Rank::default() };
        self.stack.push(State { node, at: at as u32, rank, depth: 0, confirmed: 0, capture: None, header: None });
    }

    /// Searches to the end of `text`. A header is followed by the patterns under `messages`.
    pub fn run(&mut self, trie: &Trie, messages: NodeId, text: &[u8], read_keys: &mut ReadKeys) {
        while let Some(mut state) = self.stack.pop() {
            self.captures.truncate(state.depth.into());
            self.captures.extend(state.capture.take());
            state.depth = self.captures.len() as u16;
            loop {
                let Some(left) = self.budget.checked_sub(STEP_COST) else {
                    self.whole.is_exact = false;
                    return self.stack.clear();
                };
                self.budget = left;
                let node = &trie.nodes[state.node as usize];
                for &leaf in &node.leaves {
                    self.reach(trie, leaf, state, messages, text, read_keys);
                }
                if !node.slots.is_empty() {
                    self.push_slots(trie, state, text);
                }
                let Some(edge) = node.literal(&text[state.at as usize..]) else { break };
                (state.node, state.at) = (edge.to, state.at + edge.text.len() as u32);
                state.rank.literal += edge.weight;
                state.confirmed = if edge.weight > 0 { state.depth } else { state.confirmed };
            }
            if self.mismatches > 0 {
                self.offer_partial(trie, state);
            }
        }
    }

    #[inline]
    fn push_slots(&mut self, trie: &Trie, state: State, text: &[u8]) {
        for edge in &trie.nodes[state.node as usize].slots {
            let (matcher, next) = (&trie.matchers[edge.matcher as usize], &trie.nodes[edge.to as usize]);
            let goes_on = |at: usize| next.goes_on(text, at);
            let pending = self.stack.len();
            let mut push = |Reading { value, end }, rank| {
                let capture = Some(Capture { start: value.start as u32, end: value.end as u32, node: edge.to });
                self.stack.push(State { node: edge.to, at: end as u32, rank, capture, ..state });
            };
            let mut cost = STEP_COST;
            if let Some(mismatches_left) = state.rank.mismatches_left.checked_sub(1) {
                let is_anchored = |at: usize| next.literal(&text[at..]).is_some_and(|literal| literal.weight > 0);
                let rank = Rank { mismatches_left, ..state.rank };
                cost += matcher.read_mismatches(text, state.at as usize, goes_on, is_anchored, |read| push(read, rank));
            }
            let rank = Rank { typed: state.rank.typed + u16::from(edge.is_typed), ..state.rank };
            cost += matcher.read(text, state.at as usize, edge.early, next, |read| push(read, rank));
            self.budget = self.budget.saturating_sub(cost + STEP_COST * (self.stack.len() - pending));
            if self.budget == 0 {
                return;
            }
        }
    }

    /// The search has come to the end of a pattern.
    fn reach(&mut self, trie: &Trie, leaf: u32, state: State, messages: NodeId, text: &[u8], read_keys: &mut ReadKeys) {
        let (at, then, mut rank) = (state.at as usize, trie.leaves[leaf as usize].then, state.rank);
        let is_in_word =
            || at > 0 && text.get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
        match then {
            Then::Message if text.get(at).is_none_or(|&byte| byte == b' ') || trie.leaves[leaf as usize].is_tight => {
                let header = Some((leaf, state.at));
                self.has_met_header = true;
                return self.stack.push(State { node: messages, header, confirmed: state.depth, ..state });
            }
            Then::End if at == text.len() && Some(rank) >= self.whole.rank => {}
            Then::Anything if ends_value(text, at, self.captures.last().filter(|last| last.end == state.at)) => {}
            Then::Keys if !is_in_word() => self.budget = self.budget.saturating_sub(text.len() - at),
            _ => return,
        }
        let leaves = [state.header.map(|(leaf, _)| leaf), Some(leaf)];
        let patterns = leaves.iter().flatten().map(|&leaf| &trie.leaves[leaf as usize]);
        self.budget = self.budget.saturating_sub(self.captures.len());
        self.spans.clear();
        for (label, capture) in patterns.clone().flat_map(|pattern| &pattern.labels).zip(&self.captures) {
            self.spans.extend(label.and_then(|label| capture.span(label, text)));
        }
        let mut is_exact = patterns.clone().all(|pattern| pattern.exact) && rank.mismatches_left == self.mismatches;
        if then == Then::Keys {
            let Some((known_bytes, keys_are_exact)) = read_keys(at, &trie.leaves[leaf as usize], &mut self.spans)
            else {
                return;
            };
            (rank.literal, is_exact) = (rank.literal + known_bytes, is_exact && keys_are_exact);
        }
        if let Some(all) = &mut self.all {
            all.push((trie.leaves[leaf as usize].index, self.spans.clone()));
        }
        if Some(rank) >= self.whole.rank && self.whole.offer(rank, &mut self.spans, is_exact) {
            (self.whole.leaves, self.whole.end, self.whole.keys_start) = (leaves, text.len() as u32, state.at);
            self.whole.message_start = state.header.map_or(0, |(_, end)| end);
            let free_text = self.captures.iter().filter(|capture| trie.nodes[capture.node as usize].follows_free_text);
            self.whole.free_text.clear();
            self.whole.free_text.extend(free_text.map(|capture| capture.start..capture.end));
        }
    }

    /// The search can go no further from `state`. Its header stands, and so do the values that literals follow.
    fn offer_partial(&mut self, trie: &Trie, state: State) {
        let has_enough = state.header.is_some() || state.rank.literal >= MIN_PARTIAL_LITERAL;
        if !has_enough || state.rank.mismatches_left + 1 < self.mismatches || Some(state.rank) < self.partial.rank {
            return;
        }
        let of_header = state.header.map_or(&[][..], |(leaf, _)| &trie.leaves[leaf as usize].labels);
        let message_start = state.header.map_or(0, |(_, end)| end);
        let mut end = message_start;
        self.spans.clear();
        self.budget = self.budget.saturating_sub(self.captures.len());
        for (index, capture) in self.captures[..state.confirmed.into()].iter().enumerate() {
            let Some(label) = of_header.get(index).copied().or(trie.nodes[capture.node as usize].label) else { break };
            let is_value = capture.start < capture.end;
            self.spans.extend(label.filter(|_| is_value).map(|label| capture.raw(label, capture.start..capture.end)));
            end = end.max(capture.end);
        }
        if self.partial.offer(state.rank, &mut self.spans, false) {
            (self.partial.message_start, self.partial.end) = (message_start, end);
        } else {
            // The same reading comes twice if it stops where its header does.
            self.partial.message_start = self.partial.message_start.max(message_start);
            self.partial.end = self.partial.end.min(end);
        }
    }
}

/// Whether a fragment may end at byte `at`, perhaps with the value `last`. A word ends with its field, but for the
/// punctuation of a sentence, and an address or a number also at a colon or a bracket.
fn ends_value(text: &[u8], at: usize, last: Option<&Capture>) -> bool {
    let is_stop = |byte: &&u8| b":,;.)]".contains(byte);
    let ends_field = text[at..].iter().take(4).find(|byte| !is_stop(byte)).is_none_or(|&byte| byte == b' ');
    match last.map(|last| &text[last.start as usize..at]) {
        Some([.., b':' | b',' | b';' | b'.'] | []) => false,
        Some(value) => {
            ends_field
                || b":,;)]".contains(&text[at])
                    && (Kind::Number.holds(value) || Kind::Address.holds(value) && !value.contains(&b':'))
        }
        None => ends_field,
    }
}

/// The literal bytes that the start of a pattern must match for its values to stand, if it has no header.
const MIN_PARTIAL_LITERAL: u32 = 6;

impl Capture {
    fn raw(&self, label: u32, Range { start, end }: Range<u32>) -> RawSpan {
        RawSpan { start, end, label, score: 1.0 }
    }

    /// The value without blanks at its ends, if anything is left.
    #[inline]
    fn span(&self, label: u32, text: &[u8]) -> Option<RawSpan> {
        let value = &text[self.start as usize..self.end as usize];
        let start = self.start + u32::from(value.starts_with(b" "));
        let end = self.end - u32::from(value.ends_with(b" "));
        (start < end).then(|| self.raw(label, start..end))
    }
}
