//! `fsner doctor`: reports what this machine can run, and what to install for the rest. It fetches nothing.

use std::ffi::c_int;
use std::path::PathBuf;

use anyhow::Result;

use crate::files::runtime;
use crate::io::terminal::escape_controls;

#[derive(clap::Args)]
pub struct Args {
    /// ONNX Runtime's library, or its folder [default: $FSNER_RUNTIME, else found]
    #[arg(long, value_name = "PATH")]
    runtime: Option<PathBuf>,
}

/// How a library tells its version.
enum Version {
    Silent,
    Returned(&'static str),
    Written(&'static str),
}

/// What the GPU build of ONNX Runtime 1.26 links, and what installs it.
const LIBRARIES: [(&str, Version, &str); 8] = [
    ("libcudart.so.12", Version::Written("cudaRuntimeGetVersion"), "CUDA 12"),
    ("libcublas.so.12", Version::Silent, "CUDA 12"),
    ("libcublasLt.so.12", Version::Returned("cublasLtGetVersion"), "CUDA 12"),
    ("libcurand.so.10", Version::Written("curandGetVersion"), "CUDA 12"),
    ("libcufft.so.11", Version::Written("cufftGetVersion"), "CUDA 12"),
    ("libcudnn.so.9", Version::Returned("cudnnGetVersion"), "cuDNN 9 for CUDA 12"),
    ("libnvinfer.so.10", Version::Returned("getInferLibVersion"), "TensorRT 10, for --device tensorrt only"),
    ("libnvonnxparser.so.10", Version::Silent, "TensorRT 10, for --device tensorrt only"),
];

pub fn run(args: Args) -> Result<()> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut facts = vec![
        ("fsner", env!("CARGO_PKG_VERSION").to_owned()),
        ("processor", format!("{}, {cores} usable cores; {}", std::env::consts::ARCH, features().join(" "))),
    ];
    facts.extend(runtime::facts(args.runtime.as_deref()));
    for (name, version, package) in &LIBRARIES {
        facts.push((
            name,
            look_at(name, version).unwrap_or_else(|| format!("not on the library path: install {package}")),
        ));
    }
    facts.extend(runtime::device_facts(args.runtime.as_deref()));
    crate::io::print(
        facts.iter().map(|(name, fact)| format!("{name:22} {}\n", escape_controls(fact))).collect::<String>(),
    )
}

/// The instruction sets that the encoder's speed depends on.
fn features() -> Vec<&'static str> {
    macro_rules! present {
        ($detected:ident: $($name:tt),+) => {
            [$(($name, std::arch::$detected!($name))),+].into_iter().filter(|(_, has)| *has).map(|(name, _)| name).collect()
        };
    }
    #[cfg(target_arch = "x86_64")]
    return present!(is_x86_feature_detected: "sse4.2", "avx2", "fma", "avxvnni", "avx512f", "avx512vnni");
    #[cfg(target_arch = "aarch64")]
    return present!(is_aarch64_feature_detected: "neon", "dotprod", "i8mm");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Vec::new()
}

fn look_at(name: &str, version: &Version) -> Option<String> {
    // SAFETY: these are NVIDIA's libraries, which the runtime would load too. Each function is called with the
    // signature that its header gives; one that returns a `size_t` has its value in the low half.
    let number = unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new(name).ok()?);
        match version {
            Version::Silent => None,
            Version::Returned(name) => library.get::<unsafe extern "C" fn() -> c_int>(*name).ok().map(|get| get()),
            Version::Written(name) => {
                library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>(*name).ok().and_then(|get| {
                    let mut number = 0;
                    (get(&mut number) == 0).then_some(number)
                })
            }
        }
    };
    Some(number.map_or("found".into(), |number| format!("found, version {number}")))
}
