//! The sentences of documents that are named, or that lie in folders.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use fsner::Syntax;
use fsner::suggest::{Sentence, for_each_sentence};
use walkdir::{DirEntry, WalkDir};

use super::decode::EncodingArgs;
use super::input::{self, name_of, or_stdin};

const MAX_DOCUMENT_BYTES: u64 = 16 << 20;

/// Hands `take` each file's name with each of its sentences, or with why it has none to give. In a folder, what is hidden
/// or is among the command's `own` files is left out.
pub fn each_sentence(
    named: &[PathBuf],
    own: &[PathBuf],
    encoding: EncodingArgs,
    mut take: impl FnMut(&str, Result<Sentence, String>),
) -> Result<()> {
    let own = Vec::from_iter(own.iter().filter_map(|path| path.canonicalize().ok()));
    let is_read = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !is_hidden && entry.path().canonicalize().is_ok_and(|path| !own.contains(&path))
    };
    let mut files = Vec::new();
    for path in or_stdin(named) {
        if !path.is_dir() {
            files.push(path);
            continue;
        }
        for entry in WalkDir::new(&path).sort_by_file_name().into_iter().filter_entry(is_read) {
            let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
            files.extend(Some(entry.into_path()).filter(|path| path.is_file()));
        }
    }
    for path in files {
        let (name, syntax, mut bytes) = (name_of(&path), Syntax::of_path(&path), Vec::new());
        let cannot_read = || format!("cannot read {name}");
        let mut decoded = encoding.reader(name.clone(), input::open(&path)?).with_context(cannot_read)?;
        if let Some(kind) = decoded.binary {
            take(&name, Err(format!("it {kind}")));
            continue;
        }
        decoded.reader.by_ref().take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes).with_context(cannot_read)?;
        if bytes.len() as u64 > MAX_DOCUMENT_BYTES {
            take(&name, Err(format!("it is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20)));
            continue;
        }
        decoded.declares_charsets = matches!(syntax, Syntax::Xml | Syntax::Mail);
        decoded.check(&bytes, 1);
        for_each_sentence(&bytes, syntax, |sentence| take(&name, Ok(sentence)));
    }
    Ok(())
}
