//! `fsner learn`: a table from examples, and a report on what they taught.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use fsner::fields::ChosenType;
use fsner::{Example, LabelKind, Learner, Method, Profile, Recogniser, Report, Speed, Table};

use crate::args::engine::EngineArgs;
use crate::args::examples::{ExampleArgs, FILES_HELP};
use crate::args::values::{ProfileChoice, one_of, profile};
use crate::files::private::readers_of;
use crate::files::runtime::{provide_encoder_for, with_runtime};
use crate::files::tables;
use crate::io::terminal::{self, Counting, count, width};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required_unless_present_any = ["add", "label", "recognise"], help = FILES_HELP)]
    examples: Vec<PathBuf>,
    /// Where to write the table
    #[arg(short, long, value_name = "TABLE")]
    output: PathBuf,
    /// Start from this table's examples, rules and options, and count its revision up
    #[arg(long, value_name = "OLD_TABLE")]
    add: Option<PathBuf>,
    /// A label to find by its name, with no example needed; a description helps; may be repeated
    #[arg(long, value_name = "NAME[=DESCRIPTION]")]
    label: Vec<String>,
    /// How to learn [default: fitted]
    #[arg(long, value_parser = one_of::<Method>(Method::NAMES))]
    method: Option<Method>,
    /// What kind of text this is [default: auto]
    #[arg(long, value_parser = profile())]
    profile: Option<ProfileChoice>,
    /// Which built-in encoder to use; with --encoder, fast is its early exit [default: accurate]
    #[arg(long, value_parser = one_of::<Speed>(Speed::NAMES))]
    speed: Option<Speed>,
    /// The table's name, which its revisions share
    #[arg(long)]
    name: Option<String>,
    /// The table's revision [default: 1, or one more than the old table's; never below that of the name at --output]
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
    /// Find this label by syntax or checksum: email, url, ip, mac, iban, card, phone, ssn, secret or none; may be repeated
    #[arg(long, alias = "recognize", value_name = "LABEL=KIND", value_parser = recogniser)]
    recognise: Vec<(String, Option<Recogniser>)>,
    /// Say what a label of prose stands for: person, name or other; may be repeated [default: guessed where there is no doubt]
    #[arg(long, value_name = "LABEL=KIND", value_parser = kind)]
    kind: Vec<(String, LabelKind)>,
    /// Say what type a label has as a field: string, number, time or time:LAYOUT; may be repeated [default: as its marks show]
    #[arg(long = "type", value_name = "LABEL=TYPE", value_parser = field_type)]
    field_type: Vec<(String, ChosenType)>,
    /// Give this label to every match, or to its first group; may be repeated
    #[arg(long, value_name = "LABEL=REGEX", value_parser = rule)]
    always: Vec<(String, String)>,
    /// Drop every span that lies wholly inside a match; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    never: Vec<String>,
    /// Leave the examples' text out of the table, which then cannot be added to
    #[arg(long)]
    no_examples: bool,
    /// Fail on any warning, and write no table
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    reading: ExampleArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

fn rule(text: &str) -> Result<(String, String), &'static str> {
    let (label, regex) = text.split_once('=').ok_or("expected a label, = and a regular expression")?;
    Ok((label.into(), regex.into()))
}

fn kind(text: &str) -> Result<(String, LabelKind)> {
    let (label, kind) = text.rsplit_once('=').context("expected a label, = and person, name or other")?;
    Ok((label.into(), kind.parse()?))
}

fn field_type(text: &str) -> Result<(String, ChosenType)> {
    let (label, name) = text.split_once('=').context("expected a label, = and string, number or time")?;
    Ok((label.into(), name.parse()?))
}

/// A kind alone is its own label.
fn recogniser(text: &str) -> fsner::Result<(String, Option<Recogniser>)> {
    let (label, kind) = text.rsplit_once('=').unwrap_or((text, text));
    Ok((label.into(), Recogniser::or_none(kind)?))
}

/// A warning, if the table that is overwritten has rules or recognisers that `new` lacks.
fn lost_rules(args: &Args, old: &Table, new: &Table) -> Option<String> {
    let rules = old.always_rules().filter(|rule| !new.always_rules().any(|kept| kept == *rule)).count()
        + old.never_rules().filter(|rule| !new.never_rules().any(|kept| kept == *rule)).count();
    let is_kept = |label: &str| {
        new.recognisers().any(|(kept, _)| kept == label) || args.recognise.iter().any(|(named, _)| named == label)
    };
    let recognisers = old.recognisers().filter(|(label, _)| !is_kept(label)).count();
    let lost = [(rules, "rule"), (recognisers, "recogniser")].into_iter().filter(|(number, _)| *number > 0);
    let lost = Vec::from_iter(lost.map(|(number, noun)| count(number, noun))).join(" and ");
    let path = args.output.display();
    (!lost.is_empty()).then(|| format!("the new table lacks {lost} that {path} had; --add {path} keeps them"))
}

/// The revision that follows `overwritten`, if the usual one would be a rollback to a program that watches it.
fn revision_after(overwritten: &Table, args: &Args, added: Option<&Table>) -> Option<u64> {
    let name = args.name.as_deref().or(added.map(Table::name)).filter(|name| !name.is_empty())?;
    let usual = added.map_or(1, |added| added.revision().saturating_add(1));
    (overwritten.name() == name && usual < overwritten.revision()).then(|| overwritten.revision().saturating_add(1))
}

