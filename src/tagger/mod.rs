//! Tagging of a block of texts with one table, on one thread.

mod answers;
mod block;
mod line_cache;
mod model;
mod workspace;

pub use self::block::Block;
pub(crate) use self::model::Model;
pub(crate) use self::workspace::Work;
