//! Joining a stack trace or a wrapped statement to the log line that starts its event.

use regex::bytes::Regex;

use crate::error::fail;
use crate::{Engine, Error, ErrorKind, Result};

/// Joins lines into events. An engine that has [`Options::multiline`](crate::Options::multiline) tags each as one text.
///
/// ```
/// let mut joiner = fsner::EventJoiner::starting_at(r"^\d")?;
/// assert_eq!(joiner.push("12:00 failed"), None);
/// assert_eq!(joiner.push("  at main"), None);
/// assert_eq!(joiner.push("12:01 fine").unwrap(), b"12:00 failed\n  at main");
/// assert_eq!(joiner.flush().unwrap(), b"12:01 fine");
/// # Ok::<(), fsner::Error>(())
/// ```
#[derive(Clone)]
pub struct EventJoiner {
    start: Start,
    max_bytes: usize,
    open: Option<Vec<u8>>,
}

#[derive(Clone)]
enum Start {
    AsExamples(Engine),
    Matching(Regex),
}

impl EventJoiner {
    /// The default for [`Self::max_bytes`].
    pub const MAX_BYTES: usize = 1 << 20;

    /// An event starts at each line that begins as the examples of the engine's table do.
    pub fn new(engine: &Engine) -> Result<Self> {
        if !engine.table().has_patterns() {
            fail!(
                Options,
                "this table has no patterns to tell where an event starts; give a regular expression for that"
            );
        }
        Ok(Self { start: Start::AsExamples(engine.clone()), max_bytes: Self::MAX_BYTES, open: None })
    }

    /// An event starts at each line that `regex` matches.
    pub fn starting_at(regex: &str) -> Result<Self> {
        let regex = Regex::new(regex).map_err(|cause| Error::new(ErrorKind::Options, cause.to_string()))?;
        Ok(Self { start: Start::Matching(regex), max_bytes: Self::MAX_BYTES, open: None })
    }

    /// A line that would make an event longer than this starts another.
    pub fn max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// Takes a line, with or without its line end. If that starts an event, it gives the one before, whose lines are
    /// joined by LF.
    pub fn push(&mut self, line: impl AsRef<[u8]>) -> Option<Vec<u8>> {
        let line = line.as_ref();
        let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        let starts = || match &self.start {
            Start::AsExamples(engine) => engine.starts_event(line),
            Start::Matching(regex) => regex.is_match(line),
        };
        match &mut self.open {
            Some(event) if event.len() + line.len() < self.max_bytes && !starts() => {
                event.push(b'\n');
                event.extend_from_slice(line);
                None
            }
            open => open.replace(line.to_vec()),
        }
    }

    /// Gives the event that is under way. Call it at the end of the input, and when the input has paused for long enough.
    pub fn flush(&mut self) -> Option<Vec<u8>> {
        self.open.take()
    }
}
