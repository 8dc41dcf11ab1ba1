//! A scanner of `key=value`, `key: value` and JSON pairs, in one pass over a normalised line.

use std::ops::Range;

use super::brackets::find_closer;

const MAX_KEY_BYTES: usize = 128;
const MAX_DEPTH: usize = 16;
/// What may part two pairs without a blank.
pub(crate) const SEPARATORS: &[u8] = b",;|&";

/// What the examples showed of a key.
#[derive(Clone, Copy, Default)]
pub(crate) struct KeyStyle {
    /// Whether it is a key at all, which `word:value` without a blank does not say by itself.
    pub is_known: bool,
    pub spaced: bool,
    pub nested: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Item {
    /// The key is [`Pairs::key`], and the value is without its quotes.
    Pair { start: usize, value: Range<usize>, is_quoted: bool, is_colon: bool },
    /// A word that is neither a key nor a value.
    Word(Range<usize>),
}

/// The state of a scan. The buffers are reused.
#[derive(Default)]
pub(crate) struct Pairs {
    at: usize,
    /// The last key, after the names of the JSON objects that it is in.
    key: Vec<u8>,
    /// For each open object or array: the length of that prefix in `key`, and whether it is an array.
    open: Vec<(usize, bool)>,
    other_key: Vec<u8>,
    /// Set once a spaced value has run over what might be another key.
    pub is_doubtful: bool,
}

pub(crate) fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'@') || !byte.is_ascii()
}

/// The name of a key that starts at `at`, and the offset of its `=` or `:`.
pub(crate) fn key_at(text: &[u8], at: usize) -> Option<(Range<usize>, usize)> {
    let rest = &text[at..text.len().min(at + MAX_KEY_BYTES)];
    if *rest.first()? == b'"' {
        let end = at + find_closer(rest, 1, b'"');
        let sign = end + 1 + usize::from(text.get(end + 1..end + 3) == Some(b" :"));
        return (text.get(end) == Some(&b'"') && matches!(text.get(sign), Some(b':' | b'=')))
            .then_some((at + 1..end, sign));
    }
    let end = at + rest.iter().take_while(|&&byte| is_key_byte(byte)).count();
    let is_name = end > at && !matches!(rest[0], b'0'..=b'9' | b'-' | b'.');
    (is_name && matches!(text.get(end), Some(b':' | b'='))).then_some((at..end, end))
}

/// `value` without the commas and the closing quotes and brackets at its end that it did not open.
fn without_trailing(text: &[u8], mut value: Range<usize>) -> Range<usize> {
    for _ in 0..8 {
        let count = |byte: u8| text[value.clone()].iter().filter(|&&other| other == byte).count();
        let is_trailing = match text[value.clone()].last() {
            Some(b',' | b';') => true,
            Some(&quote @ (b'\'' | b'"')) => count(quote) % 2 == 1,
            Some(b')') => count(b')') > count(b'('),
            Some(&closer @ (b']' | b'}' | b'>')) => count(closer) > count(closer - 2),
            _ => false,
        };
        if !is_trailing {
            break;
        }
        value.end -= 1;
    }
    value
}

impl Pairs {
    pub fn start(&mut self, at: usize) {
        (self.at, self.is_doubtful) = (at, false);
        self.key.clear();
        self.open.clear();
    }

    /// The key of the last pair, with its `=` or `:`.
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// The next item of `text`. `separators` are those of [`SEPARATORS`] that part pairs in this format.
    pub fn next(&mut self, text: &[u8], separators: &[u8], style_of: impl Fn(&[u8]) -> KeyStyle) -> Option<Item> {
        loop {
            let (start, byte) = (self.at, *text.get(self.at)?);
            let in_array = self.open.last().is_some_and(|&(_, is_array)| is_array);
            if !in_array && let Some((name, sign)) = key_at(text, start) {
                self.key.truncate(self.open.last().map_or(0, |&(len, _)| len));
                self.key.extend_from_slice(&text[name]);
                self.key.push(text[sign]);
                let style = style_of(&self.key);
                let (is_json, is_spaced) = (byte == b'"', text.get(sign + 1) == Some(&b' '));
                let is_colon = text[sign] == b':' && !is_json;
                let value = sign + 1 + usize::from(is_spaced && text[sign] == b':');
                // In `error: code=7` or `usb: hub: reset`, the first word is no key.
                let leads = || {
                    key_at(text, value).is_some_and(|(_, sign)| text[sign] == b'=' || text.get(sign + 1) == Some(&b' '))
                };
                if !is_colon || (is_spaced || style.is_known) && !leads() {
                    self.at = value;
                    if !self.enter(text, is_json, style) {
                        let (value, is_quoted) =
                            self.value(text, is_json, separators, style.spaced.then_some(&style_of));
                        return Some(Item::Pair { start, value, is_quoted, is_colon });
                    }
                    continue;
                }
            }
            match byte {
                b'{' if in_array => _ = self.enter(text, true, KeyStyle::default()),
                b'}' | b']' => {
                    if let Some((len, _)) = self.open.pop().filter(|&(len, _)| len <= self.key.len()) {
                        self.key.truncate(len);
                        // Back in an array, its key holds again.
                        self.key.last_mut().into_iter().for_each(|last| *last = b':');
                    }
                    self.at += 1;
                }
                b' ' | b'\t' | b'\n' | b',' | b';' | b'|' | b'&' | b'(' | b')' | b'[' | b'{' | b'\'' | b':' | b'<'
                | b'>' => self.at += 1,
                _ if in_array => {
                    let (value, is_quoted) = self.value(text, true, separators, None::<&fn(&[u8]) -> KeyStyle>);
                    return Some(Item::Pair { start, value, is_quoted, is_colon: false });
                }
                b'"' if text.get(start + 1).is_some_and(|&next| next != b' ') => {
                    self.at = text.len().min(find_closer(text, start + 1, b'"') + 1);
                    return Some(Item::Word(start..self.at));
                }
                _ => {
                    let is_plain = |&&byte: &&u8| !b" \t\n,;|()[]{}".contains(&byte);
                    self.at += 1 + text[start + 1..].iter().take_while(is_plain).count();
                    return Some(Item::Word(start..self.at));
                }
            }
        }
    }

