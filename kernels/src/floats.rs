//! The same layers in floats, one at a time, for calibration to watch.

use fearless_simd::Level;

use crate::attention::attend;
use crate::fused::{Norm, Pass};
use crate::plane::{Columns, Plane, transpose_in, transpose_out};
use crate::simd::{add_scaled, multiply};

/// `y = weight x + bias`.
#[derive(Default)]
pub struct Linear {
    /// `[outputs, inputs]`.
    pub weight: Vec<f32>,
    /// One for each output.
    pub bias: Vec<f32>,
}

/// A batch on its way through a transformer.
pub struct FloatRun<'a> {
    pass: Pass,
    starts: &'a [i32],
    state: Plane<f32>,
}

impl<'a> FloatRun<'a> {
    /// `embedded` is `[subwords, width]`. `starts` says where each window begins, and where the last one ends.
    pub fn new(starts: &'a [i32], embedded: &[f32]) -> Self {
        let (level, columns, mut state) =
            (Level::new(), Columns::new(starts[starts.len() - 1] as usize), Plane::default());
        transpose_in(level, embedded, state.rows(embedded.len() / columns.len, columns.stride), columns);
        Self { pass: Pass { level, columns }, starts, state }
    }

    /// Runs a layer, given its products and normalisations in the order of a [`Layer`](crate::Layer)'s. `observe` gets each
    /// product's input, as a row of values for each channel.
    pub fn layer(
        &mut self,
        [qkv, attn_out, ffn_up, ffn_down]: &[Linear; 4],
        [attn_norm, ffn_norm]: &[Norm; 2],
        head_size: usize,
        mut observe: impl FnMut(Vec<&[f32]>),
    ) {
        let (pass, Columns { len, stride }, state) = (self.pass, self.pass.columns, &mut self.state[..]);
        let mut product = |linear: &Linear, input: &[f32]| {
            observe(input.chunks_exact(stride).map(|row| &row[..len]).collect());
            let mut out = vec![0.0; linear.bias.len() * stride];
            multiply(&linear.weight, input, stride, &mut out);
            out.chunks_exact_mut(stride)
                .zip(&linear.bias)
                .for_each(|(row, bias)| row.iter_mut().for_each(|x| *x += bias));
            out
        };
        let (mut joined, mut context, mut scores) = (product(qkv, state), vec![0.0; state.len()], Plane::default());
        joined[..state.len()].iter_mut().for_each(|query| *query /= (head_size as f32).sqrt());
        for (head, context) in context.chunks_exact_mut(head_size * stride).enumerate() {
            let parts = [0, 1, 2].map(|part| &joined[part * state.len() + head * context.len()..][..context.len()]);
            attend(pass, &parts.concat(), self.starts, &mut scores, context);
        }
        add_scaled(state, 1.0, &product(attn_out, &context));
        pass.normalise(state, attn_norm, None, &mut []);
        let mut units = product(ffn_up, state);
        pass.gelu_in_place(&mut units);
        add_scaled(state, 1.0, &product(ffn_down, &units));
        pass.normalise(state, ffn_norm, None, &mut []);
    }

    /// The last layer's output, as `[subwords, width]`.
    pub fn states(&self) -> Vec<f32> {
        let Pass { level, columns } = self.pass;
        let width = self.state.len() / columns.stride;
        let mut states = vec![0.0; width * columns.len];
        transpose_out(level, &self.state, columns.stride, &Vec::from_iter(0..columns.len), 1.0, &mut states, width);
        states
    }
}
