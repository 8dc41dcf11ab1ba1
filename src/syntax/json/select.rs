//! Finding several fields in a line of JSON, by paths that may hold `*`.

use super::tokens::{Token, tokens};
use super::{FieldError, Located, locate, unescape};

/// A value's path is given with at most so many of its last bytes.
const MAX_PATH_BYTES: usize = 256;

/// Whether `path` is `pattern`, or lies under it. A `*` stands for any text within one key or index.
fn is_under(pattern: &str, path: &str) -> bool {
    let mut keys = path.split('.');
    pattern.split('.').all(|wanted| {
        keys.next().is_some_and(|key| match wanted.split_once('*') {
            Some((start, end)) => key.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => key == wanted,
        })
    })
}

/// Locates every string and number that is at or under one of `patterns`, and not under the key `added`. A line may lack
/// some of them, but not all that have no `*`.
pub(crate) fn select(line: &str, patterns: &[String], added: &str) -> Result<Located, FieldError> {
    let added = locate(line, "", added)?.added;
    let (mut values, mut paths, mut path) = (Vec::new(), Vec::new(), String::new());
    // For each open object or array: the length of its own path, and in an array where its last item ended and its index.
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    let (mut is_present, mut done, mut key) = (patterns.iter().any(|pattern| pattern.contains('*')), 0, Vec::new());
    for (token, bytes) in tokens(line.as_bytes()) {
        let mut step = |len: usize, name: &str| {
            path.truncate(len);
            path.extend([if len > 0 { "." } else { "" }, name]);
        };
        match (open.last_mut(), token) {
            (Some((len, Some(index))), _) => {
                *index += line[done..bytes.start].matches(',').count();
                step(*len, itoa::Buffer::new().format(*index));
            }
            (Some((len, None)), Token::Key) => {
                key.clear();
                unescape(&line[bytes.clone()], &mut key);
                step(*len, &String::from_utf8_lossy(&key));
            }
            _ => {}
        }
        done = bytes.end;
        let is_chosen = patterns.iter().any(|pattern| is_under(pattern, &path));
        is_present |= is_chosen;
        match token {
            Token::Object | Token::Array => open.push((path.len(), (token == Token::Array).then_some(0))),
            Token::Close => _ = open.pop(),
            Token::String | Token::Number
                if is_chosen && !added.as_ref().is_some_and(|old| old.contains(&bytes.start)) =>
            {
                paths.push(path[path.ceil_char_boundary(path.len().saturating_sub(MAX_PATH_BYTES))..].to_owned());
                values.push(bytes);
            }
            _ => {}
        }
    }
    let (list, paths) = (is_present.then_some(values), is_present.then_some(paths));
    Ok(Located { field: Err(FieldError::Missing), list, paths, added })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_any_key_and_an_object_gives_all_its_values() {
        let line = r#"{"a":{"x":"1","y":[null,2,{"z":"3"}]},"b_1":"4","b_1":"5","c":null,"fsner":{"n":6}}"#;
        let found = |patterns: &str| {
            let located = select(line, &Vec::from_iter(patterns.split(' ').map(String::from)), "fsner").unwrap();
            let pairs = located.paths?.into_iter().zip(located.list?);
            Some(Vec::from_iter(pairs.map(|(path, bytes)| format!("{path}={}", &line[bytes]))).join(" "))
        };
        assert_eq!(found("*").unwrap(), r#"a.x="1" a.y.1=2 a.y.2.z="3" b_1="4" b_1="5""#);
        assert_eq!(found("a.y.*.z b_* d").unwrap(), r#"a.y.2.z="3" b_1="4" b_1="5""#);
        assert_eq!((found("c d"), found("d e")), (Some(String::new()), None));
    }
}
