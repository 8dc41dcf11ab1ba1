//! Examples as tokens with tags, as CoNLL has them.

pub(crate) mod columns;
pub(crate) mod tags;
