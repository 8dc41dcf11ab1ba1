//! The encodings that a part may be written in: decoding with a map back, and writing.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::Encoding;
use regex::bytes::Regex;

use crate::syntax::edits::Edit;
use crate::syntax::{json, markup};
use crate::text::encode;
use crate::util::pattern::pattern;

/// Mailers leave out padding, and set bits that should be clear.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
/// The bytes that fill a line of base64, and an encoded word of a header.
const LINE_BYTES: usize = 57;
const WORD_BYTES: usize = 45;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Coding {
    Plain,
    JsonString,
    JsonNumber,
    QuotedCell,
    /// With its row's separator.
    BareCell(u8),
    XmlText,
    XmlAttribute,
    QuotedPrintable,
    Base64,
    Charset(&'static Encoding),
    /// A mail header's value, which may be folded.
    Header,
    /// The same with RFC 2047's encoded words.
    EncodedHeader,
    Percent,
}

/// A run of encoded words.
pub(super) fn encoded_words() -> &'static Regex {
    pattern!(&"WORD (?: \\s* WORD )*".replace("WORD", r"=\? [\w*:.-]+ \? [BbQq] \? [^?]* \?="))
}

/// Appends decoded text, and the edits that lead back from it.
struct Decoder<'a> {
    raw: &'a [u8],
    /// How much of `raw` has been read.
    done: usize,
    /// Where in `text` this part's begins.
    start: usize,
    text: &'a mut Vec<u8>,
    edits: &'a mut Vec<Edit>,
}

impl Decoder<'_> {
    fn copy_to(&mut self, end: usize) {
        self.text.extend_from_slice(&self.raw[self.done..end]);
        self.done = end;
    }

    /// The raw bytes up to `end` stand for `meaning`.
    fn replace_to(&mut self, end: usize, meaning: &[u8]) {
        let new = (self.text.len() - self.start) as u32;
        if end - self.done != meaning.len() {
            self.edits.push(Edit { old: self.done as u32..end as u32, new: new..new + meaning.len() as u32 });
        }
        self.text.extend_from_slice(meaning);
        self.done = end;
    }

    /// The same where no raw byte stands for one unit of the meaning. Each unit gets an equal share, so that the map can be
    /// followed both ways.
    fn spread_to<'u>(&mut self, end: usize, units: impl Iterator<Item = &'u [u8]> + Clone) {
        let (start, count) = (self.done as u64, units.clone().count() as u64);
        for (number, unit) in (1..).zip(units) {
            self.replace_to((start + number * (end as u64 - start) / count) as usize, unit);
        }
        self.replace_to(end, b"");
    }

    /// Reads all that is left. `escape` gives the length and the meaning of an escape that starts with one of `marks`.
    fn unescape(&mut self, marks: [u8; 2], escape: impl Fn(&[u8]) -> Option<(usize, Vec<u8>)>) {
        for at in memchr::memchr2_iter(marks[0], marks[1], self.raw) {
            if let Some((len, meaning)) = (at >= self.done).then(|| escape(&self.raw[at..])).flatten() {
                self.copy_to(at);
                self.replace_to(at + len, &meaning);
            }
        }
        self.copy_to(self.raw.len());
    }

    fn charset(&mut self, charset: &'static Encoding) {
        let (mut decoder, mut decoded) = (charset.new_decoder_without_bom_handling(), [0; 32]);
        for end in 1..=self.raw.len() {
            let (_, _, len, _) = decoder.decode_to_utf8(&self.raw[end - 1..end], &mut decoded, end == self.raw.len());
            if len > 0 || end == self.raw.len() {
                self.replace_to(end, &decoded[..len]);
            }
        }
    }

    fn header(&mut self) {
        let breaks = |this: &mut Self, end: usize| {
            let start = this.done;
            for at in memchr::memchr2_iter(b'\r', b'\n', &this.raw[start..end]) {
                this.copy_to(start + at);
                this.replace_to(start + at + 1, b"");
            }
            this.copy_to(end);
        };
        for words in encoded_words().find_iter(self.raw) {
            breaks(self, words.start());
            let spaced = String::from_utf8_lossy(words.as_bytes()).replace("?==?", "?= =?");
            let meaning =
                mailparse::parse_header(format!("x: {spaced}").as_bytes()).map(|(header, _)| header.get_value());
            let meaning = meaning.unwrap_or(spaced);
            self.spread_to(words.end(), meaning.split_inclusive(|_| true).map(str::as_bytes));
        }
        breaks(self, self.raw.len());
    }
}

fn json_escape(rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    let pair = pattern!(r"^ (?i: \\u d[89ab].. \\u d[c-f].. | \\u .... | \\ . )").find(rest)?;
    let mut meaning = Vec::new();
    json::unescape(&format!("\"{}\"", str::from_utf8(pair.as_bytes()).ok()?), &mut meaning);
    Some((pair.len(), meaning))
}

/// A mark and two hexadecimal digits.
fn hex_escape(rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    let digit = |at: usize| char::from(*rest.get(at)?).to_digit(16);
    Some((3, vec![(16 * digit(1)? + digit(2)?) as u8]))
}

