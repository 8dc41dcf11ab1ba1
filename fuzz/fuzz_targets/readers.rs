//! Any bytes as a file of examples: it gives sound examples, or an error that names the file.
//!
//! The first byte chooses the format and the hints. For brat, a form feed parts the `.ann` file from the `.txt` file.

#![no_main]

use std::sync::LazyLock;

use fsner::{ErrorKind, ExampleReader, Format, Reading, Result};
use fsner_fuzz::check_example;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

fn read_brat(bytes: &[u8]) -> Result<Reading> {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\x0c');
    for name in ["in.ann", "in.txt"] {
        std::fs::write(FOLDER.path().join(name), parts.next().unwrap_or_default()).unwrap();
    }
    ExampleReader::new().format(Format::Brat).open(FOLDER.path().join("in.ann"))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let format = Format::NAMES.get(usize::from(choice & 0x0F)).map(|&(_, format)| format);
    let reader = format.into_iter().fold(ExampleReader::new(), ExampleReader::format);
    let reader = if choice & 0x10 != 0 { reader.field("log.msg") } else { reader };
    let reader = if choice & 0x40 != 0 { reader.tag_names(["O", "B-who", "I-who"]) } else { reader };
    let name = if choice & 0x80 != 0 { "in.csv" } else { "in.txt" };
    match if format == Some(Format::Brat) { read_brat(bytes) } else { reader.read(name, bytes) } {
        Ok(Reading { examples, warnings, .. }) => {
            assert!(warnings.iter().all(|warning| warning.contains("in.")));
            for example in &examples {
                check_example(example);
                assert!(example.origin().is_some());
                for marked in example.marks().iter().map(|mark| &example.text()[mark.start..mark.end]) {
                    assert!(marked.trim() == marked || marked.trim().is_empty());
                }
            }
        }
        Err(error) => {
            assert!(matches!(error.kind(), ErrorKind::Examples | ErrorKind::Table | ErrorKind::Untrusted), "{error}");
            assert!(error.to_string().contains("in."), "{error}");
        }
    }
});
