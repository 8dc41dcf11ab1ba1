//! `--report`: a JSON line for each replacement, which says where it is and why, and never what it hides.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fsner::Offsets;
use fsner::output::Answer;
use fsner::redact::Redactor;

use super::reader::{Opened, Piece};
use crate::io::input::name_of;
use crate::io::json::write_string;

pub struct Report {
    path: PathBuf,
    file: File,
    offsets: Offsets,
}

impl Report {
    pub fn create(path: &Path, offsets: Offsets) -> Result<Self> {
        let file = File::create(path).with_context(|| format!("cannot write the report {}", path.display()))?;
        Ok(Self { path: path.into(), file, offsets })
    }

    pub fn add(&mut self, piece: &Piece, file: &Opened, redactor: &Redactor) -> Result<()> {
        let (mut out, mut lines, mut outcome, name) = (Vec::new(), piece.lines.iter(), Ok(()), name_of(&file.path));
        piece.batch.for_each_answer(|_, record, answer| {
            let line = lines.next().copied().unwrap_or(0);
            for (index, item) in
                record.and_then(|record| record.items()).unwrap_or(std::slice::from_ref(answer)).iter().enumerate()
            {
                let place = Place {
                    file: &name,
                    line,
                    is_field: record.is_some(),
                    field: record.and_then(|record| Some(&*record.paths()?[index])),
                };
                outcome = std::mem::replace(&mut outcome, Ok(())).and(self.write(&mut out, place, item, redactor));
            }
        });
        outcome?;
        self.file.write_all(&out).with_context(|| format!("cannot write the report {}", self.path.display()))
    }

    fn len_of(&self, bytes: &[u8]) -> usize {
        match self.offsets {
            Offsets::Bytes => bytes.len(),
            Offsets::Utf16 => String::from_utf8_lossy(bytes).encode_utf16().count(),
            _ => String::from_utf8_lossy(bytes).chars().count(),
        }
    }

    /// Offsets count from the start of the line on which a replacement begins, or within a record's field.
    fn write(&self, out: &mut Vec<u8>, mut place: Place, answer: &Answer, redactor: &Redactor) -> Result<()> {
        let Some((text, spans)) = answer.tagged() else { return Ok(()) };
        let (mut done, mut start) = (0, 0);
        for one in redactor.replacements(text, spans)? {
            let mut passed = &text[done.min(one.bytes.start)..one.bytes.start];
            if let Some(last) = memchr::memrchr(b'\n', passed).filter(|_| !place.is_field) {
                place.line += memchr::memchr_iter(b'\n', passed).count() as u64;
                (passed, start) = (&passed[last + 1..], 0);
            }
            (done, start) = (one.bytes.start, start + self.len_of(passed));
            out.extend_from_slice(b"{\"file\":");
            write_string(out, place.file);
            write!(
                out,
                r#","line":{},"start":{start},"end":{}"#,
                place.line,
                start + self.len_of(&text[one.bytes.clone()])
            )?;
            let members = [("label", one.label), ("replacement", &one.text), ("finder", one.finder)];
            for (key, value) in members.into_iter().chain(place.field.map(|field| ("field", field))) {
                write!(out, r#","{key}":"#)?;
                write_string(out, value);
            }
            out.extend_from_slice(b"}\n");
        }
        Ok(())
    }
}

/// Where a text begins.
struct Place<'a> {
    file: &'a str,
    line: u64,
    is_field: bool,
    /// Its path, if several fields are read.
    field: Option<&'a str>,
}
