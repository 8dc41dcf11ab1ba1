//! Finding a field in a line of JSON. Positions are returned, not values, so that the rest of the line can be passed on
//! byte for byte, with its key order and the spelling of its numbers.

use std::ops::Range;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The key under which all that we add to an object goes, unless the user names another.
pub const ADDED_KEY: &str = "fsner";

/// Why a line has no text to tag. The messages quote nothing from the line, which may be under redaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FieldError {
    /// Holds the column, from 1.
    #[error("the line is not JSON (column {0})")]
    NotJson(usize),
    /// An array, say.
    #[error("the line is not a JSON object")]
    NotObject,
    /// Neither as a literal key nor as a dotted path.
    #[error("the object lacks the field")]
    Missing,
    /// A number or null, say.
    #[error("the field is not a string")]
    NotString,
    /// Parsers differ on which one counts, and redaction would leave the other in clear.
    #[error("the object holds the field twice")]
    Repeated,
}

impl From<FieldError> for crate::Error {
    fn from(cause: FieldError) -> Self {
        Self::new(crate::ErrorKind::Record, cause.to_string())
    }
}

/// Byte positions in a line that is a JSON object.
#[derive(Clone, Debug)]
pub struct Located {
    /// The field's string, with its quotes.
    pub field: Result<Range<usize>, FieldError>,
    /// If the field is an array of strings instead: each of them.
    pub list: Option<Vec<Range<usize>>>,
    /// If several fields were asked for: the path of each value in `list`, which may be a number too.
    pub paths: Option<Vec<String>>,
    /// The value that the top-level key `added` already has.
    pub added: Option<Range<usize>>,
}

/// Finds `field`, a key or a dotted path, in which a number may index an array. At each level, a literal key wins over
/// a path.
pub fn locate(line: &str, field: &str, added: &str) -> Result<Located, FieldError> {
    if !line.trim_start().starts_with('{') {
        return Err(match serde_json::from_str::<&RawValue>(line) {
            Ok(_) => FieldError::NotObject,
            Err(error) => FieldError::NotJson(error.column().max(1)),
        });
    }
    let found = search(line, field, Some(added)).map_err(|error| FieldError::NotJson(error.column()))?;
    let range = |value: &str| {
        let start = value.as_ptr().addr() - line.as_ptr().addr();
        start..start + value.len()
    };
    let string = found.field.and_then(|value| value.starts_with('"').then_some(value).ok_or(FieldError::NotString));
    let list = found.field.ok().and_then(|value| {
        let items = items_of(value).filter(|items| items.iter().all(|item| item.starts_with('"')))?;
        Some(items.into_iter().map(range).collect())
    });
    Ok(Located { field: string.map(range), list, paths: None, added: found.added.map(range) })
}

/// Locates `field`, and sets `text` to its text, if it has one.
pub fn read_field(line: &str, field: &str, added: &str, text: &mut Vec<u8>) -> Result<Located, FieldError> {
    text.clear();
    let located = locate(line, field, added)?;
    located.field.iter().for_each(|quoted| unescape(&line[quoted.clone()], text));
    Ok(located)
}

/// Appends the text of a JSON string that has been located, as UTF-8. Half a surrogate pair becomes U+FFFD.
pub fn unescape(quoted: &str, text: &mut Vec<u8>) {
    if !quoted.contains('\\') {
        return text.extend_from_slice(&quoted.as_bytes()[1..quoted.len() - 1]);
    }
    let start = text.len();
    let read = Bytes(|bytes: &[u8]| text.extend_from_slice(bytes));
    read.deserialize(&mut serde_json::Deserializer::from_str(quoted)).expect("`locate` checked the string");
    // serde_json gives a lone surrogate in three bytes, as many as its replacement takes.
    for at in start..text.len().saturating_sub(2) {
        if text[at] == 0xED && text[at + 1] >= 0xA0 {
            text[at..at + 3].copy_from_slice("\u{FFFD}".as_bytes());
        }
    }
}

fn items_of(value: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(Some(value).filter(|value| value.starts_with('['))?).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// Follows `path` into an object or an array.
fn descend<'a>(value: &'a str, path: &str) -> serde_json::Result<Result<&'a str, FieldError>> {
    if value.starts_with('{') {
        return Ok(search(value, path, None)?.field);
    }
    let (index, rest) = path.split_once('.').map_or((path, None), |(index, rest)| (index, Some(rest)));
    match (index.parse().ok().and_then(|index: usize| items_of(value)?.get(index).copied()), rest) {
        (Some(item), Some(rest)) => descend(item, rest),
        (item, _) => Ok(item.ok_or(FieldError::Missing)),
    }
}

