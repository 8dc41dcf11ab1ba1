//! Passwords, tokens and keys: by the statement or command that they are given in, by their issuer's prefix, or by looking
//! random. One that is assigned to a name is found by [its key](crate::find::keys).

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;

use super::Hit;
use super::search::{pattern, whole_matches};
use crate::text::range_in;
use crate::util::pattern::rows;

/// How much of a line after a command's name is searched for its flags.
const MAX_COMMAND_BYTES: usize = 1024;

pub(super) fn prefixes() -> impl Iterator<Item = [&'static str; 4]> {
    rows(include_str!("prefixes.tsv"))
}

pub(super) fn commands() -> impl Iterator<Item = [&'static str; 3]> {
    rows(include_str!("commands.tsv"))
}

fn any_of<'a>(words: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(words.flat_map(|words| words.split(' ')).map(regex::escape)).join("|")
}

pub(super) fn secrets(text: &str, hits: &mut Vec<Hit>) {
    stated(text, hits);
    in_commands(text, hits);
    let issued = pattern!(&{
        let tokens = prefixes().map(|[_, prefixes, class, len]| {
            format!("(?:{}) {class}{{{len}}} {class}*", any_of([prefixes].into_iter()))
        });
        format!(r"\b (?: {} )", Vec::from_iter(tokens).join("|"))
    });
    // `sk-learn-compatible-models` is no key.
    let is_token = |token: &str| {
        !token.starts_with("sk-") || token.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
    };
    hits.extend(
        whole_matches(issued, text).filter(|bytes| is_token(&text[bytes.clone()])).map(|bytes| Hit::new(bytes, true)),
    );
    let formed = pattern!(
        r"\b eyJ [\w-]{8,} \. [\w-]{8,} \. [\w-]* | \$ (?: [156y] | 2[aby] | apr1 | argon2\w+ ) \$ [\w./$=,+]{16,}
          | -----BEGIN \x20 [A-Z\d\x20]* PRIVATE \x20 KEY (?: \x20 BLOCK )? -----
            (?: \s+ [A-Z] [\w-]* : \x20 [^\n\x0b]* )* [\w\s+/=]+ (?: -----END \x20 [A-Z\d\x20]* ----- )?"
    );
    hits.extend(whole_matches(formed, text).map(|bytes| Hit::new(bytes, true)));
    let basic = pattern!(r"\b Basic \x20 [[:alnum:]+/]{4,} ={0,2}")
        .find_iter(text.as_bytes())
        .map(|found| found.start() + 6..found.end());
    let is_pair = |bytes: &Range<usize>| {
        let decoded = BASE64_STANDARD.decode(&text[bytes.clone()]).ok().and_then(|pair| String::from_utf8(pair).ok());
        decoded.is_some_and(|pair| pair.contains(':') && !pair.contains(char::is_control))
    };
    hits.extend(basic.filter(is_pair).map(|bytes| Hit::new(bytes, true)));
    let long = whole_matches(pattern!(r"[\w+/-]{20,} ={0,2}"), text);
    hits.extend(long.filter(|bytes| looks_random(&text[bytes.clone()])).map(|bytes| Hit::new(bytes, false)));
}

/// Hands `take` the group that takes part in each match, with its number. Each branch of `pattern` has one.
fn each_value<'a>(pattern: &Regex, text: &'a str, mut take: impl FnMut(usize, &'a str)) {
    for groups in pattern.captures_iter(text.as_bytes()) {
        let found =
            groups.iter().enumerate().skip(1).find_map(|(number, group)| Some((number, text.get(group?.range())?)));
        found.into_iter().for_each(|(number, value)| take(number, value));
    }
}

