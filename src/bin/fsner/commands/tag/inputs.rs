//! The files that `tag` reads: those that are named, those of folders under `--out-dir`, and where each one's output goes.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

use crate::io::Usage;
use crate::io::input::{is_stdin, name_of, or_stdin};

pub struct Input {
    pub path: PathBuf,
    /// Under `--out-dir`.
    pub output: Option<PathBuf>,
}

/// The file that standard input or output is redirected to, if it is one.
pub fn file_behind(stream: impl AsFd) -> Option<Metadata> {
    File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok().filter(Metadata::is_file)
}

/// What tells a file from all others, whatever it is called.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let file = if is_stdin(path) { file_behind(std::io::stdin()) } else { path.metadata().ok() };
    file.map(|file| (file.dev(), file.ino()))
}

/// The files and folders that are named, or standard input. `own` are the other files that the run writes, which must be none
/// of the inputs, and are passed over in a folder.
pub fn list(named: &[PathBuf], out_dir: Option<&Path>, own: &[&Path]) -> Result<Vec<Input>> {
    let own = Vec::from_iter(own.iter().filter_map(|path| identity(path)));
    let inputs = match out_dir {
        Some(folder) => under(folder, named, &own)?,
        None => or_stdin(named).into_iter().map(|path| Input { path, output: None }).collect(),
    };
    let stdout = file_behind(std::io::stdout()).map(|file| (file.dev(), file.ino()));
    let sources: HashMap<_, _> =
        inputs.iter().filter_map(|input| Some((identity(&input.path)?, &input.path))).collect();
    let outputs = inputs.iter().filter_map(|input| identity(input.output.as_ref()?));
    // `tag a.log >> a.log` would tag its own answers until the disk is full.
    if let Some(path) = outputs.chain(stdout).chain(own).find_map(|output| sources.get(&output)) {
        bail!("{} is also the output; write to another file", name_of(path));
    }
    Ok(inputs)
}

/// A path as it was given, unless that would lead out of the folder that it is put under.
fn relative(path: &Path) -> Result<PathBuf> {
    if path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Ok(path.components().filter(|part| *part != Component::CurDir).collect());
    }
    let whole = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
    Ok(path.file_name().or(whole.file_name()).unwrap_or_default().into())
}

/// A folder that is the only input is mirrored. With several inputs, each keeps the path that it was given by.
fn under(out_dir: &Path, named: &[PathBuf], own: &[(u64, u64)]) -> Result<Vec<Input>> {
    if or_stdin(named).iter().any(|path| is_stdin(path)) {
        Err(Usage("--out-dir needs files or folders, and not standard input".into()))?;
    }
    let (mut inputs, mut taken) = (Vec::new(), HashMap::new());
    let skipped = Vec::from_iter(identity(out_dir).into_iter().chain(own.iter().copied()));
    for root in named {
        let base = if named.len() == 1 && root.is_dir() { out_dir.to_owned() } else { out_dir.join(relative(root)?) };
        let is_read = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || identity(entry.path()).is_none_or(|one| !skipped.contains(&one))
        };
        for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_read) {
            let entry = entry.map_err(|error| {
                anyhow::anyhow!(
                    "cannot read {}: {}",
                    error.path().unwrap_or(root).display(),
                    error.io_error().map_or(String::new(), ToString::to_string)
                )
            })?;
            if entry.file_type().is_dir() || entry.depth() == 0 && root.is_dir() {
                continue;
            }
            if !entry.path().is_file() {
                log::warn!("{} is left out: it is no regular file", entry.path().display());
                continue;
            }
            let output = if entry.depth() == 0 { base.clone() } else { base.join(entry.path().strip_prefix(root)?) };
            match taken.insert(output.clone(), entry.path().to_owned()) {
                Some(other) => ensure!(
                    identity(&other) == identity(entry.path()),
                    "{} and {} would both be written to {}",
                    other.display(),
                    entry.path().display(),
                    output.display()
                ),
                None => inputs.push(Input { path: entry.into_path(), output: Some(output) }),
            }
        }
    }
    Ok(inputs)
}
