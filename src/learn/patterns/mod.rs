//! Induction of patterns, key rules and headers from the examples of a log table.
//!
//! An example is cut into a header, a message, and a tail of pairs. Headers and messages are grouped and aligned, each
//! on their own. All examples are then parsed again, and a pattern that gets one wrong is narrowed or dropped.

mod align;
mod cluster;
mod fragments;
mod guesses;
mod header;
mod hints;
mod keys;
mod line;
mod rows;
mod slots;

use std::collections::BTreeSet;

use self::cluster::{Clustering, Role};
use self::line::Line;
use self::slots::Labels;
use crate::patterns::{Kind, Match, Parse, Parser, Part, Pattern, Patterns, Shape, Slot};
use crate::text::RawSpan;

/// After so many rounds of narrowing, a pattern that is still wrong is dropped.
const NARROWING_ROUNDS: usize = 4;
/// A longer example has no pattern of its own.
const MAX_EXAMPLE_BYTES: usize = 64 << 10;
/// A wider pattern is tried on so many other lines, and so many such patterns are tried.
const WIDENING_TRIALS: [usize; 2] = [2000, 64];

/// A normalised example.
#[derive(Clone)]
pub(super) struct Marked<'a> {
    pub text: &'a str,
    pub marks: Vec<RawSpan>,
    /// Its place among the table's examples.
    pub example: u32,
    /// The labels that it was not marked for. Its marks of those are guesses.
    pub guessed: &'a [u32],
}

/// The five lists of lines that are grouped apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Headers,
    Messages,
    MessagesBeforeKeys,
    Lines,
    LinesBeforeKeys,
}

/// Where a pattern of the table came from: a list, and a group of that.
type Origin = Option<(List, usize)>;

struct Induction<'a> {
    lists: [Clustering<'a>; 5],
    /// All but the lists of patterns.
    base: Patterns,
    labels: &'a Labels,
}

/// What the `examples` show of each label's values.
pub(super) fn shapes(examples: &[Marked], label_count: usize) -> Vec<Shape> {
    Labels::new(
        &Vec::from_iter(examples.iter().map(|e| Line::new(e.text, e.marks.clone(), e.example, e.guessed))),
        label_count,
    )
    .shapes
}

pub(super) fn induce(examples: &[Marked], label_names: &[String], keep_tabs: bool) -> Patterns {
    let label_count = label_names.len();
    let examples = guesses::improved(examples);
    let usable = examples.iter().filter(|example| (1..=MAX_EXAMPLE_BYTES).contains(&example.text.len()));
    let lines_with = |keep: &dyn Fn(&Marked, &RawSpan) -> bool| {
        let marks = |e: &Marked| Vec::from_iter(e.marks.iter().filter(|mark| keep(e, mark)).copied());
        Vec::from_iter(usable.clone().map(|e| Line::new(e.text, marks(e), e.example, e.guessed)))
    };
    // The user's marks alone say what a label's values are like, and a guess that is none is dropped.
    let is_given = |example: &Marked, mark: &RawSpan| !example.guessed.contains(&mark.label);
    let labels = Labels::new(&lines_with(&is_given), label_count);
    let lines = lines_with(&|example, mark| {
        let value = &example.text.as_bytes()[mark.start as usize..mark.end as usize];
        is_given(example, mark) || labels.shapes[mark.label as usize].admits(value)
    });
    let (keys, tails) = keys::induce(&lines, &labels);
    let without_pairs = lines.iter().zip(&tails).map(|(line, tail)| match tail {
        Some(tail) if tail.is_plain => line.slice(0..tail.start),
        _ => line.clone(),
    });
    let header_ends = header::find(&without_pairs.collect::<Vec<_>>());

    let mut lists: [Vec<Line>; 5] = Default::default();
    for ((line, tail), header_end) in lines.iter().zip(tails).zip(header_ends) {
        let mut add = |list: List, bytes| lists[list as usize].push(line.slice(bytes));
        header_end.into_iter().for_each(|end| add(List::Headers, 0..end));
        match (tail, header_end) {
            (Some(tail), Some(end)) if end <= tail.start => add(List::MessagesBeforeKeys, end..tail.start),
            (Some(tail), _) => add(List::LinesBeforeKeys, 0..tail.start),
            (None, _) => {}
        }
        if tail.is_none_or(|tail| !tail.is_plain) {
            add(
                if header_end.is_some() { List::Messages } else { List::Lines },
                header_end.unwrap_or(0)..line.text.len(),
            );
        }
    }
    let mut roles = [Role::Header].into_iter();
    let lists = lists.map(|lines| Clustering::new(lines, roles.next().unwrap_or(Role::Message), &labels));
    let base = Patterns {
        keep_tabs,
        events: labels.has_events,
        keys,
        labels: labels.shapes.clone(),
        knows_wording: true,
        hints: hints::of(&lines, label_names),
        ..Patterns::default()
    };
    let mut induction = Induction { lists, base, labels: &labels };
    induction.widen();
    Patterns { fragments: fragments::induce(&Vec::from_iter(&lines), &labels), ..induction.verified(&lines) }
}

