//! The reader of prose. A text's parts are decoded, normalised and cut into segments, whose guesses come in any order. They are asked for a
//! round at a time, so that only a part of a long text's tokens is ever held.

use std::borrow::Cow;

use super::Buffers;
use super::flat::Flat;
use crate::document::Document;
use crate::find::keys::{Keyed, PairReader, Subject};
use crate::find::lexicon::Lexicon;
use crate::find::machine::as_words;
use crate::find::recognisers::{self, Context};
use crate::find::survey::{Reading, Survey, drop_modal_verbs};
use crate::find::{Candidate, Conventions, Findings, Mentions};
use crate::spans::Verdict;
use crate::syntax::structure::Layout;
use crate::tagger::guesser::{Part, Source};
use crate::tagger::{Block, Job, Model};
use crate::text::as_str;
use crate::util::memory::check_room_for_spans;
use crate::{Result, Syntax, Table};

pub(crate) struct Documents {
    pub conventions: Conventions,
    /// Whether JSON that no syntax was named for is shown to the tagger as it is written.
    reads_json_whole: bool,
}

/// A text whose segments are being tagged.
#[derive(Default)]
struct Open {
    whole: Part,
    flat: Flat,
    document: Document,
    survey: Survey,
    /// In the normalised text.
    findings: Findings,
    /// How many of its stretches the tagger has been asked about.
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

pub(super) fn guess(
    model: &Model,
    Buffers { guesser, documents, .. }: &mut Buffers,
    block: &Block,
    segment: Part,
) -> Result<()> {
    let (Open { findings, source, survey, document, .. }, found) =
        (&mut documents.all[segment.document], guesser.candidates());
    let (held, (bytes, reading)) = (findings.all().len(), &survey.stretches[segment.stretch]);
    check_room_for_spans(held, held + found.len(), block.text(segment.text).len())?;
    let admitted = found
        .filter(|one| reading.admits(one, &document.text()[bytes.clone()], &model.subjects, model.table.lexicon()));
    findings.extend(admitted.map(|one| Candidate { span: one.span.shifted(bytes.start), ..one }));
    *source = (*source).max(Some(guesser.source));
    Ok(())
}

/// Asks about the next segments, until a round's worth waits for the encoder or none is left. A round is for one encoder, so
/// all that are English come first, and then the others.
fn ask_about_segments(model: &Model, buffers: &mut Buffers, jobs: &mut [impl Job]) {
    while !buffers.guesser.is_full(model) {
        let Buffers { guesser, documents: OpenDocuments { all, len, next, .. }, .. } = buffers;
        let Some(Open { whole, document, survey, asked, .. }) = all[..*len].get_mut(*next) else {
            if guesser.is_foreign || !guesser.is_done() || !model.has_foreign() {
                return;
            }
            all[..*len].iter_mut().for_each(|open| open.asked = 0);
            (*next, guesser.is_foreign) = (0, true);
            continue;
        };
        let block = jobs[whole.job].block();
        let Some((bytes, reading)) = survey.stretches.get(*asked).filter(|_| !block.has_failed(whole.text)) else {
            *next += 1;
            continue;
        };
        let (segment, text) = (Part { document: *next, stretch: *asked, ..*whole }, &document.text()[bytes.clone()]);
        *asked += 1;
        if survey.is_foreign(segment.stretch) != guesser.is_foreign {
            continue;
        }
        let is_file = *reading == Reading::FileName;
        let text = if is_file { as_words(text, model.table.lexicon()).into() } else { Cow::Borrowed(text) };
        let ready = block.check_wanted().and_then(|()| if guesser.is_foreign { model.load_foreign() } else { Ok(()) });
        let asked = ready.and_then(|()| guesser.ask(model, segment, text.as_bytes()));
        if let Err(error) =
            asked.and_then(|is_at_hand| if is_at_hand { guess(model, buffers, block, segment) } else { Ok(()) })
        {
            block.fail(segment.text, error);
        }
    }
}

/// Adds the values of a document's assignments, and sorts all. Normalising may have taken a value's own escapes or stars for
/// markup, so secrets are also looked for in the text as it was `written`.
fn add_assigned(written: &[u8], document: &Document, lexicon: Lexicon, keyed: &mut Vec<Keyed>) {
    PairReader::new(document.text(), lexicon).assigned(keyed);
    if document.is_edited() {
        let (written, mut found) = (as_str(written), Vec::new());
        PairReader::new(&written, lexicon).assigned(&mut found);
        let is_whole =
            |one: &Keyed| one.subject == Subject::Secret && written[..one.bytes.start].ends_with(['"', '\'']);
        let secrets =
            found.into_iter().filter(is_whole).map(|one| Keyed { bytes: document.normalised(one.bytes), ..one });
        keyed.extend(secrets.filter(|one| !one.bytes.is_empty()));
    }
    keyed.sort_by_key(|one| (one.bytes.start, one.bytes.end));
    keyed.dedup_by(|next, one| next.bytes == one.bytes && next.subject == one.subject);
}

impl Documents {
    pub fn new(table: &Table, conventions: Conventions) -> Self {
        Self { conventions, reads_json_whole: table.has_json_examples() }
    }

