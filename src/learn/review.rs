//! Checks of a new table: against its own examples, and by cross-validation.

use super::heads::Task;
use super::report::{Report, place_of, quoted};
use super::samples::{Sample, contradictions};
use super::vectors::add_vectors;
use crate::encoder::{self, Request};
use crate::find::{Candidate, Finder, Findings};
use crate::patterns::Parse;
use crate::table::Role;
use crate::tagger::{Block, Model, Workspace};
use crate::text::RawSpan;
use crate::{Example, Options, Result, Speed, Table};

/// Below this F1 in cross-validation, an encoder is tried.
const DOUBTFUL_F1: f32 = 0.95;
/// The gain that is worth an encoder's time.
const WORTHWHILE_GAIN: f32 = 0.03;
/// Cross-validation says nothing with fewer examples, and is slow with more tokens.
const MIN_EXAMPLES: usize = 9;
const MAX_TOKENS: usize = 20_000;

/// Tags the examples with the new `model`, and lists each whose marks it does not give back, with the first difference and
/// its likely cause. The samples lose their vectors.
pub(super) fn list_unreproduced(
    mut model: Model,
    samples: &mut [Sample],
    examples: &[&Example],
    report: &mut Report,
) -> Result<()> {
    for sample in samples.iter_mut().filter(|sample| !sample.vectors.is_empty()) {
        model.known_vectors.insert(sample.text().key().into(), std::mem::take(&mut sample.vectors));
    }
    let (table, against) = (&model.table, contradictions(samples));
    let (mut workspace, mut block, mut parse) = (Workspace::default(), Block::default(), Parse::default());
    for (index, (sample, example)) in samples.iter().zip(examples).enumerate() {
        let (text, place) = (example.text(), || place_of(example, index));
        block.clear();
        block.push(text.as_bytes());
        workspace.run(&model, &mut block);
        let found = block.result(0).map_err(|error| error.clone().at(place()))?;
        if let Some(parser) = table.parser().filter(|_| !found.is_exact() && against[index].is_none()) {
            parser.parse(text.as_bytes(), &mut parse);
            if parse.is_ambiguous() {
                report.warn(format!(
                    "{}: the examples let it be read in two ways, so lines like it will not be exact",
                    place()
                ));
            }
        }
        let key = |span: &RawSpan| (span.start, span.end, span.label);
        let missed = sample
            .marks
            .iter()
            .find(|mark| found.spans.binary_search_by_key(&key(mark), |one| key(&one.span)).is_err());
        let is_judged =
            |label: u32| report.labels[label as usize].marks > 0 && !sample.unannotated_labels.contains(&label);
        let wrong = found.spans.iter().find(|Candidate { span, .. }| match missed {
            Some(mark) => span.start < mark.end && mark.start < span.end,
            None => is_judged(span.label) && sample.marks.binary_search_by_key(&key(span), key).is_err(),
        });
        let show =
            |span: &RawSpan| format!("{} as {}", quoted(&text[span.bytes()]), table.labels()[span.label as usize]);
        let what = match (wrong, missed) {
            (Some(wrong), Some(mark)) => format!("finds {} instead of {}", show(&wrong.span), show(mark)),
            (None, Some(mark)) => format!("misses {}", show(mark)),
            (Some(wrong), None) => format!("finds {}, which is not marked", show(&wrong.span)),
            (None, None) => continue,
        };
        let why = match (overruled(&model, text, missed, wrong, found.others), against[index]) {
            (Some(why), _) => why.into(),
            (_, Some(other)) => {
                format!("{} looks the same to it, and is marked otherwise", place_of(examples[other], other))
            }
            _ if table.method().reads_features() => {
                "other examples outweigh this one; check their marks, or add more like it".into()
            }
            _ => format!("the {} method does not fit each example, as fitted does", table.method()),
        };
        report.unreproduced.push(format!("{}: the table {what}: {why}", place()));
    }
    Ok(())
}

/// Why `text` has the `wrong` span or lacks the `missed` mark, if a step after the tagger is the cause. `others` are its
/// candidates that are no spans.
fn overruled(
    model: &Model,
    text: &str,
    missed: Option<&RawSpan>,
    wrong: Option<&Candidate>,
    others: &[Candidate],
) -> Option<&'static str> {
    let is_ruled_out = |mark: &RawSpan| {
        let mut findings = Findings::default();
        findings.start_with([Candidate::proposed(*mark, Finder::Tagger)]);
        model.rules.apply(text.as_bytes(), &mut findings, &mut Default::default());
        !findings.spans().iter().any(|one| one.span == *mark)
    };
    let is_unlike = |mark: &RawSpan| {
        model.table.label_recognisers().iter().any(|one| one.label == mark.label)
            && others.iter().any(|one| (one.span.bytes(), one.span.label) == (mark.bytes(), mark.label))
    };
    let is_trimmed = |mark: &RawSpan| {
        model.table.metadata().conventions.iter().any(|conventions| conventions.trim(text, *mark) != Some(*mark))
    };
    match wrong.map(|wrong| wrong.finder) {
        finder if finder == Some(Finder::Rule) || missed.is_some_and(is_ruled_out) => {
            Some("a rule overrides the marks")
        }
        finder if finder == Some(Finder::Recogniser) || missed.is_some_and(is_unlike) => {
            Some("a recogniser overrides the marks")
        }
        Some(Finder::Mention | Finder::NamePart) => Some("it is a mention of a name that stands elsewhere in the text"),
        _ => missed.is_some_and(is_trimmed).then_some("other marks leave out such a title or punctuation"),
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
    // A log table must be learnable with no encoder, so failing to find one only leaves the question open.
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
