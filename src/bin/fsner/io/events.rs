//! `--multiline`: events from files and pipes. An event ends with its file, and waits only so long for its later lines.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use fsner::{Engine, EventJoiner};

use super::lines::{Line, Lines};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Events")]
pub struct EventArgs {
    /// An event starts at each line that this matches; implies --multiline [default: at each line that starts as the
    /// examples do]
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, value_parser = EventJoiner::starting_at)]
    pub event_start: Option<EventJoiner>,
    /// A line that would make an event longer starts another
    #[arg(long, value_name = "N", default_value = EventJoiner::MAX_BYTES.to_string())]
    max_event_bytes: NonZeroUsize,
    /// How long an event from a pipe waits for its later lines
    #[arg(long, value_name = "MILLISECONDS", default_value = "1000")]
    event_timeout: u32,
}

/// The lines that one read gave. `None` is a line that was too long.
struct Chunk {
    lines: Vec<Option<Vec<u8>>>,
    file: usize,
    position: u64,
}

pub struct Events {
    joiner: EventJoiner,
    chunks: Receiver<Result<Chunk>>,
    /// Only a pipe can pause, so files give the same events however slow the disk is.
    timeout: Option<Duration>,
    file: usize,
    position: u64,
    /// When the event under way began.
    began: Option<Instant>,
    /// Whole events, and `None` for a line that was too long.
    ready: VecDeque<Option<Vec<u8>>>,
    failure: Option<anyhow::Error>,
    given: Option<Vec<u8>>,
}

impl Events {
    /// Reads on a thread of its own, since a read cannot be given a timeout.
    pub fn start(mut lines: Lines, args: EventArgs, engine: &Engine) -> Result<Self> {
        let joiner =
            args.event_start.map_or_else(|| EventJoiner::new(engine).context("--event-start is needed"), Ok)?;
        let timeout = lines.total_bytes().is_none().then_some(Duration::from_millis(args.event_timeout.into()));
        let mut read = move || -> Result<Option<Chunk>> {
            let (more, mut chunk) = (lines.wait()?, Vec::new());
            let file = lines.file_number();
            while let Some(line) = lines.next_ready() {
                chunk.push(if let Line::Text(text) = line { Some(text.to_vec()) } else { None });
            }
            Ok(more.then(|| Chunk { lines: chunk, file, position: lines.position() }))
        };
        let (sender, chunks) = bounded(2);
        std::thread::Builder::new().name("fsner-lines".into()).spawn(move || {
            while let Some(chunk) = read().transpose() {
                let has_failed = chunk.is_err();
                if sender.send(chunk).is_err() || has_failed {
                    break;
                }
            }
        })?;
        let (joiner, ready) = (joiner.max_bytes(args.max_event_bytes.get()), VecDeque::new());
        Ok(Self { joiner, chunks, timeout, file: 0, position: 0, began: None, ready, failure: None, given: None })
    }

    /// How much input has been read.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Waits until an event is ready. False when all input has ended.
    pub fn wait(&mut self) -> Result<bool> {
        while self.ready.is_empty() {
            if let Some(error) = self.failure.take() {
                return Err(error);
            }
            let deadline = self.began.zip(self.timeout).map(|(began, timeout)| began + timeout);
            match deadline.map_or_else(|| Ok(self.chunks.recv()?), |deadline| self.chunks.recv_deadline(deadline)) {
                Ok(Ok(chunk)) => self.take(chunk),
                Err(RecvTimeoutError::Disconnected) if self.began.is_none() => return Ok(false),
                ended => {
                    self.failure = ended.ok().and_then(Result::err);
                    self.end_event();
                }
            }
        }
        Ok(true)
    }

    /// The next event, if it is known to be whole.
    pub fn next_ready(&mut self) -> Option<Line<'_>> {
        self.given = self.ready.pop_front()?;
        Some(self.given.as_deref().map_or(Line::TooLong, Line::Text))
    }

    fn take(&mut self, Chunk { lines, file, position }: Chunk) {
        if file != self.file {
            self.end_event();
        }
        (self.file, self.position) = (file, position);
        let now = Instant::now();
        for line in lines {
            let Some(line) = line else {
                self.end_event();
                self.ready.push_back(None);
                continue;
            };
            let ended = self.joiner.push(line);
            self.began = self.began.filter(|_| ended.is_none()).or(Some(now));
            self.ready.extend(ended.map(Some));
        }
    }

    fn end_event(&mut self) {
        self.ready.extend(self.joiner.flush().map(Some));
        self.began = None;
    }
}
