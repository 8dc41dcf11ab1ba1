//! `fsner install`: puts a new table in place only once it is known to work, so that neither a bad download nor a
//! power cut costs the last good one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fsner::{ErrorKind, Table};

use crate::args::engine::EngineArgs;
use crate::args::trust::TrustArgs;
use crate::files::tables;

#[derive(clap::Args)]
pub struct Args {
    /// The new table; - is standard input
    new: PathBuf,
    /// The file that programs read their table from
    dest: PathBuf,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn run(args: Args) -> Result<()> {
    let dest = args.dest.display();
    tables::check_output(&args.dest, [&args.new])?;
    ensure!(args.dest.is_file() || !args.dest.exists(), "{dest} is not a file; name the table's own path");
    // What is checked is what is written: the file is read once.
    let new = tables::open(&args.new)?;
    let options = args.trust.apply(args.engine.options())?;
    // Two installs must not both be checked against the same old table.
    let _turn = tables::wait_for_turn(&args.dest);
    let old = installed(&args.dest)?;
    let try_out = || -> Result<()> {
        options.check_trust(&new, old.as_ref())?;
        let engine = args.engine.open(new.clone(), options)?;
        // A reload tags a trial text before it swaps.
        Ok(engine.replace(engine.table())?)
    };
    try_out().with_context(|| format!("{} is not installed", crate::io::input::name_of(&args.new)))?;
    if old.as_ref().is_some_and(|old| old.as_bytes() == new.as_bytes()) {
        log::info!("{dest} is this table already, revision {}.", new.revision());
        return Ok(());
    }
    tables::save(&new, &args.dest)?;
    if let Some(changes) = old.as_ref().and_then(|old| new.type_changes_since(old)) {
        log::warn!("{changes}");
    }
    if !args.trust.has_keys() && old.iter().chain([&new]).any(|table| table.signer().is_some()) {
        log::warn!("without --trust, any signer and any name is taken");
    }
    let replaced = old.map_or(String::new(), |old| format!(" in place of revision {}", old.revision()));
    log::info!("Installed revision {} as {dest}{replaced}.", new.revision());
    Ok(())
}

/// A damaged table must not stand in the way of its repair.
fn installed(dest: &Path) -> Result<Option<Table>> {
    match Table::open(dest) {
        Ok(table) => Ok(Some(table)),
        Err(_) if !dest.exists() => Ok(None),
        Err(error) if error.kind() == ErrorKind::Io => Err(error.into()),
        Err(error) => {
            log::warn!("there is no name or revision to check against: {error}");
            Ok(None)
        }
    }
}
