//! The finders that follow the patterns and the tagger, the list that all finders append to, and the one step that
//! settles its overlaps.

mod findings;
pub(crate) mod keys;
pub(crate) mod lexicon;
pub(crate) mod lists;
pub(crate) mod machine;
mod mentions;
mod name_forms;
mod names;
pub(crate) mod recognisers;
mod resolve;
pub(crate) mod routing;
pub(crate) mod rules;
pub(crate) mod survey;
#[cfg(test)]
mod tests;
pub(crate) mod users;
pub(crate) mod wording;

pub(crate) use self::findings::{Candidate, Finder, Findings};
pub(crate) use self::mentions::Mentions;
pub(crate) use self::names::{Conventions, NameStyle, is_title, without_possessive};
