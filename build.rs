//! Fingerprints the built-in encoder, as `Folder::open` would at run time.

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_FEATURE_BUILTIN_ENCODER").is_none() {
        return Ok(());
    }
    println!("cargo::rerun-if-changed=models/builtin");
    let read = |name: &str| std::fs::read(Path::new("models/builtin").join(name));
    let mut hasher = blake3::Hasher::new();
    for name in ["encoder.toml", "tokenizer.json", "config.json"] {
        let bytes = read(name)?;
        hasher.update(&(bytes.len() as u64).to_le_bytes()).update(&bytes);
    }
    let fingerprint = hasher.update(&read("model.safetensors")?).finalize();
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("builtin.fingerprint"), fingerprint.as_bytes())?)
}
