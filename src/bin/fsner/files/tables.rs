//! Opening and saving of tables that the command line names, and guards against swapped arguments.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fsner::Table;

use super::private::{Readers, readers_of};
use crate::io::Usage;
use crate::io::input::{self, is_stdin, name_of};

/// Enough of a file to tell a table by.
const HEAD_BYTES: u64 = 64;

/// Whether `path` is the name of a ready-made table.
pub fn is_builtin(path: &Path) -> bool {
    ["builtin:names", "builtin:pii"].iter().any(|name| path.as_os_str() == *name)
}

/// Whether the file begins as a table does, whole or not. A pipe is not looked at, as it can be read only once.
pub fn is_at(path: &Path) -> bool {
    let mut head = Vec::new();
    is_builtin(path)
        || path.is_file()
            && File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_ok()
            && head.starts_with(Table::MAGIC)
}

/// The table in a file, or for `-` on standard input. That is read where it is open: `/dev/stdin` cannot be opened
/// when it is a socket, or another user's pipe.
pub fn open(path: &Path) -> Result<Table> {
    if !is_stdin(path) {
        return Ok(Table::open(path)?);
    }
    Ok(Table::from_reader(&name_of(path), input::open(path)?)?.only_for(readers_of([path])))
}

/// Saves a table, and says so if a program that reads the old one may be shut out of the new.
pub fn save(table: &Table, path: &Path) -> Result<()> {
    let before = path.is_file().then(|| Readers::at(path));
    table.save(path)?;
    if before.is_some_and(|before| before != Readers::Owner && before != Readers::at(path)) {
        log::warn!(
            "{} is less readable than it was, as its text comes from a private file; if another user's program reads \
             it, let that in with chmod or chgrp",
            path.display()
        );
    }
    Ok(())
}

/// Holds off the other commands that look at a table and then replace it. Not every file system can lock a folder.
pub fn wait_for_turn(table: &Path) -> Option<File> {
    let table = table.canonicalize().or_else(|_| std::path::absolute(table)).ok()?;
    File::open(table.parent()?).ok().filter(|folder| folder.lock().is_ok())
}

/// For a command whose first argument is a table, and whose others are not.
pub fn check_order(first: &Path, others: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
    if first.is_file()
        && !is_at(first)
        && let Some(table) = others.into_iter().find(|path| is_at(path.as_ref()))
    {
        let (first, table) = (first.display(), table.as_ref().display());
        Err(Usage(format!("{first} is not a table, and {table} is one; the table comes first")))?;
    }
    Ok(())
}

/// Elsewhere `-` is a stream and `builtin:pii` a table, so nobody means a file of such a name.
pub fn refuse_dash(output: &Path) -> Result<()> {
    if is_stdin(output) {
        Err(Usage("a table is not written to -; name a file, or /dev/stdout".into()))?;
    }
    if is_builtin(output) {
        Err(Usage(format!("{} cannot be written to; name a file with -o", output.display())))?;
    }
    Ok(())
}

/// Swapped arguments must not put a table where examples or a key were. A file that is named as a table and is none of
/// the `inputs` is taken for a damaged one.
pub fn check_output(output: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
    refuse_dash(output)?;
    if !output.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) || is_at(output) {
        return Ok(());
    }
    let real = output.canonicalize().ok();
    let is_input = inputs.into_iter().any(|input| input.as_ref().canonicalize().ok() == real);
    ensure!(
        !is_input && output.extension().is_some_and(|extension| extension == "fsner"),
        "{} is not a table, so it is not overwritten; name another file, or remove this one first",
        output.display()
    );
    Ok(())
}

/// Refuses a table among `files` of raw lines.
pub fn refuse_as_lines(files: &[PathBuf]) -> Result<()> {
    match files.iter().find(|path| is_at(path)) {
        Some(table) => Err(Usage(format!("{} is a table, and has no lines; give it with --table", table.display())))?,
        None => Ok(()),
    }
}
