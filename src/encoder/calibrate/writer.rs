//! The writer of a compact encoder's tensors.

use std::collections::BTreeMap;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::encoder::model::names::WORDS;
use crate::encoder::model::quantise::IntLinear;
use crate::encoder::model::tensors::Tensors;
use crate::encoder::model::weights::{PROJECTIONS, Projection, Weights};
use crate::encoder::model::words::are_coded;
use crate::{Error, Result};

/// What the names of the tensors that the engine reads begin with.
const STACKS: [&str; 5] = ["embeddings.", "encoder.", "transformer.", "margin.", "names."];

#[derive(Default)]
pub(super) struct Writer(BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>);

impl Writer {
    /// All of an encoder, with the projections that `linear` gives.
    pub fn compact(weights: Weights<'_>, linear: impl Fn(usize, Projection) -> Result<IntLinear>) -> Result<Self> {
        let (Weights { config, tensors }, mut writer) = (weights, Self::default());
        for (layer, projection) in (0..config.num_layers).flat_map(|layer| PROJECTIONS.map(|part| (layer, part))) {
            let (linear, names) = (linear(layer, projection)?, weights.names(layer, projection));
            let shape @ [rows, columns] = weights.shape(projection);
            writer.floats(format!("{}.input_low", names[0]), &[columns], &linear.grid.low);
            writer.floats(format!("{}.input_step", names[0]), &[columns], &linear.grid.step);
            for (part, name) in names.iter().enumerate() {
                let values = linear.weight.rows(part * rows..(part + 1) * rows);
                writer.integers(&format!("{name}.weight"), &shape, values, &linear.scale[part * rows..][..rows]);
                writer.floats(format!("{name}.bias"), &[rows], &linear.bias[part * rows..][..rows]);
            }
        }
        if !are_coded(tensors) {
            writer.words(&tensors.floats(WORDS, &[0, config.hidden_size])?, config.hidden_size);
        }
        let is_read = |name: &str| {
            STACKS.iter().any(|stack| name.starts_with(stack)) && !name.ends_with("_ids") && !name.contains(".lora_")
        };
        writer.with_rest(tensors, is_read)
    }

    /// Adds the tensors that are `wanted` and not here yet, as they are stored.
    pub fn with_rest(mut self, tensors: &Tensors, wanted: impl Fn(&str) -> bool) -> Result<Self> {
        for name in tensors.names() {
            if wanted(&name) && !self.0.contains_key(&name) {
                let raw = tensors.raw(&name, &tensors.shape(&name))?;
                self.0.insert(name, (raw.dtype, raw.shape, raw.bytes.into_owned()));
            }
        }
        Ok(self)
    }

    /// Only the tensors that are `wanted`.
    pub fn part(&self, wanted: impl Fn(&str) -> bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(name, _)| wanted(name))
                .map(|(name, tensor)| (name.clone(), tensor.clone()))
                .collect(),
        )
    }

    /// Adds the word embeddings as int8, with a scale for each row.
    fn words(&mut self, words: &[f32], hidden_size: usize) {
        let rows = words.chunks_exact(hidden_size);
        let scales = Vec::from_iter(rows.clone().map(|row| row.iter().fold(1e-20, |max, x| x.abs().max(max)) / 127.0));
        let values = rows.zip(&scales).flat_map(|(row, scale)| row.iter().map(move |x| (x / scale).round() as i8));
        self.integers(WORDS, &[scales.len(), hidden_size], &values.collect::<Vec<_>>(), &scales);
    }

    fn floats(&mut self, name: String, shape: &[usize], values: &[f32]) {
        self.0.insert(name, (Dtype::F32, shape.to_vec(), bytemuck::cast_slice(values).to_vec()));
    }

    fn integers(&mut self, name: &str, shape: &[usize], values: &[i8], scales: &[f32]) {
        self.0.insert(name.into(), (Dtype::I8, shape.to_vec(), bytemuck::cast_slice(values).to_vec()));
        self.floats(format!("{name}_scale"), &shape[..1], scales);
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let failed = |cause| Error::io("write", path, cause);
        let mut views = Vec::new();
        for (name, (dtype, shape, bytes)) in &self.0 {
            views.push((name, TensorView::new(*dtype, shape.clone(), bytes).map_err(failed)?));
        }
        crate::util::fs::replace(path, &safetensors::serialize(views, None).map_err(failed)?)
    }
}