/// A header's text, with each run of words that are not plain ASCII as encoded words. A reader would drop blanks at its ends.
fn encode_header(text: &str) -> String {
    // A reader drops the blanks between encoded words, so a second blank goes into one.
    let is_plain = |word: &&str| {
        !word.is_empty() && !word.contains("=?") && word.bytes().all(|byte| byte.is_ascii_graphic() || byte == b'\t')
    };
    let words = Vec::from_iter(text.trim_matches([' ', '\t']).split(' '));
    let mut written = Vec::new();
    for run in words.chunk_by(|one, next| !is_plain(one) && !is_plain(next)) {
        let joined = run.join(" ");
        let mut rest = if is_plain(&run[0]) { "" } else { &*joined };
        written.extend(rest.is_empty().then(|| joined.clone()));
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(WORD_BYTES));
            written.push(format!("=?utf-8?B?{}?=", BASE64.encode(piece)));
        }
    }
    written.join(" ")
}

impl Coding {
    /// Appends what `raw` stands for, and returns whether it stands for anything. Without `is_mapped`, only the whole of it
    /// need lead back.
    pub(super) fn decode(self, raw: &[u8], is_mapped: bool, text: &mut Vec<u8>, edits: &mut Vec<Edit>) -> bool {
        let mut decoder = Decoder { raw, done: 0, start: text.len(), text, edits };
        match self {
            Self::Plain | Self::JsonNumber | Self::BareCell(_) => decoder.copy_to(raw.len()),
            Self::JsonString => decoder.unescape([b'\\'; 2], json_escape),
            Self::QuotedCell => decoder.unescape([b'"'; 2], |rest| rest.starts_with(b"\"\"").then(|| (2, vec![b'"']))),
            Self::XmlText | Self::XmlAttribute => decoder.unescape([b'&'; 2], |rest| {
                markup::reference(rest).map(|(len, meaning)| (len, meaning.as_bytes().into()))
            }),
            Self::QuotedPrintable => decoder.unescape([b'='; 2], |rest| {
                hex_escape(rest)
                    .or_else(|| Some((pattern!(r"^ = [\x20\t]{0,16} (?: \r? \n | $ )").find(rest)?.len(), Vec::new())))
            }),
            Self::Percent => decoder
                .unescape([b'%', b'+'], |rest| if rest[0] == b'+' { Some((1, vec![b' '])) } else { hex_escape(rest) }),
            Self::Base64 => {
                let Ok(bytes) =
                    BASE64.decode(Vec::from_iter(raw.iter().copied().filter(|byte| !byte.is_ascii_whitespace())))
                else {
                    return false;
                };
                decoder.spread_to(raw.len(), bytes.chunks(if is_mapped { 1 } else { bytes.len().max(1) }));
            }
            Self::Charset(charset) => decoder.charset(charset),
            Self::Header | Self::EncodedHeader => decoder.header(),
        }
        true
    }

    /// Whether a change to any of a part's text means that all of it is written anew.
    pub(super) fn is_whole(self) -> bool {
        match self {
            Self::Base64 | Self::EncodedHeader | Self::BareCell(_) => true,
            Self::Charset(charset) => !charset.is_ascii_compatible(),
            _ => false,
        }
    }

    /// Tells apart the ways in which [`Self::encode`] writes a stretch of a part. Vaults store these names.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::JsonString | Self::JsonNumber => "json",
            Self::QuotedCell => "csv",
            Self::XmlText | Self::XmlAttribute => "xml",
            Self::QuotedPrintable => "quoted-printable",
            Self::Header => "header",
            _ => "",
        }
    }

    /// Writes a stretch of a part's text, or all of it if the coding [is whole](Self::is_whole).
    pub(super) fn encode<'a>(self, text: &'a [u8], line_end: &str) -> Cow<'a, [u8]> {
        let string = String::from_utf8_lossy(text);
        let quoted = || string.replace('"', "\"\"");
        let written = match self {
            Self::Plain | Self::JsonNumber | Self::Percent => return text.into(),
            Self::Charset(charset) => return encode(charset, text),
            Self::JsonString => {
                let mut written = Vec::new();
                json::write_unquoted(&mut written, &string);
                return written.into();
            }
            Self::QuotedCell => quoted(),
            Self::BareCell(separator)
                if text.starts_with(b"\"") || memchr::memchr3(separator, b'\r', b'\n', text).is_some() =>
            {
                format!("\"{}\"", quoted())
            }
            Self::BareCell(_) => return text.into(),
            Self::XmlText => html_escape::encode_text(&string).into_owned(),
            Self::XmlAttribute => html_escape::encode_quoted_attribute(&string).into_owned(),
            Self::QuotedPrintable => {
                let is_plain = |byte: u8| matches!(byte, b' '..=b'<' | b'>'..=b'~');
                text.iter()
                    .map(|&byte| if is_plain(byte) { char::from(byte).into() } else { format!("={byte:02X}") })
                    .collect()
            }
            Self::Base64 => Vec::from_iter(text.chunks(LINE_BYTES).map(|line| BASE64.encode(line))).join(line_end),
            Self::Header => string.replace(char::is_control, " "),
            Self::EncodedHeader => encode_header(&string),
        };
        written.into_bytes().into()
    }
}
