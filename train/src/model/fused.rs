//! How does a whole layer become one candle operation, with its gradient written out?
//!
//! Each operation here equals its namesake in `layer`, which a test checks for values and gradients.

use std::sync::OnceLock;

use candle_core::{Context, CpuStorage, CustomOp2, Layout, Result, Shape, Tensor};

use super::layer::Config;
use crate::kernels::attention::Attention;
use crate::kernels::matmul::{Matrix, Precision, add_product};
use crate::kernels::rows::{Normed, add, add_rows, gelu, layer_norm, multiply};
use crate::kernels::{floats, with_floats};

type Gradients = (Option<Tensor>, Option<Tensor>);

/// One layer over packed sentences: `input` and the result are [subwords, hidden].
pub fn forward(
    input: &Tensor,
    weights: &Tensor,
    config: &Config,
    lengths: &[usize],
    precision: Precision,
) -> Result<Tensor> {
    input.apply_op2(weights, Layer { config: *config, lengths: lengths.to_vec(), precision, kept: OnceLock::new() })
}

/// Layer norm of each row of `input`.
pub fn norm(input: &Tensor, affine: &Tensor, epsilon: f32) -> Result<Tensor> {
    input.apply_op2(affine, Norm { epsilon, kept: OnceLock::new() })
}

struct Layer {
    config: Config,
    lengths: Vec<usize>,
    precision: Precision,
    kept: OnceLock<Activations>,
}

/// What the forward pass keeps for the backward one. Each has a row per subword.
struct Activations {
    projected: Vec<f32>,
    shares: Vec<f32>,
    attended: Vec<f32>,
    first_norm: Normed,
    middle: Vec<f32>,
    wide: Vec<f32>,
    slopes: Vec<f32>,
    second_norm: Normed,
}

impl Layer {
    fn attention(&self) -> Attention<'_> {
        Attention { lengths: &self.lengths, hidden: self.config.hidden, heads: self.config.heads }
    }

    fn parts<'a>(&self, mut weights: &'a [f32]) -> [&'a [f32]; 6] {
        self.config.layer_parts().map(|len| weights.split_off(..len).expect("the loader joined every part"))
    }

    /// `input`, in rows of `inputs` numbers, through the linear map `flat`.
    fn linear(&self, input: &[f32], inputs: usize, flat: &[f32]) -> Vec<f32> {
        let (weights, biases) = flat.split_at(flat.len() / (inputs + 1) * inputs);
        let mut output = biases.repeat(input.len() / inputs);
        let (input, weights) = (Matrix::new(input, inputs), Matrix::new(weights, inputs));
        add_product(&mut output, biases.len(), input, weights.t(), self.precision);
        output
    }

    /// Adds a linear map's gradients to `of_input` and `of_flat`.
    fn linear_backward(
        &self,
        input: &[f32],
        flat: &[f32],
        of_output: &[f32],
        of_input: &mut [f32],
        of_flat: &mut [f32],
    ) {
        let subwords: usize = self.lengths.iter().sum();
        let (inputs, outputs) = (input.len() / subwords, of_output.len() / subwords);
        let (of_weights, of_biases) = of_flat.split_at_mut(outputs * inputs);
        add_rows(of_biases, of_output);
        let of_output = Matrix::new(of_output, outputs);
        add_product(of_weights, inputs, of_output.t(), Matrix::new(input, inputs), self.precision);
        add_product(of_input, inputs, of_output, Matrix::new(&flat[..outputs * inputs], inputs), self.precision);
    }

    fn forward(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, Activations) {
        let Config { hidden, inner, epsilon, .. } = self.config;
        let [project, mix, first_affine, widen, narrow, second_affine] = self.parts(weights);
        let projected = self.linear(input, hidden, project);
        let (attended, shares) = self.attention().forward(&projected);
        let mut mixed = self.linear(&attended, hidden, mix);
        add(&mut mixed, input);
        let (middle, first_norm) = layer_norm(mixed, first_affine, epsilon);
        let mut wide = self.linear(&middle, hidden, widen);
        let slopes = gelu(&mut wide);
        let mut narrowed = self.linear(&wide, inner, narrow);
        add(&mut narrowed, &middle);
        let (output, second_norm) = layer_norm(narrowed, second_affine, epsilon);
        (output, Activations { projected, shares, attended, first_norm, middle, wide, slopes, second_norm })
    }

    /// The gradients of the input and of the weights.
    fn backward(&self, input: &[f32], weights: &[f32], kept: &Activations, mut of_output: Vec<f32>) -> [Vec<f32>; 2] {
        let [project, mix, first_affine, widen, narrow, second_affine] = self.parts(weights);
        let mut of_weights = vec![0.0; weights.len()];
        let mut rest = of_weights.as_mut_slice();
        let [of_project, of_mix, of_first_affine, of_widen, of_narrow, of_second_affine] =
            self.config.layer_parts().map(|len| rest.split_off_mut(..len).expect("as long as the weights"));

        // One buffer follows the residual path down, and each branch adds its share to it.
        let residual = of_output.as_mut_slice();
        kept.second_norm.backward(residual, second_affine, of_second_affine);
        let mut of_wide = vec![0.0; kept.wide.len()];
        self.linear_backward(&kept.wide, narrow, residual, &mut of_wide, of_narrow);
        multiply(&mut of_wide, &kept.slopes);
        self.linear_backward(&kept.middle, widen, &of_wide, residual, of_widen);

        kept.first_norm.backward(residual, first_affine, of_first_affine);
        let mut of_attended = vec![0.0; input.len()];
        self.linear_backward(&kept.attended, mix, residual, &mut of_attended, of_mix);
        let of_projected = self.attention().backward(&kept.projected, &kept.shares, &of_attended);
        self.linear_backward(input, project, &of_projected, residual, of_project);
        [of_output, of_weights]
    }
}

