//! The parts of JSON: its keys, strings and numbers. JSON is also found within plain text, where it ends a line.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::reader::{Key, Reader};
use super::{Coding, Malformed, Role};
use crate::syntax::json::tokens::{Token, tokens};
use crate::text::{as_str, range_in};

/// The length of the value that `text` starts with. Otherwise the offset of the fault, which is the text's length if it is
/// only cut short.
pub(super) fn value_len(text: &str) -> Result<usize, usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => Ok(values.byte_offset()),
        Some(Err(error)) if !error.is_eof() => {
            let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
            Err((lines.map(str::len).sum::<usize>() + error.column()).min(text.len()).saturating_sub(1))
        }
        _ => Err(text.len()),
    }
}

/// Where in `line` JSON may start: at a bracket that begins the line, or at the first that is followed by a string or an object.
fn starts_in(line: &str) -> impl Iterator<Item = usize> {
    let indent = line.len() - line.trim_start_matches([' ', '\t', '\u{FEFF}']).len();
    let opens = |&at: &usize| at > indent && line[at + 1..].trim_start_matches(' ').starts_with(['"', '{']);
    let first = line[indent..].starts_with(['{', '[']).then_some(indent);
    first.into_iter().chain(memchr::memchr2_iter(b'{', b'[', line.as_bytes()).find(opens))
}

/// The objects and arrays in `text` that end a line. One that starts a line may have several.
pub(super) fn blocks(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    if memchr::memchr2(b'}', b']', text.as_bytes()).is_none() {
        return found;
    }
    // What has been read in vain is not read again, except line by line.
    let mut tried = 0;
    for line in text.split('\n').map(|line| range_in(text, line)) {
        if found.last().is_some_and(|last| last.end > line.start) {
            continue;
        }
        let block = starts_in(&text[line.clone()]).map(|start| line.start + start).find_map(|start| {
            let is_first = text[line.start..start].trim_matches([' ', '\t', '\u{FEFF}']).is_empty();
            let read = value_len(&text[start..if is_first && start >= tried { text.len() } else { line.end }]);
            let end = start + read.unwrap_or_else(|fault| fault);
            tried = tried.max(end);
            let ends_line = || matches!(text[end..].trim_start_matches([' ', '\t', '\r']).as_bytes(), [] | [b'\n', ..]);
            (read.is_ok() && ends_line()).then_some(start..end)
        });
        found.extend(block);
    }
    found
}

/// Adds the JSON within a text, and the text around it, if there is any JSON.
pub(super) fn read_blocks(reader: &mut Reader) -> bool {
    let (blocks, mut done) = (blocks(&as_str(reader.text)), 0);
    for block in &blocks {
        reader.add(done..block.start, Coding::Plain, Role::Text, reader.own_key());
        read(reader, block.clone());
        done = block.end;
    }
    if done > 0 {
        reader.add(done..reader.text.len(), Coding::Plain, Role::Text, reader.own_key());
    }
    done > 0
}

/// Reads a text that is nothing but JSON values.
pub(super) fn read_all(reader: &mut Reader) -> Result<(), Malformed> {
    let text = as_str(reader.text);
    let mut rest = text.trim_start_matches('\u{FEFF}').trim_ascii();
    while !rest.is_empty() {
        let start = range_in(&*text, rest).start;
        let len = value_len(rest).map_err(|fault| Malformed { at: start + fault, cause: "this is not JSON" })?;
        read(reader, start..start + len);
        rest = rest[len..].trim_ascii_start();
    }
    Ok(())
}

/// Adds the parts of one valid value.
fn read(reader: &mut Reader, value: Range<usize>) {
    // The key of the values at hand. For each open object or array, the same outside it.
    let (mut key, mut open): (Key, Vec<Key>) = (reader.own_key(), Vec::new());
    for (token, bytes) in tokens(&reader.text[value.clone()]) {
        let (start, end) = (value.start + bytes.start, value.start + bytes.end);
        match token {
            Token::Object | Token::Array => open.push(key.clone()),
            Token::Close => key = open.pop().unwrap_or_default(),
            Token::Key => {
                let part = reader.add(start + 1..end - 1, Coding::JsonString, Role::Key, 0..0);
                let name = part.map_or(String::new(), |part| as_str(reader.text_of(part)).into_owned());
                let outer = reader.key_text(open.last().cloned().unwrap_or_default());
                let outer = outer.rsplit('.').next().unwrap_or_default().to_owned();
                key = reader.key(&[&outer, &name]);
            }
            Token::String => _ = reader.value(start + 1..end - 1, Coding::JsonString, Role::Value, key.clone()),
            Token::Number => _ = reader.add(start..end, Coding::JsonNumber, Role::Value, key.clone()),
        }
    }
}
