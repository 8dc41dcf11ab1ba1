//! Assignments in text of no known syntax: `.env`, INI, YAML, code, flags, forms and single XML elements.
//!
//! A log table knows how its lines write their pairs, and reads them with [`super::pairs`]. Here nothing is known, so every
//! sign is tried, also inside another assignment's value, and where a bare value ends is left to whoever knows what it is.

use std::ops::Range;

use crate::text::range_in;
use crate::util::pattern::pattern;

const MAX_KEY_BYTES: usize = 96;
/// Before a colon, a key may be so many words: `date of birth:`.
const MAX_KEY_WORDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// In quotes, an element or a YAML block. The value is all that is inside.
    Enclosed,
    /// `key: value` or `key = value` at the start of a line, whose rest may well be the value.
    Line,
    /// Anywhere else. The value is the start of what is given.
    Inline,
}

#[derive(Clone, Debug)]
pub(crate) struct Assignment<'a> {
    pub key: &'a str,
    pub sign: &'a str,
    /// A bare value runs to the end of its line, or to the next assignment.
    pub value: Range<usize>,
    pub form: Form,
    /// Where the value before it must end, if a separator stands there.
    cut: Option<usize>,
}

fn is_key_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '$')
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\x0b')
}

/// The key that `before` ends with, and the last word of it. It may stand in quotes and brackets: `env["KEY"]`.
fn key_in(before: &str, has_words: bool) -> Option<(&str, &str)> {
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(2 * MAX_KEY_BYTES))..];
    let written = before.trim_end_matches([' ', '\t']).trim_end_matches(']');
    let bare = written.trim_end_matches(['"', '\'', '\\', '#']);
    let mut rest = bare.trim_end_matches(is_key_char);
    let word = Some(&bare[rest.len()..]).filter(|word| word.contains(char::is_alphabetic))?;
    for _ in 1..if has_words || bare.len() < written.len() { MAX_KEY_WORDS } else { 0 } {
        let Some(earlier) = rest.strip_suffix(' ').filter(|earlier| earlier.ends_with(char::is_alphabetic)) else {
            break;
        };
        rest = earlier.trim_end_matches(|c: char| c.is_alphabetic() || c == '\'');
    }
    Some((&bare[rest.len()..], word))
}

/// The inside of the quoted string that `line` starts with. Its quotes may be escaped, as in JSON within JSON. A string that
/// is not closed runs to the end.
pub(super) fn quoted(line: &str) -> Option<&str> {
    let escapes = line.bytes().take(8).take_while(|&byte| byte == b'\\').count();
    let quote = line[escapes..].chars().next().filter(|quote| matches!(quote, '"' | '\'' | '`'))?;
    let inside = &line[escapes + 1..];
    let mut quotes = inside.match_indices(quote).map(|(at, _)| at);
    while let Some(at) = quotes.next() {
        let backslashes = inside[..at].bytes().rev().take_while(|&byte| byte == b'\\').count();
        if escapes == 0 && at > 0 && inside[at + 1..].starts_with(quote) && backslashes == 0 {
            quotes.next();
        } else if backslashes % (2 * escapes + 2) == escapes {
            return Some(&inside[..at - escapes]);
        }
    }
    Some(inside.trim_end())
}

pub(crate) fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}

/// Whether `value` says that a block of deeper lines follows, as in YAML.
pub(crate) fn opens_block(value: &str) -> bool {
    matches!(value.trim_end().as_bytes(), [b'|' | b'>'] | [b'|' | b'>', b'+' | b'-' | b'1'..=b'9'])
}

/// The key of a line that has nothing after its colon, and so may be followed by a YAML list.
pub(crate) fn opens_list(line: &str) -> Option<&str> {
    let key = line.trim_end().strip_suffix(':')?.trim_start_matches([' ', '\t', '-']).trim_matches('"');
    (key.len() <= MAX_KEY_BYTES && key.chars().all(is_key_char)).then_some(key)
}

/// The value of a line that is an item of such a list, and no pair.
pub(crate) fn item_of(line: &str) -> Option<&str> {
    let item = line.trim().strip_prefix("- ")?.trim_start();
    quoted(item).or(Some(item).filter(|item| !item.contains(": ") && !item.ends_with(':')))
}

