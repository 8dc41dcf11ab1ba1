//! `Span` and `Spans`. A span's objects are made only when it is asked for.

use std::sync::OnceLock;

use pyo3::basic::CompareOp;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyString, PyTuple};

use crate::text::{indexer, substring, utf8};

/// A labelled stretch of a text: `text[start:end]`.
#[pyclass(frozen, get_all, module = "fsner")]
pub struct Span {
    start: usize,
    end: usize,
    label: String,
    /// From 0 to 1: an estimate of the chance that the label and both ends are right.
    score: f32,
    text: Py<PyString>,
}

impl Span {
    fn parts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (self.start, self.end, &self.label, self.score, &self.text).into_pyobject(py)
    }
}

#[pymethods]
impl Span {
    #[new]
    fn new(start: usize, end: usize, label: String, score: f32, text: Py<PyString>) -> Self {
        Self { start, end, label, score, text }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.parts(py)
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.parts(py)?.eq(other.parts(py)?)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.parts(py)?.hash()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (Self { start, end, score, .. }, label, text) =
            (self, PyString::new(py, &self.label).repr()?, self.text.bind(py).repr()?);
        Ok(format!("Span(start={start}, end={end}, label={label}, score={score:.3}, text={text})"))
    }
}

/// One text's spans, as a sequence. They are sorted, and never overlap.
#[pyclass(frozen, sequence, module = "fsner")]
pub struct Spans {
    #[pyo3(get)]
    text: Py<PyString>,
    /// Whether a log table's patterns account for the whole text. Otherwise the spans are guesses.
    #[pyo3(get)]
    exact: bool,
    /// Whether the text is a log line whose message is unlike any example's.
    #[pyo3(get)]
    unfamiliar: bool,
    /// Of the table that made them.
    #[pyo3(get)]
    revision: u64,
    /// `None` once unpickled, and then `list` and `pattern` are there.
    found: Option<fsner::Spans>,
    pattern: Option<String>,
    list: OnceLock<Py<PyList>>,
}

impl Spans {
    #[inline]
    pub fn of(text: Py<PyString>, found: fsner::Spans) -> Self {
        let (exact, unfamiliar, revision) = (found.is_exact(), found.is_unfamiliar(), found.revision());
        Self { text, exact, unfamiliar, revision, found: Some(found), pattern: None, list: OnceLock::new() }
    }

    fn list<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyList>> {
        if let Some(list) = self.list.get() {
            return Ok(list.bind(py));
        }
        let (whole, list) = (self.text.bind(py), PyList::empty(py));
        let text = utf8(whole)?;
        let mut index = indexer(&text);
        for span in self.found.iter().flat_map(fsner::Spans::iter) {
            let (start, end) = (index(span.start), index(span.end));
            let part = substring(whole, start, end)?;
            list.append(Span::new(start, end, span.label.into(), span.score, part.unbind()))?;
        }
        Ok(self.list.get_or_init(|| list.unbind()).bind(py))
    }
}

#[pymethods]
impl Spans {
    #[new]
    #[pyo3(signature = (text, spans, exact, unfamiliar, revision, pattern = None))]
    fn new(
        text: Py<PyString>,
        spans: Py<PyList>,
        exact: bool,
        unfamiliar: bool,
        revision: u64,
        pattern: Option<String>,
    ) -> Self {
        Self { text, exact, unfamiliar, revision, found: None, pattern, list: spans.into() }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (&self.text, self.list(py)?, self.exact, self.unfamiliar, self.revision, self.pattern()).into_pyobject(py)
    }

    /// For an exact text, the id of its message's pattern.
    #[getter]
    fn pattern(&self) -> Option<&str> {
        self.found.as_ref().map_or(self.pattern.as_deref(), fsner::Spans::pattern)
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        self.found.as_ref().map_or_else(|| Ok(self.list(py)?.len()), |found| Ok(found.len()))
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.list(index.py())?.as_any().get_item(index)
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.list(py)?.try_iter()
    }

    /// They compare as a list of their spans does.
    fn __richcmp__<'py>(&self, other: &Bound<'py, PyAny>, how: CompareOp) -> PyResult<Bound<'py, PyAny>> {
        self.list(other.py())?.rich_compare(other, how)
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.list(py)?.repr()
    }

    fn _repr_html_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("fsner._html")?.call_method1("render", (this,))
    }
}
