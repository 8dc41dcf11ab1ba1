//! The files of fsner's built-in encoder, compiled in. `README.md` is their model card, and gives their terms.

#![no_std]

/// `encoder.toml`.
pub static MANIFEST: &[u8] = include_bytes!("builtin/encoder.toml");
/// `tokenizer.json`.
pub static TOKENIZER: &[u8] = include_bytes!("builtin/tokenizer.json");
/// `config.json`.
pub static CONFIG: &[u8] = include_bytes!("builtin/config.json");
/// `model.safetensors`.
pub static WEIGHTS: &[u8] = include_bytes!("builtin/model.safetensors");
/// The hash of all four.
pub const FINGERPRINT: [u8; 32] = *include_bytes!(concat!(env!("OUT_DIR"), "/builtin.fingerprint"));