impl CustomOp2 for Layer {
    fn name(&self) -> &'static str {
        "bert-layer"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        at: &Layout,
        weights: &CpuStorage,
        of: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (output, kept) = self.forward(floats(input, at)?, floats(weights, of)?);
        self.kept.get_or_init(|| kept);
        Ok((CpuStorage::F32(output), at.shape().clone()))
    }

    fn bwd(&self, input: &Tensor, weights: &Tensor, _: &Tensor, of_output: &Tensor) -> Result<Gradients> {
        let kept = self.kept.get().context("a backward pass came before its forward pass")?;
        let of_output = with_floats(of_output, <[f32]>::to_vec)?;
        let gradients = with_floats(input, |input| {
            with_floats(weights, |weights| self.backward(input, weights, kept, of_output))
        })??;
        shaped(gradients, input, weights)
    }
}

struct Norm {
    epsilon: f32,
    kept: OnceLock<Normed>,
}

impl CustomOp2 for Norm {
    fn name(&self) -> &'static str {
        "layer-norm"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        at: &Layout,
        affine: &CpuStorage,
        of: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (output, kept) = layer_norm(floats(input, at)?.to_vec(), floats(affine, of)?, self.epsilon);
        self.kept.get_or_init(|| kept);
        Ok((CpuStorage::F32(output), at.shape().clone()))
    }

    fn bwd(&self, input: &Tensor, affine: &Tensor, _: &Tensor, of_output: &Tensor) -> Result<Gradients> {
        let kept = self.kept.get().context("a backward pass came before its forward pass")?;
        let (mut of_input, mut of_affine) = (with_floats(of_output, <[f32]>::to_vec)?, vec![0.0; affine.elem_count()]);
        with_floats(affine, |affine| kept.backward(&mut of_input, affine, &mut of_affine))?;
        shaped([of_input, of_affine], input, affine)
    }
}

fn shaped([of_first, of_second]: [Vec<f32>; 2], first: &Tensor, second: &Tensor) -> Result<Gradients> {
    let like = |gradient, tensor: &Tensor| Tensor::from_vec(gradient, tensor.shape(), tensor.device());
    Ok((Some(like(of_first, first)?), Some(like(of_second, second)?)))
}
