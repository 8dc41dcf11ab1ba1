//! The parts of a mail message: its headers' values, its bodies, and its attachments with their names.

use std::ops::Range;

use mailparse::{MailHeader, MailHeaderMap};

use super::coding::encoded_words;
use super::reader::Reader;
use super::{Coding, MAX_DEPTH, Malformed, Role};
use crate::Syntax;
use crate::text::{kind_of_binary, range_in, shifted};
use crate::util::pattern::pattern;

/// Reads a message, or a mailbox in which each message follows a line that starts with `From `.
pub(super) fn read(reader: &mut Reader) -> Result<(), Malformed> {
    let text = reader.text;
    if !text.starts_with(b"From ") {
        return message(
            reader,
            if text.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 }..text.len(),
            0,
            "text/plain",
        );
    }
    let mut envelopes = pattern!(r"(?: \A | \n\r?\n ) From \x20 .* \n").find_iter(text).peekable();
    while let Some(envelope) = envelopes.next() {
        reader.add(envelope.range(), Coding::Plain, Role::Text, 0..0);
        inner(reader, envelope.end()..envelopes.peek().map_or(text.len(), |next| next.start()), 0, "text/plain");
    }
    Ok(())
}

/// Reads a message or a MIME part that lies within another. If its headers are broken, it is plain text.
fn inner(reader: &mut Reader, bytes: Range<usize>, level: usize, default_type: &str) {
    if reader.depth + level >= MAX_DEPTH {
        reader.add(bytes, Coding::Plain, Role::Opaque, 0..0);
    } else if message(reader, bytes.clone(), level, default_type).is_err() {
        reader.add(bytes, Coding::Plain, Role::Text, 0..0);
    }
}

/// Nothing is added if the headers are broken.
fn message(reader: &mut Reader, bytes: Range<usize>, level: usize, default_type: &str) -> Result<(), Malformed> {
    const CAUSE: &str = "this is no mail header";
    let text = reader.text;
    let (headers, len) =
        mailparse::parse_headers(&text[bytes.clone()]).map_err(|_| Malformed { at: bytes.start, cause: CAUSE })?;
    for name in headers.iter().map(|header| range_in(text, header.get_key_raw())) {
        if text.get(name.end) != Some(&b':') || !text[name.clone()].iter().all(u8::is_ascii_graphic) {
            return Err(Malformed { at: name.start, cause: CAUSE });
        }
    }
    let mut file_name = String::new();
    headers.iter().for_each(|header| add_header(reader, header, &mut file_name));
    let of_type =
        mailparse::parse_content_type(&headers.get_first_value("Content-Type").unwrap_or(default_type.into()));
    let body = bytes.start + len..bytes.end;
    if let Some(boundary) = of_type.params.get("boundary").filter(|_| of_type.mimetype.starts_with("multipart/")) {
        let default_type = if of_type.mimetype == "multipart/digest" { "message/rfc822" } else { "text/plain" };
        multipart(reader, body, boundary, level + 1, default_type);
        return Ok(());
    }
    let (coding, body) =
        match &*headers.get_first_value("Content-Transfer-Encoding").unwrap_or_default().trim().to_ascii_lowercase() {
            "base64" => (Coding::Base64, range_in(text, text[body].trim_ascii())),
            "quoted-printable" => (Coding::QuotedPrintable, body),
            "" | "7bit" | "8bit" | "binary" => (Coding::Plain, body),
            _ => return whole(reader, body, Coding::Plain, Role::Opaque),
        };
    let Some(syntax) = syntax_of(&of_type.mimetype, &file_name) else {
        return whole(reader, body, coding, Role::Attachment);
    };
    if let Some(part) = reader.add(body, coding, Role::Text, 0..0) {
        reader.descend(part, |reader| {
            match kind_of_binary(reader.text).filter(|_| !of_type.charset.starts_with("utf-16")) {
                Some(_) => whole(reader, 0..reader.text.len(), Coding::Plain, Role::Attachment),
                None => reader.decoded(of_type.charset.as_bytes(), |reader| reader.syntax(syntax)),
            }
        });
    }
    Ok(())
}

