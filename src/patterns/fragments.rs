//! Fragments at work: short stretches of patterns, matched anywhere in a line that no whole pattern matches.

use std::ops::Range;

use super::search::{Rank, Search};
use super::trie::{NodeId, Trie};
use crate::text::RawSpan;

/// A fragment is looked for within so many bytes.
const WINDOW: usize = 1024;
/// A value that could be any word of a sentence needs this much literal text beside it, or a typed value.
const PROSE_LITERAL: u32 = 8;
const KEPT_BYTES: usize = 1 << 20;

/// Buffers for one line after another.
#[derive(Default)]
pub(super) struct Fragments {
    found: Vec<(Rank, RawSpan)>,
    /// Which bytes of the line are accounted for.
    taken: Vec<bool>,
}

impl Fragments {
    /// Gives back the buffers that an outsize line has grown.
    pub fn shrink(&mut self) {
        if self.taken.capacity() > KEPT_BYTES {
            *self = Self::default();
        }
    }

    /// The spans that the fragments under `root` give from byte `from` on, outside `settled`, best first. Where two
    /// overlap, the one with more literal text around it stays.
    pub fn find(
        &mut self,
        (trie, root): (&Trie, NodeId),
        text: &[u8],
        from: usize,
        settled: &[Range<u32>],
        search: &mut Search,
    ) -> impl Iterator<Item = RawSpan> {
        self.found.clear();
        // A fragment starts where a field does. The one that `from` is in may give the context.
        let first = memchr::memrchr(b' ', &text[..from.saturating_sub(1)]).map_or(0, |at| at + 1);
        for start in [first].into_iter().chain(memchr::memchr_iter(b' ', &text[first..]).map(|at| first + at + 1)) {
            let end = match start + WINDOW {
                end if end >= text.len() => text.len(),
                end => memchr::memrchr(b' ', &text[start..end]).map_or(start, |at| start + at),
            };
            search.begin(0, 0);
            search.from(root, start, 0);
            search.run(trie, root, &text[..end], &mut |_, _, _| None);
            let Some(rank) = search.whole.rank else { continue };
            let is_prose = |span: &RawSpan| {
                text[span.start as usize..span.end as usize]
                    .iter()
                    .all(|byte| byte.is_ascii_lowercase() || *byte == b'.')
            };
            if rank.literal >= PROSE_LITERAL || rank.typed > 0 || !search.whole.spans.iter().any(is_prose) {
                self.found.extend(search.whole.spans.iter().map(|&span| (rank, span)));
            }
        }
        self.found.sort_by_key(|&(rank, _)| std::cmp::Reverse(rank));
        self.taken.clear();
        self.taken.resize(if self.found.is_empty() { 0 } else { text.len() }, false);
        for range in settled.iter().filter(|_| !self.found.is_empty()) {
            self.taken[range.start as usize..range.end as usize].fill(true);
        }
        self.found.iter().map(|&(_, span)| span).filter(|span| {
            let bytes = &mut self.taken[span.start as usize..span.end as usize];
            !bytes.contains(&true) && {
                bytes.fill(true);
                true
            }
        })
    }
}
