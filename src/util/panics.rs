//! Turning a panic into an error that holds none of the user's text.
//!
//! A formatted panic message may quote a text, as that of a bad slice does. So only a fixed message and the place in
//! the source are kept.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};
use std::sync::Once;

use crate::{Error, ErrorKind, Result};

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
    /// What the hook has seen of the panic that is unwinding.
    static SEEN: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `work`, and turns its panic into an error of the kind [`ErrorKind::Internal`]. What `work` has changed may be
/// left half done.
#[inline]
pub fn contain<T>(work: impl FnOnce() -> T) -> Result<T> {
    static HOOK: Once = Once::new();
    if !HOOK.is_completed() && cfg!(panic = "unwind") && !std::thread::panicking() {
        HOOK.call_once(chain_hook);
    }
    let outer = IS_CONTAINED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(outer);
    outcome.map_err(|payload| {
        Error::new(ErrorKind::Internal, SEEN.take().unwrap_or_else(|| message(&*payload, String::new())))
    })
}

/// The usual hook would print the message. It still gets every panic that is not contained.
#[cold]
fn chain_hook() {
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match IS_CONTAINED.get() {
        true => _ = SEEN.try_with(|seen| seen.set(Some(describe(panic)))),
        false => earlier(panic),
    }));
}

/// What may be said of a panic.
pub fn describe(panic: &PanicHookInfo<'_>) -> String {
    let place = panic.location().map_or(String::new(), |place| format!(" at {}:{}", place.file(), place.line()));
    message(panic.payload(), place)
}

fn message(payload: &(dyn Any + Send), place: String) -> String {
    let fixed = payload.downcast_ref::<&str>().map_or(String::new(), |words| format!(": {words}"));
    format!("a bug in fsner{place}{fixed}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_names_the_place_and_quotes_no_text() {
        let text = String::from("sécret");
        let error = contain(|| text[..2].len()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Internal);
        assert!(error.to_string().contains(file!()) && !error.to_string().contains("cret"), "{error}");
        assert!(contain(|| panic!("no rows")).unwrap_err().to_string().ends_with(": no rows"));
    }
}
