//! A tiny BERT with random weights, and a corpus whose labels it can learn in seconds.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::{Device, Tensor};
use serde_json::json;

pub const HIDDEN: usize = 16;
const LAYERS: usize = 2;
const POSITIONS: usize = 66;

const FILLERS: [&str; 8] = ["the", "we", "saw", "near", "and", "a", "with", "then"];
const NAMES: [(&str, [&str; 3]); 4] = [
    ("animal", ["fox", "owl", "sea cow"]),
    ("colour", ["red", "teal", "sky blue"]),
    ("person", ["Ana", "Bo", "Mary Jo"]),
    ("place", ["Oslo", "Lima", "San Remo"]),
];

/// Writes a model as Hugging Face lays it out.
pub fn write_bert(folder: &Path, hidden_size: usize) {
    let (intermediate_size, spread) = (2 * hidden_size, 1.2 / (hidden_size as f32).sqrt());
    let names = NAMES.iter().flat_map(|(_, names)| names).flat_map(|name| name.split(' '));
    let names = names.chain(NAMES.map(|(label, _)| label));
    let words = ["[UNK]", "[CLS]", "[SEP]"].map(String::from).into_iter();
    let words = words.chain(names.chain(FILLERS).chain(["##s", ".", "-"]).map(str::to_lowercase));
    let vocabulary: HashMap<String, usize> = words.zip(0..).collect();
    let tokenizer = json!({
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                  "max_input_chars_per_word": 100, "vocab": vocabulary},
    });
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "hidden_size": hidden_size, "intermediate_size": intermediate_size,
        "num_attention_heads": 2, "num_hidden_layers": LAYERS, "max_position_embeddings": POSITIONS,
        "layer_norm_eps": 1e-12,
    });

    let (mut rng, mut tensors) = (fastrand::Rng::with_seed(7), HashMap::new());
    let mut add = |name: String, shape: &[usize], centre: f32, spread: f32| {
        let values = (0..shape.iter().product()).map(|_| centre + spread * (2.0 * rng.f32() - 1.0)).collect();
        tensors.insert(name, Tensor::from_vec::<_, f32>(values, shape, &Device::Cpu).unwrap());
    };
    for (table, rows) in [("word", vocabulary.len()), ("position", POSITIONS), ("token_type", 2)] {
        add(
            format!("embeddings.{table}_embeddings.weight"),
            &[rows, hidden_size],
            0.0,
            if table == "word" { 1.0 } else { 0.3 },
        );
    }
    let mut norms = vec!["embeddings".to_owned()];
    for layer in (0..LAYERS).map(|layer| format!("encoder.layer.{layer}")) {
        let square = ["self.query", "self.key", "self.value", "output.dense"]
            .map(|part| (format!("attention.{part}"), hidden_size, hidden_size));
        let wide = [
            ("intermediate.dense".to_owned(), intermediate_size, hidden_size),
            ("output.dense".to_owned(), hidden_size, intermediate_size),
        ];
        for (part, outputs, inputs) in square.into_iter().chain(wide) {
            add(format!("{layer}.{part}.weight"), &[outputs, inputs], 0.0, spread);
            add(format!("{layer}.{part}.bias"), &[outputs], 0.0, 0.1);
        }
        norms.extend([format!("{layer}.attention.output"), format!("{layer}.output")]);
    }
    for norm in norms {
        add(format!("{norm}.LayerNorm.weight"), &[hidden_size], 1.0, 0.2);
        add(format!("{norm}.LayerNorm.bias"), &[hidden_size], 0.0, 0.1);
    }
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    candle_core::safetensors::save(&tensors, folder.join("model.safetensors")).unwrap();
}

/// Writes the same weights as a RoBERTa model, whose tokenizer has other subwords.
pub fn write_roberta(folder: &Path, hidden_size: usize) {
    write_bert(folder, hidden_size);
    let edit = |name: &str, change: &dyn Fn(&mut serde_json::Value)| {
        let mut json = serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap();
        change(&mut json);
        fs::write(folder.join(name), json.to_string()).unwrap();
    };
    edit("config.json", &|config| (config["model_type"], config["pad_token_id"]) = ("roberta".into(), 1.into()));
    edit("tokenizer.json", &|tokenizer| {
        let vocabulary = tokenizer["model"]["vocab"].as_object_mut().unwrap();
        for (old, new) in [("near", "ne"), ("-", "##ar")] {
            let id = vocabulary.remove(old).unwrap();
            vocabulary.insert(new.to_owned(), id);
        }
    });
}

/// Writes the same weights with a Unigram tokenizer, which has a piece for each word of the corpus and of its labels.
#[allow(dead_code, reason = "the unit tests share this file")]
pub fn write_with_unigram(folder: &Path, hidden_size: usize) {
    write_bert(folder, hidden_size);
    let names = NAMES.iter().flat_map(|(label, names)| names.iter().flat_map(|name| name.split(' ')).chain([*label]));
    let words = names.chain(FILLERS).chain(["."]).map(|word| format!("▁{word}"));
    let controls = ["<unk>", "<s>", "</s>"];
    let pieces = controls.map(String::from).into_iter().chain(words).chain(["▁unused".into(), "▁".into()]);
    let special = |(id, content)| {
        json!({"id": id, "content": content, "special": true, "single_word": false, "lstrip": false, "rstrip": false,
               "normalized": false})
    };
    let tokenizer = json!({
        "added_tokens": Vec::from_iter(controls.into_iter().enumerate().map(special)),
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
        "post_processor": {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]},
        "model": {"type": "Unigram", "unk_id": 0, "vocab": Vec::from_iter(pieces.map(|piece| (piece, -5.0)))},
    });
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
}

/// Writes sentences of filler words around one or two names.
pub fn write_corpus(path: &Path) {
    let mut rng = fastrand::Rng::with_seed(7);
    let line = |_| {
        let (mut text, mut spans) = (String::new(), Vec::new());
        for _ in 0..rng.usize(1..=2) {
            (0..rng.usize(1..=3)).for_each(|_| text += &format!("{} ", FILLERS[rng.usize(..FILLERS.len())]));
            let (label, names) = NAMES[rng.usize(..NAMES.len())];
            let name = names[rng.usize(..names.len())];
            spans.push(json!({"start": text.len(), "end": text.len() + name.len(), "label": label}));
            text += &format!("{name} ");
        }
        format!("{}\n", json!({"text": text + ".", "spans": spans}))
    };
    fs::write(path, (0..300).map(line).collect::<String>()).unwrap();
}
