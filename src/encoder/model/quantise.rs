//! Static int8 quantisation, with a scale for each channel.
//!
//! Each input channel of a product has its own grid of 256 values, fixed by calibration, so a text's result cannot
//! depend on its batch mates. The grid's steps are folded into the weights before those are rounded.

use fsner_kernels::{IntMatrix, Linear};

use crate::util::simd::dot;

/// Room beyond the widest range that calibration saw.
const HEADROOM: f32 = 1.1;

/// What calibration saw of each input channel of a product.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Observed {
    #[serde(rename = "least")]
    pub min: Vec<f32>,
    #[serde(rename = "most")]
    pub max: Vec<f32>,
    pub mean: Vec<f32>,
}

/// The byte `q` in channel `c` stands for `low[c] + q * step[c]`.
#[derive(Clone)]
pub(crate) struct QuantParams {
    pub low: Vec<f32>,
    pub step: Vec<f32>,
}

impl QuantParams {
    /// The scale and the offset from a value to its place on the grid, plus the half that makes truncation round.
    pub fn maps(&self) -> Vec<[f32; 2]> {
        self.low.iter().zip(&self.step).map(|(low, step)| [step.recip(), 0.5 - low / step]).collect()
    }

    /// Transformers have a few channels of far wider range than the rest. One step for all would drown the narrow
    /// ones; a step to fit each would move the same trouble into the weights. The geometric mean shares it out, as in
    /// SmoothQuant (Xiao et al. 2023), and leaves narrow channels room for values that calibration never met.
    fn covering(seen: &Observed) -> Self {
        let ranges: Vec<f32> = seen.max.iter().zip(&seen.min).map(|(max, min)| max - min).collect();
        let widest = ranges.iter().copied().fold(1e-6, f32::max);
        let spans: Vec<f32> =
            ranges.iter().map(|range| (range.max(widest / 400.0) * widest).sqrt() * HEADROOM).collect();
        // Spare room goes to each side in proportion to how far the channel reaches from its mean: after GELU, up.
        let low = (0..ranges.len()).map(|c| {
            let below = if ranges[c] > 0.0 { (seen.mean[c] - seen.min[c]) / ranges[c] } else { 0.5 };
            seen.min[c] - (spans[c] - ranges[c]) * below
        });
        Self { low: low.collect(), step: spans.iter().map(|span| span / 255.0).collect() }
    }
}

/// A [`Linear`] whose weight `[o, c]` is `weight[o, c] * scale[o] / grid.step[c]`.
pub(crate) struct IntLinear {
    pub weight: IntMatrix,
    pub scale: Vec<f32>,
    pub bias: Vec<f32>,
    pub grid: QuantParams,
}

impl IntLinear {
    pub fn new(linear: &Linear, seen: &Observed) -> Self {
        Self::on_grid(linear, QuantParams::covering(seen), Some(&seen.mean))
    }

    /// Rounds `linear` for inputs on `grid`. Without their `mean`, the biases stay, and every processor gives the same.
    pub fn on_grid(linear: &Linear, grid: QuantParams, mean: Option<&[f32]>) -> Self {
        let (mut weight, mut scale, mut bias) = (Vec::with_capacity(linear.weight.len()), Vec::new(), Vec::new());
        let mut errors = vec![0.0; grid.step.len()];
        for (row, old_bias) in linear.weight.chunks_exact(grid.step.len()).zip(&linear.bias) {
            let folded = row.iter().zip(&grid.step).map(|(weight, step)| weight * step);
            let row_scale = folded.clone().fold(1e-20, |max, value| value.abs().max(max)) / f32::from(IntMatrix::LIMIT);
            for ((value, error), step) in folded.zip(&mut errors).zip(&grid.step) {
                let rounded = (value / row_scale + 0.5f32.copysign(value)) as i8;
                *error = (value - f32::from(rounded) * row_scale) / step;
                weight.push(rounded);
            }
            scale.push(row_scale);
            // What rounding adds to the mean input is taken back here.
            bias.push(mean.map_or(*old_bias, |mean| old_bias + dot(&errors, mean)));
        }
        Self { weight: IntMatrix::new(vec![weight.into()], grid.step.len()), scale, bias, grid }
    }

    fn rows(&self) -> impl Iterator<Item = (&[i8], f32)> {
        self.weight.each_row().zip(self.scale.iter().copied())
    }

    pub fn to_floats(&self) -> Linear {
        let rows = self.rows().flat_map(|(row, scale)| {
            row.iter().zip(&self.grid.step).map(move |(&weight, step)| f32::from(weight) * scale / step)
        });
        Linear { weight: rows.collect(), bias: self.bias.clone() }
    }

    /// The scale and the offset from each sum to its output. That is the bias, and the product with the grid's low ends.
    pub fn maps(&self) -> Vec<[f32; 2]> {
        let low = Vec::from_iter(self.grid.low.iter().zip(&self.grid.step).map(|(low, step)| low / step));
        let outputs = self.weight.times(&low).into_iter().zip(&self.scale).zip(&self.bias);
        outputs.map(|((low, &scale), bias)| [scale, bias + scale * low]).collect()
    }
}
