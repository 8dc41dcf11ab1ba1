//! An embeddable, streaming, few-shot named-entity recogniser.

mod choices;
#[cfg(feature = "onnx")]
mod encoder;
mod engine;
mod error;
mod example;
mod files;
#[doc(hidden)]
pub mod internal;
mod learn;
mod memo;
mod options;
mod pipeline;
mod pool;
mod score;
mod simd;
mod spans;
mod table;
mod text;

pub use choices::{Method, Precision, Profile, Speed};
pub use engine::{Engine, Stats};
pub use error::{Error, ErrorKind, Result};
pub use example::{Example, Mark};
pub use learn::{EncoderChoice, LabelCount, Learner, Report};
pub use options::Options;
pub use pipeline::{Receiver, Sender};
pub use spans::{Span, Spans};
pub use table::Table;
