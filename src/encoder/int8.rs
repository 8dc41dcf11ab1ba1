//! The transformer in int8, on our own kernels. Windows are packed end to end, with no padding.

use std::sync::Arc;

use fsner_kernels::{Buffers, Ends, Kernel, Layer, Product, Stack};

use super::input::windows::Batch;
use super::model::config::Config;
use super::model::embeddings::Embeddings;
use super::model::quantise::IntLinear;
use super::model::weights::{Projection, Weights};
use super::sessions::{Network, Session};
use crate::Result;

/// The subwords in a batch, with which its activations stay within a core's second-level cache.
const BATCH_SIZE: usize = 240;

/// Whether our kernels can run this architecture.
pub(crate) fn suits(config: &Config) -> bool {
    (config.hidden_size / config.heads).is_multiple_of(16)
        && (config.hidden_size | config.intermediate_size).is_multiple_of(64)
}

pub(crate) struct Int8Network {
    embeddings: Arc<Embeddings>,
    stack: Stack,
}

impl Int8Network {
    /// The network that gives the mean of the layers `averaged`. `linear` supplies each product.
    pub fn new(
        weights: Weights<'_>,
        embeddings: &Arc<Embeddings>,
        averaged: &[usize],
        linear: impl Fn(usize, Projection) -> Result<IntLinear>,
    ) -> Result<Self> {
        let (Config { hidden_size, heads, .. }, kernel) = (weights.config, Kernel::best());
        let head_size = hidden_size / heads;
        let product = |layer, projection| {
            let linear = linear(layer, projection)?;
            let mut maps = linear.maps();
            // Scaling the queries spares scaling the scores.
            let queries = &mut maps[..if projection == Projection::Qkv { *hidden_size } else { 0 }];
            queries.as_flattened_mut().iter_mut().for_each(|value| *value *= (head_size as f32).sqrt().recip());
            Result::<_>::Ok(Product::new(kernel, linear.grid.maps(), linear.weight, maps))
        };
        let layer = |layer| {
            Ok(Layer {
                qkv: product(layer, Projection::Qkv)?,
                attn_out: product(layer, Projection::AttnOut)?,
                attn_norm: weights.norm_after(layer, Projection::AttnOut)?,
                ffn_up: product(layer, Projection::FfnUp)?,
                ffn_down: product(layer, Projection::FfnDown)?,
                ffn_norm: weights.norm_after(layer, Projection::FfnDown)?,
            })
        };
        let layers = (0..averaged.iter().copied().max().unwrap_or(0)).map(layer).collect::<Result<_>>()?;
        Ok(Self {
            embeddings: embeddings.clone(),
            stack: Stack { layers, averaged: averaged.to_vec(), head_size, kernel },
        })
    }

    pub fn run(&self, batch: &mut Batch, ends: Ends, buffers: &mut Buffers) {
        self.embeddings.embed_batch(batch);
        self.stack.run(&batch.starts, ends, &mut batch.states, buffers);
    }
}

impl Network for Int8Network {
    fn batch_size(&self) -> usize {
        BATCH_SIZE
    }

    fn session(self: Arc<Self>) -> Result<Box<dyn Session>> {
        Ok(Box::new((self, Buffers::default())))
    }
}

impl Session for (Arc<Int8Network>, Buffers) {
    fn run(&mut self, batch: &mut Batch) -> Result<()> {
        self.0.run(batch, Ends::Unwanted, &mut self.1);
        Ok(())
    }
}
