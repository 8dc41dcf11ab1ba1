//! Download of an encoder by its Hugging Face name. It goes into the hub's usual cache, laid out as its own clients lay
//! it out, so that neither downloads what the other has.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ureq::http::Response;
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::hub_settings::{self, Token};
use super::{make_parent, store};
use crate::io::terminal::{Counting, progress};

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

/// Whether `name` can be `model` or `owner/model`. A table's record is checked too, as it becomes a path and a URL.
pub fn is_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split('/').count() <= 2 && name.split('/').all(is_part) && !name.contains("..") && !name.contains("--")
}

/// The folder with the encoder's files, if the cache has them all.
pub fn cached(name: &str) -> Option<PathBuf> {
    let repository = repository(name).ok()?;
    snapshot(&repository, std::fs::read_to_string(repository.join("refs/main")).ok()?.trim())
}

fn snapshot(repository: &Path, commit: &str) -> Option<PathBuf> {
    Some(repository.join("snapshots").join(commit))
        .filter(|folder| FILES.iter().all(|file| folder.join(file).is_file()))
}

/// The folder of one commit of a model, downloaded if need be. Each of `files` must have its SHA-256.
#[cfg(feature = "builtin-best")]
pub fn pinned(name: &str, commit: &str, files: &[(&str, &str)]) -> Result<PathBuf> {
    let repository = repository(name)?;
    let downloaded = || anyhow::Ok(repository.join("snapshots").join(download(name, commit, &repository)?));
    let folder = snapshot(&repository, commit).map_or_else(downloaded, Ok)?;
    for (path, sha256) in files.iter().map(|&(file, sha256)| (folder.join(file), sha256)) {
        let checked = || super::copy_checked(std::fs::File::open(&path)?, std::io::sink(), Some(sha256));
        let blob = path.canonicalize().unwrap_or_else(|_| path.clone());
        checked().with_context(|| format!("{} is damaged; delete it to download it again", blob.display()))?;
    }
    Ok(folder)
}

/// The folder of the main branch, downloaded if need be. The hub is never asked whether it has a newer one, since
/// tables hold only with the weights that they were learnt with.
pub fn folder(name: &str) -> Result<PathBuf> {
    if let Some(folder) = cached(name) {
        return Ok(folder);
    }
    let repository = repository(name)?;
    let commit = download(name, "main", &repository).map_err(|cause| {
        anyhow::anyhow!(
            "the encoder {name} is not a folder here, and cannot be downloaded: {cause:#}\n\
             To do without the download, put its {} in a folder, and pass that as --encoder.",
            FILES.join(", ")
        )
    })?;
    store(commit.as_bytes(), &repository.join("refs/main"), None)?;
    Ok(repository.join("snapshots").join(commit))
}

