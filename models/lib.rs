//! The files of fsner's built-in encoders. `README.md` is their model card, and gives their terms.
//!
//! The linker leaves out those that a program does not name.

#![no_std]

/// The files of an encoder's folder.
pub struct Files {
    /// `encoder.toml`.
    pub manifest: &'static [u8],
    /// `tokenizer.json`, compressed with DEFLATE; or `unigram.bin`, as it is.
    pub tokenizer: &'static [u8],
    /// Whether it is the latter.
    pub is_unigram: bool,
    /// `config.json`.
    pub config: &'static [u8],
    /// `model.safetensors`.
    pub weights: &'static [u8],
    /// `embeddings.safetensors`, if the word embeddings are apart.
    pub embeddings: Option<&'static [u8]>,
    /// The hash of them all.
    pub fingerprint: [u8; 32],
}

/// Other folders link to these two, and a program holds each once.
static TOKENIZER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tokenizer.deflate"));
static EMBEDDINGS: &[u8] = include_bytes!("accurate/embeddings.safetensors");

macro_rules! files {
    ($folder:literal, $embeddings:expr) => {
        Files {
            manifest: include_bytes!(concat!($folder, "/encoder.toml")),
            tokenizer: TOKENIZER,
            is_unigram: false,
            config: include_bytes!(concat!($folder, "/config.json")),
            weights: include_bytes!(concat!($folder, "/model.safetensors")),
            embeddings: $embeddings,
            fingerprint: *include_bytes!(concat!(env!("OUT_DIR"), "/", $folder, ".fingerprint")),
        }
    };
}

/// `fsner-en-2`.
pub static ACCURATE: Files = files!("accurate", Some(EMBEDDINGS));
/// `fsner-en-2-fast`.
pub static FAST: Files = files!("fast", Some(EMBEDDINGS));
/// `fsner-en-1`.
pub static EN_1: Files = files!("en-1", None);
/// `fsner-multi-1`.
pub static MULTILINGUAL: Files = Files {
    tokenizer: include_bytes!("multilingual/unigram.bin"),
    is_unigram: true,
    ..files!("multilingual", Some(include_bytes!("multilingual/embeddings.safetensors")))
};

/// The `encoder.toml` of `fsner-en-2-best`.
pub static BEST_MANIFEST: &[u8] = include_bytes!("best/encoder.toml");
/// Its low-rank adapter.
pub static BEST_ADAPTER: &[u8] = include_bytes!("best/adapter.safetensors");
/// The hash of those two.
pub const BEST_HASH: [u8; 32] = *include_bytes!(concat!(env!("OUT_DIR"), "/best.fingerprint"));

/// The `encoder.toml` of `fsner-multi-1-best`.
pub static BEST_MULTILINGUAL_MANIFEST: &[u8] = include_bytes!("best-multilingual/encoder.toml");
/// Its low-rank adapter.
pub static BEST_MULTILINGUAL_ADAPTER: &[u8] = include_bytes!("best-multilingual/adapter.safetensors");
/// The hash of those two.
pub const BEST_MULTILINGUAL_HASH: [u8; 32] =
    *include_bytes!(concat!(env!("OUT_DIR"), "/best-multilingual.fingerprint"));
