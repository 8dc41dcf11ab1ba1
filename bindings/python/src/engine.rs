//! `Options` and `Engine`.

use std::path::PathBuf;
use std::sync::Arc;

use fsner::fields::FieldWriter;
use fsner::redact::Redactor;
use fsner::{Block, Syntax, Table};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};

use crate::errors::raised;
use crate::learn::Examples;
use crate::many::Results;
use crate::spans::Spans;
use crate::text::{indexer, utf8};
use crate::vault::Vault;
use crate::waiting::interruptibly;

/// A text of more blocks is tagged on another thread, so that Ctrl-C is answered.
const MAX_DIRECT_BLOCKS: usize = 2;

type Ranges = Vec<(usize, usize)>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    threads: Option<usize>,
    encoder: Option<PathBuf>,
    runtime: Option<PathBuf>,
    device: String,
    precision: String,
    cuda_graphs: bool,
    min_score: f32,
    labels: Vec<String>,
    hide_lists: Vec<(String, Vec<String>)>,
    keep_list: Vec<String>,
    cache: bool,
    multiline: bool,
    map_in_place: bool,
    trust: Vec<String>,
    allow_rollback: bool,
}

#[pyclass(frozen)]
pub struct Options(pub fsner::Options);

#[pymethods]
impl Options {
    #[new]
    fn new(given: Settings) -> PyResult<Self> {
        let make = || {
            let options = fsner::Options::new().device(given.device.parse()?).precision(given.precision.parse()?);
            let options =
                options.min_score(given.min_score).labels(given.labels).cache(given.cache).multiline(given.multiline);
            let options = options.cuda_graphs(given.cuda_graphs).allow_rollback(given.allow_rollback);
            let options =
                given.hide_lists.iter().fold(options, |options, (label, values)| options.hide_list(label, values));
            let options = if given.keep_list.is_empty() { options } else { options.keep_list(&given.keep_list) };
            let options = given.threads.into_iter().fold(options, fsner::Options::threads);
            let options = given.encoder.into_iter().fold(options, fsner::Options::encoder);
            let options = given.runtime.into_iter().fold(options, fsner::Options::runtime);
            let options =
                given.trust.iter().try_fold(options, |options, key| key.parse().map(|key| options.trust(key)))?;
            // SAFETY: `fsner.open` says what its caller promises by this.
            Ok(Self(unsafe { options.map_in_place(given.map_in_place) }))
        };
        make().map_err(raised)
    }
}

/// The library that `fsner runtime --gpu` has fetched, if it has.
#[pyfunction]
pub fn fetched_gpu_runtime() -> Option<PathBuf> {
    fsner::internal::cli::fetched_gpu_runtime()
}

/// A table in memory. Unlike its bytes, it knows who may read the files that it came from.
#[pyclass(frozen, name = "Table")]
pub struct Held(pub Table);

/// A table, its bytes, or its path.
#[derive(FromPyObject)]
pub enum Source {
    Held(Py<Held>),
    Bytes(pyo3::pybacked::PyBackedBytes),
    Path(PathBuf),
}

impl Source {
    pub fn open(&self, options: &fsner::Options) -> fsner::Result<Table> {
        match self {
            Self::Held(held) => Ok(held.get().0.clone()),
            Self::Bytes(bytes) => Table::from_bytes(bytes),
            Self::Path(path) => options.open_table(path),
        }
    }
}

#[pyclass(frozen)]
pub struct Engine {
    pub inner: fsner::Engine,
    options: fsner::Options,
    /// For calls that give no options.
    fields: FieldWriter,
}

/// The labels, the key, `withhold_unfamiliar` and the vault.
pub type RedactOptions = (Vec<String>, Option<Vec<u8>>, bool, Option<Py<Vault>>);

pub fn redactor((labels, key, withhold_unfamiliar, vault): RedactOptions) -> PyResult<Redactor> {
    let redactor = Redactor::new().labels(labels).withhold_unfamiliar(withhold_unfamiliar);
    let redactor = vault.iter().fold(redactor, |redactor, vault| redactor.vault(&vault.get().0));
    key.into_iter().try_fold(redactor, Redactor::secret).map_err(raised)
}

/// The year, the zone, `all_keys` and `keep_text`.
pub type FieldOptions = (Option<String>, Option<String>, bool, bool);

pub fn field_writer((year, zone, all_keys, keep_text): &FieldOptions) -> PyResult<FieldWriter> {
    let writer = year
        .as_deref()
        .into_iter()
        .try_fold(FieldWriter::new().all_keys(*all_keys).keep_text(*keep_text), FieldWriter::year);
    writer.and_then(|writer| zone.as_deref().into_iter().try_fold(writer, FieldWriter::zone)).map_err(raised)
}

impl Engine {
    /// Whether `text` is tagged so soon that Ctrl-C can wait.
    pub fn is_quick(&self, text: impl AsRef<[u8]>) -> bool {
        text.as_ref().len() <= MAX_DIRECT_BLOCKS * self.inner.block_bytes()
    }

    fn find(&self, py: Python<'_>, text: &str) -> PyResult<fsner::Spans> {
        self.find_as(py, text.as_bytes(), Syntax::Auto)
    }

