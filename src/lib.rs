//! An embeddable, streaming, few-shot named-entity recogniser.

mod choices;
mod cold;
#[cfg(feature = "onnx")]
mod encoder;
mod engine;
mod error;
mod example;
mod files;
mod formats;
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

pub use choices::{Device, Method, Precision, Profile, Speed};
pub use engine::{Engine, Stats};
pub use error::{Error, ErrorKind, Result};
pub use example::{Example, Mark};
pub use formats::read_examples;
pub use learn::{EncoderChoice, LabelCount, Learner, Report};
pub use options::Options;
pub use pipeline::{Receiver, Sender};
pub use spans::{Span, Spans};
pub use table::{PublicKey, Table};
