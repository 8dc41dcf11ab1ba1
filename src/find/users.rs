//! User names in log lines, known by the words before them: `for user root`, `[user: jdoe]`, `for ana from`.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::wording::is_wording;
use crate::text::plain_words;

/// A prefilter for its many spellings would cost a short line more than it saves.
static CUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::builder()
        .configure(Regex::config().auto_prefilter(false).utf8_empty(false))
        .syntax(syntax::Config::new().utf8(false))
        .build(r#"(?i-u)\b(?:[rsd]?user(?:[ _-]?name)?|account|for)(?: ?[:=] ?| )["'<\[(]?"#)
        .expect("it is valid")
});

/// Whether a label or a key of this name is for users' names.
pub(crate) fn is_for_users(name: &str) -> bool {
    let words = plain_words(name);
    let subject = words.strip_suffix("name").map_or(&*words, str::trim_end);
    matches!(subject.rsplit(' ').next(), Some("user" | "account" | "login" | "ruser" | "suser" | "duser"))
}

/// The names that follow a cue in `line`, in order.
pub(crate) fn names_in(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    CUE.find_iter(line).filter_map(|cue| {
        let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-@$\\".contains(byte) || !byte.is_ascii();
        let run = &line[cue.end()..][..line[cue.end()..].iter().take(128).take_while(is_name_byte).count()];
        let name = run.strip_suffix(b".").unwrap_or(run);
        let after = &line[cue.end() + name.len()..];
        // "for" leads to anything, unless the place that the user came from follows.
        let is_sure = !line[cue.start()..][..3].eq_ignore_ascii_case(b"for") || after.starts_with(b" from ");
        let is_whole = run.len() < 128 && !matches!(after, [b'=' | b'/', ..]) && str::from_utf8(name).is_ok();
        let is_name =
            name.first().is_some_and(|first| !first.is_ascii_punctuation()) && name.iter().any(|byte| *byte >= b'A');
        (is_sure && is_whole && is_name && !is_wording(name)).then_some(cue.end()..cue.end() + name.len())
    })
}

/// The cue of a name that starts at byte `start`: the word before it, and what stands between.
pub(crate) fn cue_before(line: &[u8], start: usize) -> &[u8] {
    let word_end = line[..start].iter().rposition(u8::is_ascii_alphabetic).map_or(0, |last| last + 1);
    &line[line[..word_end].iter().rposition(|byte| !byte.is_ascii_alphabetic()).map_or(0, |at| at + 1)..start]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_follows_its_cue_and_a_plain_word_does_not() {
        let line = r#"closed for user root. [User: jdoe] username="é.b" key for ana from x; for bo; user not found, user id=7, user 12"#;
        assert_eq!(Vec::from_iter(names_in(line.as_bytes()).map(|name| &line[name])), ["root", "jdoe", "é.b", "ana"]);
        assert!(["user", "user.name", "srcUserName", "account"].into_iter().all(is_for_users));
        assert!(!["user_agent", "user.id", "name"].into_iter().any(is_for_users));
    }
}
