//! What is done to raw lines: choosing some to mark, joining them into events, and reading them as records.

use fsner::output::SpanWriter;
use fsner::suggest::Suggester;
use fsner::{EventJoiner, Profile};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::engine::{Engine, field_writer, redactor};
use crate::errors::raised;
use crate::text::utf8;
use crate::waiting::interruptibly;

/// Each is a line of typed markup. An item of `lines` is a line, or the bytes of a file.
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
    for line in lines.try_iter()? {
        let line = line?;
        match line.extract::<&[u8]>() {
            Ok(content) => suggester.add_lines(content),
            Err(_) => suggester.add(&*utf8(line.cast::<PyString>()?)?),
        }
        lines.py().check_signals()?;
    }
    let chosen = interruptibly(lines.py(), move || suggester.choose(count))?;
    Ok(chosen.lines.into_iter().map(|line| line.markup).collect())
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
    fn fields(year: Option<&str>, zone: Option<&str>) -> PyResult<Self> {
        Ok(Self(fsner::output::Renderer::new(field_writer(year, zone)?)))
    }

    #[staticmethod]
    fn redaction(labels: Vec<String>, key: Option<&[u8]>, withhold_unfamiliar: bool) -> PyResult<Self> {
        Ok(Self(fsner::output::Renderer::new(redactor(labels, key, withhold_unfamiliar)?)))
    }

    fn render(
        &self,
        engine: &Engine,
        line: Bound<'_, PyString>,
        field: &str,
        into: &str,
        strict: bool,
    ) -> PyResult<String> {
        let (py, renderer) = (line.py(), self.0.clone().field(field, Some(into)).map_err(raised)?.strict(strict));
        let line = utf8(&line)?;
        if engine.is_quick(&line) {
            return py.detach(|| renderer.render(&engine.inner, &*line)).map_err(raised);
        }
        let (engine, line) = (engine.inner.clone(), line.into_owned());
        interruptibly(py, move || renderer.render(&engine, line))
    }
}
