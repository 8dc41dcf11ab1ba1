//! Revising discovered patterns by marked lines, so that one such line serves its whole group.
//!
//! A mark names a value, or makes a value of what was taken for wording. A value that is left unmarked keeps its label.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::groups::Groups;
use super::header::Header;
use super::mask::STRUCTURE;
use super::table::{Discovered, marks_of};
use super::templates::add_patterns;
use crate::patterns::{Kind, MAX_PARTS, MAX_PIECES, Match, Parse, Parser, Part, Pattern, Patterns, Shape, Slot};
use crate::table::ExampleSet;
use crate::text::RawSpan;
use crate::{Example, Mark, Result};

/// The bytes that each part of the `pattern` has in the normalised `text`, which it matches from `at` on. Its slots have `values`.
fn extents(pattern: &Pattern, text: &str, mut at: usize, values: &[RawSpan]) -> Vec<Range<usize>> {
    let mut values = values.iter().peekable();
    let extent = |part: &Part| {
        let bytes = match part {
            Part::Literal(literal) => {
                let start = at + text[at..].find(literal).unwrap_or(0);
                start..text.floor_char_boundary(start + literal.len())
            }
            Part::Slot(slot) => values.next_if(|value| Some(value.label) == slot.label).map_or(at..at, RawSpan::bytes),
        };
        at = bytes.end;
        bytes
    };
    pattern.parts.iter().map(extent).collect()
}

/// A slot for such values as the one at these `bytes`. The punctuation that touches it ends it.
fn slot_for(text: &str, bytes: Range<usize>, label: Option<u32>) -> Part {
    let (value, next) = (&text[bytes.clone()], text[bytes.end..].chars().next().filter(char::is_ascii_punctuation));
    let kind_of = |piece: &str| Kind::of([piece.as_bytes()].into_iter(), |kind| kind.is_typed() || kind == Kind::Word);
    let mut kinds = Vec::from_iter(
        value.split(' ').map(|piece| Some(kind_of(piece)).filter(|&kind| kind != Kind::Hex).unwrap_or(Kind::Word)),
    );
    if kinds.len() > 1 && (kinds.len() > MAX_PIECES || !kinds.contains(&Kind::Time)) {
        kinds = vec![Kind::Text];
    }
    let previous = text[..bytes.start].chars().next_back().filter(char::is_ascii_punctuation);
    let stops = match kinds[..] {
        [Kind::Word] => STRUCTURE.chars().chain(next).chain(previous).filter(|&stop| !value.contains(stop)).collect(),
        [Kind::Text] => next.filter(|&stop| STRUCTURE.contains(stop) && !value.contains(stop)).into_iter().collect(),
        _ => String::new(),
    };
    Part::Slot(Slot { label, kinds, stops, nones: Vec::new(), quotable: false })
}

fn push_literal(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Literal(last)) => *last += text,
        _ => parts.extend((!text.is_empty()).then(|| Part::Literal(text.into()))),
    }
}

/// The parts of `pattern`, which have these `extents`, with a slot for each of the `marks`.
fn cut(pattern: &Pattern, extents: &[Range<usize>], text: &str, marks: &[RawSpan]) -> Vec<Part> {
    let mut parts = Vec::new();
    for (part, bytes) in pattern.parts.iter().zip(extents) {
        let over = marks.iter().filter(|mark| mark.bytes().start < bytes.end && bytes.start < mark.bytes().end);
        let over = Vec::from_iter(over);
        if let Part::Slot(_) = part
            && over.iter().all(|mark| mark.bytes() == *bytes)
        {
            parts.push(part.clone());
            continue;
        }
        // What a mark leaves of a value keeps that value's label, but for the punctuation that joins the two.
        let push_rest = |parts: &mut Vec<Part>, rest: Range<usize>| {
            let (mut core, is_joint) = (&text[rest.clone()], |c: char| !c.is_alphanumeric());
            core = if rest.start > bytes.start { core.trim_start_matches(is_joint) } else { core };
            core = if rest.end < bytes.end { core.trim_end_matches(is_joint) } else { core };
            match part {
                Part::Slot(slot) if !core.is_empty() => {
                    let start = rest.start + text[rest.clone()].find(core).unwrap_or(0);
                    push_literal(parts, &text[rest.start..start]);
                    parts.push(slot_for(text, start..start + core.len(), slot.label));
                    push_literal(parts, &text[start + core.len()..rest.end]);
                }
                _ => push_literal(parts, &text[rest]),
            }
        };
        let mut at = bytes.start;
        for mark in over {
            if mark.bytes().start >= at {
                push_rest(&mut parts, at..mark.bytes().start);
                parts.push(slot_for(text, mark.bytes(), Some(mark.label)));
            }
            at = mark.bytes().end.min(bytes.end);
        }
        push_rest(&mut parts, at..bytes.end);
    }
    parts
}

