//! `fsner eval`: scores a table on a test set, or by cross-validation.

mod comparison;
mod mistakes;
mod report;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use fsner::eval::{self, Prediction, Scores};
use fsner::{Example, Learner, Mark, Options, Table};

use self::comparison::Comparison;
use self::mistakes::Mistake;
use crate::args::engine::{EngineArgs, ScoreArgs};
use crate::args::examples::{ExampleArgs, FILES_HELP};
use crate::args::values::share;
use crate::files::runtime::with_runtime;
use crate::files::tables;
use crate::io::terminal::{Counting, count, escape_controls_in_lines, in_chunks, progress};
use crate::io::{Usage, json};

#[derive(clap::Args)]
pub struct Args {
    /// A table made by `fsner learn`; with --folds, examples will do
    table: PathBuf,
    #[arg(help = FILES_HELP)]
    examples: Vec<PathBuf>,
    /// Cross-validate, with no test set: split the examples N ways, and score each part by a table of the others
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    folds: Option<u16>,
    /// Score this table too: give each label's change from it, and what it gets right that is now wrong
    #[arg(long, value_name = "OTHER_TABLE", conflicts_with = "folds")]
    against: Option<PathBuf>,
    /// Show each mistake in its context, and each value that redaction would leak
    #[arg(long)]
    errors: bool,
    /// Print one JSON object, with figures from 0 to 1
    #[arg(long)]
    json: bool,
    /// Fail if F1 is under this, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share)]
    min_f1: Option<f32>,
    /// Fail if redaction would leave some of more than this share of the values, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share)]
    max_leak: Option<f32>,
    /// Read the examples' label THEIRS as the table's OURS, or with no OURS as no mark; may be repeated
    #[arg(long, value_name = "THEIRS=OURS", value_parser = renaming)]
    map: Vec<(String, String)>,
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

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let (theirs, ours) = text.split_once('=').ok_or("expected the examples' label, = and the table's")?;
    Ok((theirs.trim().into(), ours.trim().into()))
}

impl Args {
    /// The examples in `paths`, with their labels mapped.
    fn read(&self, paths: &[PathBuf]) -> Result<Vec<Example>> {
        for table in paths.iter().filter(|path| tables::is_at(path)).map(|path| path.display()) {
            log::warn!("{table} is a table, so the examples that it holds are read as test data; it is not scored");
        }
        let examples = self.reading.read(paths)?;
        for (theirs, _) in &self.map {
            if !examples.iter().flat_map(Example::marks).any(|mark| mark.label == *theirs) {
                log::warn!("--map names the label {theirs}, which no example has");
            }
        }
        let renamed = |label: &String| {
            let label = self.map.iter().rfind(|(theirs, _)| theirs == label).map_or(label, |(_, ours)| ours);
            (!label.is_empty()).then(|| label.clone())
        };
        let mapped = |example: Example| {
            let marks = example.marks().iter().filter_map(|mark| Some(Mark { label: renamed(&mark.label)?, ..*mark }));
            let new = Example::new(example.text(), marks.collect())?;
            let new = new.with_unchecked(example.unchecked().iter().filter_map(renamed));
            Ok(example.origin().into_iter().fold(new, Example::with_origin))
        };
        examples.into_iter().map(mapped).collect()
    }

    fn options(&self) -> Options {
        self.engine.options().min_score(self.score.min_score).multiline(self.multiline)
    }
}

pub fn run(args: Args) -> Result<()> {
    tables::check_order(&args.table, &args.examples)?;
    let (predictions, other) = match args.folds {
        Some(folds) => (cross_validate(&args, folds.into())?, None),
        None => test(&args)?,
    };
    let comparison = other.map(|other| Comparison::of(&predictions, &other));
    let scores = Scores::of(&predictions);
    let shown = predictions.iter().filter(|_| args.errors);
    let wrong = Vec::from_iter(shown.clone().flat_map(|one| mistakes::between(&one.example, &one.found)));
    print(&args, &scores, &wrong, &Vec::from_iter(shown.flat_map(mistakes::leaks)), comparison)?;
    let leaked = scores.leaks.leaked.value();
    if let Some(max) = args.max_leak.filter(|&max| leaked as f32 > max) {
        bail!("redaction leaves some of {leaked:.4} of the values, which is over --max-leak {max}");
    }
    let f1 = scores.total().f1();
    match args.min_f1.filter(|&min| (f1 as f32) < min) {
        Some(min) => bail!("F1 is {f1:.4}, which is under --min-f1 {min}"),
        None => Ok(()),
    }
}

