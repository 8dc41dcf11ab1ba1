//! `fsner upgrade`: learns a table again from the examples that it holds, with this release's built-in encoder,
//! patterns and text version.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fsner::{EncoderChoice, Learner, Profile, Report, Table};

use super::learn::{learn, warn_of_report};
use crate::args::engine::EngineArgs;
use crate::files::tables;

#[derive(clap::Args)]
pub struct Args {
    /// A table made by an earlier release
    table: PathBuf,
    /// Where to write the new table [default: in place]
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> Result<()> {
    let old = Table::open(&args.table)?;
    let (path, output) = (args.table.display(), args.output.as_ref().unwrap_or(&args.table));
    tables::check_output(output, [&args.table])?;
    let Some((new, report)) = refit(&old, &args.engine).with_context(|| path.to_string())? else {
        log::info!("{path} needs no upgrade.");
        return args.output.iter().try_for_each(|output| tables::save(&old, output));
    };
    tables::save(&new, output)?;
    warn_of_report(&report);
    if old.signer().is_some() {
        log::warn!("the old table was signed, and the new one is not; see `fsner sign`");
    }
    let encoder = new.encoder_name().unwrap_or("none");
    log::info!("Wrote {}, revision {}, for the encoder {encoder}.", output.display(), new.revision());
    Ok(())
}

/// `None` if the table has all three already. It then keeps its bytes, and so its revision and signature.
fn refit(old: &Table, engine: &EngineArgs) -> Result<Option<(Table, Report)>> {
    let lacks_patterns = old.profile() == Profile::Logs && !old.has_patterns();
    let is_outdated = lacks_patterns || old.profile() == Profile::Prose && old.text_version() == 1;
    let encoder = match engine.encoder()?.or_else(|| EncoderChoice::builtin_of(old)) {
        Some(encoder) => encoder,
        None if is_outdated => engine.encoder_of(old)?,
        None => return Ok(None),
    };
    let learner = match Learner::extending(old) {
        Ok(learner) => learner,
        Err(_)
            if (old.encoder_name().is_some() || is_outdated && encoder == EncoderChoice::None)
                && engine.open(old.clone(), engine.options()).is_ok() =>
        {
            if is_outdated {
                let lack = if lacks_patterns { "gets no patterns" } else { "stays as it is" };
                log::warn!("the table was saved without its examples, so it {lack}; learn it again from their files");
            }
            return Ok(None);
        }
        Err(error) => return Err(error.into()),
    };
    let learnt = learn(&learner.encoder(encoder).options(engine.options()), &[])?;
    Ok(Some(learnt).filter(|(new, _)| is_outdated || new.encoder_fingerprint() != old.encoder_fingerprint()))
}
