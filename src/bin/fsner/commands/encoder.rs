//! `fsner encoder`: fetches an encoder of speed `best`, and writes its folder for hosts that download nothing.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::files::fetch::best;
use crate::files::runtime::Best;

#[derive(clap::Args)]
pub struct Args {
    /// Which built-in encoder
    #[arg(value_parser = Best::ALL.map(Best::short_name))]
    speed: String,
    /// Copy its folder here, and print nothing
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let which =
        Best::ALL.into_iter().find(|best| best.short_name() == args.speed).context("there is no such encoder")?;
    let Some(output) = args.output else {
        return crate::io::print([best::folder(which)?.as_os_str().as_bytes(), b"\n"].concat());
    };
    let is_free = output.read_dir().map_or(!output.exists(), |mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists; name a new or empty folder", output.display());
    for file in best::folder(which)?.read_dir()? {
        let file = file?;
        let source = std::fs::File::open(file.path()).with_context(|| file.path().display().to_string())?;
        crate::files::fetch::store(source, &output.join(file.file_name()), None)?;
    }
    log::info!("Wrote the encoder {} to {}.", args.speed, output.display());
    Ok(())
}
