//! What is done to raw lines: finding their kinds, choosing some to mark, joining them into events, and reading them as records.

use fsner::discover::Discoverer;
use fsner::output::SpanWriter;
use fsner::suggest::{Suggester, for_each_sentence};
use fsner::{EventJoiner, Profile};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::engine::{Engine, FieldOptions, Held, RedactOptions, field_writer, redactor};
use crate::errors::raised;
use crate::text::utf8;
use crate::waiting::interruptibly;

/// Hands `take` each item of `lines`, and whether that is the bytes of a file and not a line.
fn feed(lines: &Bound<'_, PyAny>, mut take: impl FnMut(&[u8], bool)) -> PyResult<()> {
    for line in lines.try_iter()? {
        let line = line?;
        match line.cast::<PyString>() {
            Ok(line) => take(utf8(line)?.as_bytes(), false),
            Err(_) => take(line.extract()?, true),
        }
        lines.py().check_signals()?;
    }
    Ok(())
}

#[pyclass(frozen)]
pub struct Discovery(fsner::discover::Discovery);

#[pymethods]
impl Discovery {
    #[new]
    fn new(lines: &Bound<'_, PyAny>, known: Option<&Engine>, field: Option<String>) -> PyResult<Self> {
        let discoverer = field.into_iter().fold(Discoverer::new(), Discoverer::field);
        let mut discoverer =
            known.iter().try_fold(discoverer, |new, known| new.beyond(&known.inner.table())).map_err(raised)?;
        feed(lines, |line, is_file| if is_file { discoverer.add_lines(line) } else { discoverer.add(line) })?;
        Ok(Self(lines.py().detach(|| discoverer.finish())))
    }

    /// The kinds as JSON lines, the header, and how many lines there were: in all, known and not placed.
    fn facts(&self) -> (String, Option<&str>, u64, u64, u64) {
        (self.0.to_json_lines(), self.0.header.as_deref(), self.0.lines, self.0.known_lines, self.0.unplaced_lines)
    }

    fn table(&self, py: Python<'_>) -> PyResult<Held> {
        py.detach(|| self.0.table()).map(Held).map_err(raised)
    }
}

/// Each is a line of typed markup.
#[pyfunction]
pub fn suggest(
    lines: &Bound<'_, PyAny>,
    count: usize,
    engine: Option<&Engine>,
    field: Option<String>,
    profile: Option<&str>,
) -> PyResult<Vec<String>> {
    let suggester = field.into_iter().fold(Suggester::new(engine.map(|engine| &engine.inner)), Suggester::field);
    let profile = profile.map_or(Ok(None), Profile::or_auto).map_err(raised)?;
    let mut suggester = profile.into_iter().fold(suggester, Suggester::profile);
    feed(lines, |line, is_file| if is_file { suggester.add_lines(line) } else { suggester.add(line) })?;
    let chosen = interruptibly(lines.py(), move || suggester.choose(count))?;
    Ok(chosen.lines.into_iter().map(|line| line.markup).collect())
}

#[pyfunction]
pub fn sentences(document: &Bound<'_, PyAny>, syntax: &str) -> PyResult<Vec<String>> {
    let (syntax, text) = (syntax.parse().map_err(raised)?, document.cast::<PyString>().ok().map(utf8).transpose()?);
    let bytes = text.as_ref().map_or_else(|| document.extract(), |text| Ok(text.as_bytes()))?;
    let mut sentences = Vec::new();
    document.py().detach(|| for_each_sentence(bytes, syntax, |sentence| sentences.push(sentence.text)));
    Ok(sentences)
}

#[pyclass]
pub struct Events(EventJoiner);

#[pymethods]
impl Events {
    #[new]
    fn new(engine: &Engine, start: Option<&str>, max_bytes: Option<usize>) -> PyResult<Self> {
        let joiner = start.map_or_else(|| EventJoiner::new(&engine.inner), EventJoiner::starting_at).map_err(raised)?;
        Ok(Self(max_bytes.into_iter().fold(joiner, EventJoiner::max_bytes)))
    }

    fn push(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        self.0.push(line)
    }

    fn flush(&mut self) -> Option<Vec<u8>> {
        self.0.flush()
    }
}

#[pyclass(frozen)]
pub struct Renderer(fsner::output::Renderer);

#[pymethods]
impl Renderer {
    #[staticmethod]
    fn spans() -> Self {
        Self(fsner::output::Renderer::new(SpanWriter::default()))
    }

    #[staticmethod]
    fn fields(options: FieldOptions) -> PyResult<Self> {
        Ok(Self(fsner::output::Renderer::new(field_writer(&options)?)))
    }

    #[staticmethod]
    fn redaction(options: RedactOptions) -> PyResult<Self> {
        Ok(Self(fsner::output::Renderer::new(redactor(options)?)))
    }

    fn render(
        &self,
        engine: &Engine,
        line: Bound<'_, PyString>,
        fields: Vec<String>,
        into: &str,
        strict: bool,
    ) -> PyResult<String> {
        let (py, renderer) = (line.py(), self.0.clone().fields(fields, Some(into)).map_err(raised)?.strict(strict));
        let line = utf8(&line)?;
        if engine.is_quick(&*line) {
            return py.detach(|| renderer.render(&engine.inner, &*line)).map_err(raised);
        }
        let (engine, line) = (engine.inner.clone(), line.into_owned());
        interruptibly(py, move || renderer.render(&engine, line))
    }
}