    fn find_as(&self, py: Python<'_>, text: &[u8], syntax: Syntax) -> PyResult<fsner::Spans> {
        if self.is_quick(text) {
            return py.detach(|| self.inner.tag_as(text, syntax)).map_err(raised);
        }
        let (engine, mut block, waiting) = (self.inner.clone(), Block::default(), Arc::new(()));
        block.push_as(text, syntax);
        block.abandon_without(Arc::downgrade(&waiting));
        interruptibly(py, move || {
            engine.tag_block(&mut block);
            block.result(0).map(fsner::SpansRef::to_spans).map_err(fsner::Error::clone)
        })
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, table: Source, options: &Options) -> PyResult<Self> {
        let (options, table) = (options.0.clone(), py.detach(|| table.open(&options.0)).map_err(raised)?);
        interruptibly(py, move || {
            Ok(Self { inner: fsner::Engine::new(table, &options)?, options, fields: FieldWriter::new() })
        })
    }

    fn reload(&self, py: Python<'_>, table: Source) -> PyResult<()> {
        py.detach(|| self.inner.replace(table.open(&self.options)?)).map_err(raised)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.inner.table().save(path)).map_err(raised)
    }

    fn table(&self) -> Held {
        Held(self.inner.table())
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.inner.table().as_bytes())
    }

    /// The table's name, revision and labels.
    fn facts(&self) -> (String, u64, Vec<String>) {
        let table = self.inner.table();
        (table.name().into(), table.revision(), table.labels().into())
    }

    fn tag(&self, text: Bound<'_, PyString>) -> PyResult<Spans> {
        let found = self.find(text.py(), &utf8(&text)?)?;
        Ok(Spans::of(text.unbind(), found))
    }

    fn tag_many(&self, texts: &Bound<'_, PyAny>) -> PyResult<Results> {
        Results::new(&self.inner, texts.try_iter()?)
    }

    /// The redaction of a string or of bytes. If a string's holds U+FFFD, also the ranges of characters that it hides.
    fn redact(
        &self,
        text: Bound<'_, PyAny>,
        options: RedactOptions,
        strict: bool,
        syntax: &str,
    ) -> PyResult<(Vec<u8>, Ranges)> {
        let (py, syntax) = (text.py(), syntax.parse().map_err(raised)?);
        let (redactor, string) =
            (redactor(options)?.strict(strict).syntax(syntax), text.cast::<PyString>().ok().map(utf8).transpose()?);
        let bytes = string.as_ref().map_or_else(|| text.extract(), |string| Ok(string.as_bytes()))?;
        redactor.check_text(bytes).map_err(raised)?;
        let found = self.find_as(py, bytes, syntax)?;
        let out = py.detach(|| redactor.redact_tagged(bytes, found.view())).map_err(raised)?;
        let Some(string) = string.as_ref().filter(|string| string.contains(char::REPLACEMENT_CHARACTER)) else {
            return Ok((out, Vec::new()));
        };
        let (hidden, mut index) = (redactor.hidden(bytes, found.view()), indexer(string));
        Ok((out, hidden.into_iter().map(|(bytes, _)| (index(bytes.start), index(bytes.end))).collect()))
    }

    /// As JSON.
    fn fields(&self, text: Bound<'_, PyString>, options: FieldOptions) -> PyResult<String> {
        let own = field_writer(&options)?;
        let (py, text, mut json) = (text.py(), utf8(&text)?, Vec::new());
        if options != FieldOptions::default() { &own } else { &self.fields }.write(
            text.as_bytes(),
            self.find(py, &text)?.view(),
            &mut json,
        );
        Ok(String::from_utf8(json)?)
    }

    fn evaluate<'py>(&self, py: Python<'py>, examples: PyRef<'_, Examples>) -> PyResult<Bound<'py, PyDict>> {
        const AT_A_TIME: usize = 64;
        let mut predictions = Vec::new();
        for examples in examples.0.chunks(AT_A_TIME) {
            predictions.extend(py.detach(|| fsner::eval::predict(&self.inner, examples)).map_err(raised)?);
            py.check_signals()?;
        }
        let scores = fsner::eval::Scores::of(&predictions);
        let figures = |counts: fsner::eval::Counts, leaked: f64| {
            let figures = PyDict::new(py);
            let shares = [
                ("precision", counts.precision()),
                ("recall", counts.recall()),
                ("f1", counts.f1()),
                ("leaked", leaked),
            ];
            shares.into_iter().try_for_each(|(key, share)| figures.set_item(key, share))?;
            let counts = [("marks", counts.gold), ("spans", counts.predicted), ("right", counts.correct)];
            counts.into_iter().try_for_each(|(key, count)| figures.set_item(key, count)).map(|()| figures)
        };
        let (all, labels) = (figures(scores.total(), scores.leaks.leaked.value())?, PyDict::new(py));
        for (label, &counts) in &scores.labels {
            labels.set_item(
                label,
                figures(counts, scores.leaks.labels.get(label).map_or(0.0, |leaked| leaked.value()))?,
            )?;
        }
        all.set_item("labels", labels)?;
        all.set_item("other_text_hidden", scores.leaks.hidden.value())?;
        Ok(all)
    }
}
