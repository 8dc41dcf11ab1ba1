//! An encoder's input: subwords, windows and batches.

pub(crate) mod subwords;
pub(crate) mod windows;
