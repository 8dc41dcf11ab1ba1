//! Merging of a calibrated low-rank adapter into its base model, which gives a compact encoder's folder.
//!
//! Tables name an encoder by the hash of its files, so every processor must write the same bytes. The adapter's
//! factors are in half precision, so their products are exact, and they are summed in one order.

use std::path::Path;

use super::writer::Writer;
use crate::encoder::input::tokenizer::TokenizerFile;
use crate::encoder::int8;
use crate::encoder::model::config::Config;
use crate::encoder::model::names::{ADAPTED, in_layer};
use crate::encoder::model::quantise::IntLinear;
use crate::encoder::model::tensors::Tensors;
use crate::encoder::model::weights::{Projection, Weights};
use crate::error::fail;
use crate::util::fs::replace;
use crate::util::simd::multiply;
use crate::{Error, Result};

/// Writes the folder `output`, from the model in `base` and the adapter and manifest in `adapted`.
pub fn merge_files(base: &Path, adapted: &Path, output: &Path) -> Result<()> {
    merge(base, Tensors::open(&adapted.join("adapter.safetensors"))?, &read(adapted, "encoder.toml")?, output)
}

fn read(folder: &Path, name: &str) -> Result<Vec<u8>> {
    let path = folder.join(name);
    std::fs::read(&path).map_err(|cause| Error::io("read", &path, cause))
}

/// The weights are written last, so a folder that has them is whole.
pub(crate) fn merge(base: &Path, adapter: Tensors, manifest: &[u8], output: &Path) -> Result<()> {
    let (json, tokenizer) = (read(base, "config.json")?, TokenizerFile::read(base)?);
    let (config, tensors) = (Config::parse(&json)?, adapter.over(Tensors::open(&base.join("model.safetensors"))?));
    if !int8::suits(&config) {
        fail!(Encoder, "{}: the model is of sizes that run in fp32 only", base.display());
    }
    let weights = Weights { config: &config, tensors: &tensors };
    let writer = Writer::compact(weights, |layer, projection| merged(weights, layer, projection))?;
    std::fs::create_dir_all(output).map_err(|cause| Error::io("make", output, cause))?;
    for (name, bytes) in [("config.json", &json[..]), (tokenizer.name(), tokenizer.bytes()), ("encoder.toml", manifest)]
    {
        replace(&output.join(name), bytes)?;
    }
    writer.save(&output.join("model.safetensors"))
}

fn merged(weights: Weights<'_>, layer: usize, projection: Projection) -> Result<IntLinear> {
    let mut linear = weights.float_linear(layer, projection)?;
    let (name, inputs) = (in_layer(layer, ADAPTED[projection as usize]), weights.shape(projection)[1]);
    let down = weights.tensors.floats(&format!("{name}.lora_A"), &[0, inputs])?;
    let up = weights.tensors.floats(&format!("{name}.lora_B"), &[linear.bias.len(), down.len() / inputs])?;
    let mut update = vec![0.0; linear.weight.len()];
    multiply(&up, &down, inputs, &mut update);
    linear.weight.iter_mut().zip(update).for_each(|(weight, update)| *weight += update);
    Ok(IntLinear::on_grid(&linear, weights.grid(layer, projection)?, None))
}
