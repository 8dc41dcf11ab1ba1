//! Keeps the files that hold a user's text no more readable than its sources.

use std::os::fd::AsFd;
use std::path::Path;

pub use fsner::internal::cli::{Readers, replace_for};

use crate::io::input::is_stdin;

/// Who may read all of these inputs. Standard input counts if it is a file.
pub fn readers_of(inputs: impl IntoIterator<Item: AsRef<Path>>) -> Readers {
    let of = |path: &Path| match is_stdin(path) {
        true => std::io::stdin().as_fd().try_clone_to_owned().map_or(Readers::Owner, |own| Readers::of(&own.into())),
        false => Readers::at(path),
    };
    inputs.into_iter().fold(Readers::All, |readers, path| readers.and(of(path.as_ref())))
}
