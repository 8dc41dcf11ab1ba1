//! Download of ONNX Runtime, out of Microsoft's Python wheel, whose library needs no Python to run.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};

use super::{copy_checked, store};
use crate::io::terminal::{Counting, progress};

/// Each Python version has its own wheel, so pip is asked for that of 3.11 whichever runs it.
const PYTHON: &str = "311";
const NOTICES: [&str; 2] = ["LICENSE", "ThirdPartyNotices.txt"];

/// A wheel of a release that holds no telemetry.
struct Wheel {
    processor: &'static str,
    cuda: Option<Cuda>,
    version: &'static str,
    sha256: &'static str,
}

/// What a GPU build needs.
#[derive(Clone, Copy)]
struct Cuda {
    /// The major version of CUDA that it is built for.
    major: i32,
    /// The lowest compute capability that it holds kernels for.
    oldest_gpu: (i32, i32),
}

const WHEELS: [Wheel; 4] = [
    Wheel {
        processor: "x86_64",
        cuda: None,
        version: "1.26.0",
        sha256: "11a8df4dcfe9ad5ff0bd71a7571dbed019fabc7594676c89fe8b86ea029c246f",
    },
    Wheel {
        processor: "aarch64",
        cuda: None,
        version: "1.26.0",
        sha256: "35c7c7b0ac2e02001d28fab6c9fc24e9abc5e6faa35e6e19c63cecf1406ba89f",
    },
    Wheel {
        processor: "x86_64",
        cuda: Some(Cuda { major: 12, oldest_gpu: (6, 0) }),
        version: "1.26.0",
        sha256: "4fa231294c2643911d2a7d16469c4808b0bdcdc4b5f4063d3a53744ce25b683a",
    },
    Wheel {
        processor: "x86_64",
        cuda: Some(Cuda { major: 13, oldest_gpu: (7, 5) }),
        version: "1.27.0",
        sha256: "404fb845dc06a04a28df5a2c6d5967bcf3f534e7df0b98507ff81686a1b49594",
    },
];

/// The wheels for this machine, from the oldest on.
fn wheels() -> impl Iterator<Item = &'static Wheel> {
    let is_glibc_linux = cfg!(all(target_os = "linux", target_env = "gnu"));
    WHEELS.iter().filter(move |wheel| is_glibc_linux && wheel.processor == std::env::consts::ARCH)
}

/// Puts the library at `path`, its place in the cache if there is one.
pub fn fetch(path: Option<PathBuf>) -> Result<()> {
    super::check_allowed().context("ONNX Runtime was not found; pass as --runtime what `fsner runtime` prints")?;
    let path = path.context(
        "ONNX Runtime was not found, and there is no home folder to fetch it into; set FSNER_RUNTIME to its path",
    )?;
    let Some(wheel) = wheels().find(|wheel| wheel.cuda.is_none()) else {
        bail!(
            "ONNX Runtime was not found, and can be fetched only for glibc Linux on x86-64 and aarch64; install it, and set FSNER_RUNTIME to its library"
        );
    };
    wheel.fetch(&path)
}

/// Of the GPU builds that run on this major version of CUDA, the newest that serves the most of `gpus`, which are
/// compute capabilities. It takes the place of any other in `folder`.
pub fn for_gpu(folder: &Path, cuda: i32, gpus: &[(i32, i32)]) -> Result<PathBuf> {
    let served = |needs: &Cuda| gpus.iter().filter(|&&gpu| gpu >= needs.oldest_gpu).count();
    let builds = wheels().filter_map(|wheel| Some((wheel, wheel.cuda.filter(|needs| needs.major <= cuda)?)));
    let Some((wheel, needs)) = builds.max_by_key(|(_, needs)| (served(needs), needs.major)) else {
        bail!(
            "a GPU build can be fetched only for glibc Linux on x86-64, and CUDA 12 or later (driver 525); this is CUDA {cuda}"
        );
    };
    if let Some((high, low)) = gpus.iter().max().filter(|_| served(&needs) == 0) {
        bail!(
            "no GPU build that can be fetched has kernels for compute capability {high}.{low}, this machine's highest"
        );
    }
    let path = folder.join(wheel.library());
    if !path.exists() {
        wheel.fetch(&path)?;
    }
    Ok(path)
}

impl Wheel {
    fn library(&self) -> String {
        format!("libonnxruntime.so.{}", self.version)
    }

