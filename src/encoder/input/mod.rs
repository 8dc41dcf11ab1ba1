//! An encoder's input: subwords, windows and batches.

#[cfg(feature = "onnx")]
mod ascii;
#[cfg(feature = "onnx")]
pub(crate) mod subwords;
pub(crate) mod tokenized;
#[cfg(feature = "onnx")]
pub(crate) mod tokenizer;
#[cfg(feature = "onnx")]
pub(crate) mod unigram;
pub(crate) mod windows;
