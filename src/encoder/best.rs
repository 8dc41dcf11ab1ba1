//! The encoders `best`. Their adapters are compiled in, and the program leaves the merged folder in the cache.

use std::path::{Path, PathBuf};

use fsner_models::{
    BEST_ADAPTER, BEST_HASH, BEST_MANIFEST, BEST_MULTILINGUAL_ADAPTER, BEST_MULTILINGUAL_HASH,
    BEST_MULTILINGUAL_MANIFEST,
};

use super::calibrate::merge::merge;
use super::model::folder::Folder;
use super::model::tensors::Tensors;
use super::places;
use crate::Result;
use crate::error::fail;
use crate::text::Languages;

/// A model on the Hugging Face hub, at one commit.
pub struct Pinned {
    /// Its name there.
    pub name: &'static str,
    /// In hex.
    pub commit: &'static str,
    /// About how much there is to download.
    pub size: &'static str,
    /// Each file with its SHA-256.
    pub files: [(&'static str, &'static str); 3],
}

const ROBERTA: Pinned = Pinned {
    name: "FacebookAI/roberta-base",
    commit: "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    size: "500 MB",
    files: [
        ("config.json", "ef0185e2aae6e06c5f105a285006952c340e20c7dbf43c86ec82601b13fc45e9"),
        ("tokenizer.json", "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e"),
        ("model.safetensors", "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81"),
    ],
};

const XLM_ROBERTA: Pinned = Pinned {
    name: "FacebookAI/xlm-roberta-base",
    commit: "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    size: "1.1 GB",
    files: [
        ("config.json", "d66ed8cd4f2a93b358c245e50736fa389ed4f35c0bae7aad0b32abb20c62b579"),
        ("tokenizer.json", "a898ea75433890f6610f4e470b8ebeb0c21dce5c8dd61f892eb09eb5919d2e2c"),
        ("model.safetensors", "6fd4797bc397c3b8b55d6bb5740366b57e6a3ce91c04c77f22aafc0c128e6feb"),
    ],
};

/// One of the encoders of speed `best`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Best {
    /// On RoBERTa.
    English,
    /// On XLM-R.
    Multilingual,
}

impl Best {
    /// Both.
    pub const ALL: [Self; 2] = [Self::English, Self::Multilingual];

    pub(crate) fn of(languages: Languages) -> Self {
        if languages == Languages::Many { Self::Multilingual } else { Self::English }
    }

    /// The one that tables call `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|best| best.name() == name)
    }

    /// What tables call it.
    pub fn name(self) -> &'static str {
        ["fsner-en-2-best", "fsner-multi-1-best"][self as usize]
    }

    /// What `fsner encoder` calls it.
    pub const fn short_name(self) -> &'static str {
        ["best", "best-multilingual"][self as usize]
    }

    /// What its adapter was trained on.
    pub fn base(self) -> &'static Pinned {
        [&ROBERTA, &XLM_ROBERTA][self as usize]
    }

    /// Where its folder is looked for.
    pub fn cached_path(self) -> Option<PathBuf> {
        let hash = blake3::Hash::from_bytes([BEST_HASH, BEST_MULTILINGUAL_HASH][self as usize]).to_hex();
        places::cached_encoder(self.name(), &hash)
    }

    pub(super) fn folder(self) -> Result<Folder> {
        match self.cached_path().filter(|path| path.join("model.safetensors").exists()) {
            Some(path) => Folder::open_installed(&path),
            None => fail!(
                EncoderMissing,
                "the encoder {} is not on this machine; `fsner encoder {}` downloads it, and with `-o FOLDER` writes a \
                 folder that can be copied here and given as the encoder",
                self.name(),
                self.short_name()
            ),
        }
    }

    /// Writes its folder, from that of its base. Only a program that calls this holds the adapters.
    pub fn write(self, base: &Path, output: &Path) -> Result<()> {
        let (adapter, manifest) = match self {
            Self::English => (BEST_ADAPTER, BEST_MANIFEST),
            Self::Multilingual => (BEST_MULTILINGUAL_ADAPTER, BEST_MULTILINGUAL_MANIFEST),
        };
        merge(base, Tensors::from_static(adapter)?, manifest, output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_has_the_name_that_its_manifest_gives() {
        for best in Best::ALL {
            let manifest = std::fs::read_to_string(format!("models/{}/encoder.toml", best.short_name())).unwrap();
            assert_eq!(manifest.parse::<toml::Table>().unwrap()["name"].as_str().and_then(Best::named), Some(best));
        }
    }
}
