//! The documents of one run through the stages. Their segments are answered in any order, and put together at the end.

use std::ops::Range;

use crate::document::Document;
use crate::find::Findings;
use crate::find::recognisers::{self, Hit, LabelRecogniser};
use crate::find::{Conventions, Mentions};
use crate::text::RawSpan;

/// A text whose segments are being tagged.
#[derive(Default)]
pub(super) struct Open {
    pub job: usize,
    pub text: usize,
    pub document: Document,
    /// In the normalised text.
    pub findings: Findings,
    /// How many of its segments have been handed to the tagger.
    handed: usize,
    /// Whether any segment missed the cache, and whether any went to the encoder.
    pub is_scored: bool,
    pub is_encoded: bool,
}

/// Buffers that are reused.
#[derive(Default)]
pub(super) struct Documents {
    all: Vec<Open>,
    /// How many of `all` are in use.
    len: usize,
    /// The first that may have segments left to hand on.
    next: usize,
    mentions: Mentions,
    hits: Vec<Hit>,
}

impl Documents {
    /// Reads `bytes`, which are text number `text` of `job`.
    pub fn open(&mut self, conventions: &Conventions, job: usize, text: usize, bytes: &[u8]) {
        self.all.resize_with(self.all.len().max(self.len + 1), Open::default);
        let open = &mut self.all[self.len];
        (open.job, open.text, open.handed, open.is_scored, open.is_encoded) = (job, text, 0, false, false);
        open.document.set(bytes, conventions.by_sentence);
        open.findings.clear();
        self.len += 1;
    }

    /// The next segment for the tagger: its document's number, and its bytes.
    pub fn next_segment(&mut self) -> Option<(usize, Range<usize>)> {
        while let Some(open) = self.all[..self.len].get_mut(self.next) {
            if let Some(segment) = open.document.segments().get(open.handed) {
                open.handed += 1;
                return Some((self.next, segment.clone()));
            }
            self.next += 1;
        }
        None
    }

    pub fn get(&mut self, number: usize) -> &mut Open {
        &mut self.all[number]
    }

    /// The numbers of the documents that are open. They stay readable until another is opened.
    pub fn close_all(&mut self) -> Range<usize> {
        self.next = 0;
        0..std::mem::take(&mut self.len)
    }

    /// Turns the findings of a document's segments into those of its original text.
    pub fn assemble(&mut self, number: usize, conventions: &Conventions, recognisers: &[LabelRecogniser]) -> &mut Open {
        let Open { document, findings, .. } = &mut self.all[number];
        let text = document.text();
        findings.spans.sort_unstable_by_key(|span| span.start);
        conventions.trim_all(text, findings);
        recognisers::drop_unlike(recognisers, text, &mut findings.covered);
        recognisers::apply(recognisers, text, findings, &mut self.hits);
        self.mentions.carry(document, conventions, &mut findings.spans, &mut findings.covered);
        findings.covered.iter_mut().for_each(|span| *span = document.original(*span));
        // One character may have become several tokens, and only one span can have it.
        let mut end = 0;
        findings.spans.retain_mut(|span| {
            let original = document.original(*span);
            *span = RawSpan { start: original.start.max(end), ..original };
            end = span.end;
            span.start < span.end
        });
        &mut self.all[number]
    }
}
