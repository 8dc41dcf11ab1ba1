//! libfsner. `include/fsner.h` documents each function and what it asks of its caller; a test holds the two together.
//!
//! Pointers to one value are taken as `Option<&T>` or `Option<Box<T>>`, which have a C pointer's layout and make a
//! forgotten check for NULL a compile error.

#![allow(non_camel_case_types, reason = "types have the names that the header gives them")]

mod arguments;
mod bytes;
mod discover;
mod engine;
mod error;
mod events;
#[cfg(test)]
mod header;
mod learn;
mod library;
mod options;
mod output;
mod render;
mod settings;
mod signing;
mod spans;
mod stream;
mod suggest;
mod table;
mod vault;
