//! Tagging of a block of texts with one table, on one thread.

mod block;
mod finish;
mod guesser;
mod job;
mod long_text;
mod model;
mod reader;
mod shared;
mod stats;
mod workspace;

pub use self::block::Block;
pub use self::job::Job;
pub(crate) use self::model::Model;
pub(crate) use self::shared::Shared;
pub use self::stats::Stats;
pub(crate) use self::workspace::Workspace;
