//! An embeddable, streaming, few-shot named-entity recogniser.
//!
//! A [`Learner`] makes a [`Table`] from a few [`Example`]s, and an [`Engine`] tags text with it.
//!
//! ```
//! use fsner::{Engine, Example, Learner, Options};
//!
//! let examples = [
//!     "sshd: Failed password for [root](user) from [10.2.3.4](ip) port=22",
//!     "sshd: Accepted password for [ana](user) from [192.0.2.7](ip) port=22",
//! ];
//! let examples = examples.into_iter().map(Example::from_markup).collect::<Result<Vec<_>, _>>()?;
//! let (table, _report) = Learner::new().learn(&examples)?;
//! let engine = Engine::new(table, &Options::new())?;
//!
//! let line = "sshd: Failed password for kim from 203.0.113.9 port=2222";
//! let spans = engine.tag(line)?;
//! let found: Vec<_> = spans.iter().map(|span| (span.label, &line[span.start..span.end])).collect();
//! assert_eq!(found, [("user", "kim"), ("ip", "203.0.113.9")]);
//! # Ok::<(), fsner::Error>(())
//! ```
//!
//! [`Engine::stream`] tags on several threads, and [`Engine::reload`] takes a new table while text flows.
//! [`redact`] hides what was found, [`fields`] writes it as typed JSON, and [`eval`] scores a table.
//! [`output`] reads JSON records and writes answers as the program does, [`EventJoiner`] joins a stack trace to its log line,
//! [`discover`] makes a table from a raw log, and [`suggest`] chooses the lines that are most worth marking.
//! Offsets count the caller's bytes. Warnings go to the `log` crate; nothing is printed.
//!
//! | Feature | Adds |
//! |---|---|
//! | `recognisers` | [`Recogniser`]s. Every other feature brings it. |
//! | `encoders` | Encoders in int8, on the CPU. The features below bring it. |
//! | `onnx` | GPUs, fp32 and ONNX files, through ONNX Runtime, which is loaded when first needed |
//! | `builtin-encoder` | All the built-in encoders, and `onnx` |
//! | `builtin-accurate`, `builtin-fast`, `builtin-multilingual`, `builtin-en-1` | One of them: 19, 16, 28 or 24 MB. The first two share 12. |
//! | `builtin-best` | The encoders of speed `best`, once the program has put their folders in the cache |
//! | `builtin-tables` | The ready-made tables `builtin:names` and `builtin:pii`, and their two encoders |
//! | `cli`, `serve`, `nats` | The `fsner` program. A library's user wants `default-features = false`. |

mod choices;
mod document;
mod encoder;
mod engine;
mod error;
pub mod eval;
mod events;
mod example;
pub mod fields;
mod find;
mod formats;
#[doc(hidden)]
pub mod internal;
mod learn;
mod options;
pub mod output;
mod patterns;
pub mod redact;
mod score;
mod spans;
mod stream;
pub mod suggest;
mod syntax;
mod table;
mod tagger;
mod text;
mod util;

pub use choices::{Device, LabelKind, Method, Offsets, Precision, Profile, Recogniser, Speed, Syntax};
pub use engine::Engine;
pub use error::{Error, ErrorKind, Result};
pub use events::EventJoiner;
pub use example::{Example, Mark};
pub use formats::{ExampleReader, Format, Reading, read_examples};
pub use learn::discover;
pub use learn::{EncoderChoice, LabelCount, Learner, Report};
pub use options::Options;
pub use spans::{Span, Spans, SpansRef};
pub use stream::{Receiver, Sender};
pub use table::{PatternInfo, PublicKey, SecretKey, Table};
pub use tagger::{Block, Stats};
