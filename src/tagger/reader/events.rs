//! The reader of log events, such as a line with its stack trace.

use super::Buffers;
use super::lines::{Lines, is_one_line};
use crate::Result;
use crate::patterns::Match;
use crate::tagger::guesser::Part;
use crate::tagger::{Block, Model};
use crate::text::lines_of;

pub(crate) struct Events(pub Lines);

impl Events {
    /// An event that no pattern matches whole is read line by line.
    pub(super) fn split(&self, model: &Model, buffers: &mut Buffers, block: &mut Block, whole: Part) -> Result<()> {
        let (Self(reader @ Lines { parser, .. }), text) = (self, block.text(whole.text));
        if is_one_line(text) {
            return reader.read(model, buffers, block, whole);
        }
        let mut lines = std::mem::take(&mut buffers.lines.starts);
        lines.extend(
            lines_of(text).map(|line| (parser.starts_event(&text[line.clone()], &mut buffers.lines.parse), line)),
        );
        let outcome = lines.chunk_by(|_, (starts, _)| !starts).try_for_each(|event| {
            let bytes = event[0].1.start..event[event.len() - 1].1.end;
            let joined = (event.len() > 1)
                .then(|| parser.parse(&block.text(whole.text)[bytes.clone()], &mut buffers.lines.parse));
            if let Some(outcome) = joined.filter(|&outcome| outcome != Match::Partial) {
                let event = buffers.lines.add(block, whole, bytes, false)?;
                reader.take_match(model, buffers, outcome, block, event);
                return Ok(());
            }
            event.iter().enumerate().try_for_each(|(number, (_, line))| {
                let line = buffers.lines.add(block, whole, line.clone(), number > 0)?;
                reader.read(model, buffers, block, line)
            })
        });
        lines.clear();
        buffers.lines.starts = lines;
        outcome
    }
}
