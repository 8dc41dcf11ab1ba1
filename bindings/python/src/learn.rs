//! `Examples` and `learn`.

use std::path::PathBuf;

use fsner::internal::cli::Best;
use fsner::{EncoderChoice, Example, ExampleReader, Format, Learner, Profile, Reading, Recogniser};
use pyo3::prelude::*;

use crate::engine::{Held, Options, Source};
use crate::errors::raised;
use crate::waiting::interruptibly;

/// Examples that have been read so far. Each method returns its warnings.
#[pyclass]
pub struct Examples(pub Vec<Example>, ExampleReader);

impl Examples {
    fn take(&mut self, reading: fsner::Result<Reading>) -> PyResult<Vec<String>> {
        let reading = reading.map_err(raised)?;
        self.0.extend(reading.examples);
        Ok(reading.warnings)
    }
}

#[pymethods]
impl Examples {
    #[new]
    fn new(
        format: Option<&str>,
        field: Option<&str>,
        tag_names: Vec<String>,
        encoding: Option<&str>,
    ) -> PyResult<Self> {
        let format = format.map(str::parse).transpose().map_err(raised)?;
        let reader = format.into_iter().fold(ExampleReader::new(), ExampleReader::format);
        let reader = field.into_iter().fold(reader.tag_names(tag_names), ExampleReader::field);
        Ok(Self(Vec::new(), encoding.into_iter().try_fold(reader, ExampleReader::encoding).map_err(raised)?))
    }

    fn add_file(&mut self, py: Python<'_>, path: PathBuf) -> PyResult<Vec<String>> {
        let reading = py.detach(|| self.1.open(path));
        self.take(reading)
    }

    fn add_json(&mut self, name: &str, lines: &str) -> PyResult<Vec<String>> {
        self.take(self.1.clone().format(Format::Jsonl).read(name, lines.as_bytes()))
    }

    /// One example, which may have several lines.
    fn add_markup(&mut self, name: &str, markup: &str) -> PyResult<Vec<String>> {
        let mut warnings = Vec::new();
        let example = fsner::internal::ffi::parse_markup(name, markup, &mut warnings).map_err(raised)?;
        self.0.push(example);
        Ok(warnings)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Plan {
    add: Option<Source>,
    labels: Vec<(String, String)>,
    always: Vec<(String, String)>,
    never: Vec<String>,
    recognise: Vec<(String, Option<String>)>,
    kinds: Vec<(String, String)>,
    types: Vec<(String, String)>,
    method: Option<String>,
    profile: Option<String>,
    speed: Option<String>,
    encoder: Option<PathBuf>,
    name: Option<String>,
    revision: Option<u64>,
    keep_examples: bool,
}

impl Plan {
    fn learner(self, options: &fsner::Options) -> fsner::Result<Learner> {
        let base = self.add.map(|table| table.open(options)).transpose()?;
        let learner = base.as_ref().map_or_else(|| Ok(Learner::new()), Learner::extending)?;
        let mut learner = learner.options(options.clone()).keep_examples(self.keep_examples);
        learner = self.method.iter().try_fold(learner, |learner, name| name.parse().map(|one| learner.method(one)))?;
        learner =
            self.profile.as_deref().map_or(Ok(None), Profile::or_auto)?.into_iter().fold(learner, Learner::profile);
        learner = self.speed.iter().try_fold(learner, |learner, name| name.parse().map(|one| learner.speed(one)))?;
        learner = self.name.into_iter().fold(learner, Learner::name);
        learner = self.revision.into_iter().fold(learner, Learner::revision);
        learner =
            self.labels.into_iter().fold(learner, |learner, (name, description)| learner.label(name, description));
        learner = self.always.into_iter().fold(learner, |learner, (label, regex)| learner.always(label, regex));
        learner = self.never.into_iter().fold(learner, Learner::never);
        for (label, kind) in self.recognise {
            learner = learner.recognise(label, kind.as_deref().map_or(Ok(None), Recogniser::or_none)?);
        }
        for (label, chosen) in self.types {
            learner = learner.field_type(label, chosen.parse()?);
        }
        for (label, kind) in self.kinds {
            learner = learner.kind(label, kind.parse()?);
        }
        Ok(self.encoder.map(EncoderChoice::named).into_iter().fold(learner, Learner::encoder))
    }
}

/// The table, the warnings and the notes. `fetch_best` is told whether the encoder `best` that is needed is the multilingual one.
#[pyfunction]
pub fn learn(
    py: Python<'_>,
    examples: PyRef<'_, Examples>,
    plan: Plan,
    options: &Options,
    fetch_best: &Bound<'_, PyAny>,
) -> PyResult<(Held, Vec<String>, Vec<String>)> {
    let (learner, examples) = (plan.learner(&options.0).map_err(raised)?, examples.0.clone());
    if let Some(best) = learner.needed_best(&examples) {
        fetch_best.call1((best == Best::Multilingual,))?;
    }
    let (table, report) = interruptibly(py, move || learner.learn(&examples))?;
    Ok((Held(table), [report.warnings, report.unreproduced].concat(), report.notes))
}

fn best_for(multilingual: bool) -> Best {
    if multilingual { Best::Multilingual } else { Best::English }
}

/// Where the folder of `best` belongs; and its base's name, commit, and each file with its SHA-256.
#[pyfunction]
pub fn best(multilingual: bool) -> (Option<PathBuf>, &'static str, &'static str, Vec<(&'static str, &'static str)>) {
    let (best, base) = (best_for(multilingual), best_for(multilingual).base());
    (best.cached_path(), base.name, base.commit, base.files.into())
}

#[pyfunction]
pub fn write_best(py: Python<'_>, multilingual: bool, base: PathBuf, output: PathBuf) -> PyResult<()> {
    interruptibly(py, move || best_for(multilingual).write(&base, &output))
}