/// Adds a body that is not read.
fn whole(reader: &mut Reader, body: Range<usize>, coding: Coding, role: Role) -> Result<(), Malformed> {
    reader.add(body, coding, role, 0..0);
    Ok(())
}

/// The syntax of a body that is text.
fn syntax_of(mime_type: &str, file_name: &str) -> Option<Syntax> {
    let (kind, subtype) = mime_type.split_once('/').unwrap_or(("text", "plain"));
    Some(match (kind, subtype.rsplit('+').next().unwrap_or(subtype)) {
        ("message", "rfc822" | "global") | ("text", "rfc822-headers") => Syntax::Mail,
        ("text" | "application", "html" | "xml") => Syntax::Xml,
        ("text" | "application", "json") => Syntax::Json,
        ("text" | "application", "csv") => Syntax::Csv,
        ("text", "tab-separated-values") => Syntax::Tsv,
        ("text", "rtf") => return None,
        ("text" | "message" | "multipart", _) => Syntax::of_path(file_name),
        _ => return None,
    })
}

/// Adds a header's value. Of those that say how the body is written, it adds only the file's name, which it notes.
fn add_header(reader: &mut Reader, header: &MailHeader, file_name: &mut String) {
    let (name, value) = (header.get_key().to_ascii_lowercase(), header.get_value_raw());
    let mut add = |value: &[u8], role, key: &str| {
        let coding = if encoded_words().is_match(value) { Coding::EncodedHeader } else { Coding::Header };
        let key = reader.key(&[key]);
        reader.add(range_in(reader.text, value), coding, role, key);
    };
    match name.trim_start_matches("resent-") {
        "mime-version" | "content-transfer-encoding" | "content-language" => {}
        "content-type" | "content-disposition" => {
            let names = pattern!(
                r#"(?i) ; \s* (?:file)?name (\* \d+)? \*? \s* = \s* (?: " ((?: [^"\\] | \\. )*) " | (?: [\w-]+ ' [\w-]* ' )? ([^;\s]+) )"#
            );
            for groups in names.captures_iter(value) {
                let Some(written) = groups.get(2).or(groups.get(3)).map(|written| written.as_bytes()) else { continue };
                // A name that is written in pieces may be cut anywhere.
                let is_cut = groups.get(1).is_some();
                add(written, if is_cut { Role::Opaque } else { Role::Value }, "attachment");
                *file_name = String::from_utf8_lossy(written).into_owned();
            }
        }
        key @ ("from" | "to" | "cc" | "bcc" | "sender" | "reply-to") => add(value, Role::Addresses, key),
        _ => add(value, Role::Value, &name),
    }
}

/// Reads the parts between the lines that hold `boundary`. What stands before and after them is text.
fn multipart(reader: &mut Reader, body: Range<usize>, boundary: &str, level: usize, default_type: &str) {
    let (text, mut done, mut is_inside) = (reader.text, body.start, false);
    let mut flush = |bytes: Range<usize>, is_inside: bool| match is_inside {
        true => inner(reader, bytes, level, default_type),
        false => _ = reader.add(bytes, Coding::Plain, Role::Text, 0..0),
    };
    for line in text[body.clone()].split_inclusive(|&byte| byte == b'\n') {
        let rest = line.strip_prefix(b"--").and_then(|rest| rest.strip_prefix(boundary.as_bytes()));
        if let Some(rest @ (b"" | b"--")) = rest.map(<[u8]>::trim_ascii) {
            let line = shifted(range_in(&text[body.clone()], line), body.start);
            // The line end before a boundary belongs to it.
            let before = text[done..line.start].strip_suffix(b"\n").unwrap_or(&text[done..line.start]);
            flush(range_in(text, before.strip_suffix(b"\r").unwrap_or(before)), is_inside);
            (done, is_inside) = (line.end, rest.is_empty());
        }
    }
    flush(done..body.end, is_inside);
}
