//! What a transport puts before a program's own line.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// Syslog's priority, and its length in a stream. The time, stream and tag of a whole line in the container runtime interface.
/// The name of a container's service and replica, with a bar, and that of a pod's container.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"(?:[0-9]+ )?<[0-9]{1,3}>|[0-9-]{10}T[0-9:.]{8,18}(?:Z|[+-][0-9:]{5}) std(?:out|err) F |[a-z0-9_.-]{1,64}[-_][0-9]{1,3} +\| |\[pod/[a-z0-9./-]{1,200}\] ";
    Regex::new(&format!("^(?:{forms}){{1,2}}")).expect("it is valid")
});

/// The length of the prefix that `line` has, or 0.
#[inline]
pub(crate) fn prefix_len(line: &[u8]) -> usize {
    // Each form has one of these signs at the end of its first word, which spares nearly all lines the search.
    let is_in_word = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'.' | b'-');
    let rest = &line[line.iter().take_while(is_in_word).count()..];
    let may_have = matches!(rest, [b'<' | b'T', ..] | [b' ', b'<' | b' ' | b'|', ..] | [b'[', b'p', ..]);
    may_have.then(|| PREFIX.find(line)).flatten().map_or(0, |prefix| prefix.end())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_whole_prefix_counts() {
        for prefix in
            ["<13>", "71 <165>", "2026-02-03T10:00:01.123456789Z stderr F ", "web-1  | ", "[pod/web-5d/app] <6>"]
        {
            assert_eq!(super::prefix_len(format!("{prefix}Apr 11 x").as_bytes()), prefix.len(), "{prefix}");
        }
        for line in ["<html>", "2026-02-03T10:00:01Z stdout P cut", "ida | x", "2026-02-03T10:00:01Z up"] {
            assert_eq!(super::prefix_len(line.as_bytes()), 0, "{line}");
        }
    }
}
