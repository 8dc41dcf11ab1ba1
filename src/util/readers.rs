//! File permissions: who may read a user's text, and so whatever is made of it.

use std::fs::File;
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
        super::os::readers_of(file)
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
