//! What text do these bytes hold, as editors and shells save them: with a byte-order mark, in UTF-16, with CR or CRLF?

use crate::Result;
use crate::error::fail;

/// A byte order of UTF-16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Utf16 {
    /// What Windows writes.
    Little,
    /// The high byte first.
    Big,
}

impl Utf16 {
    /// The order that a byte-order mark at the start of `bytes` announces.
    pub fn announced(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xFF, 0xFE, ..] => Some(Self::Little),
            [0xFE, 0xFF, ..] => Some(Self::Big),
            _ => None,
        }
    }

    /// Without a mark, the zero half of each ASCII character gives UTF-16 away.
    fn guessed(bytes: &[u8]) -> Option<Self> {
        let head = &bytes[..bytes.len().min(512)];
        let mostly_ascii =
            |order: &Self| order.units(head).filter(|unit| (1..128).contains(unit)).count() * 3 > head.len();
        [Self::Little, Self::Big].into_iter().find(mostly_ascii)
    }

    /// The code units of `bytes`, less an odd last byte.
    pub fn units(self, bytes: &[u8]) -> impl Iterator<Item = u16> {
        bytes.as_chunks().0.iter().map(move |&pair| match self {
            Self::Little => u16::from_le_bytes(pair),
            Self::Big => u16::from_be_bytes(pair),
        })
    }
}

/// The file as UTF-8 with LF line ends. Nothing is replaced: a guessed character would be learnt as if it were meant.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let text = decode_verbatim(name, bytes)?;
    // In a file that ends its lines with CR, a spreadsheet still writes LF inside a cell.
    let lone_returns = text.split('\n').map(|line| line.trim_end_matches('\r').matches('\r').count()).sum::<usize>();
    let is_mac = !text.contains('\n') || (text.ends_with('\r') && lone_returns > text.matches('\n').count());
    let text = if is_mac { text.replace('\r', "\n") } else { text };
    let mut clean = String::with_capacity(text.len() + 1);
    for line in text.split('\n') {
        // Files joined by `cat` keep a mark at each seam, and CRLF written through a text-mode file has two CRs.
        clean.extend([line.trim_start_matches('\u{FEFF}').trim_end_matches('\r'), "\n"]);
    }
    clean.pop();
    Ok(clean)
}

/// The same with its line ends and byte-order mark as they are.
pub(super) fn decode_verbatim(name: &str, bytes: &[u8]) -> Result<String> {
    match bytes {
        [0x1F, 0x8B, ..] | [b'P', b'K', 3, 4, ..] => {
            fail!(Examples, "{name}: this is a compressed file or an office document; unpack it or save it as text")
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] | [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0x78, 0x9C, ..] => {
            fail!(Examples, "{name}: this is Parquet, Arrow or a spaCy DocBin; export it as JSON lines")
        }
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => fail!(Examples, "{name}: this is UTF-32; save it as UTF-8"),
        _ => {}
    }
    match Utf16::announced(bytes).or_else(|| Utf16::guessed(bytes)) {
        Some(order) => from_utf16(name, bytes, order),
        None => from_utf8(name, bytes).map(str::to_owned),
    }
}

fn from_utf8<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).or_else(|error| {
        let (line, byte) = (line_after(&bytes[..error.valid_up_to()]), bytes[error.valid_up_to()]);
        fail!(Examples, "{name}:{line}: the byte {byte:#04X} is not UTF-8; save the file as UTF-8")
    })
}

fn from_utf16(name: &str, bytes: &[u8], order: Utf16) -> Result<String> {
    let text: String = char::decode_utf16(order.units(bytes)).map_while(|c| c.ok()).collect();
    if text.encode_utf16().count() * 2 != bytes.len() {
        fail!(Examples, "{name}:{}: half of a UTF-16 character is missing", line_after(text.as_bytes()));
    }
    Ok(text)
}

fn line_after(read: &[u8]) -> usize {
    1 + read.iter().filter(|&&byte| byte == b'\n').count()
}
