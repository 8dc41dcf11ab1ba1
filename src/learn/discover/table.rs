//! The table of a discovery: a pattern for each group, and a few of its lines as examples. The learner builds it, and takes
//! these patterns in place of induced ones.

use std::collections::{BTreeMap, BTreeSet};

use super::LineKind;
use super::groups::Group;
use super::header::Header;
use super::labels::Labels;
use super::templates::add_patterns;
use crate::error::fail;
use crate::learn::heads::Task;
use crate::learn::patterns::{self, Marked};
use crate::learn::samples::Sample;
use crate::patterns::{Match, Parse, Parser, Pattern, Patterns, Shape};
use crate::table::{ExampleSet, OwnedHead, Role};
use crate::{EncoderChoice, Example, Learner, Mark, Profile, Result, Table};

/// The most kinds of line in a table.
const MAX_KINDS: usize = 5000;
/// In a new kind of line, the tagger guesses only the labels that mean the same in any, and those that have been marked. It
/// learns from so many examples of each sort.
const GUESSED_LABELS: [&str; 6] = ["email", "ip", "path", "port", "url", "user"];
const TAGGER_EXAMPLES: usize = 12;

/// Discovered patterns, and the names of their labels.
#[derive(Clone, Debug)]
pub(in crate::learn) struct Discovered {
    pub(super) patterns: Patterns,
    pub(super) labels: Labels,
}

/// The marks of the line that has just been parsed.
pub(super) fn marks_of(parse: &Parse, labels: &Labels) -> Vec<Mark> {
    let spans = parse.spans.iter().map(|&span| parse.original(span));
    let mark = |span: crate::text::RawSpan| Mark {
        start: span.start as usize,
        end: span.end as usize,
        label: labels.names[span.label as usize].clone(),
    };
    spans.map(mark).collect()
}

impl Discovered {
    /// The patterns of `table`, if they were discovered.
    pub fn in_table(table: &Table) -> Option<Self> {
        let patterns =
            table.parser().map(|parser| &parser.patterns).filter(|patterns| patterns.discovered.is_some())?;
        let mut labels = Labels::default();
        table.labels().iter().for_each(|name| _ = labels.number_of(name.clone()));
        Some(Self { patterns: patterns.clone(), labels })
    }

    pub(super) fn parser(&self) -> Parser {
        Parser::new(Patterns { labels: vec![Shape::default(); self.labels.names.len()], ..self.patterns.clone() })
    }

    /// The names of the labels that some pattern gives, sorted.
    pub fn labels(&self) -> BTreeSet<&String> {
        let slots = self.patterns.all().flat_map(Pattern::slots);
        slots.filter_map(|slot| Some(&self.labels.names[slot.label? as usize])).collect()
    }

    /// The `examples` as the learner holds them.
    pub(super) fn example_set(&self, examples: Vec<Example>) -> ExampleSet {
        ExampleSet { labels: self.labels().into_iter().cloned().collect(), examples }
    }

    /// The patterns for a table of these sorted `labels`. Each lists the `examples` that it parses.
    pub fn patterns_for(&self, labels: &[String], examples: &[Marked]) -> Patterns {
        let (parser, mut parse) = (self.parser(), Parse::default());
        let mut patterns = Patterns { labels: patterns::shapes(examples, labels.len()), ..self.patterns.clone() };
        for pattern in patterns.headers.iter_mut().chain(&mut patterns.messages).chain(&mut patterns.lines) {
            pattern.examples.clear();
            for label in pattern.slots_mut().filter_map(|slot| slot.label.as_mut()) {
                *label = labels.partition_point(|name| *name < self.labels.names[*label as usize]) as u32;
            }
        }
        for Marked { text, example, .. } in examples {
            if parser.parse(text.as_bytes(), &mut parse) == Match::Exact {
                let [header, rest] = parse.patterns;
                header.into_iter().for_each(|header| patterns.headers[header as usize].examples.push(*example));
                let list = if header.is_some() { &mut patterns.messages } else { &mut patterns.lines };
                rest.into_iter().for_each(|rest| list[rest as usize].examples.push(*example));
            }
        }
        patterns
    }

