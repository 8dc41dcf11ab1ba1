//! Finding and loading the ONNX Runtime library. It is loaded once for the process, and only when it is needed.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ort::environment::Environment;
use ort::logging::{LogLevel, LoggerFunction};

use crate::encoder::places::{self, cache_folder};
use crate::error::fail;
use crate::util::fork::ForkSafeMutex;
use crate::util::memory::check_room_for;
use crate::util::os::file_holding;
use crate::{Error, ErrorKind, Result};

/// The release that fsner is tested with, and the last one known to hold no telemetry.
const PINNED_MINOR: u32 = 26;
const QUIET_MINOR: u32 = 27;
/// The address space that the library and those that it links take.
const LOADING_BYTES: usize = 64 << 20;
const FILE_NAMES: [&str; 4] =
    ["libonnxruntime.so.1.26.0", "libonnxruntime.so.1.27.0", "libonnxruntime.so.1", "libonnxruntime.so"];

/// The loaded library.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) environment: Environment,
    /// The file that it was loaded from.
    pub path: PathBuf,
    /// Such as `1.26.0`.
    pub version: String,
}

// Hidden, like the next, so that the version of `ort` is no part of the public API.
#[doc(hidden)]
impl From<ort::Error> for Error {
    fn from(error: ort::Error) -> Self {
        if error.to_string().contains("std::bad_alloc") {
            return Error::new(ErrorKind::OutOfMemory, format!("ONNX Runtime ran out of memory: {error}"));
        }
        Error::new(ErrorKind::Runtime, format!("ONNX Runtime failed: {error}"))
    }
}

#[doc(hidden)]
impl From<ort::Error<ort::session::builder::SessionBuilder>> for Error {
    fn from(error: ort::Error<ort::session::builder::SessionBuilder>) -> Self {
        ort::Error::<()>::from(error).into()
    }
}

/// Where the program keeps a runtime that it has fetched.
pub fn cached_runtime_path() -> Option<PathBuf> {
    Some(cache_folder()?.join(format!("runtime-{}", std::env::consts::ARCH)).join(FILE_NAMES[0]))
}

pub(super) fn named_runtime() -> Option<PathBuf> {
    std::env::var_os("FSNER_RUNTIME").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Loads the runtime from `setting` (a file or its folder), else from `FSNER_RUNTIME`, else from the usual places.
pub fn load_runtime(setting: Option<&Path>) -> Result<Runtime> {
    static LOADED: ForkSafeMutex<Option<Runtime>> = ForkSafeMutex::new(None);
    let explicit = setting.or(named_runtime().as_deref()).map(explicit_file).transpose()?;
    LOADED.with(|loaded| {
        if let Some(runtime) = &*loaded {
            if let Some(path) = explicit.filter(|path| *path != runtime.path) {
                log::warn!("ignoring {}: this process has already loaded {}", path.display(), runtime.path.display());
            }
            return Ok(runtime.clone());
        }
        let runtime = match explicit {
            Some(path) => start(&path).map_err(|error| error.at(path.display()))?,
            None => search()?,
        };
        log::debug!("loaded ONNX Runtime {} from {}", runtime.version, runtime.path.display());
        Ok(loaded.insert(runtime).clone())
    })
}

fn explicit_file(setting: &Path) -> Result<PathBuf> {
    let path = if setting.is_dir() { file_in(setting) } else { Some(setting.to_owned()) };
    match path.and_then(|path| path.canonicalize().ok()) {
        Some(path) => Ok(path),
        None => fail!(Runtime, "there is no ONNX Runtime library at {}, where it was said to be", setting.display()),
    }
}

pub(super) fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())?.canonicalize().ok()
}

