//! What the program, the C library and the trainer share with the engine. Not public: it changes without notice.

#[cfg(feature = "onnx")]
pub use crate::encoder::{Pieces, Subwords};
pub use crate::text::{detect_profile, fold};
