//! Checks of a new table: against its own examples, and by cross-validation.

use super::heads::Task;
use super::report::{Report, place_of, quoted};
use super::samples::{Sample, contradictions};
use super::vectors::add_vectors;
use crate::encoder::{self, Request};
use crate::find::Findings;
use crate::find::recognisers;
use crate::find::rules::{RuleSearch, Rules};
use crate::patterns::{Match, Parse};
use crate::score::{Scorer, TokenSpan};
use crate::table::Role;
use crate::text::RawSpan;
use crate::{Example, Method, Options, Result, Speed, Table};

/// Below this F1 in cross-validation, an encoder is tried.
const DOUBTFUL_F1: f32 = 0.95;
/// The gain that is worth an encoder's time.
const WORTHWHILE_GAIN: f32 = 0.03;
/// Cross-validation says nothing with fewer examples, and is slow with more tokens.
const MIN_EXAMPLES: usize = 9;
const MAX_TOKENS: usize = 20_000;

/// Lists each example whose marks the table does not give back, with the first difference and its likely cause.
pub(super) fn list_unreproduced(
    table: &Table,
    rules: &Rules,
    samples: &[Sample],
    examples: &[&Example],
    report: &mut Report,
) {
    let (mut scorer, against) = (Scorer::default(), contradictions(samples));
    let (mut parse, mut search) = (Parse::default(), RuleSearch::default());
    for (index, (sample, example)) in samples.iter().zip(examples).enumerate() {
        let in_bytes = |spans: &[TokenSpan]| -> Vec<RawSpan> {
            spans.iter().map(|span| span.in_bytes(&sample.tokens, 0)).collect()
        };
        let outcome = table.parser().map(|parser| (parser, parser.parse(example.text().as_bytes(), &mut parse)));
        let mut learnt = Vec::new();
        if outcome.is_none_or(|(_, outcome)| outcome == Match::Partial) {
            let settled = scorer.by_surface(table, sample.text()).is_some();
            if let Some(head) = table.head(Role::Encoded).filter(|_| !settled) {
                scorer.whole(&head, table.profile(), sample.text(), &sample.vectors, false);
            }
            learnt = in_bytes(scorer.found());
        }
        if let Some((parser, outcome)) = outcome {
            if outcome == Match::Partial {
                parser.add_guesses(learnt.into_iter(), &mut parse);
            }
            learnt = parse.spans.clone();
            if outcome == Match::Partial && parse.is_ambiguous() && against[index].is_none() {
                let place = place_of(example, index);
                report.warn(format!(
                    "{place}: the examples let it be read in two ways, so lines like it will not be exact"
                ));
            }
        }
        let marks = &sample.marks;
        let mut findings = Findings::default();
        findings.spans = learnt.clone();
        table.metadata().conventions.iter().for_each(|conventions| conventions.trim_all(example.text(), &mut findings));
        let trimmed = findings.spans.clone();
        recognisers::apply(table.label_recognisers(), example.text(), &mut findings, &mut Vec::new());
        let recognised = findings.spans.clone();
        rules.apply(example.text().as_bytes(), &mut findings, &mut search);
        let ruled = findings.spans;
        let is_judged =
            |label: u32| report.labels[label as usize].marks > 0 && !sample.unannotated_labels.contains(&label);
        // The first span that only one side has, and whether that is the mark.
        let difference = |found: &[RawSpan]| {
            let lacks = |spans: &[RawSpan], span: &RawSpan| {
                spans.binary_search_by_key(&(span.start, span.end, span.label), |s| (s.start, s.end, s.label)).is_err()
            };
            let missed = marks.iter().find(|mark| lacks(found, mark)).map(|&mark| (mark, true));
            let mut judged = found.iter().filter(|span| is_judged(span.label));
            missed.or_else(|| judged.find(|span| lacks(marks, span)).map(|&span| (span, false)))
        };
        let Some((span, is_mark)) = difference(&ruled) else { continue };
        let show = |span: &RawSpan| {
            let text = String::from_utf8_lossy(&example.text().as_bytes()[span.start as usize..span.end as usize]);
            format!("{} as {}", quoted(&text), table.labels()[span.label as usize])
        };
        let what = match ruled.iter().find(|other| is_mark && other.start < span.end && span.start < other.end) {
            Some(other) => format!("finds {} instead of {}", show(other), show(&span)),
            None if is_mark => format!("misses {}", show(&span)),
            None => format!("finds {}, which is not marked", show(&span)),
        };
        let why = match against[index] {
            _ if difference(&recognised).is_none() => "a rule overrides the marks".into(),
            _ if difference(&trimmed).is_none() => "a recogniser overrides the marks".into(),
            _ if difference(&learnt).is_none() => "other marks leave out such a title or punctuation".into(),
            Some(other) => {
                format!("{} looks the same to it, and is marked otherwise", place_of(examples[other], other))
            }
            None if table.method() == Method::Fitted => {
                "other examples outweigh this one; check their marks, or add more like it".into()
            }
            None => format!("the {} method does not fit each example, as fitted does", table.method()),
        };
        report.unreproduced.push(format!("{}: the table {what}: {why}", place_of(example, index)));
    }
}

/// Whether the table's patterns are likely to parse nearly all lines, so that no encoder would matter. By Good and
/// Turing's estimate, new kinds of line are as common as examples that are the only one of their kind.
pub(super) fn patterns_suffice(table: &Table) -> bool {
    table.parser().is_some_and(|parser| {
        let all = parser.patterns.messages.iter().chain(&parser.patterns.lines);
        4 * all.filter(|pattern| pattern.examples.len() == 1).count() <= table.example_count()
    })
}

/// For a log table with no encoder: says so if cross-validation shows that the built-in one would help.
pub(super) fn weigh_encoder(
    task: Task<'_>,
    samples: &mut [Sample],
    options: &Options,
    report: &mut Report,
) -> Result<()> {
    let tokens: usize = samples.iter().map(|sample| sample.tokens.len()).sum();
    if samples.iter().filter(|sample| sample.tokens.len() > 0).count() < MIN_EXAMPLES || tokens > MAX_TOKENS {
        return Ok(());
    }
    let without = task.cross_validate(Role::Surface, &samples.iter().collect::<Vec<_>>())?;
    if without >= DOUBTFUL_F1 {
        return Ok(());
    }
    // A log table must be learnable with no runtime, so failing to find one only leaves the question open.
    let hidden_size = match encoder::open(Request::builtin(Speed::Accurate), options)
        .and_then(|encoder| add_vectors(&*encoder, samples))
    {
        Ok(hidden_size) => hidden_size,
        Err(error) => {
            log::debug!("no encoder could be tried: {error}");
            return Ok(());
        }
    };
    let with = Task { hidden_size, ..task }.cross_validate(Role::Encoded, &samples.iter().collect::<Vec<_>>())?;
    if with >= without + WORTHWHILE_GAIN {
        report.warn(format!(
            "an encoder would help: cross-validation gives F1 {without:.2} without one and {with:.2} with the built-in \
             one (--encoder builtin), which is far slower on lines that need it"
        ));
    }
    Ok(())
}
