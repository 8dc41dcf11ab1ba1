//! Decoding of a whole file into text, and normalisation of its line ends.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::fail;
use crate::{Error, ErrorKind, Result};

/// The encoding with one of the WHATWG Encoding Standard's labels.
pub(super) fn encoding_for(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        let message = "expected the label of an encoding, such as utf-8, utf-16le, latin1, windows-1251 or shift_jis";
        Error::new(ErrorKind::Options, message)
    })
}

/// A file that has no option for its encoding, such as a config, as UTF-8 with LF line ends.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    decode_strictly(name, bytes, None, "save the file as UTF-8").map(with_lf)
}

/// A file of examples, with its line ends as they are.
pub(super) fn decode_examples(name: &str, bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<String> {
    decode_strictly(name, bytes, encoding, "save the file as UTF-8, or name its encoding with --encoding")
}

/// A byte-order mark decides, and else `encoding`. Nothing is replaced: a guessed character would be learnt as if it
/// were meant.
fn decode_strictly(name: &str, bytes: &[u8], encoding: Option<&'static Encoding>, advice: &str) -> Result<String> {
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
    let mut decoder = encoding.or_else(|| unmarked_utf16(bytes)).unwrap_or(UTF_8).new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
    let (outcome, read) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    let DecoderResult::Malformed(len, after) = outcome else { return Ok(text) };
    let (line, byte) = (1 + text.matches('\n').count(), bytes[read - usize::from(after) - usize::from(len)]);
    fail!(Examples, "{name}:{line}: the byte {byte:#04X} is not {}; {advice}", decoder.encoding().name())
}

/// Without a mark, the zero half of each ASCII character gives UTF-16 away.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(512)];
    let is_mostly_ascii = |low: usize| {
        3 * head.chunks_exact(2).filter(|pair| (1..128).contains(&pair[low]) && pair[1 - low] == 0).count() > head.len()
    };
    [UTF_16LE, UTF_16BE].into_iter().enumerate().find_map(|(low, encoding)| is_mostly_ascii(low).then_some(encoding))
}

/// `text` with LF for each CRLF, or for each CR in a file that ends its lines so.
pub(super) fn with_lf(text: String) -> String {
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
    clean
}
