//! The flags for lists of values to hide and to keep.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use fsner::Options;

use crate::io::input::read_small_text;

const MAX_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Lists")]
pub struct ListArgs {
    /// Give LABEL to every value in FILE, which has one on each line; may be repeated
    #[arg(long, value_name = "LABEL=FILE", value_parser = labelled)]
    hide_list: Vec<(String, PathBuf)>,
    /// Leave alone every value in this file, unless it is a part of a person's name; may be repeated
    #[arg(long, value_name = "FILE")]
    keep_list: Vec<PathBuf>,
    #[arg(skip)]
    read: OnceLock<Options>,
}

fn labelled(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (label, path) =
        text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or("expected a label, = and a file")?;
    Ok((label.trim().into(), path.into()))
}

fn values(path: &Path) -> Result<String> {
    let text = read_small_text(path, "list", MAX_BYTES)?;
    if !text.contains(char::is_alphanumeric) {
        log::warn!("the list {} holds no value", path.display());
    }
    Ok(text)
}

/// A spreadsheet puts quotes around a value that has a comma.
fn unquoted(line: &str) -> &str {
    line.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(line)
}

impl ListArgs {
    /// `options` with the lists. The files are read the first time, and `options` must be the same ever after.
    pub fn apply(&self, mut options: Options) -> Result<Options> {
        if let Some(read) = self.read.get() {
            return Ok(read.clone());
        }
        for (label, path) in &self.hide_list {
            options = options.hide_list(label, values(path)?.lines().map(unquoted));
        }
        for path in &self.keep_list {
            options = options.keep_list(values(path)?.lines().map(unquoted));
        }
        Ok(self.read.get_or_init(|| options).clone())
    }
}
