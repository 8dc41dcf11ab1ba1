//! The Hugging Face hub's environment variables and its token file, read as its own client reads them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// What a request is authorised by.
pub struct Token {
    pub secret: String,
    /// The variable or the file that holds it, for messages.
    pub source: String,
}

pub fn endpoint() -> String {
    variable("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').into()
}

pub fn is_offline() -> bool {
    is_on("HF_HUB_OFFLINE")
}

/// The folder of all downloaded models.
pub fn cache() -> Result<PathBuf> {
    let cache = path("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")));
    cache.context("there is no home folder for the encoder cache; set HF_HOME")
}

/// `HF_TOKEN`, or else the one that `hf auth login` has stored. Public models need none.
pub fn token() -> Option<Token> {
    let token =
        |text: String, source| Some(Token { secret: text.trim().into(), source }).filter(|t| !t.secret.is_empty());
    variable("HF_TOKEN").and_then(|text| token(text, "HF_TOKEN".into())).or_else(|| {
        let file = path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")));
        let file = file.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))?;
        match std::fs::read_to_string(&file) {
            Ok(text) => token(text, file.display().to_string()),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) => {
                log::warn!("going on without a token, as {} cannot be read: {error}", file.display());
                None
            }
        }
    })
}

fn home() -> Option<PathBuf> {
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))
}

/// A variable that holds a path. No shell has expanded its `~` if it comes from a unit file or a Dockerfile.
fn path(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    match Path::new(&value).strip_prefix("~") {
        Ok(rest) => Some(std::env::home_dir()?.join(rest)),
        Err(_) => Some(value.into()),
    }
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// An environment variable, unless it is unset or empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
