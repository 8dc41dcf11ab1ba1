//! A parser of Python literals in cells, such as `[(0, 3, 'PER')]`. pandas writes lists as Python prints them, and
//! NumPy without commas.

use serde_json::Value;

use crate::formats::json::MAX_RECORD_BYTES;

const MAX_DEPTH: usize = 16;

/// JSON, or a Python literal of lists, tuples, dictionaries, strings, numbers, `None`, `True` and `False`.
pub(crate) fn parse(mut text: &str) -> Option<Value> {
    if text.len() > MAX_RECORD_BYTES {
        return None;
    }
    serde_json::from_str(text).ok().or_else(|| value(&mut text, 0).filter(|_| text.trim().is_empty()))
}

fn value(text: &mut &str, depth: usize) -> Option<Value> {
    let mut chars = text.trim_start().chars();
    let open = chars.next().filter(|_| depth < MAX_DEPTH)?;
    let close = match open {
        '[' => ']',
        '(' => ')',
        '{' => '}',
        '\'' | '"' => {
            let string = string(&mut chars, open);
            *text = chars.as_str();
            return string.map(Value::String);
        }
        _ => return word(text),
    };
    *text = chars.as_str();
    let mut items = Vec::new();
    while !take(text, close) {
        items.push(value(text, depth + 1)?);
        if open == '{' && items.len() % 2 == 1 {
            take(text, ':').then_some(())?;
        } else {
            take(text, ',');
        }
    }
    if open != '{' {
        return Some(items.into());
    }
    let entries = items.chunks(2).map(|entry| Some((entry[0].as_str()?.to_owned(), entry.get(1)?.clone())));
    entries.collect::<Option<_>>().map(Value::Object)
}

fn take(text: &mut &str, c: char) -> bool {
    text.trim_start().strip_prefix(c).map(|rest| *text = rest).is_some()
}

fn word(text: &mut &str) -> Option<Value> {
    let rest = text.trim_start();
    let word;
    (word, *text) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))?);
    match word {
        "None" => Some(Value::Null),
        "True" | "False" => Some((word == "True").into()),
        _ => word.parse().ok().map(Value::Number),
    }
}

fn string(chars: &mut std::str::Chars, quote: char) -> Option<String> {
    let mut string = String::new();
    loop {
        string.push(match chars.next()? {
            c if c == quote => return Some(string),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => hex(chars, 2)?,
                'u' => hex(chars, 4)?,
                'U' => hex(chars, 8)?,
                c @ ('\\' | '\'' | '"') => c,
                _ => return None,
            },
            c => c,
        });
    }
}

fn hex(chars: &mut std::str::Chars, digits: usize) -> Option<char> {
    char::from_u32((0..digits).try_fold(0, |code, _| Some(code << 4 | chars.next()?.to_digit(16)?))?)
}
