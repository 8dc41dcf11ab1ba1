//! The engine, through which any number of threads tag text.

mod load;
mod trust;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::spans::SpansRef;
use crate::stream::{self, Receiver, Sender};
use crate::tagger::{Block, Shared, Stats};
use crate::util::panics::contain;
use crate::{Error, Options, Result, Spans, Syntax, Table, encoder};

/// Tags text with a table. Clones share everything.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

impl Engine {
    /// Opens the table at `path`, and its encoder if it has one.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        options.check()?;
        Self::new(options.open_table(path.as_ref())?, options).map_err(|error| error.at(path.as_ref().display()))
    }

    /// An engine for a table that is open already.
    pub fn new(table: Table, options: &Options) -> Result<Self> {
        options.check()?;
        let options = options.clone().threads(options.thread_count());
        // A device that was asked for must be there, even if this table gives it nothing to do.
        encoder::check_device(&options)?;
        Ok(Self(Shared::new(load::model(table, &options, None)?, options)))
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
        self.replace(self.0.options.open_table(path.as_ref())?).map_err(|error| error.at(path.as_ref().display()))
    }

    /// Checks and tries `table`, loads its encoder if that differs, and then swaps it in. Tagging never waits for this.
    /// Each text is tagged wholly by one table, and after an error the old one goes on serving.
    ///
    /// A lower revision of the running table's name takes [`Options::allow_rollback`].
    pub fn replace(&self, table: Table) -> Result<()> {
        let Shared { model, options, reloading, .. } = &*self.0;
        reloading.with(|()| {
            let old = model.load_full();
            let new = load::model(table, options, Some(&old))?;
            load::try_out(&new)?;
            if let Some(changes) = new.table.type_changes_since(&old.table) {
                log::warn!("{changes}");
            }
            model.store(Arc::new(new));
            Ok(())
        })
    }

    /// Tags any bytes, on the caller's thread.
    pub fn tag(&self, text: impl AsRef<[u8]>) -> Result<Spans> {
        self.tag_with(text.as_ref(), |spans| spans.to_spans())
    }

    /// Like [`Self::tag`], but lends the spans to `keep`.
    pub(crate) fn tag_with<T>(&self, text: &[u8], keep: impl FnOnce(SpansRef<'_>) -> T) -> Result<T> {
        self.tag_as_with(text, Syntax::Auto, keep)
    }

    /// Tags a text that is written in `syntax`, such as the whole of a CSV file. One that is malformed is read as plain text.
    pub fn tag_as(&self, text: impl AsRef<[u8]>, syntax: Syntax) -> Result<Spans> {
        self.tag_as_with(text.as_ref(), syntax, |spans| spans.to_spans())
    }

    pub(crate) fn tag_as_with<T>(
        &self,
        text: &[u8],
        syntax: Syntax,
        keep: impl FnOnce(SpansRef<'_>) -> T,
    ) -> Result<T> {
        let mut workspace = self.0.take_workspace();
        let mut block = std::mem::take(&mut workspace.spare);
        block.push_as(text, syntax);
        workspace.run(&self.0.model.load(), &mut block);
        let spans = block.result(0).map_err(Error::clone).and_then(|spans| contain(|| keep(spans)));
        block.clear();
        workspace.spare = block;
        self.0.put_workspace(workspace);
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
        stream::texts(&self.0)
    }

    /// The table that is in use.
    pub fn table(&self) -> Table {
        self.0.model.load().table.clone()
    }

    /// What the engine has done so far.
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }

    /// Whether `line` begins as the examples do, and so does not continue the event before it. With a table that has no
    /// patterns, every line does.
    pub fn starts_event(&self, line: impl AsRef<[u8]>) -> bool {
        let mut workspace = self.0.take_workspace();
        let starts = workspace.starts_event(&self.0.model.load(), line.as_ref());
        self.0.put_workspace(workspace);
        starts
    }

    /// Tags a block on the caller's thread. Once the block's buffers have grown, a log table allocates nothing here.
    ///
    /// ```
    /// # use fsner::{Block, EncoderChoice, Engine, Example, Learner, Options};
    /// # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
    /// # let learner = Learner::new().encoder(EncoderChoice::None);
    /// # let engine = Engine::new(learner.learn(&examples)?.0, &Options::new())?;
    /// let mut block = Block::default();
    /// block.push(b"login from 192.0.2.7 failed");
    /// engine.tag_block(&mut block);
    /// assert_eq!(block.result(0).unwrap().iter().len(), 1);
    /// block.clear();
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn tag_block(&self, block: &mut Block) {
        let mut workspace = self.0.take_workspace();
        workspace.run(&self.0.model.load(), block);
        self.0.put_workspace(workspace);
    }

    /// Like [`Self::tag_block`], and says how long batching, encoding and scoring took.
    #[doc(hidden)]
    pub fn time_block(&self, block: &mut Block) -> [Duration; 3] {
        let (mut workspace, mut times, mut last) = (self.0.take_workspace(), [Duration::ZERO; 3], Instant::now());
        workspace.run_noting(&self.0.model.load(), block, |stage| {
            times[stage as usize] += std::mem::replace(&mut last, Instant::now()).elapsed();
        });
        self.0.put_workspace(workspace);
        times
    }

    /// How much text a block should hold, as [`Block::bytes`] counts it, with the table that is in use.
    pub fn block_bytes(&self) -> usize {
        self.0.model.load().block_bytes()
    }

    /// The number of threads, as given or as found.
    pub fn threads(&self) -> usize {
        self.0.threads
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("table", &self.table()).field("options", &self.0.options).finish()
    }
}