    /// Steps into a value that holds pairs of its own, if this is one.
    fn enter(&mut self, text: &[u8], is_json: bool, style: KeyStyle) -> bool {
        match text.get(self.at) {
            Some(&opener @ (b'{' | b'[')) if is_json && self.open.len() < MAX_DEPTH => {
                self.key.last_mut().filter(|_| opener == b'{').into_iter().for_each(|sign| *sign = b'.');
                self.open.push((self.key.len(), opener == b'['));
            }
            Some(b'"' | b'\'') if style.nested => {}
            Some(b'{') if key_at(text, self.at + 1).is_some() => {}
            _ => return false,
        }
        self.at += 1;
        true
    }

    /// Takes the value at hand, and says whether it was quoted. With `spaced`, it runs to the next key that is known.
    fn value(
        &mut self,
        text: &[u8],
        is_json: bool,
        separators: &[u8],
        spaced: Option<&impl Fn(&[u8]) -> KeyStyle>,
    ) -> (Range<usize>, bool) {
        let start = self.at;
        if let Some(&quote @ (b'"' | b'\'')) = text.get(start) {
            let end = find_closer(text, start + 1, quote);
            self.is_doubtful |= end == text.len() || text.get(end + 1).is_some_and(u8::is_ascii_alphanumeric);
            self.at = text.len().min(end + 1);
            return (start + 1..end, true);
        }
        while let Some(&byte) = text.get(self.at) {
            let next_key = || key_at(text, self.at + 1);
            let ends = match (byte, spaced) {
                (b',' | b'}' | b']', _) if is_json => self.at > start,
                (b' ', Some(style_of)) => next_key().is_some_and(|(name, sign)| {
                    self.other_key.clear();
                    self.other_key.extend(text[name].iter().chain(&text[sign..=sign]));
                    let is_known = style_of(&self.other_key).is_known;
                    self.is_doubtful |= !is_known && Some(&text[sign]) == self.key.last();
                    is_known || text[sign] == b'=' && self.key.ends_with(b"=")
                }),
                (b' ' | b'\t' | b'\n', _) => true,
                _ => separators.contains(&byte) && (next_key().is_some() || self.at + 1 == text.len()),
            };
            if ends {
                break;
            }
            self.at += 1;
        }
        let value = without_trailing(text, start..self.at);
        self.at = value.end;
        (value, false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(text: &str) -> String {
        let style_of = |key: &[u8]| KeyStyle {
            is_known: [&b"n:"[..], b"to="].contains(&key),
            spaced: key == b"about=",
            nested: key == b"msg=",
        };
        let (mut pairs, mut found) = (Pairs::default(), Vec::new());
        while let Some(item) = pairs.next(text.as_bytes(), b"|", style_of) {
            found.push(match item {
                Item::Pair { value, .. } => format!("{}<{}>", pairs.key().escape_ascii(), &text[value]),
                Item::Word(word) => text[word].to_owned(),
            });
        }
        found.join(" ")
    }

    #[test]
    fn pairs_are_found_in_every_spelling() {
        let cases = [
            (r#"a=1 OUT= DF b="x c=\"2\"" d=(none), (e=5)"#, r#"a=<1> OUT=<> DF b=<x c=\"2\"> d=<(none)> e=<5>"#),
            ("msg='op=login res=ok' u=/?a=1&b=2|v=3", "op=<login> res=<ok> u=</?a=1&b=2> v=<3>"),
            ("error: user: bo, n:7 x:8 about=two words to=me", "error: user:<bo> n:<7> x:8 about=<two words> to=<me>"),
            (
                r#"{"a":{"ip":"::1","n":2},"to": ["x",{"k":1},3],"z":null}"#,
                "a.ip:<::1> a.n:<2> to:<x> to.k:<1> to:<3> z:<null>",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(scan(text), expected);
        }
    }
}
