//! The search of a trie for every reading of a line, and the choice of the best.
//!
//! The search is depth-first, and is given a budget in proportion to the line's length. An ordinary line uses a small
//! part of it. One that exhausts it can be read in too many ways to be called exact. Where the trie does not branch and a value
//! can end in one place only, the search goes straight on, so most lines are read in one pass.

use std::ops::Range;

use super::Kind;
use super::slot::{Opening, Reading};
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
    /// Whether no value may break its slot's kind, until a header has ended.
    is_strict: bool,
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
    /// Whether one of those ends in a literal, and is not the start of another.
    pub has_met_sure_header: bool,
    /// Whether the search ends with a header, which then counts as the whole line but has no spans.
    pub stops_at_header: bool,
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
        (self.whole.rank, self.partial.rank) = (None, None);
        (self.has_met_header, self.has_met_sure_header, self.stops_at_header) = (false, false, false);
        self.stack.clear();
    }

    /// Adds a root to search from byte `at`. It uses up `mismatches` at once.
    #[inline]
    pub fn from(&mut self, node: NodeId, at: usize, mismatches: u8) {
        self.push_root(node, at, mismatches, self.mismatches == 0);
    }

    /// Adds the root of the headers, in which no value may break its slot's kind.
    pub fn strictly_from(&mut self, headers: NodeId) {
        self.push_root(headers, 0, 0, true);
    }

    #[inline]
    fn push_root(&mut self, node: NodeId, at: usize, mismatches: u8, is_strict: bool) {
        let (at, rank) = (at as u32, Rank { mismatches_left: self.mismatches - mismatches, ..Rank::default() });
        self.stack.push(State { node, at, rank, depth: 0, confirmed: 0, capture: None, header: None, is_strict });
    }

    /// Searches to the end of `text`. A header is followed by the patterns under `messages`.
    pub fn run(&mut self, trie: &Trie, messages: NodeId, text: &[u8], read_keys: &mut ReadKeys) {
        while let Some(mut state) = self.stack.pop() {
            self.captures.truncate(state.depth.into());
            if let Some(capture) = state.capture.take() {
                self.captures.push(capture);
                state.depth += 1;
            }
            loop {
                let Some(left) = self.budget.checked_sub(STEP_COST) else {
                    self.whole.is_exact = false;
                    return self.stack.clear();
                };
                self.budget = left;
                if state.is_strict
                    && trie.nodes[state.node as usize].leads_straight_on()
                    && !self.go_straight(trie, &mut state, text)
                {
                    break;
                }
                let node = &trie.nodes[state.node as usize];
                for &leaf in &node.leaves {
                    match &trie.leaves[leaf as usize] {
                        Leaf { then: Then::Message, is_tight, .. } => {
                            if *is_tight || text.get(state.at as usize).is_none_or(|&byte| byte == b' ') {
                                self.reach_header(trie, leaf, &state, messages);
                            }
                        }
                        _ => self.reach(trie, leaf, &state, text, read_keys),
                    }
                }
                if !node.slots.is_empty() {
                    self.push_slots(trie, &state, text);
                }
                let Some(edge) = node.literal(&text[state.at as usize..]) else { break };
                (state.node, state.at) = (edge.to, state.at + edge.text.len() as u32);
                state.rank.literal += edge.weight;
                state.confirmed = if edge.weight > 0 { state.depth } else { state.confirmed };
            }
            if !state.is_strict {
                self.offer_partial(trie, &state);
            }
        }
    }

    /// Moves `state` on for as long as there is one way only. Returns whether it has not come to a dead end.
    #[inline(never)]
    fn go_straight(&mut self, trie: &Trie, state: &mut State, text: &[u8]) -> bool {
        let (mut id, mut at, mut rank) = (state.node, state.at as usize, state.rank);
        let dead_end = loop {
            let node = &trie.nodes[id as usize];
            if !node.leads_straight_on() {
                break None;
            }
            if node.is_straight {
                let edge = &node.slots[0];
                let (matcher, next) = (&trie.matchers[edge.matcher as usize], &trie.nodes[edge.to as usize]);
                let opening = matcher.opening(text, at);
                if opening == Opening::Any {
                    break None;
                }
                let Reading { value, end } = match matcher.read_whole(text, at, opening) {
                    Ok(reading) if next.leaves.is_empty() || next.goes_on(text, reading.end) => reading,
                    Ok(reading) => break Some(reading.end),
                    Err(looked) => break Some(at + looked),
                };
                self.captures.push(Capture { start: value.start as u32, end: value.end as u32, node: edge.to });
                (id, at, rank.typed) = (edge.to, end, rank.typed + u16::from(edge.is_typed));
            } else {
                let Some(edge) = node.literal(&text[at..]) else { break Some(at) };
                (id, at, rank.literal) = (edge.to, at + edge.text.len(), rank.literal + edge.weight);
            }
        };
        let steps = self.captures.len() - usize::from(state.depth);
        self.budget = self.budget.saturating_sub(dead_end.unwrap_or(at) - state.at as usize + STEP_COST * steps);
        (state.node, state.at, state.rank, state.depth) = (id, at as u32, rank, self.captures.len() as u16);
        dead_end.is_none()
    }

    #[inline(never)]
    fn push_slots(&mut self, trie: &Trie, state: &State, text: &[u8]) {
        let (at, mismatches_left) =
            (state.at as usize, state.rank.mismatches_left.checked_sub(1).filter(|_| !state.is_strict));
        for edge in &trie.nodes[state.node as usize].slots {
            let (matcher, next) = (&trie.matchers[edge.matcher as usize], &trie.nodes[edge.to as usize]);
            let opening = matcher.opening(text, at);
            if opening == Opening::Nothing && mismatches_left.is_none() {
                self.budget = self.budget.saturating_sub(1);
                continue;
            }
            let goes_on = |at: usize| next.goes_on(text, at);
            let pending = self.stack.len();
            let mut push = |Reading { value, end }, rank| {
                let capture = Some(Capture { start: value.start as u32, end: value.end as u32, node: edge.to });
                self.stack.push(State { node: edge.to, at: end as u32, rank, capture, ..*state });
            };
            let mut cost = STEP_COST;
            if let Some(mismatches_left) = mismatches_left {
                let is_anchored = |at: usize| next.literal(&text[at..]).is_some_and(|literal| literal.weight > 0);
                let rank = Rank { mismatches_left, ..state.rank };
                cost += matcher.read_mismatches(text, at, goes_on, is_anchored, |read| push(read, rank));
            }
            let rank = Rank { typed: state.rank.typed + u16::from(edge.is_typed), ..state.rank };
            cost += match opening {
                Opening::Nothing => 0,
                opening if edge.is_greedy && opening != Opening::Any => match matcher.read_whole(text, at, opening) {
                    Ok(reading) => {
                        let end = reading.end;
                        if goes_on(end) {
                            push(reading, rank);
                        }
                        end - at
                    }
                    Err(looked) => looked,
                },
                _ => matcher.read(text, at, edge.early, next, |read| push(read, rank)),
            };
            self.budget = self.budget.saturating_sub(cost + STEP_COST * (self.stack.len() - pending));
            if self.budget == 0 {
                return;
            }
        }
    }

    /// The search has come to the end of a header.
    #[inline]
    fn reach_header(&mut self, trie: &Trie, leaf: u32, state: &State, messages: NodeId) {
        let ends_in_literal = self.captures.last().is_none_or(|last| last.end < state.at);
        self.has_met_header = true;
        self.has_met_sure_header |= ends_in_literal && trie.nodes[state.node as usize].is_last();
        if !self.stops_at_header {
            let (header, is_strict) = (Some((leaf, state.at)), self.mismatches == 0);
            self.stack.push(State { node: messages, header, confirmed: state.depth, is_strict, ..*state });
        } else if Some(state.rank) > self.whole.rank {
            (self.whole.rank, self.whole.is_exact, self.whole.message_start) = (Some(state.rank), true, state.at);
        } else if Some(state.rank) == self.whole.rank {
            self.whole.is_exact &= self.whole.message_start == state.at;
        }
    }

    /// The search has come to the end of any other pattern.
    #[inline(never)]
    fn reach(&mut self, trie: &Trie, leaf: u32, state: &State, text: &[u8], read_keys: &mut ReadKeys) {
        let (at, then, mut rank) = (state.at as usize, trie.leaves[leaf as usize].then, state.rank);
        let is_in_word =
            || at > 0 && text.get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
        match then {
            Then::End if at == text.len() && Some(rank) >= self.whole.rank => {}
            Then::Anything if ends_value(text, at, self.captures.last().filter(|last| last.end == state.at)) => {}
            Then::Keys if !is_in_word() => self.budget = self.budget.saturating_sub(text.len() - at),
            _ => return,
        }
        let leaves = [state.header.map(|(leaf, _)| leaf), Some(leaf)];
        let (mut is_exact, mut captures) = (rank.mismatches_left == self.mismatches, &self.captures[..]);
        self.budget = self.budget.saturating_sub(captures.len());
        self.spans.clear();
        for pattern in leaves.into_iter().flatten().map(|leaf| &trie.leaves[leaf as usize]) {
            for (label, capture) in pattern.labels.iter().zip(captures) {
                if let Some(span) = label.and_then(|label| capture.span(label, text)) {
                    self.spans.push(span);
                }
            }
            (is_exact, captures) = (is_exact && pattern.exact, &captures[pattern.labels.len()..]);
        }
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
            self.whole.free_text.clear();
            if leaves.into_iter().flatten().any(|leaf| trie.leaves[leaf as usize].has_free_text) {
                let free_text =
                    self.captures.iter().filter(|capture| trie.nodes[capture.node as usize].follows_free_text);
                self.whole.free_text.extend(free_text.map(|capture| capture.start..capture.end));
            }
        }
    }

    /// The search can go no further from `state`. Its header stands, and so do the values that literals follow.
    #[inline(never)]
    fn offer_partial(&mut self, trie: &Trie, state: &State) {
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
        let start = self.start + u32::from(*value.first()? == b' ');
        let end = self.end - u32::from(*value.last()? == b' ');
        (start < end).then(|| self.raw(label, start..end))
    }
}
