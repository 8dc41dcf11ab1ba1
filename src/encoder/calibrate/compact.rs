//! Quantisation of an encoder's folder to the integers and scales that our kernels run on, which take a quarter of
//! the space.

use std::path::Path;

use super::calibration::{Calibration, MIN_AGREEMENT};
use super::writer::Writer;
use crate::encoder::input::subwords::Subwords;
use crate::encoder::int8;
use crate::encoder::model::embeddings::Embeddings;
use crate::encoder::model::folder::{Folder, Stored};
use crate::encoder::model::manifest::Manifest;
use crate::encoder::model::names::{EMBEDDINGS_FILE, WORDS};
use crate::encoder::model::parts::Parts;
use crate::encoder::model::tensors::Tensors;
use crate::encoder::model::weights::Weights;
use crate::error::fail;
use crate::{Options, Result, Speed};

/// Calibrates the encoder in `path` and rewrites its weights as int8. Returns the mean cosine between its int8 and
/// fp32 vectors; if they stray, the folder is left as it is.
///
/// An adapter in the folder gets the calibration too, so that merging it needs none.
pub fn compact(path: &Path) -> Result<f32> {
    let folder = Folder::open(path).map_err(|error| error.at(path.display()))?;
    let Stored::Tensors(config, tensors) = &folder.stored else { fail!(Encoder, "an ONNX file cannot be compacted") };
    let weights = Weights { config, tensors };
    if weights.are_compact() || !int8::suits(config) {
        fail!(Encoder, "{}: the weights are int8 already, or of sizes that run in fp32 only", path.display());
    }
    let (options, fingerprint, subwords) = (&Options::new(), folder.fingerprint, &Subwords::new(&folder.tokenizer)?);
    let (layers, window) = (&folder.layers(Speed::Accurate)?, folder.window()?);
    let embeddings = &Embeddings::read(weights, window, subwords.vocabulary())?.into();
    let calibration =
        Calibration::measure(Parts { weights, embeddings, subwords, layers, window, fingerprint, options })?;
    if calibration.agreement < MIN_AGREEMENT {
        fail!(Encoder, "{}: int8 vectors stray from fp32 ones (cosine {:.3})", path.display(), calibration.agreement);
    }
    let writer = Writer::compact(weights, |layer, projection| calibration.linear(weights, layer, projection))?;
    let adapter = path.join("adapter.safetensors");
    if adapter.exists() {
        let calibrated = writer.part(|name| name.contains(".input_") || name.ends_with(".bias"));
        calibrated.with_rest(&Tensors::open(&adapter)?, |_| true)?.save(&adapter)?;
    }
    writer.save(&path.join("model.safetensors"))?;
    Ok(calibration.agreement)
}

/// Moves the word embeddings of the encoder in `path` to a file of their own, which other encoders can link to.
pub fn split_embeddings(path: &Path) -> Result<()> {
    let model = path.join("model.safetensors");
    let all = Writer::default().with_rest(&Tensors::open(&model)?, |_| true)?;
    all.part(|name| name.starts_with(WORDS)).save(&path.join(EMBEDDINGS_FILE))?;
    Manifest::update(path, |_| {})?;
    all.part(|name| !name.starts_with(WORDS)).save(&model)
}
