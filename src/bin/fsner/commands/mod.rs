//! A file for each command: its flags, and what it does with them.

pub mod bench;
pub mod completions;
pub mod convert;
pub mod discover;
#[cfg(feature = "onnx")]
pub mod doctor;
#[cfg(feature = "builtin-best")]
pub mod encoder;
pub mod eval;
pub mod inspect;
pub mod install;
pub mod keygen;
pub mod learn;
pub mod man;
pub mod restore;
#[cfg(feature = "onnx")]
pub mod runtime;
pub mod sign;
pub mod suggest;
pub mod tag;
pub mod upgrade;
pub mod verify;
