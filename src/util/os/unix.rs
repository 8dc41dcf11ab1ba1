//! Linux, and other systems of the Unix family.

use std::ffi::{CStr, OsStr};
use std::fs::{File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use crate::util::readers::Readers;

/// The path that a C string spells.
pub fn path_of(text: &CStr) -> Option<&Path> {
    Some(Path::new(OsStr::from_bytes(text.to_bytes())))
}

/// The library or program that `code` was loaded from. A static program does not know.
#[cfg(feature = "encoders")]
pub(crate) fn file_holding(code: *const std::ffi::c_void) -> Option<std::path::PathBuf> {
    // SAFETY: `Dl_info` is plain data that `dladdr` fills in. The name it points to lives as long as `code` does.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(code, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    // For a program, the name is its `argv[0]`: a bare word there says nothing about the working folder.
    path_of(name).filter(|_| name.to_bytes().contains(&b'/'))?.canonicalize().ok()
}

/// What tells a file from all others, whatever its path.
#[cfg(feature = "encoders")]
pub(crate) fn identity(file: &Metadata) -> Option<[u64; 2]> {
    Some([file.dev(), file.ino()])
}

/// Options with which a new file is its owner's alone.
pub(crate) fn private() -> OpenOptions {
    OpenOptions::new().mode(0o600).clone()
}

/// Makes the names in `folder` survive a crash, when the result is called.
pub(crate) fn folder_sync(folder: &Path) -> io::Result<impl FnOnce() -> io::Result<()> + Send + Sync + use<>> {
    File::open(folder).map(|folder| move || folder.sync_all())
}

pub(crate) fn readers_of(file: &File) -> Readers {
    match file.metadata() {
        Ok(facts) if !facts.is_file() || facts.mode() & 0o044 == 0o044 => Readers::All,
        Ok(facts) if facts.mode() & 0o040 != 0 && !has_acl(file) => Readers::Group(facts.gid()),
        _ => Readers::Owner,
    }
}

/// Gives a new, private `file` the group and the permissions of `model`, less what would let others than `readers` read
/// it. `is_replaced` says that `model` is an older file, whose own readers must not grow either.
pub(crate) fn admit(readers: Readers, file: &File, model: &Metadata, is_replaced: bool) -> io::Result<()> {
    let (now, mode) = (file.metadata()?, model.mode());
    let join = |group| now.gid() == group || fchown(file, None, Some(group)).is_ok();
    let allowed = match readers {
        Readers::All if join(model.gid()) => 0o777,
        // Another group gets only what everybody has.
        Readers::All => 0o707 | (mode & 0o007) << 3,
        Readers::Group(_) if has_acl(file) => 0o700,
        Readers::Group(group) if group == model.gid() && join(group) => 0o770,
        Readers::Group(group) if (!is_replaced || mode & 0o004 != 0) && join(group) => 0o740,
        Readers::Group(_) | Readers::Owner => 0o700,
    };
    // A file system with one mode for all its files refuses any call.
    if now.mode() & 0o777 == mode & allowed {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(mode & allowed))
}

/// With an access control list, the group's bits are a mask for the list's entries, and do not say who may read.
#[cfg(target_os = "linux")]
fn has_acl(file: &File) -> bool {
    // SAFETY: the descriptor is open, the name ends in NUL, and with a size of 0 nothing is written.
    unsafe { libc::fgetxattr(file.as_raw_fd(), c"system.posix_acl_access".as_ptr(), std::ptr::null_mut(), 0) > 0 }
}

#[cfg(not(target_os = "linux"))]
fn has_acl(_: &File) -> bool {
    false
}

/// A descriptor for `poll`. Eight bytes written to `writer` make it readable, until they are read from `reader`.
pub(crate) struct Event {
    pub reader: File,
    pub writer: File,
}

impl Event {
    #[cfg(target_os = "linux")]
    pub fn new() -> io::Result<Self> {
        // SAFETY: it takes no pointer.
        let fd = unsafe { libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        let reader: File = unsafe { std::os::fd::FromRawFd::from_raw_fd(fd) };
        Ok(Self { writer: reader.try_clone()?, reader })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn new() -> io::Result<Self> {
        use std::os::fd::OwnedFd;
        io::pipe()
            .map(|(reader, writer)| Self { reader: OwnedFd::from(reader).into(), writer: OwnedFd::from(writer).into() })
    }

    pub fn fd(&self) -> i32 {
        self.reader.as_raw_fd()
    }
}
