//! What is hidden in a text: in each of its parts, all that was found there, and what nothing vouches for.

use std::borrow::Cow;
use std::ops::Range;

use super::{Redactor, cover, pieces, unknown, vault};
use crate::document::Document;
use crate::find::survey::{has_header, is_name};
use crate::find::{Candidate, Finder, users};
use crate::patterns::Kind;
use crate::syntax::structure::{Coding, Role, Structure};
use crate::text::{DOCUMENT_VERSION, RawSpan, as_str, shifted};
use crate::{Profile, SpansRef, Table};

pub(super) const UNKNOWN: &str = "unknown";

/// Adds what is to be hidden within a stretch that nothing hides yet.
type FindInGap<'a> = &'a dyn Fn(Range<usize>, &mut Vec<Range<usize>>);

/// A stretch of a part's text that is replaced.
pub(super) struct Hidden<'a> {
    pub part: Option<usize>,
    pub bytes: Range<usize>,
    pub label: &'a str,
    pub finder: &'static str,
}

pub(super) struct Plan<'a> {
    pub structure: Structure,
    /// In the order of the text.
    pub hidden: Vec<Hidden<'a>>,
}

/// A text as [`cover`] sees it, byte for byte. In a document, markup is a part of no word, unless it stands for a letter.
fn as_words<'a>(text: &'a [u8], table: &Table) -> Cow<'a, str> {
    let mut words = as_str(text);
    if table.text_version() == DOCUMENT_VERSION {
        Document::markup_of(text, |bytes, meaning| {
            let filler = if meaning.starts_with(char::is_alphanumeric) { "x" } else { " " };
            words.to_mut().replace_range(bytes.clone(), &filler.repeat(bytes.len()));
        });
    }
    words
}

/// The stretches of `0..len` that none of `hidden` has.
fn gaps(hidden: &[Hidden], len: usize) -> Vec<Range<usize>> {
    let starts = [0].into_iter().chain(hidden.iter().map(|one| one.bytes.end));
    let gaps = starts.zip(hidden.iter().map(|one| one.bytes.start).chain([len]));
    gaps.map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
}

