//! `fsner runtime`: prints the path of ONNX Runtime, for Makefiles and tests, and fetches it if need be.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use crate::files::runtime;

#[derive(clap::Args)]
pub struct Args {
    /// The GPU build that suits the driver and the GPUs, which `--device cuda` and `tensorrt` then find by themselves
    #[arg(long)]
    gpu: bool,
    /// The GPU build for this version of CUDA, whatever the driver and the GPUs
    #[arg(long, value_name = "12|13", requires = "gpu", value_parser = clap::value_parser!(i32).range(12..=13))]
    cuda: Option<i32>,
}

pub fn run(args: Args) -> Result<()> {
    let path = if args.gpu { runtime::gpu_path(args.cuda) } else { runtime::path() }?;
    crate::io::print([path.as_os_str().as_bytes(), b"\n"].concat())
}
