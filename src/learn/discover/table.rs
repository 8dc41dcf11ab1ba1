//! The table of a discovery: a pattern for each group, and a few of its lines as examples.

use std::collections::{BTreeMap, HashSet};

use super::LineKind;
use super::groups::Group;
use super::header::Header;
use super::templates::Templates;
use crate::encoder::Priors;
use crate::error::fail;
use crate::learn::heads::Task;
use crate::learn::log_examples::LogExamples;
use crate::learn::patterns::{self, Marked};
use crate::learn::{Report, samples};
use crate::patterns::{MAX_PARTS, Match, Parse, Parser, Part, Patterns, Shape};
use crate::score::familiar;
use crate::table::{Contents, ExampleSet, FieldType, Metadata};
use crate::{Example, Mark, Method, Profile, Result, Speed, Table, text};

/// The most kinds of line in a table.
const MAX_KINDS: usize = 5000;
/// In a new kind of line, the tagger guesses only the labels that mean the same in any. It learns from so many examples.
const GUESSED_LABELS: [&str; 6] = ["email", "ip", "path", "port", "url", "user"];
const TAGGER_EXAMPLES: usize = 12;

pub(super) struct Draft {
    patterns: Patterns,
    /// Sorted.
    labels: Vec<String>,
    examples: Vec<Example>,
}

impl Draft {
    /// The table's parts, and its kinds of line. `groups` are sorted, the commonest first.
    pub fn of(Header { mut patterns, mut labels, .. }: Header, mut groups: Vec<Group>) -> (Self, Vec<LineKind>) {
        groups.truncate(MAX_KINDS);
        let (templates, of_header) = (Templates::new(&groups), HashSet::from_iter(labels.names.clone()));
        for group in &groups {
            let pattern = templates.pattern(
                group,
                &mut labels,
                if group.has_header { of_header.clone() } else { HashSet::new() },
            );
            // With no header and no wording, it would match nearly any line.
            if pattern.parts.len() <= MAX_PARTS && (group.has_header || pattern.is_distinctive()) {
                if group.has_header { &mut patterns.messages } else { &mut patterns.lines }.push(pattern);
            }
        }
        let mut sorted = labels.names.clone();
        sorted.sort_unstable();
        let Patterns { headers, messages, lines, .. } = &mut patterns;
        for part in headers.iter_mut().chain(messages).chain(lines).flat_map(|pattern| &mut pattern.parts) {
            if let Part::Slot(slot) = part {
                slot.label =
                    slot.label.map(|label| sorted.partition_point(|name| *name < labels.names[label as usize]) as u32);
            }
        }
        patterns.labels = vec![Shape::default(); sorted.len()];
        Self::checked(Parser::new(patterns), sorted, &groups)
    }

    /// Parses the groups' lines, which gives their marks. A group counts for the pattern that its first line then has.
    fn checked(parser: Parser, labels: Vec<String>, groups: &[Group]) -> (Self, Vec<LineKind>) {
        let (mut parse, mut examples, mut uses) = (Parse::default(), Vec::new(), Vec::new());
        let (all, mut kinds) = (Vec::from_iter(parser.patterns.identified()), BTreeMap::new());
        for (place, group) in groups.iter().enumerate() {
            for (number, line) in group.examples.iter().enumerate() {
                if parser.parse(line.as_bytes(), &mut parse) != Match::Exact {
                    continue;
                }
                let spans = parse.spans.iter().map(|&span| parse.original(span));
                let marks = spans.map(|span| Mark {
                    start: span.start as usize,
                    end: span.end as usize,
                    label: labels[span.label as usize].clone(),
                });
                let Ok(example) = Example::new(line, marks.collect()) else { continue };
                examples.push(example);
                uses.push(parse.patterns);
                if let Some(pattern) = all[parser.kind_of(&parse) as usize].filter(|_| number == 0) {
                    let kind = LineKind {
                        pattern: pattern.id(&labels),
                        count: 0,
                        template: pattern.to_grok(&labels),
                        example: line.clone(),
                    };
                    kinds.entry(kind.pattern.clone()).or_insert((place, kind)).1.count += group.count;
                }
            }
        }
        let mut patterns = parser.patterns;
        for (example, [header, rest]) in (0..).zip(uses) {
            header.into_iter().for_each(|header| patterns.headers[header as usize].examples.push(example));
            let list = if header.is_some() { &mut patterns.messages } else { &mut patterns.lines };
            rest.into_iter().for_each(|rest| list[rest as usize].examples.push(example));
        }
        let mut kinds = Vec::from_iter(kinds.into_values());
        kinds.sort_unstable_by_key(|(place, kind)| (std::cmp::Reverse(kind.count), *place));
        (Self { patterns, labels, examples }, kinds.into_iter().map(|(_, kind)| kind).collect())
    }

