//! Reading of keys from flags and files. No error quotes one that may be secret.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fsner::{PublicKey, SecretKey};

const MAX_FILE_BYTES: usize = 1 << 16;

/// The whole of a file that holds a key.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    crate::io::input::read_small(path, "key", MAX_FILE_BYTES)
}

pub fn read_text(path: &Path) -> Result<String> {
    crate::io::input::read_small_text(path, "key", MAX_FILE_BYTES)
}

pub fn secret(path: &Path) -> Result<SecretKey> {
    ensure!(!is_spelt_out(path), "a secret key is read from its file, and is not to be typed on a command line");
    read_text(path)?.parse().map_err(|error| anyhow::anyhow!("{}: {error}", path.display()))
}

/// Whether this is a key's own text, and not the name of its file.
pub fn is_spelt_out(key_or_file: &Path) -> bool {
    let text = key_or_file.to_string_lossy();
    let digits = text.strip_prefix("fsner-public-").or(text.strip_prefix("fsner-secret-"));
    digits.is_some_and(|digits| digits.len() > 32 && !digits.contains(['.', '/']))
}

/// A key, or those in a file: one a line, with `#` comments.
pub fn public(key_or_file: &Path) -> Result<Vec<PublicKey>> {
    if is_spelt_out(key_or_file) {
        return Ok(vec![key_or_file.to_string_lossy().parse().context("--trust")?]);
    }
    let (text, mut keys) = (read_text(key_or_file)?, Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        let key = line.split('#').next().unwrap_or_default().trim();
        if !key.is_empty() {
            keys.push(key.parse().map_err(|error| anyhow::anyhow!("{}:{number}: {error}", key_or_file.display()))?);
        }
    }
    // With no key at all, any table would be taken.
    ensure!(!keys.is_empty(), "{} holds no key", key_or_file.display());
    Ok(keys)
}
