//! The flags that choose the output format, and the renderer that they make.

#[cfg(test)]
mod tests;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use clap::builder::NonEmptyStringValueParser;
use fsner::Offsets;
use fsner::fields::FieldWriter;
use fsner::output::{Renderer, SpanWriter};
use fsner::redact::{Redactor, Vault};

use super::values::one_of;
use crate::files::keys;
use crate::io::Usage;
use crate::output::{Html, Palette, Pretty, Screen, ShownRedaction};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct RenderArgs {
    /// What is printed for each line [default: pretty on a terminal, else jsonl]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// What JSON offsets count: code points as in Python, the original bytes, or UTF-16 units as in JavaScript
    #[arg(long, value_parser = one_of::<Offsets>(Offsets::NAMES), default_value_t)]
    pub offsets: Offsets,
    /// Print JSON, with the values by label: "fields": {"ip": ["10.2.3.4"]}
    #[arg(long)]
    values: bool,
    /// Give no spans to a log line that is not exact, and withhold it under redaction
    #[arg(long)]
    strict: bool,
    /// With --format fields, the year of a time that has none, or `current`
    #[arg(long, value_parser = year)]
    year: Option<String>,
    /// With --format fields, the time zone of a time that has none: UTC, +01:00, Europe/Oslo or `local`
    #[arg(long, value_parser = zone, allow_hyphen_values = true)]
    zone: Option<String>,
    /// With --format fields, add "keys", with every pair of the line, marked or not
    #[arg(long)]
    all_keys: bool,
    /// With --format fields, give the text of every line, and not only of those that are not exact
    #[arg(long)]
    keep_text: bool,
    /// Each line is a JSON object: tag this key or dotted path, and return the object whole; may be repeated, and
    /// `*` is any key
    #[arg(long, value_name = "NAME")]
    pub field: Vec<String>,
    /// With --field, the key that gets all we add [default: fsner]
    #[arg(long, value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    pub into: Option<String>,
    /// Redact only these labels [default: all]
    #[arg(long, value_name = "LABEL,...", value_delimiter = ',')]
    redact_labels: Vec<String>,
    /// Redact to pseudonyms, keyed by the secret in this file
    #[arg(long, value_name = "FILE")]
    redact_key: Option<PathBuf>,
    /// Redact the whole of a line that is unlike any example
    #[arg(long)]
    withhold_unfamiliar: bool,
    #[arg(skip)]
    can_make_page: bool,
    #[arg(skip)]
    documents: bool,
    #[arg(skip)]
    events: bool,
    #[arg(skip)]
    writes_files: bool,
    #[arg(skip)]
    shown_labels: Vec<String>,
    #[arg(skip)]
    vault: Option<Vault>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A JSON object for each line
    Jsonl,
    /// A JSON object of typed values for each line, nested by dotted label
    Fields,
    /// The line with its spans marked, for reading
    Pretty,
    /// A page that needs nothing else, for a browser
    Html,
    /// The line with its spans replaced
    Redact,
}

impl RenderArgs {
    /// For a command that writes the style's frame too. With `documents`, its texts are
    /// whole files, and keep their line ends.
    pub fn for_files(self, documents: bool, writes_files: bool) -> Self {
        Self { can_make_page: true, documents, writes_files, ..self }
    }

    /// For an engine that gives only spans with these labels.
    pub fn showing(self, labels: &[String]) -> Self {
        Self { shown_labels: labels.into(), ..self }
    }

    pub fn with_vault(self, vault: Option<Vault>) -> Self {
        Self { vault, ..self }
    }

    fn is_on_terminal(&self) -> bool {
        !self.writes_files && std::io::stdout().is_terminal()
    }

    fn format(&self, on_terminal: bool) -> Format {
        self.format.unwrap_or(if on_terminal && !self.values { Format::Pretty } else { Format::Jsonl })
    }

    /// Whether the output is a redaction, or shows what that would hide.
    pub fn shows_hidden(&self) -> bool {
        matches!(self.format(self.is_on_terminal()), Format::Redact | Format::Pretty | Format::Html)
    }

    pub fn has_key(&self) -> bool {
        self.redact_key.is_some()
    }

    /// For texts that are events of several lines, which keep their line ends.
    pub fn for_events(self, events: bool) -> Self {
        Self { events, ..self }
    }

