//! How does a program tag text? Through an engine, which any number of threads may share.

#[cfg_attr(not(feature = "onnx"), path = "no_encoding.rs")]
mod encoding;
mod trust;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;

pub(crate) use self::encoding::{Encoding, Queue};
pub use self::trust::check_trust;
use crate::patterns::Parse;
use crate::spans::SpansRef;
use crate::stream::{self, Receiver, Sender};
use crate::tagger::{Block, Model, Work};
use crate::util::fork::ColdLock;
use crate::util::pool::Pool;
use crate::{Error, Options, Result, Spans, Table};

/// Counts since an engine was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Texts taken.
    pub texts: u64,
    /// Texts that were parsed exactly.
    pub exact: u64,
    /// Texts, or lines of them, that were answered from the cache.
    pub cache_hits: u64,
    /// Texts unlike any example.
    pub unfamiliar: u64,
    /// Texts, or lines of them, that went through the encoder.
    pub encoded: u64,
}

/// What an engine shares with its streams.
pub(crate) struct Shared {
    pub model: ArcSwap<Model>,
    pub options: Options,
    pub threads: usize,
    /// Keeps a reload from being checked against a table that another has just replaced.
    reloading: ColdLock<()>,
    idle: Pool<Work>,
    counts: [AtomicU64; 5],
}

impl Shared {
    /// Buffers and caches for one run of the stages. A caller that finds none idle gets new ones.
    pub fn take_work(&self) -> Box<Work> {
        self.idle.take().unwrap_or_default()
    }

    pub fn put_work(&self, mut work: Box<Work>) {
        let Stats { texts, exact, cache_hits, unfamiliar, encoded } = work.end();
        for (count, more) in
            self.counts.iter().zip([texts, exact, cache_hits, unfamiliar, encoded]).filter(|(_, more)| *more > 0)
        {
            count.fetch_add(more, Ordering::Relaxed);
        }
        self.idle.put(work);
    }
}

/// Tags text with a table. Clones share everything.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

