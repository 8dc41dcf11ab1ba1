//! The library's promises, through its public interface.

mod characters;
mod documents;
mod encoders;
mod hosts;
mod invented;
mod languages;
mod layers;
mod learning;
mod patterns;
mod tables;
mod tagging;
mod tiny;
mod updates;
mod vault;

use std::path::PathBuf;
use std::sync::LazyLock;

use fsner::{Engine, Example, Learner, Options, Spans, Table};

/// Options that name a runtime. The library fetches none, so the program is asked.
fn options() -> Options {
    static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_fsner")).arg("runtime").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    });
    Options::new().runtime(&*RUNTIME)
}

fn marked(markup: &str) -> Vec<Example> {
    fsner::ExampleReader::new().read("test", markup.as_bytes()).unwrap().examples
}

fn learner() -> Learner {
    Learner::new().options(options())
}

fn engine(table: &Table) -> Engine {
    Engine::new(table.clone(), &options()).unwrap()
}

static SSH: LazyLock<Table> =
    LazyLock::new(|| learner().name("ssh").learn(&marked(include_str!("../../examples/ssh.txt"))).unwrap().0);
static NAMES: LazyLock<Table> =
    LazyLock::new(|| learner().learn(&marked(include_str!("../../examples/names.txt"))).unwrap().0);

/// Each span as `label:text`.
fn found(engine: &Engine, text: impl AsRef<[u8]>) -> Vec<String> {
    let (text, spans) = (text.as_ref(), engine.tag(&text).unwrap());
    spans
        .iter()
        .map(|span| format!("{}:{}", span.label, String::from_utf8_lossy(&text[span.start..span.end])))
        .collect()
}

/// All that a result says, to be compared exactly.
fn exactly(spans: fsner::Result<Spans>) -> String {
    let spans = spans.unwrap();
    format!("{spans:?} {} {}", spans.is_unfamiliar(), spans.is_exact())
}