    /// `labels` are the table's.
    pub fn renderer(self, labels: &[impl AsRef<str>]) -> Result<Renderer> {
        let on_terminal = self.is_on_terminal();
        self.renderer_for(labels, on_terminal)
    }

    fn renderer_for(self, labels: &[impl AsRef<str>], on_terminal: bool) -> Result<Renderer> {
        let documents = self.documents || self.events;
        if !self.redact_labels.is_empty() || self.redact_key.is_some() || self.withhold_unfamiliar {
            let needs = "--redact-labels, --redact-key and --withhold-unfamiliar need --format redact";
            match self.format {
                None => Err(Usage(needs.into()))?,
                Some(Format::Redact) => {}
                // A flag may have overridden the config's format, to look at what it would redact.
                Some(_) => log::warn!("nothing is redacted: {needs}"),
            }
        }
        let format = self.format(on_terminal);
        let shown = if self.redact_labels.is_empty() { &self.shown_labels } else { &self.redact_labels };
        let shown = (!self.strict).then(|| Redactor::new().labels(shown));
        if self.values && format != Format::Jsonl {
            log::warn!("--values is left out: it is for --format jsonl");
        }
        if (self.year.is_some() || self.zone.is_some() || self.all_keys || self.keep_text) && format != Format::Fields {
            log::warn!("--year, --zone, --all-keys and --keep-text are left out: they are for --format fields");
        }
        let renderer = match format {
            Format::Fields => {
                let writer = FieldWriter::new().all_keys(self.all_keys).keep_text(self.keep_text);
                let writer = self.year.as_deref().into_iter().try_fold(writer, FieldWriter::year)?;
                Renderer::new(self.zone.as_deref().into_iter().try_fold(writer, FieldWriter::zone)?)
            }
            Format::Jsonl => Renderer::new(SpanWriter::new(self.offsets).values(self.values)),
            Format::Pretty => Renderer::new(Pretty::new(Palette::new(labels), documents, shown)),
            Format::Html if !self.can_make_page => Err(Usage("--format html is for `fsner tag`".into()))?,
            Format::Html => Renderer::new(Html(Palette::new(labels), shown)),
            Format::Redact if on_terminal => Renderer::new(ShownRedaction(self.redactor()?, Screen { documents })),
            Format::Redact => Renderer::new(self.redactor()?),
        };
        Ok(match (&*self.field, self.into.as_deref()) {
            ([], None) => renderer,
            ([], Some(_)) => Err(Usage("--into needs --field".into()))?,
            _ if self.documents => Err(Usage("--field reads lines, and --documents whole files".into()))?,
            (names, into) => renderer.fields(names, into)?,
        }
        .strict(self.strict))
    }

    pub fn redactor(&self) -> Result<Redactor> {
        let redactor = Redactor::new().labels(&self.redact_labels).withhold_unfamiliar(self.withhold_unfamiliar);
        let redactor = self.vault.iter().fold(redactor.strict(self.strict), Redactor::vault);
        let Some(path) = &self.redact_key else { return Ok(redactor) };
        redactor.secret(keys::read_bytes(path)?).map_err(|error| anyhow!("the key {}: {error}", path.display()))
    }

    /// Whether redaction is meant, even if by flags that will be refused for lack of `--format redact`.
    pub fn redacts(&self) -> bool {
        let has_flags = !self.redact_labels.is_empty() || self.redact_key.is_some() || self.withhold_unfamiliar;
        self.format.map_or(has_flags, |format| format == Format::Redact)
    }

    /// A renderer whose output is the same whether or not there is a terminal.
    pub fn renderer_for_programs(self, labels: &[String]) -> Result<Renderer> {
        if !matches!(self.format, None | Some(Format::Jsonl | Format::Fields | Format::Redact)) {
            Err(Usage("this command answers programs, so its --format is jsonl, fields or redact".into()))?;
        }
        self.renderer_for(labels, false)
    }
}

fn year(text: &str) -> fsner::Result<String> {
    FieldWriter::new().year(text).map(|_| text.to_owned())
}

fn zone(text: &str) -> fsner::Result<String> {
    FieldWriter::new().zone(text).map(|_| text.to_owned())
}
