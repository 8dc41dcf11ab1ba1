//! `fsner convert`: prints examples as JSON lines. Overlapping marks are kept.

use std::path::PathBuf;

use anyhow::Result;

use crate::args::examples::{ExampleArgs, FILES_HELP};

const BLOCK_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, help = FILES_HELP)]
    examples: Vec<PathBuf>,
    #[command(flatten)]
    reading: ExampleArgs,
}

pub fn run(args: Args) -> Result<()> {
    let mut out = Vec::new();
    for example in args.reading.read(&args.examples)? {
        fsner::output::write_example(&mut out, &example);
        out.push(b'\n');
        if out.len() >= BLOCK_BYTES {
            crate::io::print(out.drain(..))?;
        }
    }
    crate::io::print(out)
}
