//! What is printed for a tagged line? The flags that decide it, and the way to each format.

mod answer;
mod cover;
pub mod json;
mod pretty;
mod redact;
#[cfg(test)]
mod tests;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Once;

pub use answer::{Answer, Found, Tagged};
use anyhow::Result;
use clap::ValueEnum;
use clap::builder::NonEmptyStringValueParser;
use fsner::Table;
use fsner::internal::{ADDED_KEY, Located};

use crate::Usage;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Output")]
pub struct RenderArgs {
    /// [default: pretty on a terminal, else jsonl]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// What JSON offsets count
    #[arg(long, value_enum, default_value_t)]
    offsets: Offsets,
    /// Add the values by label: "fields": {"ip": ["10.2.3.4"]}
    #[arg(long)]
    values: bool,
    /// Each line is a JSON object: tag this key or dotted path, and return the object whole
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// With --field, the key that gets all we add [default: fsner]
    #[arg(long, value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    into: Option<String>,
    /// Redact only these labels [default: all]
    #[arg(long, value_name = "LABEL,...", value_delimiter = ',')]
    redact_labels: Vec<String>,
    /// Redact to pseudonyms, keyed by the secret in this file
    #[arg(long, value_name = "FILE")]
    redact_key: Option<PathBuf>,
    /// Redact the whole of a line that is unlike any example
    #[arg(long)]
    withhold_unfamiliar: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A JSON object for each line
    Jsonl,
    /// The line with its spans marked, for reading
    Pretty,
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

/// The field to tag, and the key for what we add.
pub struct Field {
    pub name: String,
    pub into: String,
}

/// An input line that is a JSON object.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub line: &'a str,
    pub located: &'a Located,
}

pub struct Renderer {
    style: Style,
    field: Option<Field>,
}

enum Style {
    Json(json::Style),
    Pretty(pretty::Pretty),
    Redact(redact::Redactor),
}

impl RenderArgs {
    /// `labels` are the table's.
    pub fn renderer(self, labels: &[impl AsRef<str>]) -> Result<Renderer> {
        let labels: Vec<&str> = labels.iter().map(AsRef::as_ref).collect();
        let on_terminal = std::io::stdout().is_terminal();
        if !self.redact_labels.is_empty() || self.redact_key.is_some() || self.withhold_unfamiliar {
            let needs = "--redact-labels, --redact-key and --withhold-unfamiliar need --format redact";
            match self.format {
                None => Err(Usage(needs.into()))?,
                Some(Format::Redact) => {}
                // A flag may have overridden the config's format, to look at what it would redact.
                Some(_) => log::warn!("nothing is redacted: {needs}"),
            }
        }
        let style = match self.format.unwrap_or(if on_terminal { Format::Pretty } else { Format::Jsonl }) {
            Format::Jsonl => Style::Json(json::Style { offsets: self.offsets, values: self.values }),
            Format::Pretty => Style::Pretty(pretty::Pretty::new(&labels)),
            Format::Redact => {
                if self.values {
                    log::warn!("--values is left out: it would show what is redacted");
                }
                Style::Redact(redact::Redactor::new(&self, &labels, on_terminal)?)
            }
        };
        let field = match (self.field, self.into) {
            (None, None) => None,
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
        Ok(Renderer { style, field })
    }
}

impl Renderer {
    pub fn field(&self) -> Option<&Field> {
        self.field.as_ref()
    }

    /// What a watcher asks before it takes a table: whether that would let through what is to be redacted.
    pub fn admission(&self) -> impl Fn(&Table) -> Result<()> + Send + use<> {
        let redactor = if let Style::Redact(redactor) = &self.style { Some(redactor.clone()) } else { None };
        move |table| redactor.iter().try_for_each(|redactor| redactor.admit(table))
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
            (Style::Pretty(pretty), _) => pretty.write(out, answer),
            (Style::Redact(redactor), None) => redactor.write_line(out, answer),
            (Style::Redact(redactor), Some(field)) => redactor.write_object(out, field, object, answer),
        }
        out.push(b'\n');
    }
}

impl Field {
    /// An object that holds only what we add.
    fn write_alone(&self, out: &mut Vec<u8>, write_added: impl FnOnce(&mut Vec<u8>)) {
        out.push(b'{');
        self.write_key(out);
        write_added(out);
        out.push(b'}');
    }

    fn write_key(&self, out: &mut Vec<u8>) {
        json::write_string(out, &self.into);
        out.push(b':');
    }
}

/// Writes a JSON value.
type WriteValue<'a> = &'a dyn Fn(&mut Vec<u8>);

impl Object<'_> {
    /// Writes the object as it came, but for the value that we add and, if one is given, a new value for the field.
    fn write(self, out: &mut Vec<u8>, field: &Field, rewrite: Option<WriteValue>, write_added: impl Fn(&mut Vec<u8>)) {
        let Self { line, located } = self;
        let close = line.trim_end().len() - 1;
        let append = |out: &mut Vec<u8>| {
            if line[..close].trim() != "{" {
                out.push(b',');
            }
            field.write_key(out);
            write_added(out);
        };
        let added: (_, WriteValue) = match located.added.clone() {
            Some(old) => {
                static WARNED: Once = Once::new();
                WARNED
                    .call_once(|| log::warn!("the input's own {:?} key is replaced; --into names another", field.into));
                (old, &write_added)
            }
            None => (close..close, &append),
        };
        let mut edits = [located.field.clone().ok().zip(rewrite), Some(added)];
        edits.sort_unstable_by_key(|edit| edit.as_ref().map(|(range, _)| range.start));
        let mut done = 0;
        for (range, write) in edits.into_iter().flatten() {
            json::write_verbatim(out, &line[done..range.start]);
            write(out);
            done = range.end;
        }
        json::write_verbatim(out, &line[done..=close]);
    }
}
