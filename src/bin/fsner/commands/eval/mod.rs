//! `fsner eval`: how well does a table do on examples, or how well would one learnt from them do on others?

mod folds;
mod mistakes;
mod scores;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use fsner::internal::{Lesson, borrow_spans, has_events, lessons_of};
use fsner::{Example, Spans, Table};

use self::mistakes::Mistake;
use self::scores::{Exact, Scores};
use crate::args::engine::{EngineArgs, ScoreArgs, tag_all};
use crate::args::examples::{ExampleArgs, FILES_HELP};
use crate::args::values::share;
use crate::files::tables;
use crate::io::Usage;
use crate::io::terminal::harmless_lines;
use crate::output::json::write_verbatim;

#[derive(clap::Args)]
pub struct Args {
    /// A table made by `fsner learn`; with --folds, examples will do
    table: PathBuf,
    #[arg(help = FILES_HELP)]
    examples: Vec<PathBuf>,
    /// Cross-validate, with no test set: split the examples N ways, and score each part by a table of the others
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    folds: Option<u16>,
    /// Show each mistake in its context
    #[arg(long)]
    errors: bool,
    /// Print one JSON object, with figures from 0 to 1
    #[arg(long)]
    json: bool,
    /// Fail if F1 is under this, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share)]
    min_f1: Option<f32>,
    /// Take an example of several lines as one event [default: if the table was learnt from such]
    #[arg(long)]
    multiline: bool,
    #[command(flatten)]
    reading: ExampleArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    score: ScoreArgs,
}

impl Args {
    fn tag(&self, table: Table, texts: &[&str]) -> Result<Vec<Spans>> {
        let options =
            self.engine.options().min_score(self.score.min_score).multiline(self.multiline || has_events(&table));
        tag_all(&self.engine.open(table, options)?, texts)
    }
}

pub fn run(args: Args) -> Result<()> {
    tables::check_order(&args.table, &args.examples)?;
    let (lessons, results) = match args.folds {
        Some(folds) => cross_validate(&args, folds.into())?,
        None => test(&args)?,
    };
    let (mut scores, mut mistakes) = (Scores::default(), Vec::new());
    let examples = lessons.iter().flat_map(|lesson| lesson.examples.iter().map(|example| (example, &lesson.labels)));
    for ((example, marked_for), spans) in examples.zip(&results) {
        let exact = borrow_spans(spans).verdict().exact;
        let spans = spans.iter().filter(|span| marked_for.iter().any(|label| label == span.label));
        let (marks, spans) = (marks_of(example), spans.map(|span| (span.start, span.end, span.label)).collect());
        scores.add(&marks, &spans, exact);
        if args.errors {
            mistakes.extend(mistakes::between(example, &marks, &spans));
        }
    }
    print(&args, &scores, &mistakes)?;
    match args.min_f1.filter(|&least| (scores.f1() as f32) < least) {
        Some(least) => bail!("F1 is {:.4}, which is under --min-f1 {least}", scores.f1()),
        None => Ok(()),
    }
}

fn print(args: &Args, scores: &Scores, mistakes: &[Mistake]) -> Result<()> {
    if !args.json {
        let listed = mistakes.iter().map(|mistake| mistake.to_lines() + "\n");
        return crate::io::print(harmless_lines(&listed.chain([scores.to_table()]).collect::<String>()));
    }
    let (mut report, mut out) = (scores.to_json(), Vec::new());
    if args.errors {
        report["errors"] = mistakes.iter().map(Mistake::to_json).collect();
    }
    write_verbatim(&mut out, &report.to_string());
    out.push(b'\n');
    crate::io::print(out)
}

fn marks_of(example: &Example) -> BTreeSet<Exact<'_>> {
    example.marks().iter().map(|mark| (mark.start, mark.end, &*mark.label)).collect()
}

/// Examples that are marked for the labels that occur in them.
fn lesson_of(examples: Vec<Example>) -> Lesson {
    let labels: BTreeSet<&String> = examples.iter().flat_map(Example::marks).map(|mark| &mark.label).collect();
    Lesson { labels: labels.into_iter().cloned().collect(), examples }
}

fn test(args: &Args) -> Result<(Vec<Lesson>, Vec<Spans>)> {
    if args.examples.is_empty() {
        Err(Usage("name the examples to score after the table; with no test set, cross-validate by --folds 5".into()))?;
    }
    let table = Table::open(&args.table)?;
    let Lesson { labels: mut unknown, examples } = lesson_of(args.reading.read(&args.examples)?);
    ensure!(!examples.is_empty(), "there are no examples to score");
    unknown.retain(|label| !table.labels().contains(label));
    if !unknown.is_empty() {
        log::warn!("marks count as missed for labels that the table lacks: {}", unknown.join(", "));
    }
    warn_of_learnt(&table, &examples)?;
    // A test set is marked for all that the table finds, so every span counts.
    let labels = table.labels().to_vec();
    let results = args.tag(table, &Vec::from_iter(examples.iter().map(Example::text)))?;
    Ok((vec![Lesson { labels, examples }], results))
}

/// A few shared lines are chance, above all in logs. A tenth flatters the scores.
fn warn_of_learnt(table: &Table, examples: &[Example]) -> Result<()> {
    let held = table.examples()?;
    let learnt: BTreeSet<&str> = held.iter().map(Example::text).collect();
    let (seen, all) = (examples.iter().filter(|example| learnt.contains(example.text())).count(), examples.len());
    if seen * 10 >= all {
        log::warn!("the table was learnt from {seen} of these {all} examples, so it scores too well; try --folds 5");
    }
    Ok(())
}

/// A table lends its options, and its examples unless others are named.
fn cross_validate(args: &Args, folds: usize) -> Result<(Vec<Lesson>, Vec<Spans>)> {
    let table = tables::is_at(&args.table).then(|| Table::open(&args.table)).transpose()?;
    let lessons = match &table {
        Some(table) if args.examples.is_empty() => lessons_of(table)?,
        Some(_) => vec![lesson_of(args.reading.read(&args.examples)?)],
        None => vec![lesson_of(args.reading.read(&[std::slice::from_ref(&args.table), &args.examples].concat())?)],
    };
    ensure!(!lessons.is_empty(), "{} was saved without its examples; name their files after it", args.table.display());
    let results = folds::tag_held_out(&lessons, folds, table.as_ref(), args)?;
    Ok((lessons, results))
}
