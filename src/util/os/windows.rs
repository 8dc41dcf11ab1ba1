//! Windows, where a new file has the permissions that its folder hands down, and nothing can be polled.

use std::ffi::CStr;
use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

use crate::util::readers::Readers;

/// The path that a C string spells, if that is UTF-8.
pub fn path_of(text: &CStr) -> Option<&Path> {
    text.to_str().ok().map(Path::new)
}

/// Only the program's own folder is searched.
#[cfg(feature = "encoders")]
pub(crate) fn file_holding(_: *const std::ffi::c_void) -> Option<std::path::PathBuf> {
    None
}

#[cfg(feature = "encoders")]
pub(crate) fn identity(_: &Metadata) -> Option<[u64; 2]> {
    None
}

pub(crate) fn private() -> OpenOptions {
    OpenOptions::new()
}

/// A folder cannot be synced.
pub(crate) fn folder_sync(_: &Path) -> io::Result<impl FnOnce() -> io::Result<()> + Send + Sync + use<>> {
    Ok(|| Ok(()))
}

pub(crate) fn readers_of(_: &File) -> Readers {
    Readers::All
}

pub(crate) fn admit(_: Readers, _: &File, _: &Metadata, _: bool) -> io::Result<()> {
    Ok(())
}

pub(crate) struct Event {
    pub reader: File,
    pub writer: File,
}

impl Event {
    pub fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn fd(&self) -> i32 {
        -1
    }
}
