//! Quantisation of an encoder's folder to the integers and scales that the int8 graph runs on, which take a quarter of
//! the space.

use std::collections::BTreeMap;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::calibration::{Calibration, MIN_AGREEMENT, Parts};
use crate::encoder::graph::int8;
use crate::encoder::input::subwords::Subwords;
use crate::encoder::model::embeddings::Embeddings;
use crate::encoder::model::folder::{Folder, Stored};
use crate::encoder::model::names::{WORDS, without_prefix};
use crate::encoder::model::weights::{PROJECTIONS, Weights};
use crate::encoder::runtime::loader::load_runtime;
use crate::error::fail;
use crate::{Error, Result, Speed};

#[derive(Default)]
struct Output(BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>);

impl Output {
    fn floats(&mut self, name: String, shape: &[usize], values: &[f32]) {
        self.0.insert(name, (Dtype::F32, shape.to_vec(), bytemuck::cast_slice(values).to_vec()));
    }

    fn integers(&mut self, name: &str, shape: &[usize], values: &[i8], scales: &[f32]) {
        self.0.insert(name.into(), (Dtype::I8, shape.to_vec(), bytemuck::cast_slice(values).to_vec()));
        self.floats(format!("{name}_scale"), &shape[..1], scales);
    }

    fn save(&self, path: &Path) -> Result<()> {
        let failed = |cause| Error::io("write", path, cause);
        let mut views = Vec::new();
        for (name, (dtype, shape, bytes)) in &self.0 {
            views.push((name, TensorView::new(*dtype, shape.clone(), bytes).map_err(failed)?));
        }
        crate::util::fs::replace(path, &safetensors::serialize(views, None).map_err(failed)?)
    }
}

/// Calibrates the encoder in `path` and rewrites its weights as int8. Returns the mean cosine between its int8 and
/// fp32 vectors; if they stray, the folder is left as it is.
pub fn compact(path: &Path) -> Result<f32> {
    let folder = Folder::open(path).map_err(|error| error.at(path.display()))?;
    let Stored::Tensors(config, tensors) = &folder.stored else { fail!(Encoder, "an ONNX file cannot be compacted") };
    let weights = Weights { config, tensors };
    if weights.are_compact() || !int8::suits(config) {
        fail!(Encoder, "{}: the weights are int8 already, or of sizes that run in fp32 only", path.display());
    }
    let (runtime, subwords) = (&load_runtime(None)?, &Subwords::from_json(&folder.tokenizer)?);
    let (layers, window) = (&folder.layers(Speed::Accurate)?, folder.window()?);
    let embeddings = &Embeddings::read(weights, window, subwords.vocabulary())?;
    let calibration = Calibration::measure(Parts { runtime, weights, embeddings, subwords, layers, window })?;
    if calibration.agreement < MIN_AGREEMENT {
        fail!(Encoder, "{}: int8 vectors stray from fp32 ones (cosine {:.3})", path.display(), calibration.agreement);
    }

    let mut output = Output::default();
    for (layer, projection) in
        (0..config.num_layers).flat_map(|layer| PROJECTIONS.map(|projection| (layer, projection)))
    {
        let (linear, names) = (calibration.linear(weights, layer, projection)?, weights.names(layer, projection));
        let shape @ [rows, columns] = weights.shape(projection);
        output.floats(format!("{}.input_low", names[0]), &[columns], &linear.grid.low);
        output.floats(format!("{}.input_step", names[0]), &[columns], &linear.grid.step);
        for (part, name) in names.iter().enumerate() {
            let values = &linear.weight[part * rows * columns..][..rows * columns];
            output.integers(&format!("{name}.weight"), &shape, values, &linear.scale[part * rows..][..rows]);
            output.floats(format!("{name}.bias"), &[rows], &linear.bias[part * rows..][..rows]);
        }
    }
    let words = tensors.floats(WORDS, &[0, config.hidden_size])?;
    let rows = words.chunks_exact(config.hidden_size);
    let scales: Vec<f32> = rows.clone().map(|row| row.iter().fold(1e-20, |max, x| x.abs().max(max)) / 127.0).collect();
    let values = rows.zip(&scales).flat_map(|(row, scale)| row.iter().map(move |x| (x / scale).round() as i8));
    output.integers(WORDS, &[scales.len(), config.hidden_size], &values.collect::<Vec<_>>(), &scales);

    for name in tensors.names() {
        let stacks = ["embeddings.", "encoder.", "transformer.", "margin."];
        let bare = without_prefix(&name);
        if stacks.iter().any(|stack| bare.starts_with(stack)) && !bare.ends_with("_ids") && !output.0.contains_key(bare)
        {
            let shape = tensors.shape(&name);
            output.floats(bare.into(), &shape, &tensors.floats(&name, &shape)?);
        }
    }
    output.save(&path.join("model.safetensors"))?;
    Ok(calibration.agreement)
}
