//! How does a command get its engine? The flags that all share, and fetching what the library finds missing.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueHint;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fsner::{EncoderChoice, Engine, ErrorKind, Options, Precision, Spans, Table};

use crate::fetch::{self, hub};
use crate::terminal::{Counting, progress};

/// What learning and tagging both take.
#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// A folder, an ONNX file, a Hugging Face name, `builtin` or `none` [default: a table's own; to learn, builtin
    /// for prose and none for logs]
    #[arg(long, value_name = "DIR|NAME", value_hint = ValueHint::DirPath)]
    encoder: Option<PathBuf>,
    /// The most cores to keep busy [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The encoder's arithmetic [default: auto, which is int8 unless this encoder's int8 vectors stray]
    #[arg(long, value_parser = one_of::<Precision>(&["auto", "int8", "fp16", "fp32"]))]
    precision: Option<Precision>,
    /// ONNX Runtime's library, or its folder [default: $FSNER_RUNTIME, else found or fetched]
    #[arg(long, value_name = "PATH")]
    runtime: Option<PathBuf>,
    /// A TOML file of flags, such as `threads = 2`; flags given here win
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
}

/// What the commands that tag take.
#[derive(clap::Args)]
pub struct TaggerArgs {
    #[command(flatten)]
    engine: EngineArgs,
    /// Leave out spans that score under this, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share)]
    min_score: Option<f32>,
    /// Tag every line anew, even one that folds as an earlier one did
    #[arg(long)]
    no_cache: bool,
}

/// Parses one of the library's named choices, and lists them in the help.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = fsner::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

fn share(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

impl EngineArgs {
    /// All but the encoder.
    pub fn options(&self) -> Options {
        let mut options = Options::new();
        if let Some(threads) = self.threads {
            options = options.threads(threads.get());
        }
        if let Some(precision) = self.precision {
            options = options.precision(precision);
        }
        if let Some(runtime) = &self.runtime {
            options = options.runtime(runtime);
        }
        options
    }

    /// What `--encoder` names, downloaded if need be.
    pub fn encoder(&self) -> Result<Option<EncoderChoice>> {
        let Some(path) = &self.encoder else { return Ok(None) };
        Ok(Some(match path.to_str() {
            Some("builtin") => EncoderChoice::Builtin,
            Some("none") => EncoderChoice::None,
            _ if path.exists() => EncoderChoice::Folder { path: path.clone(), name: None },
            Some(name) if hub::is_name(name) => {
                EncoderChoice::Folder { path: hub::folder(name)?, name: Some(name.into()) }
            }
            _ => bail!("the encoder {} is neither a folder here nor a Hugging Face name", path.display()),
        }))
    }

    /// The folder of a table's encoder: the one that the flag names, or else the one that the table names.
    /// `None` leaves it to the library, which has the built-in one.
    pub fn encoder_folder(&self, table: &Table) -> Result<Option<PathBuf>> {
        let Some(name) = table.encoder_name() else { return Ok(None) };
        Ok(match self.encoder()? {
            Some(EncoderChoice::Folder { path, .. }) => Some(path),
            Some(EncoderChoice::None) => {
                bail!("the table needs the encoder {name}; learn it again with --encoder none")
            }
            Some(_) => None,
            None if fsner::internal::uses_builtin_encoder(table) || !hub::is_name(name) => None,
            None if name.contains('/') => Some(hub::folder(name)?),
            // A name with no owner may be that of a private folder, which the hub is not to hear.
            None => hub::cached(name),
        })
    }
}

impl TaggerArgs {
    pub fn engine(&self, table: Table) -> Result<Engine> {
        let mut options = self.engine.options().cache(!self.no_cache);
        if let Some(min_score) = self.min_score {
            options = options.min_score(min_score);
        }
        if let Some(folder) = self.engine.encoder_folder(&table)? {
            options = options.encoder(folder);
        }
        with_runtime(|| Engine::new(table.clone(), &options))
    }
}

/// Does `work`, and if that finds no ONNX Runtime, fetches it and tries again.
pub fn with_runtime<T>(work: impl Fn() -> fsner::Result<T>) -> Result<T> {
    match work() {
        Err(error) if error.kind() == ErrorKind::RuntimeMissing => {
            log::debug!("{error}");
            fetch::runtime::fetch()?;
            Ok(work()?)
        }
        result => Ok(result?),
    }
}

/// Tags texts that are all at hand, showing progress.
pub fn tag_all(engine: &Engine, texts: &[&str]) -> Result<Vec<Spans>> {
    let bar = progress("Tagging", Counting::Items(texts.len()));
    let mut results = Vec::with_capacity(texts.len());
    for texts in texts.chunks(512) {
        results.extend(engine.tag_batch(texts).into_iter().collect::<fsner::Result<Vec<_>>>()?);
        bar.inc(texts.len() as u64);
    }
    Ok(results)
}
