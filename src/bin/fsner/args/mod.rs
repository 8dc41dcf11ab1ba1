//! Flags that several commands share, and the config file.

pub mod config;
pub mod engine;
pub mod examples;
mod lists;
pub mod output;
pub mod trust;
pub mod values;
