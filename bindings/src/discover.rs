//! `fsner_discover` and `fsner_discover_kinds`.

use std::ffi::c_char;

use fsner::discover::{Discoverer, Discovery};

use crate::arguments::{Out, slice};
use crate::bytes::{fsner_bytes, give};
use crate::engine::fsner_engine;
use crate::error::{BAD_EXAMPLES, Failure, Result, fsner_error};
use crate::library;

/// # Safety
/// As for [`slice`].
unsafe fn discover(lines: *const c_char, len: usize, known: Option<&fsner_engine>) -> Result<Discovery> {
    library::prepare();
    let mut discoverer = known.iter().try_fold(Discoverer::new(), |new, known| new.beyond(&known.inner.table()))?;
    // SAFETY: passed on to the caller.
    discoverer.add_lines(unsafe { slice::<u8>("lines", lines.cast(), len) }?);
    Ok(discoverer.finish())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_discover(
    lines: *const c_char,
    len: usize,
    table: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(table, error, || {
        // SAFETY: the header asks for `len` bytes.
        let table = unsafe { discover(lines, len, None) }?.table();
        Ok(table.map_err(|error| Failure::new(BAD_EXAMPLES, error.to_string()))?.as_bytes().to_vec())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_discover_kinds(
    lines: *const c_char,
    len: usize,
    engine: Option<&fsner_engine>,
    json: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    // SAFETY: the header asks for `len` bytes.
    give(json, error, || Ok(unsafe { discover(lines, len, engine) }?.to_json_lines().into_bytes()))
}
