//! Writing each batch's answers, to standard output or to its file's own output.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use anyhow::{Context, Result};
use fsner::output::Renderer;
use fsner::redact::Redactor;

use super::reader::{Opened, Piece};
use super::report::Report;
use super::tally::Tally;
use crate::io::terminal;
use crate::output::{Readers, Replacement, encode};

pub struct Writer {
    pub renderer: Renderer,
    pub redactor: Option<Redactor>,
    pub report: Option<Report>,
    pub tally: Arc<Tally>,
    /// Whether a file that cannot be read leaves the others to be.
    pub goes_on: bool,
    /// Once a file's output has begun: that, unless it is standard output.
    pub output: Option<Option<Replacement>>,
}

impl Writer {
    /// A batch is large while input flows and small when it pauses, so writing each at once serves both.
    pub fn write(&mut self, piece: &mut Piece) -> Result<()> {
        if let Some(failure) = piece.failure.take() {
            self.output = None;
            if !self.goes_on {
                return Err(failure);
            }
            terminal::report_failure(&failure);
            self.tally.add_unread();
            return Ok(());
        }
        let Some(file) = piece.file.clone() else { return Ok(()) };
        let (is_new, name) = (Cell::new(self.output.is_none()), Cell::new(piece.batch.document.take()));
        let output = RefCell::new(self.output.take().map_or_else(|| self.begin(&file), Ok)?);
        let print = |mut bytes: &[u8]| -> Result<()> {
            let mut whole = Vec::new();
            if is_new.take() && file.written_as.is_some_and(|(_, has_mark)| has_mark) {
                whole.extend_from_slice("\u{FEFF}".as_bytes());
            }
            if let Some(name) = name.take() {
                // A document's own last line end serves.
                let own = bytes.strip_suffix(b"\n").filter(|rest| rest.ends_with(b"\n") && !file.keeps_ends);
                self.renderer.style().write_named(&mut whole, &name, own.unwrap_or(bytes));
                bytes = &[];
            }
            whole.extend_from_slice(if whole.is_empty() { &[] } else { bytes });
            let bytes = if whole.is_empty() { bytes } else { &whole };
            let bytes = file.written_as.map_or(bytes.into(), |(encoding, _)| encode(encoding, bytes));
            match &mut *output.borrow_mut() {
                Some(output) => Ok(output.write(&bytes)?),
                None => crate::io::print(bytes),
            }
        };
        // A redaction is made whole, so none of it is printed before the vault is on disk.
        match &self.redactor {
            Some(redactor) => redactor.saving(|| piece.batch.write_deferred(print))??,
            None => piece.batch.write_deferred(print)?,
        }
        self.tally.add(&piece.batch);
        if let (Some(report), Some(redactor)) = (&mut self.report, &self.redactor) {
            report.add(piece, &file, redactor)?;
        }
        print(&piece.batch.output)?;
        match output.into_inner() {
            Some(mut output) if piece.is_last => {
                output.write(self.renderer.style().frame().1.as_bytes())?;
                output.finish()?;
            }
            output => self.output = (!piece.is_last).then_some(output),
        }
        Ok(())
    }

    /// What redaction has missed is in an output, so it is no more readable than its input.
    fn begin(&self, file: &Opened) -> Result<Option<Replacement>> {
        let Some(path) = &file.output else { return Ok(None) };
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        let mut output = Replacement::begin(Readers::at(&file.path), path)?;
        output.write(self.renderer.style().frame().0.as_bytes())?;
        Ok(Some(output))
    }
}
