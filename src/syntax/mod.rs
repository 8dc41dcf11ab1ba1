//! The syntaxes that a text may be written in. Each is read in one place, and leads back to the caller's bytes.

pub(crate) mod arguments;
pub(crate) mod assignments;
pub(crate) mod brackets;
pub(crate) mod edits;
pub(crate) mod escapes;
pub(crate) mod json;
pub(crate) mod lists;
pub(crate) mod markup;
pub(crate) mod numbers;
pub(crate) mod pairs;
pub(crate) mod parts;
pub(crate) mod prefixes;
pub(crate) mod stamps;
pub(crate) mod structure;
