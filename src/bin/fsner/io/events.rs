//! `--multiline`: joins a stack trace or a wrapped statement to the line that starts its event.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use fsner::Engine;
use regex::bytes::Regex;

use super::lines::{Line, Lines};

#[derive(clap::Args)]
#[command(next_help_heading = "Events")]
pub struct EventArgs {
    /// An event starts at each line that this matches; implies --multiline [default: at each line that starts as the
    /// examples do]
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub event_start: Option<Regex>,
    /// A line that would make an event longer starts another
    #[arg(long, value_name = "N", default_value = "1048576")]
    max_event_bytes: NonZeroUsize,
    /// How long an event from a pipe waits for its later lines
    #[arg(long, value_name = "MILLISECONDS", default_value = "1000")]
    event_timeout: u32,
}

/// The lines that one read gave, each with its file's number. `None` is a line that was too long.
struct Chunk {
    lines: Vec<(usize, Option<Vec<u8>>)>,
    position: u64,
}

pub struct Events {
    args: EventArgs,
    engine: Engine,
    chunks: Receiver<Result<Chunk>>,
    /// Only a pipe can pause, so files give the same events however slow the disk is.
    may_pause: bool,
    lines: std::iter::Peekable<std::vec::IntoIter<(usize, Option<Vec<u8>>)>>,
    position: u64,
    /// The event under way: its text, its file, and when it began.
    open: Option<(Vec<u8>, usize, Instant)>,
    /// Whether it may take no more lines, and why no more will come.
    is_due: bool,
    failure: Option<anyhow::Error>,
    given: Vec<u8>,
}

impl Events {
    /// Reads on a thread of its own, since a read cannot be given a timeout.
    pub fn start(mut lines: Lines, args: EventArgs, engine: Engine) -> Result<Self> {
        let ((sender, chunks), may_pause) = (bounded(2), lines.total_bytes().is_none());
        let mut read = move || -> Result<Option<Chunk>> {
            let (more, mut chunk) = (lines.wait()?, Vec::new());
            let file = lines.file_number();
            while let Some(line) = lines.next_ready() {
                chunk.push((file, if let Line::Text(text) = line { Some(text.to_vec()) } else { None }));
            }
            Ok(more.then(|| Chunk { lines: chunk, position: lines.position() }))
        };
        std::thread::Builder::new().name("fsner-lines".into()).spawn(move || {
            while let Some(chunk) = read().transpose() {
                let has_failed = chunk.is_err();
                if sender.send(chunk).is_err() || has_failed {
                    break;
                }
            }
        })?;
        let lines = Vec::new().into_iter().peekable();
        Ok(Self {
            args,
            engine,
            chunks,
            may_pause,
            lines,
            position: 0,
            open: None,
            is_due: false,
            failure: None,
            given: Vec::new(),
        })
    }

    /// How much input has been read.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Waits until an event is ready. False when all input has ended.
    pub fn wait(&mut self) -> Result<bool> {
        while !self.gather() {
            if let Some(error) = self.failure.take() {
                return Err(error);
            }
            let timeout = Duration::from_millis(self.args.event_timeout.into());
            let deadline = self.open.as_ref().filter(|_| self.may_pause).map(|(.., began)| *began + timeout);
            match deadline.map_or_else(|| Ok(self.chunks.recv()?), |deadline| self.chunks.recv_deadline(deadline)) {
                Ok(Ok(chunk)) => (self.lines, self.position) = (chunk.lines.into_iter().peekable(), chunk.position),
                Ok(Err(error)) => (self.failure, self.is_due) = (Some(anyhow!(error)), self.open.is_some()),
                Err(RecvTimeoutError::Disconnected) if self.open.is_none() => return Ok(false),
                Err(_) => self.is_due = true,
            }
        }
        Ok(true)
    }

    /// The next event, if it is known to be whole.
    pub fn next_ready(&mut self) -> Option<Line<'_>> {
        if !self.gather() {
            return None;
        }
        self.is_due = false;
        let Some((text, ..)) = self.open.take() else { return self.lines.next().map(|_| Line::TooLong) };
        self.given = text;
        Some(Line::Text(&self.given))
    }

    /// Takes lines into the open event until something is ready to give: that event, or a line that was too long.
    fn gather(&mut self) -> bool {
        while !self.is_due
            && let Some((file, line)) = self.lines.peek_mut()
        {
            match (line, &mut self.open) {
                (Some(line), None) => self.open = Some((std::mem::take(line), *file, Instant::now())),
                (Some(line), Some((text, its_file, _)))
                    if file == its_file && text.len() + line.len() < self.args.max_event_bytes.get() =>
                {
                    self.is_due = match &self.args.event_start {
                        Some(start) => start.is_match(line),
                        None => self.engine.starts_event(&line),
                    };
                    if self.is_due {
                        break;
                    }
                    text.push(b'\n');
                    text.append(line);
                }
                _ => {
                    self.is_due = true;
                    break;
                }
            }
            self.lines.next();
        }
        self.is_due
    }
}
