//! `fsner sign`: puts a signature into a table, in place of any that it had.

use std::path::PathBuf;

use anyhow::Result;
use fsner::Table;

use crate::files::tables;

#[derive(clap::Args)]
pub struct Args {
    /// A table made by `fsner learn`
    table: PathBuf,
    /// A secret key made by `fsner keygen`
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Where to write the signed table [default: in place]
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let key = crate::files::keys::secret(&args.key)?;
    let table = key.sign(&Table::open(&args.table)?)?;
    let output = args.output.unwrap_or(args.table);
    tables::check_output(&output, [&args.key])?;
    tables::save(&table, &output)?;
    if table.name().is_empty() {
        log::warn!(
            "the table has no name, so it can be swapped for any other unnamed one of this key; see learn --name"
        );
    }
    log::info!("Signed {}, revision {}, as {}.", output.display(), table.revision(), key.public());
    Ok(())
}
