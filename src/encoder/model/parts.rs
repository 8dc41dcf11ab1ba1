//! What a network is built from.

use std::sync::Arc;

use super::embeddings::Embeddings;
use super::weights::Weights;
use crate::Options;
use crate::encoder::input::subwords::Subwords;

/// An encoder's parts that all precisions share.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub weights: Weights<'a>,
    pub embeddings: &'a Arc<Embeddings>,
    pub subwords: &'a Subwords,
    /// The layers of speed `accurate`.
    pub layers: &'a [usize],
    pub window: usize,
    pub fingerprint: [u8; 32],
    pub options: &'a Options,
}
