//! One BERT layer, and the layout of its weights.
//!
//! This is the definition, in candle's own operations, which run on any device. On the CPU, `fused` stands in for it.

use candle_core::{D, Device, Result, Tensor};
use fsner::internal::train::names::{ATTN_NORM, ATTN_OUT, FFN_DOWN, FFN_NORM, FFN_UP, QKV};
use serde::Deserialize;

/// Which of a layer's six parts its four matrix products are.
pub const PART_OF_PRODUCT: [usize; 4] = [0, 1, 3, 4];

/// The part of Hugging Face's `config.json` that shapes the model.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Config {
    #[serde(rename = "hidden_size")]
    pub hidden_size: usize,
    #[serde(rename = "intermediate_size")]
    pub intermediate_size: usize,
    #[serde(rename = "num_attention_heads")]
    pub heads: usize,
    #[serde(rename = "num_hidden_layers")]
    pub layers: usize,
    /// Those that a text can use: RoBERTa skips its first two.
    #[serde(rename = "max_position_embeddings")]
    pub positions: usize,
    #[serde(rename = "layer_norm_eps")]
    pub epsilon: f32,
}

impl Config {
    /// A layer's stored tensors, in the order in which they are joined into its one flat variable.
    pub fn layer_tensors(&self) -> Vec<(String, Vec<usize>)> {
        let Self { hidden_size, intermediate_size, .. } = *self;
        let weight = |part: &str, shape: &[usize]| (format!("{part}.weight"), shape.to_vec());
        let bias = |part: &str, len: usize| (format!("{part}.bias"), vec![len]);
        let others: [(&str, &[usize]); 5] = [
            (ATTN_OUT, &[hidden_size, hidden_size]),
            (ATTN_NORM, &[hidden_size]),
            (FFN_UP, &[intermediate_size, hidden_size]),
            (FFN_DOWN, &[hidden_size, intermediate_size]),
            (FFN_NORM, &[hidden_size]),
        ];
        let qkv = QKV
            .map(|part| weight(part, &[hidden_size, hidden_size]))
            .into_iter()
            .chain(QKV.map(|part| bias(part, hidden_size)));
        qkv.chain(others.into_iter().flat_map(|(part, shape)| [weight(part, shape), bias(part, shape[0])])).collect()
    }

    /// The lengths of that variable's six parts: projection to queries, keys and values; mixing of the heads; norm;
    /// widening; narrowing; norm. A linear part is its weights, then its biases; a norm is its gains, then its biases.
    pub fn layer_parts(&self) -> [usize; 6] {
        self.parts_with(|outputs, inputs| (inputs + 1) * outputs)
    }

    /// The same, given the length of a linear part.
    pub fn parts_with(&self, linear: impl Fn(usize, usize) -> usize) -> [usize; 6] {
        let [project, mix, widen, narrow] = self.products().map(|[outputs, inputs]| linear(outputs, inputs));
        [project, mix, 2 * self.hidden_size, widen, narrow, 2 * self.hidden_size]
    }

    /// `[outputs, inputs]` of each matrix product.
    pub fn products(&self) -> [[usize; 2]; 4] {
        let Self { hidden_size, intermediate_size, .. } = *self;
        [
            [3 * hidden_size, hidden_size],
            [hidden_size, hidden_size],
            [intermediate_size, hidden_size],
            [hidden_size, intermediate_size],
        ]
    }
}

/// A layer's flat variable, cut into its six parts.
pub fn parts_of(flat: &Tensor, lengths: [usize; 6]) -> Result<Vec<Tensor>> {
    (0..lengths.len()).map(|at| flat.narrow(0, lengths[..at].iter().sum(), lengths[at])).collect()
}

/// `input` [rows, inputs] through the linear map whose weights and biases are `flat`.
pub fn linear(input: &Tensor, flat: &Tensor) -> Result<Tensor> {
    let inputs = input.dim(1)?;
    let outputs = flat.elem_count() / (inputs + 1);
    let weights = flat.narrow(0, 0, outputs * inputs)?.reshape((outputs, inputs))?;
    input.matmul(&weights.t()?)?.broadcast_add(&flat.narrow(0, outputs * inputs, outputs)?)
}

/// Layer norm of each row of `input`.
pub fn norm(input: &Tensor, affine: &Tensor, epsilon: f32) -> Result<Tensor> {
    let width = input.dim(1)?;
    let centred = input.broadcast_sub(&input.mean_keepdim(1)?)?;
    let deviation = (centred.sqr()?.mean_keepdim(1)? + f64::from(epsilon))?.sqrt()?;
    let standard = centred.broadcast_div(&deviation)?;
    standard.broadcast_mul(&affine.narrow(0, 0, width)?)?.broadcast_add(&affine.narrow(0, width, width)?)
}

/// [subwords, subwords]: 0 where two subwords share a sentence, and far below any score elsewhere.
fn sentence_mask(lengths: &[usize], device: &Device) -> Result<Tensor> {
    let owners = (0u32..).zip(lengths).flat_map(|(sentence, &len)| std::iter::repeat_n(sentence, len));
    let owners = Tensor::from_iter(owners, device)?;
    owners.unsqueeze(0)?.broadcast_ne(&owners.unsqueeze(1)?)?.to_dtype(candle_core::DType::F32)? * -1e9
}

/// One layer over packed sentences: `input` and the result are [subwords, hidden].
pub fn forward(input: &Tensor, weights: &Tensor, config: &Config, lengths: &[usize]) -> Result<Tensor> {
    let parts = parts_of(weights, config.layer_parts())?;
    let (subwords, width) = (input.dim(0)?, config.hidden_size / config.heads);

    let projected = linear(input, &parts[0])?.reshape((subwords, 3, config.heads, width))?.permute((1, 2, 0, 3))?;
    let [queries, keys, values] = [0, 1, 2].map(|at| projected.get(at)?.contiguous());
    let scores = (queries?.matmul(&keys?.t()?)? / (width as f64).sqrt())?;
    let scores = scores.broadcast_add(&sentence_mask(lengths, input.device())?)?;
    let powers = scores.broadcast_sub(&scores.detach().max_keepdim(D::Minus1)?)?.exp()?;
    let shares = powers.broadcast_div(&powers.sum_keepdim(D::Minus1)?)?;
    let attended = shares.matmul(&values?)?.transpose(0, 1)?.reshape((subwords, config.hidden_size))?;

    let middle = norm(&(linear(&attended, &parts[1])? + input)?, &parts[2], config.epsilon)?;
    let wide = linear(&middle, &parts[3])?.gelu_erf()?;
    norm(&(linear(&wide, &parts[4])? + middle)?, &parts[5], config.epsilon)
}
