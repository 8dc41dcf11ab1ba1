//! How does a text become vectors?

mod subwords;

pub use subwords::{Pieces, Subwords};
