//! The options of an engine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::fail;
use crate::example::check_label;
use crate::find::lists::Lists;
use crate::{Device, Precision, PublicKey, Result, Table};

const MAX_THREADS: usize = 1024;

/// Settings for an [`Engine`](crate::Engine), and for the encoder while learning.
///
/// ```
/// # use fsner::{EncoderChoice, Engine, Example, Learner, Options, Table};
/// # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
/// # let learner = Learner::new().encoder(EncoderChoice::None);
/// # let (table, _) = learner.name("login").learn(&examples)?;
/// let options = Options::new().threads(2).min_score(0.5).table_name("login");
/// Engine::new(table.clone(), &options)?;
///
/// let refused = Engine::new(table, &options.min_revision(7)).unwrap_err();
/// assert_eq!(refused.kind(), fsner::ErrorKind::Untrusted);
/// # Ok::<(), fsner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    threads: Option<usize>,
    pub(crate) encoder: Option<PathBuf>,
    #[cfg_attr(not(feature = "onnx"), allow(dead_code, reason = "such a build loads no runtime"))]
    pub(crate) runtime: Option<PathBuf>,
    pub(crate) hardware: Hardware,
    pub(crate) cache: bool,
    pub(crate) min_score: f32,
    pub(crate) labels: Vec<String>,
    pub(crate) multiline: bool,
    pub(crate) lists: Option<Arc<Lists>>,
    pub(crate) trusted_keys: Vec<PublicKey>,
    pub(crate) table_name: Option<String>,
    pub(crate) min_revision: u64,
    pub(crate) allow_rollback: bool,
}

