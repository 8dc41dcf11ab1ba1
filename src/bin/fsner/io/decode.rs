//! Decoding of input into UTF-8, and the `--encoding` flag. A byte-order mark decides, the flag names any other
//! encoding, and else the bytes pass through as they are.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::sync::Once;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use fsner::ExampleReader;

use super::input::kind_of_binary;

#[derive(clap::Args, Clone, Copy, Default)]
pub struct EncodingArgs {
    /// The encoding of input that has no byte-order mark, such as latin1, utf-16le or shift_jis [default: utf-8]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
}

fn encoding(label: &str) -> fsner::Result<&'static Encoding> {
    ExampleReader::new().encoding(label).map(|_| Encoding::for_label(label.as_bytes()).unwrap_or(UTF_8))
}

/// A file or a pipe, as UTF-8.
pub struct Decoded {
    pub name: String,
    pub reader: Box<dyn Read + Send>,
    /// What it is decoded from.
    pub encoding: &'static Encoding,
    pub has_mark: bool,
    /// If it is no text: what it is, and what to do about it.
    pub binary: Option<&'static str>,
    pub has_cr_ends: bool,
    /// Whether its own syntax says how its parts are encoded, so that it need not be UTF-8.
    pub declares_charsets: bool,
}

pub fn read_some(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match source.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

impl EncodingArgs {
    fn of(self, head: &[u8]) -> &'static Encoding {
        Encoding::for_bom(head).map(|(marked, _)| marked).or(self.encoding).unwrap_or(UTF_8)
    }

    pub fn reader(self, name: String, mut source: Box<dyn Read + Send>) -> io::Result<Decoded> {
        let (mut head, mut piece) = (Vec::new(), [0; 4096]);
        while head.len() < 4 && !head.contains(&b'\n') {
            match read_some(&mut source, &mut piece)? {
                // A terminal gives more after an end of input, so it must not be asked again.
                0 => {
                    source = Box::new(io::empty());
                    break;
                }
                read => head.extend_from_slice(&piece[..read]),
            }
        }
        let encoding = self.of(&head);
        let (has_mark, is_wide) = (Encoding::for_bom(&head).is_some(), !encoding.is_ascii_compatible());
        let binary = kind_of_binary(&head).filter(|_| has_mark || !is_wide);
        let has_cr_ends = !is_wide && !head.contains(&b'\n') && head.split(|&byte| byte == b'\r').count() > 2;
        // The decoder waits for three bytes, which would hold up the answer to so short a first line.
        let is_short_line = encoding == UTF_8 && matches!(head[..], [b'\n'] | [b'\n', _] | [_, b'\n']);
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(Some(encoding).filter(|&encoding| encoding != UTF_8)).utf8_passthru(true).strip_bom(true);
        let source = Cursor::new(head).chain(source);
        let reader: Box<dyn Read + Send> =
            if is_short_line { Box::new(source) } else { Box::new(builder.build(source)) };
        Ok(Decoded { name, reader, encoding, has_mark, binary, has_cr_ends, declares_charsets: false })
    }

    /// A message or a request's body, which a warning calls `place`. UTF-8 stays as it is, with any mark.
    pub fn message<'a>(self, place: &str, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let encoding = self.of(bytes);
        let text: Cow<[u8]> =
            if encoding == UTF_8 { bytes.into() } else { encoding.decode(bytes).0.into_owned().into_bytes().into() };
        warn_if_invalid(&text, encoding, |_| place.to_owned());
        text
    }
}

impl Decoded {
    /// Warns, once in a run, if `text` holds what could not be decoded. `line` is the number of its first line.
    #[inline]
    pub fn check(&self, text: &[u8], line: usize) {
        if self.declares_charsets {
            return;
        }
        let line_of = |at: usize| line + memchr::memchr_iter(b'\n', &text[..at]).count();
        warn_if_invalid(text, self.encoding, |at| format!("{}:{}", self.name, line_of(at)));
    }
}

/// `text` was decoded from `encoding`, and `place` names an offset in it.
#[inline]
fn warn_if_invalid(text: &[u8], encoding: &'static Encoding, place: impl Fn(usize) -> String) {
    static WARNED: Once = Once::new();
    if text.is_ascii() || WARNED.is_completed() {
        return;
    }
    let invalid = match encoding == UTF_8 {
        true => str::from_utf8(text).err().map(|error| error.valid_up_to()),
        false => memchr::memmem::find(text, "\u{FFFD}".as_bytes()),
    };
    if let Some(at) = invalid {
        WARNED.call_once(|| {
            let (place, encoding) = (place(at), encoding.name());
            log::warn!(
                "{place}: a byte is not {encoding}, and is shown as U+FFFD; --encoding names the input's encoding"
            );
        });
    }
}
