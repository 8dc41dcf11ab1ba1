//! `fsner restore`: puts a vault's values back into redacted text, or into a model's answer to it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fsner::Syntax;
use fsner::redact::{Restored, Restorer, Vault};

use crate::args::values::one_of;
use crate::io::decode::{EncodingArgs, read_some};
use crate::io::input::{name_of, open, or_stdin};
use crate::io::terminal::{count, escape_controls_in_lines};
use crate::output::encode;

/// How many of the missing placeholders are named.
const MAX_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Text with placeholders [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The vault that `fsner tag --vault` has written
    #[arg(long, value_name = "FILE")]
    vault: PathBuf,
    /// What the text is written in, and so how values are escaped; auto goes by a file's extension
    #[arg(long, value_parser = one_of::<Syntax>(Syntax::NAMES), default_value_t)]
    syntax: Syntax,
    #[command(flatten)]
    encoding: EncodingArgs,
}

pub fn run(args: Args) -> Result<()> {
    super::tag::refuse_to_read_the_output(&args.files)?;
    let (mut vault, mut missing, mut buffer) = (None, BTreeSet::new(), vec![0; 64 << 10]);
    let is_shown = std::io::IsTerminal::is_terminal(&std::io::stdout());
    for path in or_stdin(&args.files) {
        let failed = || format!("cannot read {}", name_of(&path));
        let mut input = args.encoding.reader(name_of(&path), open(&path)?).with_context(failed)?;
        // In a pipe from `tag`, the vault is there by the time that text comes.
        let vault = match &vault {
            Some(vault) => vault,
            None => vault.insert(Vault::open_existing(&args.vault)?),
        };
        let mut restorer =
            Restorer::new(vault, if args.syntax == Syntax::Auto { Syntax::of_path(&path) } else { args.syntax });
        crate::io::print(encode(input.encoding, if input.has_mark { "\u{FEFF}" } else { "" }.as_bytes()))?;
        let encoding = input.encoding;
        let mut print = |restored: Restored| {
            missing.extend(restored.missing.iter().cloned());
            match is_shown {
                true => crate::io::print(escape_controls_in_lines(&restored.text())),
                false => crate::io::print(encode(encoding, &restored.bytes)),
            }
        };
        while let len @ 1.. = read_some(&mut input.reader, &mut buffer).with_context(failed)? {
            print(restorer.push(&buffer[..len])?)?;
        }
        print(restorer.finish()?)?;
    }
    let named = Vec::from_iter(missing.iter().take(MAX_NAMED).map(String::as_str)).join(", ");
    let more = if missing.len() > MAX_NAMED { " and more" } else { "" };
    ensure!(
        missing.is_empty(),
        "the vault lacks {}, left as found: {named}{more}",
        count(missing.len(), "placeholder")
    );
    Ok(())
}
