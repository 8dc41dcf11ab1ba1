//! The encoder that is compiled in. Only the pages in use are ever read.

use fsner_models::{CONFIG, FINGERPRINT, MANIFEST, TOKENIZER, WEIGHTS};

use super::config::Config;
use super::folder::{Folder, Stored};
use super::tensors::Tensors;
use crate::Result;

pub(crate) fn folder() -> Result<Folder> {
    let stored = Stored::Tensors(Config::parse(CONFIG)?, Tensors::from_static(WEIGHTS)?);
    Folder::new("builtin".into(), FINGERPRINT, MANIFEST, TOKENIZER.into(), stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_fingerprint_is_that_of_its_folder() {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("models/builtin");
        assert_eq!(folder().unwrap().fingerprint, Folder::open(&path).unwrap().fingerprint);
        assert!([MANIFEST, TOKENIZER, CONFIG, WEIGHTS].iter().map(|file| file.len()).sum::<usize>() <= 25_000_000);
    }
}
