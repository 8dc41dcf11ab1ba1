//! The counts of a run, for its exit status and for `--stats`.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use fsner::Engine;
use parking_lot::Once;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::low_level::{emulate_default_handler, pipe};

use crate::files::watch::Reloads;
use crate::io::terminal::{self, count};
use crate::output::Batch;

pub struct Tally {
    engine: Engine,
    reloads: Reloads,
    /// What a text is: a line, an event or a file.
    noun: &'static str,
    started: Instant,
    lines: AtomicUsize,
    failed: AtomicUsize,
    inexact: AtomicUsize,
    /// Files.
    unread: AtomicUsize,
    /// Ctrl-C ends the input and stops the program at the same time.
    reported: Once,
}

impl Tally {
    pub fn new(engine: &Engine, reloads: Reloads, noun: &'static str) -> Self {
        let (engine, started) = (engine.clone(), Instant::now());
        let (lines, failed, inexact, unread) = Default::default();
        Self { engine, reloads, noun, started, lines, failed, inexact, unread, reported: Once::new() }
    }

    pub fn add(&self, batch: &Batch) {
        self.lines.fetch_add(batch.lines(), Ordering::Relaxed);
        self.failed.fetch_add(batch.failed, Ordering::Relaxed);
        self.inexact.fetch_add(batch.inexact, Ordering::Relaxed);
    }

    pub fn add_unread(&self) {
        self.unread.fetch_add(1, Ordering::Relaxed);
    }

    /// Fails if any file or text did, or was not exact under `--strict`.
    pub fn check(&self) -> Result<()> {
        let all = count(self.lines.load(Ordering::Relaxed), self.noun);
        let causes = [
            (&self.failed, "could not be tagged; the output says why"),
            (&self.inexact, "could not be parsed exactly, as --strict demands"),
        ];
        let counted = causes.map(|(number, cause)| (number.load(Ordering::Relaxed), cause));
        let said = counted.iter().filter(|(number, _)| *number > 0);
        let unread = Some(self.unread.load(Ordering::Relaxed)).filter(|&files| files > 0);
        let unread = unread.map(|files| format!("{} could not be read", count(files, "file")));
        let said = Vec::from_iter(said.map(|(number, cause)| format!("{number} of {all} {cause}")).chain(unread))
            .join("; and ");
        ensure!(said.is_empty(), said);
        Ok(())
    }

    /// Behind `tail -F` there is no other end. The signal then takes its usual course.
    pub fn report_when_stopped(self: &Arc<Self>) -> Result<()> {
        for signal in [SIGINT, SIGTERM] {
            let ((mut stops, bell), tally) = (UnixStream::pair()?, Arc::downgrade(self));
            std::thread::Builder::new().name("fsner-stats".into()).spawn(move || {
                stops.read_exact(&mut [0])?;
                tally.upgrade().inspect(|tally| tally.report());
                emulate_default_handler(signal)
            })?;
            pipe::register(signal, bell)?;
        }
        Ok(())
    }

    pub fn report(&self) {
        let (stats, lines) = (self.engine.stats(), self.lines.load(Ordering::Relaxed));
        let seconds = self.started.elapsed().as_secs_f64();
        let percent = |part: u64| 100.0 * part.min(stats.texts) as f64 / stats.texts.max(1) as f64;
        let reloads = match (self.reloads.done(), self.reloads.failed()) {
            (0, 0) => String::new(),
            (done, failed) => format!("; tables reloaded {done}, refused {failed}"),
        };
        let exact = if self.engine.table().has_patterns() {
            format!("exact {:.1}%, ", percent(stats.exact))
        } else {
            String::new()
        };
        let report = format!(
            "{} in {seconds:.2} s, {:.0} {}s/s; {exact}cache hits {:.1}%, unfamiliar {:.1}%, sent to the encoder {:.1}%, \
             errors {}{reloads}",
            count(lines, self.noun),
            lines as f64 / seconds.max(1e-9),
            self.noun,
            percent(stats.cache_hits),
            percent(stats.unfamiliar),
            percent(stats.encoded),
            self.failed.load(Ordering::Relaxed),
        );
        self.reported.call_once(|| terminal::say(&report));
    }
}