fn search() -> Result<Runtime> {
    let mut folders = places::installed();
    folders.extend(cached_runtime_path().and_then(|path| Some(path.parent()?.to_owned())));

    let mut refusals = String::new();
    let system = FILE_NAMES[2..].iter().map(PathBuf::from);
    for path in folders.iter().filter_map(|folder| file_in(folder)).chain(system) {
        match start(&path) {
            Ok(runtime) => return Ok(runtime),
            Err(error) if error.kind() == ErrorKind::OutOfMemory => return Err(error.at(path.display())),
            Err(error) if path.is_relative() && error.to_string().contains("No such file") => {}
            Err(error) => refusals += &format!(" {} was passed over: {error}.", path.display()),
        }
    }
    let cache = cached_runtime_path().map_or(String::new(), |path| format!(", or at {}", path.display()));
    fail!(
        RuntimeMissing,
        "ONNX Runtime was not found.{refusals} Put {} (onnxruntime/capi/ in the onnxruntime 1.{PINNED_MINOR}.0 Python \
         wheel) beside the program or libfsner{cache}, or name it in FSNER_RUNTIME. `fsner runtime` fetches it, and the \
         Python package has it as its extra `onnx`",
        FILE_NAMES[0]
    )
}

fn start(path: &Path) -> Result<Runtime> {
    let failed = |cause: &dyn std::error::Error| {
        let detail = cause.source().map_or(String::new(), |source| format!(": {source}"));
        // The loader tells only in words, and says the same of a file system that is mounted `noexec`.
        let is_unmapped = ["failed to map", "cannot map", "allocate"].iter().any(|sign| detail.contains(sign));
        match check_room_for(LOADING_BYTES, "loading ONNX Runtime") {
            Err(lack) if is_unmapped => lack,
            _ => Error::new(ErrorKind::Runtime, format!("{cause}{detail}")),
        }
    };
    // `ort` cannot go back on a library, so look at this one first. Telemetry starts with an environment, not here.
    // SAFETY: loading runs the library's initialisers, which is what naming a runtime asks for. `OrtGetApiBase` has had
    // this signature in every release, and returns a static table whose version string is static too.
    let (_library, file, version) = unsafe {
        let library = libloading::Library::new(path).map_err(|error| failed(&error))?;
        type GetApiBase = unsafe extern "C" fn() -> *const ort::sys::OrtApiBase;
        let base = library.get::<GetApiBase>(b"OrtGetApiBase").map_err(|error| failed(&error))?();
        let version = CStr::from_ptr(((*base).GetVersionString)()).to_string_lossy().into_owned();
        (library, file_holding(base.cast()), version)
    };
    check_version(&version, std::env::var_os("ORT_DISABLE_TELEMETRY").is_some_and(|value| value == "1"))?;
    let builder = ort::init_from(path).map_err(|error| failed(&error))?;
    let environment = builder.with_name("fsner").with_telemetry(false).with_logger(logger()).build()?;
    environment.set_log_level(LogLevel::Warning);
    Ok(Runtime { environment, path: file.unwrap_or_else(|| path.to_owned()), version })
}

fn check_version(version: &str, telemetry_disabled: bool) -> Result<()> {
    let minor = version.strip_prefix("1.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    match minor {
        Some(minor) if minor < ort::MINOR_VERSION => {
            fail!(Runtime, "ONNX Runtime {version} is too old; 1.{} or later is needed", ort::MINOR_VERSION)
        }
        Some(..=QUIET_MINOR) => Ok(()),
        _ if telemetry_disabled => Ok(()),
        _ => fail!(
            Runtime,
            "ONNX Runtime {version} is refused, as releases after 1.{QUIET_MINOR} can send telemetry; set \
             ORT_DISABLE_TELEMETRY=1 before the process starts, or use 1.{PINNED_MINOR}"
        ),
    }
}

/// Left to itself the runtime prints. Its failures come back as errors too, so all that it says is detail.
pub(crate) fn logger() -> LoggerFunction {
    Arc::new(|_, _, _, _, message| log::debug!("ONNX Runtime: {message}"))
}

#[cfg(test)]
mod tests {
    use super::check_version;

    #[test]
    fn a_runtime_with_telemetry_needs_it_switched_off() {
        assert!(check_version("1.26.0", false).is_ok() && check_version("1.27.0", false).is_ok());
        assert!(check_version("1.30.1", false).unwrap_err().to_string().contains("ORT_DISABLE_TELEMETRY=1"));
        assert!(check_version("1.32.0", true).is_ok());
        assert!(check_version("1.16.3", true).unwrap_err().to_string().contains("too old"));
    }
}
