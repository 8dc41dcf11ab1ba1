//! Other mentions of the names that were found in a document. A person is also known by each part of their name.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::Conventions;
use crate::Profile;
use crate::document::Document;
use crate::text::{Kind, RawSpan, Tokens};

/// A longer name is not looked for.
const MAX_TOKENS: usize = 8;
/// The mentions of a name with a lower score are covered in redaction, but are no spans.
const MIN_SCORE: f32 = 0.5;

/// Buffers that are reused.
#[derive(Default)]
pub(crate) struct Mentions {
    tokens: Tokens,
    /// Each token's text in lower case, hashed.
    keys: Vec<u64>,
    /// By the hash of a run of tokens: the best span that has them for a name, or `None` if they only begin one.
    names: HashMap<u64, Option<Source>>,
    added: Vec<RawSpan>,
}

#[derive(Clone, Copy)]
struct Source {
    span: RawSpan,
    /// Whether the name is a part of the span.
    is_part: bool,
}

fn extended(hash: u64, key: u64) -> u64 {
    FixedState::default().hash_one((hash, key))
}

impl Mentions {
    /// Adds to the sorted `spans` each mention that is spelt as a name, and to `covered` all others.
    pub fn carry(
        &mut self,
        document: &Document,
        conventions: &Conventions,
        spans: &mut Vec<RawSpan>,
        covered: &mut Vec<RawSpan>,
    ) {
        if !spans.iter().any(|span| conventions.name_style(span).is_some()) {
            return;
        }
        let text = document.text();
        self.names.clear();
        for span in spans.iter() {
            if let Some(style) = conventions.name_style(span) {
                self.note(&text[span.bytes()], *span, style.is_person);
            }
        }
        for segment in document.segments() {
            let (len, mut at) = (self.read(&text[segment.clone()]), 0);
            while at < len {
                let found = self.longest_name(at..len.min(at + MAX_TOKENS));
                if let Some((len, source)) = found {
                    let mention =
                        RawSpan::new(self.tokens.bytes_of(at..at + len), source.span.label, source.span.score);
                    self.take(text, mention.shifted(segment.start), source, spans, covered);
                }
                at += found.map_or(1, |(len, _)| len);
            }
        }
        spans.append(&mut self.added);
        spans.sort_unstable_by_key(|span| span.start);
    }

    /// Returns how many tokens `text` has.
    fn read(&mut self, text: &str) -> usize {
        self.keys.clear();
        self.tokens.truncate(0);
        for token in self.tokens.split(Profile::Prose, text.as_bytes()) {
            let mut hasher = FixedState::default().build_hasher();
            let word = text[self.tokens.bytes_of(token..token + 1)].chars();
            word.flat_map(char::to_lowercase).for_each(|c| hasher.write_u32(if c == '’' { '\'' } else { c }.into()));
            self.keys.push(hasher.finish());
        }
        self.keys.len()
    }

    /// Remembers the names that `span` gives, which has this `text`.
    fn note(&mut self, text: &str, span: RawSpan, is_person: bool) {
        let whole = 0..self.read(text);
        if whole.len() > MAX_TOKENS || text.chars().nth(1).is_none() {
            return;
        }
        self.insert(whole.clone(), Source { span, is_part: false });
        for token in whole.clone().filter(|_| is_person && whole.len() > 1) {
            let word = &text[self.tokens.bytes_of(token..token + 1)];
            let is_particle = token + 1 < whole.end && token > 0 && word.starts_with(char::is_lowercase);
            if self.tokens.all().token(token).kind == Kind::Word && word.chars().nth(1).is_some() && !is_particle {
                self.insert(token..token + 1, Source { span, is_part: true });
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

    fn take(
        &mut self,
        text: &str,
        mention: RawSpan,
        source: Source,
        spans: &mut [RawSpan],
        covered: &mut Vec<RawSpan>,
    ) {
        let (written, name) = (&text[mention.bytes()], &text[source.span.bytes()]);
        let is_sure = mention.score >= MIN_SCORE && (!written.starts_with(char::is_lowercase) || written == name);
        let next = spans.partition_point(|span| span.end <= mention.start);
        match spans.get_mut(next).filter(|span| span.start < mention.end) {
            None if is_sure => self.added.push(mention),
            Some(span) if span.label == mention.label && span.start <= mention.start && mention.end <= span.end => {}
            Some(span) if is_sure && source.is_part && span.bytes() == mention.bytes() => {
                covered.push(std::mem::replace(span, mention));
            }
            _ => covered.push(mention),
        }
    }
}
