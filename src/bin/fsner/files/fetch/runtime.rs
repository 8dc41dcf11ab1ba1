//! Download of ONNX Runtime, out of Microsoft's Python wheel, whose library needs no Python to run.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};

use super::{copy_checked, store};
use crate::io::terminal::{Counting, progress};

/// A release that holds no telemetry.
const VERSION: &str = "1.26.0";

/// Each Python version has its own wheel, so pip is asked for that of 3.11 whichever runs it.
const PYTHON: &str = "311";

/// The SHA-256 of that wheel, by processor.
const WHEELS: [(&str, &str); 2] = [
    ("x86_64", "11a8df4dcfe9ad5ff0bd71a7571dbed019fabc7594676c89fe8b86ea029c246f"),
    ("aarch64", "35c7c7b0ac2e02001d28fab6c9fc24e9abc5e6faa35e6e19c63cecf1406ba89f"),
];

const NOTICES: [&str; 2] = ["LICENSE", "ThirdPartyNotices.txt"];

/// Puts the library at `path`, its place in the cache if there is one.
pub fn fetch(path: Option<PathBuf>) -> Result<()> {
    super::check_allowed().context("ONNX Runtime was not found; pass as --runtime what `fsner runtime` prints")?;
    let path = path.context(
        "ONNX Runtime was not found, and there is no home folder to fetch it into; set FSNER_RUNTIME to its path",
    )?;
    let wheel = WHEELS.iter().find(|(processor, _)| *processor == std::env::consts::ARCH);
    let Some((_, sha256)) = wheel.filter(|_| cfg!(all(target_os = "linux", target_env = "gnu"))) else {
        bail!(
            "ONNX Runtime was not found, and can be fetched only for glibc Linux on x86-64 and aarch64; install it, and set FSNER_RUNTIME to its library"
        );
    };
    log::info!("Fetching ONNX Runtime {VERSION} with pip, once");
    install(&path, sha256).map_err(|cause| {
        anyhow!(
            "ONNX Runtime was not found, and cannot be fetched: {cause:#}\n\
             On a machine with pip and a network, run\n    pip {}\n\
             then unzip the wheel, and put its {} here as\n    {}\n\
             or put it anywhere and name it with --runtime or FSNER_RUNTIME.",
            pip_arguments().join(" "),
            library_in_wheel(),
            path.display()
        )
    })?;
    log::info!("ONNX Runtime is now in {}", path.display());
    Ok(())
}

fn library_in_wheel() -> String {
    format!("onnxruntime/capi/libonnxruntime.so.{VERSION}")
}

fn pip_arguments() -> Vec<String> {
    let processor = std::env::consts::ARCH;
    let words = format!(
        "download onnxruntime=={VERSION} --no-deps --only-binary=:all: --python-version {PYTHON} --platform manylinux_2_28_{processor}"
    );
    words.split(' ').map(Into::into).collect()
}

fn install(path: &Path, sha256: &str) -> Result<()> {
    let _bar = progress("Fetching", Counting::Time);
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    run_pip(scratch.path())?;
    let mut files = std::fs::read_dir(scratch.path())?.flatten().map(|entry| entry.path());
    let wheel = files.find(|file| file.extension().is_some_and(|end| end == "whl")).context("pip gave no wheel")?;
    copy_checked(File::open(&wheel)?, std::io::sink(), Some(sha256))
        .context("pip gave another wheel than the pinned one")?;
    let mut archive = zip::ZipArchive::new(File::open(&wheel)?)?;
    for notice in NOTICES {
        store(archive.by_name(&format!("onnxruntime/{notice}"))?, &path.with_file_name(notice), None)?;
    }
    store(archive.by_name(&library_in_wheel())?, path, None)
}

fn run_pip(folder: &Path) -> Result<()> {
    // `python3 -m pip` comes last, with -I, since it would otherwise import from the current folder.
    for launcher in [&["pip3"][..], &["pip"], &["python3", "-I", "-m", "pip"]] {
        let mut pip = Command::new(launcher[0]);
        pip.args(&launcher[1..]).args(pip_arguments());
        pip.args([
            "--implementation",
            "cp",
            "--abi",
            &format!("cp{PYTHON}"),
            "--retries",
            "1",
            "--disable-pip-version-check",
        ]);
        // Standard input may be the stream that is to be tagged.
        match pip.arg("--dest").arg(folder).stdin(Stdio::null()).output() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => bail!("cannot run {}: {error}", launcher[0]),
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => {
                let said = String::from_utf8_lossy(&output.stderr);
                bail!("pip failed ({}): {}", output.status, said.trim().lines().last().unwrap_or("it said nothing"));
            }
        }
    }
    bail!("pip is not installed")
}
