//! The names of a BERT or RoBERTa model's tensors in `model.safetensors`, which the trainer shares.

#![allow(missing_docs, reason = "each value says what it is")]

pub const WORDS: &str = "embeddings.word_embeddings.weight";
/// These two stand for [`WORDS`] if it is product-quantised.
pub const WORD_CODES: &str = "embeddings.word_embeddings.weight_codes";
pub const WORD_CODEBOOKS: &str = "embeddings.word_embeddings.weight_codebooks";
pub const CODEBOOK_SIZE: usize = 256;
pub const POSITIONS: &str = "embeddings.position_embeddings.weight";
pub const TOKEN_TYPES: &str = "embeddings.token_type_embeddings.weight";
/// Our own input, for letter case.
pub const CASES: &str = "embeddings.case_embeddings.weight";
pub const MARGIN_WEIGHT: &str = "margin.weight";
pub const MARGIN_RADIUS: &str = "margin.radius";

// Each of these has a `.weight` and a `.bias`. All but the first are parts of a layer.
pub const EMBEDDING_NORM: &str = "embeddings.LayerNorm";
pub const QKV: [&str; 3] = ["attention.self.query", "attention.self.key", "attention.self.value"];
pub const ATTN_OUT: &str = "attention.output.dense";
pub const ATTN_NORM: &str = "attention.output.LayerNorm";
pub const FFN_UP: &str = "intermediate.dense";
pub const FFN_DOWN: &str = "output.dense";
pub const FFN_NORM: &str = "output.LayerNorm";

/// Holds the word embeddings if `model.safetensors` does not, so that encoders can share them.
pub const EMBEDDINGS_FILE: &str = "embeddings.safetensors";

/// What an adapter's file calls a layer's four products. Each has a `.lora_A` and a `.lora_B`.
pub const ADAPTED: [&str; 4] = ["attention.self", ATTN_OUT, FFN_UP, FFN_DOWN];

/// The names and shapes of the name head's tensors.
pub fn name_head(hidden_size: usize) -> [(&'static str, [usize; 2]); 4] {
    [
        ("names.centre", [1, hidden_size]),
        ("names.name_centre", [1, hidden_size]),
        ("names.projection", [hidden_size, hidden_size]),
        ("names.boundary", [3 * hidden_size + 1, 3]),
    ]
}

/// What a checkpoint of a whole task's model puts before the encoder's tensors.
pub const PREFIXES: [&str; 3] = ["bert.", "roberta.", "distilbert."];

/// The name of `part` in a layer, counted from 0.
pub fn in_layer(layer: usize, part: &str) -> String {
    format!("encoder.layer.{layer}.{part}")
}

/// `name` without any of [`PREFIXES`].
pub fn without_prefix(name: &str) -> &str {
    PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}
