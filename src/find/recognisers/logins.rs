//! The names of users' accounts: by the syntax around them, by the words before them, or as a word of a log line that is in no
//! vocabulary. One that is assigned to a name is found by [its key](crate::find::keys).

use super::search::pattern;
use super::{Context, Hit};
use crate::find::keys::{Subject, is_handle};
use crate::find::lexicon::{is_account, is_term, letter_runs};
use crate::find::machine::{LineKind, fields};
use crate::syntax::stamps::header_of;
use crate::text::range_in;

pub(super) fn users(text: &str, context: &Context, hits: &mut Vec<Hit>) {
    by_syntax(text, context, hits);
    by_cue(text, context, hits);
    for (line, _) in context.lines.iter().filter(|(_, kind)| *kind == LineKind::Log && !context.lexicon.is_empty()) {
        bare(text, &text[line.clone()], context, hits);
    }
}

fn groups<'a>(pattern: &'a regex::bytes::Regex, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    pattern.captures_iter(text.as_bytes()).filter_map(move |groups| {
        let (number, name) =
            groups.iter().enumerate().skip(1).find_map(|(number, group)| Some((number, text.get(group?.range())?)))?;
        Some((number, name.trim_end_matches(['.', '-']))).filter(|(_, name)| name.contains(char::is_alphabetic))
    })
}

