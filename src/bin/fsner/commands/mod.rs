//! A file for each command: its flags, and what it does with them.

pub mod convert;
pub mod eval;
pub mod inspect;
pub mod learn;
pub mod runtime;
pub mod suggest;
pub mod tag;
