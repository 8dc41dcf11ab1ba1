//! An encoder's tokenizer, in either of the two forms that a folder may have, set up so that text is only ever text.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use super::unigram::Unigram;
use super::wordpiece::WordPiece;
use crate::{Error, ErrorKind, Result};

const JSON_FILE: &str = "tokenizer.json";

/// A subword's id, and its bytes in the text.
pub(super) type Placed = (u32, (usize, usize));

/// The bytes of a tokenizer's file.
#[derive(Clone)]
pub enum TokenizerFile {
    /// Hugging Face's `tokenizer.json`.
    Json(Cow<'static, [u8]>),
    /// Our own, which needs no parsing.
    Unigram(Cow<'static, [u8]>),
}

impl TokenizerFile {
    /// The one that `folder` has.
    pub fn read(folder: &Path) -> Result<Self> {
        let read = |path: &Path| std::fs::read(path).map(Cow::Owned).map_err(|cause| Error::io("read", path, cause));
        let (json, unigram) = (folder.join(JSON_FILE), folder.join(Unigram::FILE));
        if unigram.exists() && !json.exists() { read(&unigram).map(Self::Unigram) } else { read(&json).map(Self::Json) }
    }

    /// Its name in a folder.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Json(_) => JSON_FILE,
            Self::Unigram(_) => Unigram::FILE,
        }
    }

    /// What it holds.
    pub fn bytes(&self) -> &[u8] {
        let (Self::Json(bytes) | Self::Unigram(bytes)) = self;
        bytes
    }
}

pub(super) struct Tokenizer {
    model: Model,
    /// The tokens that open and close a window, such as `[CLS]` and `[SEP]`.
    pub special_tokens: [u32; 2],
    pub unknown: u32,
}

enum Model {
    WordPiece(WordPiece),
    Unigram(Unigram),
    /// Any other, and the ids of its control tokens.
    Other(Box<tokenizers::Tokenizer>, HashSet<u32>),
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Encoder, format!("{JSON_FILE}: {cause}"))
}

impl Tokenizer {
    pub fn new(file: &TokenizerFile) -> Result<Self> {
        match file {
            TokenizerFile::Json(json) => match WordPiece::open(json) {
                Some(bert) => Ok(Self {
                    special_tokens: bert.special_tokens,
                    unknown: bert.unknown,
                    model: Model::WordPiece(bert),
                }),
                None => Self::from_json(json),
            },
            TokenizerFile::Unigram(bytes) => {
                let model = Model::Unigram(Unigram::open(bytes.clone())?);
                Ok(Self { model, special_tokens: [0, 1], unknown: Unigram::UNKNOWN })
            }
        }
    }

    fn from_json(json: &[u8]) -> Result<Self> {
        // `from_bytes` is generic, and would compile the whole deserialiser again in this crate.
        let mut tokenizer: tokenizers::Tokenizer = str::from_utf8(json).map_err(broken)?.parse().map_err(broken)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(broken)?;
        tokenizer.set_encode_special_tokens(true);
        let &[open, close] = tokenizer.encode("", true).map_err(broken)?.get_ids() else {
            return Err(broken("expected one control token before a text and one after it, as [CLS] and [SEP] are"));
        };
        let unknown = ["[UNK]", "<unk>"].iter().find_map(|name| tokenizer.token_to_id(name));
        let unknown = unknown.ok_or_else(|| broken("there is no [UNK] or <unk> token"))?;
        let added = tokenizer.get_added_tokens_decoder();
        let controls = added.iter().filter(|&(&id, token)| token.special && id != unknown).map(|(&id, _)| id).collect();
        Ok(Self { model: Model::Other(Box::new(tokenizer), controls), special_tokens: [open, close], unknown })
    }

    /// One more than the highest id.
    pub fn vocabulary(&self) -> usize {
        match &self.model {
            Model::WordPiece(bert) => bert.vocabulary(),
            Model::Other(tokenizer, _) => tokenizer.get_vocab_size(true),
            Model::Unigram(unigram) => unigram.vocabulary(),
        }
    }

    pub fn encode(&self, text: &str) -> Result<Vec<Placed>> {
        let (encoding, controls) = match &self.model {
            Model::WordPiece(bert) => return bert.tokenise(text).map_err(broken),
            Model::Unigram(unigram) => return unigram.tokenise(text),
            Model::Other(tokenizer, controls) => (tokenizer.encode(text, false).map_err(broken)?, controls),
        };
        // A Unigram vocabulary holds its control tokens as ordinary pieces, and would match a literal `</s>`.
        let ids = encoding.get_ids().iter().map(|id| if controls.contains(id) { self.unknown } else { *id });
        Ok(ids.zip(encoding.get_offsets().iter().copied()).collect())
    }
}
