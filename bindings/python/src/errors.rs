//! The library's errors as exceptions, and its warnings.

use fsner::ErrorKind;
use log::{LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;
use pyo3::prelude::*;

/// More are dropped until some are taken.
const MAX_WARNINGS: usize = 100;

/// The exception of `fsner.errors` that suits `error`.
pub fn raised(error: fsner::Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Io => "FileError",
        ErrorKind::Options => "OptionsError",
        ErrorKind::Examples => "ExamplesError",
        ErrorKind::Table => "TableError",
        ErrorKind::Untrusted => "UntrustedError",
        ErrorKind::TextTooLong | ErrorKind::Record | ErrorKind::OutOfMemory | ErrorKind::Internal => "TextError",
        ErrorKind::Stopped => "Error",
        _ => "EncoderError",
    };
    Python::attach(|py| {
        let made = py.import("fsner.errors").and_then(|errors| errors.call_method1(class, (error.to_string(),)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Warnings come on any thread, and none of those may wait for the interpreter.
struct Collector(Mutex<Vec<String>>);

static COLLECTOR: Collector = Collector(Mutex::new(Vec::new()));

impl Log for Collector {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("fsner")
    }

    fn log(&self, record: &Record<'_>) {
        if let Some(mut warnings) =
            self.0.try_lock().filter(|all| all.len() < MAX_WARNINGS && self.enabled(record.metadata()))
        {
            warnings.push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

/// The logger and the panic hook are those of this module's own copy of Rust's standard library.
pub fn collect_warnings() {
    _ = log::set_logger(&COLLECTOR).map(|()| log::set_max_level(LevelFilter::Warn));
    std::panic::set_hook(Box::new(|panic| log::error!("{}", fsner::internal::panics::describe(panic))));
}

#[pyfunction]
pub fn take_warnings() -> Vec<String> {
    COLLECTOR.0.try_lock().map(|mut warnings| std::mem::take(&mut *warnings)).unwrap_or_default()
}
