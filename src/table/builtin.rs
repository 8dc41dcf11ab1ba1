//! The ready-made tables, whose names stand wherever a table's path does.

use std::path::Path;

use crate::Result;
use crate::error::fail;

const PREFIX: &str = "builtin:";

/// The name of the ready-made table that `path` stands for, unless it is a file's. A file called so is `./builtin:names`.
pub(crate) fn name_in(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(PREFIX)
}

/// `build.rs` has compressed them to a third.
#[cfg(feature = "builtin-tables")]
pub(crate) fn bytes_of(name: &str) -> Result<Vec<u8>> {
    use std::io::Read;
    let compressed: &[u8] = match name {
        "names" => include_bytes!(concat!(env!("OUT_DIR"), "/names.deflate")),
        "pii" => include_bytes!(concat!(env!("OUT_DIR"), "/pii.deflate")),
        _ => fail!(Table, "there is no table {PREFIX}{name}; the ready-made ones are {PREFIX}names and {PREFIX}pii"),
    };
    let mut bytes = Vec::with_capacity(4 * compressed.len());
    match flate2::bufread::DeflateDecoder::new(compressed).read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(cause) => fail!(Table, "{PREFIX}{name}: {cause}"),
    }
}

#[cfg(not(feature = "builtin-tables"))]
pub(crate) fn bytes_of(name: &str) -> Result<Vec<u8>> {
    fail!(Table, "{PREFIX}{name}: this build of fsner has no ready-made tables")
}
