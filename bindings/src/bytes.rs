//! `fsner_bytes`.

use std::ptr::null;

use crate::arguments::{Out, cleared};
use crate::error::{Result, fsner_error, guard};

/// It ends in a NUL, which its length leaves out.
pub struct fsner_bytes(Vec<u8>);

/// Runs the body of an entry point that gives bytes, or NULL for `None`.
#[inline]
pub fn give<T: Into<Option<Vec<u8>>>>(
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
    body: impl FnOnce() -> Result<T>,
) -> i32 {
    guard(error, || {
        let out = cleared(out)?;
        *out = body()?.into().map(|mut bytes| {
            bytes.push(0);
            Box::new(fsner_bytes(bytes))
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_bytes_data(bytes: Option<&fsner_bytes>) -> *const u8 {
    bytes.map_or(null(), |bytes| bytes.0.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_bytes_len(bytes: Option<&fsner_bytes>) -> usize {
    bytes.map_or(0, |bytes| bytes.0.len() - 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_bytes_free(_: Option<Box<fsner_bytes>>) {}
