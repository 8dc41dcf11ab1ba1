//! Flags that several commands share, and the config file.

pub mod config;
pub mod engine;
pub mod examples;
pub mod output;
pub mod trust;
pub mod values;
