//! Which tensors make up a transformer layer? Reads them as floats or as integers, however they are stored.

use safetensors::Dtype;

use super::config::Config;
use super::names;
use super::quantise::{Grid, IntLinear};
use super::tensors::Tensors;
use crate::Result;

/// The four matrix products of a layer, in the order they run. Query, key and value are one product.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Site {
    Attend,
    Mix,
    Expand,
    Contract,
}

pub(crate) const SITES: [Site; 4] = [Site::Attend, Site::Mix, Site::Expand, Site::Contract];

/// `y = weight x + bias`, with `weight` as `[outputs, inputs]`.
#[derive(Default)]
pub(crate) struct Linear {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

/// A layer normalisation.
#[derive(Clone)]
pub(crate) struct Norm {
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
    pub epsilon: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct Weights<'a> {
    pub config: &'a Config,
    pub tensors: &'a Tensors,
}

impl Weights<'_> {
    /// Whether the matrices are stored as integers, with their calibration.
    pub fn are_compact(&self) -> bool {
        self.tensors.has(&format!("{}.input_step", self.names(0, Site::Attend)[0]))
    }

    /// The stored matrices that a site joins. Layers count from 0.
    pub fn names(&self, layer: usize, site: Site) -> Vec<String> {
        let parts: &[&str] = match (self.config.model_type == "distilbert", site) {
            (false, Site::Attend) => &names::QKV,
            (false, Site::Mix) => &[names::ATTN_OUT],
            (false, Site::Expand) => &[names::FFN_UP],
            (false, Site::Contract) => &[names::FFN_DOWN],
            (true, Site::Attend) => &["attention.q_lin", "attention.k_lin", "attention.v_lin"],
            (true, Site::Mix) => &["attention.out_lin"],
            (true, Site::Expand) => &["ffn.lin1"],
            (true, Site::Contract) => &["ffn.lin2"],
        };
        parts.iter().map(|part| self.in_layer(layer, part)).collect()
    }

    fn in_layer(&self, layer: usize, part: &str) -> String {
        match &*self.config.model_type {
            "distilbert" => format!("transformer.layer.{layer}.{part}"),
            _ => names::in_layer(layer, part),
        }
    }

    /// `[outputs, inputs]` of each stored matrix of a site.
    pub fn shape(&self, site: Site) -> [usize; 2] {
        let Config { width, inner_width, .. } = *self.config;
        match site {
            Site::Attend | Site::Mix => [width, width],
            Site::Expand => [inner_width, width],
            Site::Contract => [width, inner_width],
        }
    }

    pub fn linear(&self, layer: usize, site: Site) -> Result<Linear> {
        if self.are_compact() {
            return Ok(self.int_linear(layer, site)?.to_floats());
        }
        let (shape, mut linear) = (self.shape(site), Linear::default());
        for name in self.names(layer, site) {
            linear.weight.extend(self.tensors.floats(&format!("{name}.weight"), &shape)?);
            linear.bias.extend(self.tensors.floats(&format!("{name}.bias"), &shape[..1])?);
        }
        Ok(linear)
    }

    /// A site of a compact file.
    pub fn int_linear(&self, layer: usize, site: Site) -> Result<IntLinear> {
        let (shape, names) = (self.shape(site), self.names(layer, site));
        let input = |part: &str| self.tensors.floats(&format!("{}.input_{part}", names[0]), &shape[1..]);
        let grid = Grid { low: input("low")?, step: input("step")? };
        let mut linear = IntLinear { weight: Vec::new(), scale: Vec::new(), bias: Vec::new(), grid };
        for name in &names {
            let weight = self.tensors.raw(&format!("{name}.weight"), &shape)?;
            if weight.dtype != Dtype::I8 {
                crate::error::fail!(Encoder, "model.safetensors: {name}.weight has scales, but is not of type I8");
            }
            linear.weight.extend_from_slice(bytemuck::cast_slice(&weight.bytes));
            linear.scale.extend(self.tensors.floats(&format!("{name}.weight_scale"), &shape[..1])?);
            linear.bias.extend(self.tensors.floats(&format!("{name}.bias"), &shape[..1])?);
        }
        Ok(linear)
    }

    /// The normalisation that follows `Mix` or `Contract`.
    pub fn norm_after(&self, layer: usize, site: Site) -> Result<Norm> {
        let part = match (self.config.model_type == "distilbert", site == Site::Mix) {
            (false, true) => names::ATTN_NORM,
            (false, false) => names::FFN_NORM,
            (true, true) => "sa_layer_norm",
            (true, false) => "output_layer_norm",
        };
        self.norm(&self.in_layer(layer, part))
    }

    pub fn norm(&self, name: &str) -> Result<Norm> {
        let part = |part: &str| self.tensors.floats(&format!("{name}.{part}"), &[self.config.width]);
        Ok(Norm { gain: part("weight")?, bias: part("bias")?, epsilon: self.config.epsilon })
    }
}

/// `[rows, columns]` to `[columns, rows]`, in tiles that stay in the cache.
pub(crate) fn transpose<T: Copy + Default>(values: &[T], rows: usize) -> Vec<T> {
    let columns = values.len() / rows;
    let mut out = vec![T::default(); values.len()];
    for (band, values) in values.chunks(32 * columns).enumerate() {
        for (column, out) in out.chunks_exact_mut(rows).enumerate() {
            let values = values[column..].iter().step_by(columns);
            out[32 * band..].iter_mut().zip(values).for_each(|(out, &value)| *out = value);
        }
    }
    out
}
