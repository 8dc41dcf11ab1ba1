//! Reading the inputs, one file after another, and cutting each into the texts of batches.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use encoding_rs::Encoding;
use fsner::output::Renderer;
use fsner::{Block, Engine, Syntax};
use indicatif::ProgressBar;

use super::inputs::Input;
use crate::io::decode::EncodingArgs;
use crate::io::events::{EventArgs, Events};
use crate::io::input::name_of;
use crate::io::lines::{Line, Lines};
use crate::output::{Batch, Cut, Cutter, Job, Layout};

/// What a line weighs in a batch beyond its bytes, so that a run of empty ones is bounded too.
const LINE_WEIGHT: usize = 16;

/// How files are cut into texts.
pub struct Plan {
    pub syntax: Syntax,
    pub encoding: EncodingArgs,
    pub documents: bool,
    /// If lines are joined into events.
    pub events: Option<EventArgs>,
    pub limit: usize,
    /// Whether the output is a redaction, or shows what that would hide.
    pub hides: bool,
    /// Whether it is to have the input's own line ends, byte-order mark and encoding.
    pub is_faithful: bool,
    /// Whether each text's line number is wanted.
    pub counts_lines: bool,
}

/// A file that is being read.
pub struct Opened {
    pub path: PathBuf,
    pub output: Option<PathBuf>,
    /// If its output is not to be plain UTF-8: the encoding, and whether it begins with a byte-order mark.
    pub written_as: Option<(&'static Encoding, bool)>,
    pub keeps_ends: bool,
}

/// A batch of one file's texts.
#[derive(Default)]
pub struct Piece {
    pub batch: Batch,
    pub file: Option<Arc<Opened>>,
    /// The number of the line on which each text begins, if the plan wants them.
    pub lines: Vec<u64>,
    pub is_last: bool,
    /// Why the file cannot be read, or read on.
    pub failure: Option<anyhow::Error>,
}

impl Job for Piece {
    fn block(&mut self) -> &mut Block {
        self.batch.block()
    }

    fn before(&mut self) {
        self.batch.before();
    }

    fn after(&mut self) {
        self.batch.after();
    }
}

/// What a text is.
enum Source {
    Lines(Lines),
    Events(Box<Events>),
    Document(Lines),
    /// A line, a row, or JSON of several lines.
    Cuts(Lines, Cutter),
}

/// Adds one file's texts to pieces.
struct Texts {
    file: Arc<Opened>,
    syntax: Syntax,
    limit: usize,
    /// The number of the next line, if those are wanted or a syntax may be broken.
    line: u64,
    counts_lines: bool,
    has_warned: bool,
    weight: usize,
}

impl Texts {
    #[inline]
    fn count(&mut self, piece: &mut Piece, text: &[u8]) {
        self.weight += LINE_WEIGHT + text.len();
        if self.counts_lines {
            piece.lines.push(self.line);
            self.line += 1 + memchr::memchr_iter(b'\n', text).count() as u64;
        }
    }

    fn end(&self, piece: &mut Piece, end: &[u8]) {
        if self.file.keeps_ends {
            piece.batch.end_with(["\r\n", "\n", "\r"].into_iter().find(|known| known.as_bytes() == end).unwrap_or(""));
        }
    }

    #[inline]
    fn line(&mut self, piece: &mut Piece, line: Line) {
        let text = if let Line::Text(text) = line { text } else { &[] };
        match line {
            Line::Text(text) => piece.batch.push(text),
            Line::TooLong => piece.batch.push_too_long(self.limit),
        }
        self.count(piece, text);
    }

    fn warn(&mut self, line: u64, cause: &str) {
        if !std::mem::replace(&mut self.has_warned, true) {
            log::warn!(
                "{}:{line}: {cause}, so it is read as plain text and not as {}",
                name_of(&self.file.path),
                self.syntax
            );
        }
    }

    fn cut(&mut self, piece: &mut Piece, cut: Cut) {
        cut.fault.into_iter().for_each(|cause| self.warn(self.line, cause));
        piece.batch.push_laid_out(cut.text, cut.layout);
        self.end(piece, cut.end);
        self.count(piece, cut.text);
    }

    fn document(&mut self, piece: &mut Piece, text: Line) {
        let Line::Text(text) = text else {
            piece.batch.push_refused("", format!("the file is longer than {} bytes", self.limit));
            return self.count(piece, &[]);
        };
        let layout = Layout::Of(self.syntax);
        if let Some(Err(fault)) = (self.syntax != Syntax::Auto).then(|| layout.check(text)) {
            self.warn(1 + memchr::memchr_iter(b'\n', &text[..fault.at]).count() as u64, fault.cause);
        }
        piece.batch.push_laid_out(text, layout);
        self.end(piece, b"");
        self.count(piece, text);
    }
}

pub struct Reader {
    inputs: std::vec::IntoIter<Input>,
    current: Option<(Source, Texts)>,
    plan: Plan,
    renderer: Renderer,
    engine: Engine,
    bar: ProgressBar,
    /// The bytes of the files that have ended.
    done: u64,
}

impl Reader {
    pub fn new(inputs: Vec<Input>, plan: Plan, renderer: &Renderer, engine: &Engine, bar: &ProgressBar) -> Self {
        Self {
            inputs: inputs.into_iter(),
            current: None,
            plan,
            renderer: renderer.clone(),
            engine: engine.clone(),
            bar: bar.clone(),
            done: 0,
        }
    }

