//! The parts of a log line that have a syntax of their own, and the text that each stands for.

use std::borrow::Cow;
use std::ops::Range;

use super::json::is_plain;
use super::pairs::{Item, KeyStyle, Pairs, Spelling, cef_header};

/// A pair's value, a quoted cell, or CEF's header.
#[derive(Debug)]
pub(crate) struct Part {
    /// After the names of the objects that it is in, with dots, and with its `=` or `:`. Empty for what is no pair.
    pub key: Vec<u8>,
    /// Without quotes.
    pub bytes: Range<usize>,
    pub spelling: Spelling,
}

/// Which parts get their keys. Deep in a line, a key may be far longer than its value.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Keyed {
    None,
    /// All pairs but `word: value`, which prose has too.
    Plain,
    All,
}

/// The parts of `line`, in order. `separators` and `style_of` are as for [`Pairs::next`].
pub(crate) fn parts_of(
    line: &[u8],
    keyed: Keyed,
    separators: &[u8],
    style_of: impl Fn(&[u8]) -> KeyStyle,
) -> Vec<Part> {
    scanned_by(Pairs::default(), line, keyed, separators, style_of)
}

/// The same, with a scanner that has been set up for a format.
pub(crate) fn scanned_by(
    mut pairs: Pairs,
    line: &[u8],
    keyed: Keyed,
    separators: &[u8],
    style_of: impl Fn(&[u8]) -> KeyStyle,
) -> Vec<Part> {
    let keyless = |bytes, spelling| Part { key: Vec::new(), bytes, spelling };
    let mut parts = Vec::from_iter(cef_header(line).map(|at| keyless(at, Spelling::Cef)));
    pairs.start(line, parts.first().map_or(0, |header| header.bytes.end), true);
    while let Some(item) = pairs.next(line, separators, &style_of) {
        parts.extend(match item {
            Item::Pair { value, spelling, is_colon, .. }
                if keyed >= if is_colon { Keyed::All } else { Keyed::Plain } =>
            {
                Some(Part { key: pairs.key().into(), bytes: value, spelling })
            }
            Item::Pair { value, spelling, .. } => Some(keyless(value, spelling)),
            Item::Word(word) => matches!(line[word.clone()], [b'"', .., b'"'])
                .then(|| keyless(word.start + 1..word.end - 1, Spelling::Quoted)),
        });
    }
    parts
}

/// Whether `text` could be anything but itself.
#[inline]
pub(crate) fn may_have_escapes(text: &[u8]) -> bool {
    !is_plain(text) && memchr::memchr2(b'\\', b'"', text).is_some()
}

impl Spelling {
    /// What `text`, which is a part or a stretch of one, stands for. Unless all of its backslashes are escapes, it is itself.
    pub fn decode(self, text: &str) -> Cow<'_, str> {
        let decoded = match self {
            _ if !may_have_escapes(text.as_bytes()) => None,
            Self::Bare | Self::JsonLiteral => None,
            Self::JsonString => serde_json::from_str(&format!("\"{text}\"")).ok(),
            Self::Quoted if text.contains("\"\"") && !text.contains("\\\"") => Some(text.replace("\"\"", "\"")),
            _ if text.split([' ', '=']).any(has_plain_backslash) => None,
            Self::Quoted => unescape(text, "\"']/"),
            Self::Cef => unescape(text, "=|"),
        };
        decoded.map_or(Cow::Borrowed(text), Cow::Owned)
    }
}

/// Whether `word` is a Windows path or account with single backslashes, in which `\n` and `\t` only look like escapes.
fn has_plain_backslash(word: &str) -> bool {
    let Some((before, after)) = word.split_once('\\') else { return false };
    if before.is_empty() && after.strip_prefix('\\').is_some_and(|share| share.starts_with(char::is_alphanumeric)) {
        return true;
    }
    let is_drive = matches!(before.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':'] | b"." | b"..");
    let is_domain = before.len() > 1 && before.contains(char::is_uppercase) && !before.contains(char::is_lowercase);
    (is_drive || is_domain && !before.ends_with([':', '.', '!'])) && after.starts_with(char::is_alphanumeric)
}

