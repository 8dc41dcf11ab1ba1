//! Which text does a stream of bytes hold? A byte-order mark is honoured, any other bytes pass as they are, and the
//! user is told of a file that is plainly no lines of text.

use std::io::{self, Cursor, Read};

use fsner::Table;
use fsner::internal::cli::Utf16;

const UTF8_MARK: &[u8] = "\u{FEFF}".as_bytes();

pub fn read_some(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match source.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Honours a byte-order mark.
pub fn as_utf8(name: &str, mut source: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
    let mut head = Vec::new();
    let may_be_mark = |head: &[u8]| head.len() < 4 && !head.contains(&b'\n');
    while may_be_mark(&head) {
        let mut piece = [0; 4096];
        match read_some(&mut source, &mut piece)? {
            // A terminal gives more after an end of input, so it must not be asked again.
            0 => return Ok(Box::new(Cursor::new(head.strip_prefix(UTF8_MARK).unwrap_or(&head).to_vec()))),
            read => head.extend_from_slice(&piece[..read]),
        }
    }
    Ok(match Utf16::announced(&head).filter(|&order| is_utf16(&head[2..], order)) {
        Some(order) => Box::new(FromUtf16 { order, source, pending: head.split_off(2), decoded: Cursor::default() }),
        None => {
            doubt_about(&head).inspect(|doubt| log::warn!("{name} {doubt}"));
            Box::new(Cursor::new(head.strip_prefix(UTF8_MARK).unwrap_or(&head).to_vec()).chain(source))
        }
    })
}

/// Such a file is read all the same, but nothing would be found in it, and nothing redacted.
fn doubt_about(head: &[u8]) -> Option<&'static str> {
    let is_half_zeros = |start: &[u8; 16]| start.chunks(2).all(|pair| (pair[0] == 0) != (pair[1] == 0));
    Some(match head {
        [0x1F, 0x8B, 8, ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] | [0xFD, b'7', b'z', b'X', ..] => {
            "is compressed; unpack it into a pipe, as zcat does"
        }
        [b'P', b'K', 3, 4, ..] | [b'%', b'P', b'D', b'F', b'-', ..] => "is an archive or a document; save it as text",
        _ if head.starts_with(Table::MAGIC) => "is a table, and no text",
        _ if head.first_chunk().is_some_and(is_half_zeros) => {
            "looks like UTF-16 with no byte-order mark; save it as UTF-8"
        }
        _ if !head.contains(&b'\n') && head.split(|&byte| byte == b'\r').count() > 2 => {
            "seems to end its lines with CR alone, which ends none here; save it with LF or CRLF"
        }
        _ => return None,
    })
}

/// FF FE also starts many a line of garbage, whose line ends must not be lost. So what follows the mark must read as
/// UTF-16, and not as UTF-8.
fn is_utf16(head: &[u8], order: Utf16) -> bool {
    let mut units: Vec<u16> = order.units(head).collect();
    units.pop_if(|last| (0xD800..0xDC00).contains(last));
    let starts_a_line = !head.contains(&b'\n') && units.iter().any(|unit| (32..127).contains(unit));
    let is_a_long_line = units.len() >= 512 && !units.iter().any(|unit| matches!(unit, 0..9 | 0xFEFF | 0xFFFD..));
    let has_lines = units.contains(&10) || starts_a_line || is_a_long_line;
    let is_odd = |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !matches!(c, '\r' | '\n'));
    let odd_as_utf8 = String::from_utf8_lossy(head).chars().filter(is_odd).count();
    has_lines && odd_as_utf8 * 10 > head.len() && char::decode_utf16(units).all(|c| c.is_ok())
}

struct FromUtf16 {
    order: Utf16,
    source: Box<dyn Read + Send>,
    /// Read, but not yet decoded.
    pending: Vec<u8>,
    decoded: Cursor<Vec<u8>>,
}

impl Read for FromUtf16 {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let given = self.decoded.read(buffer)?;
            if given > 0 {
                return Ok(given);
            }
            let mut units: Vec<u16> = self.order.units(&self.pending).collect();
            units.pop_if(|last| (0xD800..0xDC00).contains(last));
            self.pending.drain(..2 * units.len());
            let mut text = String::from_utf16_lossy(&units);
            if units.is_empty() {
                match read_some(&mut self.source, buffer)? {
                    0 if std::mem::take(&mut self.pending).is_empty() => return Ok(0),
                    0 => text.push(char::REPLACEMENT_CHARACTER),
                    read => self.pending.extend_from_slice(&buffer[..read]),
                }
            }
            self.decoded = Cursor::new(text.into_bytes());
        }
    }
}
