//! `fsner convert`: what do these files hold, as JSON lines? Overlapping marks are kept.

use std::path::PathBuf;

use anyhow::Result;

use crate::render::{Answer, Found, json};

#[derive(clap::Args)]
pub struct Args {
    /// Files of typed markup, JSON lines or CoNLL columns, or tables; - is standard input
    #[arg(required = true)]
    examples: Vec<PathBuf>,
    /// Each line is a JSON object, with marks inside this key or dotted path
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let mut out = Vec::new();
    for example in crate::examples::read(&args.examples, args.field.as_deref())? {
        let marks = example.marks().iter().map(|mark| (mark.start..mark.end, &*mark.label));
        let spans: Vec<_> =
            marks.map(|(at, label)| Found { shown: at.clone(), original: at, label, score: None }).collect();
        let answer = Answer { text: example.text(), spans: &spans, unfamiliar: false, error: None };
        json::Style::default().write_record(&mut out, &answer);
        out.push(b'\n');
    }
    crate::print(out)
}
