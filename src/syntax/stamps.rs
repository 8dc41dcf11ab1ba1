//! Timestamps in text, and the header that a log line begins with.

use std::ops::Range;

use regex::bytes::Regex;

use crate::util::pattern::pattern;

/// A log line's timestamp begins within so many bytes, and its header ends within twice as many.
const MAX_STAMP_START: usize = 128;

const LEVELS: [&str; 15] = [
    "trace",
    "debug",
    "info",
    "information",
    "notice",
    "warn",
    "warning",
    "err",
    "error",
    "severe",
    "crit",
    "critical",
    "alert",
    "emerg",
    "fatal",
];

/// A time of day with its seconds, and with whatever date and zone stand beside it; or seconds since 1970 or a boot.
pub(crate) fn stamp() -> &'static Regex {
    pattern!(
        &r"\b (?: (?: \d{4} [-/.] \d\d? [-/.] \d\d? (?: T | ,? \x20+ | [-_] )
                 | \d\d? [-/.] \d\d? (?: [-/.] \d{2,4} )? ,? [\x20-]
                 | WEEKDAY MONTH \x20+ \d\d? ,? \x20 (?: \d{4} ,? \x20 )?
                 | WEEKDAY \d\d? [\x20/-] MONTH [\x20/-] \d{2,4} [\x20:]
                 | [IWEF] \d{4} \x20 | \d{6,8} [\x20-] )?
               \d\d? : \d\d : \d\d? (?: [.,:] \d+ )? (?: \x20? (?: Z | [+-] \d\d :? \d\d | [AP]M | UTC | GMT | [A-Z]{1,2} [SDE] T ) )*
               (?: \x20 20\d\d )?
             | 1 \d{9} \. \d{3,9} | \d{6} \x20 \d{6} ) \b
          | \[ \x20* \d+ \. \d{6} \]"
            .replace("MONTH", "(?i: jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec )")
            .replace("WEEKDAY", r"(?: (?: Mon|Tue|Wed|Thu|Fri|Sat|Sun ) ,? \x20 )?")
    )
}

pub(crate) fn is_level(word: &str) -> bool {
    LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word))
}

/// What a log line begins with.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Header {
    pub stamp: Range<usize>,
    /// These two are known in syslog's layout. Otherwise the program is the word that follows the level.
    pub host: Option<Range<usize>>,
    pub program: Option<Range<usize>>,
}

/// The header of `line`, if a timestamp comes before any words that could begin a sentence.
pub(crate) fn header_of(line: &str) -> Option<Header> {
    let head = &line[..line.floor_char_boundary(2 * MAX_STAMP_START)];
    let stamp = stamp().find(head.as_bytes()).filter(|found| found.start() <= MAX_STAMP_START)?.range();
    let is_plain = |word: &&str| word.trim_end_matches([',', ':']).chars().all(char::is_alphabetic) && !is_level(word);
    let before = &head[..stamp.start];
    let (plain, words) = (before.split_whitespace().filter(is_plain).count(), before.split_whitespace().count());
    if plain > 2 || plain > 0 && (2 * plain > words && !before.ends_with(['[', '"', '='])) {
        return None;
    }
    let group = |pattern: &Regex, number| {
        let found = pattern.captures(&head.as_bytes()[stamp.end..])?.get(number)?;
        Some(stamp.end + found.start()..stamp.end + found.end())
    };
    let is_numbered = before.ends_with(">1 ");
    let is_traditional =
        head[stamp.clone()].starts_with(char::is_alphabetic) && !head[stamp.clone()].contains(['.', ',']);
    let tagged = pattern!(r"^ \x20+ ([[:alnum:]] [\w.-]*) \x20 ([\w./()@-]+) (?: \[ \d+ \] :? | : ) (?: \x20 | $ )");
    let untagged = pattern!(r"^ \x20+ ([[:alnum:]] [\w.-]*) \x20 (?: ([\w./-]+) \x20 )?");
    let layout = if is_numbered || is_traditional && group(tagged, 1).is_none() { untagged } else { tagged };
    let host = group(layout, 1).filter(|host| !is_level(&head[host.clone()]));
    let after_level =
        pattern!(r"^ [\x20\]|:-]* (?: \d+ \x20+ )* \[? ([[:alpha:]]+) \x20* \]? [\x20|:-]+ \[? ([\w./$-]+)");
    let program = match &host {
        Some(_) => group(layout, 2).filter(|_| is_numbered || group(tagged, 1).is_some()),
        None => {
            group(after_level, 1).filter(|level| is_level(&head[level.clone()])).and_then(|_| group(after_level, 2))
        }
    };
    Some(Header { stamp, host, program })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_gives_its_time_host_and_program() {
        for (line, expected) in [
            ("Apr  3 08:00:05 gate2 sshd[2210]: up", "Apr  3 08:00:05|gate2|sshd"),
            ("<14>1 2026-03-10T09:11:54.003+01:00 fw.lan app - x", "2026-03-10T09:11:54.003+01:00|fw.lan|app"),
            ("2026-03-10T09:11:54Z web1 kernel: up", "2026-03-10T09:11:54Z|web1|kernel"),
            ("2026-03-10 09:11:54,120 ERROR billingd: down", "2026-03-10 09:11:54,120||billingd"),
            ("192.0.2.1 - ida [17/Mar/2026:09:12:15 +0000] \"GET /\"", "17/Mar/2026:09:12:15 +0000||"),
            ("1773738735.120 15 192.0.2.1", "1773738735.120||"),
        ] {
            let Header { stamp, host, program } = header_of(line).unwrap();
            assert_eq!([Some(stamp), host, program].map(|part| &line[part.unwrap_or_default()]).join("|"), expected);
        }
        for prose in ["She was born on 1974-03-04 01:31:12", "Sent: 3 Mar 2026 10:00:00", "at 10:30 we met"] {
            assert_eq!(header_of(prose), None, "{prose}");
        }
    }
}