/// The folder of the `commit` that a table records, downloaded if need be. The main branch does as well if its files
/// have the table's `fingerprint`: many commits change only a model's card, and a mirror may hold no other.
#[cfg(feature = "encoders")]
pub fn recorded(name: &str, commit: &str, fingerprint: &str) -> Result<PathBuf> {
    // It comes from a table, and becomes a path and a URL.
    ensure!(is_hex(commit), "the table's commit of the encoder {name}, {commit:?}, is not a commit's hash");
    let repository = repository(name)?;
    let is_same = |folder: &PathBuf| fsner::internal::cli::fingerprint_of(folder).is_ok_and(|its| its == fingerprint);
    if let Some(folder) = snapshot(&repository, commit).or_else(|| cached(name).filter(is_same)) {
        return Ok(folder);
    }
    match download(name, commit, &repository) {
        Ok(commit) => Ok(repository.join("snapshots").join(commit)),
        Err(cause) => folder(name).ok().filter(is_same).with_context(|| {
            format!(
                "the table needs the encoder {name} at commit {commit}, which cannot be downloaded: {cause:#}\n\
                 To do without the download, put that commit's {} in a folder, and pass that as --encoder.",
                FILES.join(", ")
            )
        }),
    }
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn repository(name: &str) -> Result<PathBuf> {
    Ok(hub_settings::cache()?.join(format!("models--{}", name.replace('/', "--"))))
}

/// Returns the commit whose files are now in the cache.
fn download(name: &str, revision: &str, repository: &Path) -> Result<String> {
    ensure!(!hub_settings::is_offline(), "HF_HUB_OFFLINE is set");
    super::check_allowed()?;
    let hub = Hub::new();
    // All files are asked about first, so that an encoder that lacks one costs no download.
    let files = FILES.iter().map(|file| hub.describe(name, revision, file)).collect::<Result<Vec<_>>>()?;
    let commit = &files[0].commit;
    ensure!(files.iter().all(|file| file.commit == *commit), "it changed on the hub just now; try again");
    log::info!("Downloading the encoder {name} into {}", repository.display());
    for (file, Remote { url, hash, .. }) in FILES.iter().zip(&files) {
        let blob = repository.join("blobs").join(hash);
        if !blob.is_file() {
            let body = hub.call(hub.agent.get(url), url)?.into_body();
            let bar = progress(file, Counting::Bytes(body.content_length()));
            // Large files are known by their SHA-256, and small ones by their git hash.
            let sha256 = (hash.len() == 64).then_some(hash.as_str());
            store(bar.wrap_read(body.into_reader()), &blob, sha256).with_context(|| url.clone())?;
        }
        let link = repository.join("snapshots").join(commit).join(file);
        make_parent(&link)?;
        match std::os::unix::fs::symlink(Path::new("../../blobs").join(hash), &link) {
            Err(_) if link.is_file() => {}
            Err(_) => store(std::fs::File::open(&blob)?, &link, None)?,
            Ok(()) => {}
        }
    }
    Ok(commit.clone())
}

struct Hub {
    agent: Agent,
    endpoint: String,
    token: Option<Token>,
}

struct Remote {
    url: String,
    commit: String,
    hash: String,
}

impl Hub {
    fn new() -> Self {
        let timeout = Some(Duration::from_secs(60));
        let config = super::http_config()
            .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(15)))
            .timeout_per_read(timeout);
        Self { agent: config.build().new_agent(), endpoint: hub_settings::endpoint(), token: hub_settings::token() }
    }

    /// Sends `request`, which is for `url`, with the token if there is one.
    fn call(&self, mut request: RequestBuilder<WithoutBody>, url: &str) -> Result<Response<Body>> {
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.secret));
        }
        let response = request.call().with_context(|| url.to_owned())?;
        let status = response.status();
        match (status.as_u16(), &self.token) {
            (..=399, _) => Ok(response),
            (401 | 403, Some(Token { source, .. })) => {
                bail!("{url} is refused ({status}): the name is wrong, or the token in {source} gives no access")
            }
            (401 | 403, None) => {
                bail!("{url} is refused ({status}): the name is wrong, or it needs HF_TOKEN or `hf auth login`")
            }
            (404, _) => bail!("{url} does not exist"),
            _ => bail!("{url} answers {status}"),
        }
    }

    /// The hub's own answer names the commit and the hash; the store that it redirects to does not.
    fn describe(&self, name: &str, revision: &str, file: &str) -> Result<Remote> {
        let mut url = format!("{}/{name}/resolve/{revision}/{file}", self.endpoint);
        for _ in 0..5 {
            let request = self.agent.head(&url).config().max_redirects(0).build();
            let response = self.call(request, &url)?;
            let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
            // Both become file names.
            let hex = |name: &str| {
                let value = header(name)?.trim_start_matches("W/").trim_matches('"');
                is_hex(value).then(|| value.to_owned())
            };
            let hash = hex("x-linked-etag").or_else(|| hex("etag").filter(|_| response.status().is_success()));
            match (hex("x-repo-commit").zip(hash), header("location")) {
                (Some((commit, hash)), _) => return Ok(Remote { url, commit, hash }),
                // An encoder that was renamed, such as `bert-base-cased`.
                (None, Some(path)) if path.starts_with('/') => url = format!("{}{path}", self.endpoint),
                _ => break,
            }
        }
        bail!("{url} does not answer as the Hugging Face hub does")
    }
}