/// Home folders, Windows accounts, access logs, `sudo`, `ssh`, URLs, SQL, Unix ids, `@handles` and chats' nicknames.
fn by_syntax(text: &str, context: &Context, hits: &mut Vec<Hit>) {
    const DOMAIN: usize = 3;
    const HANDLE: usize = 9;
    const BEFORE_ID: usize = 10;
    let forms = pattern!(
        &r#"(?i: \b [a-z] : [\\/]+ (?: users | documents \x20 and \x20 settings ) [\\/]+ ) ( NAME \x20 NAME ) [\\/]
          | (?: (?: ^ | [^\w/.] | :// | /export | /usr | /mnt/c ) / (?: home | Users | var/mail | var/spool/mail ) / | (?i: \\ (?: users | documents \x20 and \x20 settings ) \\+ ) | :/Users/ | (?: ^ | [\s/=] ) ~ ) ( [[:alpha:]\x80-\xFF] NAME )
          | (?: ^ | [\s"'=(\[,<>:] ) ( [[:alpha:]] [\w.-]+ \\{1,2} NAME ) (?: $ | [\s"'),\];<] )
          | \d \x20 - \x20 ( [^\s\[\]-] [^\s\[\]]* ) \x20 \[ \d\d /
          | \b (?: sudo | su ) (?: \[ \d+ \] )? : \x20+ (?: \( to \x20 \S+ \) \x20 )? ( NAME ) \x20 (?: : | on )
          | (?: :// | \b (?: ssh | scp | sftp | rsync ) \x20 (?: - \S+ \x20 )* | \x20 -u \x20 ) ( NAME ) (?: : [^\s/@]* @ | @ | : [^\s\d/] )
          | \b (?: (?: CREATE | ALTER | DROP ) \x20 (?: USER | ROLE | LOGIN ) | useradd | adduser | userdel | su \x20 - ) \x20 ['"`]? ( NAME )
          | (?: \b (?: [ae]? uid | UID ) = \d+ | \b (?i: user ) ) [(\[] ( NAME ) [)\]]
          | (?: ^ | [\s(,;:"] ) @ ( [[:alpha:]] [\w-]{1,38} ) (?: $ | [\s),;:!?"'] | \. (?: $ | \s ) )
          | \x20 ( NAME ) (?: \( uid = \d | / \d+ \. \d+ \. \d+ \. \d+ : \d )
          | (?m: ^ ) \[? \d\d : \d\d (?: : \d\d )? \]? \x20 < [@+]? ( NAME ) > \x20"#
            .replace("NAME", r"[\w\x80-\xFF] [\w.$\x80-\xFF-]*")
    );
    let mut from = 0;
    // The sign after one name may be that before the next.
    while let Some(groups) = forms.captures_at(text.as_bytes(), from) {
        let Some((number, found)) =
            groups.iter().enumerate().skip(1).find_map(|(number, group)| Some((number, group?)))
        else {
            break;
        };
        from = found.end();
        let Some(name) = text.get(found.range()).map(|name| name.trim_end_matches('.')) else { continue };
        let line = text[text.ceil_char_boundary(found.start().saturating_sub(64))..found.start()]
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        let is_other = match number {
            DOMAIN => {
                name.contains(".exe")
                    || name
                        .split('\\')
                        .next_back()
                        .is_some_and(|last| last.len() < 2 || last.starts_with('x') && last.len() == 3)
            }
            BEFORE_ID => is_term(name) && !text[found.end()..].starts_with('('),
            // A decorator, or a tag of a comment, starts its line.
            HANDLE => {
                line.trim_matches([' ', '\t', '*', '/', '#']) == "@" && !context.lexicon.has_rare_word(name)
                    || ["staticmethod", "classmethod", "dataclass", "param", "keyframes"].contains(&name)
            }
            _ => {
                ["public", "default", "shared", "all users", "if", "user", "username"]
                    .contains(&&*name.to_ascii_lowercase())
                    || name.starts_with('$')
            }
        };
        if !is_other && name.contains(char::is_alphabetic) {
            hits.push(Hit::new(range_in(text, name), true));
        }
    }
}

/// `for user root`, `user "ida"`, `for ana from`. In a sentence, an ordinary word after "user" is no name.
fn by_cue(text: &str, context: &Context, hits: &mut Vec<Hit>) {
    const QUOTED: usize = 1;
    const SURE: usize = 2;
    let cues = pattern!(
        &r#"(?i) \b (?: CUE | role | for ) \p (?: is \p )? ["'<\[(`] ( NAME ) ["'>\])`]
           | \b (?: (?: invalid | illegal | unknown | for | by ) \p user | logged \p in \p as | authenticated \p as ) \p ( NAME )
           | \b for \p ( NAME ) \p from \p [\d\[]
           | \b CUE \p (?: is \p )? ( NAME )"#
            .replace("CUE", r"(?: [rsd]? user (?: [\x20_-]? name )? | account | login | logon | administrator | admin )")
            .replace("NAME", r"[\w\x80-\xFF] [\w.$@\\\x80-\xFF-]*")
    );
    for (number, name) in groups(cues, text).filter(|(_, name)| is_handle(name) && name.len() > 1) {
        let bytes = range_in(text, name);
        let (kind, after) = (context.kind_at(bytes.start), &text[bytes.end..]);
        let is_rare = context.lexicon.has_rare_word(name) && !is_term(name)
            || is_account(name)
            || name.contains(|c: char| c.is_ascii_digit()) && name.starts_with(char::is_lowercase);
        let is_for = number == QUOTED && text[..bytes.start - 1].trim_end().ends_with("for");
        let is_inflected = ["ed", "ing", "ion", "ly", "s"].iter().any(|ending| name.ends_with(ending));
        let cue = text[..bytes.start].trim_end().trim_end_matches(" is");
        let follows_user = cue.len() >= 4
            && [&b"user"[..], b"name"].iter().any(|end| cue.as_bytes()[cue.len() - 4..].eq_ignore_ascii_case(end));
        let is_key = after.starts_with(':') && !is_rare && !(follows_user && Subject::of(name).is_none());
        let is_name = match number {
            _ if after.starts_with(['=', '/', '(']) && number != SURE || is_key => false,
            QUOTED => !is_for || kind == LineKind::Log && is_rare,
            SURE | 3 if kind == LineKind::Log => !is_term(name) || is_rare,
            _ if kind == LineKind::Log => {
                is_rare
                    || !is_term(name)
                        && (follows_user || name.len() > 2)
                        && !is_inflected
                        && (context.lexicon.is_empty() || name.starts_with(char::is_lowercase))
            }
            _ => is_rare && name.starts_with(char::is_lowercase),
        };
        if is_name {
            hits.push(Hit::new(bytes, true));
        }
    }
}

/// The fields of a log line that stand alone, are written as accounts are, and are in no vocabulary.
fn bare(text: &str, line: &str, context: &Context, hits: &mut Vec<Hit>) {
    let header = header_of(line).unwrap_or_default();
    let is_plain = |word: &str| {
        !word.is_empty() && word.trim_end_matches([':', '.', ',']).chars().all(|c| c.is_ascii_alphabetic())
    };
    for field in fields(line) {
        let (name, at) = (field.trim_end_matches('.'), range_in(line, field));
        let (before, after) = (&line[..at.start], &line[at.end..]);
        let is_shaped =
            pattern!(r"^ (?: [a-z]{3,20} | [a-z]{1,16} [._] [a-z]{3,20} ) \d{0,4} $").is_match(name.as_bytes());
        let is_in_header = [&header.host, &header.program].into_iter().flatten().any(|part| part.contains(&at.start));
        let has_key = before.trim_end_matches(['"', '\'', ' ']).ends_with(['=', ':']) && !before.ends_with(": ")
            || before.ends_with(['<', '{']);
        let is_key = after.trim_start_matches(['"', '\'']).starts_with(['=', ':', '(', '[']);
        let is_unknown = || {
            is_account(name)
                || context.lexicon.has_rare_word(name)
                    && !letter_runs(name).skip(1).any(is_term)
                    && !(name.contains('_') && letter_runs(name).any(is_term))
        };
        if !is_shaped || is_in_header || has_key || is_key || !is_unknown() {
            continue;
        }
        let word_before = before
            .strip_suffix(' ')
            .and_then(|rest| rest.rsplit([' ', '"']).next())
            .filter(|word| is_plain(word) && !word.ends_with(':'));
        let word_after =
            after.strip_prefix(' ').and_then(|rest| rest.split([' ', '"']).next()).filter(|word| is_plain(word));
        let is_object = word_before.is_some_and(|word| ["for", "by", "as", "of"].contains(&word));
        let is_subject = word_after.is_some_and(|word| word.ends_with("ed") || ["has", "is", "was"].contains(&word));
        let is_wording = |word: Option<&str>| word.is_some_and(|word| word.contains(char::is_lowercase));
        if is_object || !is_wording(word_before) && (is_subject || !is_wording(word_after)) {
            hits.push(Hit::new(range_in(text, name), true));
        }
    }
}
