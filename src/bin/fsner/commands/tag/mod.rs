//! `fsner tag`: one answer for each line, in order, as fast as lines come and as soon as they pause.

mod tally;

use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use fsner::Engine;
use fsner::internal::{Block, Parcel, pipeline};
use indicatif::ProgressBar;

use self::tally::Tally;
use crate::batch::Batch;
use crate::lines::{Line, Lines};
use crate::render::{RenderArgs, Renderer};
use crate::setup::TaggerArgs;
use crate::terminal::{self, Counting, count};
use crate::watch::WatchArgs;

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
    /// At the end, report lines, rate, cache hits, and the shares unfamiliar and sent to the encoder
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    render: RenderArgs,
    #[command(flatten)]
    tagger: TaggerArgs,
    #[command(flatten)]
    watch: WatchArgs,
}

pub fn run(args: Args) -> Result<()> {
    crate::tables::check_order(&args.table, &args.files)?;
    let (table, watch) = args.watch.open(&args.table)?;
    let renderer = Arc::new(args.render.for_files(args.documents).renderer(table.labels())?);
    let limit = args.max_line_bytes.get();
    let lines = Lines::open(&args.files, limit)?;
    let engine = args.tagger.engine(table)?;
    let watcher = watch.start(&engine, renderer.admission())?;
    let bar = progress(&lines);
    let (documents, engine) = (args.documents, &engine);
    let reader =
        Reader { lines, limit, documents, renderer: renderer.clone(), engine: engine.clone(), bar: bar.clone() };

    crate::print(renderer.opening())?;
    let tally = Arc::new(Tally::new(engine, watcher.reloads()));
    if args.stats {
        tally.report_when_stopped()?;
    }
    let writer = Writer { renderer, tally };
    let outcome = match engine.threads() {
        1 => in_turns(engine, reader, &writer),
        _ => side_by_side(engine, reader, &writer),
    };
    bar.finish_and_clear();
    let failed = writer.tally.failed();
    if failed > 0 && outcome.is_ok() {
        log::warn!(
            "{} could not be tagged; the output says why",
            count(failed, if documents { "file" } else { "line" })
        );
    }
    if args.stats {
        writer.tally.report();
    }
    outcome.and_then(|()| crate::print(writer.renderer.closing()))
}

/// A bar would get in the way of results on the terminal, and those may come through a pipe as well.
fn progress(lines: &Lines) -> ProgressBar {
    let output = std::io::stdout().as_fd().try_clone_to_owned().and_then(|fd| std::fs::File::from(fd).metadata());
    match output.is_ok_and(|output| output.is_file()) {
        true => terminal::progress("Tagging", Counting::Bytes(lines.total_bytes())),
        false => ProgressBar::hidden(),
    }
}

fn in_turns(engine: &Engine, mut reader: Reader, writer: &Writer) -> Result<()> {
    let mut load = Load::default();
    while reader.fill(&mut load)?.is_some() {
        load.unpack();
        engine.tag_block(load.block());
        load.pack();
        writer.write(&load)?;
    }
    Ok(())
}

fn side_by_side(engine: &Engine, mut reader: Reader, writer: &Writer) -> Result<()> {
    let (mut inlet, mut outlet) = pipeline::<Load>(engine)?;
    // Not scoped: when the output fails, this thread may be waiting for input that never comes.
    let reading = std::thread::Builder::new().name("fsner-read".into()).spawn(move || -> Result<()> {
        loop {
            let mut load = inlet.parcel()?;
            let Some(bytes) = reader.fill(&mut load)? else { return Ok(()) };
            inlet.send(load, bytes)?;
        }
    })?;
    while let Some(load) = outlet.recv()? {
        writer.write(&load)?;
        outlet.recycle(load);
    }
    reading.join().map_err(|_| anyhow!("the thread that reads the input died"))?
}

/// A batch of lines, or of one document.
#[derive(Default)]
struct Load {
    batch: Batch,
    document: Option<String>,
}

impl Parcel for Load {
    fn block(&mut self) -> &mut Block {
        self.batch.block()
    }

    fn unpack(&mut self) {
        self.batch.unpack();
    }

    fn pack(&mut self) {
        self.batch.pack();
    }
}

struct Reader {
    lines: Lines,
    limit: usize,
    documents: bool,
    renderer: Arc<Renderer>,
    engine: Engine,
    bar: ProgressBar,
}

impl Reader {
    /// Waits for a line, takes those that have come in, up to a batch's worth, and waits for no more. Returns their
    /// weight, or `None` at the end.
    fn fill(&mut self, load: &mut Load) -> Result<Option<usize>> {
        load.batch.start(&self.renderer);
        let mut push = |line: Line| {
            let weight = LINE_WEIGHT + if let Line::Text(text) = line { text.len() } else { 0 };
            load.batch.push(line, self.limit);
            weight
        };
        let mut bytes = 0;
        if self.documents {
            let Some((name, text)) = self.lines.next_document()? else { return Ok(None) };
            (load.document, bytes) = (Some(name), push(text));
        } else if self.lines.wait()? {
            // A reload may bring an encoder, and so change how much a batch should hold.
            let batch_bytes = self.engine.block_bytes();
            while bytes < batch_bytes
                && let Some(line) = self.lines.next_ready()
            {
                bytes += push(line);
            }
        }
        self.bar.set_position(self.lines.position());
        Ok((bytes > 0).then_some(bytes))
    }
}

struct Writer {
    renderer: Arc<Renderer>,
    tally: Arc<Tally>,
}

impl Writer {
    /// A batch is large while input flows and small when it pauses, so writing each at once serves both.
    fn write(&self, Load { batch, document }: &Load) -> Result<()> {
        self.tally.add(batch);
        match document {
            Some(name) => crate::print(self.renderer.name_document(name, &batch.output)),
            None => crate::print(&batch.output),
        }
    }
}