    fn pip_arguments(&self) -> Vec<String> {
        let (Self { version, processor, .. }, package) = (self, self.cuda.map_or("onnxruntime", |_| "onnxruntime-gpu"));
        let words = format!(
            "download {package}=={version} --no-deps --only-binary=:all: --python-version {PYTHON} --platform manylinux_2_28_{processor}"
        );
        words.split(' ').map(Into::into).collect()
    }

    fn fetch(&self, path: &Path) -> Result<()> {
        log::info!("Fetching ONNX Runtime {} with pip, once", self.version);
        self.install(path).map_err(|cause| {
            anyhow!(
                "ONNX Runtime was not found, and cannot be fetched: {cause:#}\n\
                 On a machine with pip and a network, run\n    pip {}\n\
                 then unzip the wheel, and put its onnxruntime/capi/{} here as\n    {}\n\
                 {}or put it anywhere and name it with --runtime or FSNER_RUNTIME.",
                self.pip_arguments().join(" "),
                self.library(),
                path.display(),
                self.cuda.map_or("", |_| "with the other lib*.so files beside it, "),
            )
        })?;
        log::info!("ONNX Runtime is now in {}", path.display());
        Ok(())
    }

    /// The library comes last, so that it is never there without its providers.
    fn install(&self, path: &Path) -> Result<()> {
        let _bar = progress("Fetching", Counting::Time);
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        run_pip(&self.pip_arguments(), scratch.path())?;
        let mut files = std::fs::read_dir(scratch.path())?.flatten().map(|entry| entry.path());
        let wheel = files.find(|file| file.extension().is_some_and(|end| end == "whl")).context("pip gave no wheel")?;
        copy_checked(File::open(&wheel)?, std::io::sink(), Some(self.sha256))
            .context("pip gave another wheel than the pinned one")?;
        let mut archive = zip::ZipArchive::new(File::open(&wheel)?)?;
        for notice in NOTICES {
            store(archive.by_name(&format!("onnxruntime/{notice}"))?, &path.with_file_name(notice), None)?;
        }
        if self.cuda.is_some() {
            WHEELS.iter().for_each(|other| _ = std::fs::remove_file(path.with_file_name(other.library())));
            for name in ["shared", "cuda", "tensorrt"].map(|provider| format!("libonnxruntime_providers_{provider}.so"))
            {
                store(archive.by_name(&format!("onnxruntime/capi/{name}"))?, &path.with_file_name(name), None)?;
            }
        }
        store(archive.by_name(&format!("onnxruntime/capi/{}", self.library()))?, path, None)
    }
}

fn run_pip(arguments: &[String], folder: &Path) -> Result<()> {
    // `python3 -m pip` comes last, with -I, since it would otherwise import from the current folder.
    for launcher in [&["pip3"][..], &["pip"], &["python3", "-I", "-m", "pip"]] {
        let mut pip = Command::new(launcher[0]);
        pip.args(&launcher[1..]).args(arguments);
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

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    #[test]
    fn a_machine_gets_the_newest_build_that_its_driver_and_its_gpus_run() {
        let folder = tempfile::tempdir().unwrap();
        for version in ["1.26.0", "1.27.0"] {
            std::fs::write(folder.path().join(format!("libonnxruntime.so.{version}")), "").unwrap();
        }
        let chosen = |cuda, gpus: &[(i32, i32)]| match super::for_gpu(folder.path(), cuda, gpus) {
            Ok(path) => path.to_str().unwrap().rsplit_once(".so.").unwrap().1.to_owned(),
            Err(error) => error.to_string(),
        };
        assert_eq!([12, 13, 14].map(|cuda| chosen(cuda, &[])), ["1.26.0", "1.27.0", "1.27.0"]);
        assert_eq!([(6, 0), (7, 0), (7, 5)].map(|gpu| chosen(13, &[gpu])), ["1.26.0", "1.26.0", "1.27.0"]);
        assert_eq!([chosen(12, &[(9, 0)]), chosen(13, &[(9, 0), (6, 1)])], ["1.26.0"; 2]);
        assert_eq!(chosen(13, &[(5, 2), (9, 0)]), "1.27.0");
        assert!(chosen(11, &[(9, 0)]).contains("this is CUDA 11"));
        assert!(chosen(13, &[(5, 2)]).contains("compute capability 5.2"));
    }
}
