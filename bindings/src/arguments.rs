//! Reading of C's pointer arguments. Each is checked, and a NULL is refused by its argument's name.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::path::Path;

use crate::error::{Failure, INVALID_ARGUMENT, Result};

/// A `T **` to be written, whose old value may be garbage.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<Option<Box<T>>>>;

/// A `T *` that is not `const` in C, as the call changes it, but that other threads may hold too.
#[repr(transparent)]
pub struct Shared<'a, T>(pub Option<&'a T>);

#[inline]
pub fn required<T>(name: &str, pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| Failure::new(INVALID_ARGUMENT, format!("`{name}` is NULL")))
}

/// Sets `*out` to NULL, as it must be after any failure, and returns it to be filled.
#[inline]
pub fn cleared<T>(out: Option<&mut MaybeUninit<Option<T>>>) -> Result<&mut Option<T>> {
    Ok(required("out", out)?.write(None))
}

/// # Safety
/// Unless it is NULL, `start` points to `len` values that nothing changes meanwhile.
#[inline]
pub unsafe fn slice<'a, T>(name: &str, start: *const T, len: usize) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    if start.is_null() || len > isize::MAX as usize / size_of::<T>() {
        let fault = if start.is_null() { "is NULL" } else { "cannot be so long" };
        return Err(Failure::new(INVALID_ARGUMENT, format!("`{name}` {fault}, and its length is given as {len}")));
    }
    // SAFETY: passed on to the caller; it is not NULL, and its size fits.
    Ok(unsafe { std::slice::from_raw_parts(start, len) })
}

/// # Safety
/// Unless it is NULL, `text` is NUL-terminated.
pub unsafe fn path<'a>(name: &str, text: *const c_char) -> Result<&'a Path> {
    required(name, (!text.is_null()).then_some(()))?;
    // SAFETY: passed on to the caller.
    let path = fsner::internal::ffi::path_of(unsafe { CStr::from_ptr(text) });
    path.ok_or_else(|| Failure::new(INVALID_ARGUMENT, format!("{name} is not UTF-8")))
}

/// # Safety
/// As for [`path`].
pub unsafe fn string<'a>(name: &str, text: *const c_char) -> Result<&'a str> {
    // SAFETY: passed on to the caller.
    unsafe { path(name, text) }?
        .to_str()
        .ok_or_else(|| Failure::new(INVALID_ARGUMENT, format!("`{name}` is not UTF-8")))
}

/// `text` with any NUL spelt out.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
