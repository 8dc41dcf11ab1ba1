//! Telling log lines and code from prose, and finding the few stretches of them that could hold a name.

use std::ops::Range;

use super::lexicon::{Lexicon, is_term, is_title_case, letter_runs};
use crate::syntax::stamps::{header_of, stamp};
use crate::text::{has_other_script, is_unspaced, range_in};
use crate::util::pattern::pattern;

/// How much of a line says what kind it is.
const SAMPLE_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LineKind {
    Prose,
    Log,
    /// Code, a command or a setting.
    Code,
}

/// Whether a run of characters with no blank in it looks made by or for a program. A URL or an e-mail address does not, as
/// people write them too.
fn is_mechanical(field: &str) -> bool {
    let signs = pattern!(
        r#"[\w"'\])] = | ^ :?= $ | [[:alnum:]] _ [[:alnum:]] | \w \\ \w | \{ | \w \| \w | \w \( [^s] | \w \[ | :: | </ | [a-z]{3} [A-Z] [a-z]
           | ^ --? [a-z] | ^ ["']? / \w+ / | [a-z] : \d | " : | \d+ \. \d+ \. \d+ \. \d+ | ^ 0x | , .* [^\d] , .* , | [a-z]{2} \. [a-z]{2,} [(,)]"#
    );
    signs.is_match(field.as_bytes()) && !crate::document::is_address(field)
}

impl LineKind {
    pub fn of(line: &str) -> Self {
        let line = line[..line.floor_char_boundary(SAMPLE_BYTES)].trim();
        if header_of(line).is_some_and(|header| header.stamp.len() < line.len())
            || line.contains("CEF:")
            || line.contains("LEEF:")
        {
            return Self::Log;
        }
        let fields = line.split_whitespace();
        let (all, mechanical) = (fields.clone().count(), fields.filter(|field| is_mechanical(field)).count());
        // Two or three such characters make a word.
        let all = all + if line.is_ascii() { 0 } else { line.chars().filter(|&c| is_unspaced(c)).count() / 2 };
        let is_setting = pattern!(r"^ (?: - \x20 )? [a-z] [\w.-]* : (?: \x20+ \S+ )? $").is_match(line.as_bytes());
        let has_address = || pattern!(r"\d+ \. \d+ \. \d+ \. \d+").is_match(line.as_bytes());
        match 3 * mechanical >= all.max(1) || is_setting {
            true if has_address() || stamp().is_match(line.as_bytes()) => Self::Log,
            true => Self::Code,
            false => Self::Prose,
        }
    }
}

/// The fields of a line: what lies between blanks, quotes, brackets and the signs of pairs.
pub(crate) fn fields(line: &str) -> impl Iterator<Item = &str> {
    let fields = line.split(|c: char| c.is_whitespace() || "=,;|()[]{}<>\"".contains(c));
    fields.map(|field| field.trim_matches(['\'', '`'])).filter(|field| !field.is_empty())
}

/// Whether `field` could be a word of a sentence. A name in camel case is one only if it is like `McCain`.
fn is_word(field: &str) -> bool {
    let word = field.trim_end_matches(['.', ':', '!', '?']);
    let is_camel =
        letter_runs(word).any(|run| run.contains(char::is_lowercase) && run.chars().skip(4).any(char::is_uppercase));
    !word.is_empty() && !is_camel && word.chars().all(|c| c.is_alphabetic() || "-'’".contains(c) || !c.is_ascii())
}

/// Whether a run of words is worth the tagger's time.
fn may_hold_name(words: &[&str], lexicon: Lexicon) -> bool {
    let is_name = |word: &str| is_title_case(word) && !is_term(word.trim_end_matches([':', '.']));
    let is_rare = |word: &str| lexicon.has_rare_word(word);
    words.iter().any(|word| is_title_case(word) && is_rare(word) || has_other_script(word))
        || words.iter().skip(1).any(|word| is_name(word))
        || words.windows(2).any(|pair| is_rare(pair[0]) && is_rare(pair[1]))
}

/// Hands `take` each run of plain words in a log line or in code that could hold a name.
pub(crate) fn runs(line: &str, lexicon: Lexicon, mut take: impl FnMut(Range<usize>)) {
    let (mut run, mut stamps) = (Vec::<&str>::new(), stamp().find_iter(line.as_bytes()).peekable());
    let mut end_run = |run: &mut Vec<&str>| {
        if may_hold_name(run, lexicon) {
            take(range_in(line, run[0]).start..range_in(line, run[run.len() - 1].trim_end_matches(':')).end);
        }
        run.clear();
    };
    for field in fields(line) {
        let at = range_in(line, field);
        while stamps.next_if(|stamp| stamp.end() <= at.start).is_some() {}
        let is_time = stamps.peek().is_some_and(|stamp| stamp.start() < at.end);
        let is_name_of_code = line[at.end..].starts_with(['=', '(', '['])
            || line[at.end..].starts_with("\":")
            || line[..at.start].ends_with('<');
        let is_number = field.len() <= 5
            && field.starts_with(|c: char| c.is_ascii_digit())
            && field.chars().all(|c| c.is_alphanumeric() || c == '.');
        let joins =
            |last: &&str| matches!(line[range_in(line, last).end..at.start].trim_start_matches(','), " " | "\x0b");
        if !run.last().is_some_and(joins) {
            end_run(&mut run);
        }
        if has_other_script(field) || !is_time && !is_name_of_code && (is_word(field) || is_number) {
            run.push(field);
            // A program's tag is no part of the sentence after it.
            if field.ends_with(':') && lexicon.has_rare_word(field) {
                end_run(&mut run);
            }
        } else {
            end_run(&mut run);
        }
    }
    end_run(&mut run);
}

/// The names of documents in `text` that could hold a person's, each without its extension.
pub(crate) fn file_names<'a>(text: &'a str, lexicon: Lexicon<'a>) -> impl Iterator<Item = Range<usize>> + 'a {
    let extensions = pattern!(
        r"(?i) \. (?: pdf | docx? | xlsx? | pptx? | od[ts] | rtf | txt | csv | jpe?g | png | heic | tiff? | gif | mp[34] | mov | wav | zip | eml | msg | vcf ) \b"
    );
    extensions.find_iter(text.as_bytes()).filter_map(move |extension| {
        let before = &text[text.ceil_char_boundary(extension.start().saturating_sub(128))..extension.start()];
        let name = &before[before.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.+".contains(c)).len()..];
        let has_capitals = letter_runs(name).filter(|run| is_title_case(run) && !is_term(run)).count() >= 2;
        (lexicon.has_rare_word(name) || has_capitals).then(|| range_in(text, name))
    })
}

/// A file's name as words, byte for byte. One that is no ordinary word gets a capital.
pub(crate) fn as_words(name: &str, lexicon: Lexicon) -> String {
    let mut words = name.replace(['_', '-', '.', '+'], " ");
    for run in
        letter_runs(name).filter(|run| run.starts_with(|c: char| c.is_ascii_lowercase()) && lexicon.has_rare_word(run))
    {
        words[range_in(name, &run[..1])].make_ascii_uppercase();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::LineKind::{self, *};

    #[test]
    fn logs_and_code_are_told_from_prose() {
        for (line, kind) in [
            ("Apr 13 08:00:05 gate sshd[1]: Accepted password for ida", Log),
            ("src=192.0.2.1 act=deny", Log),
            ("return Row(order.id, Decimal(order.total), self.name)", Code),
            ("kind: Service", Code),
            ("Write to ida_b@example.org or see https://example.org/a?b=c", Prose),
            ("Born 1974-03-04 01:31:12 in Leeds, she left.", Prose),
            ("Thanks: Ida", Prose),
            ("请把文件report_2.pdf发给张伟", Prose),
        ] {
            assert_eq!(LineKind::of(line), kind, "{line}");
        }
    }
}