pub fn run(args: Args) -> Result<()> {
    tables::check_output(&args.output, &args.examples)?;
    let (examples, read_warnings) = args.reading.read_counting(&args.examples)?;
    let overwritten = tables::is_at(&args.output).then(|| Table::open(&args.output).ok()).flatten();
    let (table, mut report) = learn(&learner(&args, overwritten.as_ref())?, &examples)?;
    if let Some(old) = &overwritten {
        report.warnings.extend(lost_rules(&args, old, &table));
        let changes = table.type_changes_since(old).filter(|changes| !report.warnings.contains(changes));
        report.warnings.extend(changes);
    }
    let warnings = read_warnings + report.warnings.len() + report.unreproduced.len();
    if args.strict && warnings > 0 {
        warn_of_report(&report);
        bail!(
            "--strict allows no warning, and there {}; no table was written",
            if warnings == 1 { "is one".into() } else { format!("are {warnings}") }
        );
    }
    let turn = tables::wait_for_turn(&args.output);
    tables::save(&table.clone().only_for(readers_of(&args.examples)), &args.output)?;
    drop(turn);
    tell(&table, &report, &args);
    Ok(())
}

/// Learns, showing progress.
pub fn learn(learner: &Learner, examples: &[Example]) -> Result<(Table, Report)> {
    provide_encoder_for(learner, examples)?;
    let _bar = terminal::progress("Learning", Counting::Time);
    with_runtime(|| learner.learn(examples))
}

pub fn warn_of_report(report: &Report) {
    report.notes.iter().for_each(|note| log::info!("Note: {note}."));
    terminal::warn_of(&report.warnings);
    if !report.unreproduced.is_empty() {
        log::warn!("the table does not reproduce {}:", count(report.unreproduced.len(), "example"));
        terminal::warn_of(&report.unreproduced);
    }
}

fn learner(args: &Args, overwritten: Option<&Table>) -> Result<Learner> {
    let added = args.add.as_ref().map(Table::open).transpose()?;
    let mut encoder = args.engine.encoder()?;
    let mut learner = match args.add.as_ref().zip(added.as_ref()) {
        None => Learner::new(),
        Some((path, old)) => {
            let learner = Learner::extending(old).with_context(|| path.display().to_string())?;
            encoder = Some(encoder.map_or_else(|| args.engine.encoder_of(old), Ok)?);
            learner
        }
    };
    learner = learner.options(args.engine.options()).keep_examples(!args.no_examples);
    if let Some(encoder) = encoder {
        learner = learner.encoder(encoder);
    }
    if let Some(method) = args.method {
        learner = learner.method(method);
    }
    if let Some(ProfileChoice(Some(profile))) = args.profile {
        learner = learner.profile(profile);
    }
    if let Some(speed) = args.speed {
        learner = learner.speed(speed);
    }
    if let Some(name) = &args.name {
        learner = learner.name(name);
    }
    if let Some(revision) = args.revision.or_else(|| revision_after(overwritten?, args, added.as_ref())) {
        learner = learner.revision(revision);
    }
    for label in &args.label {
        let (name, description) = label.split_once('=').unwrap_or((label, ""));
        learner = learner.label(name.trim(), description.trim());
    }
    for path in args.examples.iter().filter(|path| tables::is_at(path)) {
        // What a table's rules hid must not come to light because --add was forgotten.
        let old = Table::open(path)?;
        learner = old.always_rules().fold(learner, |learner, (label, regex)| learner.always(label, regex));
        learner = old.never_rules().fold(learner, Learner::never);
        learner = old.recognisers().fold(learner, |learner, (label, one)| learner.recognise(label, Some(one)));
        if old.always_rules().count() + old.never_rules().count() > 0 {
            log::warn!("{0} is a table, and its rules are kept; --add {0} would keep its options too", path.display());
        }
    }
    let learner = args.recognise.iter().fold(learner, |learner, (label, one)| learner.recognise(label, *one));
    let learner = args.kind.iter().fold(learner, |learner, (label, kind)| learner.kind(label, *kind));
    let learner = args.field_type.iter().fold(learner, |learner, (label, one)| learner.field_type(label, one.clone()));
    let learner = args.always.iter().fold(learner, |learner, (label, regex)| learner.always(label, regex));
    Ok(args.never.iter().fold(learner, |learner, regex| learner.never(regex)))
}

fn tell(table: &Table, report: &Report, args: &Args) {
    let wide = width("label", report.labels.iter().map(|label| &*label.name));
    let mut seen = format!(
        "Learnt {} from {} (profile {}, method {}, encoder {}).\n  {:wide$}  marks  examples",
        count(table.labels().len(), "label"),
        count(table.example_count(), "example"),
        table.profile(),
        table.method(),
        table.encoder_name().unwrap_or("none"),
        "label",
    );
    for label in &report.labels {
        let _ = write!(seen, "\n  {:wide$}  {:5}  {:8}", label.name, label.marks, label.examples);
    }
    if table.profile() == Profile::Prose {
        let _ = write!(seen, "\nKinds, which --kind sets: {}.", super::inspect::kinds_of(table));
    }
    for (label, recogniser) in table.recognisers() {
        let _ = write!(seen, "\n{label} has the {recogniser} recogniser.");
    }
    if let Some(patterns) = table.patterns() {
        let _ = write!(seen, "\nIt has {}; `fsner inspect --patterns` prints them.", count(patterns.len(), "pattern"));
    }
    log::info!("{seen}");
    warn_of_report(report);
    let held = match args.no_examples {
        _ if table.example_count() == 0 => "A few examples, given with --add, would make it much more accurate.",
        false => "It holds the text of the examples; --no-examples leaves that out.",
        true if table.has_patterns() => {
            "It does not hold the text of the examples, but its patterns hold their unmarked words."
        }
        true => "It does not hold the text of the examples.",
    };
    log::info!("Wrote {}, revision {}. {held}", args.output.display(), table.revision());
}
