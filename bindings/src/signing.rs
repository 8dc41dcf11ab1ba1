//! Keys, and signing a table.

use std::ffi::{c_char, c_void};

use fsner::SecretKey;

use crate::arguments::{Out, string};
use crate::bytes::{fsner_bytes, give};
use crate::engine::table_in;
use crate::error::{Result, fsner_error};

/// # Safety
/// As for [`string`].
unsafe fn secret_in(text: *const c_char) -> Result<SecretKey> {
    // SAFETY: passed on to the caller.
    Ok(unsafe { string("secret_key", text) }?.parse()?)
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_keygen(out: Out<'_, fsner_bytes>, error: Out<'_, fsner_error>) -> i32 {
    give(out, error, || Ok(SecretKey::generate()?.to_text().into_bytes()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_public_key(
    secret_key: *const c_char,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    // SAFETY: the header asks for a NUL-terminated key.
    give(out, error, || Ok(unsafe { secret_in(secret_key) }?.public().to_string().into_bytes()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_sign(
    table: *const c_void,
    len: usize,
    secret_key: *const c_char,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    // SAFETY: the header asks for `len` bytes, and for a NUL-terminated key.
    give(out, error, || unsafe { Ok(secret_in(secret_key)?.sign(&table_in(table, len)?)?.as_bytes().to_vec()) })
}
