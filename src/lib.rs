//! An embeddable, streaming, few-shot named-entity recogniser.

mod choices;
#[cfg(feature = "onnx")]
mod encoder;
mod error;
mod example;
#[doc(hidden)]
pub mod internal;
mod memo;
mod text;

pub use choices::{Method, Precision, Profile, Speed};
pub use error::{Error, ErrorKind, Result};
pub use example::{Example, Mark};
