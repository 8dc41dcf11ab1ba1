//! Any `tokenizer.json`, through Hugging Face's `tokenizers` crate.

use std::collections::HashSet;

use tokenizers::{Result, Tokenizer};

use super::tokenizer::Placed;

pub(super) struct HuggingFace {
    tokenizer: Tokenizer,
    /// The ids of its control tokens.
    controls: HashSet<u32>,
    pub special_tokens: [u32; 2],
    pub unknown: u32,
}

impl HuggingFace {
    pub fn open(json: &[u8]) -> Result<Self> {
        // `from_bytes` is generic, and would compile the whole deserialiser again in this crate.
        let mut tokenizer: Tokenizer = str::from_utf8(json)?.parse()?;
        tokenizer.with_padding(None).with_truncation(None)?;
        tokenizer.set_encode_special_tokens(true);
        let &[open, close] = tokenizer.encode("", true)?.get_ids() else {
            return Err("expected one control token before a text and one after it, as [CLS] and [SEP] are".into());
        };
        let unknown = ["[UNK]", "<unk>"].iter().find_map(|name| tokenizer.token_to_id(name));
        let unknown = unknown.ok_or("there is no [UNK] or <unk> token")?;
        let added = tokenizer.get_added_tokens_decoder();
        let controls = added.iter().filter(|&(&id, token)| token.special && id != unknown).map(|(&id, _)| id).collect();
        Ok(Self { tokenizer, controls, special_tokens: [open, close], unknown })
    }

    /// One more than the highest id.
    pub fn vocabulary(&self) -> usize {
        self.tokenizer.get_vocab_size(true)
    }

    pub fn tokenise(&self, text: &str) -> Result<Vec<Placed>> {
        let encoding = self.tokenizer.encode(text, false)?;
        // A Unigram vocabulary holds its control tokens as ordinary pieces, and would match a literal `</s>`.
        let ids = encoding.get_ids().iter().map(|id| if self.controls.contains(id) { self.unknown } else { *id });
        Ok(ids.zip(encoding.get_offsets().iter().copied()).collect())
    }
}
