//! Where the library looks for what it does not hold: encoders' folders, and ONNX Runtime.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::table::EncoderId;
use crate::util::os;

/// The folder of encoders in each place.
const ENCODERS: &str = "encoders";

static INSTALLED: OnceLock<PathBuf> = OnceLock::new();

/// Names the installation's folder, for a library that does not lie beside it: a static one, or Python's.
pub fn set_installed_folder(folder: PathBuf) {
    _ = INSTALLED.set(folder);
}

/// fsner's folder in the user's cache, if the environment says where that is.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("fsner"))
}

/// The folders beside this library and beside the program, and then the installation's.
pub(crate) fn installed() -> Vec<PathBuf> {
    let homes = [os::file_holding(installed as *const _), std::env::current_exe().ok()];
    let homes = homes.iter().flatten().filter_map(|path| path.parent());
    let folders = homes.flat_map(|home| ["", "fsner", "../lib/fsner"].map(|to| home.join(to)));
    folders.chain(INSTALLED.get().cloned()).collect()
}

/// Where the cache has the encoder with this name and hash.
#[cfg(feature = "builtin-best")]
pub(crate) fn cached_encoder(name: &str, hash: &str) -> Option<PathBuf> {
    Some(cache_folder()?.join(ENCODERS).join(format!("{name}-{hash:.12}")))
}

/// The folder whose name ends in the start of the encoder's fingerprint. A table's own text is never part of a path.
pub(crate) fn encoder(id: &EncoderId) -> Option<PathBuf> {
    let ending = format!("-{:.12}", id.fingerprint);
    let listings =
        installed().into_iter().chain(cache_folder()).filter_map(|place| place.join(ENCODERS).read_dir().ok());
    let found = listings.flatten().flatten().find(|entry| entry.file_name().to_string_lossy().ends_with(&ending));
    found.map(|entry| entry.path())
}

/// Tells where to put the folder of an encoder that was not found.
pub(crate) fn advice(id: &EncoderId) -> String {
    let beside = os::file_holding(installed as *const _)
        .or(std::env::current_exe().ok())
        .map(|file| file.with_file_name("fsner"));
    let places =
        INSTALLED.get().cloned().or(beside.filter(|folder| !folder.is_file())).into_iter().chain(cache_folder());
    let places = Vec::from_iter(places.map(|place| place.join(ENCODERS).display().to_string()));
    let name = format!("{}-{:.12}", id.name.replace('/', "--"), id.fingerprint);
    match &places[..] {
        [] => String::new(),
        _ => format!(", or copy it as {} into {}", name.escape_debug(), places.join(" or ")),
    }
}
