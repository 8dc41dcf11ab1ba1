//! `fsner suggest`: prints the lines most worth marking, as typed markup that is ready to be corrected.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use fsner::suggest::{MAX_LINE_BYTES, Suggester};
use fsner::{Profile, Table};

use crate::args::engine::EngineArgs;
use crate::args::values::{ProfileChoice, profile};
use crate::io::decode::EncodingArgs;
use crate::io::lines::{Line, Lines};
use crate::io::terminal::{self, Counting, count};

#[derive(clap::Args)]
pub struct Args {
    /// Raw lines, or with --documents files and folders [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Prefer the lines that would make most others exact, or that this table is unsure of, and mark them as it would
    #[arg(long)]
    table: Option<PathBuf>,
    /// The most lines to print
    #[arg(short = 'n', long, value_name = "N", default_value = "10")]
    count: NonZeroUsize,
    /// Each line is a JSON object: look at this key or dotted path, and put the marks inside it
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// Each file is a document: offer its sentences, however it is wrapped
    #[arg(long, conflicts_with = "field")]
    documents: bool,
    /// What kind of text this is [default: the table's, else auto]
    #[arg(long, value_parser = profile())]
    profile: Option<ProfileChoice>,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> Result<()> {
    crate::files::tables::refuse_as_lines(&args.files)?;
    let table = args.table.as_ref().map(Table::open).transpose()?;
    let engine = table.map(|table| args.engine.open(table, args.engine.options())).transpose()?;
    let suggester = args.field.iter().fold(Suggester::new(engine.as_ref()), Suggester::field);
    let profile = args.profile.and_then(|choice| choice.0).or(args.documents.then_some(Profile::Prose));
    let mut suggester = profile.into_iter().fold(suggester, Suggester::profile);
    if args.documents { read_documents(&args, &mut suggester) } else { read_lines(&args, &mut suggester) }?;
    let bar = terminal::progress("Choosing", Counting::Time);
    let chosen = suggester.choose(args.count.get())?;
    drop(bar);
    if let Some(share) = chosen.exact_share {
        log::info!("The table parses about {:.1}% of these lines exactly.", 100.0 * share);
    }
    if chosen.lines.len() < args.count.get() {
        log::info!("Found {} worth marking.", count(chosen.lines.len(), "line"));
    }
    let out = chosen.to_markup();
    crate::io::print(if std::io::stdout().is_terminal() { terminal::escape_controls_in_lines(&out) } else { out })
}

fn read_lines(args: &Args, suggester: &mut Suggester) -> Result<()> {
    let mut lines = Lines::open(&args.files, MAX_LINE_BYTES, args.encoding)?;
    let bar = terminal::progress("Reading", Counting::Bytes(lines.total_bytes()));
    while lines.wait()? {
        while let Some(line) = lines.next_ready() {
            if let Line::Text(line) = line { suggester.add(line) } else { suggester.add_too_long() }
        }
        bar.set_position(lines.position());
    }
    Ok(())
}

fn read_documents(args: &Args, suggester: &mut Suggester) -> Result<()> {
    let _bar = terminal::progress("Reading", Counting::Time);
    crate::io::documents::each_sentence(&args.files, args.table.as_slice(), args.encoding, |name, sentence| {
        match sentence {
            Ok(sentence) => suggester.add_text(&sentence.text),
            Err(why) => log::warn!("{name} is left out: {why}"),
        }
    })
}
