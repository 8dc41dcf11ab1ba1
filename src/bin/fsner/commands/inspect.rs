//! `fsner inspect`: what is this table? It needs no encoder to say.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::render::json::write_verbatim;
use crate::terminal::harmless;

#[derive(clap::Args)]
pub struct Args {
    /// A table made by `fsner learn`; - is standard input
    table: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let table = crate::tables::open(&args.table)?;
    let holds_examples = !table.examples()?.is_empty();
    let encoder = table.encoder_name().zip(table.encoder_fingerprint());
    let (always, never) = fsner::internal::rules_of(&table);
    if args.json {
        let facts = json!({
            "name": table.name(),
            "revision": table.revision(),
            "labels": table.labels(),
            "method": table.method(),
            "profile": table.profile(),
            "speed": table.speed(),
            "encoder": encoder.map(|(name, fingerprint)| json!({"name": name, "fingerprint": fingerprint})),
            "examples": table.example_count(),
            "holds_examples": holds_examples,
            "always": always.iter().map(|(label, regex)| json!({"label": label, "regex": regex})).collect::<Vec<_>>(),
            "never": never,
            "signer": table.signer().map(|key| key.to_string()),
            "bytes": table.as_bytes().len(),
        });
        let mut out = Vec::new();
        write_verbatim(&mut out, &facts.to_string());
        out.push(b'\n');
        return crate::print(out);
    }
    let held = if holds_examples { "the table holds their text" } else { "their text was left out" };
    let facts = [
        ("name", if table.name().is_empty() { "none" } else { table.name() }.to_owned()),
        ("revision", table.revision().to_string()),
        ("labels", table.labels().join(", ")),
        ("method", table.method().to_string()),
        ("profile", table.profile().to_string()),
        (
            "encoder",
            encoder.map_or("none".into(), |(name, hash)| format!("{name}, {}, fingerprint {hash}", table.speed())),
        ),
        ("examples", format!("{}; {held}", table.example_count())),
        ("signer", table.signer().map_or("none".into(), |key| key.to_string())),
        ("size", format!("{} bytes", table.as_bytes().len())),
    ];
    let always = always.iter().map(|(label, regex)| ("always", format!("{label}={regex}")));
    let facts = facts.into_iter().chain(always).chain(never.iter().map(|regex| ("never", regex.clone())));
    crate::print(facts.map(|(name, value)| format!("{name:9} {}\n", harmless(&value))).collect::<String>())
}
