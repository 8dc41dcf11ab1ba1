//! An encoder's input: subwords, windows and batches.

#[cfg(feature = "all-tokenizers")]
mod hugging_face;
#[cfg(feature = "encoders")]
pub(crate) mod subwords;
pub(crate) mod tokenized;
#[cfg(feature = "encoders")]
pub(crate) mod tokenizer;
#[cfg(feature = "encoders")]
pub(crate) mod unigram;
pub(crate) mod windows;
#[cfg(feature = "encoders")]
mod wordpiece;
