//! `fsner convert`: prints examples as JSON lines. Overlapping marks are kept.

use std::path::PathBuf;

use anyhow::Result;

use crate::args::examples::{ExampleArgs, FILES_HELP};
use crate::output::{Answer, Found, json};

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
        let marks = example.marks().iter().map(|mark| (mark.start..mark.end, &*mark.label));
        let spans: Vec<_> =
            marks.map(|(at, label)| Found { shown: at.clone(), original: at, label, score: None }).collect();
        let answer = Answer::untagged(example.text(), &spans);
        json::Style::default().write_record(&mut out, &answer);
        out.push(b'\n');
        if out.len() >= BLOCK_BYTES {
            crate::io::print(out.drain(..))?;
        }
    }
    crate::io::print(out)
}
