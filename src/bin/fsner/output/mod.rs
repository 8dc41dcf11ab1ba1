//! What is printed for a tagged line? The flags that decide it, and the way to each format.

mod answer;
pub mod batch;
mod cover;
mod fields;
mod html;
pub mod json;
mod object;
mod parts;
mod pretty;
mod redact;
#[cfg(test)]
mod tests;
mod times;

use std::borrow::Cow;
use std::io::IsTerminal;
use std::path::PathBuf;

pub use self::answer::{Answer, Found, Tagged};
pub use self::object::{Field, Object};
use anyhow::Result;
use clap::ValueEnum;
use clap::builder::NonEmptyStringValueParser;
use fsner::Table;
use fsner::internal::{ADDED_KEY, has_patterns};

use crate::io::Usage;
use crate::io::terminal::harmless;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct RenderArgs {
    /// What is printed for each line [default: pretty on a terminal, else jsonl]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// What JSON offsets count
    #[arg(long, value_enum, default_value_t)]
    offsets: Offsets,
    /// Print JSON, with the values by label: "fields": {"ip": ["10.2.3.4"]}
    #[arg(long)]
    values: bool,
    /// Give no spans to a log line that is not exact, and withhold it under redaction
    #[arg(long)]
    strict: bool,
    /// With --format fields, the year of a time that has none, or `current`
    #[arg(long, value_parser = times::year)]
    year: Option<times::Year>,
    /// With --format fields, the time zone of a time that has none: UTC, +01:00, Europe/Oslo or `local`
    #[arg(long, value_parser = times::zone, allow_hyphen_values = true)]
    zone: Option<jiff::tz::TimeZone>,
    /// Each line is a JSON object: tag this key or dotted path, and return the object whole
    #[arg(long, value_name = "NAME")]
    pub field: Option<String>,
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

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Offsets {
    /// Code points, as Python does
    #[default]
    Chars,
    /// The original bytes, as Rust, C and Go do
    Bytes,
    /// UTF-16 code units, as JavaScript and Java do
    Utf16,
}

pub struct Renderer {
    style: Style,
    field: Option<Field>,
    /// Whether a line that is not exact loses its spans.
    pub strict: bool,
}

enum Style {
    Json(json::Style),
    Fields(fields::Fields),
    Pretty(pretty::Pretty),
    Html(html::Html),
    Redact(redact::Redactor),
}

impl RenderArgs {
    /// For a command that writes [`Renderer::opening`] and [`Renderer::closing`] too. With `documents`, its texts are
    /// whole files, and keep their line ends.
    pub fn for_files(self, documents: bool) -> Self {
        Self { can_make_page: true, documents, ..self }
    }

    /// For texts that are events of several lines, which keep their line ends.
    pub fn for_events(self, events: bool) -> Self {
        Self { events, ..self }
    }

    /// `labels` are the table's.
    pub fn renderer(self, labels: &[impl AsRef<str>]) -> Result<Renderer> {
        self.renderer_for(labels, std::io::stdout().is_terminal())
    }

    fn renderer_for(self, labels: &[impl AsRef<str>], on_terminal: bool) -> Result<Renderer> {
        let documents = self.documents || self.events;
        let labels: Vec<&str> = labels.iter().map(AsRef::as_ref).collect();
        if !self.redact_labels.is_empty() || self.redact_key.is_some() || self.withhold_unfamiliar {
            let needs = "--redact-labels, --redact-key and --withhold-unfamiliar need --format redact";
            match self.format {
                None => Err(Usage(needs.into()))?,
                Some(Format::Redact) => {}
                // A flag may have overridden the config's format, to look at what it would redact.
                Some(_) => log::warn!("nothing is redacted: {needs}"),
            }
        }
        let format = self.format.unwrap_or(if on_terminal && !self.values { Format::Pretty } else { Format::Jsonl });
        if self.values && format != Format::Jsonl {
            log::warn!("--values is left out: it is for --format jsonl");
        }
        if (self.year.is_some() || self.zone.is_some()) && format != Format::Fields {
            log::warn!("--year and --zone are left out: they are for --format fields");
        }
        let style = match format {
            Format::Fields => {
                Style::Fields(fields::Fields::new(times::Clock { year: self.year, zone: self.zone.clone() }))
            }
            Format::Jsonl => Style::Json(json::Style { offsets: self.offsets, values: self.values }),
            Format::Pretty => Style::Pretty(pretty::Pretty::new(Palette::new(&labels), documents)),
            Format::Html if !self.can_make_page => Err(Usage("--format html is for `fsner tag`".into()))?,
            Format::Html => Style::Html(html::Html(Palette::new(&labels))),
            Format::Redact => {
                Style::Redact(redact::Redactor::new(&self, &labels, on_terminal.then_some(Screen { documents }))?)
            }
        };
        let field = match (self.field, self.into) {
            (None, None) => None,
            (Some(_), _) if self.documents => Err(Usage("--field reads lines, and --documents whole files".into()))?,
            (None, Some(_)) => Err(Usage("--into needs --field".into()))?,
            (Some(name), into) => Some(Field { name, into: into.unwrap_or_else(|| ADDED_KEY.into()) }),
        };
        if let Some(Field { name, into }) = &field
            && name.strip_prefix(into).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        {
            Err(Usage(format!(
                "adding under {into:?} would overwrite the field {name:?}; name another key with --into"
            )))?;
        }
        Ok(Renderer { style, field, strict: self.strict })
    }
}

impl Renderer {
    pub fn field(&self) -> Option<&Field> {
        self.field.as_ref()
    }

    /// What a watcher asks before it takes a table: whether that would let through what is to be redacted, or could
    /// parse nothing exactly.
    pub fn admission(&self) -> impl Fn(&Table) -> Result<()> + Send + use<> {
        let redactor = if let Style::Redact(redactor) = &self.style { Some(redactor.clone()) } else { None };
        let strict = self.strict;
        move |table| {
            if strict && !has_patterns(table) {
                Err(Usage(
                    "--strict needs a log table with patterns; `fsner upgrade` gives an old one its own".into(),
                ))?;
            }
            redactor.iter().try_for_each(|redactor| redactor.admit(table))
        }
    }

    /// Appends exactly one line. Under `--field`, `object` is the input line if that is a JSON object.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, object: Option<Object>, answer: &Answer) {
        match (&self.style, &self.field) {
            (Style::Json(style), None) => style.write_record(out, answer),
            (Style::Json(style), Some(field)) => match object {
                Some(object) => object.write(out, field, None, |out| style.write_findings(out, answer)),
                None => field.write_alone(out, |out| style.write_record(out, answer)),
            },
            (Style::Fields(fields), None) => fields.write(out, answer, false),
            (Style::Fields(fields), Some(field)) => match object {
                Some(object) => object.write(out, field, None, |out| fields.write(out, answer, true)),
                None => field.write_alone(out, |out| json::Style::default().write_record(out, answer)),
            },
            (Style::Pretty(pretty), _) => pretty.write(out, answer),
            (Style::Html(html), _) => html.write(out, answer),
            (Style::Redact(redactor), None) => redactor.write_line(out, answer),
            (Style::Redact(redactor), Some(field)) => redactor.write_object(out, field, object, answer),
        }
        out.push(b'\n');
    }

    /// What comes before the first answer.
    pub fn opening(&self) -> Vec<u8> {
        if let Style::Html(html) = &self.style { html.opening() } else { Vec::new() }
    }

    /// What comes after the last.
    pub fn closing(&self) -> &'static str {
        if let Style::Html(_) = &self.style { html::CLOSING } else { "" }
    }

    /// Puts a file's name to what [`Self::write`] gave for its text.
    pub fn name_document(&self, name: &str, written: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(written.len() + name.len() + 32);
        let mut written = written.strip_suffix(b"\n").filter(|rest| rest.ends_with(b"\n")).unwrap_or(written);
        match &self.style {
            Style::Json(_) => {
                out.extend_from_slice(b"{\"file\":");
                json::write_string(&mut out, name);
                out.push(b',');
                written = &written[1..];
            }
            // Our own object comes last.
            Style::Fields(_) => {
                out.extend_from_slice(&written[..written.len() - b"}}\n".len()]);
                out.extend_from_slice(b",\"file\":");
                json::write_string(&mut out, name);
                written = b"}}\n";
            }
            Style::Pretty(_) => out.extend(format!("==> {} <==\n", harmless(name)).bytes()),
            Style::Html(_) => html::write_heading(&mut out, name),
            // A name may give away what the text no longer does.
            Style::Redact(_) => {}
        }
        out.extend_from_slice(written);
        out
    }
}

/// The table's labels, which take the colours in turn.
struct Palette {
    labels: Vec<String>,
}

impl Palette {
    fn new(labels: &[&str]) -> Self {
        Self { labels: labels.iter().map(|&label| label.to_owned()).collect() }
    }

    /// A label that came with a later table has no turn, but must keep its colour.
    fn turn(&self, label: &str) -> usize {
        self.labels.iter().position(|known| known == label).unwrap_or_else(|| label.bytes().map(usize::from).sum())
    }
}

/// How text goes to a terminal.
#[derive(Clone, Copy)]
struct Screen {
    /// A document keeps its line ends, and anything else stays on one line.
    documents: bool,
}

impl Screen {
    fn show(self, text: &str) -> Cow<'_, str> {
        if self.documents { lines_of(text).map(harmless).collect::<Vec<_>>().join("\n").into() } else { harmless(text) }
    }
}

/// Unlike [`str::lines`], it gives an empty last line after a last line end.
fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.split("\r\n").flat_map(|lines| lines.split('\n'))
}
