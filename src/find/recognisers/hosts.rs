//! The names of machines: in a syslog header, after a word such as "host", or with a domain.

use super::Hit;
use super::search::pattern;
use crate::syntax::stamps::header_of;
use crate::text::range_in;

pub(super) fn hosts(text: &str, hits: &mut Vec<Hit>) {
    let mut push = |name: &str| {
        let is_address = name.chars().all(|c| c.is_ascii_digit() || c == '.');
        if !is_address && !name.starts_with("localhost") {
            hits.push(Hit::new(range_in(text, name), true));
        }
    };
    for line in text.split(['\n', '\x0b']).filter(|line| line.contains(':')) {
        header_of(line).and_then(|header| header.host).into_iter().for_each(|host| push(&line[host]));
    }
    // A name of two parts is as likely a site, which is a URL, or a file.
    let names = pattern!(
        r"(?i) \b (?: [a-z\d] [\w-]* \. )+ (?: local | localdomain | internal | intranet | lan | corp | home\.arpa
               | [a-z\d-]+ \. (?: com | net | org | edu | gov | io | cloud | example | de | fr | nl | eu | ru | cn | jp | br ) | [a-z\d-]+ \. co \. [a-z]{2} ) \b"
    );
    for name in names.find_iter(text.as_bytes()).map(|found| found.range()) {
        let (before, after) = (&text[..name.start], &text[name.end..]);
        let goes_on = after.starts_with(['/', '@', '(', '-'])
            || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
        let is_code =
            ["www.", "self.", "this.", "threading.", "java."].iter().any(|start| text[name.clone()].starts_with(start));
        if !before.ends_with(['@', '/', '.']) && !goes_on && !is_code {
            push(&text[name]);
        }
    }
    let cued = pattern!(
        r#"(?i) \b (?: host (?: name )? | server | node | machine | workstation ) \p ["']? ( [a-z] [a-z-]* \d [\w-]* (?: \. [a-z] [\w-]* )* )
           | (?: : [[:xdigit:]]{2} ){5} \x20 \( ([\w.-]+) \)"#
    );
    for name in cued.captures_iter(text.as_bytes()).filter_map(|groups| groups.get(1).or(groups.get(2))) {
        push(&text[name.range()]);
    }
}
