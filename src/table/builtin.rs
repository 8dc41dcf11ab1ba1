//! The ready-made tables, whose names stand wherever a table's path does.

use std::path::Path;

use crate::{Error, ErrorKind, Result};

const PREFIX: &str = "builtin:";

#[cfg(feature = "builtin-tables")]
static TABLES: &[(&str, &[u8])] =
    &[("names", include_bytes!("../../tables/names.fsner")), ("pii", include_bytes!("../../tables/pii.fsner"))];
#[cfg(not(feature = "builtin-tables"))]
static TABLES: &[(&str, &[u8])] = &[];

/// The bytes of the table that `path` names, unless it names a file. A file called so is `./builtin:names`.
pub(crate) fn bytes_of(path: &Path) -> Option<Result<&'static [u8]>> {
    let name = path.to_str()?.strip_prefix(PREFIX)?;
    Some(
        match TABLES.iter().find(|(known, _)| *known == name) {
            Some((_, bytes)) => Ok(*bytes),
            None if TABLES.is_empty() => Err(format!("{PREFIX}{name}: this build of fsner has no ready-made tables")),
            None => {
                Err(format!("there is no table {PREFIX}{name}; the ready-made ones are {PREFIX}names and {PREFIX}pii"))
            }
        }
        .map_err(|message| Error::new(ErrorKind::Table, message)),
    )
}
