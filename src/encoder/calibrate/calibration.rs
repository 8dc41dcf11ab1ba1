//! int8 calibration: the ranges of an encoder's activations, and the agreement of its int8 vectors with its fp32 ones.

use std::path::PathBuf;

use fsner_kernels::{Buffers, Ends, FloatRun};
use serde::{Deserialize, Serialize};

use crate::encoder::input::tokenized::TokenizedBatch;
use crate::encoder::input::windows::{self, Batch};
use crate::encoder::int8::Int8Network;
use crate::encoder::model::parts::Parts;
use crate::encoder::model::quantise::{IntLinear, Observed};
use crate::encoder::model::weights::{PROJECTIONS, Projection, Weights};
use crate::encoder::places::cache_folder;
use crate::text::Tokens;
use crate::util::simd::{add_scaled, agreement};
use crate::{Profile, Result};

/// Made-up text in many styles and scripts. Changing it changes int8 vectors, and calls for a new [`VERSION`].
const TEXT: &str = include_str!("calibration.txt");
const VERSION: u32 = 1;

/// The least mean cosine between centred int8 and fp32 vectors at which int8 is used unasked.
pub(crate) const MIN_AGREEMENT: f32 = 0.98;

#[derive(Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// For each layer, its four projections.
    #[serde(rename = "sites")]
    projections: Vec<Observed>,
    pub agreement: f32,
}

impl Calibration {
    /// The calibration from the user's cache, or a new one, which is left there if that can be written.
    pub fn of(parts: Parts<'_>) -> Result<Self> {
        let name = format!("{}-{VERSION}.json", blake3::Hash::from_bytes(parts.fingerprint).to_hex());
        let path: Option<PathBuf> = cache_folder().map(|cache| cache.join("calibrations").join(name));
        let stored = path.as_ref().and_then(|path| serde_json::from_slice::<Self>(&std::fs::read(path).ok()?).ok());
        if let Some(calibration) = stored.filter(|stored| stored.fits(parts.weights)) {
            return Ok(calibration);
        }
        log::info!("calibrating the encoder for int8, once");
        let calibration = Self::measure(parts)?;
        let kept = path.and_then(|path| {
            std::fs::create_dir_all(path.parent()?).ok()?;
            crate::util::fs::replace(&path, &serde_json::to_vec(&calibration).ok()?).ok()
        });
        if kept.is_none() {
            log::info!("the cache cannot be written, so this encoder will be calibrated again next time");
        }
        Ok(calibration)
    }

    fn fits(&self, weights: Weights<'_>) -> bool {
        let fits = |(seen, &projection): (&Observed, _)| {
            [&seen.min, &seen.max, &seen.mean].iter().all(|values| values.len() == weights.shape(projection)[1])
        };
        self.projections.len() == weights.config.num_layers * PROJECTIONS.len()
            && self.projections.iter().zip(PROJECTIONS.iter().cycle()).all(fits)
    }

    pub fn measure(parts: Parts<'_>) -> Result<Self> {
        let (Parts { weights, embeddings, layers, .. }, config) = (parts, parts.weights.config);
        let mut batch = batch_of(parts, TEXT.lines())?;
        embeddings.embed_batch(&mut batch);
        let mut run = FloatRun::new(&batch.starts, &batch.states);
        let (mut projections, mut exact) = (Vec::new(), vec![0.0; batch.states.len()]);
        for layer in 0..config.num_layers {
            let [a, b, c, d] = PROJECTIONS.map(|projection| weights.linear(layer, projection));
            let [first, second] =
                [Projection::AttnOut, Projection::FfnDown].map(|after| weights.norm_after(layer, after));
            let observe = |channels: Vec<&[f32]>| projections.push(observed(&channels));
            run.layer(&[a?, b?, c?, d?], &[first?, second?], config.hidden_size / config.heads, observe);
            for _ in layers.iter().filter(|&&averaged| averaged == layer + 1) {
                add_scaled(&mut exact, (layers.len() as f32).recip(), &run.states());
            }
        }
        let mut calibration = Self { projections, agreement: 0.0 };
        calibration.network(parts, layers)?.run(&mut batch, Ends::Wanted, &mut Buffers::default());
        calibration.agreement = agreement(&exact, &batch.states, embeddings.hidden_size());
        Ok(calibration)
    }

    pub fn linear(&self, weights: Weights<'_>, layer: usize, projection: Projection) -> Result<IntLinear> {
        Ok(IntLinear::new(
            &weights.linear(layer, projection)?,
            &self.projections[layer * PROJECTIONS.len() + projection as usize],
        ))
    }

    /// The network with these scales.
    pub fn network(&self, parts: Parts<'_>, layers: &[usize]) -> Result<Int8Network> {
        let linear = |layer, projection| self.linear(parts.weights, layer, projection);
        Int8Network::new(parts.weights, parts.embeddings, layers, linear)
    }
}

fn batch_of<'a>(parts: Parts<'_>, texts: impl Iterator<Item = &'a str>) -> Result<Batch> {
    let (mut tokenized, mut planned, mut batch) = (TokenizedBatch::default(), Vec::new(), Batch::default());
    for text in texts {
        let first = tokenized.tokens.len();
        parts.subwords.split(Tokens::of(Profile::Prose, text.as_bytes()).all(), &mut tokenized)?;
        windows::plan(&tokenized, first..tokenized.tokens.len(), parts.window, &mut planned);
    }
    batch.fill(&tokenized, &planned, parts.subwords.special_tokens(), usize::MAX);
    Ok(batch)
}

fn observed(channels: &[&[f32]]) -> Observed {
    let each = |of: fn(&[f32]) -> f32| channels.iter().map(|values| of(values)).collect();
    Observed {
        min: each(|values| values.iter().copied().fold(f32::MAX, f32::min)),
        max: each(|values| values.iter().copied().fold(f32::MIN, f32::max)),
        mean: each(|values| values.iter().sum::<f32>() / values.len() as f32),
    }
}
