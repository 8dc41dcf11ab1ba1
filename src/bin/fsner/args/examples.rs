//! The flags for reading files of examples.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fsner::{Example, ExampleReader, Format};

use crate::io::decode::EncodingArgs;
use crate::io::input::{is_stdin, name_of};
use crate::io::terminal;

/// The help for an argument that names files of examples.
pub const FILES_HELP: &str = "Files of typed markup, JSON lines, CoNLL columns or CSV, annotation tools' exports, or tables; - is standard input";

/// How files of examples are read.
#[derive(clap::Args)]
#[command(next_help_heading = "Examples")]
pub struct ExampleArgs {
    /// The files' format [default: told from each file's content]
    #[arg(long, value_name = "FORMAT", value_parser = format())]
    from: Option<Format>,
    /// The JSON key, dotted path or CSV column that holds the text, or the text with marks in it
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// What numbered tags stand for, from 0 on, such as O,B-PER,I-PER; or numbered labels, such as 7=PER,8=LOC
    #[arg(long, value_name = "TAG,...", value_delimiter = ',')]
    tag_names: Vec<String>,
    #[command(flatten)]
    encoding: EncodingArgs,
}

fn format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::NAMES.iter().map(|(name, _)| name)).try_map(|name| name.parse::<Format>())
}

impl ExampleArgs {
    /// Reads every file, and warns of what is doubtful in them.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Vec<Example>> {
        Ok(self.read_counting(paths)?.0)
    }

    /// The same, with the number of warnings.
    pub fn read_counting(&self, paths: &[PathBuf]) -> Result<(Vec<Example>, usize)> {
        let reader = self.from.into_iter().fold(ExampleReader::new().tag_names(&self.tag_names), ExampleReader::format);
        let reader = self.field.iter().fold(reader, ExampleReader::field);
        let reader = self.encoding.encoding.iter().try_fold(reader, |reader, named| reader.encoding(named.name()))?;
        let (mut examples, mut warnings) = (Vec::new(), 0);
        for path in paths {
            // `brat/*` names each document twice.
            if ExampleReader::annotations_beside(path).is_some_and(|annotations| paths.contains(&annotations)) {
                continue;
            }
            let reading = match is_stdin(path) {
                true => reader.read(&name_of(path), crate::io::input::open(path)?)?,
                false => reader.open(path)?,
            };
            terminal::warn_of(&reading.warnings);
            if reading.examples.is_empty() {
                log::warn!("{} holds no examples", name_of(path));
            }
            warnings += reading.warnings.len() + usize::from(reading.examples.is_empty());
            examples.extend(reading.examples);
        }
        Ok((examples, warnings))
    }
}
