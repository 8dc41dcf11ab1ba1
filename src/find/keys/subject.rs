//! What a key says that its values are.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use unicode_normalization::UnicodeNormalization;

use crate::text::{folded, is_listed};
use crate::util::pattern::rows;

/// A name has at most so many words.
const MAX_WORDS: usize = 4;
/// Only so much of a key's end is read.
const MAX_BYTES: usize = 256;
/// Last words that leave the subject as it is: `DB_PASSWORD_PROD`.
const QUALIFIERS: &str = "prod production dev test staging live value val text str string raw plain old new current confirm \
                          confirmation hash hashed encrypted b list line s primary secondary home work";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Subject {
    Secret,
    /// Pairs whose values are secrets.
    Cookie,
    /// A key, which is a secret only if its value looks like one.
    Key,
    Person,
    /// A name of anything.
    Name,
    /// Somebody, or something, that has a part in a record: its sender, its owner.
    Party,
    User,
    Host,
    Email,
    Phone,
    Address,
    Postcode,
    Place,
    Organisation,
    Birth,
    Card,
    Iban,
    Ssn,
    Id,
    Version,
    /// A count, a size, a time or a port.
    Measure,
    /// A word of a program's own, or the id of a request.
    Technical,
    /// The number or code of whatever the word before it names.
    Code,
}

struct Names {
    whole: HashMap<String, Subject>,
    endings: Vec<(String, Subject)>,
}

fn plain(word: &str) -> String {
    let is_kept = |c: &char| !('\u{300}'..='\u{36F}').contains(c);
    if word.is_ascii() { folded(word) } else { folded(word).replace('ł', "l").chars().filter(is_kept).nfc().collect() }
}

fn names() -> impl Iterator<Item = (&'static str, Subject)> {
    rows(include_str!("names.tsv")).flat_map(|[subject, _, names]| {
        let subject = Subject::deserialize(StrDeserializer::<Error>::new(subject)).expect("the tests read every row");
        names.split(' ').map(move |name| (name, subject))
    })
}

static NAMES: LazyLock<Names> = LazyLock::new(|| Names {
    whole: names().map(|(name, subject)| (plain(name.trim_start_matches('*')), subject)).collect(),
    endings: names().filter_map(|(name, subject)| Some((plain(name.strip_prefix('*')?), subject))).collect(),
});

/// The words of a key, without its digits: `APIKey2` is "api" and "key".
fn words_of(key: &str) -> Vec<String> {
    let mut words = Vec::new();
    for mut run in crate::find::lexicon::letter_runs(key) {
        let starts_word = |pair: &[u8]| match pair {
            [before, this, ..] if before.is_ascii_lowercase() => this.is_ascii_uppercase(),
            [before, this, next] => {
                before.is_ascii_uppercase() && this.is_ascii_uppercase() && next.is_ascii_lowercase()
            }
            _ => false,
        };
        while let Some(at) = (1..run.len()).find(|&at| starts_word(&run.as_bytes()[at - 1..run.len().min(at + 2)])) {
            words.push(plain(&run[..at]));
            run = &run[at..];
        }
        words.push(plain(run));
    }
    words
}

/// The subject of the longest name that `words` end with, and the words before that.
fn last_name(words: &[String]) -> Option<(Subject, &[String])> {
    let whole = |start: usize| Some((*NAMES.whole.get(&words[start..].concat())?, &words[..start]));
    (words.len().saturating_sub(MAX_WORDS)..words.len()).find_map(whole).or_else(|| {
        let (last, before) = words.split_last()?;
        let singular = last.strip_suffix('s').and_then(|one| NAMES.whole.get(one));
        let ending = || NAMES.endings.iter().find(|(ending, _)| last.ends_with(ending)).map(|(_, subject)| subject);
        // A passport and a report are no ports, nor a ghost a host.
        let is_word = matches!(&**last, "report" | "support" | "airport" | "import" | "export" | "ghost" | "iphone");
        Some((*singular.or_else(ending).filter(|_| !is_word)?, before))
    })
}