impl Redactor {
    pub(super) fn plan<'a>(&self, text: &[u8], spans: SpansRef<'a>) -> Plan<'a> {
        let (mut structure, mut hidden) = (Structure::default(), Vec::new());
        _ = structure.read(text, spans.layout);
        let in_free_text = self.in_free_text(text, spans);
        let all = spans.spans.iter().chain(spans.others).chain(&in_free_text);
        if structure.is_plain() && in_free_text.is_empty() {
            self.hide_in((text, None), spans.table(), spans, false, &mut hidden);
            return Plan { structure, hidden };
        }
        let leaves = Vec::from_iter(
            structure.leaves().map(|leaf| (leaf, structure.original(leaf, 0..structure.text_of(leaf, text).len()))),
        );
        let mut found = Vec::new();
        for one in all {
            let first = leaves.partition_point(|(_, place)| place.end <= one.span.start as usize);
            for (at, (leaf, place)) in
                leaves.iter().enumerate().skip(first).take_while(|(_, (_, place))| place.start < one.span.end as usize)
            {
                let is_inside = place.start <= one.span.start as usize && one.span.end as usize <= place.end;
                let span = RawSpan::new(structure.inward(*leaf, one.span.bytes()), one.span.label, one.span.score);
                found.extend((span.start < span.end).then_some((at, Candidate { span, ..*one }, is_inside)));
            }
        }
        found.sort_by_key(|(at, one, _)| (*at, !one.is_span, one.span.start));
        let (mut rest, has_header, table) = (&found[..], has_header(&structure), spans.table());
        for (at, &(leaf, _)) in leaves.iter().enumerate() {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|(other, ..)| *other == at));
            let (text, role) = (structure.text_of(leaf, text), structure.role(leaf));
            let whole = |label, finder| Hidden { part: leaf, bytes: 0..text.len(), label, finder };
            match role {
                Role::Attachment => hidden.push(whole("attachment", "attachment")),
                Role::Opaque => hidden.push(whole(UNKNOWN, UNKNOWN)),
                _ => {
                    // A prose table has spared the names of values itself. A log table has read them as a part of its line.
                    let stays = role == Role::Key
                        || role == Role::Header && is_name(&as_str(text), role, has_header, table.lexicon());
                    let counts = |(_, one, is_inside): &&(_, Candidate, bool)| {
                        !stays
                            || table.profile() != Profile::Logs
                            || *is_inside && (one.finder != Finder::Tagger && one.span.score == 1.0)
                    };
                    let own = Vec::from_iter(own.iter().filter(counts).map(|(_, one, _)| *one));
                    let ((winners, others), first) =
                        (own.split_at(own.partition_point(|one| one.is_span)), hidden.len());
                    self.hide_in((text, leaf), table, SpansRef { spans: winners, others, ..spans }, stays, &mut hidden);
                    // What was left of a number would be none.
                    if hidden.len() > first
                        && leaf.is_some_and(|leaf| structure.parts()[leaf].coding == Coding::JsonNumber)
                    {
                        hidden.truncate(first + 1);
                        hidden[first].bytes = 0..text.len();
                    }
                }
            }
        }
        Plan { structure, hidden }
    }

    /// What a log table's fragments, and the cues for users, find within the values of free text that stay.
    fn in_free_text(&self, text: &[u8], spans: SpansRef<'_>) -> Vec<Candidate> {
        let (mut found, labels) = (Vec::new(), spans.table().labels());
        let Some(parser) = spans.table().parser().filter(|_| !self.labels.is_empty()) else { return found };
        let is_free = |span: &RawSpan| {
            parser.patterns.labels.get(span.label as usize).is_some_and(|label| label.kinds.contains(&Kind::Text))
        };
        for free in spans
            .spans
            .iter()
            .map(|one| one.span)
            .filter(|span| is_free(span) && !self.redacts(&labels[span.label as usize]))
        {
            let value = &text[free.bytes()];
            parser.each_fragment(value, &mut |_, spans| {
                found.extend(
                    spans.iter().map(|span| Candidate::unsure(span.shifted(free.start as usize), Finder::Fragment)),
                );
            });
            if let Some(user) = labels.iter().position(|label| users::is_for_users(label) && self.redacts(label)) {
                let names = users::names_in(value)
                    .map(|name| RawSpan::new(shifted(name, free.start as usize), user as u32, 1.0));
                found.extend(names.map(|name| Candidate::unsure(name, Finder::Cue)));
            }
        }
        found
    }

    /// Appends what is hidden in one part, which has this `text` and these `spans`. A part that `stays` has nothing unknown.
    fn hide_in<'a>(
        &self,
        (text, part): (&[u8], Option<usize>),
        table: &'a Table,
        spans: SpansRef<'_>,
        stays: bool,
        hidden: &mut Vec<Hidden<'a>>,
    ) {
        let (first, label) = (hidden.len(), |one: &Candidate| &*table.labels()[one.span.label as usize]);
        let is_chosen = |one: &&Candidate| self.redacts(label(one));
        let mut chosen = Vec::from_iter(spans.spans.iter().filter(is_chosen).copied());
        if !spans.others.is_empty() {
            chosen = pieces::union(text, &chosen, spans.others.iter().filter(is_chosen).copied());
        }
        if !chosen.is_empty() {
            let words = as_words(text, table);
            hidden.extend(cover::covers(&words, chosen.iter().map(|one| (one.span.bytes(), label(one)))).map(
                |(bytes, label)| {
                    let next = chosen.partition_point(|one| one.span.end as usize <= bytes.start);
                    Hidden { part, bytes, label, finder: chosen[next.min(chosen.len() - 1)].finder.name() }
                },
            ));
        }
        let mut fill = |label, finder, find: FindInGap| {
            let mut found = Vec::new();
            gaps(&hidden[first..], text.len()).into_iter().for_each(|gap| find(gap, &mut found));
            hidden.extend(found.into_iter().map(|bytes| Hidden { part, bytes, label, finder }));
            hidden[first..].sort_by_key(|one| one.bytes.start);
        };
        if self.vault.is_some() {
            fill("literal", "vault", &|gap, found| vault::find_unrestorable(text, gap, found));
        }
        if stays {
            return;
        }
        if !spans.is_exact() && table.knows_wording() {
            let (words, vouched) = (as_str(text), unknown::vouched(&as_str(text), spans));
            fill(UNKNOWN, UNKNOWN, &|gap, found| unknown::words(&words, gap, &vouched, table, found));
        } else if !text.is_ascii() && self.relies_on_tagger(table) {
            let (words, kept) = (as_str(text), unknown::kept(&as_str(text), table));
            fill(UNKNOWN, UNKNOWN, &|gap, found| unknown::scripts(&words, gap, &kept, table, found));
        }
    }

    /// Whether a label that is redacted has nothing but the encoder to find it.
    fn relies_on_tagger(&self, table: &Table) -> bool {
        let is_tagged = |label: &&String| {
            !table.recognisers().any(|(recognised, one)| recognised == *label && one != crate::Recogniser::Postcode)
                && !table.always_rules().any(|(ruled, _)| ruled == *label)
        };
        table.metadata().labels.iter().filter(is_tagged).any(|label| self.redacts(label))
    }
}