/// The lines at the start of `rest` that are deeper than `indent`.
fn block(rest: &str, indent: usize) -> &str {
    /// Blocks in blocks would otherwise take quadratic time.
    const MAX_LINES: usize = 1000;
    let lines = rest.split_inclusive('\n').take(MAX_LINES);
    rest[..lines.take_while(|line| line.trim().is_empty() || indent_of(line) > indent).map(str::len).sum()].trim()
}

/// The sign at byte `at` of `line`, if it may be an assignment's.
fn sign_at(line: &str, at: usize) -> Option<&str> {
    let (before, after) = line.as_bytes().split_at(at);
    let len = match (before.last()?, after) {
        (b'=' | b'!' | b'<' | b'>' | b':', [b'=' | b':', ..])
        | (_, [b'=', b'=', ..] | [b':', b':', ..] | [b':', b'/', b'/', ..]) => {
            return None;
        }
        (_, [b':', b'=', ..] | [b'=', b'>', ..]) => 2,
        (_, [b'=' | b':', ..]) | (_, [b'(', b'"' | b'\'', ..]) => 1,
        (last, [b' ' | b'>', ..]) if last.is_ascii_alphanumeric() => 1,
        (_, [0xEF, 0xBC, 0x9A, ..]) => 3,
        _ => return None,
    };
    Some(&line[at..at + len])
}

/// The assignment whose `sign` stands in `line`, and where in that line the search goes on.
fn assignment<'a>(text: &'a str, line: &'a str, sign: &'a str) -> Option<(Assignment<'a>, usize)> {
    let at = range_in(line, sign);
    let (before, mut rest) = (&line[..at.start], line[at.end..].trim_start_matches(is_blank));
    let is_colon = matches!(sign, ":" | "：");
    let (key, word) = key_in(before, is_colon || sign == "=")?;
    // A connection string's keys and values may hold blanks: `Server=db;User Id=sa;Password=a b;`.
    let is_connection = sign == "=" && line[..range_in(line, key).start].ends_with(';');
    let key = if is_colon || is_connection { key } else { key_in(before, false)?.0 };
    let lead = &line[..range_in(line, word).start];
    let is_spaced = rest.len() < line.len() - at.end || sign == "：";
    let (mut form, mut resume) = (Form::Inline, at.end);
    match sign {
        " " if word.starts_with('-')
            && word.len() > 2
            && !lead.ends_with(|c| !is_blank(c))
            && !rest.starts_with(['-', '=', ':']) => {}
        ">" if lead.ends_with('<') => {
            rest = rest.strip_prefix("<![CDATA[").map_or_else(
                || rest.find('<').filter(|&end| rest[end..].starts_with("</")).map(|end| &rest[..end]),
                |data| data.split(']').next(),
            )?;
            form = Form::Enclosed;
        }
        // `setPassword("x")` and SQL's `PASSWORD('x')`, but not `get_secret("name")`.
        "(" if word
            .rsplit('.')
            .next()
            .is_some_and(|name| name.starts_with("set") || !name.contains(char::is_lowercase)) => {}
        " " | ">" | "(" => return None,
        // In logfmt, this is an empty value and the next pair.
        "=" if is_spaced
            && !before.ends_with(is_blank)
            && rest.split(' ').next().is_some_and(|next| next.contains('=')) =>
        {
            return None;
        }
        _ if is_spaced || rest.is_empty() => {
            let starts = range_in(line, key).start;
            if starts < MAX_KEY_BYTES && line[..starts].trim_matches([' ', '\t', '-', '*', '>', '"', '\'']).is_empty() {
                form = Form::Line;
            }
        }
        _ => {}
    }
    // `name: Type = value`
    let typed =
        pattern!(r"^ &? [[:alpha:]] [\w.<>\[\]?|']{0,40} \x20 = \x20+").find(rest.as_bytes()).filter(|_| is_colon);
    if let Some(typed) = typed {
        rest = &rest[typed.end()..];
        resume = range_in(line, rest).start;
    }
    let below = || {
        text[range_in(text, line).end..]
            .strip_prefix('\r')
            .unwrap_or(&text[range_in(text, line).end..])
            .strip_prefix('\n')
    };
    let (value, form) = match quoted(
        rest.strip_prefix(['b', 'r', 'u', 'N', '@']).filter(|rest| rest.starts_with(['"', '\''])).unwrap_or(rest),
    ) {
        _ if form == Form::Enclosed => (rest, form),
        Some(inside) => (inside, Form::Enclosed),
        None if form == Form::Line && opens_block(rest) => (block(below()?, indent_of(line)), Form::Enclosed),
        None if form == Form::Line && rest.is_empty() => {
            (below()?.lines().next().map(str::trim).filter(|next| !next.contains([' ', ':', '=']))?, Form::Inline)
        }
        None if is_connection => match rest.split_once(';').filter(|(value, _)| !value.contains('=')) {
            Some((value, _)) => (value, Form::Enclosed),
            None => (rest, form),
        },
        None => (rest, form),
    };
    let separated = lead.trim_end_matches(['"', '\'', '\\']);
    let parts_values = sign == "=" || is_spaced || form == Form::Enclosed;
    let cut = (parts_values && separated.ends_with([' ', '\t', '\x0b', ',', ';', '&', '|']))
        .then(|| range_in(text, separated).end - 1);
    Some((
        Assignment {
            key: if is_colon || is_connection || form == Form::Enclosed && sign != "=" { key } else { word },
            sign,
            value: range_in(text, value),
            form,
            cut,
        },
        resume,
    ))
}

