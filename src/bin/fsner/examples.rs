//! Which examples do the files on the command line hold?

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use fsner::Example;

use crate::input::{name_of, open};
use crate::terminal;

/// Reads every file, `-` being standard input, and warns of what is doubtful in them.
pub fn read(paths: &[PathBuf], field: Option<&str>) -> Result<Vec<Example>> {
    let mut examples = Vec::new();
    for path in paths {
        let name = name_of(path);
        let mut bytes = Vec::new();
        open(path)?.read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
        let reading = fsner::internal::parse_examples(&name, &bytes, field)?;
        terminal::warn_of(&reading.warnings);
        if reading.examples.is_empty() {
            log::warn!("{name} holds no examples");
        }
        examples.extend(reading.examples);
    }
    Ok(examples)
}
