//! Other mentions of the names that were found in a document. A person is also known by each part of their name.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use unicode_normalization::UnicodeNormalization;

use super::names::is_dangling;
use super::{Candidate, Conventions, Finder, Findings, name_forms};
use crate::Profile;
use crate::document::Document;
use crate::text::{Kind, Languages, RawSpan, Tokens};

/// A longer name is not looked for.
const MAX_TOKENS: usize = 8;
/// The same where each character may be a token.
const MAX_UNSPACED_TOKENS: usize = 24;
/// The mentions of a name with a lower score are for redaction alone.
const MIN_SCORE: f32 = 0.5;

/// Buffers that are reused.
#[derive(Default)]
pub(crate) struct Mentions {
    languages: Languages,
    tokens: Tokens,
    word: String,
    /// Each token's text in lower case and without the ending of its case, hashed.
    keys: Vec<u64>,
    /// By the hash of a run of tokens: the best span that has them for a name, or `None` if they only begin one.
    names: HashMap<u64, Option<Source>>,
}

#[derive(Clone, Copy)]
struct Source {
    span: RawSpan,
    /// Whether the name is a part of the span.
    is_part: bool,
}

impl Source {
    /// The candidate for a `mention` of this, unless one of the `spans` has it under the same label.
    fn mentioned(&self, text: &str, mention: RawSpan, spans: &[Candidate]) -> Option<Candidate> {
        let next = spans.get(spans.partition_point(|one| one.span.end <= mention.start)).map(|one| one.span);
        let holds =
            |span: RawSpan| span.label == mention.label && span.start <= mention.start && mention.end <= span.end;
        let (written, name) = (&text[mention.bytes()], &text[self.span.bytes()]);
        // A host called `asa` is not named in the code `ASA-6-113004`.
        let is_code = written != name
            && !written.contains(char::is_lowercase)
            && matches!(text.as_bytes()[mention.end as usize..], [b'-', b'0'..=b'9', ..]);
        (!next.is_some_and(holds) && !is_code).then_some(Candidate {
            span: mention,
            finder: if self.is_part { Finder::NamePart } else { Finder::Mention },
            is_span: mention.score >= MIN_SCORE && (!written.starts_with(char::is_lowercase) || written == name),
        })
    }
}

fn extended(hash: u64, key: u64) -> u64 {
    FixedState::default().hash_one((hash, key))
}

impl Mentions {
    /// Adds each mention of a name that is among the spans. One that is not spelt as a name is for redaction alone.
    pub fn find(&mut self, document: &Document, conventions: &Conventions, findings: &mut Findings) {
        if !findings.spans().iter().any(|one| conventions.name_style(&one.span).is_some()) {
            return;
        }
        let text = document.text();
        self.names.clear();
        self.languages = conventions.languages;
        for Candidate { span, .. } in findings.spans() {
            if let Some(style) = conventions.name_style(span) {
                self.note(&text[span.bytes()], *span, style.is_person);
            }
        }
        for segment in document.segments() {
            let (len, mut at) = (self.read(&text[segment.clone()]), 0);
            while at < len {
                let found = self.longest_name(at..len.min(at + self.max_tokens()));
                if let Some((len, source)) = found {
                    let mention =
                        RawSpan::new(self.tokens.bytes_of(at..at + len), source.span.label, source.span.score);
                    let candidate = source.mentioned(text, mention.shifted(segment.start), findings.spans());
                    findings.extend(candidate.and_then(|one| self.in_context(text, one)));
                }
                at += found.map_or(1, |(len, _)| len);
            }
        }
        findings.resolve(text.as_bytes());
    }

    fn max_tokens(&self) -> usize {
        if self.languages == Languages::Many { MAX_UNSPACED_TOKENS } else { MAX_TOKENS }
    }

    /// Outside English, neither a capital nor the edge of a token shows that a `mention` is a name.
    fn in_context(&self, text: &str, mut mention: Candidate) -> Option<Candidate> {
        if self.languages == Languages::Many {
            let bytes = mention.span.bytes();
            let (before, after, written) = (&text[..bytes.start], &text[bytes.end..], &text[bytes]);
            if name_forms::is_inside_a_word(before, written, after) {
                return None;
            }
            mention.is_span &= !(mention.finder == Finder::NamePart && name_forms::may_be_a_noun(before, written));
        }
        Some(mention)
    }

    /// Returns how many tokens `text` has.
    fn read(&mut self, text: &str) -> usize {
        self.keys.clear();
        self.tokens.truncate(0);
        for token in self.tokens.split(Profile::Prose, text.as_bytes()) {
            let mut hasher = FixedState::default().build_hasher();
            let written = &text[self.tokens.bytes_of(token..token + 1)];
            self.word.clear();
            if written.is_ascii() {
                self.word.push_str(written);
                self.word.make_ascii_lowercase();
            } else {
                self.word.extend(crate::text::fold(written).nfc());
            }
            let word = if self.languages == Languages::Many { name_forms::stem(&self.word) } else { &self.word };
            hasher.write(word.as_bytes());
            self.keys.push(hasher.finish());
        }
        self.keys.len()
    }

    /// Remembers the names that `span` gives, which has this `text`.
    fn note(&mut self, text: &str, span: RawSpan, is_person: bool) {
        let whole = 0..self.read(text);
        if whole.len() > self.max_tokens() || text.chars().nth(1).is_none() {
            return;
        }
        self.insert(whole.clone(), Source { span, is_part: false });
        for token in whole.clone().filter(|_| is_person && whole.len() > 1) {
            let word = &text[self.tokens.bytes_of(token..token + 1)];
            let is_particle = token + 1 < whole.end && token > 0 && word.starts_with(char::is_lowercase);
            if self.tokens.all().token(token).kind == Kind::Word
                && word.chars().nth(1).is_some()
                && !is_particle
                && !is_dangling(&word.to_lowercase())
            {
                self.insert(token..token + 1, Source { span, is_part: true });
            }
        }
        if is_person && self.languages == Languages::Many {
            for part in name_forms::unspaced_parts(text) {
                let tokens = 0..self.read(part);
                self.insert(tokens, Source { span, is_part: true });
            }
        }
    }

    fn insert(&mut self, tokens: Range<usize>, source: Source) {
        let mut hash = 0;
        for &key in &self.keys[tokens] {
            hash = extended(hash, key);
            self.names.entry(hash).or_insert(None);
        }
        // A full name says more of its parts than they do alone.
        let rank = |source: &Source| (source.is_part && source.span.score >= MIN_SCORE, source.span.score);
        let known = self.names.entry(hash).or_insert(None);
        if known.is_none_or(|known| rank(&known) < rank(&source)) {
            *known = Some(source);
        }
    }

    /// The longest name that `tokens` begin with, and its length.
    fn longest_name(&self, tokens: Range<usize>) -> Option<(usize, Source)> {
        let mut hash = 0;
        let runs = self.keys[tokens].iter().map_while(|&key| {
            hash = extended(hash, key);
            self.names.get(&hash)
        });
        (1..).zip(runs).filter_map(|(len, source)| Some((len, (*source)?))).last()
    }
}
