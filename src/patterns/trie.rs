//! Patterns compiled into a trie of literals and slots, so that what they share is matched once.

use std::collections::HashMap;

use super::pattern::weight;
use super::slot::SlotMatcher;
use super::{Kind, Part, Pattern, Slot};
use crate::text::is_inside_char;

pub(super) type NodeId = u32;

/// What a pattern's end leads to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Then {
    End,
    Message,
    Keys,
    /// Whatever stands after a fragment.
    Anything,
}

/// What the search needs of a pattern once it has matched.
pub(super) struct Leaf {
    /// For each slot.
    pub labels: Vec<Option<u32>>,
    pub exact: bool,
    pub is_tight: bool,
    pub has_free_text: bool,
    pub then: Then,
    /// Its place in its list of patterns.
    pub index: u32,
    /// The numbers of the marked keys that all of its examples have.
    pub keys: Vec<usize>,
}

pub(super) struct LiteralEdge {
    pub text: Vec<u8>,
    /// The first eight bytes of the text, and a mask of those that it has.
    head: [u64; 2],
    pub weight: u32,
    pub to: NodeId,
}

pub(super) struct SlotEdge {
    pub matcher: u32,
    /// Whether what follows may begin with a byte that the value may hold too.
    pub early: bool,
    /// Whether a value runs as far as it can, as only a literal that it cannot hold, or the pattern's end, comes next.
    pub is_greedy: bool,
    pub is_typed: bool,
    pub to: NodeId,
}

#[derive(Default)]
pub(super) struct Node {
    /// The first byte of each of `literals`; no two are the same.
    firsts: Vec<u8>,
    literals: Vec<LiteralEdge>,
    pub slots: Vec<SlotEdge>,
    /// Whether one greedy slot is the only way on.
    pub is_straight: bool,
    pub leaves: Vec<u32>,
    /// A bit for each byte with which some pattern could go on.
    followers: [u64; 4],
    sole_follower: Option<u8>,
    /// Whether a pattern that ends here lets more follow, after a blank or punctuation.
    is_open: bool,
    ends_fragment: bool,
    /// After a slot: its label, if all patterns through here agree on that.
    pub label: Option<Option<u32>>,
    pub follows_free_text: bool,
}

#[derive(Default)]
pub(super) struct Trie {
    pub nodes: Vec<Node>,
    pub matchers: Vec<SlotMatcher>,
    pub leaves: Vec<Leaf>,
    known_slots: HashMap<Slot, u32>,
}

impl LiteralEdge {
    fn new(text: Vec<u8>, to: NodeId) -> Self {
        let (mut head, len) = ([0; 8], text.len().min(8));
        head[..len].copy_from_slice(&text[..len]);
        Self { head: [u64::from_le_bytes(head), u64::MAX >> (64 - 8 * len)], weight: weight(&text), text, to }
    }

    /// Most literals are short, and need no call to `memcmp`.
    #[inline(always)]
    fn begins(&self, rest: &[u8]) -> bool {
        match rest.first_chunk() {
            Some(first) if u64::from_le_bytes(*first) & self.head[1] != self.head[0] => false,
            Some(_) if self.text.len() <= 8 => true,
            _ => rest.starts_with(&self.text),
        }
    }
}

impl Node {
    /// The literal that `rest` begins with, if any.
    #[inline(always)]
    pub fn literal(&self, rest: &[u8]) -> Option<&LiteralEdge> {
        let edge = match &self.literals[..] {
            [] => return None,
            [only] => only,
            all => &all[rest.first().and_then(|first| self.firsts.iter().position(|byte| byte == first))?],
        };
        edge.begins(rest).then_some(edge)
    }

    /// Whether no pattern ends here, and there is one way on at most.
    #[inline(always)]
    pub fn leads_straight_on(&self) -> bool {
        self.leaves.is_empty() && (self.is_straight || self.slots.is_empty())
    }

    /// Whether no pattern goes on from here.
    pub fn is_last(&self) -> bool {
        self.literals.is_empty() && self.slots.is_empty()
    }

