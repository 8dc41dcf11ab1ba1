//! The flags that say which tables are trusted: by signer, name and revision.

use std::path::PathBuf;

use anyhow::Result;
use fsner::Options;

#[derive(clap::Args)]
#[command(next_help_heading = "Updates")]
pub struct TrustArgs {
    /// Take only tables signed by this public key, or by one in this file; may be repeated
    #[arg(long, value_name = "KEY_OR_FILE")]
    trust: Vec<PathBuf>,
    /// Take only tables of this name [default: with --trust, that of the table being replaced]
    #[arg(long, value_name = "NAME")]
    table_name: Option<String>,
    /// Take no table of a lower revision
    #[arg(long, value_name = "N")]
    min_revision: Option<u64>,
    /// Take a table whatever its revision, even a lower one of the same name
    #[arg(long)]
    allow_rollback: bool,
}

impl TrustArgs {
    pub fn has_keys(&self) -> bool {
        !self.trust.is_empty()
    }

    pub fn apply(&self, mut options: Options) -> Result<Options> {
        for key_or_file in &self.trust {
            options = crate::files::keys::public(key_or_file)?.into_iter().fold(options, Options::trust);
        }
        if let Some(name) = &self.table_name {
            options = options.table_name(name);
        }
        Ok(options.min_revision(self.min_revision.unwrap_or(0)).allow_rollback(self.allow_rollback))
    }
}
