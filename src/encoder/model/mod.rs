//! An encoder's files: the manifest, the configuration and the weights.

#[cfg(feature = "builtin-encoder")]
pub(crate) mod builtin;
pub(crate) mod config;
pub(crate) mod embeddings;
pub(crate) mod folder;
pub(crate) mod manifest;
pub mod names;
pub(crate) mod quantise;
pub(crate) mod tensors;
pub(crate) mod weights;