    pub fn header(&self) -> Option<String> {
        let commonest = self.patterns.headers.iter().rev().max_by_key(|header| header.examples.len());
        commonest.map(|header| header.to_grok(&self.labels))
    }

    pub fn table(&self) -> Result<Table> {
        if self.examples.iter().all(|example| example.marks().is_empty()) {
            fail!(Examples, "no line holds anything that is plainly a value; mark a few lines, and learn from those");
        }
        let labels = &self.labels;
        let example_sets = [ExampleSet { labels: labels.clone(), examples: self.examples.clone() }];
        let logs = LogExamples::new(&example_sets)?;
        let mut samples = samples::align(&[&logs.example_sets[0]], labels, Profile::Logs, &mut Report::default());
        let marked = logs.example_sets[0].examples.iter().zip(&samples).zip(0..);
        let marked = marked.map(|((line, sample), example)| Marked {
            text: line.text(),
            marks: sample.marks.clone(),
            example,
            guessed: &[],
        });
        let patterns =
            Patterns { labels: patterns::shapes(&Vec::from_iter(marked), labels.len()), ..self.patterns.clone() };
        let familiar = familiar::learn(samples.iter().map(|sample| (sample.text(), &sample.spans[..])));

        let is_guessed = |label: u32| GUESSED_LABELS.contains(&&*labels[label as usize]);
        samples
            .sort_by_key(|sample| (!sample.spans.iter().any(|span| is_guessed(span.label)), sample.spans.is_empty()));
        samples.truncate(TAGGER_EXAMPLES);
        let mut learnt = Vec::from_iter(samples.iter().flat_map(|sample| &sample.spans).map(|span| span.label));
        learnt.sort_unstable_by_key(|&label| (!is_guessed(label), label));
        learnt.dedup();
        learnt.truncate(learnt.iter().filter(|&&label| is_guessed(label)).count().max(1));
        for sample in &mut samples {
            sample.spans.retain(|span| learnt.contains(&span.label));
            sample.marks.retain(|mark| learnt.contains(&mark.label));
        }
        let (method, profile, priors) = (Method::Fitted, Profile::Logs, &Priors::default());
        let heads = Task { method, profile, labels, hidden_size: 0, priors, names: None, left_out: &[] }
            .heads_for(&learnt, &mut samples)?;

        let (fields, notations) = FieldType::of(labels, &self.examples, &BTreeMap::new())?;
        let (name, rules, descriptions, chosen_recognisers, chosen_kinds, encoder, max_features, conventions) =
            Default::default();
        let metadata = Metadata {
            name,
            revision: 1,
            labels: labels.clone(),
            method,
            profile,
            text_version: text::VERSION,
            speed: Speed::Accurate,
            encoder,
            hidden_size: 0,
            example_count: self.examples.len(),
            rules,
            fields,
            descriptions,
            chosen_recognisers,
            chosen_kinds,
            max_features,
            conventions,
        };
        let (patterns, example_sets) = (Some(patterns), Some(&example_sets[..]));
        Table::build(Contents {
            metadata,
            heads,
            familiar,
            probe: Vec::new(),
            patterns,
            notations,
            recognisers: Vec::new(),
            example_sets,
        })
    }
}
