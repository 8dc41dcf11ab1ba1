//! Fingerprints the built-in encoder, as the library would its folder. At run time that would bring all the weights
//! into memory.

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=builtin");
    let read = |name: &str| std::fs::read(Path::new("builtin").join(name));
    let mut hasher = blake3::Hasher::new();
    for name in ["encoder.toml", "tokenizer.json", "config.json"] {
        let bytes = read(name)?;
        hasher.update(&(bytes.len() as u64).to_le_bytes()).update(&bytes);
    }
    let fingerprint = hasher.update(&read("model.safetensors")?).finalize();
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("builtin.fingerprint"), fingerprint.as_bytes())?)
}
