//! An encoder's tokenizer, in either of the two forms that a folder may have, set up so that text is only ever text.

use std::borrow::Cow;
use std::path::Path;

#[cfg(feature = "all-tokenizers")]
use super::hugging_face::HuggingFace;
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
    #[cfg(feature = "all-tokenizers")]
    Other(Box<HuggingFace>),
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

    #[cfg(feature = "all-tokenizers")]
    fn from_json(json: &[u8]) -> Result<Self> {
        let other = HuggingFace::open(json).map_err(broken)?;
        Ok(Self { special_tokens: other.special_tokens, unknown: other.unknown, model: Model::Other(Box::new(other)) })
    }

    #[cfg(not(feature = "all-tokenizers"))]
    fn from_json(_: &[u8]) -> Result<Self> {
        Err(broken("it is not BERT's tokenizer, and this build of fsner lacks the feature all-tokenizers"))
    }

    /// One more than the highest id.
    pub fn vocabulary(&self) -> usize {
        match &self.model {
            Model::WordPiece(bert) => bert.vocabulary(),
            #[cfg(feature = "all-tokenizers")]
            Model::Other(other) => other.vocabulary(),
            Model::Unigram(unigram) => unigram.vocabulary(),
        }
    }

    pub fn encode(&self, text: &str) -> Result<Vec<Placed>> {
        match &self.model {
            Model::WordPiece(bert) => bert.tokenise(text).map_err(broken),
            Model::Unigram(unigram) => unigram.tokenise(text),
            #[cfg(feature = "all-tokenizers")]
            Model::Other(other) => other.tokenise(text).map_err(broken),
        }
    }
}
