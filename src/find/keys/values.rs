//! Which part of what stands under a key is a value of the key's subject.

use super::Subject;
use crate::find::lexicon::{Lexicon, is_account, is_particle, is_term, is_title_case, letter_runs};
use crate::syntax::assignments::Form;
use crate::text::range_in;
use crate::util::pattern::pattern;

const NOTHINGS: [&str; 14] = [
    "null",
    "none",
    "nil",
    "undefined",
    "true",
    "false",
    "n/a",
    "na",
    "unknown",
    "(null)",
    "(none)",
    "nan",
    "yes",
    "no",
];
const TYPES: &str =
    "str string int integer bool boolean bytes text varchar char any object number secretstr optional option";
/// No name has more words, and no value but a secret more bytes.
const MAX_NAME_WORDS: usize = 6;
const MAX_BYTES: usize = 300;

/// What stands under a key.
pub(super) struct Written<'a> {
    pub key: &'a str,
    pub text: &'a str,
    pub form: Form,
    /// Whether it is a part of a structure, and so certain to be this key's.
    pub is_part: bool,
    /// Whether blanks surround its `=`, as in code.
    pub is_spaced: bool,
    /// Whether it follows an `=`, and no colon.
    pub follows_equals: bool,
}

fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or(text)
}

fn without_punctuation(text: &str) -> &str {
    text.trim_end_matches(['.', ',', ';', ':', ')', '}', ']', '>', '"', '\'', '\\']).trim_start_matches(['(', '[', '<'])
}

fn digits(text: &str) -> usize {
    text.chars().filter(|c| c.is_numeric()).count()
}

fn is_name_shaped(text: &str) -> bool {
    let is_name_char = |c: char| c.is_alphabetic() || c.is_whitespace() || "'’.,-".contains(c) || !c.is_ascii();
    text.chars().all(is_name_char) && text.split_whitespace().count() <= MAX_NAME_WORDS
}

/// Whether `word` could be an account's name.
pub(crate) fn is_handle(word: &str) -> bool {
    let is_handle_char = |c: char| c.is_alphanumeric() || "._-@$\\'".contains(c);
    // In base64, as Kubernetes holds it.
    let word = word.trim_end_matches('=');
    word.len() <= 64 && word.chars().all(is_handle_char) && word.contains(char::is_alphabetic)
}

impl<'a> Written<'a> {
    /// A value whose key and ends are certain.
    pub fn whole(text: &'a str) -> Self {
        Self { key: "", text, form: Form::Enclosed, is_part: true, is_spaced: false, follows_equals: false }
    }

