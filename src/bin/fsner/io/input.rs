//! Opening of the paths on a command line, where `-` is standard input.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fsner::internal::cli::decode;
pub use fsner::internal::cli::kind_of_binary;

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// With no file named, standard input is read.
pub fn or_stdin(paths: &[PathBuf]) -> Vec<PathBuf> {
    if paths.is_empty() { vec!["-".into()] } else { paths.to_vec() }
}

/// What messages call an input.
pub fn name_of(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_stdin(path) {
        if std::io::stdin().is_terminal() {
            log::info!("Reading from the terminal; Ctrl-D ends the input.");
        }
        return Ok(Box::new(std::io::stdin()));
    }
    Ok(Box::new(std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// The whole of a file that is to be a `what`, and so has `max` bytes at most.
pub fn read_small(path: &Path, what: &str, max: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(max as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the {what} {}", path.display()))?;
    ensure!(bytes.len() <= max, "{} is no {what}: it has over {max} bytes", path.display());
    Ok(bytes)
}

/// The same as text, with LF line ends.
pub fn read_small_text(path: &Path, what: &str, max: usize) -> Result<String> {
    Ok(decode(&path.display().to_string(), &read_small(path, what, max)?)?)
}