impl Induction<'_> {
    /// Adds each wider pattern that gets none of its list's lines wrong, even where a better one would win.
    fn widen(&mut self) {
        // A row of blanks whose marks reach to its end is all header.
        let headers = &mut self.lists[List::Headers as usize];
        let rows = Vec::from_iter(headers.open_rows(|header| rows::is_long(&header.parts)));
        headers.groups.extend(rows);
        let mut parse = Parse::default();
        for [list, sibling] in [[List::Messages, List::MessagesBeforeKeys], [List::Lines, List::LinesBeforeKeys]] {
            for (list, sibling) in [(list, sibling), (sibling, list)] {
                let clustering = &self.lists[list as usize];
                let mut groups = clustering.wider_groups();
                groups.truncate(WIDENING_TRIALS[1]);
                groups.retain(|group| {
                    let parser =
                        Parser::new(Patterns { lines: Vec::from_iter(clustering.pattern(group)), ..self.base.clone() });
                    let mut others =
                        clustering.lines.iter().chain(&self.lists[sibling as usize].lines).take(WIDENING_TRIALS[0]);
                    others.all(|line| {
                        parser.parse(line.text.as_bytes(), &mut parse) != Match::Exact || line.agrees_with(&parse.spans)
                    })
                });
                self.lists[list as usize].groups.append(&mut groups);
            }
        }
    }

    /// The patterns of all groups, and the origins of the headers, the messages and the whole lines.
    fn patterns(&self) -> (Patterns, [Vec<Origin>; 3]) {
        let (mut patterns, mut origins) = (self.base.clone(), [Vec::new(), Vec::new(), Vec::new()]);
        let [_, messages, before_keys, ..] = &self.lists;
        let is_header_only = before_keys.lines.is_empty()
            && messages.lines.iter().all(|line| line.marks.is_empty())
            && messages.has_free_wording();
        for list in [List::Headers, List::Messages, List::MessagesBeforeKeys, List::Lines, List::LinesBeforeKeys] {
            let clustering = &self.lists[list as usize];
            for (at, group) in
                clustering.groups.iter().enumerate().filter(|_| !(is_header_only && list == List::Messages))
            {
                let Some(mut pattern) = clustering.pattern(group) else { continue };
                pattern.then_keys = matches!(list, List::MessagesBeforeKeys | List::LinesBeforeKeys);
                let (place, to) = match list {
                    List::Headers => (0, &mut patterns.headers),
                    List::Messages | List::MessagesBeforeKeys => (1, &mut patterns.messages),
                    List::Lines | List::LinesBeforeKeys => (2, &mut patterns.lines),
                };
                if place == 1 && !pattern.parts.is_empty() {
                    pattern.parts.insert(0, Part::Literal(" ".to_owned()));
                }
                // A pattern that would match nearly anything says nothing.
                if pattern.is_distinctive() || pattern.then_keys || place == 1 {
                    to.push(pattern);
                    origins[place].push(Some((list, at)));
                }
            }
        }
        if is_header_only {
            let any = vec![Part::Literal(" ".to_owned()), Part::Slot(Slot::wildcard(Kind::Text))];
            let examples: Vec<u32> = messages.lines.iter().map(|line| line.example).collect();
            patterns.messages = [any, Vec::new()]
                .map(|parts| Pattern { parts, exact: true, examples: examples.clone(), ..Pattern::default() })
                .into();
            origins[1] = vec![None; 2];
        }
        self.share_nones(&mut patterns);
        (patterns, origins)
    }

    /// A format that writes `?` for one missing value does so for any.
    fn share_nones(&self, patterns: &mut Patterns) {
        let Patterns { headers, messages, lines, keys, .. } = patterns;
        let of_keys =
            keys.keys.values_mut().flat_map(|rule| rule.values.iter_mut().chain(rule.repeats.iter_mut().flatten()));
        let parts =
            headers.iter_mut().chain(messages).chain(lines).chain(of_keys).flat_map(|pattern| &mut pattern.parts);
        let slots = parts.filter_map(|part| if let Part::Slot(slot) = part { Some(slot) } else { None });
        let slots: Vec<&mut Slot> =
            slots.filter(|slot| slot.label.is_some_and(|label| self.labels.takes_for_none(label))).collect();
        let shared = BTreeSet::from_iter(
            slots
                .iter()
                .flat_map(|slot| &slot.nones)
                .filter(|none| matches!(&none[..], "?" | "(null)" | "(none)"))
                .cloned(),
        );
        for slot in slots {
            slot.nones = Vec::from_iter(BTreeSet::from_iter(slot.nones.drain(..).chain(shared.clone())));
        }
    }

    /// Narrows the patterns until none gets an example wrong.
    fn verified(mut self, lines: &[Line]) -> Patterns {
        let mut parse = Parse::default();
        for round in 0.. {
            let (patterns, origins) = self.patterns();
            let (parser, mut wrong) = (Parser::new(patterns), BTreeSet::new());
            for line in lines {
                if parser.parse(line.text.as_bytes(), &mut parse) != Match::Exact || line.agrees_with(&parse.spans) {
                    continue;
                }
                let [header, rest] = parse.patterns.map(|index| index.map(|index| index as usize));
                let in_header = parse.spans.partition_point(|span| (span.start as usize) < parse.message_start);
                let is_header_right = || {
                    let bytes = 0..parse.message_start;
                    line.marks_over(&bytes).iter().all(|mark| mark.end as usize <= bytes.end)
                        && line.slice(bytes).agrees_with(&parse.spans[..in_header])
                };
                let header_origin = header.and_then(|at| origins[0][at]);
                let rest_origin = rest.and_then(|at| origins[if header.is_some() { 1 } else { 2 }][at]);
                wrong.extend(if header.is_some() && !is_header_right() {
                    header_origin
                } else {
                    rest_origin.or(header_origin)
                });
            }
            if wrong.is_empty() {
                return without_disputes(parser, lines);
            }
            for (list, at) in wrong.into_iter().rev() {
                let clustering = &mut self.lists[list as usize];
                let group = clustering.groups.remove(at);
                if round < NARROWING_ROUNDS {
                    let narrower = clustering.narrowed(group);
                    clustering.groups.extend(narrower);
                }
            }
        }
        unreachable!("each round drops a pattern, in the end")
    }
}

/// The patterns of `parser`, of which none is exact that has a disputed key. That is one which is marked in some examples and
/// not in others, so much alike that no pattern tells them apart. Any other line's mark there would be luck.
fn without_disputes(parser: Parser, lines: &[Line]) -> Patterns {
    let (mut parse, rules) = (Parse::default(), &parser.patterns.keys);
    let unsure = Vec::from_iter(lines.iter().map(|line| (line, keys::unsure_in(line, rules))));
    let mut disputed = BTreeSet::new();
    for (line, keys) in unsure.iter().filter(|(_, keys)| !keys.is_empty()) {
        if parser.parse(line.text.as_bytes(), &mut parse) != Match::Exact {
            disputed.extend(keys);
        }
    }
    let doubtful = unsure.iter().filter(|(_, keys)| keys.iter().any(|key| disputed.contains(key)));
    let doubtful = BTreeSet::from_iter(doubtful.map(|(line, _)| line.example));
    let mut patterns = parser.patterns;
    for pattern in patterns.messages.iter_mut().chain(&mut patterns.lines).filter(|pattern| !pattern.then_keys) {
        pattern.exact &= !pattern.examples.iter().any(|example| doubtful.contains(example));
    }
    patterns
}