    pub(super) fn split(&self, model: &Model, buffers: &mut Buffers, block: &Block, whole: Part) -> Result<()> {
        let OpenDocuments { all, len, .. } = &mut buffers.documents;
        all.resize_with(all.len().max(*len + 1), Open::default);
        let open = &mut all[*len];
        (open.whole, open.asked, open.source) = (whole, 0, None);
        let (text, layout, table) = (block.text(whole.text), block.layout(whole.text), &model.table);
        open.flat.read(
            text,
            if self.reads_json_whole && *layout == Layout::AUTO { &Layout::Of(Syntax::Text) } else { layout },
        );
        open.document.set(open.flat.text(text), self.conventions.sentences());
        let is_other = |(number, label): (u32, &String)| {
            model.subjects.subject_of(number).is_none()
                && !table.recognisers().any(|(recognised, _)| recognised == label)
                && !table.always_rules().any(|(ruled, _)| ruled == label)
        };
        let reads_lines = !table.lexicon().is_empty() && (0..).zip(&table.metadata().labels).any(is_other);
        open.survey.take(&open.document, &open.flat.structure, &open.flat.leaves, table.lexicon(), reads_lines);
        if model.has_foreign() {
            open.survey.route(open.document.text(), table.lexicon());
        }
        open.findings.clear();
        *len += 1;
        Ok(())
    }

    pub(super) fn assemble(&self, model: &Model, buffers: &mut Buffers, jobs: &mut [impl Job]) {
        ask_about_segments(model, buffers, jobs);
        if !buffers.guesser.is_done() {
            return;
        }
        buffers.guesser.is_foreign = false;
        let Buffers { finisher, stats, documents: OpenDocuments { all, len, next, mentions }, .. } = buffers;
        *next = 0;
        for Open { whole, flat, document, survey, findings, source, .. } in &mut all[..std::mem::take(len)] {
            let (block, text) = (jobs[whole.job].block(), document.text());
            if block.has_failed(whole.text) {
                continue;
            }
            source.iter().for_each(|&source| stats.count(source));
            findings.sort_others();
            findings.resolve(text.as_bytes());
            let (lexicon, decoded) = (model.table.lexicon(), flat.text(block.text(whole.text)));
            if !lexicon.is_empty() {
                drop_modal_verbs(text, findings);
            }
            self.conventions.trim_all(text, findings);
            recognisers::drop_unlike(model.table.label_recognisers(), text, findings);
            if !model.subjects.is_empty() {
                add_assigned(decoded, document, lexicon, &mut survey.keyed);
            }
            if !lexicon.is_empty() {
                survey.spare_measures(text, &model.subjects, findings);
            }
            let context = Context { lexicon, lines: &survey.lines, is_log: false, keyed: &survey.keyed };
            finisher.recognise_in(model, text, &context, findings);
            mentions.find(document, &self.conventions, findings);
            survey.spare_names(findings);
            model.table.lists().into_iter().for_each(|(lists, _)| lists.keep(text, Some(&self.conventions), findings));
            findings.relocate(|span| document.original(span));
            if !flat.is_original() {
                finisher.apply_rules(model, decoded, findings);
                flat.relocate(block.text(whole.text), findings);
            }
            finisher.answer(model, findings, Verdict::default(), block, whole.text);
        }
    }
}
