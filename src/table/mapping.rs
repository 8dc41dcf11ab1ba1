//! Reading and memory-mapping of a table's bytes, so that nothing can change them under their reader.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memmap2::{Mmap, MmapMut};

use super::container::{self, HEADER_LEN};
use crate::error::fail;
use crate::{Error, ErrorKind, Result};

/// The largest table.
pub const MAX_BYTES: u64 = 1 << 31;

/// Reads a file, or a pipe. Only as much as its header states is read, and what is no table is not read at all.
pub(super) fn read(name: &str, mut file: impl Read) -> Result<Vec<u8>> {
    let (failed, mut bytes) = (|cause| Error::io("read", Path::new(name), cause), Vec::new());
    file.by_ref().take(HEADER_LEN as u64).read_to_end(&mut bytes).map_err(failed)?;
    let stated = container::stated_len(&bytes).map_err(|error| error.at(name))?;
    if stated > MAX_BYTES {
        fail!(Table, "{name}: the table is damaged: it claims {stated} bytes, and the most is {MAX_BYTES}");
    }
    // A little more shows whether it runs past its end.
    file.take(stated).read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

/// A read-only, page-aligned copy that no file backs, so that `cp` over the original cannot raise SIGBUS.
pub(super) fn sealed_copy(bytes: &[u8]) -> Result<Mmap> {
    let copy = || -> io::Result<Mmap> {
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(bytes);
        map.make_read_only()
    };
    copy().map_err(|cause| Error::new(ErrorKind::Io, format!("cannot map {} bytes for a table: {cause}", bytes.len())))
}

/// # Safety
/// Nothing may write to or truncate the file while it is mapped.
pub(super) unsafe fn in_place(path: &Path) -> Result<Mmap> {
    // SAFETY: passed on to the caller.
    File::open(path).and_then(|file| unsafe { Mmap::map(&file) }).map_err(|cause| Error::io("map", path, cause))
}