    /// Whether it is a variable, a call or a type, and no value.
    fn is_reference(&self) -> bool {
        let text = self.text.trim().as_bytes();
        let variable = pattern!(
            r"^ (?: \$ \{ [^}:=]* \}+ | \$\{\{ .* | \$ \( .* | \$ [A-Z_]+ | \{\{ .* \}\} | \{ [[:alpha:]_.]* \} | % \w+ % | %s | \$ \d
                  | < [a-z_\x20-]+ (?: : [[:xdigit:]]{16} )? > ) (?: $ | [\s,;)] )"
        );
        if variable.is_match(text) || self.form == Form::Enclosed {
            return variable.is_match(text);
        }
        let word = first_word(self.text);
        let bare = word.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(word);
        let call = pattern!(
            r"^ (?: [[:alpha:]_]+ (?: [._] | :: ) [[:alpha:]_.:]+ [(\[] | [[:alpha:]_]+ \(\) | (?: self | this | process\.env ) \. [[:alpha:]_] )"
        );
        let spaced_call = pattern!(r"^ (?: (?: await | new ) \x20 | [[:alpha:]_]+ [(\[] )");
        let is_type = TYPES.split(' ').any(|name| name.eq_ignore_ascii_case(bare))
            && !word[bare.len()..].starts_with(['-', '.', '!', '@', '#']);
        let is_own_name =
            self.key.rsplit('.').next() == Some(bare) && (self.key.contains('.') || word.ends_with([',', ')']));
        call.is_match(text) || self.is_spaced && spaced_call.is_match(text) || is_type || is_own_name
    }

    /// The first word of a bare value, and those after it that have a capital or a digit first.
    fn phrase(&self) -> &'a str {
        let text = &self.text[..self.text.floor_char_boundary(MAX_BYTES)];
        match self.form {
            Form::Enclosed => self.text.trim(),
            Form::Line => without_punctuation(text.split(" #").next().unwrap_or(text).trim()),
            Form::Inline => {
                let goes_on =
                    |word: &&str| word.starts_with(|c: char| c.is_uppercase() || c.is_numeric()) || is_particle(word);
                let last = text.split(' ').skip(1).take_while(goes_on).last().unwrap_or(first_word(text));
                let text = &text[..range_in(text, last).end];
                without_punctuation(text.split(['&', ';', '|', '"', '<']).next().unwrap_or(text))
            }
        }
    }

    fn word(&self) -> &'a str {
        let word = first_word(&self.text[..self.text.floor_char_boundary(MAX_BYTES)]);
        let bare = || {
            without_punctuation(
                word.trim_start_matches('<').split([',', ';', '&', '|', '"', '<', ')', ']']).next().unwrap_or(word),
            )
        };
        if self.form == Form::Enclosed { self.text.trim() } else { bare() }
    }

    fn secret(&self) -> Option<&'a str> {
        let scheme =
            pattern!(r"(?i) ^ (?: bearer | basic | token | negotiate | ntlm | digest ) \p+").find(self.text.as_bytes());
        let text = self.text[scheme.map_or(0, |scheme| scheme.end())..].trim();
        let value = match self.form {
            Form::Enclosed => text,
            Form::Line => text.split(" #").next().unwrap_or(text).trim_end_matches([' ', ',', ';']),
            Form::Inline => first_word(text).trim_end_matches(['.', ',', ';', ')', '}', ']', '>', '"', '\'', '\\']),
        };
        // The shell's working directory.
        Some(value).filter(|value| !(self.key == "PWD" && value.starts_with('/')))
    }

    /// All of a part, if it has the shape of a name and is no key or term.
    pub fn possible_name(&self) -> Option<&'a str> {
        let name = Some(self.text.trim()).filter(|name| self.is_part && is_name_shaped(name));
        name.filter(|name| !letter_runs(name).all(is_term) && Subject::of(name).is_none_or(Subject::is_harmless))
    }

    /// A person's name under a key that may as well hold a thing's.
    fn likely_name(&self, name: &'a str, lexicon: Lexicon) -> Option<&'a str> {
        let has_capitals =
            name.split_whitespace().all(|word| word.starts_with(char::is_uppercase) || is_particle(word));
        let is_rare = lexicon.has_rare_word(name);
        let is_likely = match name.contains(' ') {
            true => {
                is_rare && (has_capitals || name.split(' ').count() <= 3)
                    || self.is_part && has_capitals && is_title_case(name)
            }
            false => {
                is_title_case(name)
                    && letter_runs(name).all(|run| !run.chars().skip(3).any(char::is_uppercase))
                    && (is_rare || self.is_part)
            }
        };
        let is_wording = letter_runs(name).all(is_term) || Subject::of(name).is_some() && !is_rare;
        (is_name_shaped(name) && is_likely && !is_wording).then_some(name)
    }

    /// Hands `take` each value, and what it is.
    pub fn values(&self, subject: Subject, lexicon: Lexicon, mut take: impl FnMut(Subject, &'a str)) {
        use Subject::*;
        let mut take = |subject: Subject, value: Option<&'a str>| {
            let is_value = |value: &&str| {
                value.contains(char::is_alphanumeric) && !NOTHINGS.iter().any(|none| none.eq_ignore_ascii_case(value))
            };
            value.filter(is_value).into_iter().for_each(|value| take(subject, value));
        };
        if subject.is_harmless() {
            return take(subject, Some(self.word()).filter(|word| !word.contains(' ')));
        }
        let (phrase, word) = (self.phrase(), self.word());
        // A user's name may stand in angle brackets, as a placeholder does.
        let is_bracketed =
            subject == User && self.text.starts_with('<') && !word.contains(['_', ':']) && Subject::of(word).is_none();
        // In `Login: user=ida`, what follows the first key is a key too.
        let is_key = self.form != Form::Enclosed
            && subject == User
            && !is_account(word)
            && Subject::of(first_word(&word.replace('=', " "))).is_some()
            && !self.follows_equals;
        if self.is_reference() && !is_bracketed || is_key {
            return;
        }
        let is_alone = self.form == Form::Enclosed
            || self.text[range_in(self.text, word).end..].trim_start().starts_with(|c: char| !c.is_lowercase())
            || phrase.len() == self.text.trim_end().len() && !phrase.contains(' ');
        match subject {
            Secret => take(Secret, self.secret()),
            Key => take(Secret, self.secret().filter(|key| key.len() >= 8 && digits(key) > 0 && !key.contains(' '))),
            Cookie => {
                let pairs = self.text.split(';').filter_map(|pair| pair.split_once('='));
                let is_attribute = |name: &str| {
                    ["path", "domain", "expires", "max-age", "samesite"].contains(&&*name.trim().to_ascii_lowercase())
                };
                pairs
                    .filter(|(name, _)| !is_attribute(name))
                    .for_each(|(_, value)| take(Secret, Some(first_word(value).trim_matches(['"', '\'']))));
            }
            Party if self.text.contains('@') && self.text.contains(['<', '(']) => {
                for name in self.text.split(['<', '>', '"', '(', ')', ';']).filter(|piece| !piece.contains('@')) {
                    take(
                        Person,
                        Some(name.trim_matches([' ', ',', '\t']))
                            .filter(|name| is_name_shaped(name) && (self.is_part || is_title_case(name))),
                    );
                }
            }
            Party | Name => match self.likely_name(phrase, lexicon) {
                None if is_handle(word) && is_alone && !word.contains('@') => {
                    let is_user =
                        subject == Party && (is_account(word) || lexicon.has_rare_word(word) && digits(word) <= 4);
                    let is_person = self.is_part
                        && subject == Name
                        && word.chars().all(char::is_alphabetic)
                        && lexicon.has_rare_word(word);
                    take(if is_user { User } else { Person }, Some(word).filter(|_| is_user || is_person));
                }
                name => take(Person, name),
            },
            User if word.contains(' ') => {
                take(Person, Some(word).filter(|name| name.split(' ').count() <= 4 && !letter_runs(name).all(is_term)))
            }
            User if self.form != Form::Enclosed
                && phrase.contains(' ')
                && is_title_case(phrase)
                && self.likely_name(phrase, lexicon).is_some() =>
            {
                take(Person, Some(phrase))
            }
            User => take(
                User,
                Some(word).filter(|word| {
                    is_handle(word)
                        && (is_alone
                            || self.form == Form::Inline
                                && !is_term(word)
                                && (lexicon.is_empty() || !lexicon.contains(word))
                            || is_account(word))
                }),
            ),
            Host => {
                let name = word
                    .split(':')
                    .next()
                    .filter(|name| is_handle(name) && !name.contains('@') && *name != "localhost");
                take(
                    Host,
                    name.filter(|name| {
                        (is_alone && !phrase.contains(' ') || name.contains(['.', '-']) || digits(name) > 0)
                            && !word.contains("//")
                    }),
                );
            }
            Email => take(
                Email,
                Some(word).filter(|word| self.is_part && word.contains('@') && !word.contains([',', ';', '<'])),
            ),
            _ if phrase.len() > MAX_BYTES => {}
            Person => take(
                Person,
                Some(phrase).filter(|name| self.is_part && digits(name) < name.len() || is_name_shaped(name)),
            ),
            Place | Organisation => take(
                subject,
                Some(phrase).filter(|name| {
                    digits(name) < name.len() && (self.is_part || !name.starts_with(char::is_lowercase))
                }),
            ),
            Address => {
                let is_postal = phrase.contains(' ') && (self.is_part || digits(phrase) > 0)
                    || self.is_part && !phrase.contains([':', '.', '/', '@']) && !phrase.starts_with("0x");
                take(Address, Some(phrase).filter(|_| is_postal));
            }
            Postcode => take(Postcode, Some(phrase).filter(|code| digits(code) >= 2 && code.len() <= 10)),
            Birth => take(Birth, Some(phrase).filter(|date| digits(date) >= 2 && (self.is_part || date.len() <= 32))),
            Phone | Card | Iban | Ssn | Id => {
                take(
                    subject,
                    Some(phrase).filter(|number| {
                        digits(number) >= 4 && 3 * digits(number) > number.len() && (self.is_part || subject == Id)
                    }),
                );
            }
            Version | Measure | Technical | Code => {}
        }
    }
}
