//! Reading input, and writing to standard output and the terminal.

pub mod decode;
pub mod documents;
pub mod events;
pub mod input;
pub mod json;
pub mod lines;
pub mod linux;
pub mod memory;
pub mod panics;
mod stdout;
pub mod terminal;
mod usage;

pub use self::stdout::{OutputClosed, print};
pub use self::usage::Usage;
