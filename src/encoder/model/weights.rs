//! The weights of a transformer layer, read as floats or as integers, however they are stored.

use std::borrow::Cow;

use fsner_kernels::{IntMatrix, Linear, Norm};
use safetensors::Dtype;

use super::config::Config;
use super::names;
use super::quantise::{IntLinear, QuantParams};
use super::tensors::Tensors;
use crate::Result;

/// The four matrix products of a layer, in the order they run. Query, key and value are one product.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Projection {
    Qkv,
    AttnOut,
    FfnUp,
    FfnDown,
}

pub(crate) const PROJECTIONS: [Projection; 4] =
    [Projection::Qkv, Projection::AttnOut, Projection::FfnUp, Projection::FfnDown];

#[derive(Clone, Copy)]
pub(crate) struct Weights<'a> {
    pub config: &'a Config,
    pub tensors: &'a Tensors,
}

impl Weights<'_> {
    /// Whether the matrices are stored as integers, with their calibration.
    pub fn are_compact(&self) -> bool {
        self.tensors.has(&format!("{}.input_step", self.names(0, Projection::Qkv)[0]))
    }

    /// The stored matrices that a projection joins. Layers count from 0.
    pub fn names(&self, layer: usize, projection: Projection) -> Vec<String> {
        let parts: &[&str] = match (self.config.model_type == "distilbert", projection) {
            (false, Projection::Qkv) => &names::QKV,
            (false, Projection::AttnOut) => &[names::ATTN_OUT],
            (false, Projection::FfnUp) => &[names::FFN_UP],
            (false, Projection::FfnDown) => &[names::FFN_DOWN],
            (true, Projection::Qkv) => &["attention.q_lin", "attention.k_lin", "attention.v_lin"],
            (true, Projection::AttnOut) => &["attention.out_lin"],
            (true, Projection::FfnUp) => &["ffn.lin1"],
            (true, Projection::FfnDown) => &["ffn.lin2"],
        };
        parts.iter().map(|part| self.in_layer(layer, part)).collect()
    }

    fn in_layer(&self, layer: usize, part: &str) -> String {
        match &*self.config.model_type {
            "distilbert" => format!("transformer.layer.{layer}.{part}"),
            _ => names::in_layer(layer, part),
        }
    }

    /// `[outputs, inputs]` of each stored matrix of a projection.
    pub fn shape(&self, projection: Projection) -> [usize; 2] {
        let Config { hidden_size, intermediate_size, .. } = *self.config;
        match projection {
            Projection::Qkv | Projection::AttnOut => [hidden_size, hidden_size],
            Projection::FfnUp => [intermediate_size, hidden_size],
            Projection::FfnDown => [hidden_size, intermediate_size],
        }
    }

    pub fn linear(&self, layer: usize, projection: Projection) -> Result<Linear> {
        if self.are_compact() {
            return Ok(self.int_linear(layer, projection)?.to_floats());
        }
        self.float_linear(layer, projection)
    }

    /// A projection whose matrices are stored as floats.
    pub fn float_linear(&self, layer: usize, projection: Projection) -> Result<Linear> {
        let (shape, mut linear) = (self.shape(projection), Linear::default());
        for name in self.names(layer, projection) {
            linear.weight.extend(self.tensors.floats(&format!("{name}.weight"), &shape)?);
            linear.bias.extend(self.tensors.floats(&format!("{name}.bias"), &shape[..1])?);
        }
        Ok(linear)
    }

    /// The grid of a projection's input, in a compact file.
    pub fn grid(&self, layer: usize, projection: Projection) -> Result<QuantParams> {
        let (shape, names) = (self.shape(projection), self.names(layer, projection));
        let input = |part: &str| self.tensors.floats(&format!("{}.input_{part}", names[0]), &shape[1..]);
        Ok(QuantParams { low: input("low")?, step: input("step")? })
    }

    /// A projection of a compact file.
    pub fn int_linear(&self, layer: usize, projection: Projection) -> Result<IntLinear> {
        let (shape, names, grid) =
            (self.shape(projection), self.names(layer, projection), self.grid(layer, projection)?);
        let (mut parts, mut scale, mut bias) = (Vec::new(), Vec::new(), Vec::new());
        for name in &names {
            let weight = self.tensors.raw(&format!("{name}.weight"), &shape)?;
            if weight.dtype != Dtype::I8 {
                crate::error::fail!(Encoder, "model.safetensors: {name}.weight has scales, but is not of type I8");
            }
            parts.push(match weight.bytes {
                Cow::Borrowed(bytes) => Cow::Borrowed(bytemuck::cast_slice(bytes)),
                Cow::Owned(bytes) => Cow::Owned(bytemuck::cast_vec(bytes)),
            });
            scale.extend(self.tensors.floats(&format!("{name}.weight_scale"), &shape[..1])?);
            bias.extend(self.tensors.floats(&format!("{name}.bias"), &shape[..1])?);
        }
        Ok(IntLinear { weight: IntMatrix::new(parts, shape[1]), scale, bias, grid })
    }

    /// The normalisation that follows `AttnOut` or `FfnDown`.
    pub fn norm_after(&self, layer: usize, projection: Projection) -> Result<Norm> {
        let part = match (self.config.model_type == "distilbert", projection == Projection::AttnOut) {
            (false, true) => names::ATTN_NORM,
            (false, false) => names::FFN_NORM,
            (true, true) => "sa_layer_norm",
            (true, false) => "output_layer_norm",
        };
        self.norm(&self.in_layer(layer, part))
    }

    pub fn norm(&self, name: &str) -> Result<Norm> {
        let part = |part: &str| self.tensors.floats(&format!("{name}.{part}"), &[self.config.hidden_size]);
        Ok(Norm { gain: part("weight")?, bias: part("bias")?, epsilon: self.config.epsilon })
    }
}
