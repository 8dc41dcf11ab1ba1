//! What an encoder needs at run time: ONNX Runtime, and for `best` its folder. Each is fetched when there is none.

use anyhow::Result;
#[cfg(feature = "builtin-best")]
pub use fsner::internal::cli::Best;
use fsner::{Example, Learner};
#[cfg(feature = "onnx")]
use {
    anyhow::{Context, anyhow},
    fsner::internal::cli::{cached_gpu_runtime_folder, cached_runtime_path, check_device, driver, runtime_for},
    fsner::{Device, Options},
    std::path::{Path, PathBuf},
};

/// Does `work`, and if that finds no ONNX Runtime, fetches it and tries again.
pub fn with_runtime<T>(work: impl Fn() -> fsner::Result<T>) -> Result<T> {
    match work() {
        #[cfg(feature = "onnx")]
        Err(error) if error.kind() == fsner::ErrorKind::RuntimeMissing => {
            log::debug!("{error}");
            super::fetch::runtime::fetch(cached_runtime_path())?;
            Ok(work()?)
        }
        result => Ok(result?),
    }
}

/// Makes sure that the library will find the built-in encoder that a table calls `name`.
#[cfg_attr(not(feature = "builtin-best"), expect(unused_variables, reason = "such a build fetches none"))]
pub fn provide_encoder(name: &str) -> Result<()> {
    #[cfg(feature = "builtin-best")]
    Best::named(name).map(super::fetch::best::folder).transpose()?;
    Ok(())
}

/// The same for the one that `learner` will take for `examples`.
#[cfg_attr(not(feature = "builtin-best"), expect(unused_variables, reason = "such a build fetches none"))]
pub fn provide_encoder_for(learner: &Learner, examples: &[Example]) -> Result<()> {
    #[cfg(feature = "builtin-best")]
    learner.needed_best(examples).map(super::fetch::best::folder).transpose()?;
    Ok(())
}

/// The library that would be used on a CPU, fetched if need be.
#[cfg(feature = "onnx")]
pub fn path() -> Result<PathBuf> {
    Ok(with_runtime(|| runtime_for(&Options::new()))?.path)
}

/// The GPU build for a major version of CUDA, or for this machine's driver and GPUs. It is fetched if need be.
#[cfg(feature = "onnx")]
pub fn gpu_path(cuda: Option<i32>) -> Result<PathBuf> {
    let (cuda, gpus) = match cuda {
        Some(cuda) => (cuda, Vec::new()),
        None => {
            let driver = driver().map_err(|cause| anyhow!("{cause}; to fetch for another machine, give --cuda"))?;
            (driver.version / 1000, driver.gpus)
        }
    };
    let folder = cached_gpu_runtime_folder().context("there is no home folder to fetch into")?;
    super::fetch::runtime::for_gpu(&folder, cuda, &gpus)
}

/// What there is of the runtime and the GPU driver, and what each device lacks. `setting` is the user's choice of library.
#[cfg(feature = "onnx")]
pub fn facts(setting: Option<&Path>) -> Vec<(&'static str, String)> {
    let on = |device| setting.iter().fold(Options::new(), Options::runtime).device(device);
    let mut facts = Vec::new();
    match runtime_for(&on(Device::Cuda)) {
        Ok(runtime) => {
            let held = [Device::Cpu, Device::Cuda, Device::TensorRt].into_iter().filter(|&d| runtime.has_provider(d));
            facts.push(("runtime", format!("ONNX Runtime {}, {}", runtime.version, runtime.path.display())));
            facts.push(("providers", held.map(|device| device.to_string()).collect::<Vec<_>>().join(", ")));
            facts.push(("device cpu", "ready".into()));
        }
        Err(error) => {
            facts.push(("runtime", error.to_string()));
            facts.push((
                "device cpu",
                "ready in int8; for fp32 and ONNX files, `fsner runtime` fetches the runtime".into(),
            ));
        }
    }
    let said = driver().map(|driver| {
        let (major, minor) = (driver.version / 1000, driver.version % 1000 / 10);
        let gpus = driver.gpus.iter().enumerate();
        let gpus = gpus.map(|(number, (high, low))| format!("; number {number} has compute capability {high}.{low}"));
        format!("up to CUDA {major}.{minor}, {} GPUs{}", driver.gpus.len(), gpus.collect::<String>())
    });
    facts.push(("driver", said.unwrap_or_else(|cause| cause)));
    for (name, device) in [("device cuda", Device::Cuda), ("device tensorrt", Device::TensorRt)] {
        facts.push((name, check_device(&on(device)).map_or_else(|error| error.to_string(), |()| "ready".into())));
    }
    facts
}
