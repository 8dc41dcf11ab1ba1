//! Atomic replacement of a file, so that a crash or a full disk leaves the old one whole.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::readers::Readers;
use crate::{Error, Result};

/// [`replace_for`], for bytes that anybody may read.
#[cfg_attr(not(feature = "onnx"), allow(dead_code, reason = "only encoders' files are written so"))]
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_for(Readers::All, path, bytes)
}

/// Writes a neighbouring file, syncs it, renames it over `path`, and syncs the folder. A file that was there hands on
/// its group and permissions, as far as they let in only `readers`. A device or pipe, such as `/dev/stdout`, is written
/// to, not replaced.
pub fn replace_for(readers: Readers, path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return std::fs::write(path, bytes);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let opened_folder = File::open(folder)?;
        let create = |mode| {
            tempfile::Builder::new().prefix(".fsner-").permissions(Permissions::from_mode(mode)).tempfile_in(folder)
        };
        // Whoever opens a file can read it ever after, so it starts private. An empty one shows what the umask gives.
        let mut file = create(0o600)?;
        match old {
            Some(old) => readers.admit(file.as_file(), &old, true)?,
            None => readers.admit(file.as_file(), &create(0o666)?.as_file().metadata()?, false)?,
        }
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        opened_folder.sync_all()
    };
    write().map_err(|cause| Error::io("write", path, cause))
}
