//! `fsner tag`: one answer for each line, in order, as fast as lines come and as soon as they pause.

mod inputs;
mod reader;
mod report;
mod tally;
mod writer;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use fsner::redact::Vault;
use fsner::{Engine, Syntax};
use indicatif::ProgressBar;

use self::inputs::file_behind;
use self::reader::{Piece, Plan, Reader};
use self::report::Report;
use self::tally::Tally;
use self::writer::Writer;
use crate::args::engine::TaggerArgs;
use crate::args::output::RenderArgs;
use crate::args::values::one_of;
use crate::files::watch::WatchArgs;
use crate::io::Usage;
use crate::io::decode::EncodingArgs;
use crate::io::events::EventArgs;
use crate::io::lines::Lines;
use crate::io::terminal::{self, Counting};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// A table made by `fsner learn`
    table: PathBuf,
    /// One text a line [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Tag each file as one text, and not line by line
    #[arg(long)]
    documents: bool,
    /// What the input is written in; auto goes by a file's extension, and takes a line of JSON as JSON
    #[arg(long, value_parser = one_of::<Syntax>(Syntax::NAMES), default_value_t)]
    syntax: Syntax,
    /// Write each file, and each file of a folder, under this folder
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::AnyPath, help_heading = "Output")]
    out_dir: Option<PathBuf>,
    /// Redact to numbered placeholders, and keep their values in this file for `fsner restore`
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    vault: Option<PathBuf>,
    /// Write a JSON line to this file for each replacement: where, what label and why, but not the value
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
    /// A longer line, or document, gets an error, and is not held in memory
    #[arg(long, value_name = "N", default_value = "16777216")]
    max_line_bytes: NonZeroUsize,
    /// At the end, report lines, rate, cache hits, and the shares exact, unfamiliar and sent to the encoder
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    render: RenderArgs,
    #[command(flatten)]
    tagger: TaggerArgs,
    #[command(flatten)]
    events: EventArgs,
    #[command(flatten)]
    watch: WatchArgs,
}

pub fn run(mut args: Args) -> Result<()> {
    crate::files::tables::check_order(&args.table, &args.files)?;
    let (table, watch) = args.watch.open(&args.table)?;
    let table = args.tagger.with_lists(&table)?;
    args.tagger.multiline |= args.events.event_start.is_some();
    // A document or a field is one text already.
    let joins = args.tagger.multiline && !args.documents && args.render.field.is_empty();
    args.check()?;
    let own = Vec::from_iter([&args.vault, &args.report].into_iter().flatten().map(PathBuf::as_path));
    let inputs = inputs::list(&args.files, args.out_dir.as_deref(), &own)?;
    let (limit, paths) = (args.max_line_bytes.get(), Vec::from_iter(inputs.iter().map(|input| input.path.clone())));
    let total_bytes = Lines::open(&paths, limit, args.encoding)?.total_bytes();

    let has_line_ends = |path: &PathBuf| !matches!(Syntax::of_path(path), Syntax::Auto) || args.syntax != Syntax::Auto;
    let render = args.render.for_files(args.documents, args.out_dir.is_some()).showing(args.tagger.labels());
    let render = render.for_events(joins || paths.iter().any(has_line_ends));
    let render = render.with_vault(args.vault.as_deref().map(Vault::open).transpose()?);
    let (redactor, hides, offsets) =
        (render.redacts().then(|| render.redactor()).transpose()?, render.shows_hidden(), render.offsets);
    let renderer = render.renderer(table.labels())?;
    renderer.check(&table)?;
    args.tagger.warn_of_redaction(&renderer);
    let engine = &args.tagger.engine(table, &args.watch)?;
    let watcher = watch.start(engine, &renderer)?;
    // A bar would get in the way of results on the terminal, and those may come through a pipe as well.
    let bar = match args.out_dir.is_some() || file_behind(std::io::stdout()).is_some() {
        true => terminal::progress("Tagging", Counting::Bytes(total_bytes)),
        false => ProgressBar::hidden(),
    };
    let plan = Plan {
        syntax: args.syntax,
        encoding: args.encoding,
        documents: args.documents,
        events: joins.then_some(args.events),
        limit,
        hides,
        is_faithful: redactor.is_some() && (args.vault.is_some() || args.out_dir.is_some()),
        counts_lines: args.report.is_some(),
    };
    let reader = Reader::new(inputs, plan, &renderer, engine, &bar);
    let report = args.report.as_deref().map(|path| Report::create(path, offsets)).transpose()?;

    let (opening, closing) = if args.out_dir.is_some() { Default::default() } else { renderer.style().frame() };
    crate::io::print(opening)?;
    let noun = [(args.documents, "file"), (joins, "event")].into_iter().find_map(|(is, noun)| is.then_some(noun));
    let tally = Arc::new(Tally::new(engine, watcher.reloads(), noun.unwrap_or("line")));
    if args.stats {
        tally.report_when_stopped()?;
    }
    let mut writer = Writer { renderer, redactor, report, tally, goes_on: paths.len() > 1, output: None };
    let outcome = match engine.threads() {
        1 => in_turns(engine, reader, &mut writer),
        _ => side_by_side(engine, reader, &mut writer),
    };
    bar.finish_and_clear();
    if args.stats {
        writer.tally.report();
    }
    outcome?;
    crate::io::print(closing)?;
    writer.tally.check()
}

impl Args {
    fn check(&self) -> Result<()> {
        let has_syntax = !matches!(self.syntax, Syntax::Auto | Syntax::Json);
        let same = |one: &PathBuf, other: &PathBuf| {
            one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
        };
        let overwritten = self
            .report
            .as_ref()
            .is_some_and(|report| self.vault.iter().chain([&self.table]).any(|kept| same(report, kept)));
        Err(Usage(
            match () {
                () if (self.vault.is_some() || self.report.is_some()) && !self.render.redacts() => {
                    "--vault and --report need --format redact"
                }
                () if self.vault.is_some() && self.render.has_key() => {
                    "--vault numbers its placeholders, so it cannot be used with --redact-key"
                }
                () if has_syntax && !self.render.field.is_empty() => {
                    "--field reads lines of JSON, so it takes no other --syntax"
                }
                () if overwritten => "--report would overwrite the vault or the table; name another file",
                () => return Ok(()),
            }
            .into(),
        ))?
    }
}

/// Fails if standard output goes to one of these files.
pub fn refuse_to_read_the_output(files: &[PathBuf]) -> Result<()> {
    inputs::list(files, None, &[]).map(drop)
}

fn in_turns(engine: &Engine, mut reader: Reader, writer: &mut Writer) -> Result<()> {
    let mut piece = Piece::default();
    while reader.fill(&mut piece).is_some() {
        piece.batch.tag(engine);
        writer.write(&mut piece)?;
    }
    Ok(())
}

fn side_by_side(engine: &Engine, mut reader: Reader, writer: &mut Writer) -> Result<()> {
    let (mut sender, mut receiver) = output::stream::<Piece>(engine, output::Order::AsSent)?;
    // Not scoped: when the output fails, this thread may be waiting for input that never comes.
    let reading = std::thread::Builder::new().name("fsner-read".into()).spawn(move || -> Result<()> {
        loop {
            let mut piece = sender.job()?;
            let Some(bytes) = reader.fill(&mut piece) else { return Ok(()) };
            sender.send(piece, bytes)?;
        }
    })?;
    while let Some(mut piece) = receiver.recv()? {
        writer.write(&mut piece)?;
        receiver.recycle(piece);
    }
    reading.join().map_err(|_| anyhow!("the thread that reads the input died"))?
}
