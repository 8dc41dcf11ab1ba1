//! Atomic replacement of a file, so that a crash or a full disk leaves the old one whole.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::os;
use super::readers::Readers;
use crate::{Error, Result};

/// [`replace_for`], for bytes that anybody may read.
#[cfg_attr(not(feature = "encoders"), allow(dead_code, reason = "only encoders' files are written so"))]
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_for(Readers::All, path, bytes)
}

/// Writes a neighbouring file, syncs it, renames it over `path`, and syncs the folder. A file that was there hands on
/// its group and permissions, as far as they let in only `readers`. A device or pipe, such as `/dev/stdout`, is written
/// to, not replaced.
pub fn replace_for(readers: Readers, path: &Path, bytes: &[u8]) -> Result<()> {
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        return std::fs::write(path, bytes).map_err(|cause| Error::io("write", path, cause));
    }
    let mut file = Replacement::begin(readers, path)?;
    file.write(bytes)?;
    file.finish()
}

/// The same for a regular file that is written piece by piece. If it is dropped, the old file stays.
pub struct Replacement {
    file: NamedTempFile,
    sync_folder: Box<dyn FnOnce() -> io::Result<()> + Send + Sync>,
    /// As it was given, and where that leads.
    paths: [PathBuf; 2],
}

impl Replacement {
    /// Creates the neighbouring file.
    pub fn begin(readers: Readers, given: &Path) -> Result<Self> {
        let begin = || -> io::Result<Self> {
            let path = given.canonicalize().or_else(|_| std::path::absolute(given))?;
            let folder = path.parent().unwrap_or(&path);
            let create = |mut options: OpenOptions| {
                tempfile::Builder::new()
                    .prefix(".fsner-")
                    .make_in(folder, |new| options.write(true).create_new(true).open(new))
            };
            // Whoever opens a file can read it ever after, so it starts private. An empty one shows what the umask gives.
            let (sync_folder, file) = (Box::new(os::folder_sync(folder)?), create(os::private())?);
            match given.metadata() {
                Ok(old) => os::admit(readers, file.as_file(), &old, true)?,
                Err(_) => {
                    os::admit(readers, file.as_file(), &create(OpenOptions::new())?.as_file().metadata()?, false)?
                }
            }
            Ok(Self { file, sync_folder, paths: [given.into(), path] })
        };
        begin().map_err(|cause| Error::io("write", given, cause))
    }

    /// Appends to it.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.as_file_mut().write_all(bytes).map_err(|cause| Error::io("write", &self.paths[0], cause))
    }

    /// Puts it in the old file's place.
    pub fn finish(self) -> Result<()> {
        let Self { file, sync_folder, paths: [given, path] } = self;
        let finish = || -> io::Result<()> {
            file.as_file().sync_all()?;
            file.persist(&path)?;
            sync_folder()
        };
        finish().map_err(|cause| Error::io("write", &given, cause))
    }
}
