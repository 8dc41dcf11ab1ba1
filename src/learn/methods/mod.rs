//! The three methods that fit a head to examples.

pub(super) mod blend;
pub(super) mod fitted;
mod lbfgs;
pub(super) mod margin;
pub(super) mod metnet;
mod projection;
pub(super) mod prototype;
mod settings;
mod sparse_weights;
mod weight_sharing;
