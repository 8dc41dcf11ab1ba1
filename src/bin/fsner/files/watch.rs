//! Reloading of a table on SIGHUP, and under `--watch` whenever its file changes.
//!
//! The path is polled. That sees a rename, `cp` over the file, a delete and re-create, and a swapped link anywhere in
//! the path alike, and on network file systems too, where change notifications are not delivered.

use std::io::{ErrorKind, Read};
use std::net::Shutdown;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use fsner::output::Renderer;
use fsner::{Engine, Options, Table};
use signal_hook::consts::SIGHUP;

use super::runtime::with_runtime;

const POLL: Duration = Duration::from_millis(200);

/// A file that cannot be read as a table may still be being written, so it is refused only after this many quiet polls.
const POLLS_TO_REFUSE: u32 = 2;

/// Some file systems keep times to two seconds, and a second write within them leaves no trace. So the file is read
/// once more after this many quiet polls.
const POLLS_TO_RECHECK: u32 = 12;

#[derive(clap::Args)]
pub struct WatchArgs {
    /// Take a new table whenever its file changes; SIGHUP does so without this flag
    #[arg(long, help_heading = "Updates")]
    watch: bool,
    /// Map the table and the encoder where they lie, so that processes share them; replace them only by a rename
    #[arg(long, help_heading = "Updates")]
    map_in_place: bool,
}

impl WatchArgs {
    pub fn apply(&self, options: Options) -> Options {
        // SAFETY: with this flag, the user has promised not to write to the files.
        unsafe { options.map_in_place(self.map_in_place) }
    }

    /// Opens the first table. From here on SIGHUP does not end the program, and no change to the file is missed.
    pub fn open(&self, path: &Path) -> Result<(Table, Watch)> {
        let (hangups, bell) = UnixStream::pair().context("cannot listen for SIGHUP")?;
        signal_hook::low_level::pipe::register(SIGHUP, bell).context("cannot listen for SIGHUP")?;
        hangups.set_read_timeout(self.watch.then_some(POLL))?;
        let stamp = Stamp::of(path);
        let opener = self.apply(Options::new());
        let table = opener.open_table(path)?;
        ensure!(!self.watch || path.is_file(), "cannot watch {}: it is not a regular file", path.display());
        Ok((table.clone(), Watch { path: path.into(), opener, hangups, stamp, first: table }))
    }
}

/// A table's file, from when it was opened until there is an engine to keep up to date.
pub struct Watch {
    path: PathBuf,
    opener: Options,
    hangups: UnixStream,
    stamp: Option<Stamp>,
    first: Table,
}

impl Watch {
    /// Keeps `engine` up to date until the result is dropped. `renderer` may refuse a table that the caller could not
    /// serve; it is asked about the first one too.
    pub fn start(self, engine: &Engine, renderer: &Renderer) -> Result<Watcher> {
        let Self { path, opener, hangups, stamp, first } = self;
        renderer.check(&first)?;
        let reloads = Reloads::default();
        let serving = Content::of(&Ok(first));
        let follower = Follower {
            path,
            opener,
            engine: engine.clone(),
            renderer: renderer.clone(),
            reloads: reloads.clone(),
            stamp,
            quiet_polls: 0,
            judged: Some(serving.clone()),
            serving,
        };
        let stop = hangups.try_clone()?;
        let thread = std::thread::Builder::new().name("fsner-watch".into()).spawn(move || follower.run(hangups))?;
        Ok(Watcher { reloads, stop, thread: Some(thread) })
    }
}

/// The thread that reloads. Dropping it lets a reload that is under way end first.
#[must_use = "reloading stops when this is dropped"]
pub struct Watcher {
    reloads: Reloads,
    stop: UnixStream,
    thread: Option<JoinHandle<()>>,
}

