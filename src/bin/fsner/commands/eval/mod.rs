//! `fsner eval`: how well does a table do on examples, or how well would one learnt from them do on others?

mod folds;
mod mistakes;
mod scores;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use fsner::{Example, Spans, Table};

use self::mistakes::Mistake;
use self::scores::{Exact, Scores};
use crate::Usage;
use crate::examples::{ExampleArgs, FILES_HELP};
use crate::render::json::write_verbatim;
use crate::setup::{EngineArgs, ScoreArgs, tag_all};
use crate::tables;
use crate::terminal::harmless_lines;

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
    #[command(flatten)]
    reading: ExampleArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    score: ScoreArgs,
}

impl Args {
    fn tag(&self, table: Table, texts: &[&str]) -> Result<Vec<Spans>> {
        tag_all(&self.engine.open(table, self.engine.options().min_score(self.score.min_score))?, texts)
    }
}

pub fn run(args: Args) -> Result<()> {
    tables::check_order(&args.table, &args.examples)?;
    let (examples, results) = match args.folds {
        Some(folds) => cross_validate(&args, folds.into())?,
        None => test(&args)?,
    };
    let (mut scores, mut mistakes) = (Scores::default(), Vec::new());
    for (example, spans) in examples.iter().zip(&results) {
        let (marks, spans) = (marks_of(example), spans.iter().map(|span| (span.start, span.end, span.label)).collect());
        scores.add(&marks, &spans);
        if args.errors {
            mistakes.extend(mistakes::between(example, &marks, &spans));
        }
    }
    if !args.json {
        let listed = mistakes.iter().map(|mistake| mistake.to_lines() + "\n");
        return crate::print(harmless_lines(&listed.chain([scores.to_table()]).collect::<String>()));
    }
    let (mut report, mut out) = (scores.to_json(), Vec::new());
    if args.errors {
        report["errors"] = mistakes.iter().map(Mistake::to_json).collect();
    }
    write_verbatim(&mut out, &report.to_string());
    out.push(b'\n');
    crate::print(out)
}

fn marks_of(example: &Example) -> BTreeSet<Exact<'_>> {
    example.marks().iter().map(|mark| (mark.start, mark.end, &*mark.label)).collect()
}

fn test(args: &Args) -> Result<(Vec<Example>, Vec<Spans>)> {
    if args.examples.is_empty() {
        Err(Usage("name the examples to score after the table; with no test set, cross-validate by --folds 5".into()))?;
    }
    let table = Table::open(&args.table)?;
    let examples = args.reading.read(&args.examples)?;
    ensure!(!examples.is_empty(), "there are no examples to score");
    let labels: BTreeSet<&String> = examples.iter().flat_map(Example::marks).map(|mark| &mark.label).collect();
    let unknown: Vec<&str> = labels.into_iter().filter(|label| !table.labels().contains(label)).map(|l| &**l).collect();
    if !unknown.is_empty() {
        log::warn!("marks count as missed for labels that the table lacks: {}", unknown.join(", "));
    }
    let texts: Vec<&str> = examples.iter().map(Example::text).collect();
    let results = args.tag(table, &texts)?;
    Ok((examples, results))
}

/// A table lends its options, and its examples unless others are named.
fn cross_validate(args: &Args, folds: usize) -> Result<(Vec<Example>, Vec<Spans>)> {
    let table = tables::is_at(&args.table).then(|| Table::open(&args.table)).transpose()?;
    let first = (table.is_none() || args.examples.is_empty()).then_some(&args.table);
    let examples = args.reading.read(&first.into_iter().chain(&args.examples).cloned().collect::<Vec<_>>())?;
    let results = folds::tag_held_out(&examples, folds, table.as_ref(), args)?;
    Ok((examples, results))
}
