//! The reader of log lines. The cache and the patterns answer what they can, and the tagger guesses at what is left.

use std::ops::Range;
use std::sync::Arc;

use super::Buffers;
use super::line_cache::LineCache;
use crate::find::wording::{is_function_word, is_wording};
use crate::find::{Candidate, Finder, Findings, users};
use crate::patterns::{Kind, Match, Parse, Parser};
use crate::spans::Verdict;
use crate::tagger::guesser::{Part, Source};
use crate::tagger::{Block, Job, Model};
use crate::text::{RawSpan, lines_of};
use crate::util::memory::check_room_for_spans;
use crate::{Result, Table};

/// The score of a user's name that is known by its cue.
const CUE_SCORE: f32 = 0.7;

pub(crate) struct Lines {
    pub parser: Arc<Parser>,
    /// The label for users' names, if the table has just one.
    user: Option<u32>,
}

#[derive(Default)]
pub(super) struct LineBuffers {
    cache: LineCache,
    pub parse: Parse,
    partners: Vec<RawSpan>,
    /// The lines of the texts that have several, in order.
    parts: Vec<Line>,
    /// How many candidates the block had when memory was last asked for.
    checked: usize,
    /// The labels of an event's first line, sorted.
    taken: Vec<u32>,
    /// The lines of the text at hand, and whether each starts an event.
    pub starts: Vec<(bool, Range<usize>)>,
}

/// A line or an event that is answered as a text of its own.
struct Line {
    whole: Part,
    text: usize,
    continues_event: bool,
}

impl LineBuffers {
    pub fn shrunk(self) -> Self {
        Self { cache: self.cache, ..Self::default() }
    }

    /// Makes the `bytes` of `whole` a text of its own, if the work can go on.
    pub fn add(&mut self, block: &mut Block, whole: Part, bytes: Range<usize>, continues_event: bool) -> Result<Part> {
        let before = std::mem::replace(&mut self.checked, block.candidate_count());
        block.check_wanted()?;
        check_room_for_spans(before, self.checked, block.text(whole.text).len())?;
        let text = block.add_part(whole.text, bytes);
        self.parts.push(Line { whole, text, continues_event });
        Ok(Part { text, ..whole })
    }
}

pub(super) fn working_memory(text: &[u8]) -> usize {
    const LINE_BYTES: usize = 200;
    memchr::memchr_iter(b'\n', text).count() * LINE_BYTES
}

#[inline]
pub(super) fn is_one_line(text: &[u8]) -> bool {
    memchr::memchr(b'\n', text.trim_ascii()).is_none()
}

/// What the patterns and the key rules have read, in the normalised line.
#[inline]
fn candidates(parse: &Parse) -> impl Iterator<Item = Candidate> {
    let finder = |start| if start < parse.keys_start { Finder::Pattern } else { Finder::KeyRule };
    parse.spans.iter().map(move |&span| Candidate::proposed(span, finder(span.start)))
}

impl Lines {
    pub fn new(table: &Table, parser: Arc<Parser>) -> Self {
        let mut labels =
            (0..).zip(table.labels()).filter(|(_, label)| users::is_for_users(label)).map(|(number, _)| number);
        Self { user: labels.next().filter(|_| labels.next().is_none() && parser.patterns.knows_wording), parser }
    }

    /// Whether a guess is just a word of its message. A label such as `action` has plain words for values, and a user has not.
    fn is_wording(&self, guess: &RawSpan, text: &[u8]) -> bool {
        let (word, kinds) = (&text[guess.bytes()], &self.parser.patterns.labels[guess.label as usize].kinds);
        if Some(guess.label) == self.user {
            is_wording(word)
        } else {
            self.parser.patterns.knows_wording && kinds != &[Kind::Text] && word.len() > 1 && is_function_word(word)
        }
    }