fn print(
    args: &Args,
    scores: &Scores,
    mistakes: &[Mistake],
    leaks: &[Mistake],
    other: Option<Comparison>,
) -> Result<()> {
    if !args.json {
        let listed = mistakes.iter().chain(leaks).map(|mistake| mistake.to_lines() + "\n");
        let compared =
            other.zip(args.against.as_ref()).map(|(other, path)| other.to_text(scores, &path.to_string_lossy()));
        let text = String::from_iter(listed.chain([report::to_table(scores)]).chain(compared));
        return crate::io::print(escape_controls_in_lines(&text));
    }
    let mut report = report::to_json(scores);
    if args.errors {
        report["errors"] = mistakes.iter().map(Mistake::to_json).collect();
        report["leaks"] = leaks.iter().map(Mistake::to_json).collect();
    }
    if let Some(Comparison { scores, regressions, mended }) = other {
        report["against"] = report::to_json(&scores);
        report["regressions"] = regressions.iter().map(Mistake::to_json).collect();
        report["mended"] = mended.into();
    }
    json::print(&report)
}

/// The table's predictions, and those of the one that it is held against.
fn test(args: &Args) -> Result<(Vec<Prediction>, Option<Vec<Prediction>>)> {
    if args.examples.is_empty() {
        Err(Usage("name the examples to score after the table; with no test set, cross-validate by --folds 5".into()))?;
    }
    let (table, other) = (Table::open(&args.table)?, args.against.as_ref().map(Table::open).transpose()?);
    let examples = args.read(&args.examples)?;
    ensure!(!examples.is_empty(), "there are no examples to score");
    let other = other.zip(args.against.as_deref()).map(|(table, path)| predict(args, table, path, &examples));
    Ok((predict(args, table, &args.table, &examples)?, other.transpose()?))
}

fn predict(args: &Args, table: Table, path: &Path, examples: &[Example]) -> Result<Vec<Prediction>> {
    let name = if args.against.is_some() { path.to_string_lossy() } else { "the table".into() };
    let mut unknown: BTreeSet<&str> = examples.iter().flat_map(Example::marks).map(|mark| &*mark.label).collect();
    unknown.retain(|&label| !table.labels().iter().any(|known| known == label));
    if !unknown.is_empty() {
        let unknown = Vec::from_iter(unknown).join(", ");
        log::warn!("marks count as missed for labels that {name} lacks: {unknown}; --map renames them");
    }
    warn_of_learnt(&table, &name, examples)?;
    let options = args.options().multiline(args.multiline || table.has_events());
    let engine = args.engine.open(table, options)?;
    in_chunks("Tagging", examples, |examples| eval::predict(&engine, examples))
}

/// A few shared lines are chance, above all in logs. A tenth flatters the scores.
fn warn_of_learnt(table: &Table, name: &str, examples: &[Example]) -> Result<()> {
    let held = table.examples()?;
    let learnt: BTreeSet<&str> = held.iter().map(Example::text).collect();
    let (seen, all) = (examples.iter().filter(|example| learnt.contains(example.text())).count(), examples.len());
    if seen * 10 >= all {
        log::warn!("{name} was learnt from {seen} of these {all} examples, so it scores too well; try --folds 5");
    }
    Ok(())
}

/// A table lends its options, and its examples unless others are named.
fn cross_validate(args: &Args, folds: usize) -> Result<Vec<Prediction>> {
    let table = tables::is_at(&args.table).then(|| Table::open(&args.table)).transpose()?;
    let (learner, examples) = match &table {
        Some(table) if args.examples.is_empty() => {
            let path = args.table.display();
            ensure!(!table.examples()?.is_empty(), "{path} was saved without its examples; name their files after it");
            (Learner::extending(table)?, Vec::new())
        }
        Some(table) => (Learner::like(table), args.read(&args.examples)?),
        None => (Learner::new(), args.read(&[std::slice::from_ref(&args.table), &args.examples].concat())?),
    };
    let of_table = table.as_ref().map(|table| args.engine.encoder_of(table)).transpose()?;
    let learner =
        args.engine.encoder()?.or(of_table).into_iter().fold(learner.options(args.options()), Learner::encoder);
    let bar = progress("Cross-validating", Counting::Items(folds));
    let predictions = with_runtime(|| eval::cross_validate(&learner, &examples, folds, || bar.inc(1)))?;
    log::info!("Cross-validated {} in {folds} folds.", count(predictions.len(), "example"));
    Ok(predictions)
}