impl Subject {
    /// The subject of a key, by its last words.
    pub fn of(key: &str) -> Option<Self> {
        if key.is_empty() {
            return None;
        }
        let key = &key[key.ceil_char_boundary(key.len().saturating_sub(MAX_BYTES))..];
        let words = words_of(key);
        let is_qualifier = |word: &&String| QUALIFIERS.split_ascii_whitespace().any(|known| known == *word);
        let bare = &words[..words.len() - words.iter().rev().take_while(is_qualifier).count()];
        let Some((last, before)) = last_name(&words).or_else(|| last_name(bare)) else {
            // In `secret_for_billing`, but not in "password accepted for root".
            let own = words_of(key.rsplit(' ').next().unwrap_or(key));
            let is_secret = |word: &String| {
                matches!(&**word, "password" | "passwords" | "passwd" | "secret" | "secrets" | "token" | "credentials")
            };
            return own.iter().any(is_secret).then_some(Self::Secret).filter(|_| !own.ends_with(&["at".into()]));
        };
        Some(match (last, last_name(before).map(|(subject, _)| subject)) {
            (Self::Name, Some(Self::Party | Self::Person))
                if !matches!(&*before.concat(), "client" | "parent" | "tenant") =>
            {
                Self::Person
            }
            (Self::Party, Some(Self::Name | Self::Person))
                if words.last().is_some_and(|last| is_listed("first last middle given family", last)) =>
            {
                Self::Person
            }
            (Self::Name, Some(of @ (Self::User | Self::Host | Self::Organisation | Self::Place | Self::Address))) => of,
            (Self::Name | Self::Key | Self::Code, Some(Self::Technical | Self::Measure))
            | (Self::Name, Some(Self::Secret)) => Self::Technical,
            (
                Self::Code,
                Some(
                    of
                    @ (Self::Phone | Self::Card | Self::Iban | Self::Ssn | Self::Id | Self::Postcode | Self::Version),
                ),
            ) => of,
            (Self::Code, Some(Self::Secret)) if words.last().is_some_and(|last| last != "id") => Self::Secret,
            (Self::Code, _) => return None,
            (Self::Address, Some(of @ (Self::Email | Self::Host | Self::Technical))) => of,
            (Self::Measure, Some(Self::Birth)) => Self::Birth,
            (Self::Key, _) if before.is_empty() && words[0] == "key" => return None,
            _ => last,
        })
    }

    /// Whether its values say nothing of anybody.
    pub fn is_harmless(self) -> bool {
        matches!(self, Self::Version | Self::Measure | Self::Technical)
    }
}

#[cfg(test)]
mod tests {
    use super::Subject::*;
    use super::*;

    #[test]
    fn every_listed_name_has_its_subject_in_any_spelling() {
        for (name, subject) in names().filter(|(_, subject)| !matches!(subject, Code | Key)) {
            let bare = name.trim_start_matches('*');
            let glued = name.replace('*', "xq");
            for key in [bare.to_owned(), format!("ZZ_{}_2", bare.to_uppercase()), glued] {
                assert_eq!(Subject::of(&key), Some(subject), "{key}");
            }
        }
    }

    #[test]
    fn the_last_words_decide() {
        for (keys, subject) in [
            (
                "SECRET_KEY_BASE,DB_PASSWORD_PROD,SmtpPassword,x-api-key,Mot de passe,secrets.billing,PHPSESSID",
                Some(Secret),
            ),
            ("customer.name,Date of birth.first_name,Prénom,Imię,name.last", Some(Person)),
            ("phoneNumber,Tel. no", Some(Phone)),
            ("password_length,max_tokens,listen_port", Some(Measure)),
            ("metadata.name,token_type,request_id,public_key,user_agent,password_file", Some(Technical)),
            ("id,key,note,report,password accepted for root,token_created_at", None),
        ] {
            keys.split(',').for_each(|key| assert_eq!(Subject::of(key), subject, "{key}"));
        }
    }
}
