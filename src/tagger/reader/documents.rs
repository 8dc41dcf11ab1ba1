//! The reader of prose. A text is normalised and cut into segments, whose guesses come in any order. They are asked for a
//! round at a time, so that only a part of a long text's tokens is ever held.

use super::Buffers;
use crate::Result;
use crate::document::Document;
use crate::find::{Candidate, Conventions, Findings, Mentions, recognisers};
use crate::spans::Verdict;
use crate::tagger::guesser::{Part, Source};
use crate::tagger::{Block, Job, Model};
use crate::util::memory::check_room_for_spans;

pub(crate) struct Documents(pub Conventions);

/// A text whose segments are being tagged.
#[derive(Default)]
struct Open {
    whole: Part,
    document: Document,
    /// In the normalised text.
    findings: Findings,
    /// How many of its segments the tagger has been asked about.
    asked: usize,
    /// The costliest way by which a segment's guess came.
    source: Option<Source>,
}

#[derive(Default)]
pub(super) struct OpenDocuments {
    /// The first `len` are in use, and the others keep their buffers.
    all: Vec<Open>,
    len: usize,
    /// The first that may have segments left to ask about.
    next: usize,
    mentions: Mentions,
}

pub(super) fn working_memory(text: &[u8]) -> usize {
    /// For each place where a document may be cut.
    const CUT_BYTES: usize = 48;
    text.iter().filter(|byte| byte.is_ascii_punctuation() || byte.is_ascii_control()).count() * CUT_BYTES
}

pub(super) fn guess(Buffers { guesser, documents, .. }: &mut Buffers, block: &Block, segment: Part) -> Result<()> {
    let (Open { findings, source, .. }, found) = (&mut documents.all[segment.document], guesser.candidates());
    let held = findings.all().len();
    check_room_for_spans(held, held + found.len(), block.text(segment.text).len())?;
    findings.extend(found.map(|one| Candidate { span: one.span.shifted(segment.start), ..one }));
    *source = (*source).max(Some(guesser.source));
    Ok(())
}

/// Asks about the next segments, until a round's worth waits for the encoder or none is left.
fn ask_about_segments(model: &Model, buffers: &mut Buffers, jobs: &mut [impl Job]) {
    while buffers.documents.next < buffers.documents.len && !buffers.guesser.is_full(model) {
        let OpenDocuments { all, next, .. } = &mut buffers.documents;
        let Open { whole, document, asked, .. } = &mut all[*next];
        let block = jobs[whole.job].block();
        let Some(bytes) = document.segments().get(*asked).filter(|_| !block.has_failed(whole.text)) else {
            *next += 1;
            continue;
        };
        *asked += 1;
        let (segment, text) = (Part { document: *next, start: bytes.start, ..*whole }, &document.text()[bytes.clone()]);
        let asked = block.check_wanted().and_then(|()| buffers.guesser.ask(model, segment, text.as_bytes()));
        if let Err(error) =
            asked.and_then(|is_at_hand| if is_at_hand { guess(buffers, block, segment) } else { Ok(()) })
        {
            block.fail(segment.text, error);
        }
    }
}

impl Documents {
    pub(super) fn split(&self, buffers: &mut Buffers, block: &Block, whole: Part) -> Result<()> {
        let OpenDocuments { all, len, .. } = &mut buffers.documents;
        all.resize_with(all.len().max(*len + 1), Open::default);
        let open = &mut all[*len];
        (open.whole, open.asked, open.source) = (whole, 0, None);
        open.document.set(block.text(whole.text), self.0.sentences());
        open.findings.clear();
        *len += 1;
        Ok(())
    }

    pub(super) fn assemble(&self, model: &Model, buffers: &mut Buffers, jobs: &mut [impl Job]) {
        ask_about_segments(model, buffers, jobs);
        if !buffers.guesser.is_done() {
            return;
        }
        let Buffers { finisher, stats, documents: OpenDocuments { all, len, next, mentions }, .. } = buffers;
        *next = 0;
        for Open { whole, document, findings, source, .. } in &mut all[..std::mem::take(len)] {
            let (block, text) = (jobs[whole.job].block(), document.text());
            if block.has_failed(whole.text) {
                continue;
            }
            source.iter().for_each(|&source| stats.count(source));
            findings.sort_others();
            findings.resolve(text.as_bytes());
            self.0.trim_all(text, findings);
            recognisers::drop_unlike(model.table.label_recognisers(), text, findings);
            finisher.recognise(model, text.as_bytes(), findings);
            mentions.find(document, &self.0, findings);
            findings.relocate(|span| document.original(span));
            finisher.answer(model, findings, Verdict::default(), block, whole.text);
        }
    }
}
