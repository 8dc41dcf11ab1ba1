//! Values that are named by what stands elsewhere in a list: the columns of SQL's `INSERT` or of a drawn table, or the
//! argument before.

use super::assignments::quoted;
use crate::text::range_in;
use crate::util::pattern::pattern;

/// The value that `list` starts with, without its quotes, and what follows its comma or its closing bracket.
fn next_value(list: &str) -> Option<(&str, &str)> {
    let list = list.trim_start();
    let list = list.strip_prefix(['N', 'E']).filter(|rest| rest.starts_with('\'')).unwrap_or(list);
    let (inside, mut depth) = (quoted(list), 0);
    let from = inside.map_or(0, |inside| list.ceil_char_boundary(range_in(list, inside).end + 1));
    let ends = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0 || depth == 0 && c == ','
    };
    let end = from + list[from..].find(ends)?;
    Some((inside.unwrap_or(list[..end].trim_end()), &list[end..]))
}

/// Hands `take` each value of `INSERT INTO t (a, b) VALUES (1, 2), (3, 4)`, with its column.
pub(crate) fn inserted<'a>(text: &'a str, mut take: impl FnMut(&'a str, &'a str)) {
    let starts = pattern!(r"(?i) \b into \s+ [^\s(]{1,200} \s* \( ([^()]{1,4000}) \) \s* values \s*");
    let mut done = 0;
    while let Some(groups) = starts.captures_at(text.as_bytes(), done) {
        let columns = groups.get(1).and_then(|columns| text.get(columns.range())).unwrap_or_default();
        let mut rest = &text[groups.get_match().end()..];
        while let Some(row) = rest.strip_prefix('(') {
            let mut columns = columns.split(',');
            rest = row;
            loop {
                // A list that never ends must not be searched again for each later statement.
                let Some((value, after)) = next_value(rest) else { return };
                columns.next().into_iter().for_each(|column| take(column, value));
                rest = &after[1..];
                if after.starts_with(')') {
                    break;
                }
            }
            rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        }
        done = range_in(text, rest).start;
    }
}

/// Whether `line` is the rule under the header of a table whose cells are parted by bars, as in Markdown or a database's shell.
pub(crate) fn is_rule(line: &str) -> bool {
    line.contains("--") && line.contains(['|', '+']) && line.chars().all(|c| "|+-:= \t\r".contains(c))
}

/// Hands `take` each cell of such a table, with its column's header.
pub(crate) fn tabled<'a>(text: &'a str, mut take: impl FnMut(&'a str, &'a str)) {
    let (mut before, mut header) = ("", None::<&str>);
    for line in text.split(['\n', '\x0b']) {
        match header.filter(|_| line.contains('|')) {
            _ if is_rule(line) => header = header.or(Some(before).filter(|before| before.contains('|'))),
            Some(header) => header.split('|').zip(line.split('|')).for_each(|(key, cell)| take(key, cell)),
            None => header = None,
        }
        before = line;
    }
}

/// Hands `take` the two strings that begin a call or a list: `define('KEY', 'value')`.
pub(crate) fn paired<'a>(text: &'a str, mut take: impl FnMut(&'a str, &'a str)) {
    let pairs =
        pattern!(r#"[(\[] \x20* ["'] ([\w.-]{2,64}) ["'] , \x20* (?: " ([^"\n]+) " | ' ([^'\n]+) ' ) \x20* [)\]]"#);
    for groups in pairs.captures_iter(text.as_bytes()) {
        let mut strings = groups.iter().skip(1).flatten().filter_map(|group| text.get(group.range()));
        strings.next().zip(strings.next()).into_iter().for_each(|(key, value)| take(key, value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_gets_its_column_or_the_argument_before_it() {
        let text =
            "insert into t(a,b) values (f(1,2), N'x, ''y'')'),\n (2,'é'); set('kk', \"v\") into u (c) VALUES ('cut";
        let mut found = Vec::new();
        inserted(text, |key, value| found.push(format!("{key}={value}")));
        paired(text, |key, value| found.push(format!("{key}={value}")));
        tabled("a|b\n--+--\n1|2\n\n3|4", |key, value| found.push(format!("{key}={value}")));
        assert_eq!(found, ["a=f(1,2)", "b=x, ''y'')", "a=2", "b=é", "kk=v", "a=1", "b=2"]);
    }
}
