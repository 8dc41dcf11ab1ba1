//! The choice among the built-in encoders. Only the pages in use of one that is compiled in are ever read.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use fsner_models::{ACCURATE, EN_1, FAST, Files, MULTILINGUAL};

#[cfg(feature = "builtin-best")]
use super::best::Best;
use super::input::tokenizer::TokenizerFile;
use super::interface::Request;
use super::model::config::Config;
use super::model::folder::{Folder, Stored};
use super::model::tensors::Tensors;
use crate::error::fail;
use crate::text::Languages;
use crate::{Error, ErrorKind, Result, Speed};

/// The English ones that this build holds, the default first.
static HELD: [Option<&Files>; 3] = [
    if cfg!(feature = "builtin-accurate") { Some(&ACCURATE) } else { None },
    if cfg!(feature = "builtin-fast") { Some(&FAST) } else { None },
    if cfg!(feature = "builtin-en-1") { Some(&EN_1) } else { None },
];
static HELD_MULTILINGUAL: Option<&Files> =
    if cfg!(feature = "builtin-multilingual") { Some(&MULTILINGUAL) } else { None };

/// The encoder that a table was made with, or with no table the one to learn with.
pub(super) fn folder(Request { expected: wanted, speed, languages, .. }: Request<'_>) -> Result<Folder> {
    let is_wanted = |files: &&Files| {
        wanted.is_some_and(|id| id.fingerprint == blake3::Hash::from_bytes(files.fingerprint).to_hex().as_str())
    };
    let ([_, fast, _], english) = (HELD, || HELD.into_iter().flatten());
    if let Some(files) = english().chain(HELD_MULTILINGUAL).find(is_wanted) {
        return compiled_in(files);
    }
    #[cfg(feature = "builtin-best")]
    if let Some(best) = wanted.filter(|id| super::places::encoder(id).is_none()).and_then(|id| Best::named(&id.name)) {
        return best.folder();
    }
    if let Some(id) = wanted {
        // A mismatch has the table refitted for the encoder that this build holds.
        let stand_in = if id.is_multilingual() { HELD_MULTILINGUAL } else { english().next() };
        let is_outdated = id.builtin && speed != Speed::Best && stand_in.is_some();
        return Folder::installed(id).map_err(|error| match error.kind() {
            ErrorKind::EncoderMissing if is_outdated => Error::new(ErrorKind::EncoderMismatch, error.to_string()),
            _ => error,
        });
    }
    let (files, name) = match (speed, languages) {
        #[cfg(feature = "builtin-best")]
        (Speed::Best, _) => return Best::of(languages).folder(),
        #[cfg(not(feature = "builtin-best"))]
        (Speed::Best, _) => (None, speed.to_string()),
        (_, Languages::Many) => (HELD_MULTILINGUAL, "multilingual".to_owned()),
        _ => (fast.filter(|_| speed == Speed::Fast).or(english().next()), speed.to_string()),
    };
    match files {
        Some(files) => compiled_in(files),
        None => fail!(EncoderMissing, "this build of fsner lacks the encoder {name}; name an encoder's folder"),
    }
}

fn compiled_in(files: &'static Files) -> Result<Folder> {
    let embeddings = files.embeddings.map(Tensors::from_static).transpose()?;
    let tensors = embeddings.into_iter().fold(Tensors::from_static(files.weights)?, Tensors::over);
    let stored = Stored::Tensors(Config::parse(files.config)?, tensors);
    let tokenizer = if files.is_unigram {
        TokenizerFile::Unigram(files.tokenizer.into())
    } else {
        let mut json = Vec::with_capacity(3 * files.tokenizer.len());
        DeflateDecoder::new(files.tokenizer).read_to_end(&mut json).expect("the build has compressed it");
        TokenizerFile::Json(json.into())
    };
    Folder::new("builtin".into(), files.fingerprint, files.manifest, tokenizer, stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_made_of_its_folders_files() {
        for (files, folder) in
            [(&ACCURATE, "accurate"), (&FAST, "fast"), (&EN_1, "en-1"), (&MULTILINGUAL, "multilingual")]
        {
            let path = std::path::Path::new("models").join(folder);
            assert_eq!(compiled_in(files).unwrap().fingerprint, Folder::open(&path).unwrap().fingerprint);
            assert!(TokenizerFile::read(&path).unwrap().bytes() == compiled_in(files).unwrap().tokenizer.bytes());
            assert!(std::fs::read(path.join("embeddings.safetensors")).ok().as_deref() == files.embeddings);
        }
    }
}
