//! Splitting of files and standard input into lines, in bounded memory. It never waits while it has a whole line to
//! give, which is how callers know when input pauses.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::decode::{Decoded, EncodingArgs, read_some};
use super::input::{is_stdin, name_of, open, or_stdin};

/// Bytes asked for in one read.
const CHUNK: usize = 256 << 10;

/// A line, without its LF or CRLF.
#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    Text(&'a [u8]),
    /// Longer than the limit, or than memory allows, and not kept.
    TooLong,
}

pub struct Lines {
    waiting: std::vec::IntoIter<PathBuf>,
    encoding: EncodingArgs,
    /// The file that the lines in `buffer` are from, whether it has ended, and how many of its lines have been given.
    current: Option<Decoded>,
    has_ended: bool,
    line_number: usize,
    limit: usize,
    /// `buffer[start..end]` has not been given out, and `buffer[start..searched]` holds no LF.
    buffer: Vec<u8>,
    start: usize,
    searched: usize,
    end: usize,
    /// The line under way has passed the limit.
    discarding: bool,
    /// `buffer[ascii_from..end]` is ASCII, so its lines need no check of their encoding.
    ascii_from: usize,
    /// Whether a file with no LF may end its lines with CR, and whether the current one does.
    takes_cr: bool,
    has_cr_ends: bool,
    /// Whether the LF at the buffer's end is not the file's own.
    lacks_end: bool,
    total_bytes: Option<u64>,
    read_bytes: u64,
}

impl Lines {
    /// Reads `paths` in turn, or standard input if there are none. A missing file is refused before any is read.
    pub fn open(paths: &[PathBuf], limit: usize, encoding: EncodingArgs) -> Result<Self> {
        let paths = or_stdin(paths);
        let mut total_bytes = Some(0);
        for path in &paths {
            let mut size = None;
            if !is_stdin(path) {
                let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
                ensure!(!metadata.is_dir(), "cannot read {}: it is a folder", path.display());
                size = metadata.is_file().then_some(metadata.len());
            }
            total_bytes = total_bytes.zip(size).map(|(total, size)| total + size);
        }
        Ok(Self {
            waiting: paths.into_iter(),
            encoding,
            current: None,
            has_ended: false,
            line_number: 0,
            limit,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            end: 0,
            discarding: false,
            ascii_from: 0,
            takes_cr: false,
            has_cr_ends: false,
            lacks_end: false,
            total_bytes,
            read_bytes: 0,
        })
    }

    /// Makes CR the line end of a file that has no LF near its start. This is for callers that owe no answer for each line.
    pub fn taking_cr(self) -> Self {
        Self { takes_cr: true, ..self }
    }

    /// Opens the next file, and leaves it to the caller to say if it is no text. `reads_cr` says that the caller makes lines of
    /// one that ends them with CR.
    pub fn start(&mut self, reads_cr: bool) -> Result<&mut Decoded> {
        let path = self.waiting.next().context("there is no file to read")?;
        let file = self
            .encoding
            .reader(name_of(&path), open(&path)?)
            .with_context(|| format!("cannot read {}", name_of(&path)))?;
        if file.has_cr_ends && !reads_cr && !self.takes_cr {
            log::warn!(
                "{} seems to end its lines with CR alone, which ends none here; save it with LF or CRLF",
                file.name
            );
        }
        (self.has_ended, self.line_number, self.has_cr_ends, self.lacks_end) = (false, 0, false, false);
        Ok(self.current.insert(file))
    }

