//! A scanner of pairs, in one pass over a line: `key=value` as in logfmt and RFC 5424, `key: value`, JSON, and CEF's extension.

use std::ops::Range;

use super::brackets::{closer_of, find_closer};
use super::lists;

const MAX_KEY_BYTES: usize = 128;
/// Objects nest for as long as the names that lead to a key are no longer than this.
const MAX_PATH_BYTES: usize = 1024;
/// CEF begins within so many bytes, after any syslog header.
const MAX_CEF_START: usize = 256;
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

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spelling {
    Bare,
    /// In quotes, with whatever escapes its program likes.
    Quoted,
    JsonString,
    /// A number, `true` or `false`; or `null`, whose value is empty.
    JsonLiteral,
    Cef,
}

impl Spelling {
    pub fn is_quoted(self) -> bool {
        matches!(self, Self::Quoted | Self::JsonString)
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Item {
    /// The key is [`Pairs::key`], and the value is without its quotes.
    Pair { start: usize, value: Range<usize>, spelling: Spelling, is_colon: bool },
    /// A word that is neither a key nor a value.
    Word(Range<usize>),
}

/// The state of a scan. The buffers are reused.
#[derive(Default)]
pub(crate) struct Pairs {
    /// In a format that has [`lists`], what parts their items.
    list_separator: Option<u8>,
    at: usize,
    /// The last key, after the names of the objects that it is in.
    key: Vec<u8>,
    /// For each open object or array: the length of that prefix in `key`, and whether it is an array.
    open: Vec<(usize, bool)>,
    other_key: Vec<u8>,
    /// Whether a key inside brackets that are not JSON's counts as one outside them.
    is_flat: bool,
    /// Set once a bracket has been found that nothing closes, so that the line is not searched again.
    has_unclosed: bool,
    /// Where CEF's extension begins.
    cef: Option<usize>,
    is_doubtful: bool,
}

/// The header of a line in CEF, which ends with the seventh `|` that is not escaped.
pub(crate) fn cef_header(text: &[u8]) -> Option<Range<usize>> {
    let head = &text[..text.len().min(MAX_CEF_START)];
    let is_version = |&bar: &usize| matches!(head[..bar], [.., b'C', b'E', b'F', b':', b'0'..=b'9']);
    let first = memchr::memchr_iter(b'|', head).find(is_version)?;
    let is_escaped = |bar: usize| text[..bar].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    let last = memchr::memchr_iter(b'|', &text[first..]).filter(|at| !is_escaped(first + at)).nth(6)?;
    Some(first..first + last + 1)
}

/// Whether `text` is scanned otherwise if all brackets nest than if only JSON's do.
pub(crate) fn has_brackets_in_a_value(text: &str) -> bool {
    let [flat, nested] = [false, true].map(|nests| {
        let (mut pairs, text) = (Pairs::default(), text.as_bytes());
        pairs.start(text, 0, nests);
        Vec::from_iter(std::iter::from_fn(|| {
            Some((pairs.next(text, b"", |_| KeyStyle::default())?, pairs.key().to_vec()))
        }))
    });
    flat != nested
}

/// The quote that ends a value which is not JSON's. Some programs write a backslash as itself, so where taking `\"` for an
/// escape breaks the line, one that stands before the next key ends the value.
fn closing_quote(text: &[u8], start: usize, quote: u8) -> usize {
    let end = find_closer(text, start, quote);
    let is_sound = end < text.len() && text.get(end + 1).is_none_or(|next| b" \t,;|&)]}>".contains(next));
    let ends_value =
        |&at: &usize| at + 1 == text.len() || b" \t,;|".contains(&text[at + 1]) && key_at(text, at + 2).is_some();
    if is_sound {
        end
    } else {
        memchr::memchr_iter(quote, &text[start..end]).map(|at| start + at).find(ends_value).unwrap_or(end)
    }
}

#[inline(always)]
pub(crate) fn is_key_byte(byte: u8) -> bool {
    static KEY_BYTES: [bool; 256] = {
        let (mut all, mut byte) = ([true; 256], 0u8);
        while byte.is_ascii() {
            all[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'@');
            byte += 1;
        }
        all
    };
    KEY_BYTES[usize::from(byte)]
}

/// The name of a key that starts at `at`, and the offset of its `=` or `:`.
#[inline]
pub(crate) fn key_at(text: &[u8], at: usize) -> Option<(Range<usize>, usize)> {
    let rest = text.get(at..text.len().min(at + MAX_KEY_BYTES))?;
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
#[inline]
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
    /// Says what parts the items of the format's [`lists`], if it has any.
    pub fn set_list_separator(&mut self, separator: Option<u8>) {
        self.list_separator = separator;
    }

    /// Begins at byte `at` of `text`. If it `nests`, the pair in `a={b=1}` has the key `a.b=`, and else `b=`.
    pub fn start(&mut self, text: &[u8], at: usize, nests: bool) {
        (self.at, self.is_flat, self.has_unclosed, self.is_doubtful) = (at, !nests, false, false);
        self.cef = cef_header(text).map(|header| header.end);
        self.key.clear();
        self.open.clear();
    }

    /// At the end: whether the syntax was broken, or a value has run over what might be another key.
    pub fn is_doubtful(&self) -> bool {
        self.is_doubtful || !self.open.is_empty()
    }

    /// The key of the last pair, with its `=` or `:`.
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// The next item of `text`. `separators` are those of [`SEPARATORS`] that part pairs in this format.
    pub fn next(&mut self, text: &[u8], separators: &[u8], style_of: impl Fn(&[u8]) -> KeyStyle) -> Option<Item> {
        loop {
            self.at += usize::from(text.get(self.at) == Some(&b' '));
            let (start, byte) = (self.at, *text.get(self.at)?);
            let in_array = self.open.last().is_some_and(|&(_, is_array)| is_array);
            let is_listed = self.list_separator.is_some_and(|separator| lists::follows(separator, text, start));
            if !in_array
                && let Some((name, sign)) = self.long_key(text, is_listed, &style_of).or_else(|| key_at(text, start))
            {
                self.key.truncate(self.open.last().map_or(0, |&(len, _)| len));
                self.key.extend_from_slice(&text[name]);
                self.key.push(text[sign]);
                let style = style_of(&self.key);
                let (is_json, is_spaced) = (byte == b'"', text.get(sign + 1) == Some(&b' '));
                let is_colon = text[sign] == b':' && !is_json;
                let blanks = text[sign + 1..].iter().take_while(|&&byte| byte == b' ' && text[sign] == b':').count();
                let value = sign + 1 + blanks;
                // In `error: code=7` or `usb: hub: reset`, the first word is no key.
                let leads = || {
                    key_at(text, value).is_some_and(|(_, sign)| text[sign] == b'=' || text.get(sign + 1) == Some(&b' '))
                        || self.list_separator.is_some() && lists::colon_of_key(text, value).is_some()
                };
                if !is_colon || (is_spaced || style.is_known) && (is_listed || !leads()) {
                    self.at = value;
                    if is_colon
                        && (is_listed || style.spaced)
                        && let Some(value) = self.listed_value(text, style.spaced, &style_of)
                    {
                        return Some(Item::Pair { start, value, spelling: Spelling::Bare, is_colon });
                    }
                    if !self.enter(text, is_json, style) {
                        let (value, spelling) = match self.cef {
                            Some(extension) if start >= extension => (self.cef_value(text), Spelling::Cef),
                            _ => self.value(text, is_json, separators, style.spaced.then_some(&style_of)),
                        };
                        return Some(Item::Pair { start, value, spelling, is_colon });
                    }
                    continue;
                }
            }
            match byte {
                b'{' | b'[' if in_array => self.at += usize::from(!self.enter(text, true, KeyStyle::default())),
                b'{' if self.open.is_empty() && text[start + 1..].trim_ascii_start().starts_with(b"\"") => {
                    self.open.push((0, false));
                    self.at += 1;
                }
                b'}' | b']' => {
                    let closed = self.open.pop_if(|&mut (_, is_array)| is_array == (byte == b']'));
                    if let Some((len, _)) = closed.filter(|&(len, _)| len <= self.key.len()) {
                        self.key.truncate(len);
                        // Back in an array, its key holds again.
                        self.key.last_mut().into_iter().for_each(|last| *last = b':');
                    }
                    self.at += 1;
                }
                b' ' | b'\t' | b'\n' | b',' | b';' | b'|' | b'&' | b'(' | b')' | b'[' | b'{' | b'\'' | b':' | b'<'
                | b'>' => self.at += 1,
                _ if in_array => {
                    let (value, spelling) = self.value(text, true, separators, None::<&fn(&[u8]) -> KeyStyle>);
                    return Some(Item::Pair { start, value, spelling, is_colon: false });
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

    /// The key at hand in a format that has lists. Where no separator shows its start, only a known one has several words.
    fn long_key(
        &self,
        text: &[u8],
        is_listed: bool,
        style_of: &impl Fn(&[u8]) -> KeyStyle,
    ) -> Option<(Range<usize>, usize)> {
        let colon = self.list_separator.and_then(|_| lists::colon_of_key(text, self.at))?;
        (is_listed || style_of(&text[self.at..=colon]).is_known).then_some((self.at..colon, colon))
    }

    /// Takes the value of a list's item, which runs to the next key. The last item's has several words only if it is `spaced`.
    fn listed_value(
        &mut self,
        text: &[u8],
        spaced: bool,
        style_of: &impl Fn(&[u8]) -> KeyStyle,
    ) -> Option<Range<usize>> {
        let (separator, start) = (self.list_separator?, self.at);
        if matches!(text.get(start), Some(b'"' | b'\'' | b'{')) {
            return None;
        }
        let (mut end, mut has_key) = (start, false);
        while end < text.len() && lists::key_after(separator, text, end).is_none() {
            if let Some((name, sign)) = (text[end] == b' ').then(|| key_at(text, end + 1)).flatten() {
                if style_of(&text[name.start..=sign]).is_known {
                    break;
                }
                has_key |= text[sign] == b'=' || text.get(sign + 1) == Some(&b' ');
            }
            end += 1;
        }
        (spaced || end < text.len()).then_some(())?;
        (self.at, self.is_doubtful) = (end, self.is_doubtful || has_key);
        let value = &text[start..end];
        Some(start..start + value.strip_suffix(&[separator]).unwrap_or(value).trim_ascii_end().len())
    }

    /// Steps into a value that holds pairs of its own, if this is one.
    fn enter(&mut self, text: &[u8], is_json: bool, style: KeyStyle) -> bool {
        let opener = match text.get(self.at) {
            Some(&opener @ (b'{' | b'[')) if is_json => Some(opener),
            Some(b'"' | b'\'') if style.nested => None,
            Some(b'{') if key_at(text, self.at + 1).is_some() => Some(b'{').filter(|_| !self.is_flat),
            _ => return false,
        };
        if let Some(opener) = opener {
            if self.key.len().max(self.open.len()) > MAX_PATH_BYTES {
                (self.at, self.is_doubtful) = (text.len(), true);
                return true;
            }
            self.key.last_mut().filter(|_| opener == b'{').into_iter().for_each(|sign| *sign = b'.');
            self.open.push((self.key.len(), opener == b'['));
        }
        self.at += 1;
        true
    }

    /// It runs to the next key, whatever it holds.
    fn cef_value(&mut self, text: &[u8]) -> Range<usize> {
        let start = self.at;
        let is_before_key = |&blank: &usize| key_at(text, blank + 1).is_some_and(|(_, sign)| text[sign] == b'=');
        self.at =
            memchr::memchr_iter(b' ', &text[start..]).map(|at| start + at).find(is_before_key).unwrap_or(text.len());
        start..start + text[start..self.at].trim_ascii_end().len()
    }

    /// Takes the value at hand. With `spaced`, it runs to the next key that is known.
    fn value(
        &mut self,
        text: &[u8],
        is_json: bool,
        separators: &[u8],
        spaced: Option<&impl Fn(&[u8]) -> KeyStyle>,
    ) -> (Range<usize>, Spelling) {
        let start = self.at;
        if let Some(&quote @ (b'"' | b'\'')) = text.get(start) {
            let end = if is_json { find_closer(text, start + 1, quote) } else { closing_quote(text, start + 1, quote) };
            self.is_doubtful |= end == text.len() || text.get(end + 1).is_some_and(u8::is_ascii_alphanumeric);
            self.at = text.len().min(end + 1);
            return (start + 1..end, if is_json { Spelling::JsonString } else { Spelling::Quoted });
        }
        while let Some(&byte) = text.get(self.at) {
            if is_key_byte(byte) {
                self.at += text[self.at..].iter().take_while(|&&byte| is_key_byte(byte)).count();
                continue;
            }
            // What stands in brackets belongs to this value, and its keys are none of the line's.
            if let Some(closer) = closer_of(byte).filter(|_| !(self.is_flat || self.has_unclosed || is_json)) {
                let end = find_closer(text, self.at + 1, closer);
                self.has_unclosed = end == text.len();
                if !self.has_unclosed {
                    self.at = end + 1;
                    continue;
                }
            }
            let next_key = || key_at(text, self.at + 1);
            let ends = match (byte, spaced) {
                (b',' | b'}' | b']', _) if is_json => self.at > start,
                (b'}', _) if !self.open.is_empty() => true,
                (b' ', Some(style_of)) => next_key().is_some_and(|(name, sign)| {
                    self.other_key.clear();
                    self.other_key.extend(text[name].iter().chain(&text[sign..=sign]));
                    let is_known = style_of(&self.other_key).is_known;
                    self.is_doubtful |= !is_known && Some(&text[sign]) == self.key.last();
                    is_known || text[sign] == b'=' && self.key.ends_with(b"=")
                }),
                (b' ' | b'\t' | b'\n', _) => true,
                _ if self.list_separator.is_some_and(|list| lists::key_after(list, text, self.at).is_some()) => true,
                _ => separators.contains(&byte) && (next_key().is_some() || self.at + 1 == text.len()),
            };
            if ends {
                break;
            }
            self.at += 1;
        }
        let value = without_trailing(text, start..self.at);
        self.at = value.end;
        self.is_doubtful |= is_json && value.is_empty();
        match &text[value.clone()] {
            b"null" if is_json => (value.end..value.end, Spelling::JsonLiteral),
            _ => (value, if is_json { Spelling::JsonLiteral } else { Spelling::Bare }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(text: &str, list_separator: Option<u8>) -> String {
        let style_of = |key: &[u8]| KeyStyle {
            is_known: [&b"n:"[..], b"to=", b"Peer IP:"].contains(&key),
            spaced: key == b"about=",
            nested: key == b"msg=",
        };
        let (mut pairs, mut found) = (Pairs { list_separator, ..Pairs::default() }, Vec::new());
        pairs.start(text.as_bytes(), 0, true);
        while let Some(item) = pairs.next(text.as_bytes(), b"|", style_of) {
            found.push(match item {
                Item::Pair { value, .. } => format!("{}<{}>", pairs.key().escape_ascii(), &text[value]),
                Item::Word(word) => text[word].to_owned(),
            });
        }
        found.extend(pairs.is_doubtful().then(|| "?".to_owned()));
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
                "a.ip:<::1> a.n:<2> to:<x> to.k:<1> to:<3> z:<>",
            ),
            ("a={b=1 c={d=2}} e=X{f=3 g=4} h=[i=5 j=6] k=:(", "a.b=<1> a.c.d=<2> e=<X{f=3 g=4}> h=<[i=5 j=6]> k=<:(>"),
            (r#"a="C:\x\" b=2 c="D:\""#, r#"a=<C:\x\> b=<2> c=<D:\>"#),
            (r"CEF:0|a|b\|c|1|2|d|3|u=Ida Berg m=x\=1, y; n=", r"CEF:0 a b\ c 1 2 d 3 u=<Ida Berg> m=<x\=1, y;> n=<>"),
            (r#"{"a":1,"b":2"#, "a:<1> b:<2> ?"),
            (r#"{"a":[1}"#, "a:<1> ?"),
        ];
        for (text, expected) in cases {
            assert_eq!(scan(text, None), expected);
        }
    }

    #[test]
    fn keys_and_values_of_a_list_may_hold_blanks() {
        let cases = [
            (
                "app: Peer IP: ::1, User Name: Berg, Ida, Note: , Rule: a b",
                "app: Peer IP:<::1> User Name:<Berg, Ida> Note:<> Rule:<a> b",
            ),
            ("denied Own IP: 1,Act: no way n: 2", "denied Own IP:<1> Act:<no way> n:<2>"),
            ("a: 1, Why: bad user=bo, b: \"x, y: z\"", "a:<1> Why:<bad user=bo> b:<x, y: z> ?"),
        ];
        for (text, expected) in cases {
            assert_eq!(scan(text, Some(b',')), expected);
        }
    }
}
