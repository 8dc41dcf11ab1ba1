//! What an encoder brings for the learner besides its vectors: starting points, and the calibration of scores.

use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Default)]
pub(crate) struct Priors {
    pub margin: Option<MarginInit>,
    pub names: Option<NameHeadReader>,
    pub calibration: Option<ScoreCalibration>,
}

/// Only learning needs the name head, so a host that just tags never holds it in floats.
pub(crate) type NameHeadReader = Box<dyn Fn() -> Result<NameHead> + Send + Sync>;

/// A meta-trained projection to start from.
pub(crate) struct MarginInit {
    /// `[projected, hidden_size]`.
    pub weight: Vec<f32>,
    pub radius: f32,
}

/// The head that scores a token against the vector of a label's name.
#[derive(Clone)]
pub struct NameHead {
    /// `[hidden_size]`: subtracted from a token's vector.
    pub centre: Vec<f32>,
    /// `[hidden_size]`: subtracted from a name's.
    pub name_centre: Vec<f32>,
    /// `[hidden_size, hidden_size]`: from a name's vector to the tokens that it stands for.
    pub projection: Vec<f32>,
    /// `[3 * hidden_size + 1, 3]`: O, B and I from a token, the one before it, the one after it, and a constant.
    pub boundary: Vec<f32>,
}

/// Turns the name head's cosines into logits.
pub const NAME_SCALE: f32 = 20.0;

/// Platt scaling: the slope and shift that turn a span's log-odds into those of its being right.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScoreCalibration {
    /// For a table that is learnt from examples.
    pub examples: [f64; 2],
    /// For one that has only its labels' names.
    pub names: Option<[f64; 2]>,
}
