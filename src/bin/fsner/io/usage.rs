//! The error for wrong usage, which makes the exit status 2.

/// A mistake in the command line or the config, as opposed to a failure of the work.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);
