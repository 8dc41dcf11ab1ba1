//! `fsner keygen`: a new pair of keys for signing tables.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fsner::SecretKey;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the secret key; the public one goes to FILE.pub, and is printed
    file: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let public_file = args.file.with_added_extension("pub");
    for path in [&args.file, &public_file] {
        ensure!(path.symlink_metadata().is_err(), "{} exists, and a key is never overwritten", path.display());
    }
    let key = SecretKey::generate()?;
    let public = format!("{}\n", key.public());
    create(&args.file, &format!("{}\n", key.to_text()), 0o600)?;
    create(&public_file, &public, 0o644).inspect_err(|_| _ = std::fs::remove_file(&args.file))?;
    log::info!("Wrote the secret key to {}, and the public key to {}.", args.file.display(), public_file.display());
    crate::io::print(public)
}

/// Leaves a whole file or none.
fn create(path: &Path, text: &str, mode: u32) -> Result<()> {
    let write = || {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).inspect_err(|_| _ = std::fs::remove_file(path))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
