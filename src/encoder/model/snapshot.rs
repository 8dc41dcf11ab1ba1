//! Snapshots in Hugging Face's cache, whose paths say what they are: `models--OWNER--MODEL/snapshots/COMMIT`.

use std::path::Path;

/// One commit of a model on the hub.
pub(crate) struct Snapshot {
    /// `owner/model`, or `model`.
    pub name: String,
    pub commit: String,
}

impl Snapshot {
    /// The snapshot that `folder` is, or links to.
    pub fn at(folder: &Path) -> Option<Self> {
        Self::spelt(folder).or_else(|| Self::spelt(&folder.canonicalize().ok()?))
    }

    fn spelt(folder: &Path) -> Option<Self> {
        let part = |up| folder.ancestors().nth(up)?.file_name()?.to_str();
        let (commit, model) = (part(0)?, part(2)?.strip_prefix("models--")?);
        let is_commit = commit.len() == 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_commit && part(1)? == "snapshots").then(|| Self { name: model.replace("--", "/"), commit: commit.into() })
    }
}
