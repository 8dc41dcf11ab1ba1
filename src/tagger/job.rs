//! The `Job` trait: a block, with its owner's work before and after tagging.

use super::Block;

/// What carries a block through a stream, with whatever its owner wants done on the way.
pub trait Job: Default + Send + 'static {
    /// The texts.
    fn block(&mut self) -> &mut Block;
    /// Runs on a worker before the block is tagged.
    fn before(&mut self) {}
    /// Runs on a worker after the block is tagged.
    fn after(&mut self) {}
}

impl Job for Block {
    fn block(&mut self) -> &mut Block {
        self
    }
}
