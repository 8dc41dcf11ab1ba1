//! Pruning, which gives a student its shape: some of the base's layers, with fewer feed-forward units in each.

use anyhow::{Result, ensure};
use candle_core::{Tensor, Var};
use serde::Deserialize;

use super::Encoder;
use super::layer::parts_of;
use crate::range::check_range;

/// A recipe's `[prune]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pruning {
    /// The base's layers that stay, from 1.
    layers: Vec<usize>,
    intermediate_size: Option<usize>,
}

impl Encoder {
    /// Keeps the feed-forward units whose weights in and out have the greatest product of lengths. The output becomes
    /// the last layer's.
    pub fn prune(&mut self, pruning: &Pruning) -> Result<()> {
        let (hidden_size, intermediate_size) = (self.config.hidden_size, self.config.intermediate_size);
        let kept = pruning.intermediate_size.unwrap_or(intermediate_size);
        check_range("prune.intermediate_size", kept, [1, intermediate_size])?;
        ensure!(!pruning.layers.is_empty(), "`prune.layers` is empty");
        let pruned = |&number: &usize| {
            check_range("prune.layers", number, [1, self.config.layers])?;
            let mut parts = parts_of(&self.layers[number - 1].as_detached_tensor(), self.config.layer_parts())?;
            let up =
                parts[3].narrow(0, 0, intermediate_size * hidden_size)?.reshape((intermediate_size, hidden_size))?;
            let down =
                parts[4].narrow(0, 0, intermediate_size * hidden_size)?.reshape((hidden_size, intermediate_size))?;
            let strengths = (up.sqr()?.sum(1)? * down.sqr()?.sum(0)?)?.to_vec1::<f32>()?;
            let mut units = Vec::from_iter(0..intermediate_size as u32);
            units.sort_by(|&a, &b| strengths[b as usize].total_cmp(&strengths[a as usize]));
            let units = Tensor::new(&units[..kept], self.device())?;
            let up_biases =
                parts[3].narrow(0, intermediate_size * hidden_size, intermediate_size)?.index_select(&units, 0)?;
            let down_biases = parts[4].narrow(0, intermediate_size * hidden_size, hidden_size)?;
            parts[3] = Tensor::cat(&[up.index_select(&units, 0)?.flatten_all()?, up_biases], 0)?;
            parts[4] = Tensor::cat(&[down.index_select(&units, 1)?.flatten_all()?, down_biases], 0)?;
            Ok(Var::from_tensor(&Tensor::cat(&parts, 0)?)?)
        };
        self.layers = pruning.layers.iter().map(pruned).collect::<Result<_>>()?;
        (self.config.layers, self.config.intermediate_size) = (self.layers.len(), kept);
        (self.manifest.layers, self.manifest.fast_layers) = (vec![self.layers.len()], Vec::new());
        self.source.configure([("num_hidden_layers", self.config.layers), ("intermediate_size", kept)])
    }
}
