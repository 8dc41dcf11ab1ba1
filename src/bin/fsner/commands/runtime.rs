//! `fsner runtime`: prints the path of ONNX Runtime, for Makefiles and tests, and fetches it if need be.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use crate::files::runtime;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    crate::io::print([runtime::path()?.as_os_str().as_bytes(), b"\n"].concat())
}
