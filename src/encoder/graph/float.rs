//! The transformer in standard ONNX operators. This graph serves GPUs, and fp32 on a CPU.
//!
//! It takes `embedded` as `[rows, length, hidden_size]` and an additive `mask` as `[rows, 1, 1, length]`. In fp16, the
//! sums between layers and their normalisation stay fp32: that is where a transformer's outliers would overflow.

use fsner_kernels::{Linear, Norm};
use ort::value::TensorElementType::{self, Float16, Float32};

use super::builder::{Builder, Graph};
use super::proto::{Attribute, Size, element_code};
use crate::Result;
use crate::encoder::input::windows::Batch;
use crate::encoder::model::embeddings::Embeddings;
use crate::encoder::model::weights::{Projection, Weights};

/// What the mask adds to the score of padding: enough for a weight of exactly 0, and well within fp16's range.
pub(super) const MASKED: f32 = -10_000.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// fp32, with the weights outside the graph, where sessions share them.
    Shared,
    /// With the weights inside the graph, as TensorRT needs them.
    Whole { half: bool },
}

struct Writer<'a> {
    graph: Builder,
    weights: Weights<'a>,
    form: Form,
}

fn sizes(hidden_size: usize) -> [Size; 3] {
    ["rows".into(), "length".into(), hidden_size.into()]
}

/// The graph whose output is the mean of `layers`.
pub(crate) fn write(weights: Weights<'_>, layers: &[usize]) -> Result<Graph> {
    let mut writer = Writer { graph: Builder::default(), weights, form: Form::Shared };
    let embedded = writer.graph.input("embedded", Float32, &sizes(weights.config.hidden_size));
    let mask = writer.graph.input("mask", Float32, &["rows".into(), 1.into(), 1.into(), "length".into()]);
    let embedded = writer.graph.apply("Identity", &[&embedded]);
    let mean = writer.mean_of(layers, &embedded, &mask)?;
    writer.graph.output(&mean, Float32, &sizes(weights.config.hidden_size));
    Ok(writer.graph.finish())
}

/// Adds the same to a graph that has its own `embedded` and `mask`, and names the mean.
pub(super) fn append(
    graph: Builder,
    weights: Weights<'_>,
    layers: &[usize],
    form: Form,
    embedded: &str,
    mask: &str,
) -> Result<(Builder, String)> {
    let mut writer = Writer { graph, weights, form };
    let mean = writer.mean_of(layers, embedded, mask)?;
    Ok((writer.graph, mean))
}

pub(super) fn add_and_norm(graph: &mut Builder, change: &str, state: &str, norm: &Norm) -> String {
    let sum = graph.apply("Add", &[change, state]);
    let [gain, bias] = [&norm.gain, &norm.bias].map(|values| graph.constant(&[values.len()], values));
    graph.apply_with("LayerNormalization", &[&sum, &gain, &bias], Attribute::float("epsilon", norm.epsilon))
}

/// Writes the graph's inputs for `windows`, a row each. Rows beyond them keep what they held, and are never read back.
pub(crate) fn pad(
    embeddings: &Embeddings,
    batch: &Batch,
    windows: &[usize],
    length: usize,
    embedded: &mut [f32],
    mask: &mut [f32],
) {
    let rows = embedded.chunks_exact_mut(length * embeddings.hidden_size()).zip(mask.chunks_exact_mut(length));
    for (subwords, (row, mask)) in windows.iter().map(|&window| batch.window(window)).zip(rows) {
        mask[..subwords.len()].fill(0.0);
        mask[subwords.len()..].fill(MASKED);
        row[subwords.len() * embeddings.hidden_size()..].fill(0.0);
        embeddings.embed(&batch.ids[subwords.clone()], &batch.cases[subwords], row);
    }
}

