//! What went wrong, in a form that a program can branch on and a person can act on.

use std::fmt::Display;
use std::path::Path;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an [`Error`]. Kinds may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// An option is out of range, or options contradict each other.
    Options,
    /// The examples are malformed, or there is nothing to learn from them.
    Examples,
    /// The table is damaged, cut short, or of a later format.
    Table,
    /// The encoder's files are damaged or of a kind that is not supported.
    Encoder,
    /// The table needs an encoder that was not given and is not built in.
    EncoderMissing,
    /// The table was made with another encoder.
    EncoderMismatch,
    /// No usable ONNX Runtime was found.
    RuntimeMissing,
    /// ONNX Runtime was refused, or failed.
    Runtime,
    /// The device that was asked for cannot be had, or ran out of memory.
    Device,
    /// The table's signature, name or revision is not one that the options allow.
    Untrusted,
    /// The text is longer than can be tagged.
    TextTooLong,
    /// A line is not a record that holds a text where one was asked for. Other lines may still be tagged.
    Record,
    /// The stream has stopped: its other end is gone, or a stage died.
    Stopped,
    /// The memory for a long text, or for many examples, cannot be had. Other texts may still be tagged.
    OutOfMemory,
    /// A bug in fsner. Other texts may still be tagged.
    Internal,
}

/// A failure, with a message that names its cause and its place.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// `action` is a verb: "read", "write".
    pub(crate) fn io(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", path.display()))
    }

    /// Keeps the message of a panic that was caught.
    #[cfg(feature = "onnx")]
    pub(crate) fn from_panic(kind: ErrorKind, what: &str, panic: &(dyn std::any::Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        Self::new(kind, format!("{what}: {}", text.unwrap_or("a panic with no message")))
    }

    /// Puts the place, such as a file's name, before the message.
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self { kind: self.kind, message: format!("{place}: {}", self.message) }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Returns an [`Error`] of the given kind with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;
