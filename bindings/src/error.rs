//! Error handling across the C ABI. Every entry point runs inside one guard, which turns errors and panics into a
//! status.

use std::ffi::{CString, c_char};

use fsner::ErrorKind;
use fsner::internal::panics::contain;

use crate::arguments::{Out, c_string};

macro_rules! statuses {
    ($($name:ident = $number:literal,)+) => {
        $(pub const $name: i32 = $number;)+
        #[cfg(test)]
        pub const STATUSES: &[(&str, i32)] = &[$((stringify!($name), $name),)+];
    };
}

statuses! {
    OK = 0,
    INVALID_ARGUMENT = 1,
    INTERNAL = 2,
    IO = 3,
    BAD_TABLE = 4,
    UNTRUSTED = 5,
    BAD_ENCODER = 6,
    ENCODER_MISSING = 7,
    ENCODER_MISMATCH = 8,
    RUNTIME_MISSING = 9,
    RUNTIME = 10,
    DEVICE = 11,
    TEXT_TOO_LONG = 12,
    STOPPED = 13,
    AGAIN = 14,
    END = 15,
    BAD_EXAMPLES = 16,
    OUT_OF_MEMORY = 17,
    BAD_RECORD = 18,
}

pub struct fsner_error {
    message: CString,
}

/// Any status but `OK`. `AGAIN` and `END` have no message.
pub struct Failure {
    pub status: i32,
    pub message: Option<String>,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(status: i32, message: impl Into<String>) -> Self {
        Self { status, message: Some(message.into()) }
    }

    pub fn quiet(status: i32) -> Self {
        Self { status, message: None }
    }
}

impl From<fsner::Error> for Failure {
    fn from(error: fsner::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Options => INVALID_ARGUMENT,
            ErrorKind::Io => IO,
            ErrorKind::Table | ErrorKind::Examples => BAD_TABLE,
            ErrorKind::Untrusted => UNTRUSTED,
            ErrorKind::Encoder => BAD_ENCODER,
            ErrorKind::EncoderMissing => ENCODER_MISSING,
            ErrorKind::EncoderMismatch => ENCODER_MISMATCH,
            ErrorKind::RuntimeMissing => RUNTIME_MISSING,
            ErrorKind::Runtime => RUNTIME,
            ErrorKind::Device => DEVICE,
            ErrorKind::TextTooLong => TEXT_TOO_LONG,
            ErrorKind::Record => BAD_RECORD,
            ErrorKind::Stopped => STOPPED,
            ErrorKind::OutOfMemory => OUT_OF_MEMORY,
            _ => INTERNAL,
        };
        Self::new(status, error.to_string())
    }
}

/// Runs an entry point's body, and fills in `error`.
#[inline]
pub fn guard(error: Out<'_, fsner_error>, body: impl FnOnce() -> Result<()>) -> i32 {
    let outcome = contain(body).unwrap_or_else(|panic| Err(panic.into()));
    let Failure { status, message } = outcome.err().unwrap_or(Failure::quiet(OK));
    if let Some(error) = error {
        error.write(message.map(|message| Box::new(fsner_error { message: c_string(&message) })));
    }
    status
}

/// Drops what may have a runtime or threads behind it, where there is no status to give.
pub fn free<T>(value: T) {
    guard(None, || {
        drop(value);
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_error_message(error: Option<&fsner_error>) -> *const c_char {
    error.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_error_free(_: Option<Box<fsner_error>>) {}

#[cfg(test)]
mod tests {
    use std::mem::MaybeUninit;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status_whose_message_quotes_nothing() {
        let mut error = MaybeUninit::uninit();
        assert_eq!(guard(Some(&mut error), || panic!("{} is gone", "Ida".to_owned())), INTERNAL);
        // SAFETY: the guard always writes it.
        let message = unsafe { error.assume_init() }.unwrap().message.into_string().unwrap();
        assert!(message.starts_with("a bug in fsner at ") && !message.contains("Ida"), "{message}");
    }
}