/// Which list of patterns one is in.
#[derive(Clone, Copy, PartialEq)]
enum List {
    Headers,
    Messages,
    Lines,
}

impl List {
    fn of(self, patterns: &mut Patterns) -> &mut Vec<Pattern> {
        match self {
            Self::Headers => &mut patterns.headers,
            Self::Messages => &mut patterns.messages,
            Self::Lines => &mut patterns.lines,
        }
    }
}

impl Discovered {
    /// The patterns as the `new` examples would have them, and all examples with the marks that those patterns give. A new
    /// one keeps its own marks too.
    pub fn revised(&self, earlier: &[ExampleSet], new: &[Example]) -> Result<(Self, Vec<ExampleSet>)> {
        if new.is_empty() {
            return Ok((self.clone(), earlier.to_vec()));
        }
        let texts = BTreeSet::from_iter(new.iter().map(Example::text));
        let earlier = earlier.iter().flat_map(|set| &set.examples).filter(|example| !texts.contains(example.text()));
        let earlier = Vec::from_iter(earlier);
        let mut revised = self.with_kinds_of(new);
        let marked = new.iter().flat_map(Example::marks).map(|mark| mark.label.clone());
        revised.patterns.discovered.get_or_insert_default().extend(marked);
        let (mut parser, mut parse) = (revised.parser(), Parse::default());
        for example in new {
            if parser.parse(example.text().as_bytes(), &mut parse) == Match::Exact
                && let found = marks_of(&parse, &revised.labels)
                && !example.marks().iter().all(|mark| found.contains(mark))
            {
                revised.follow(example, &parse, &parser, &earlier);
                parser = revised.parser();
            }
        }
        let mut examples = Vec::new();
        for (example, is_new) in earlier.into_iter().map(|old| (old, false)).chain(new.iter().map(|new| (new, true))) {
            let is_exact = parser.parse(example.text().as_bytes(), &mut parse) == Match::Exact;
            let own = if is_new || !is_exact { example.marks() } else { &[] };
            let is_free =
                |mark: &Mark| is_exact && own.iter().all(|own| own.end <= mark.start || mark.end <= own.start);
            let marks = marks_of(&parse, &revised.labels).into_iter().filter(is_free).chain(own.iter().cloned());
            let marked = Example::new(example.text(), marks.collect())?;
            examples.push(example.origin().into_iter().fold(marked, Example::with_origin));
        }
        let mut set = revised.example_set(examples);
        let labels = set.examples.iter().flat_map(Example::marks).map(|mark| &mark.label).chain(&set.labels);
        set.labels = BTreeSet::from_iter(labels).into_iter().cloned().collect();
        Ok((revised, vec![set]))
    }

    /// The same patterns, and one for each group of the `examples` that those do not parse.
    fn with_kinds_of(&self, examples: &[Example]) -> Self {
        let (parser, header) = (self.parser(), Header::new(self.patterns.clone(), self.labels.clone()));
        let (mut parse, mut groups) = (Parse::default(), Groups::default());
        for line in examples.iter().map(|example| example.text().as_bytes()) {
            if parser.parse(line, &mut parse) != Match::Exact {
                let (has_header, message) = header.message_of(line, &mut parse);
                groups.add(has_header, message, line);
            }
        }
        let Header { mut patterns, mut labels, .. } = header;
        add_patterns(&groups.into_merged(), &mut patterns, &mut labels);
        Self { patterns, labels }
    }

