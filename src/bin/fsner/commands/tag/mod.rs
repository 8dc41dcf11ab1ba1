//! `fsner tag`: one answer for each line, in order, as fast as lines come and as soon as they pause.

mod tally;

use std::cell::Cell;
use std::fs::{File, Metadata};
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use fsner::Engine;
use fsner::output::Renderer;
use indicatif::ProgressBar;

use self::tally::Tally;
use crate::args::engine::TaggerArgs;
use crate::args::output::RenderArgs;
use crate::files::watch::WatchArgs;
use crate::io::decode::EncodingArgs;
use crate::io::events::{EventArgs, Events};
use crate::io::input::{is_stdin, name_of, or_stdin};
use crate::io::lines::{Line, Lines};
use crate::io::terminal::{self, Counting};
use crate::output::{self, Batch};

/// What a line weighs in a batch beyond its bytes, so that a run of empty ones is bounded too.
const LINE_WEIGHT: usize = 16;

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
    args.tagger.multiline |= args.events.event_start.is_some();
    // A document or a field is one text already.
    let joins = args.tagger.multiline && !args.documents && args.render.field.is_none();
    let renderer = args.render.for_files(args.documents).for_events(joins).renderer(table.labels())?;
    renderer.check(&table)?;
    args.tagger.warn_of_redaction(&renderer);
    let limit = args.max_line_bytes.get();
    let lines = Lines::open(&args.files, limit, args.encoding)?;
    refuse_to_read_the_output(&args.files)?;
    let engine = args.tagger.engine(table, &args.watch)?;
    let watcher = watch.start(&engine, &renderer)?;
    let bar = progress(&lines);
    let (documents, engine) = (args.documents, &engine);
    let source = match (documents, joins) {
        (true, _) => Source::Documents(lines),
        (_, true) => Source::Events(Box::new(Events::start(lines, args.events, engine)?)),
        _ => Source::Lines(lines),
    };
    let reader = Reader { source, limit, renderer: renderer.clone(), engine: engine.clone(), bar: bar.clone() };

    let (opening, closing) = renderer.style().frame();
    crate::io::print(opening)?;
    let tally = Arc::new(Tally::new(
        engine,
        watcher.reloads(),
        if documents {
            "file"
        } else if joins {
            "event"
        } else {
            "line"
        },
    ));
    if args.stats {
        tally.report_when_stopped()?;
    }
    let writer = Writer { renderer, tally };
    let outcome = match engine.threads() {
        1 => in_turns(engine, reader, &writer),
        _ => side_by_side(engine, reader, &writer),
    };
    bar.finish_and_clear();
    if args.stats {
        writer.tally.report();
    }
    outcome?;
    crate::io::print(closing)?;
    writer.tally.check()
}

/// The file that standard input or output is redirected to, if it is one.
fn file_behind(stream: impl AsFd) -> Option<Metadata> {
    File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok().filter(Metadata::is_file)
}

/// `tag a.log >> a.log` would tag its own answers until the disk is full.
fn refuse_to_read_the_output(files: &[PathBuf]) -> Result<()> {
    let Some(output) = file_behind(std::io::stdout()) else { return Ok(()) };
    for path in or_stdin(files) {
        let input = if is_stdin(&path) { file_behind(std::io::stdin()) } else { path.metadata().ok() };
        let is_output = input.is_some_and(|input| (input.dev(), input.ino()) == (output.dev(), output.ino()));
        ensure!(!is_output, "{} is also the output; write to another file", name_of(&path));
    }
    Ok(())
}

/// A bar would get in the way of results on the terminal, and those may come through a pipe as well.
fn progress(lines: &Lines) -> ProgressBar {
    match file_behind(std::io::stdout()) {
        Some(_) => terminal::progress("Tagging", Counting::Bytes(lines.total_bytes())),
        None => ProgressBar::hidden(),
    }
}

fn in_turns(engine: &Engine, mut reader: Reader, writer: &Writer) -> Result<()> {
    let mut batch = Batch::default();
    while reader.fill(&mut batch)?.is_some() {
        batch.tag(engine);
        writer.write(&mut batch)?;
    }
    Ok(())
}

fn side_by_side(engine: &Engine, mut reader: Reader, writer: &Writer) -> Result<()> {
    let (mut sender, mut receiver) = output::stream::<Batch>(engine, output::Order::AsSent)?;
    // Not scoped: when the output fails, this thread may be waiting for input that never comes.
    let reading = std::thread::Builder::new().name("fsner-read".into()).spawn(move || -> Result<()> {
        loop {
            let mut batch = sender.job()?;
            let Some(bytes) = reader.fill(&mut batch)? else { return Ok(()) };
            sender.send(batch, bytes)?;
        }
    })?;
    while let Some(mut batch) = receiver.recv()? {
        writer.write(&mut batch)?;
        receiver.recycle(batch);
    }
    reading.join().map_err(|_| anyhow!("the thread that reads the input died"))?
}

/// What a text is.
enum Source {
    Lines(Lines),
    Events(Box<Events>),
    Documents(Lines),
}

struct Reader {
    source: Source,
    limit: usize,
    renderer: Renderer,
    engine: Engine,
    bar: ProgressBar,
}

impl Reader {
    /// Waits for a line, takes those that have come in, up to a batch's worth, and waits for no more. Returns their
    /// weight, or `None` at the end.
    fn fill(&mut self, batch: &mut Batch) -> Result<Option<usize>> {
        batch.start(&self.renderer);
        let mut push = |line: Line| match line {
            Line::Text(text) => {
                batch.push(text);
                LINE_WEIGHT + text.len()
            }
            Line::TooLong => {
                batch.push_too_long(self.limit);
                LINE_WEIGHT
            }
        };
        let mut bytes = 0;
        // A reload may bring an encoder, and so change how much a batch should hold.
        let batch_bytes = self.engine.block_bytes();
        let position = match &mut self.source {
            Source::Documents(lines) => {
                let Some((name, text)) = lines.next_document()? else { return Ok(None) };
                bytes = match text {
                    Line::Text(_) => push(text),
                    Line::TooLong => {
                        batch.push_refused("", format!("the file is longer than {} bytes", self.limit));
                        LINE_WEIGHT
                    }
                };
                batch.document = Some(name);
                lines.position()
            }
            Source::Lines(lines) => {
                lines.wait()?;
                while let Some(line) = (bytes < batch_bytes).then(|| lines.next_ready()).flatten() {
                    bytes += push(line);
                }
                lines.position()
            }
            Source::Events(events) => {
                events.wait()?;
                while let Some(event) = (bytes < batch_bytes).then(|| events.next_ready()).flatten() {
                    bytes += push(event);
                }
                events.position()
            }
        };
        self.bar.set_position(position);
        batch.defer_if_long(bytes);
        Ok((bytes > 0).then_some(bytes))
    }
}

struct Writer {
    renderer: Renderer,
    tally: Arc<Tally>,
}

impl Writer {
    /// A batch is large while input flows and small when it pauses, so writing each at once serves both.
    fn write(&self, batch: &mut Batch) -> Result<()> {
        let name = Cell::new(batch.document.take());
        let print = |piece: &[u8]| match name.take() {
            Some(name) => {
                // A document's own last line end serves.
                let (piece, mut named) =
                    (piece.strip_suffix(b"\n").filter(|rest| rest.ends_with(b"\n")).unwrap_or(piece), Vec::new());
                self.renderer.style().write_named(&mut named, &name, piece);
                crate::io::print(named)
            }
            None => crate::io::print(piece),
        };
        batch.write_deferred(print)?;
        self.tally.add(batch);
        print(&batch.output)
    }
}
