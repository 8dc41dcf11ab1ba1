//! A vault's file: a first line that names the format, and then a JSON line for each record. It only ever grows.
//!
//! A writer locks the file, reads what others have added, appends and syncs. A last line with no end is one that a killed writer
//! had not finished, so no placeholder of it was given out. Readers pass over it, and the next writer cuts it off.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::entries::{Entries, Record};
use crate::error::fail;
use crate::util::os;
use crate::{Error, Result};

const FIRST_LINE: &[u8] = b"{\"fsner_vault\":1}\n";

pub(super) struct VaultFile {
    path: PathBuf,
    /// How many of its bytes and lines have been read.
    len: u64,
    lines: usize,
    /// While records are added: the file, which is locked, and the lines for it.
    locked: Option<File>,
    pending: Vec<u8>,
}

impl VaultFile {
    /// Makes sure that there is a file at `path`, and that its name survives a crash.
    pub fn create(path: &Path) -> Result<()> {
        let create = || -> io::Result<()> {
            os::private().append(true).create(true).open(path)?;
            os::folder_sync(path.canonicalize()?.parent().unwrap_or(path))?()
        };
        create().map_err(|cause| Error::io("write the vault", path, cause))
    }

    pub fn at(path: &Path) -> Result<Self> {
        let path = path.canonicalize().map_err(|cause| Error::io("read the vault", path, cause))?;
        if !path.is_file() {
            fail!(Io, "the vault {} is not a regular file", path.display());
        }
        Ok(Self { path, len: 0, lines: 0, locked: None, pending: Vec::new() })
    }

    /// Adds the records that have not been read yet.
    fn read(&mut self, file: &File, entries: &mut Entries) -> Result<()> {
        let (path, mut line) = (&self.path, Vec::new());
        let failed = |cause| Error::io("read the vault", path, cause);
        if file.metadata().map_err(failed)?.len() < self.len {
            fail!(Io, "the vault {} has been cut short or replaced while in use", path.display());
        }
        let mut reader = BufReader::new(file);
        reader.seek(SeekFrom::Start(self.len)).map_err(failed)?;
        loop {
            line.clear();
            let limit = if self.lines == 0 { 64 } else { u64::MAX };
            io::Read::take(&mut reader, limit).read_until(b'\n', &mut line).map_err(failed)?;
            let is_first = FIRST_LINE.starts_with(line.trim_ascii_end())
                && (line.trim_ascii_end().ends_with(b"}") || !line.ends_with(b"\n"));
            match self.lines {
                0 if !is_first && line.starts_with(b"{\"fsner_vault\":") => {
                    fail!(Io, "the vault {} is of a later format; update fsner", path.display())
                }
                0 if !is_first => fail!(Io, "{} is no vault: it does not begin as one does", path.display()),
                _ if !line.ends_with(b"\n") => return Ok(()),
                0 => {}
                _ if line.trim_ascii().is_empty() => {}
                // The parser's message would quote a value.
                number => match serde_json::from_slice(&line) {
                    Ok(record) => entries.add(record),
                    Err(_) => {
                        fail!(Io, "{}:{}: the vault is damaged: this line is no record", path.display(), number + 1)
                    }
                },
            }
            (self.len, self.lines) = (self.len + line.len() as u64, self.lines + 1);
        }
    }

    pub fn refresh(&mut self, entries: &mut Entries) -> Result<()> {
        if self.locked.is_some() {
            return Ok(());
        }
        let file = File::open(&self.path).and_then(|file| file.lock_shared().map(|()| file));
        self.read(&file.map_err(|cause| Error::io("read the vault", &self.path, cause))?, entries)
    }

    /// Waits for other writers, and reads what they have added. The file is opened anew each time, since a lock on an open file
    /// would be shared with a forked process.
    pub fn lock(&mut self, entries: &mut Entries) -> Result<()> {
        if self.locked.is_none() {
            let file =
                OpenOptions::new().read(true).append(true).open(&self.path).and_then(|file| file.lock().map(|()| file));
            let file = file.map_err(|cause| Error::io("write the vault", &self.path, cause))?;
            self.read(&file, entries)?;
            self.locked = Some(file);
        }
        Ok(())
    }

    pub fn push(&mut self, record: &Record) {
        if self.len == 0 && self.pending.is_empty() {
            self.pending.extend_from_slice(FIRST_LINE);
        }
        serde_json::to_writer(&mut self.pending, record).expect("a record is strings and flags");
        self.pending.push(b'\n');
    }

    /// Writes the new records to the disk, and lets other writers in.
    pub fn commit(&mut self) -> Result<()> {
        let Some(mut file) = self.locked.take().filter(|_| !self.pending.is_empty()) else { return Ok(()) };
        let written =
            file.set_len(self.len).and_then(|()| file.write_all(&self.pending)).and_then(|()| file.sync_data());
        written.map_err(|cause| Error::io("write the vault", &self.path, cause))?;
        self.len += self.pending.len() as u64;
        self.lines += memchr::memchr_iter(b'\n', &std::mem::take(&mut self.pending)).count();
        Ok(())
    }

    /// Has the file read from its start next time.
    pub fn forget(&mut self) {
        (self.len, self.lines, self.locked) = (0, 0, None);
        self.pending.clear();
    }
}
