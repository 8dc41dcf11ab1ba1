//! Loading of a transformer: the choice of precision and device, and so of our kernels or ONNX Runtime.

use std::sync::Arc;

use super::backend::{self, Backend};
use super::calibrate::calibration::{Calibration, MIN_AGREEMENT};
use super::input::subwords::Subwords;
use super::int8::{self, Int8Network};
use super::model::embeddings::Embeddings;
use super::model::folder::{Folder, Stored};
use super::model::names;
use super::model::parts::Parts;
use super::model::tensors::Tensors;
use super::model::weights::Weights;
use super::priors::{MarginInit, NameHead, NameHeadReader, Priors};
use crate::error::fail;
use crate::options::Hardware;
use crate::{Device, Options, Precision, Result, Speed};

/// A loaded model: all that its sessions share.
pub(crate) struct Transformer {
    pub priors: Priors,
    pub subwords: Subwords,
    pub window: usize,
    pub backend: Backend,
}

impl Transformer {
    pub fn new(folder: Folder, speed: Speed, options: &Options) -> Result<Self> {
        let subwords = Subwords::new(&folder.tokenizer)?;
        let (window, layers, all_layers) = (folder.window()?, folder.layers(speed)?, folder.layers(Speed::Accurate)?);
        // The name head and the calibration are those of the full exit.
        let calibration = folder.manifest.calibration.filter(|_| layers == all_layers);
        let Hardware { device, precision, in_place, .. } = options.hardware;
        let (config, tensors) = match folder.stored {
            Stored::Tensors(config, tensors) => (config, tensors),
            Stored::Onnx(_) if device != Device::Cpu => {
                fail!(Device, "an ONNX file runs on the CPU only; the device {device} needs model.safetensors")
            }
            Stored::Onnx(_) if matches!(precision, Precision::Int8 | Precision::Fp16) => {
                fail!(Options, "an ONNX file runs as it was exported; {precision} can be asked of safetensors only")
            }
            Stored::Onnx(bytes) => {
                let (priors, backend) =
                    (Priors { calibration, ..Priors::default() }, backend::of_file(bytes, options)?);
                return Ok(Self { priors, subwords, window, backend });
            }
        };
        // SAFETY: the caller of `Options::map_in_place` has vouched for the files. Installed ones are as safe from being
        // written to as the library's own.
        let tensors = if in_place || folder.is_installed { unsafe { tensors.mapped() }? } else { tensors };
        let (weights, fingerprint) = (Weights { config: &config, tensors: &tensors }, folder.fingerprint);
        let embeddings = &Arc::new(Embeddings::read(weights, window, subwords.vocabulary())?);
        let parts =
            Parts { weights, embeddings, subwords: &subwords, layers: &all_layers, window, fingerprint, options };
        let backend = match int8_network(parts, &layers)? {
            Some(network) => Backend::Sessions(Arc::new(network)),
            None => backend::in_floats(parts, &layers)?,
        };
        let names = if layers == all_layers { name_head(&tensors, config.hidden_size)? } else { None };
        let priors = Priors { margin: margin_init(&tensors, config.hidden_size)?, names, calibration };
        Ok(Self { priors, subwords, window, backend })
    }
}

fn margin_init(tensors: &Tensors, hidden_size: usize) -> Result<Option<MarginInit>> {
    let read = || {
        let weight = tensors.floats(names::MARGIN_WEIGHT, &[0, hidden_size])?;
        Ok(MarginInit { weight, radius: tensors.floats(names::MARGIN_RADIUS, &[1])?[0] })
    };
    tensors.has(names::MARGIN_WEIGHT).then(read).transpose()
}

fn name_head(tensors: &Tensors, hidden_size: usize) -> Result<Option<NameHeadReader>> {
    let parts = names::name_head(hidden_size);
    if !tensors.has(parts[0].0) {
        return Ok(None);
    }
    let [a, b, c, d] = parts.map(|(name, shape)| tensors.raw(name, &shape).map(|raw| (name, raw)));
    let stored = [a?, b?, c?, d?];
    Ok(Some(Box::new(move || {
        let [centre, name_centre, projection, boundary] = stored.each_ref().map(|(name, raw)| raw.all_finite(name));
        Ok(NameHead { centre: centre?, name_centre: name_centre?, projection: projection?, boundary: boundary? })
    })))
}

/// The network in int8, unless floats were asked for or are called for.
fn int8_network(parts: Parts<'_>, layers: &[usize]) -> Result<Option<Int8Network>> {
    let (Parts { weights, embeddings, .. }, Hardware { device, precision, .. }) = (parts, parts.options.hardware);
    if device != Device::Cpu || matches!(precision, Precision::Fp16 | Precision::Fp32) {
        return Ok(None);
    }
    if !int8::suits(weights.config) {
        let reason = "int8 needs widths that are multiples of 64, and heads of 16";
        if precision == Precision::Int8 {
            fail!(Options, "{reason}");
        }
        log::warn!("the encoder runs in fp32: {reason}");
        return Ok(None);
    }
    if weights.are_compact() {
        let linear = |layer, projection| weights.int_linear(layer, projection);
        return Int8Network::new(weights, embeddings, layers, linear).map(Some);
    }
    let calibration = Calibration::of(parts)?;
    log::debug!("int8 and fp32 vectors have a mean cosine of {:.4}", calibration.agreement);
    if precision == Precision::Auto && calibration.agreement < MIN_AGREEMENT {
        log::warn!(
            "the encoder runs in fp32: its int8 vectors stray (mean cosine {:.3}, below {MIN_AGREEMENT}); \
             ask for precision int8 to use them anyway",
            calibration.agreement
        );
        return Ok(None);
    }
    calibration.network(parts, layers).map(Some)
}
