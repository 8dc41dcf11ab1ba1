//! `fsner_vault`.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use fsner::redact::Vault;

use crate::arguments::{Out, cleared, path, required, slice, string};
use crate::bytes::{fsner_bytes, give};
use crate::error::{fsner_error, guard};

pub struct fsner_vault(pub Vault);

#[unsafe(no_mangle)]
pub extern "C" fn fsner_vault_new() -> Option<Box<fsner_vault>> {
    Some(Box::new(fsner_vault(Vault::new())))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_vault_open(
    file: *const c_char,
    out: Out<'_, fsner_vault>,
    error: Out<'_, fsner_error>,
) -> i32 {
    guard(error, || {
        let out = cleared(out)?;
        // SAFETY: the header asks for a NUL-terminated string.
        *out = Some(Box::new(fsner_vault(Vault::open(unsafe { path("path", file) }?)?)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_vault_free(_: Option<Box<fsner_vault>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_vault_restore(
    vault: Option<&fsner_vault>,
    text: *const c_char,
    len: usize,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    // SAFETY: passed on to the caller.
    unsafe { fsner_vault_restore_as(vault, c"auto".as_ptr(), text, len, None, out, error) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_vault_restore_as(
    vault: Option<&fsner_vault>,
    syntax: *const c_char,
    text: *const c_char,
    len: usize,
    missing: Option<&mut MaybeUninit<usize>>,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(out, error, || {
        // SAFETY: the header asks for a NUL-terminated string, and for `len` bytes.
        let (syntax, text) = unsafe { (string("syntax", syntax)?.parse()?, slice::<u8>("text", text.cast(), len)?) };
        let restored = required("vault", vault)?.0.restore_as(text, syntax)?;
        missing.into_iter().for_each(|missing| _ = missing.write(restored.missing.len()));
        Ok(restored.bytes)
    })
}
