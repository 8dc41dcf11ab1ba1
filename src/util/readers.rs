//! File permissions: who may read a user's text, and so whatever is made of it.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

/// Who may read something, beside its owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Readers {
    /// Also for what came from memory or a pipe, which say nothing.
    #[default]
    All,
    /// The members of the group with this id.
    Group(u32),
    /// Nobody else.
    Owner,
}

impl Readers {
    /// Those who may read `file`.
    pub fn of(file: &File) -> Self {
        match file.metadata() {
            Ok(facts) if !facts.is_file() || facts.mode() & 0o044 == 0o044 => Self::All,
            Ok(facts) if facts.mode() & 0o040 != 0 && !has_acl(file) => Self::Group(facts.gid()),
            _ => Self::Owner,
        }
    }

    /// Those who may read the file at `path`. A pipe is not opened, as that could wait for ever.
    pub fn at(path: &Path) -> Self {
        if path.is_file() { File::open(path).map_or(Self::Owner, |file| Self::of(&file)) } else { Self::All }
    }

    /// Those who are among both.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::All, either) | (either, Self::All) => either,
            _ if self == other => self,
            _ => Self::Owner,
        }
    }

    /// Gives a new, private `file` the group and the permissions of `model`, less what would let others than these read
    /// it. `is_replaced` says that `model` is an older file, whose own readers must not grow either.
    pub(super) fn admit(self, file: &File, model: &Metadata, is_replaced: bool) -> io::Result<()> {
        let (now, mode) = (file.metadata()?, model.mode());
        let join = |group| now.gid() == group || fchown(file, None, Some(group)).is_ok();
        let allowed = match self {
            Self::All if join(model.gid()) => 0o777,
            // Another group gets only what everybody has.
            Self::All => 0o707 | (mode & 0o007) << 3,
            Self::Group(_) if has_acl(file) => 0o700,
            Self::Group(group) if group == model.gid() && join(group) => 0o770,
            Self::Group(group) if (!is_replaced || mode & 0o004 != 0) && join(group) => 0o740,
            Self::Group(_) | Self::Owner => 0o700,
        };
        // A file system with one mode for all its files refuses any call.
        if now.mode() & 0o777 == mode & allowed {
            return Ok(());
        }
        file.set_permissions(Permissions::from_mode(mode & allowed))
    }
}

/// With an access control list, the group's bits are a mask for the list's entries, and do not say who may read.
#[cfg(target_os = "linux")]
fn has_acl(file: &File) -> bool {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open, the name ends in NUL, and with a size of 0 nothing is written.
    unsafe { libc::fgetxattr(file.as_raw_fd(), c"system.posix_acl_access".as_ptr(), std::ptr::null_mut(), 0) > 0 }
}

#[cfg(not(target_os = "linux"))]
fn has_acl(_: &File) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::Readers::{All, Group, Owner};

    #[test]
    fn two_groups_have_only_the_owner_in_common() {
        assert_eq!([All.and(Group(1)), Group(1).and(Group(1))], [Group(1); 2]);
        assert_eq!([Group(1).and(Group(2)), Group(1).and(Owner), Owner.and(All)], [Owner; 3]);
    }
}
