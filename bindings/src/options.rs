//! `fsner_options`.

use std::ffi::c_char;

use fsner::Options;
use parking_lot::Mutex;

use crate::arguments::{Out, Shared, path, required, string};
use crate::error::{Result, fsner_error, guard};

#[derive(Default)]
pub struct fsner_options(Mutex<Options>);

/// A copy of the options, or the defaults.
pub fn copy_of(options: Option<&fsner_options>) -> Options {
    options.map(|options| options.0.lock().clone()).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_options_new() -> Option<Box<fsner_options>> {
    Some(Box::default())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_options_free(_: Option<Box<fsner_options>>) {}

/// A value that is refused leaves the options as they were.
fn set(
    options: Shared<'_, fsner_options>,
    error: Out<'_, fsner_error>,
    change: impl FnOnce(Options) -> Result<Options>,
) -> i32 {
    guard(error, || {
        let mut options = required("options", options.0)?.0.lock();
        let changed = change(options.clone())?;
        changed.check_ranges()?;
        *options = changed;
        Ok(())
    })
}

/// Defines setters that take a number.
macro_rules! numbers {
    ($($name:ident($type:ty) => $method:ident,)+) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(options: Shared<'_, fsner_options>, value: $type, error: Out<'_, fsner_error>) -> i32 {
            set(options, error, |options| Ok(options.$method(value)))
        }
    )+};
}

/// Defines setters that take a C string, which `$read` reads.
macro_rules! strings {
    ($($name:ident($argument:ident) => $method:ident($read:expr),)+) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            options: Shared<'_, fsner_options>,
            $argument: *const c_char,
            error: Out<'_, fsner_error>,
        ) -> i32 {
            // SAFETY: the header asks for a NUL-terminated string.
            set(options, error, |options| Ok(options.$method(unsafe { $read })))
        }
    )+};
}

numbers! {
    fsner_options_set_threads(usize) => threads,
    fsner_options_set_device_number(u32) => device_number,
    fsner_options_set_device_memory(u64) => device_memory,
    fsner_options_set_min_score(f32) => min_score,
    fsner_options_set_cache(bool) => cache,
    fsner_options_set_multiline(bool) => multiline,
    fsner_options_set_min_revision(u64) => min_revision,
    fsner_options_set_allow_rollback(bool) => allow_rollback,
}

strings! {
    fsner_options_set_device(text) => device(string("device", text)?.parse()?),
    fsner_options_set_precision(text) => precision(string("precision", text)?.parse()?),
    fsner_options_set_runtime(text) => runtime(path("path", text)?),
    fsner_options_set_encoder(text) => encoder(path("path", text)?),
    fsner_options_trust(text) => trust(string("key", text)?.parse()?),
    fsner_options_set_table_name(text) => table_name(string("name", text)?),
}