    #[inline]
    pub(super) fn split(&self, model: &Model, buffers: &mut Buffers, block: &mut Block, whole: Part) -> Result<()> {
        if is_one_line(block.text(whole.text)) {
            return self.read(model, buffers, block, whole);
        }
        let mut lines = std::mem::take(&mut buffers.lines.starts);
        lines.extend(lines_of(block.text(whole.text)).map(|line| (true, line)));
        let outcome = lines.drain(..).try_for_each(|(_, line)| {
            let line = buffers.lines.add(block, whole, line, false)?;
            self.read(model, buffers, block, line)
        });
        buffers.lines.starts = lines;
        outcome
    }

    /// Answers a line from the cache or by the patterns, or asks the tagger about it.
    #[inline]
    pub(super) fn read(&self, model: &Model, buffers: &mut Buffers, block: &mut Block, line: Part) -> Result<()> {
        let (LineBuffers { cache, parse, .. }, bytes) = (&mut buffers.lines, block.text(line.text));
        if let Some((found, verdict)) =
            (model.uses_cache && self.parser.ignores_masked_digits).then(|| cache.get(bytes)).flatten()
        {
            buffers.stats.count(Source::Cache);
            buffers.findings.start_with(found.iter().copied());
            finish(model, buffers, verdict, block, line);
            return Ok(());
        }
        let outcome = self.parser.parse(bytes, parse);
        if outcome != Match::Partial {
            self.take_match(model, buffers, outcome, block, line);
            return Ok(());
        }
        let asked = buffers.guesser.ask_whole(model, line, parse.text(), parse.message_start, block);
        match asked {
            Ok(true) => self.guess(model, buffers, block, line),
            _ => cache.forget_miss(),
        }
        asked.map(drop)
    }

    /// Takes the guess for a line that has waited, while others were parsed.
    pub(super) fn guess_later(
        &self,
        model: &Model,
        buffers: &mut Buffers,
        block: &mut Block,
        line: Part,
    ) -> Result<()> {
        self.parser.parse(block.text(line.text), &mut buffers.lines.parse);
        self.guess(model, buffers, block, line);
        Ok(())
    }

    /// Completes the partial match at hand: by fragments, and then by the tagger's guess.
    fn guess(&self, model: &Model, buffers: &mut Buffers, block: &mut Block, line: Part) {
        let Buffers { guesser, findings, stats, lines: LineBuffers { cache, parse, partners, .. }, .. } = buffers;
        stats.count(guesser.source);
        self.parser.find_fragments(parse);
        findings.clear();
        findings.extend(candidates(parse));
        findings.extend(parse.fragment_spans.iter().map(|&span| Candidate::proposed(span, Finder::Fragment)));
        if let Some(label) = self.user {
            let (text, ignored) = (&parse.text()[parse.message_start..], &self.parser.patterns.hints.ignored_cues);
            findings.extend(users::names_in(text).filter_map(|name| {
                let cue = users::cue_before(text, name.start);
                let span = RawSpan::new(name, label, CUE_SCORE).shifted(parse.message_start);
                // Where the examples leave such a name unmarked, it is for redaction alone.
                let is_span = !ignored.iter().any(|other| other.as_bytes().eq_ignore_ascii_case(cue));
                self.parser.allows(parse, &span)?.then_some(Candidate { span, finder: Finder::Cue, is_span })
            }));
        }
        findings.extend(guesser.candidates().filter_map(|one| {
            Some(Candidate {
                is_span: self.parser.allows(parse, &one.span)? && !self.is_wording(&one.span, parse.text()),
                ..one
            })
        }));
        findings.sort_others();
        findings.resolve(parse.text());
        if !self.parser.patterns.hints.partners.is_empty() {
            self.add_partners(parse, partners, findings);
        }
        findings.relocate(|span| parse.original(span));
        // A known header says nothing of the message after it.
        let verdict = Verdict {
            exact: Some(false),
            unfamiliar: guesser.is_unfamiliar_from(model, parse.message_start),
            pattern: 0,
        };
        cache.insert(findings.all(), verdict);
        finish(model, buffers, verdict, block, line);
    }