struct Found<'a> {
    field: Result<&'a str, FieldError>,
    added: Option<&'a str>,
}

fn search<'a>(object: &'a str, path: &str, added: Option<&str>) -> serde_json::Result<Found<'a>> {
    let mut parser = serde_json::Deserializer::from_str(object);
    let found = parser.deserialize_map(Search { path, added })?;
    parser.end().map(|()| found)
}

#[derive(Clone, Copy)]
struct Search<'s> {
    path: &'s str,
    added: Option<&'s str>,
}

enum Key<'s> {
    Field,
    /// Leads towards the field; holds the rest of the path.
    Parent(&'s str),
    Added,
    Other,
}

impl<'s> Search<'s> {
    fn classify(self, key: &[u8]) -> Key<'s> {
        match self.path.as_bytes().strip_prefix(key) {
            Some([]) => Key::Field,
            Some([b'.', ..]) => Key::Parent(&self.path[key.len() + 1..]),
            _ if self.added.is_some_and(|added| added.as_bytes() == key) => Key::Added,
            _ => Key::Other,
        }
    }
}

impl<'a> Visitor<'a> for Search<'_> {
    type Value = Found<'a>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Found<'a>, A::Error> {
        const MISSING: Result<&str, FieldError> = Err(FieldError::Missing);
        let once = |old, new| match (old, new) {
            (MISSING, only) | (only, MISSING) => only,
            _ => Err(FieldError::Repeated),
        };
        let (mut literal, mut nested, mut added) = (MISSING, MISSING, None);
        while let Some(key) = map.next_key_seed(Bytes(|key: &[u8]| self.classify(key)))? {
            let value = map.next_value::<&RawValue>()?.get();
            match key {
                Key::Field => literal = once(literal, Ok(value)),
                Key::Parent(path) => nested = once(nested, descend(value, path).map_err(serde::de::Error::custom)?),
                Key::Added => added = Some(value),
                Key::Other => {}
            }
        }
        Ok(Found { field: if literal == MISSING { nested } else { literal }, added })
    }
}

/// Hands a JSON string's unescaped bytes to a function, without copying them.
struct Bytes<F>(F);

impl<'a, T, F: FnOnce(&[u8]) -> T> DeserializeSeed<'a> for Bytes<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<T, D::Error> {
        parser.deserialize_bytes(self)
    }
}

impl<T, F: FnOnce(&[u8]) -> T> Visitor<'_> for Bytes<F> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<T, E> {
        Ok((self.0)(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_located_by_key_or_path() {
        let text = |line: &str, field| {
            let mut text = Vec::new();
            unescape(&line[locate(line, field, ADDED_KEY)?.field?], &mut text);
            Ok(String::from_utf8(text).unwrap())
        };
        assert_eq!(text(r#" {"a": {"b.c": "x"}, "z": [{"a": 1}]} "#, "a.b.c"), Ok("x".into()));
        assert_eq!(text(r#"{"\u006d": "\ud83d\ude00 \ud83d!\"", "\ud800": 0}"#, "m"), Ok("😀 \u{FFFD}!\"".into()));
        assert_eq!(text(r#"{"m": "a", "m": "b"}"#, "m"), Err(FieldError::Repeated));
        assert_eq!(text(r#"{"a": {"m": "a"}, "a": {"m": "b"}}"#, "a.m"), Err(FieldError::Repeated));
        assert_eq!(text(r#"{"m": null}"#, "m"), Err(FieldError::NotString));
        assert_eq!(text(r#"{"mm": "a", "x": {"m": "b"}}"#, "m"), Err(FieldError::Missing));
        assert_eq!(text(r#"["m"]"#, "m"), Err(FieldError::NotObject));
        assert_eq!(text(r#"{"m": "a"} x"#, "m"), Err(FieldError::NotJson(12)));
        assert_eq!(
            text(&format!(r#"{{"d": {}{}, "m": ""}}"#, "[".repeat(9999), "]".repeat(9999)), "m"),
            Ok(String::new())
        );
    }
}
