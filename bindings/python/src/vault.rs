//! `Vault`, and the `Restorer` of its streams.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::errors::raised;

#[pyclass(frozen)]
pub struct Vault(pub fsner::redact::Vault);

#[pymethods]
impl Vault {
    #[new]
    fn new(py: Python<'_>, path: Option<PathBuf>) -> PyResult<Self> {
        py.detach(|| path.map_or_else(|| Ok(fsner::redact::Vault::new()), fsner::redact::Vault::open))
            .map(Self)
            .map_err(raised)
    }

    fn restorer(&self, syntax: &str) -> PyResult<Restorer> {
        Ok(Restorer(Some(fsner::redact::Restorer::new(&self.0, syntax.parse().map_err(raised)?))))
    }
}

#[pyclass]
pub struct Restorer(Option<fsner::redact::Restorer>);

#[pymethods]
impl Restorer {
    /// What is ready, and the placeholders in it that the vault lacks. `None` ends the stream.
    fn push(&mut self, py: Python<'_>, piece: Option<&[u8]>) -> PyResult<(Vec<u8>, Vec<String>)> {
        let restored = py.detach(|| match piece {
            Some(piece) => self.0.as_mut().map(|restorer| restorer.push(piece)),
            None => self.0.take().map(fsner::redact::Restorer::finish),
        });
        let restored = restored.transpose().map_err(raised)?.unwrap_or_default();
        Ok((restored.bytes, restored.missing))
    }
}