/// Resolves JSON's escapes, and a backslash before any of `literal`.
fn unescape(text: &str, literal: &str) -> Option<String> {
    let (mut json, mut chars) = (String::from('"'), text.chars());
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next()? } else { c }) {
            (_, '"') => json.push_str("\\\""),
            ('\\', next) if !literal.contains(next) => json.extend(['\\', next]),
            (_, '\t') => json.push_str("\\t"),
            (_, itself) => json.push(itself),
        }
    }
    serde_json::from_str(&(json + "\"")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each part's key without its sign, and its text.
    fn read(line: &str) -> Vec<(String, String)> {
        let parts = parts_of(line.as_bytes(), Keyed::All, b"", |_| KeyStyle::default()).into_iter();
        let key =
            |part: &Part| String::from_utf8_lossy(part.key.split_last().map_or(&[], |(_, name)| name)).into_owned();
        parts.map(|part| (key(&part), part.spelling.decode(&line[part.bytes]).into_owned())).collect()
    }

    #[test]
    fn random_records_are_read_back_in_each_syntax() {
        let pieces = ["a", "é", "7", " b", "\"", "=", "x\\", "]", "}", ",", "|", ": ", "\n", "😀", " k=v"];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut value =
                || format!("v{}", String::from_iter((0..rng.usize(..5)).map(|_| pieces[rng.usize(..pieces.len())])));
            let pairs = Vec::from_iter(["k", "user", "z9"].map(|key| (key.to_owned(), value().trim_end().to_owned())));
            let join = |write: &dyn Fn(&str, &str) -> String, gap| {
                Vec::from_iter(pairs.iter().map(|(k, v)| write(k, v))).join(gap)
            };
            let json = |value: &str| serde_json::Value::from(value).to_string();
            let escaped = |value: &str, special: &str| {
                String::from_iter(
                    value.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])),
                )
            };
            let lines = [
                format!("12:00 app {{{}}}", join(&|k, v| format!("\"{k}\": {}", json(v)), ", ")),
                join(&|k, v| format!("{k}={}", json(v)), " "),
                join(&|k, v| format!("{k}: {}", json(v)), ", "),
                format!(
                    "<9>1 - - - - - [id@1 {}]",
                    join(&|k, v| format!("{k}=\"{}\"", escaped(v, "\"\\]").replace('\n', "\\n")), " ")
                ),
            ];
            for line in lines {
                assert_eq!(read(&line), pairs, "{line}");
            }
            let line = format!(
                "CEF:0|a|b|1|2|c|3|{}",
                join(&|k, v| format!("{k}={}", escaped(v, "=\\").replace('\n', "\\n")), " ")
            );
            assert_eq!(read(&line)[1..], pairs, "{line}");
            let line = join(&|_, v| format!("\"{}\"", v.replace('"', "\"\"")), ",");
            assert!(
                line.contains('\\') || read(&line).iter().map(|cell| &cell.1).eq(pairs.iter().map(|pair| &pair.1)),
                "{line}"
            );
        }
    }

    #[test]
    fn json_nests_deeply() {
        let line = format!("{}1{}", "{\"a\":[".repeat(200), "]}".repeat(200));
        assert_eq!(read(&line), [(["a"; 200].join("."), "1".to_owned())]);
    }

    #[test]
    fn a_backslash_that_may_be_itself_stays() {
        for text in [r"C:\temp\new", r"for CORP\tom", r"\\nas\backup", r"a\qb\n", r"ends\"] {
            assert_eq!(Spelling::Quoted.decode(text), text);
        }
        assert_eq!(Spelling::Quoted.decode(r"C:\\temp one\ntwo"), "C:\\temp one\ntwo");
    }
}