    /// Makes the patterns by which `parser` has just parsed `example` give its marks.
    fn follow(&mut self, example: &Example, parse: &Parse, parser: &Parser, earlier: &[&Example]) {
        let ([header, Some(rest)], Ok(text)) = (parse.patterns, str::from_utf8(parse.text())) else { return };
        let located = |mark: &Mark| {
            RawSpan::new(parse.locate(mark.start..mark.end), self.labels.number_of(mark.label.clone()), 1.0)
        };
        let marks = Vec::from_iter(example.marks().iter().map(located).filter(|mark| mark.start < mark.end));
        let labels = parse.spans.iter().chain(&marks).map(|span| self.labels.names[span.label as usize].clone());
        let mut taken = HashSet::from_iter(labels);
        let rest = (if header.is_some() { List::Messages } else { List::Lines }, rest, parse.message_start..text.len());
        for (list, index, bytes) in
            header.map(|header| (List::Headers, header, 0..parse.message_start)).into_iter().chain([rest])
        {
            let is_inside = |span: &&RawSpan| bytes.start <= span.bytes().start && span.bytes().end <= bytes.end;
            let [values, own] =
                [&parse.spans, &marks].map(|spans| Vec::from_iter(spans.iter().filter(is_inside).copied()));
            let (patterns, index) = (list.of(&mut self.patterns), index as usize);
            let extents = extents(&patterns[index], text, bytes.start, &values);
            let mut renamed = Vec::new();
            for value in &values {
                let over = |mark: &&RawSpan| mark.start < value.end && value.start < mark.end;
                let label = match own.iter().find(over) {
                    Some(mark) => Some(mark.label).filter(|_| mark.bytes() == value.bytes()),
                    // A mark has taken this value's name for another.
                    None if marks.iter().any(|mark| mark.label == value.label) => {
                        Some(self.labels.take(&self.labels.names[value.label as usize].clone(), &mut taken))
                    }
                    None => None,
                };
                renamed.extend(label.map(|label| (value.label, label)));
            }
            // All forms of the header have the same fields.
            let alike = if list == List::Headers { &mut patterns[..] } else { &mut patterns[index..=index] };
            for label in alike.iter_mut().flat_map(Pattern::slots_mut).filter_map(|slot| slot.label.as_mut()) {
                *label = renamed.iter().find(|(old, _)| old == label).map_or(*label, |&(_, new)| new);
            }
            let pattern = Pattern { parts: cut(&patterns[index], &extents, text, &own), ..patterns[index].clone() };
            if pattern.parts == patterns[index].parts || pattern.parts.len() > MAX_PARTS {
                continue;
            }
            let is_within_a_value =
                |mark: &RawSpan| values.iter().any(|value| value.start <= mark.start && mark.end <= value.end);
            if own.iter().all(is_within_a_value) {
                // It is narrower, so the group's other lines may still need the pattern as it was.
                patterns.push(pattern);
            } else {
                patterns[index] = pattern;
                if list != List::Headers {
                    self.absorb_siblings((list, index), parser, earlier);
                }
            }
        }
    }

    /// A word of pattern number `index` has become a value. Drops the patterns of the groups that differed only there, which
    /// would keep it as wording. `parser` has the patterns as they were.
    fn absorb_siblings(&mut self, (list, index): (List, usize), parser: &Parser, examples: &[&Example]) {
        let widened = list.of(&mut self.patterns)[index].clone();
        if widened.slots().any(Slot::is_free_text) {
            return;
        }
        let mut alone = Patterns { messages: Vec::new(), lines: Vec::new(), ..self.patterns.clone() };
        alone.labels = vec![Shape::default(); self.labels.names.len()];
        list.of(&mut alone).push(widened);
        let (alone, [mut old, mut new]) = (Parser::new(alone), <[Parse; 2]>::default());
        let is_marked = |span: &&RawSpan| {
            self.patterns.discovered.iter().any(|all| all.contains(&self.labels.names[span.label as usize]))
        };
        let (mut absorbed, mut kept) = (BTreeSet::new(), BTreeSet::from([index]));
        for line in examples.iter().map(|example| example.text().as_bytes()) {
            if parser.parse(line, &mut old) == Match::Exact
                && let [header, Some(sibling)] = old.patterns
                && header.is_some() == (list == List::Messages)
            {
                let is_served = alone.parse(line, &mut new) == Match::Exact
                    && old
                        .spans
                        .iter()
                        .filter(|span| span.start as usize >= old.message_start)
                        .filter(is_marked)
                        .all(|span| new.spans.contains(span));
                if is_served { &mut absorbed } else { &mut kept }.insert(sibling as usize);
            }
        }
        absorbed
            .difference(&kept)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .for_each(|&at| _ = list.of(&mut self.patterns).remove(at));
    }
}