/// The secrets in URLs, headers, SQL, `.netrc`, the settings of network devices, and sentences.
fn stated(text: &str, hits: &mut Vec<Hit>) {
    /// The branches from this one on are in sentences, where a plain word is no secret: `the password is required`.
    const IN_SENTENCES: usize = 9;
    const WORDS: &str = r"password | passphrase | passcode | pin | \w* passwort | \w* kennwort | mot \p de \p passe | code \p secret | contraseña
        | clave | senha | palavra-passe | \w* wachtwoord | pincode | has (?: ł | l ) o | lösenord (?: et )? | adgangskode | salasana (?: ni )?";
    let pattern = pattern!(
        &r#"(?i) [?&] (?: key | sig | signature | x-amz-signature | auth | code | sid | session | jwt ) = ([^\s"'&\#<>]+)
           | :// [^\s/:@]* : ([^\s/]+) @
           | \b (?: identified \p (?: with \p \S+ \p )? (?: by | as ) (?: \p password )? | (?: WORD | token | key ) (?: \p IS :? )? )
             \p N? (?: ' ((?: [^'\n] | '' )+) ' | " ([^"\n]+) " )
           | \b (?: identified \p by | login \p \S+ \s+ password | snmp-server \p community | (?: enable | \d ) \p (?: secret | password ) (?: \p \d )? ) \p ([^\s'";]+)
           | (?m: ^ ) [\x20\t]* (?-i: password | requirepass | masterauth ) [\x20\t]+ ([^\s=:]\S*) \r? (?m: $ )
           | \b echo \p ["']? ([^\s"'|$]+) ["']? \p? \| \p? (?: sudo \p -S | chpasswd | [^|\n]{0,200} --password-stdin )
           | \b (?: cvv | cvc ) 2? (?: \p IS )? \p (\d{3,4}) \b
           | \b bearer \p ([\w.~+/-]{8,} =*)
           | \b (?: WORD | token | key ) \p IS :? \p ([^\s-] \S*)
           | \b (?: WORD ) \p (?: for | of | für | de | du | del | della | da | do | voor | van ) (?: \p \S+ ){1,3}? \p IS :? \p ([^\s-] \S{3,})
           | \b (?: WORD | passwd ) \p ([[:alpha:]-]* [\d!@\#$] \S{3,} | [[:alpha:]-]{3,} \d \S*)
           | (?: ароль | 密码 | 密碼 | パスワード | 비밀번호 ) (?: [\x20:] | — | 是 | 为 | 為 | は | 는 )+ ([!-~]{4,})"#
            .replace("WORD", WORDS)
            .replace("IS", r"(?: is | was | to | ist | war | lautet | est | es | era | è | é | är | er )")
    );
    each_value(pattern, text, |number, whole| {
        let is_quoted = text[..range_in(text, whole).start].ends_with(['"', '\'']);
        let value = if is_quoted { whole } else { whole.trim_end_matches(['.', ',', ';', ')', '}', ']', '>']) };
        let is_word = value.chars().skip(1).all(char::is_lowercase) && !value.starts_with(char::is_numeric);
        let is_key_name = is_quoted
            && text[..range_in(text, whole).start - 1].to_ascii_lowercase().ends_with("key ")
            && value.len() < 16;
        if value.contains(char::is_alphanumeric)
            && !(is_word && number >= IN_SENTENCES || is_key_name || value.starts_with("${"))
        {
            hits.push(Hit::new(range_in(text, value), true));
        }
    });
}

/// The passwords that follow the short flags of known commands.
fn in_commands(text: &str, hits: &mut Vec<Hit>) {
    if !text.contains(" -") {
        return;
    }
    for command in
        pattern!(&format!(r"\b (?: {} ) \x20", any_of(commands().map(|[names, ..]| names)))).find_iter(text.as_bytes())
    {
        let name = text[command.range()].trim_end();
        let rest = &text[command.end()..text.floor_char_boundary(command.end() + MAX_COMMAND_BYTES)];
        let line = rest.split(['\n', '|']).next().unwrap_or(rest);
        let words = pattern!(r#"(?: [^\s'"] | ' [^']* ' | " [^"]* " )+"#).find_iter(line.as_bytes());
        let words = Vec::from_iter(words.filter_map(|word| line.get(word.range())));
        let Some([_, flags, place]) = commands().find(|[names, ..]| names.split(' ').any(|known| known == name)) else {
            continue;
        };
        for (at, flag) in words
            .iter()
            .enumerate()
            .flat_map(|(at, word)| flags.split(' ').filter(|flag| word.starts_with(flag)).map(move |flag| (at, flag)))
        {
            let value = match (&words[at][flag.len()..], place) {
                ("", "attached") => None,
                ("", _) => words.get(at + 1).copied().filter(|next| !next.starts_with('-')),
                (attached, _) => {
                    Some(attached.trim_start_matches('=')).filter(|_| flag.len() == 2 || attached.starts_with('='))
                }
            };
            let value =
                if place == "pair" { value.and_then(|pair| Some(pair.split_once([':', '%'])?.1)) } else { value };
            let value = value
                .map(|value| value.trim_matches(['"', '\'']))
                .filter(|value| !value.is_empty() && !value.starts_with('$'));
            hits.extend(value.map(|value| Hit::new(range_in(text, value), true)));
        }
    }
}

/// Whether a long run is a hash, or changes between digits, capitals and small letters more often than names and paths.
fn looks_random(run: &str) -> bool {
    let kinds = run.bytes().map(|byte| (byte.is_ascii_digit(), byte.is_ascii_uppercase(), byte.is_ascii_lowercase()));
    let changes = kinds.clone().zip(kinds.skip(1)).filter(|(this, next)| this != next).count();
    let is_hash = run.len() >= 32 && run.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_mixed =
        [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase].map(|is| run.bytes().any(|b| is(&b)));
    is_hash || is_mixed == [true; 3] && 2 * changes > run.len()
}
