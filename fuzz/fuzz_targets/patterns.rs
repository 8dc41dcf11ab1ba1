//! Any bytes as a log line, for a table with learnt patterns: it is tagged, redacted and written as fields.

#![no_main]

use std::sync::LazyLock;

use fsner::fields::FieldWriter;
use fsner::redact::Redactor;
use fsner::{Engine, ExampleReader, Learner, Options, Profile};
use fsner_fuzz::check_tagging;

/// Each paragraph is the examples of one table.
const EXAMPLES: &str = include_str!("patterns.txt");

static ENGINES: LazyLock<Vec<Engine>> = LazyLock::new(|| {
    let engine = |(number, examples): (usize, &str)| {
        let examples = ExampleReader::new().read("patterns.txt", examples.as_bytes()).unwrap().examples;
        let learner = Learner::new().profile(Profile::Logs);
        let learner = if number % 2 == 0 { learner } else { learner.always("odd", r"(?-u)#.").never("none") };
        Engine::new(learner.learn(&examples).unwrap().0, &Options::new().threads(1).multiline(number % 3 == 0)).unwrap()
    };
    EXAMPLES.split("\n\n").enumerate().map(engine).collect()
});

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let valid = str::from_utf8(text).ok();
    for engine in &*ENGINES {
        let spans = check_tagging(engine, text);
        assert!(valid.is_none_or(|text| spans.into_iter().all(|bytes| text.get(bytes).is_some())));
        Redactor::new().redact(engine, text).unwrap();
        let mut fields = Vec::new();
        FieldWriter::new().write(text, engine.tag(text).unwrap().view(), &mut fields);
        serde_json::from_slice::<serde::de::IgnoredAny>(&fields).unwrap();
    }
});
