//! Atomic replacement of a file, so that a crash or a full disk leaves the old one whole.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::{Error, Result};

/// Writes a neighbouring file, syncs it, renames it over `path`, and syncs the folder. A file that was there hands on
/// its permissions. A device or pipe, such as `/dev/stdout`, is written to, not replaced.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return std::fs::write(path, bytes);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let opened_folder = File::open(folder)?;
        // The process's umask applies to these permissions, as it would to any new file's.
        let mut file = tempfile::Builder::new()
            .prefix(".fsner-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        opened_folder.sync_all()
    };
    write().map_err(|cause| Error::io("write", path, cause))
}
