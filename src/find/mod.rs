//! The finders that follow the patterns and the tagger, and what all of them have found in a text.

mod findings;
mod mentions;
mod names;
pub(crate) mod recognisers;
pub(crate) mod rules;
#[cfg(test)]
mod tests;

pub(crate) use self::findings::Findings;
pub(crate) use self::mentions::Mentions;
pub(crate) use self::names::{Conventions, without_possessive};
