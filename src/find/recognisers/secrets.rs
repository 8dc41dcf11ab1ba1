//! Passwords, tokens and keys: by the name that they are given under, by their issuer's prefix, or by looking random.

use super::Hit;
use super::search::{pattern, whole_matches};

pub(super) fn secrets(text: &str, hits: &mut Vec<Hit>) {
    named(text, hits);
    let issued = pattern!(
        r"\b (?: (?:AKIA|ASIA) [A-Z\d]{16} | gh[pousr]_ \w{20,} | github_pat_ \w{20,} | glpat- [\w-]{16,} | npm_ \w{30,}
               | xox[abeprs]- [\w-]{10,} | [rs]k_ (?:live|test) _ \w{10,} | sk- [\w-]{20,} | AIza [\w-]{30,} | hf_ \w{30,}
               | eyJ [\w-]{8,} \. [\w-]{8,} \. [\w-]* )
          | \$ (?: [156y] | 2[aby] | argon2\w+ ) \$ [\w./$=,+]{16,}
          | -----BEGIN \x20 [A-Z\x20]* PRIVATE \x20 KEY----- [\w\s+/=]+ (?: -----END \x20 [A-Z\x20]* KEY----- )?"
    );
    hits.extend(whole_matches(issued, text).map(|bytes| Hit::new(bytes, true)));
    let long = whole_matches(pattern!(r"[\w+/-]{20,} ={0,2}"), text);
    hits.extend(long.filter(|bytes| looks_random(&text[bytes.clone()])).map(|bytes| Hit::new(bytes, false)));
}

/// The values that follow their name. Each branch of the pattern ends in one group.
fn named(text: &str, hits: &mut Vec<Hit>) {
    let pattern = pattern!(
        r#"(?i) (?: pass (?:word|wd|phrase|code) | secret | token | credentials? | session [_-]? id
                  | (?: api | access | secret | private | auth | account | licen[cs]e ) [\x20_-]? key
                  | (?:\b|_) (?: pass | pwd | pw | pin | otp ) )
                ["']? [\x20\t]* (?: => | [:=] ) [\x20\t\x0b]*
                (?: " ([^"\n]+) " | ' ([^'\n]+) ' | ([^\s"'&=] [^\s"&]*) )
           | [?&] (?: key | sig | signature | x-amz-signature | auth | code | sid | session | jwt ) = ([^\s"'&\#<>]+)
           | :// [^\s/:@]* : ([^\s/]+) @
           | (?: \b bearer | authorization "? : \p? "? (?: basic | token ) ) \p ([\w.~+/-]{8,} =*)
           | (?: -- (?: password | token | secret | api-key )
               | \b (?: password | passphrase | passcode | pin | token | key ) \p (?: is | was | to ) :? ) \p
             (?: " ([^"\n]+) " | ' ([^'\n]+) ' | ([^\s-] \S*) )"#
    );
    for groups in pattern.captures_iter(text.as_bytes()) {
        let Some((number, found)) = groups.iter().enumerate().skip(1).find_map(|(n, group)| Some((n, group?))) else {
            continue;
        };
        let is_quoted = text[..found.start()].ends_with(['"', '\'']);
        let whole = &text[found.range()];
        let value = if is_quoted { whole } else { whole.trim_end_matches(['.', ',', ';', ')', '}', ']', '>']) };
        // `the password is required`, `a bearer certificate`: in a sentence, a plain word is no secret.
        let is_word = value.chars().skip(1).all(char::is_lowercase) && !value.starts_with(char::is_numeric);
        let is_in_sentence = number > 5 && !is_quoted && !text[groups.get_match().range()].starts_with('-');
        if value.contains(char::is_alphanumeric) && !(is_word && is_in_sentence) {
            hits.push(Hit::new(found.start()..found.start() + value.len(), true));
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
