//! A transformer's architecture, from Hugging Face's `config.json`.

use serde::Deserialize;

use crate::error::fail;
use crate::{Error, ErrorKind, Result};

/// What we need of Hugging Face's `config.json`. The aliases are DistilBERT's names.
#[derive(Clone, Deserialize)]
pub(crate) struct Config {
    pub model_type: String,
    #[serde(rename = "hidden_size", alias = "dim")]
    pub hidden_size: usize,
    #[serde(rename = "intermediate_size", alias = "hidden_dim")]
    pub intermediate_size: usize,
    #[serde(rename = "num_attention_heads", alias = "n_heads")]
    pub heads: usize,
    #[serde(rename = "num_hidden_layers", alias = "n_layers")]
    pub num_layers: usize,
    #[serde(rename = "hidden_act", alias = "activation")]
    activation: String,
    #[serde(rename = "layer_norm_eps", default = "default_epsilon")]
    pub epsilon: f32,
    max_position_embeddings: usize,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
}

fn default_epsilon() -> f32 {
    1e-12
}

impl Config {
    /// RoBERTa counts positions from just past its padding token.
    pub fn first_position(&self) -> usize {
        if self.model_type.contains("roberta") { self.pad_token_id.unwrap_or(1).saturating_add(1) } else { 0 }
    }

    /// The most subwords that it can see at once.
    pub fn max_window(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let invalid = |cause| Error::new(ErrorKind::Encoder, format!("config.json: {cause}"));
        let value: serde_json::Value = serde_json::from_slice(json).map_err(invalid)?;
        let kind = &value["model_type"];
        if !matches!(kind.as_str(), Some("bert" | "distilbert" | "roberta" | "xlm-roberta")) {
            fail!(
                Encoder,
                "config.json: model_type is {kind}, but graphs are written for bert, distilbert, roberta and \
                 xlm-roberta; export other models to model.onnx"
            );
        }
        let config: Self = serde_json::from_value(value).map_err(invalid)?;
        if config.activation != "gelu" || config.position_embedding_type.as_ref().is_some_and(|p| p != "absolute") {
            fail!(Encoder, "config.json: only gelu and absolute positions are supported; export this to model.onnx");
        }
        let sizes = [config.hidden_size, config.intermediate_size, config.heads, config.num_layers];
        if sizes.iter().any(|size| !(1..=1 << 16).contains(size)) || !config.hidden_size.is_multiple_of(config.heads) {
            fail!(
                Encoder,
                "config.json: {} heads over a width of {} make no encoder",
                config.heads,
                config.hidden_size
            );
        }
        Ok(config)
    }
}