    #[inline(always)]
    fn is_follower(&self, byte: u8) -> bool {
        self.followers[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    /// How many bytes at the start of `text` no pattern could go on with.
    #[inline(always)]
    pub fn distance_to_follower(&self, text: &[u8]) -> usize {
        match self.sole_follower {
            Some(follower) if text.len() >= 16 => memchr::memchr(follower, text),
            Some(follower) => text.iter().position(|&byte| byte == follower),
            None => text.iter().position(|&byte| self.is_follower(byte)),
        }
        .unwrap_or(text.len())
    }

    /// Whether some pattern could go on from here with byte `at` of `text`.
    #[inline(always)]
    pub fn goes_on(&self, text: &[u8], at: usize) -> bool {
        let Some(&next) = text.get(at) else { return !(self.slots.is_empty() && self.leaves.is_empty()) };
        self.is_follower(next)
            && (self.takes_any(next) || self.literal(&text[at..]).is_some())
            && (next.is_ascii() || !is_inside_char(text, at))
    }

    /// Whether a slot or a pattern's end lets anything follow that begins with `byte`.
    #[inline(always)]
    fn takes_any(&self, byte: u8) -> bool {
        !self.slots.is_empty() || self.is_open && byte == b' ' || self.ends_fragment && !byte.is_ascii_alphanumeric()
    }
}

impl Trie {
    /// A new root with `patterns` under it. Those that are not followed by key rules lead to `then`.
    pub fn add<'a>(&mut self, patterns: impl IntoIterator<Item = &'a Pattern>, then: Then) -> NodeId {
        let root = self.new_node();
        for (index, pattern) in (0..).zip(patterns) {
            let end = pattern.parts.iter().fold(root, |node, part| match part {
                Part::Literal(text) => self.add_literal(node, text.as_bytes()),
                Part::Slot(slot) => self.add_slot(node, slot),
            });
            let then = if pattern.then_keys { Then::Keys } else { then };
            let node = &mut self.nodes[end as usize];
            node.leaves.push(self.leaves.len() as u32);
            let runs_to_end = matches!(pattern.parts.last(), Some(Part::Slot(slot)) if slot.kinds == [Kind::Text]);
            node.is_open |= then == Then::Keys || then == Then::Message && !runs_to_end;
            node.ends_fragment |= then == Then::Anything;
            let labels = pattern.slots().map(|slot| slot.label).collect();
            self.leaves.push(Leaf {
                labels,
                exact: pattern.exact,
                is_tight: pattern.is_tight,
                has_free_text: pattern.slots().any(Slot::is_free_text),
                then,
                index,
                keys: Vec::new(),
            });
        }
        for from in root as usize..self.nodes.len() {
            let mut slots = std::mem::take(&mut self.nodes[from].slots);
            for edge in &mut slots {
                let (matcher, next) = (&self.matchers[edge.matcher as usize], &self.nodes[edge.to as usize]);
                let mut followers = next.firsts.iter().chain(next.is_open.then_some(&b' '));
                edge.early = next.ends_fragment || followers.any(|&byte| matcher.may_hold(byte));
                edge.is_greedy = !edge.early && next.slots.is_empty();
            }
            let node = &mut self.nodes[from];
            node.slots = slots;
            node.is_straight = node.literals.is_empty() && matches!(&node.slots[..], [only] if only.is_greedy);
            node.followers = [if node.slots.is_empty() { 0 } else { u64::MAX }; 4];
            let any =
                (0..=u8::MAX).take(if node.leaves.is_empty() { 0 } else { 256 }).filter(|&byte| node.takes_any(byte));
            for byte in Vec::from_iter(any.chain(node.firsts.iter().copied())) {
                node.followers[usize::from(byte / 64)] |= 1 << (byte % 64);
            }
            if node.followers.iter().map(|bits| bits.count_ones()).sum::<u32>() == 1 {
                node.sole_follower = Some(node.firsts.first().copied().unwrap_or(b' '));
            }
        }
        root
    }

    fn new_node(&mut self) -> NodeId {
        self.nodes.push(Node::default());
        self.nodes.len() as NodeId - 1
    }

    fn link(&mut self, from: NodeId, text: Vec<u8>, to: NodeId) {
        let node = &mut self.nodes[from as usize];
        node.firsts.push(text[0]);
        node.literals.push(LiteralEdge::new(text, to));
    }

    fn add_literal(&mut self, mut node: NodeId, mut text: &[u8]) -> NodeId {
        while let Some(first) = text.first() {
            let fresh = self.nodes.len() as NodeId;
            let Node { firsts, literals, .. } = &mut self.nodes[node as usize];
            let Some(edge) = firsts.iter().position(|byte| byte == first).map(|at| &mut literals[at]) else {
                self.link(node, text.to_vec(), fresh);
                return self.new_node();
            };
            let shared = edge.text.iter().zip(text).take_while(|(a, b)| a == b).count();
            (node, text) = (edge.to, &text[shared..]);
            if shared < edge.text.len() {
                let rest = edge.text.split_off(shared);
                *edge = LiteralEdge::new(std::mem::take(&mut edge.text), fresh);
                self.new_node();
                self.link(fresh, rest, node);
                node = fresh;
            }
        }
        node
    }

    fn add_slot(&mut self, from: NodeId, slot: &Slot) -> NodeId {
        // Slots share an edge whatever their labels are, but a wildcard takes fewer words as a mismatch than a labelled slot.
        let shape = Slot { label: slot.label.and(Some(0)), ..slot.clone() };
        let matcher = *self.known_slots.entry(shape.clone()).or_insert_with(|| {
            self.matchers.push(SlotMatcher::new(shape));
            self.matchers.len() as u32 - 1
        });
        if let Some(to) =
            self.nodes[from as usize].slots.iter().find(|edge| edge.matcher == matcher).map(|edge| edge.to)
        {
            let node = &mut self.nodes[to as usize];
            node.label = node.label.filter(|&label| label == slot.label);
            return to;
        }
        let to = self.new_node();
        self.nodes[to as usize].label = Some(slot.label);
        self.nodes[to as usize].follows_free_text = slot.is_free_text();
        self.nodes[from as usize].slots.push(SlotEdge {
            matcher,
            early: false,
            is_greedy: false,
            is_typed: slot.kind().is_typed(),
            to,
        });
        to
    }
}
