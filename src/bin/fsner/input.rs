//! What does a path on the command line stand for? A file, or for `-` standard input.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fsner::Table;

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call an input.
pub fn name_of(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_stdin(path) {
        return Ok(Box::new(std::io::stdin()));
    }
    Ok(Box::new(std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// For an argument that may be a table or something else. A pipe is not looked at, as it can be read only once.
pub fn table_if_any(path: &Path) -> Option<Table> {
    path.is_file().then(|| Table::open(path).ok())?
}

/// A slip of the hand must not put a table where an input was. `what` is what the inputs hold.
pub fn refuse_to_overwrite(output: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>, what: &str) -> Result<()> {
    let Ok(real) = output.canonicalize() else { return Ok(()) };
    let is_input = inputs.into_iter().any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == real));
    ensure!(
        !is_input || !real.is_file() || table_if_any(&real).is_some(),
        "{} holds {what}; write the table elsewhere",
        output.display()
    );
    Ok(())
}
