//! `fsner verify`: checks a table's signature, name and revision. It needs no encoder.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fsner::Options;

use crate::args::config::ConfigArgs;
use crate::args::trust::TrustArgs;
use crate::io::Usage;
use crate::io::terminal::escape_controls;

#[derive(clap::Args)]
pub struct Args {
    /// A table signed by `fsner sign`; - is standard input
    table: PathBuf,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn run(args: Args) -> Result<()> {
    // Anyone can sign a table, so a signature alone says nothing.
    if !args.trust.has_keys() {
        Err(Usage("say whose signature to expect with --trust; `fsner inspect` checks a table without a key".into()))?;
    }
    let options = args.trust.apply(Options::new())?;
    let (table, path) = (crate::files::tables::open(&args.table)?, crate::io::input::name_of(&args.table));
    options.check_trust(&table, None).with_context(|| path.clone())?;
    let signer = table.signer().context("the table is not signed")?;
    let verdict = format!("{path}: {:?}, revision {}, signed by {signer}", table.name(), table.revision());
    crate::io::print(format!("{}\n", escape_controls(&verdict)))
}
