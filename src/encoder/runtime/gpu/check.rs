//! The check that a device can be used, which names each missing piece.

use std::path::PathBuf;

use ort::ep::{self, ExecutionProvider};
use ort::session::Session;

use super::driver::{Driver, driver};
use super::libraries;
use super::providers::{self, Build};
use crate::encoder::places::cache_folder;
use crate::encoder::runtime::loader::{Runtime, file_in, load_runtime, named_runtime};
use crate::error::fail;
use crate::{Device, ErrorKind, Options, Result};

const ADVICE: &str = "`fsner runtime --gpu` fetches the GPU build";
/// CUDA 13 has dropped the GPUs below this compute capability.
const OLDEST_FOR_CUDA_13: (i32, i32) = (7, 5);

impl Runtime {
    /// Whether this build of the runtime holds the device's provider.
    pub fn has_provider(&self, device: Device) -> bool {
        match device {
            Device::Cpu => true,
            Device::Cuda => ep::CUDA::is_available().unwrap_or(false),
            Device::TensorRt => ep::TensorRT::is_available().unwrap_or(false),
        }
    }

    /// Loads the device's providers, and first the libraries that they link. Says what this build lacks.
    fn register(&self, options: &Options, driver: Option<&Driver>) -> Result<(), Vec<String>> {
        let (device, mut names) = (options.hardware.device, Vec::new());
        for provider in [Device::Cuda, device] {
            let file = self.path.with_file_name(format!("libonnxruntime_providers_{provider}.so"));
            names.extend(libraries::linked_by(&file).map_err(|error| vec![format!("{}: {error}", file.display())])?);
        }
        let cuda = names.iter().find_map(|name| name.strip_prefix("libcudart.so.")).unwrap_or_default().to_owned();
        let (folders, mut missing) = (libraries::pip_folders(&self.path, &libraries::python_prefixes()), Vec::new());
        names.retain(|name| !libraries::preload(name, &folders));
        names.sort();
        names.dedup();
        let build = format!("ONNX Runtime {} is built for CUDA {cuda}", self.version);
        let (major, number) = (cuda.parse().unwrap_or(0), options.hardware.number);
        let gpu = driver.and_then(|driver| driver.gpus.get(number as usize));
        if let Some(newest) = driver.map(|driver| driver.version / 1000).filter(|&newest| major > newest) {
            missing.push(format!("{build}, and the driver runs up to CUDA {newest} ({ADVICE} that suits it)"));
        } else if let Some((high, low)) = gpu.filter(|&&gpu| major >= 13 && gpu < OLDEST_FOR_CUDA_13) {
            missing.push(format!(
                "{build}, which does not run on GPU number {number}, of compute capability {high}.{low} ({ADVICE} that \
                 suits it)"
            ));
        } else if !names.is_empty() {
            let (names, packages) = (names.join(", "), libraries::packages(device, &cuda));
            missing.push(format!("{build}, and lacks {names} (`pip install {packages}` brings them)"));
        } else if driver.is_some() {
            let providers = providers::of(options.hardware, &Build { buckets: &[], cache: None });
            let register =
                || -> Result<_> { Ok(Session::builder(&self.environment)?.with_execution_providers(providers)?) };
            missing.extend(register().err().map(|error| error.to_string()));
        }
        if missing.is_empty() { Ok(()) } else { Err(missing) }
    }
}

/// Where the program keeps a GPU build of the runtime that it has fetched.
pub fn cached_gpu_runtime_folder() -> Option<PathBuf> {
    Some(cache_folder()?.join(format!("runtime-{}-gpu", std::env::consts::ARCH)))
}

/// The GPU build that the program has fetched, if it has.
pub fn fetched_gpu_runtime() -> Option<PathBuf> {
    file_in(&cached_gpu_runtime_folder()?)
}

/// Loads the runtime that is named. If none is, a GPU takes the fetched GPU build before any other.
pub fn runtime_for(options: &Options) -> Result<Runtime> {
    let is_free = options.hardware.device != Device::Cpu && named_runtime().is_none();
    let fetched = is_free.then(fetched_gpu_runtime).flatten();
    load_runtime(options.runtime.as_deref().or(fetched.as_deref()))
}

/// An error that names the device and every missing piece, unless it can be had.
pub fn check_device(options: &Options) -> Result<()> {
    let (device, number) = (options.hardware.device, options.hardware.number);
    if device == Device::Cpu {
        return Ok(());
    }
    let driver = driver();
    let mut missing = match runtime_for(options) {
        Err(error) if error.kind() == ErrorKind::RuntimeMissing => {
            vec![format!("ONNX Runtime was not found ({ADVICE})")]
        }
        Err(error) => vec![error.to_string()],
        Ok(runtime) if !runtime.has_provider(device) => {
            let advice = fetched_gpu_runtime().map_or(ADVICE.into(), |fetched| {
                format!("a process keeps the first runtime that it loads; set FSNER_RUNTIME to {}", fetched.display())
            });
            vec![format!("{} has no {device} provider ({advice})", runtime.path.display())]
        }
        Ok(runtime) => runtime.register(options, driver.as_ref().ok()).err().unwrap_or_default(),
    };
    match driver.map(|driver| driver.gpus.len()) {
        Ok(gpus) if (number as usize) < gpus => {}
        Ok(gpus) => missing.push(format!("GPU number {number} is wanted, and the driver shows {gpus}")),
        Err(cause) => missing.push(cause),
    }
    if missing.is_empty() {
        return Ok(());
    }
    fail!(Device, "the device {device} cannot be used: {}", missing.join("; "))
}
