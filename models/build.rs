//! Fingerprints the built-in encoders, as the library would their folders. At run time that would bring all the weights
//! into memory. It also compresses their `tokenizer.json`, which is only read once.

use std::error::Error;
use std::fs::File;
use std::path::Path;

use flate2::Compression;
use flate2::read::DeflateEncoder;

fn fingerprint(folder: &str, files: &[&str]) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut hasher = blake3::Hasher::new();
    for name in files {
        let bytes = std::fs::read(Path::new(folder).join(name))?;
        if !name.ends_with(".safetensors") {
            hasher.update(&(bytes.len() as u64).to_le_bytes());
        }
        hasher.update(&bytes);
    }
    let output = Path::new(&std::env::var("OUT_DIR")?).join(format!("{folder}.fingerprint"));
    Ok(std::fs::write(output, hasher.finalize().as_bytes())?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut deflated = DeflateEncoder::new(File::open("en-1/tokenizer.json")?, Compression::best());
    std::io::copy(&mut deflated, &mut File::create(Path::new(&std::env::var("OUT_DIR")?).join("tokenizer.deflate"))?)?;

    let files = ["encoder.toml", "tokenizer.json", "config.json", "model.safetensors", "embeddings.safetensors"];
    fingerprint("en-1", &files[..4])?;
    fingerprint("accurate", &files)?;
    fingerprint("fast", &files)?;
    fingerprint("multilingual", &files.map(|name| if name == "tokenizer.json" { "unigram.bin" } else { name }))?;
    fingerprint("best", &["encoder.toml", "adapter.safetensors"])?;
    fingerprint("best-multilingual", &["encoder.toml", "adapter.safetensors"])
}