impl Engine {
    /// Opens the table at `path`, and its encoder if it has one.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        options.check()?;
        Self::new(Table::open(&path)?, options).map_err(|error| error.at(path.as_ref().display()))
    }

    /// An engine for a table that is open already.
    pub fn new(table: Table, options: &Options) -> Result<Self> {
        options.check()?;
        let threads = options.thread_count();
        let options = options.clone().threads(threads);
        Encoding::check_device(&options)?;
        let model = ArcSwap::from_pointee(Model::new(table, &options, None)?);
        let (reloading, idle) = (ColdLock::new(()), Pool::new(threads + 1));
        Ok(Self(Arc::new(Shared { model, options, threads, reloading, idle, counts: Default::default() })))
    }

    /// Opens the table at `path` and goes on with it, as [`Self::replace`] does.
    ///
    /// ```
    /// # use fsner::{EncoderChoice, Engine, Example, Learner, Options, Table};
    /// # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
    /// # let learner = Learner::new().encoder(EncoderChoice::None);
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("login.fsner");
    /// # learner.learn(&examples)?.0.save(&path)?;
    /// let engine = Engine::open(&path, &Options::new())?;
    ///
    /// std::fs::write(&path, "half a download").unwrap();
    /// assert!(engine.reload(&path).is_err());
    /// assert_eq!(engine.tag("login from 192.0.2.7 failed")?.revision(), 1);
    ///
    /// learner.revision(2).learn(&examples)?.0.save(&path)?;
    /// engine.reload(&path)?;
    /// assert_eq!(engine.tag("login from 192.0.2.7 failed")?.revision(), 2);
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn reload(&self, path: impl AsRef<Path>) -> Result<()> {
        self.replace(Table::open(&path)?).map_err(|error| error.at(path.as_ref().display()))
    }

    /// Checks and tries `table`, loads its encoder if that differs, and then swaps it in. Tagging never waits for this.
    /// Each text is tagged wholly by one table, and after an error the old one goes on serving.
    pub fn replace(&self, table: Table) -> Result<()> {
        let Shared { model, options, reloading, .. } = &*self.0;
        reloading.with(|()| {
            let new = Model::new(table, options, Some(&model.load_full()))?;
            new.try_out(options)?;
            model.store(Arc::new(new));
            Ok(())
        })
    }

    /// Tags any bytes, on the caller's thread.
    pub fn tag(&self, text: impl AsRef<[u8]>) -> Result<Spans> {
        self.tag_with(text.as_ref(), |spans| spans.to_spans())
    }

    /// Like [`Self::tag`], but lends the spans to `keep`.
    #[doc(hidden)]
    pub fn tag_with<T>(&self, text: &[u8], keep: impl FnOnce(SpansRef<'_>) -> T) -> Result<T> {
        let mut work = self.0.take_work();
        let mut block = std::mem::take(&mut work.spare);
        block.push(text);
        work.run(&self.0.model.load(), &self.0.options, &mut block);
        let spans = block.result(0).map(keep).map_err(Error::clone);
        block.clear();
        work.spare = block;
        self.0.put_work(work);
        spans
    }

    /// Tags several texts on the caller's thread. With an encoder, this is faster than one at a time.
    pub fn tag_batch<T: AsRef<[u8]>>(&self, texts: impl IntoIterator<Item = T>) -> Vec<Result<Spans>> {
        let (mut texts, mut block, mut results) = (texts.into_iter().peekable(), Block::default(), Vec::new());
        let limit = self.block_bytes();
        while let Some(text) = texts.next() {
            block.push(text.as_ref());
            if block.bytes() >= limit || texts.peek().is_none() {
                self.tag_block(&mut block);
                results.extend((0..block.len()).map(|index| block.owned_result(index)));
                block.clear();
            }
        }
        results
    }

    /// Starts the engine's number of threads, which tag what is sent and give the results back in order.
    ///
    /// ```
    /// # use fsner::{EncoderChoice, Engine, Example, Learner, Options, Table};
    /// # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
    /// # let learner = Learner::new().encoder(EncoderChoice::None);
    /// # let engine = Engine::new(learner.learn(&examples)?.0, &Options::new())?;
    /// let (mut sender, receiver) = engine.stream()?;
    /// let feeder = std::thread::spawn(move || {
    ///     (0..250).try_for_each(|host| sender.send(format!("login from 192.0.2.{host} failed")))
    /// });
    /// let results = receiver.collect::<Result<Vec<_>, _>>()?;
    /// feeder.join().unwrap()?;
    /// assert!(results.len() == 250 && results.iter().all(|spans| spans.len() == 1));
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn stream(&self) -> Result<(Sender, Receiver)> {
        stream::stream(self)
    }

    /// The table that is in use.
    pub fn table(&self) -> Table {
        self.0.model.load().table.clone()
    }

    /// What the engine has done so far.
    pub fn stats(&self) -> Stats {
        let [texts, exact, cache_hits, unfamiliar, encoded] =
            self.0.counts.each_ref().map(|count| count.load(Ordering::Relaxed));
        Stats { texts, exact, cache_hits, unfamiliar, encoded }
    }

    /// Tags a block on the caller's thread.
    #[doc(hidden)]
    pub fn tag_block(&self, block: &mut Block) {
        let mut work = self.0.take_work();
        work.run(&self.0.model.load(), &self.0.options, block);
        self.0.put_work(work);
    }

    /// Like [`Self::tag_block`], and says how long batching, encoding and scoring took.
    #[doc(hidden)]
    pub fn time_block(&self, block: &mut Block) -> [Duration; 3] {
        let (mut work, mut times, mut last) = (self.0.take_work(), [Duration::ZERO; 3], Instant::now());
        work.run_noting(&self.0.model.load(), &self.0.options, block, |stage| {
            times[stage as usize] += std::mem::replace(&mut last, Instant::now()).elapsed();
        });
        self.0.put_work(work);
        times
    }

    /// How much text a block should hold.
    #[doc(hidden)]
    pub fn block_bytes(&self) -> usize {
        self.0.model.load().block_bytes()
    }

    /// The number of threads, as given or as found.
    #[doc(hidden)]
    pub fn threads(&self) -> usize {
        self.0.threads
    }
}

/// Tells which lines start an event, in buffers that are reused.
#[derive(Default)]
pub struct EventStarts(Parse);

impl EventStarts {
    /// Whether `line` begins as the examples of the engine's table do. Every line does if that has no patterns.
    pub fn is_start(&mut self, engine: &Engine, line: &[u8]) -> bool {
        engine.0.model.load().table.parser().is_none_or(|parser| parser.starts_event(line, &mut self.0))
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("table", &self.table()).field("options", &self.0.options).finish()
    }
}
