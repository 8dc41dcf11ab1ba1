//! The pipe to rsyslog, and a shutdown that loses no message.
//!
//! A message that rsyslog has written to a helper that then exits goes on untagged, whereas a write that fails is made
//! again to a new helper. So we close our input before our last reply, while rsyslog still waits for it.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::io::lines::Line;

/// Far above rsyslog's own limit, which is 8 KiB unless raised.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// The most that Linux lets an ordinary pipe hold.
const PIPE_BYTES: usize = 1 << 20;

/// After SIGTERM, a pause this long shows that no message is on its way.
const PAUSE_MILLISECONDS: i32 = 250;

/// Sends standard error to `log` or to nowhere, as it is the pipe for replies. This holds for ONNX Runtime and for
/// panics too. A person at a terminal is still told what goes wrong.
pub fn divert_stderr(log: Option<&Path>) -> Result<()> {
    if !io::stderr().is_terminal() {
        replace(libc::STDERR_FILENO, &OpenOptions::new().write(true).open("/dev/null")?)?;
    }
    let Some(path) = log else { return Ok(()) };
    let file = OpenOptions::new().append(true).create(true).open(path);
    Ok(replace(libc::STDERR_FILENO, &file.with_context(|| format!("cannot write {}", path.display()))?)?)
}

fn replace(standard: RawFd, file: &File) -> io::Result<()> {
    // SAFETY: both descriptors are open and stay so, and no handle owns a standard one.
    match unsafe { libc::dup2(file.as_raw_fd(), standard) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub struct Pipe {
    input: BufReader<Input>,
    line: Vec<u8>,
}

struct Input {
    /// The only descriptor of standard input that we hold.
    open: Option<File>,
    /// What it held when it was closed.
    rest: Cursor<Vec<u8>>,
    stopping: Arc<AtomicBool>,
}

impl Pipe {
    pub fn open() -> Result<Self> {
        let open = Some(io::stdin().as_fd().try_clone_to_owned().context("cannot read standard input")?.into());
        replace(libc::STDIN_FILENO, &File::open("/dev/null")?)?;
        let stopping = Arc::default();
        signal_hook::flag::register(libc::SIGTERM, Arc::clone(&stopping)).context("cannot listen for SIGTERM")?;
        Ok(Self { input: BufReader::new(Input { open, rest: Cursor::default(), stopping }), line: Vec::new() })
    }

    /// Whether it is a person at the other end.
    pub fn is_terminal(&self) -> bool {
        self.input.get_ref().open.as_ref().is_some_and(File::is_terminal) || io::stdout().is_terminal()
    }

    /// Acts as on SIGTERM, once `delay` has passed.
    pub fn stop_after(&self, delay: Duration) -> io::Result<()> {
        let stopping = Arc::clone(&self.input.get_ref().stopping);
        let stop = move || {
            std::thread::sleep(delay);
            stopping.store(true, Ordering::Relaxed);
        };
        std::thread::Builder::new().spawn(stop).map(drop)
    }

    /// The next message, byte for byte but for its LF.
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        self.line.clear();
        let read = (&mut self.input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.line);
        if read.context("cannot read standard input")? == 0 {
            return Ok(None);
        }
        self.line.pop_if(|last| *last == b'\n');
        if self.line.len() > MAX_LINE_BYTES {
            self.input.skip_until(b'\n').context("cannot read standard input")?;
            return Ok(Some(Line::TooLong));
        }
        Ok(Some(Line::Text(&self.line)))
    }

    pub fn reply(&mut self, line: &[u8]) -> Result<()> {
        if self.input.get_ref().stopping.load(Ordering::Relaxed) {
            self.close()?;
        }
        crate::io::print(line)
    }

    /// Takes no more messages. Those that were written already still come.
    fn close(&mut self) -> Result<()> {
        let input = self.input.get_mut();
        if let Some(mut file) = input.open.take()
            && is_readable(&file, 0)?
        {
            let mut rest = vec![0; PIPE_BYTES];
            let read = file.read(&mut rest).context("cannot read standard input")?;
            rest.truncate(read);
            input.rest = Cursor::new(rest);
        }
        Ok(())
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(file) = &mut self.open {
            let was_stopping = self.stopping.load(Ordering::Relaxed);
            if is_readable(file, PAUSE_MILLISECONDS)? {
                return file.read(buffer);
            }
            self.open.take_if(|_| was_stopping);
        }
        self.rest.read(buffer)
    }
}

fn is_readable(file: &File, within_milliseconds: i32) -> io::Result<bool> {
    let mut wanted = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    loop {
        // SAFETY: `wanted` is one valid entry, and outlives the call.
        match unsafe { libc::poll(&mut wanted, 1, within_milliseconds) } {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 => return Err(io::Error::last_os_error()),
            ready => return Ok(ready > 0),
        }
    }
}