/// Fills `found` with the assignments of `text`, in the order of their signs.
pub(crate) fn assignments<'a>(text: &'a str, found: &mut Vec<Assignment<'a>>) {
    found.clear();
    let mut list_key = None;
    for line in text.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        let item = list_key.zip(item_of(line));
        list_key = item.map(|(key, _)| key).or_else(|| opens_list(line));
        found.extend(item.map(|(key, item)| Assignment {
            key,
            sign: &line[..0],
            value: range_in(text, item),
            form: Form::Enclosed,
            cut: None,
        }));
        let (first, mut resume) = (found.len(), 0);
        let has_flags = line.starts_with('-') || line.contains(" -");
        for (at, &byte) in line.as_bytes().iter().enumerate() {
            if at >= resume
                && (matches!(byte, b'=' | b':' | b'>' | b'(' | 0xEF) || byte == b' ' && has_flags)
                && let Some((one, next)) = sign_at(line, at).and_then(|sign| assignment(text, line, sign))
            {
                found.push(one);
                resume = next;
            }
        }
        let mut next_cut = usize::MAX;
        for one in found[first..].iter_mut().rev() {
            if one.form != Form::Enclosed && (one.value.start..one.value.end).contains(&next_cut) {
                one.value.end = next_cut;
            }
            next_cut = one.cut.unwrap_or(next_cut);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_assigning_is_read() {
        for (text, expected) in [
            ("A=1&x;B=two words;C=", "A[1&x] B[two words] C[]"),
            ("S=db;User Id=sa;Pwd=a b;X=1 y=2", "S[db;User] User Id[sa] Pwd[a b] X[1] y[2]"),
            ("pins:\n  - 1\n  - 'a b'\nn: 2\n- 3", "pins[1] pins[a b] n[2]"),
            ("val apiKey: String = \"k\"\nn := 5", "val apiKey[k] n[5]"),
            (r#"{\"a\":\"x\\\"y\",\"b\":1} c="d\"e" f='it''s' g="cut"#, r#"a[x\\\"y] b[1}] c[d\"e] f[it''s] g[cut]"#),
            ("db:\n  key: |\n    one\n    two\n  n: 1", "key[one\n    two] n[1]"),
            ("run --db-pass x -v --n=3", "--db-pass[x -v] --n[3]"),
            ("<a><pw>x y</pw></a> env[\"K\"] = 1", "pw[x y] K[1]"),
            ("Date of birth: 3 May, 密码：x", "Date of birth[3 May,] 密码[x]"),
            ("a == b, c != d, std::fs, https://x, IN= OUT=lo", "OUT[lo]"),
        ] {
            let mut found = Vec::new();
            assignments(text, &mut found);
            let shown = Vec::from_iter(found.iter().map(|one| format!("{}[{}]", one.key, &text[one.value.clone()])));
            assert_eq!(shown.join(" "), expected);
        }
    }
}
