//! How a table reads a text. A reader splits it into parts, takes the tagger's guess for each part that needs one, and
//! assembles the text's answer.

mod documents;
mod events;
mod flat;
mod line_cache;
mod lines;
mod plain;

use self::documents::{Documents, OpenDocuments};
use self::events::Events;
use self::lines::{LineBuffers, Lines};
use super::finish::Finisher;
use super::guesser::{Guesser, Part};
use super::{Block, Job, Model, Stats};
use crate::find::Findings;
use crate::text::DOCUMENT_VERSION;
use crate::{Options, Result, Table};

/// The working memory for each byte of a text whose tokens are held in part, and of one whose tokens are all held.
const WINDOWED_BYTES: usize = 3;
const WHOLE_BYTES: usize = 24;

pub(super) enum Reader {
    /// A text is one part. Tables of text version 1 that have no patterns read so.
    Plain,
    /// A log table's: each line is parsed by itself.
    Lines(Lines),
    /// The same, but a line and those that continue it are parsed as one.
    Events(Events),
    /// A prose table's: a text is normalised, and cut into segments.
    Documents(Documents),
}

/// What a reader works in. The caches hold for one model.
#[derive(Default)]
pub(super) struct Buffers {
    pub guesser: Guesser,
    pub stats: Stats,
    findings: Findings,
    finisher: Finisher,
    lines: LineBuffers,
    documents: OpenDocuments,
}

impl Buffers {
    /// Gives back the memory of all but the caches.
    pub fn shrink(&mut self) {
        let Self { guesser, stats, lines, .. } = std::mem::take(self);
        *self = Self { guesser: guesser.shrunk(), stats, lines: lines.shrunk(), ..Self::default() };
    }

    /// Whether `line` begins as the examples of a log table do. With any other table, every line does.
    pub fn starts_event(&mut self, model: &Model, line: &[u8]) -> bool {
        model.table.parser().is_none_or(|parser| parser.starts_event(line, &mut self.lines.parse))
    }
}

impl Reader {
    pub fn of(table: &Table, options: &Options) -> Self {
        match (table.text_version(), &table.metadata().conventions, table.parser().cloned()) {
            (DOCUMENT_VERSION, Some(conventions), _) => Self::Documents(Documents::new(table, conventions.clone())),
            (_, _, Some(parser)) if options.multiline => Self::Events(Events(Lines::new(table, parser))),
            (_, _, Some(parser)) => Self::Lines(Lines::new(table, parser)),
            (_, _, None) => Self::Plain,
        }
    }

    pub fn buffers(&self) -> Buffers {
        let least = if let Self::Documents(Documents { conventions, .. }) = self {
            Some(conventions.least_probability())
        } else {
            None
        };
        Buffers { guesser: Guesser::noting_from(least), ..Buffers::default() }
    }

    /// About how many bytes the work on a text takes, without its spans.
    pub fn working_memory(&self, model: &Model, text: &[u8]) -> usize {
        let tokens = text.len() * if model.encoder.is_none() { WINDOWED_BYTES } else { WHOLE_BYTES };
        match self {
            Self::Plain => tokens,
            Self::Lines(_) | Self::Events(_) => tokens + lines::working_memory(text),
            Self::Documents(_) => text.len() * WINDOWED_BYTES + documents::working_memory(text),
        }
    }

    /// Begins on the text `whole`: answers what needs no guess, and asks the tagger about the rest.
    #[inline]
    pub fn split(&self, model: &Model, buffers: &mut Buffers, block: &mut Block, whole: Part) -> Result<()> {
        match self {
            Self::Plain => plain::split(model, buffers, block, whole),
            Self::Lines(lines) => lines.split(model, buffers, block, whole),
            Self::Events(events) => events.split(model, buffers, block, whole),
            Self::Documents(documents) => documents.split(model, buffers, block, whole),
        }
    }

    /// Takes the tagger's guess for a part that has waited for the encoder.
    pub fn guess(&self, model: &Model, buffers: &mut Buffers, block: &mut Block, part: Part) -> Result<()> {
        match self {
            Self::Plain => plain::guess(model, buffers, block, part),
            Self::Lines(lines) | Self::Events(Events(lines)) => lines.guess_later(model, buffers, block, part),
            Self::Documents(_) => documents::guess(model, buffers, block, part),
        }
    }

    /// Nothing waits for the encoder now. Puts the parts' answers together, or asks about more parts first.
    pub fn assemble(&self, model: &Model, buffers: &mut Buffers, jobs: &mut [impl Job]) {
        match self {
            Self::Plain => {}
            Self::Lines(lines) | Self::Events(Events(lines)) => lines.assemble(buffers, jobs),
            Self::Documents(documents) => documents.assemble(model, buffers, jobs),
        }
    }
}
