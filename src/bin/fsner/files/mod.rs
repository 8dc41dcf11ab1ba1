//! The files that the program manages: tables, keys, and what it downloads.

pub mod fetch;
pub mod keys;
pub mod private;
pub mod runtime;
pub mod tables;
pub mod watch;