/// Where and how an encoder computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hardware {
    pub device: Device,
    pub number: u32,
    pub memory: Option<u64>,
    pub precision: Precision,
    /// Whether files are mapped, and not copied.
    pub in_place: bool,
    pub cuda_graphs: bool,
    /// Whether a device answers from memory what it has answered before.
    pub replay: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: None,
            encoder: None,
            runtime: None,
            hardware: Hardware {
                device: Device::Cpu,
                number: 0,
                memory: None,
                precision: Precision::Auto,
                in_place: false,
                cuda_graphs: true,
                replay: false,
            },
            cache: true,
            min_score: 0.0,
            labels: Vec::new(),
            multiline: false,
            lists: None,
            trusted_keys: Vec::new(),
            table_name: None,
            min_revision: 0,
            allow_rollback: false,
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most encoder sessions, and the threads of each stream. The default is the number of cores that the process
    /// may use, within its container's CPU limit.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The folder (or ONNX file) of the table's encoder, if that is not the built-in one.
    pub fn encoder(self, path: impl Into<PathBuf>) -> Self {
        Self { encoder: Some(path.into()), ..self }
    }

    /// The ONNX Runtime library, or its folder. A process loads one, the first time that it needs one.
    pub fn runtime(self, path: impl Into<PathBuf>) -> Self {
        Self { runtime: Some(path.into()), ..self }
    }

    /// Where the encoder runs. A device that cannot be had is an error; nothing falls back to the CPU.
    pub fn device(self, device: Device) -> Self {
        Self { hardware: Hardware { device, ..self.hardware }, ..self }
    }

    /// Which GPU, counted from 0 (the default).
    pub fn device_number(self, number: u32) -> Self {
        Self { hardware: Hardware { number, ..self.hardware }, ..self }
    }

    /// The most GPU memory, in bytes, for the encoder's weights and working space; with TensorRT, for its scratch space
    /// alone. The driver's own and some buffers come on top.
    pub fn device_memory(self, bytes: u64) -> Self {
        Self { hardware: Hardware { memory: Some(bytes), ..self.hardware }, ..self }
    }

    /// Whether the device `cuda` replays captured CUDA graphs, as it does by default.
    pub fn cuda_graphs(self, cuda_graphs: bool) -> Self {
        Self { hardware: Hardware { cuda_graphs, ..self.hardware }, ..self }
    }

    /// For measuring the host: the GPU's code path is taken, and the device takes no time over a text that it has seen.
    #[doc(hidden)]
    pub fn replaying(self) -> Self {
        let precision = if self.hardware.device == Device::Cpu { Precision::Fp16 } else { self.hardware.precision };
        Self { hardware: Hardware { replay: true, precision, ..self.hardware }, ..self }
    }

    /// The encoder's arithmetic.
    pub fn precision(self, precision: Precision) -> Self {
        Self { hardware: Hardware { precision, ..self.hardware }, ..self }
    }

    /// Whether to map tables' files and the encoder's weights where they lie, so that processes share one copy of them.
    ///
    /// # Safety
    /// Nothing may write to or truncate those files while the process lives. Replacing one by a rename is safe.
    pub unsafe fn map_in_place(self, in_place: bool) -> Self {
        Self { hardware: Hardware { in_place, ..self.hardware }, ..self }
    }

    /// Opens a table as an engine with these options would.
    #[doc(hidden)]
    pub fn open_table(&self, path: &Path) -> Result<Table> {
        // SAFETY: the caller of `map_in_place` has vouched for the file.
        if self.hardware.in_place { unsafe { Table::open_in_place(path) } } else { Table::open(path) }
    }

    /// Whether to remember recent answers, in a few megabytes for each thread. It never changes a result. Default: on.
    pub fn cache(self, cache: bool) -> Self {
        Self { cache, ..self }
    }

    /// Leaves out spans that score less than this, from 0 (the default) to 1. Redaction then leaves them too.
    pub fn min_score(self, min_score: f32) -> Self {
        Self { min_score, ..self }
    }

    /// Adds labels, which every table must have. With any, only their spans are given. Redaction does not heed
    /// this, and has [its own choice](crate::redact::Redactor::labels).
    pub fn labels(mut self, labels: impl IntoIterator<Item: Into<String>>) -> Self {
        self.labels.extend(labels.into_iter().map(Into::into));
        self
    }

    /// Whether a log text of several lines is one event, such as a line and its stack trace. By default each line gets
    /// the spans that it would get alone.
    pub fn multiline(self, multiline: bool) -> Self {
        Self { multiline, ..self }
    }

    /// Adds values that are spans with `label` wherever they stand as whole words, in any case, spacing and normal form. The
    /// table need not have the label.
    ///
    /// ```
    /// # use fsner::{EncoderChoice, Engine, Example, Learner, Options, redact::Redactor};
    /// # let examples = [Example::from_markup("[Ida](person) has paid.")?];
    /// # let (table, _) = Learner::new().encoder(EncoderChoice::None).learn(&examples)?;
    /// let engine = Engine::new(table, &Options::new().hide_list("project", ["blue heron"]).keep_list(["Ida"]))?;
    /// assert_eq!(Redactor::new().redact(&engine, "Ida has paid. BLUE  HERON has paid.")?, "Ida has paid. <project> has paid.");
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn hide_list(mut self, label: &str, values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let Lists { labels, hidden, .. } = Arc::make_mut(self.lists.get_or_insert_default());
        let number = labels.iter().position(|known| known == label).unwrap_or(labels.len());
        labels.extend((number == labels.len()).then(|| label.to_owned()));
        values.into_iter().for_each(|value| hidden.insert(value.as_ref(), number as u32));
        self
    }

    /// Adds values that are never spans and never redacted, unless one is a part of a longer name of a person in that text.
    pub fn keep_list(mut self, values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let kept = &mut Arc::make_mut(self.lists.get_or_insert_default()).kept;
        values.into_iter().for_each(|value| kept.insert(value.as_ref(), 0));
        self
    }

    /// For a table within one that these options have let in. Its encoder is a built-in one.
    pub(crate) fn for_inner_table(&self) -> Self {
        let Self { threads, hardware, runtime, cache, .. } = self.clone();
        Self { threads, hardware, runtime, cache, ..Self::default() }
    }

    /// `table` as an engine with these options would have it.
    #[doc(hidden)]
    pub fn with_lists(&self, table: &Table) -> Table {
        table.with_lists(self.lists.as_ref())
    }

    /// Adds a trusted key. With any, a table must be signed by one of them, and a new table must have the name of the
    /// running one and no lower a revision.
    pub fn trust(mut self, key: PublicKey) -> Self {
        self.trusted_keys.push(key);
        self
    }

    /// Refuses tables of any other name, the first one too.
    pub fn table_name(self, name: impl Into<String>) -> Self {
        Self { table_name: Some(name.into()), ..self }
    }

    /// Refuses tables of a lower revision, the first one too.
    pub fn min_revision(self, min_revision: u64) -> Self {
        Self { min_revision, ..self }
    }

    /// Takes a table whatever its revision. Otherwise a lower revision of the running table's name is refused. Its
    /// signature and name are still checked.
    pub fn allow_rollback(self, allow_rollback: bool) -> Self {
        Self { allow_rollback, ..self }
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS))
    }

    /// Checks each setting by itself.
    #[doc(hidden)]
    pub fn check_ranges(&self) -> Result<()> {
        if let Some(threads) = self.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            fail!(Options, "the number of threads must be from 1 to {MAX_THREADS}, not {threads}");
        }
        for label in self.lists.iter().flat_map(|lists| &lists.labels) {
            if let Err(error) = check_label(label) {
                fail!(Options, "a list to hide: {error}");
            }
        }
        if !(0.0..=1.0).contains(&self.min_score) {
            fail!(Options, "the minimum score must be from 0 to 1, not {}", self.min_score);
        }
        match self.hardware {
            Hardware { number: number @ 1024.., .. } => fail!(Options, "there is no GPU number {number}"),
            Hardware { memory: Some(0), .. } => fail!(Options, "the GPU memory limit must be above 0"),
            _ => Ok(()),
        }
    }

    /// Checks the settings against each other too.
    pub(crate) fn check(&self) -> Result<()> {
        self.check_ranges()?;
        match self.hardware {
            Hardware { device: Device::Cpu, number: 0, memory: None, .. } => Ok(()),
            Hardware { device: Device::Cpu, .. } => {
                fail!(Options, "a device number or a memory limit is for a GPU, but the device is cpu")
            }
            Hardware { device, precision: Precision::Int8, .. } => {
                fail!(Options, "int8 runs on the CPU only; the device {device} takes fp16 or fp32")
            }
            _ => Ok(()),
        }
    }
}
