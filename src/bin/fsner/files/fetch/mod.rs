//! Downloads, which the library never makes: ONNX Runtime and encoders. Each is fetched once into a cache, with a note
//! to the user.

#[cfg(feature = "builtin-best")]
pub mod best;
pub mod hub;
mod hub_settings;
#[cfg(feature = "onnx")]
pub mod runtime;

use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

static FORBIDDEN: AtomicBool = AtomicBool::new(false);

/// From here on, the program makes do with what the machine has.
pub fn forbid() {
    FORBIDDEN.store(true, Ordering::Relaxed);
}

fn check_allowed() -> Result<()> {
    ensure!(!FORBIDDEN.load(Ordering::Relaxed), "this command never downloads anything");
    Ok(())
}

/// The start of any HTTP client of ours. It trusts the system's certificates, and leaves statuses to its caller.
#[allow(deprecated, reason = "the other provider adds minutes of C to every build")]
pub fn http_config() -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("fsner/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
}

/// Copies all of `from`, and checks it against a SHA-256 in hex if one is known.
fn copy_checked(mut from: impl Read, mut to: impl Write, sha256: Option<&str>) -> Result<()> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        let read = match from.read(&mut buffer) {
            Ok(0) => break,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read?,
        };
        hasher.update(&buffer[..read]);
        to.write_all(&buffer[..read])?;
    }
    let found: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    ensure!(sha256.is_none_or(|expected| expected == found), "its SHA-256 is {found}, not {}", sha256.unwrap_or(""));
    Ok(())
}

/// Writes a file that appears whole or not at all, so that a broken download or a second process does no harm.
pub fn store(from: impl Read, path: &Path, sha256: Option<&str>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    let folder = make_parent(path)?;
    let readable = std::fs::Permissions::from_mode(0o644);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder).with_context(cannot_write)?;
    copy_checked(from, &mut file, sha256)?;
    file.as_file().sync_all().with_context(cannot_write)?;
    file.persist(path).with_context(cannot_write)?;
    Ok(())
}

fn make_parent(path: &Path) -> Result<PathBuf> {
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    Ok(folder.to_owned())
}
