//! An encoder's files: the manifest, the configuration and the weights.

pub(crate) mod config;
pub(crate) mod embeddings;
pub(crate) mod folder;
pub(crate) mod manifest;
pub mod names;
pub(crate) mod parts;
pub(crate) mod quantise;
pub(crate) mod snapshot;
pub(crate) mod tensors;
pub(crate) mod weights;
pub(crate) mod words;