    /// The syntax of a file. Answers that are JSON are owed line by line, so an extension alone does not make such a file one text.
    fn syntax_of(&self, path: &std::path::Path) -> Syntax {
        let (Plan { syntax, hides, documents, .. }, by_name) = (&self.plan, Syntax::of_path(path));
        let has_cells =
            matches!(by_name, Syntax::Csv | Syntax::Tsv) && self.engine.table().profile() == fsner::Profile::Prose;
        if *syntax == Syntax::Auto && (*hides || *documents || has_cells) { by_name } else { *syntax }
    }

    fn open(&self, Input { path, output }: Input) -> Result<(Source, Texts)> {
        let (plan, syntax) = (&self.plan, self.syntax_of(&path));
        let mut lines = Lines::open(std::slice::from_ref(&path), plan.limit, plan.encoding)?;
        let (is_too_long, is_plain) = (
            lines.total_bytes().is_some_and(|size| size > plan.limit as u64),
            self.renderer.has_field() || plan.events.is_some(),
        );
        let streams = matches!(syntax, Syntax::Csv | Syntax::Tsv | Syntax::Json);
        let is_document = !is_plain && matches!(syntax, Syntax::Xml | Syntax::Mail)
            || plan.documents && !(plan.hides && streams && is_too_long);
        let is_cut = !is_plain && !is_document && (plan.hides || syntax != Syntax::Auto);
        let decoded = lines.start(is_cut || is_document)?;
        decoded.declares_charsets = !is_plain && matches!(syntax, Syntax::Xml | Syntax::Mail);
        match decoded.binary {
            Some(kind) if self.renderer.redacts() => bail!("{} {kind}", decoded.name),
            binary => _ = binary.inspect(|kind| log::warn!("{} {kind}", decoded.name)),
        }
        let redacts = self.renderer.redacts() && !self.renderer.has_field();
        let written_as =
            (redacts && (plan.is_faithful || syntax == Syntax::Xml)).then_some((decoded.encoding, decoded.has_mark));
        let keeps_ends =
            redacts && (plan.is_faithful || !matches!(syntax, Syntax::Auto | Syntax::Text) && self.inputs.len() == 0);
        let file = Arc::new(Opened { path, output, written_as, keeps_ends });
        let counts_lines = plan.counts_lines || syntax != Syntax::Auto;
        let source = match &plan.events {
            _ if is_document => Source::Document(lines),
            Some(events) => Source::Events(Box::new(Events::start(lines, events.clone(), &self.engine)?)),
            None if is_cut => Source::Cuts(lines, Cutter::new(syntax, plan.is_faithful, plan.limit)),
            None => Source::Lines(lines),
        };
        Ok((source, Texts { file, syntax, limit: plan.limit, line: 1, counts_lines, has_warned: false, weight: 0 }))
    }

    /// Waits for a line, takes those that have come in, up to a batch's worth, and waits for no more. Returns their weight, or
    /// `None` at the end.
    pub fn fill(&mut self, piece: &mut Piece) -> Option<usize> {
        piece.batch.start(&self.renderer);
        piece.lines.clear();
        (piece.is_last, piece.failure, piece.file) = (true, None, None);
        let opened = match self.current.take() {
            Some(current) => Ok(current),
            None => self.inputs.next().map(|input| self.open(input))?,
        };
        let read = opened.and_then(|(mut source, mut texts)| {
            piece.file = Some(texts.file.clone());
            let position = self.read(&mut source, &mut texts, piece)?;
            let weight = std::mem::take(&mut texts.weight);
            self.bar.set_position(self.done + position);
            if piece.is_last {
                self.done += position
            } else {
                self.current = Some((source, texts))
            }
            Ok(weight)
        });
        let weight = read.unwrap_or_else(|error| {
            (piece.failure, piece.is_last) = (Some(error), true);
            0
        });
        piece.batch.defer_if_long(weight);
        // A vault numbers values in the order in which it meets them.
        if self.plan.is_faithful {
            piece.batch.defer();
        }
        Some(weight.max(1))
    }

    /// Returns how much of the file has been read.
    fn read(&self, source: &mut Source, texts: &mut Texts, piece: &mut Piece) -> Result<u64> {
        // A reload may bring an encoder, and so change how much a batch should hold.
        let batch_bytes = self.engine.block_bytes();
        Ok(match source {
            Source::Document(lines) => {
                texts.document(piece, lines.document()?);
                piece.batch.document = Some(name_of(&texts.file.path));
                lines.position()
            }
            Source::Lines(lines) => {
                piece.is_last = !lines.wait()?;
                while let Some(line) = (texts.weight < batch_bytes).then(|| lines.next_ready()).flatten() {
                    texts.line(piece, line);
                }
                lines.position()
            }
            Source::Events(events) => {
                piece.is_last = !events.wait()?;
                while let Some(event) = (texts.weight < batch_bytes).then(|| events.next_ready()).flatten() {
                    texts.line(piece, event);
                }
                events.position()
            }
            Source::Cuts(lines, cutter) => {
                piece.is_last = !lines.wait()?;
                while let Some((line, is_first)) = (texts.weight < batch_bytes).then(|| lines.next_whole()).flatten() {
                    let Line::Text(line) = line else {
                        cutter.flush(&mut |cut| texts.cut(piece, cut));
                        texts.line(piece, line);
                        continue;
                    };
                    // A file with no LF may end its lines with CR.
                    match line.ends_with(b"\n") || !is_first {
                        true => cutter.push(line, &mut |cut| texts.cut(piece, cut)),
                        false => line
                            .split_inclusive(|&byte| byte == b'\r')
                            .for_each(|line| cutter.push(line, &mut |cut| texts.cut(piece, cut))),
                    }
                }
                if piece.is_last {
                    cutter.flush(&mut |cut| texts.cut(piece, cut));
                }
                lines.position()
            }
        })
    }
}
