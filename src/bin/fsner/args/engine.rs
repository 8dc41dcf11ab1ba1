//! The engine's flags, and opening an engine with what it needs fetched.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueHint;
use fsner::output::Renderer;
use fsner::{Device, EncoderChoice, Engine, Options, Precision, Table};

use super::config::ConfigArgs;
use super::lists::ListArgs;
use super::trust::TrustArgs;
use super::values::{one_of, share, size};
use crate::files::fetch::hub;
use crate::files::runtime::{provide_encoder, with_runtime};
use crate::files::watch::WatchArgs;

/// What learning and tagging both take.
#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// A folder, an ONNX file, a Hugging Face name, `builtin`, `english`, `multilingual` or `none` [default: a table's own;
    /// to learn, none for logs, and for prose builtin, which goes by the examples' language]
    #[arg(long, value_name = "DIR|NAME", value_hint = ValueHint::DirPath)]
    pub encoder: Option<PathBuf>,
    /// The most cores to keep busy [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Where the encoder runs; nothing falls back to the CPU [default: cpu]
    #[arg(long, value_parser = one_of::<Device>(Device::NAMES))]
    device: Option<Device>,
    /// Which GPU, counted from 0 [default: 0]
    #[arg(long, value_name = "N")]
    device_number: Option<u32>,
    /// The most GPU memory for the encoder, such as 512MiB or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    device_memory: Option<u64>,
    /// With --device cuda, launch each kernel anew and capture no CUDA graphs
    #[arg(long)]
    no_cuda_graphs: bool,
    /// The encoder's arithmetic [default: auto, which is fp16 on a GPU, else int8 unless its vectors stray]
    #[arg(long, value_parser = one_of::<Precision>(Precision::NAMES))]
    precision: Option<Precision>,
    /// ONNX Runtime's library, or its folder [default: $FSNER_RUNTIME, else found or fetched]
    #[arg(long, value_name = "PATH")]
    runtime: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(clap::Args)]
pub struct ScoreArgs {
    /// Leave out spans that score under this, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share, default_value = "0", help_heading = "Engine")]
    pub min_score: f32,
}

#[derive(clap::Args)]
pub struct CacheArgs {
    /// Tag every line anew, even one that normalises as an earlier one did
    #[arg(long, help_heading = "Engine")]
    pub no_cache: bool,
}

/// What the commands that tag a stream take.
#[derive(clap::Args)]
pub struct TaggerArgs {
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    score: ScoreArgs,
    /// Give only spans with these labels [default: all]
    #[arg(long, value_name = "LABEL,...", value_delimiter = ',', help_heading = "Output")]
    labels: Vec<String>,
    #[command(flatten)]
    cache: CacheArgs,
    /// Take a log line and those that continue it, such as a stack trace, as one event
    #[arg(long, help_heading = "Events")]
    pub multiline: bool,
    #[command(flatten)]
    lists: ListArgs,
    #[command(flatten)]
    trust: TrustArgs,
}

impl EngineArgs {
    /// All but the encoder.
    pub fn options(&self) -> Options {
        let mut options = Options::new().cuda_graphs(!self.no_cuda_graphs);
        if let Some(threads) = self.threads {
            options = options.threads(threads.get());
        }
        if let Some(device) = self.device {
            options = options.device(device);
        }
        if let Some(number) = self.device_number {
            options = options.device_number(number);
        }
        if let Some(bytes) = self.device_memory {
            options = options.device_memory(bytes);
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
        Ok(Some(match (EncoderChoice::named(path), path.to_str()) {
            (choice, _) if !matches!(choice, EncoderChoice::Folder { .. }) => choice,
            _ if !cfg!(feature = "encoders") => bail!("this build of fsner runs no encoders"),
            (folder, _) if path.exists() => folder,
            (_, Some(name)) if hub::is_name(name) => {
                EncoderChoice::Folder { path: hub::folder(name)?, name: Some(name.into()) }
            }
            _ => bail!("the encoder {} is neither a folder here nor a Hugging Face name", path.display()),
        }))
    }

    /// The folder of a table's encoder: the one that the flag names, or else the one that the table names.
    /// `None` leaves it to the library, which has the built-in one.
    fn encoder_folder(&self, table: &Table) -> Result<Option<PathBuf>> {
        let is_on_hub = !table.uses_builtin_encoder() && table.encoder_name().is_some_and(hub::is_name);
        // A flag that repeats the table's own name means the table's own commit too.
        #[cfg(feature = "encoders")]
        if let (Some(name), Some(commit)) = (table.encoder_name().filter(|_| is_on_hub), table.encoder_commit())
            && self.encoder.as_ref().is_none_or(|path| path.as_os_str() == name && !path.exists())
        {
            return hub::recorded(name, commit, table.encoder_fingerprint().unwrap_or_default()).map(Some);
        }
        Ok(match (self.encoder()?, table.encoder_name()) {
            // A table that needs none may be replaced by one that does.
            (Some(EncoderChoice::Folder { path, .. }), _) => Some(path),
            (Some(EncoderChoice::None), Some(name)) => {
                bail!("the table needs the encoder {name}; learn it again with --encoder none")
            }
            (None, Some(name)) if cfg!(feature = "encoders") && name.contains('/') && is_on_hub => {
                Some(hub::folder(name)?)
            }
            (_, Some(name)) => {
                provide_encoder(name)?;
                // A name with no owner may be that of a private folder, which the hub is not to hear.
                (is_on_hub && self.encoder.is_none()).then(|| hub::cached(name)).flatten()
            }
            _ => None,
        })
    }

    /// The encoder that `table` was learnt with, to learn with again. Its name is kept, since `tag` fetches by that.
    pub fn encoder_of(&self, table: &Table) -> Result<EncoderChoice> {
        let Some(name) = table.encoder_name() else { return Ok(EncoderChoice::None) };
        match self.encoder_folder(table)? {
            Some(path) => Ok(EncoderChoice::Folder { path, name: Some(name.into()) }),
            None => match EncoderChoice::builtin_of(table) {
                Some(builtin) => Ok(builtin),
                None => bail!("the table was made with the encoder {name}; give its folder with --encoder"),
            },
        }
    }

    /// An engine for `table`, with what it needs fetched. `options` build on [`Self::options`].
    pub fn open(&self, table: Table, mut options: Options) -> Result<Engine> {
        // Nothing is downloaded on the word of a table that is not trusted.
        options.check_trust(&table, None)?;
        if let Some(folder) = self.encoder_folder(&table)? {
            options = options.encoder(folder);
        }
        with_runtime(|| Engine::new(table.clone(), &options))
    }
}

impl TaggerArgs {
    /// Says what the flags do to the text that `renderer` redacts, if it does.
    pub fn warn_of_redaction(&self, renderer: &Renderer) {
        let redacts = renderer.redacts();
        if redacts && self.score.min_score > 0.0 {
            log::warn!("--min-score leaves in clear what scores under {}", self.score.min_score);
        }
        if redacts && !self.labels.is_empty() {
            log::warn!("--labels does not narrow redaction; --redact-labels does");
        }
    }

    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// `table` with the labels that the lists add.
    pub fn with_lists(&self, table: &Table) -> Result<Table> {
        Ok(self.lists.apply(self.engine.options())?.with_lists(table))
    }

    pub fn engine(&self, table: Table, watch: &WatchArgs) -> Result<Engine> {
        let options = self
            .lists
            .apply(self.engine.options())?
            .cache(!self.cache.no_cache)
            .min_score(self.score.min_score)
            .multiline(self.multiline);
        self.engine.open(table, self.trust.apply(watch.apply(options.labels(&self.labels)))?)
    }
}
