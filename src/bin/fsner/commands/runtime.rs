//! `fsner runtime`: which ONNX Runtime would be used? For Makefiles and tests, and to fetch it ahead of need.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use crate::files::runtime;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    crate::io::print([runtime::path()?.as_os_str().as_bytes(), b"\n"].concat())
}