    /// The tagger's heads, fitted on a few of the `samples` and their labels. Hundreds of either would take minutes.
    pub fn heads(&self, task: Task, samples: &[Sample]) -> Result<Vec<(Role, OwnedHead)>> {
        let is_marked =
            |label: u32| self.patterns.discovered.iter().any(|all| all.contains(&task.labels[label as usize]));
        let is_guessed = |label: u32| is_marked(label) || GUESSED_LABELS.contains(&&*task.labels[label as usize]);
        let has = |at: usize, test: &dyn Fn(u32) -> bool| samples[at].spans.iter().any(|span| test(span.label));
        let mut chosen = Vec::from_iter(0..samples.len());
        chosen.sort_by_key(|&at| (!has(at, &is_guessed), samples[at].spans.is_empty()));
        chosen.truncate(TAGGER_EXAMPLES);
        let latest = (0..samples.len()).rev().filter(|at| has(*at, &is_marked) && !chosen.contains(at));
        chosen.extend(Vec::from_iter(latest.take(TAGGER_EXAMPLES)));
        let mut samples = Vec::from_iter(chosen.into_iter().map(|at| samples[at].clone()));
        let mut learnt = Vec::from_iter(samples.iter().flat_map(|sample| &sample.spans).map(|span| span.label));
        learnt.sort_unstable_by_key(|&label| (!is_guessed(label), label));
        learnt.dedup();
        learnt.truncate(learnt.iter().filter(|&&label| is_guessed(label)).count().max(1));
        for sample in &mut samples {
            sample.spans.retain(|span| learnt.contains(&span.label));
            sample.marks.retain(|mark| learnt.contains(&mark.label));
            sample.unannotated_labels.clear();
        }
        task.heads_for(&learnt, &mut samples)
    }
}

/// All that a table is made from.
pub(super) struct Draft {
    discovered: Discovered,
    examples: Vec<Example>,
    /// The commonest form of the header, in grok's notation.
    pub header: Option<String>,
}

impl Draft {
    /// The table's parts, and its kinds of line. `groups` are sorted, the commonest first. Their lines are parsed, which gives
    /// their marks, and a group counts for the pattern that its first line then has.
    pub fn of(Header { mut patterns, mut labels, .. }: Header, mut groups: Vec<Group>) -> (Self, Vec<LineKind>) {
        groups.truncate(MAX_KINDS);
        add_patterns(&groups, &mut patterns, &mut labels);
        patterns.labels = vec![Shape::default(); labels.names.len()];
        let (mut uses, parser) = (vec![0; patterns.headers.len()], Parser::new(patterns));
        let (mut parse, mut examples) = (Parse::default(), Vec::new());
        let (all, mut kinds) = (Vec::from_iter(parser.patterns.identified()), BTreeMap::new());
        for (place, group) in groups.iter().enumerate() {
            for (number, line) in group.examples.iter().enumerate() {
                if parser.parse(line.as_bytes(), &mut parse) != Match::Exact {
                    continue;
                }
                let Ok(example) = Example::new(line, marks_of(&parse, &labels)) else { continue };
                examples.push(example);
                parse.patterns[0].into_iter().for_each(|header| uses[header as usize] += 1);
                if let Some(pattern) = all[parser.kind_of(&parse) as usize].filter(|_| number == 0) {
                    let kind = LineKind {
                        pattern: pattern.id(&labels.names),
                        count: 0,
                        template: pattern.to_grok(&labels.names),
                        example: line.clone(),
                    };
                    kinds.entry(kind.pattern.clone()).or_insert((place, kind)).1.count += group.count;
                }
            }
        }
        let mut kinds = Vec::from_iter(kinds.into_values());
        kinds.sort_unstable_by_key(|(place, kind)| (std::cmp::Reverse(kind.count), *place));
        let commonest = parser.patterns.headers.iter().zip(uses).rev().max_by_key(|&(_, uses)| uses);
        let header = commonest.map(|(header, _)| header.to_grok(&labels.names));
        let discovered = Discovered { patterns: parser.patterns, labels };
        (Self { discovered, examples, header }, kinds.into_iter().map(|(_, kind)| kind).collect())
    }

    pub fn table(&self) -> Result<Table> {
        if self.examples.iter().all(|example| example.marks().is_empty()) {
            fail!(Examples, "no line holds anything that is plainly a value; mark a few lines, and learn from those");
        }
        let earlier = vec![self.discovered.example_set(self.examples.clone())];
        let learner = Learner { earlier, discovered: Some(self.discovered.clone()), ..Learner::new() };
        Ok(learner.profile(Profile::Logs).encoder(EncoderChoice::None).learn(&[])?.0)
    }
}