impl Watcher {
    pub fn reloads(&self) -> Reloads {
        self.reloads.clone()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        // The socket stays open in the thread until it ends, and the program ignores SIGPIPE, so a late SIGHUP is
        // harmless.
        if self.stop.shutdown(Shutdown::Read).is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

/// Counts that follow the watcher.
#[derive(Clone, Default)]
pub struct Reloads(Arc<Counts>);

#[derive(Default)]
struct Counts {
    done: AtomicU64,
    failed: AtomicU64,
}

impl Reloads {
    pub fn count(&self, has_taken_over: bool) {
        if has_taken_over { &self.0.done } else { &self.0.failed }.fetch_add(1, Ordering::Relaxed);
    }

    /// How many new tables took over.
    pub fn done(&self) -> u64 {
        self.0.done.load(Ordering::Relaxed)
    }

    /// How many were refused.
    pub fn failed(&self) -> u64 {
        self.0.failed.load(Ordering::Relaxed)
    }
}

/// What changes when the file behind a path does. The change time is there because `cp -p` sets the other back.
#[derive(PartialEq)]
struct Stamp {
    file: (u64, u64),
    bytes: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self {
            file: (file.dev(), file.ino()),
            bytes: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }
}

/// What was found at the path, as far as is needed to know it again.
#[derive(Clone, PartialEq)]
enum Content {
    Table(blake3::Hash),
    Unreadable(String),
}

impl Content {
    fn of(read: &Result<Table>) -> Self {
        match read {
            Ok(table) => Self::Table(blake3::hash(table.as_bytes())),
            Err(error) => Self::Unreadable(error.to_string()),
        }
    }
}

struct Follower {
    path: PathBuf,
    opener: Options,
    engine: Engine,
    renderer: Renderer,
    reloads: Reloads,
    stamp: Option<Stamp>,
    /// Since the stamp changed.
    quiet_polls: u32,
    /// What has been taken or refused since then, so that each is said once.
    judged: Option<Content>,
    serving: Content,
}

impl Follower {
    fn run(mut self, mut hangups: UnixStream) {
        loop {
            match hangups.read(&mut [0; 64]).map_err(|error| error.kind()) {
                Ok(1..) => self.hang_up(),
                Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => self.poll(),
                Err(ErrorKind::Interrupted) => {}
                Ok(0) | Err(_) => return,
            }
        }
    }

    fn hang_up(&mut self) {
        (self.stamp, self.quiet_polls, self.judged) = (Stamp::of(&self.path), 0, None);
        self.judge(self.read());
    }

    fn poll(&mut self) {
        let stamp = Stamp::of(&self.path);
        if stamp == self.stamp {
            self.quiet_polls = self.quiet_polls.saturating_add(1);
        } else {
            (self.stamp, self.quiet_polls, self.judged) = (stamp, 0, None);
        }
        if self.judged.is_none() || self.quiet_polls == POLLS_TO_RECHECK {
            let read = self.read();
            if read.is_ok() || (self.quiet_polls >= POLLS_TO_REFUSE && Stamp::of(&self.path) == self.stamp) {
                self.judge(read);
            }
        }
    }

    fn read(&self) -> Result<Table> {
        // Opening a pipe could wait for ever.
        ensure!(self.path.is_file() || !self.path.exists(), "{} is not a regular file", self.path.display());
        Ok(self.opener.open_table(&self.path)?)
    }

    fn judge(&mut self, read: Result<Table>) {
        let content = Content::of(&read);
        if self.judged.replace(content.clone()).as_ref() == Some(&content) {
            return;
        }
        let (path, revision) = (self.path.display(), self.engine.table().revision());
        if content == self.serving {
            return log::info!("{path} is the running table, revision {revision}.");
        }
        match read
            .and_then(|table| take(&self.engine, &self.renderer, &table).map_err(|error| anyhow!("{path}: {error:#}")))
        {
            Ok(()) => {
                self.serving = content;
                self.reloads.count(true);
                log::info!("Reloaded {path}, revision {}.", self.engine.table().revision());
            }
            Err(error) => {
                self.reloads.count(false);
                log::error!("not reloaded, and revision {revision} goes on serving: {error:#}");
            }
        }
    }
}

/// Swaps `table` in, if `renderer` allows it and the engine can serve it.
pub fn take(engine: &Engine, renderer: &Renderer, table: &Table) -> Result<()> {
    let table = &table.with_lists_of(&engine.table());
    renderer.check(table)?;
    let old = engine.table();
    with_runtime(|| engine.replace(table.clone()))?;
    let lost: Vec<&str> = old.labels().iter().filter(|old| !table.labels().contains(old)).map(|old| &**old).collect();
    if !lost.is_empty() {
        log::warn!("the new table no longer finds {}", lost.join(", "));
    }
    Ok(())
}