    /// Gives each resolved span its partner, in place of another guess at the same number.
    fn add_partners(&self, parse: &Parse, partners: &mut Vec<RawSpan>, findings: &mut Findings) {
        let (hints, text) = (&self.parser.patterns.hints, parse.text());
        partners.clear();
        partners.extend(findings.spans().iter().filter_map(|one| hints.partner_of(&one.span, text)));
        partners.retain(|partner| self.parser.allows(parse, partner) == Some(true));
        let partner_at =
            |span: &RawSpan| partners.binary_search_by_key(&(span.start, span.end), |one| (one.start, one.end));
        findings.retain_spans(|span| {
            match partner_at(span).map(|at| partners[at]) {
                Ok(partner) if partner.label != span.label => *span = partner,
                _ => {}
            }
            true
        });
        partners.retain(|partner| findings.spans().binary_search_by_key(&partner.start, |one| one.span.start).is_err());
        findings.extend(partners.iter().map(|&span| Candidate::proposed(span, Finder::Fragment)));
        findings.resolve(text);
    }

    /// Gives each text of several lines the candidates of all. It is exact if all of them are. A later line of an event
    /// gets no guess of a label that the first has, if no example has that label twice.
    pub(super) fn assemble(&self, buffers: &mut Buffers, jobs: &mut [impl Job]) {
        let Buffers { findings, lines: LineBuffers { parts, taken, .. }, .. } = buffers;
        for lines in parts.chunk_by(|a, b| (a.whole.job, a.whole.text) == (b.whole.job, b.whole.text)) {
            let (whole, block) = (lines[0].whole.text, jobs[lines[0].whole.job].block());
            let mut verdict = Verdict { exact: Some(true), ..Verdict::default() };
            findings.clear();
            let joined = lines.iter().try_for_each(|line| {
                let (found, shift) = (block.result(line.text).map_err(Clone::clone)?, block.offset(line.text, whole));
                if !line.continues_event {
                    taken.clear();
                    taken.extend(found.spans.iter().map(|one| one.span.label));
                    taken.sort_unstable();
                }
                findings.extend(found.spans.iter().chain(found.others).map(|&Candidate { span, finder, is_span }| {
                    let is_repeat = || {
                        self.parser.patterns.labels[span.label as usize].is_single
                            && taken.binary_search(&span.label).is_ok()
                    };
                    let is_out = line.continues_event && span.score < 1.0 && is_repeat();
                    Candidate { span: span.shifted(shift), finder, is_span: is_span && !is_out }
                }));
                verdict.exact = verdict.exact.min(found.verdict.exact);
                verdict.pattern = if verdict.pattern == 0 { found.verdict.pattern } else { verdict.pattern };
                verdict.unfamiliar |= found.verdict.unfamiliar;
                Ok(())
            });
            findings.resolve(block.text(whole));
            findings.sort_others();
            match joined {
                _ if block.has_failed(whole) => {}
                Ok(()) => block.answer(whole, findings.all(), findings.spans().len(), verdict),
                Err(error) => block.fail(whole, error),
            }
        }
        parts.clear();
        jobs.iter_mut().for_each(|job| job.block().drop_parts());
    }

    /// Answers a line or an event that the patterns have just matched whole.
    #[inline]
    pub(super) fn take_match(
        &self,
        model: &Model,
        buffers: &mut Buffers,
        outcome: Match,
        block: &mut Block,
        line: Part,
    ) {
        let Buffers { findings, lines: LineBuffers { cache, parse, .. }, .. } = buffers;
        let verdict =
            Verdict { exact: Some(outcome == Match::Exact), unfamiliar: false, pattern: self.parser.kind_of(parse) };
        findings.start_with(candidates(parse).map(|one| Candidate { span: parse.original(one.span), ..one }));
        cache.insert(findings.all(), verdict);
        finish(model, buffers, verdict, block, line);
    }
}

#[inline]
fn finish(
    model: &Model,
    Buffers { findings, finisher, .. }: &mut Buffers,
    verdict: Verdict,
    block: &mut Block,
    line: Part,
) {
    finisher.recognise(model, block.text(line.text), findings);
    finisher.answer(model, findings, verdict, block, line.text);
}
