//! The library's version, its log callback, and its one-time set-up.

use std::ffi::{c_char, c_void};
use std::sync::Once;

use log::{LevelFilter, Log, Metadata, Record};
use parking_lot::RwLock;

use crate::arguments::c_string;

pub type fsner_log_callback = Option<unsafe extern "C" fn(i32, *const c_char, *mut c_void)>;

/// The callback, and the address of its context.
struct Forwarder(RwLock<(fsner_log_callback, usize)>);

static FORWARDER: Forwarder = Forwarder(RwLock::new((None, 0)));

impl Log for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("fsner")
    }

    fn log(&self, record: &Record<'_>) {
        let Some(target) = self.0.try_read().filter(|_| self.enabled(record.metadata())) else { return };
        if let (Some(callback), context) = *target {
            let message = c_string(&record.args().to_string());
            // SAFETY: the host gave this callback and context to be called on any thread, and the message outlives it.
            unsafe { callback(record.level() as i32, message.as_ptr(), context as *mut c_void) };
        }
    }

    fn flush(&self) {}
}

/// Called before anything that can log or panic. The logger and the panic hook are those of this library's own copy of
/// Rust's standard library, so a host written in Rust keeps its own.
pub fn prepare() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        _ = log::set_logger(&FORWARDER);
        if cfg!(not(test)) {
            std::panic::set_hook(Box::new(|panic| log::error!("{}", fsner::internal::panics::describe(panic))));
        }
        #[cfg(all(feature = "encoders", target_os = "linux"))]
        name_installed_folder();
    });
}

/// A program that links the static library does not lie beside the installed encoders and runtime, so `make install`
/// writes their folder into this section.
#[cfg(all(feature = "encoders", target_os = "linux"))]
fn name_installed_folder() {
    #[unsafe(link_section = "fsner_installed_folder")]
    static FOLDER: [u8; 1024] = [0; 1024];
    // SAFETY: it is a live, aligned array. The read is volatile because the compiler takes it to hold zeros.
    let bytes = unsafe { std::ptr::read_volatile(&raw const FOLDER) };
    let folder = std::ffi::CStr::from_bytes_until_nul(&bytes).ok().filter(|folder| !folder.is_empty());
    if let Some(folder) = folder.and_then(fsner::internal::ffi::path_of) {
        fsner::internal::ffi::set_installed_folder(folder.into());
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_set_log_callback(callback: fsner_log_callback, max_level: i32, context: *mut c_void) {
    prepare();
    *FORWARDER.0.write() = (callback, context as usize);
    let level = LevelFilter::iter().nth(max_level.clamp(0, 4) as usize).filter(|_| callback.is_some());
    log::set_max_level(level.unwrap_or(LevelFilter::Off));
}
