//! The check that a device can be used, which names each missing piece.

use std::ffi::{c_int, c_uint};

use libloading::Library;
use ort::ep::{self, ExecutionProvider};

use super::providers::{self, Build};
use crate::encoder::runtime::loader::{Runtime, load_runtime};
use crate::error::fail;
use crate::{Device, Error, ErrorKind, Options, Result};

/// What to install, for messages.
pub const GPU_RUNTIME_ADVICE: &str = "take the lib*.so* files in onnxruntime/capi/ of the onnxruntime-gpu 1.26.0 \
    Python wheel, and name their folder in FSNER_RUNTIME";

/// The NVIDIA driver.
pub struct Driver {
    /// The latest CUDA version that it runs, as 1000 times the major and 10 times the minor.
    pub version: i32,
    /// How many GPUs it shows.
    pub gpus: u32,
}

/// Asks the driver, or says why it cannot be asked.
pub fn driver() -> Result<Driver, String> {
    let missing = |_| "the NVIDIA driver (libcuda.so.1) is not installed".to_owned();
    let (mut version, mut count) = (0, 0);
    // SAFETY: these are the driver API's signatures, unchanged since CUDA 2.2, and each pointer is to a live integer.
    let status = unsafe {
        // An initialised driver has threads of its own, so it is never unloaded.
        let library = std::mem::ManuallyDrop::new(Library::new("libcuda.so.1").map_err(missing)?);
        type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
        library.get::<Query>(b"cuDriverGetVersion").map_err(missing)?(&mut version);
        match library.get::<unsafe extern "C" fn(c_uint) -> c_int>(b"cuInit").map_err(missing)?(0) {
            0 => library.get::<Query>(b"cuDeviceGetCount").map_err(missing)?(&mut count),
            status => status,
        }
    };
    match status {
        // 100 is CUDA_ERROR_NO_DEVICE.
        0 | 100 => Ok(Driver { version, gpus: count as u32 }),
        _ => Err(format!("the NVIDIA driver does not start (CUDA error {status})")),
    }
}

impl Runtime {
    /// Whether this build of the runtime holds the device's provider.
    pub fn has_provider(&self, device: Device) -> bool {
        match device {
            Device::Cpu => true,
            Device::Cuda => ep::CUDA::is_available().unwrap_or(false),
            Device::TensorRt => ep::TensorRT::is_available().unwrap_or(false),
        }
    }

    /// Loads the device's providers, which fails with the name of any library that they lack.
    fn register(&self, options: &Options) -> Result<()> {
        let build = Build { buckets: &[], hidden_size: 1, half: true, cache: None };
        let builder = ort::session::Session::builder(&self.environment)?;
        builder.with_execution_providers(providers::of(options.hardware, &build))?;
        Ok(())
    }
}

/// An error that names the device and every missing piece, unless it can be had.
pub fn check_device(options: &Options) -> Result<()> {
    let (device, number) = (options.hardware.device, options.hardware.number);
    if device == Device::Cpu {
        return Ok(());
    }
    let mut missing = Vec::new();
    match load_runtime(options.runtime.as_deref()) {
        Err(error) if error.kind() == ErrorKind::RuntimeMissing => {
            missing.push(format!("ONNX Runtime was not found ({GPU_RUNTIME_ADVICE})"));
        }
        Err(error) => missing.push(error.to_string()),
        Ok(runtime) if !runtime.has_provider(device) => {
            missing.push(format!("{} has no {device} provider ({GPU_RUNTIME_ADVICE})", runtime.path.display()));
        }
        Ok(runtime) => missing.extend(runtime.register(options).err().as_ref().map(cause_of)),
    }
    match driver() {
        Ok(Driver { gpus, .. }) if number < gpus => {}
        Ok(Driver { gpus, .. }) => missing.push(format!("GPU number {number} is wanted, and the driver shows {gpus}")),
        Err(cause) => missing.push(cause),
    }
    if missing.is_empty() {
        return Ok(());
    }
    fail!(Device, "the device {device} cannot be used: {}; `fsner doctor` says more", missing.join("; "))
}

/// The runtime buries the loader's one useful phrase in a page of source locations.
fn cause_of(error: &Error) -> String {
    let message = error.to_string();
    match message.split_once(": cannot open shared object file").and_then(|(before, _)| before.rsplit(' ').next()) {
        Some(library) => format!("its provider needs {library}, which is not on the library path"),
        None => message,
    }
}