    /// Takes the file that has been [started](Self::start) whole, as one line.
    pub fn document(&mut self) -> Result<Line<'_>> {
        let (file, max) = (self.current.as_mut().context("no file is open")?, (self.limit as u64).saturating_add(1));
        self.buffer.clear();
        let read = file.reader.by_ref().take(max).read_to_end(&mut self.buffer);
        self.read_bytes += read.with_context(|| format!("cannot read {}", file.name))? as u64;
        if self.buffer.len() > self.limit {
            return Ok(Line::TooLong);
        }
        file.check(&self.buffer, 1);
        Ok(Line::Text(&self.buffer))
    }

    /// The size of all input, if that can be known.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total_bytes
    }

    /// Differs for each file that lines come from.
    pub fn file_number(&self) -> usize {
        self.waiting.len()
    }

    /// How much input has been given out.
    pub fn position(&self) -> u64 {
        self.read_bytes.saturating_sub((self.end - self.start) as u64)
    }

    /// The next line, if it is here already.
    #[inline]
    pub fn next_ready(&mut self) -> Option<Line<'_>> {
        if !self.find_line_end() {
            return None;
        }
        let (line, is_ascii) = (&self.buffer[self.start..self.searched], self.start >= self.ascii_from);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        self.searched += 1;
        (self.start, self.line_number) = (self.searched, self.line_number + 1);
        Some(if std::mem::take(&mut self.discarding) || line.len() > self.limit {
            Line::TooLong
        } else {
            self.current.iter().filter(|_| !is_ascii).for_each(|file| file.check(line, self.line_number));
            Line::Text(line)
        })
    }

    /// The same with the line's end, if it has one, and whether it is its file's first.
    pub fn next_whole(&mut self) -> Option<(Line<'_>, bool)> {
        let start = self.start;
        let is_text = self.next_ready()? != Line::TooLong;
        let end = self.start - usize::from(self.lacks_end && self.start == self.end);
        Some((if is_text { Line::Text(&self.buffer[start..end]) } else { Line::TooLong }, self.line_number == 1))
    }

    /// Waits until a line is ready. False when all input has ended.
    pub fn wait(&mut self) -> Result<bool> {
        while !self.find_line_end() {
            self.make_room();
            let Some(file) = self.current.as_mut().filter(|_| !self.has_ended) else {
                if self.waiting.len() == 0 {
                    return Ok(false);
                }
                let file = self.start(false)?;
                file.binary.inspect(|kind| log::warn!("{} {kind}", file.name));
                continue;
            };
            let room = &mut self.buffer[self.end..self.end + CHUNK];
            let read = read_some(&mut file.reader, room).with_context(|| format!("cannot read {}", file.name))?;
            self.ascii_from = self.end + if room[..read].is_ascii() { 0 } else { read };
            (self.end, self.has_ended) = (self.end + read, read == 0);
            self.read_bytes += read as u64;
            let is_telling = self.takes_cr && self.line_number == 0 && (self.has_ended || self.end >= CHUNK);
            self.has_cr_ends |= is_telling && !self.buffer[..self.end].contains(&b'\n');
            if self.has_cr_ends {
                self.buffer[..self.end].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
                self.searched = self.start;
            }
            if self.has_ended && (self.end > 0 || self.discarding) {
                // A file's last line ends with the file, and does not run into the next one's first.
                self.buffer[self.end] = b'\n';
                (self.end, self.lacks_end) = (self.end + 1, true);
            }
        }
        Ok(true)
    }

    /// Moves `searched` to the next LF, or to the end.
    #[inline]
    fn find_line_end(&mut self) -> bool {
        let found = memchr::memchr(b'\n', &self.buffer[self.searched..self.end]);
        self.searched = found.map_or(self.end, |at| self.searched + at);
        found.is_some()
    }

    /// Moves the unfinished line to the front, or drops it, and leaves a chunk free behind it.
    fn make_room(&mut self) {
        // One byte over the limit may yet turn out to be the CR of a CRLF.
        self.discarding |= self.end - self.start > self.limit.saturating_add(1);
        if self.end - self.start > CHUNK && self.buffer.capacity() < self.end + CHUNK {
            self.discarding |= !super::memory::try_reserve(&mut self.buffer, CHUNK + self.end / 8);
        }
        if self.discarding {
            self.start = self.end;
        }
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
        }
        self.end -= self.start;
        (self.start, self.searched) = (0, self.end);
        let needed = self.end + CHUNK;
        if self.buffer.len() < needed || self.buffer.len() > 4 * needed {
            self.buffer.resize(needed, 0);
            self.buffer.shrink_to(2 * needed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor};

    use super::*;

    /// Gives a few bytes at a time, as a pipe may.
    struct Trickle(Cursor<Vec<u8>>, usize);

    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut buffer[..self.1])
        }
    }

    fn split(source: impl Read + Send + 'static, limit: usize) -> (Vec<String>, usize) {
        let mut lines = Lines::open(&[], limit, EncodingArgs::default()).unwrap();
        lines.waiting.next();
        lines.current = Some(lines.encoding.reader(String::new(), Box::new(source)).unwrap());
        let (mut found, mut max_held) = (Vec::new(), 0);
        while lines.wait().unwrap() {
            max_held = max_held.max(lines.buffer.capacity());
            found.push(match lines.next_ready().unwrap() {
                Line::Text(text) => String::from_utf8_lossy(text).into_owned(),
                Line::TooLong => "LONG".into(),
            });
        }
        (found, max_held)
    }

    #[test]
    fn lines_are_the_same_however_they_arrive() {
        let utf16: Vec<u8> = "\u{FEFF}a😀\r\n上\nz".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let cases: [(&[u8], &[&str]); 7] = [
            (b"", &[]),
            (b"\xEF\xBB\xBF", &[]),
            (b"\xEF\xBB\xBFa\r\n\n\0\rb", &["a", "", "\0\rb"]),
            (b"12345\r\n123456\nok\n1234567890123", &["12345", "LONG", "ok", "LONG"]),
            (b"a\n\xFF\xFEb\n", &["a", "\u{FFFD}\u{FFFD}b"]),
            (b"\xFF\xFEa\0\x3D\xD8\n\0b\0c", &["a\u{FFFD}", "b\u{FFFD}"]),
            (&utf16, &["a😀", "上", "z"]),
        ];
        for (bytes, expected) in cases {
            for step in [1, 2, 3, 7, 64] {
                assert_eq!(split(Trickle(Cursor::new(bytes.to_vec()), step), 5).0, expected, "{bytes:?} by {step}");
            }
        }
    }

    #[test]
    fn a_line_over_the_limit_is_not_held() {
        let (found, max_held) = split(io::repeat(b'x').take(50 << 20).chain(&b"\nnext"[..]), 1000);
        assert_eq!(found, ["LONG", "next"]);
        assert!(max_held <= 3 * CHUNK, "{max_held}");
    }
}
