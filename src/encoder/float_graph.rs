//! What is the encoder in standard operators? This graph serves fp32 on a CPU, and calibration.
//!
//! It takes `embedded` as `[rows, length, width]` and an additive `mask` as `[rows, 1, 1, length]`.

use ort::value::TensorElementType::Float32;

use super::onnx::{Attribute, Builder, Graph, Size};
use super::weights::{Linear, Norm, Site, Weights, transpose};
use crate::Result;

/// What the mask adds to the score of padding: enough for a weight of exactly 0.
pub(super) const MASKED: f32 = -10_000.0;

struct Writer<'a> {
    graph: Builder,
    weights: Weights<'a>,
    /// The input of each product, in the order of layers and sites.
    site_inputs: Vec<(String, usize)>,
}

/// The graph whose first output is the mean of `layers`. With `observe`, each product's input is an output too.
pub(super) fn write(weights: Weights<'_>, layers: &[usize], observe: bool) -> Result<Graph> {
    let sizes = |width: usize| -> [Size; 3] { ["rows".into(), "length".into(), width.into()] };
    let mut writer = Writer { graph: Builder::default(), weights, site_inputs: Vec::new() };
    let embedded = writer.graph.input("embedded", Float32, &sizes(weights.config.width));
    let mask = writer.graph.input("mask", Float32, &["rows".into(), 1.into(), 1.into(), "length".into()]);
    let mut states = vec![writer.graph.apply("Identity", &[&embedded])];
    let depth = if observe { weights.config.depth } else { layers.iter().copied().max().unwrap_or(0) };
    for layer in 0..depth {
        states.push(writer.layer(layer, &states[layer], &mask)?);
    }
    let Writer { mut graph, site_inputs, .. } = writer;
    let mean = graph.apply("Mean", &layers.iter().map(|&layer| states[layer].as_str()).collect::<Vec<_>>());
    graph.output(&mean, Float32, &sizes(weights.config.width));
    if observe {
        site_inputs.iter().for_each(|(value, width)| graph.output(value, Float32, &sizes(*width)));
    }
    Ok(graph.finish())
}

impl Writer<'_> {
    fn layer(&mut self, layer: usize, input: &str, mask: &str) -> Result<String> {
        let context = self.attention(layer, input, mask)?;
        let mixed = self.site(layer, Site::Mix, &context)?;
        let middle = self.add_and_norm(&mixed, input, self.weights.norm_after(layer, Site::Mix)?);
        let expanded = self.site(layer, Site::Expand, &middle)?;
        let activated = self.gelu(&expanded);
        let contracted = self.site(layer, Site::Contract, &activated)?;
        Ok(self.add_and_norm(&contracted, &middle, self.weights.norm_after(layer, Site::Contract)?))
    }

    fn attention(&mut self, layer: usize, input: &str, mask: &str) -> Result<String> {
        let (width, heads) = (self.weights.config.width, self.weights.config.heads);
        let mut linear = self.weights.linear(layer, Site::Attend)?;
        // Scaling the queries rather than the scores keeps the scores small from the start.
        let scale = ((width / heads) as f32).sqrt().recip();
        linear.weight[..width * width].iter_mut().chain(&mut linear.bias[..width]).for_each(|value| *value *= scale);
        let joined = self.product(input, &linear)?;

        let graph = &mut self.graph;
        let parts: [String; 3] = graph.node("Split", &[&joined], vec![Attribute::int("axis", 2)]);
        let by_head = graph.constant(&[4], &[0, 0, heads as i64, (width / heads) as i64]);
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
        let whole = graph.constant(&[3], &[0, 0, width as i64]);
        Ok(graph.apply("Reshape", &[&context, &whole]))
    }

    fn site(&mut self, layer: usize, site: Site, input: &str) -> Result<String> {
        self.product(input, &self.weights.linear(layer, site)?)
    }

    fn product(&mut self, input: &str, linear: &Linear) -> Result<String> {
        let (outputs, inputs) = (linear.bias.len(), linear.weight.len() / linear.bias.len());
        self.site_inputs.push((input.into(), inputs));
        let weight = self.graph.shared([inputs, outputs], transpose(&linear.weight, outputs))?;
        let bias = self.graph.constant(&[outputs], &linear.bias);
        let product = self.graph.apply("MatMul", &[input, &weight]);
        Ok(self.graph.apply("Add", &[&product, &bias]))
    }

    /// `x * (1 + erf(x / sqrt 2)) / 2`, in the order that runtimes recognise and fuse.
    fn gelu(&mut self, x: &str) -> String {
        let [root, one, half] = [std::f32::consts::SQRT_2, 1.0, 0.5].map(|value| self.graph.constant(&[], &[value]));
        let scaled = self.graph.apply("Div", &[x, &root]);
        let erf = self.graph.apply("Erf", &[&scaled]);
        let gate = self.graph.apply("Add", &[&erf, &one]);
        let gated = self.graph.apply("Mul", &[x, &gate]);
        self.graph.apply("Mul", &[&gated, &half])
    }

    fn add_and_norm(&mut self, change: &str, state: &str, norm: Norm) -> String {
        let sum = self.graph.apply("Add", &[change, state]);
        let [gain, bias] = [&norm.gain, &norm.bias].map(|values| self.graph.constant(&[values.len()], values));
        self.graph.apply_with("LayerNormalization", &[&sum, &gain, &bias], Attribute::float("epsilon", norm.epsilon))
    }
}
