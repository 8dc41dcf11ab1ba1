//! int8 calibration: the ranges of an encoder's activations, and the agreement of its int8 vectors with its fp32 ones.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::encoder::graph::{float, int8};
use crate::encoder::input::subwords::Subwords;
use crate::encoder::input::tokenized::TokenizedBatch;
use crate::encoder::input::windows::{self, Batch};
use crate::encoder::model::embeddings::Embeddings;
use crate::encoder::model::quantise::{IntLinear, Observed};
use crate::encoder::model::weights::{PROJECTIONS, Weights};
use crate::encoder::runtime::loader::{Runtime, cache_folder};
use crate::encoder::runtime::session::{Layout, Network};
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

/// An encoder's parts that both precisions share.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub runtime: &'a Runtime,
    pub weights: Weights<'a>,
    pub embeddings: &'a Embeddings,
    pub subwords: &'a Subwords,
    /// The layers of speed `accurate`.
    pub layers: &'a [usize],
    pub window: usize,
}

impl Calibration {
    /// The calibration from the user's cache, or a new one, which is left there if that can be written.
    pub fn of(parts: Parts<'_>, fingerprint: [u8; 32]) -> Result<Self> {
        let name = format!("{}-{VERSION}.json", blake3::Hash::from_bytes(fingerprint).to_hex());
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
        let Parts { runtime, weights, embeddings, layers, .. } = parts;
        let mut batch = batch_of(parts, TEXT.lines())?;
        let (mut projections, mut exact) = (Vec::<Observed>::new(), Vec::new());
        {
            let mut session =
                Network::new(runtime, float::write(weights, layers, float::Form::Observed)?, Layout::Padded)
                    .session()?;
            for window in 0..batch.len() {
                let length = batch.window(window).len();
                let outputs = session.padded_outputs(embeddings, &batch, &[window], length)?;
                exact.extend_from_slice(outputs[0].try_extract_tensor::<f32>()?.1);
                for projection in 0..outputs.len() - 1 {
                    let rows = outputs[projection + 1].try_extract_tensor::<f32>()?.1;
                    let hidden_size = rows.len() / length;
                    if window == 0 {
                        let [min, max, mean] = [f32::MAX, f32::MIN, 0.0].map(|value| vec![value; hidden_size]);
                        projections.push(Observed { min, max, mean });
                    }
                    rows.chunks_exact(hidden_size)
                        .for_each(|row| observe(&mut projections[projection], row, batch.ids.len()));
                }
            }
        }
        let mut calibration = Self { projections, agreement: 0.0 };
        let network = calibration.network(parts, layers)?;
        network.run(&mut network.session()?, Some(embeddings), &mut batch)?;
        calibration.agreement = agreement(&exact, &batch.states, embeddings.hidden_size());
        Ok(calibration)
    }

    pub fn linear(
        &self,
        weights: Weights<'_>,
        layer: usize,
        projection: crate::encoder::model::weights::Projection,
    ) -> Result<IntLinear> {
        Ok(IntLinear::new(
            &weights.linear(layer, projection)?,
            &self.projections[layer * PROJECTIONS.len() + projection as usize],
        ))
    }

    /// The int8 graph with these scales.
    pub fn network(&self, parts: Parts<'_>, layers: &[usize]) -> Result<Network> {
        let (graph, operators) = int8::write(parts.weights, layers, false, |layer, projection| {
            self.linear(parts.weights, layer, projection)
        })?;
        Ok(Network::new(parts.runtime, graph, Layout::Packed(operators)))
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

fn observe(seen: &mut Observed, row: &[f32], row_count: usize) {
    seen.min.iter_mut().zip(row).for_each(|(min, value)| *min = min.min(*value));
    seen.max.iter_mut().zip(row).for_each(|(max, value)| *max = max.max(*value));
    add_scaled(&mut seen.mean, (row_count as f32).recip(), row);
}
