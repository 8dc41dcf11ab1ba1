//! Panics, whose messages may quote a user's text.

pub use fsner::internal::panics::contain;
use fsner::internal::panics::describe;

/// From now on, a panic prints its place in the source and no text.
pub fn report_without_text() {
    std::panic::set_hook(Box::new(|panic| super::terminal::say(&format!("error: {}", describe(panic)))));
}
