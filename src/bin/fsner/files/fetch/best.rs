//! The encoders `best`: a base is downloaded, and merged with our adapter into the cache, where the library finds it.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::hub;
use crate::files::runtime::Best;
use crate::io::terminal::{Counting, progress};

/// Its folder in the cache, made if need be.
pub fn folder(best: Best) -> Result<PathBuf> {
    let folder = best.cached_path().context("there is no home folder for the encoder cache; set XDG_CACHE_HOME")?;
    if !folder.join("model.safetensors").exists() {
        let (pinned, short) = (best.base(), best.short_name());
        let (name, size) = (pinned.name, pinned.size);
        let base = hub::pinned(name, pinned.commit, &pinned.files).map_err(|cause| {
            anyhow::anyhow!(
                "the encoder {short} needs {name} ({size}), which cannot be had: {cause:#}\n\
                 To do without the download, run `fsner encoder {short} -o FOLDER` on another machine, and pass that \
                 folder as --encoder."
            )
        })?;
        log::info!("Making the encoder {short} in {}", folder.display());
        let _bar = progress("Merging", Counting::Time);
        best.write(&base, &folder)?;
    }
    Ok(folder)
}
