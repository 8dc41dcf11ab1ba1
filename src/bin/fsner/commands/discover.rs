//! `fsner discover`: the kinds of line in a raw log, and a table that parses them.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use fsner::Table;
use fsner::discover::{Discoverer, Discovery};

use crate::files::private::readers_of;
use crate::files::tables;
use crate::io::Usage;
use crate::io::decode::EncodingArgs;
use crate::io::lines::{Line, Lines};
use crate::io::terminal::{self, Counting, count, escape_controls};

/// A longer line is not read. A record may be this long though its field is short.
const MAX_RECORD_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Raw log lines [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write a table that parses the kinds of line
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    /// Look only at the lines that this table does not parse exactly
    #[arg(long)]
    table: Option<PathBuf>,
    /// Each line is a JSON object: look at this key or dotted path
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// Print a JSON object for each kind of line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    encoding: EncodingArgs,
}

pub fn run(args: Args) -> Result<()> {
    tables::refuse_as_lines(&args.files)?;
    if let Some(output) = &args.output {
        tables::check_output(output, &args.files)?;
        let real = |path: &PathBuf| path.canonicalize().ok();
        if real(output).is_some_and(|output| args.table.as_ref().and_then(real) == Some(output)) {
            Err(Usage(
                "the new table would parse only the new kinds of line; write it to another file than --table".into(),
            ))?;
        }
    }
    let discoverer = args.field.iter().fold(Discoverer::new(), Discoverer::field);
    let mut discoverer =
        args.table.iter().try_fold(discoverer, |discoverer, path| discoverer.beyond(&Table::open(path)?))?;
    let mut lines = Lines::open(&args.files, MAX_RECORD_BYTES, args.encoding)?.taking_cr();
    let bar = terminal::progress("Reading", Counting::Bytes(lines.total_bytes()));
    while lines.wait()? {
        while let Some(line) = lines.next_ready() {
            if let Line::Text(line) = line { discoverer.add(line) } else { discoverer.add_too_long() }
        }
        bar.set_position(lines.position());
    }
    let found = discoverer.finish();
    drop(bar);
    if let Some(field) = args.field.as_ref().filter(|_| found.lines > 0) {
        ensure!(found.unplaced_lines < found.lines, "no line is a JSON object with a message in the field {field:?}");
    }
    // It is written first, so that a reader that leaves early does not cost it.
    if let Some(output) = &args.output {
        let _turn = tables::wait_for_turn(output);
        tables::save(&found.table()?.only_for(readers_of(crate::io::input::or_stdin(&args.files))), output)?;
    }
    crate::io::print(if args.json { found.to_json_lines() } else { listing(&found) })?;
    let share = |lines: u64| format!("{lines} ({:.1}%)", 100.0 * lines as f64 / found.lines.max(1) as f64);
    let known =
        args.table.map_or(String::new(), |_| format!(" The table parses {} exactly.", share(found.known_lines)));
    let kinds = count(found.kinds.len(), if known.is_empty() { "kind" } else { "new kind" });
    log::info!(
        "Found {kinds} among {}.{known} Not placed: {}.",
        count(found.lines as usize, "line"),
        share(found.unplaced_lines)
    );
    args.output.inspect(|output| {
        log::info!("Wrote {}. It holds a few lines of each kind, as its examples.", output.display())
    });
    Ok(())
}

fn listing(found: &Discovery) -> String {
    let wide = found.kinds.first().map_or(0, |commonest| commonest.count.to_string().len()).max("header".len());
    let header = found.header.iter().filter(|_| !found.kinds.is_empty());
    let mut out = String::from_iter(header.map(|header| format!("{:>wide$}  {}\n", "header", escape_controls(header))));
    for kind in &found.kinds {
        let (template, example) = (escape_controls(&kind.template), escape_controls(&kind.example));
        _ = writeln!(out, "{:wide$}  {template}\n{:wide$}    {example}", kind.count, "");
    }
    out
}
