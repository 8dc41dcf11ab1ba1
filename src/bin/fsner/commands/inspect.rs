//! `fsner inspect`: describes a table, or prints its patterns. It needs no encoder.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fsner::Table;
use serde_json::json;

use crate::io::terminal::{count, escape_controls};

/// So many of the examples behind a pattern are numbered, and so many are shown.
const NUMBERED: usize = 12;
const SHOWN: usize = 2;

const NO_PATTERNS: &str = "the table has no patterns: it is for prose, or needs `fsner upgrade` to get them";

#[derive(clap::Args)]
pub struct Args {
    /// A table made by `fsner learn`; - is standard input
    table: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print a log table's patterns, each with the examples behind it
    #[arg(long)]
    patterns: bool,
    /// Print a log table's patterns as expressions that a grok engine runs, one on each line
    #[arg(long, conflicts_with_all = ["json", "patterns"])]
    grok: bool,
}

pub fn run(args: Args) -> Result<()> {
    let table = crate::files::tables::open(&args.table)?;
    if args.grok {
        return crate::io::print(table.to_grok().context(NO_PATTERNS)?);
    }
    if args.patterns {
        return print_patterns(&table, args.json);
    }
    let types = table.labels().iter().zip(table.field_types());
    let patterns = table.patterns().map(|patterns| patterns.len());
    let holds_examples = !table.examples()?.is_empty();
    let encoder = table.encoder_name().zip(table.encoder_fingerprint());
    let (always, never) = (table.always_rules(), table.never_rules());
    let described = table.descriptions();
    if args.json {
        let facts = json!({
            "name": table.name(),
            "revision": table.revision(),
            "labels": table.labels(),
            "descriptions": described.clone().map(|(label, text)| (label.to_owned(), json!(text))).collect::<serde_json::Map<_, _>>(),
            "fields": types.clone().map(|(label, of_type)| (label.clone(), json!(of_type))).collect::<serde_json::Map<_, _>>(),
            "kinds": table.labels().iter().zip(table.kinds()).map(|(label, kind)| (label.to_owned(), json!(kind))).collect::<serde_json::Map<_, _>>(),
            "patterns": patterns,
            "method": table.method(),
            "profile": table.profile(),
            "speed": table.speed(),
            "encoder": encoder.map(|(name, fingerprint)| {
                let mut encoder = json!({"name": name, "fingerprint": fingerprint});
                table.encoder_commit().into_iter().for_each(|commit| encoder["commit"] = json!(commit));
                encoder
            }),
            "examples": table.example_count(),
            "holds_examples": holds_examples,
            "text_version": table.text_version(),
            "recognisers": table.recognisers().map(|(label, one)| (label.to_owned(), json!(one))).collect::<serde_json::Map<_, _>>(),
            "always": always.map(|(label, regex)| json!({"label": label, "regex": regex})).collect::<Vec<_>>(),
            "never": Vec::from_iter(never),
            "signer": table.signer().map(|key| key.to_string()),
            "bytes": table.as_bytes().len(),
        });
        return crate::io::json::print(&facts);
    }
    let held = match table.example_count() {
        0 => "it was learnt from its labels' names",
        _ if holds_examples => "the table holds their text",
        _ => "their text was left out",
    };
    let commit = table.encoder_commit().map_or(String::new(), |commit| format!(", commit {commit}"));
    let facts = [
        ("name", if table.name().is_empty() { "none" } else { table.name() }.to_owned()),
        ("revision", table.revision().to_string()),
        ("labels", table.labels().join(", ")),
        ("fields", Vec::from_iter(types.map(|(label, of_type)| format!("{label}: {of_type}"))).join(", ")),
        ("kinds", kinds_of(&table)),
        ("patterns", patterns.map_or("none".into(), |count| count.to_string())),
        ("method", table.method().to_string()),
        ("profile", format!("{}, text version {}", table.profile(), table.text_version())),
        (
            "encoder",
            encoder
                .map_or("none".into(), |(name, hash)| format!("{name}, {}, fingerprint {hash}{commit}", table.speed())),
        ),
        ("examples", format!("{}; {held}", table.example_count())),
        ("signer", table.signer().map_or("none".into(), |key| key.to_string())),
        ("size", format!("{} bytes", table.as_bytes().len())),
    ];
    let always = always.map(|(label, regex)| ("always", format!("{label}={regex}")));
    let described = described.map(|(label, text)| ("described", format!("{label}={text}")));
    let recognised = table.recognisers().map(|(label, recogniser)| ("recognise", format!("{label}={recogniser}")));
    let never = never.map(|regex| ("never", regex.to_owned()));
    let facts = facts.into_iter().chain(described).chain(recognised).chain(always).chain(never);
    crate::io::print(facts.map(|(name, value)| format!("{name:9} {}\n", escape_controls(&value))).collect::<String>())
}

/// Such as `city: name, patient: person`.
pub fn kinds_of(table: &Table) -> String {
    Vec::from_iter(table.labels().iter().zip(table.kinds()).map(|(label, kind)| format!("{label}: {kind}"))).join(", ")
}

fn print_patterns(table: &Table, as_json: bool) -> Result<()> {
    let patterns = table.patterns().context(NO_PATTERNS)?;
    if as_json {
        return crate::io::json::print(&json!({ "patterns": patterns }));
    }
    let (examples, mut out) = (table.examples()?, String::new());
    for listed in &patterns {
        let pattern = if listed.pattern.is_empty() { "(nothing)".into() } else { escape_controls(&listed.pattern) };
        let numbers = Vec::from_iter(listed.examples.iter().take(NUMBERED).map(u32::to_string)).join(", ");
        let more = if listed.examples.len() > NUMBERED { ", ..." } else { "" };
        let doubt = if listed.exact { "" } else { "; not exact, as they were not marked for all its labels" };
        let id = if listed.part == "key" { String::new() } else { format!("; id {}", listed.id) };
        out += &format!(
            "{:8} {pattern}\n         from {}: {numbers}{more}{doubt}{id}\n",
            listed.part,
            count(listed.examples.len(), "example")
        );
        let shown = if listed.part == "key" { 0 } else { SHOWN };
        for example in listed.examples.iter().take(shown).filter_map(|&number| examples.get(number as usize - 1)) {
            out += &format!(
                "           {}\n",
                escape_controls(&example.to_markup().unwrap_or_else(|| example.text().to_owned()))
            );
        }
    }
    crate::io::print(out)
}