impl Writer<'_> {
    fn mean_of(&mut self, layers: &[usize], embedded: &str, mask: &str) -> Result<String> {
        let (mask, mut states) = (self.cast(mask, Float16), vec![embedded.to_owned()]);
        let last = layers.iter().copied().max().unwrap_or(0);
        for layer in 0..last {
            states.push(self.layer(layer, &states[layer], &mask)?);
        }
        // The CUDA provider has no Mean.
        let chosen = layers.iter().map(|&layer| states[layer].clone());
        let sum = chosen.reduce(|sum, state| self.graph.apply("Add", &[&sum, &state])).unwrap_or(embedded.into());
        let share = self.graph.constant(&[], &[(layers.len() as f32).recip()]);
        Ok(self.graph.apply("Mul", &[&sum, &share]))
    }

    fn layer(&mut self, layer: usize, input: &str, mask: &str) -> Result<String> {
        let narrow = self.cast(input, Float16);
        let context = self.attention(layer, &narrow, mask)?;
        let mixed = self.projection(layer, Projection::AttnOut, &context)?;
        let middle = self.add_and_norm(&mixed, input, self.weights.norm_after(layer, Projection::AttnOut)?);
        let narrow = self.cast(&middle, Float16);
        let expanded = self.projection(layer, Projection::FfnUp, &narrow)?;
        let activated = self.gelu(&expanded);
        let contracted = self.projection(layer, Projection::FfnDown, &activated)?;
        Ok(self.add_and_norm(&contracted, &middle, self.weights.norm_after(layer, Projection::FfnDown)?))
    }

    fn attention(&mut self, layer: usize, input: &str, mask: &str) -> Result<String> {
        let (hidden_size, heads) = (self.weights.config.hidden_size, self.weights.config.heads);
        let mut linear = self.weights.linear(layer, Projection::Qkv)?;
        // Scaling the queries rather than the scores keeps the scores small from the start.
        let scale = ((hidden_size / heads) as f32).sqrt().recip();
        linear.weight[..hidden_size * hidden_size]
            .iter_mut()
            .chain(&mut linear.bias[..hidden_size])
            .for_each(|value| *value *= scale);
        let joined = self.product(input, &linear)?;

        let graph = &mut self.graph;
        let parts: [String; 3] = graph.node("Split", &[&joined], vec![Attribute::int("axis", 2)]);
        let by_head = graph.constant(&[4], &[0, 0, heads as i64, (hidden_size / heads) as i64]);
        let orders = [[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]];
        let [queries, keys, values] = std::array::from_fn(|part| {
            let split = graph.apply("Reshape", &[&parts[part], &by_head]);
            graph.apply_with("Transpose", &[&split], Attribute::ints("perm", &orders[part]))
        });
        let scores = graph.apply("MatMul", &[&queries, &keys]);
        let scores = graph.apply("Add", &[&scores, mask]);
        let shares = graph.apply_with("Softmax", &[&scores], Attribute::int("axis", -1));
        let context = graph.apply("MatMul", &[&shares, &values]);
        let context = graph.apply_with("Transpose", &[&context], Attribute::ints("perm", &orders[0]));
        let whole = graph.constant(&[3], &[0, 0, hidden_size as i64]);
        Ok(graph.apply("Reshape", &[&context, &whole]))
    }

    /// A constant of the products' precision.
    fn constant(&mut self, shape: &[usize], values: &[f32]) -> String {
        match self.form {
            Form::Whole { half: true } => self.graph.half_constant(shape, values),
            _ => self.graph.constant(shape, values),
        }
    }

    /// A change of precision, in a graph that has two.
    fn cast(&mut self, value: &str, to: TensorElementType) -> String {
        match self.form {
            Form::Whole { half: true } => {
                self.graph.apply_with("Cast", &[value], Attribute::int("to", element_code(to).into()))
            }
            _ => value.into(),
        }
    }

    fn projection(&mut self, layer: usize, projection: Projection, input: &str) -> Result<String> {
        self.product(input, &self.weights.linear(layer, projection)?)
    }

    fn product(&mut self, input: &str, linear: &Linear) -> Result<String> {
        let (outputs, inputs) = (linear.bias.len(), linear.weight.len() / linear.bias.len());
        let weight = match (self.form, transpose(&linear.weight, outputs)) {
            (Form::Whole { .. }, weight) => self.constant(&[inputs, outputs], &weight),
            (_, weight) => self.graph.shared([inputs, outputs], weight)?,
        };
        let bias = self.constant(&[outputs], &linear.bias);
        let product = self.graph.apply("MatMul", &[input, &weight]);
        Ok(self.graph.apply("Add", &[&product, &bias]))
    }

    /// `x * (1 + erf(x / sqrt 2)) / 2`, in the order that runtimes recognise and fuse.
    fn gelu(&mut self, x: &str) -> String {
        let [root, one, half] = [std::f32::consts::SQRT_2, 1.0, 0.5].map(|value| self.constant(&[], &[value]));
        let scaled = self.graph.apply("Div", &[x, &root]);
        let erf = self.graph.apply("Erf", &[&scaled]);
        let gate = self.graph.apply("Add", &[&erf, &one]);
        // Halving first keeps the largest values in range.
        let halved = self.graph.apply("Mul", &[x, &half]);
        self.graph.apply("Mul", &[&halved, &gate])
    }

    fn add_and_norm(&mut self, change: &str, state: &str, norm: Norm) -> String {
        let change = self.cast(change, Float32);
        add_and_norm(&mut self.graph, &change, state, &norm)
    }
}

/// `[rows, columns]` to `[columns, rows]`, in tiles that stay in the cache.
fn transpose(values: &[f32], rows: usize) -> Vec<f32> {
    let columns = values.len() / rows;
    let mut out = vec![0.0; values.len()];
    for (band, values) in values.chunks(32 * columns).enumerate() {
        for (column, out) in out.chunks_exact_mut(rows).enumerate() {
            let values = values[column..].iter().step_by(columns);
            out[32 * band..].iter_mut().zip(values).for_each(|(out, &value)| *out = value);
        }
    }
    out
}
