//! Encoders with random weights, and what they should give by the textbook, in plain double-precision loops.

use std::collections::BTreeMap;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

const WIDTH: usize = 64;
const HEADS: usize = 2;
const LAYERS: usize = 2;
/// The vocabulary after `[PAD]`, `[UNK]`, `[CLS]` and `[SEP]`.
const LETTERS: std::ops::RangeInclusive<char> = 'a'..='z';

pub struct Tiny {
    folder: tempfile::TempDir,
    kind: &'static str,
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

/// Query, key, value, mix, its norm, expand, contract, its norm.
fn parts(kind: &str, layer: usize) -> [String; 8] {
    let (stack, names) = match kind {
        "distilbert" => (
            "transformer",
            "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm ffn.lin1 ffn.lin2 \
             output_layer_norm",
        ),
        _ => (
            "encoder",
            "attention.self.query attention.self.key attention.self.value attention.output.dense \
             attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
        ),
    };
    let mut names = names.split(' ');
    std::array::from_fn(|_| format!("{stack}.layer.{layer}.{}", names.next().unwrap()))
}

pub fn folder(kind: &'static str, seed: u64) -> Tiny {
    let (mut random, mut tensors) = (fastrand::Rng::with_seed(seed), BTreeMap::new());
    let mut add = |name: String, shape: &[usize], mean: f32| {
        let values = (0..shape.iter().product()).map(|_| mean + 0.3 * (random.f32() - 0.5)).collect();
        tensors.insert(name, (shape.to_vec(), values));
    };
    let tables = [("word", 30), ("position", 80), ("token_type", 2)];
    for (table, rows) in &tables[..if kind == "distilbert" { 2 } else { 3 }] {
        add(format!("embeddings.{table}_embeddings.weight"), &[*rows, WIDTH], 0.0);
    }
    let [square, norm] = [&[WIDTH, WIDTH][..], &[WIDTH]];
    let shapes = [square, square, square, square, norm, &[2 * WIDTH, WIDTH], &[WIDTH, 2 * WIDTH], norm];
    let layers = (0..LAYERS).flat_map(|layer| parts(kind, layer).into_iter().zip(shapes));
    for (name, shape) in layers.chain([("embeddings.LayerNorm".into(), norm)]) {
        add(format!("{name}.weight"), shape, f32::from(shape.len() == 1));
        add(format!("{name}.bias"), &shape[..1], 0.0);
    }
    let tiny = Tiny { folder: tempfile::tempdir().unwrap(), kind, tensors };
    let config = json!({
        "model_type": kind, "hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_attention_heads": HEADS,
        "num_hidden_layers": LAYERS, "hidden_act": "gelu", "max_position_embeddings": 80, "pad_token_id": 1,
    });
    let words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"].map(String::from).into_iter().chain(LETTERS.map(String::from));
    let tokenizer = json!({
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {"type": "WordLevel", "unk_token": "[UNK]", "vocab": words.zip(0..).collect::<BTreeMap<String, u32>>()},
    });
    std::fs::write(tiny.path().join("config.json"), config.to_string()).unwrap();
    std::fs::write(tiny.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    tiny.save();
    tiny
}

type Rows = Vec<Vec<f64>>;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn sum(a: &[Vec<f64>], b: &[Vec<f64>]) -> Rows {
    a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(a, b)| a + b).collect()).collect()
}

/// `x` times the normal distribution function, which is integrated from 0.
fn gelu(x: f64) -> f64 {
    let density = (0..400).map(|step| (-(x * (f64::from(step) + 0.5) / 400.0).powi(2) / 2.0).exp()).sum::<f64>();
    x * (0.5 + density * x / 400.0 / std::f64::consts::TAU.sqrt())
}

impl Tiny {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn save(&self) {
        let views = self.tensors.iter().map(|(name, (shape, values))| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap())
        });
        std::fs::write(self.path().join("model.safetensors"), safetensors::serialize(views, None).unwrap()).unwrap();
    }

    fn rows(&self, name: &str) -> Rows {
        let Some((shape, values)) = self.tensors.get(name) else { return vec![vec![0.0; WIDTH]] };
        values.chunks(*shape.last().unwrap()).map(|row| row.iter().map(|&value| value.into()).collect()).collect()
    }

    fn linear(&self, name: &str, x: &Rows) -> Rows {
        let (weight, bias) = (self.rows(&format!("{name}.weight")), self.rows(&format!("{name}.bias")));
        x.iter().map(|x| weight.iter().zip(&bias[0]).map(|(row, bias)| dot(row, x) + bias).collect()).collect()
    }

    fn norm(&self, name: &str, x: &Rows) -> Rows {
        let (gain, bias) = (self.rows(&format!("{name}.weight")), self.rows(&format!("{name}.bias")));
        let normed = x.iter().map(|x| {
            let mean = x.iter().sum::<f64>() / WIDTH as f64;
            let spread = (x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / WIDTH as f64).sqrt();
            (0..WIDTH).map(|c| (x[c] - mean) / spread * gain[0][c] + bias[0][c]).collect()
        });
        normed.collect()
    }

    /// The mean of both layers' states for each letter of a text such as "a b c".
    pub fn expected(&self, text: &str) -> Vec<f32> {
        let letters = text.bytes().step_by(2).map(|letter| usize::from(letter - b'a') + 4);
        let [words, positions, types] =
            ["word", "position", "token_type"].map(|table| self.rows(&format!("embeddings.{table}_embeddings.weight")));
        let x: Rows = [2].into_iter().chain(letters).chain([3]).map(|id| words[id].clone()).collect();
        let x =
            sum(&sum(&x, &positions[if self.kind.contains("roberta") { 2 } else { 0 }..]), &vec![types[0].clone(); 80]);
        let mut x = self.norm("embeddings.LayerNorm", &x);
        let mut total = vec![vec![0.0; WIDTH]; x.len()];
        for [query, key, value, mix, first_norm, expand, contract, second_norm] in
            (0..LAYERS).map(|n| parts(self.kind, n))
        {
            let [queries, keys, values] = [query, key, value].map(|name| self.linear(&name, &x));
            let attend = |query: &[f64], channel: usize| {
                let size = WIDTH / HEADS;
                let head = channel / size * size..(channel / size + 1) * size;
                let weights =
                    keys.iter().map(|key| (dot(&query[head.clone()], &key[head.clone()]) / (size as f64).sqrt()).exp());
                weights.clone().zip(&values).map(|(weight, value)| weight * value[channel]).sum::<f64>()
                    / weights.sum::<f64>()
            };
            let context =
                queries.iter().map(|query| (0..WIDTH).map(|channel| attend(query, channel)).collect()).collect();
            x = self.norm(&first_norm, &sum(&x, &self.linear(&mix, &context)));
            let activated = self.linear(&expand, &x).iter().map(|row| row.iter().map(|&x| gelu(x)).collect()).collect();
            x = self.norm(&second_norm, &sum(&x, &self.linear(&contract, &activated)));
            total = sum(&total, &x);
        }
        total[1..x.len() - 1].concat().iter().map(|&value| (value / LAYERS as f64) as f32).collect()
    }
}
