//! Phone numbers. An international one is checked against its country's numbering plan. A national one does not say its
//! country, so it is known by its layout, or by a word before it.

use std::ops::{Range, RangeInclusive};

use super::search::{count_digits, groups, is_cued, is_joined, pattern, stands_alone};
use super::{Hit, numbering_plans};

/// From a local number to the longest that E.164 allows.
const DIGITS: RangeInclusive<usize> = 7..=15;

/// Whether `value` is a date, a range of years, a decimal, a round amount or an IP address.
pub(super) fn is_other_number(value: &str) -> bool {
    let others = pattern!(
        r"^(?: (?:19|20)\d\d [./-] [01]?\d [./-] [0-3]?\d (?:$|\p|T) | [0-3]?\d [./-] [0-3]?\d [./-] (?:\d\d){1,2} (?:$|\p)
             | [12]\d{3} \p? [/-] \p? [12]\d{3} $ | \d+ \. \d+ $ | \d{1,3} (?: (?:\p|[.,]) \d{3} )* (?:\p|[.,]) 000 $
             | \d{1,3} (?: \. \d{1,3} ){3} $ )"
    );
    others.is_match(value.as_bytes())
}

pub(super) fn phone_numbers(text: &str, hits: &mut Vec<Hit>) {
    let mut push = |bytes: Range<usize>, is_sure, is_weak| {
        let extension = pattern!(r"^ ,? \p? (?i: x | ext\.? ) \p? \d{1,6} \b").find(&text.as_bytes()[bytes.end..]);
        let bytes = bytes.start..bytes.end + extension.map_or(0, |found| found.end());
        if stands_alone(text, &bytes) {
            hits.push(Hit { is_weak, ..Hit::new(bytes, is_sure) });
        }
    };
    let runs =
        pattern!(r"(?: \+? (?: \(\d+\) | \d ) | \(\+\d+\) ) (?: (?: \p | [./] | -\p? )? (?: \(\d+\) | \d ) ){3,}");
    for run in runs.find_iter(text.as_bytes()).map(|found| found.range()) {
        let (value, digits) = (&text[run.clone()], count_digits(&text[run.clone()]));
        if digits < *DIGITS.start() {
            continue;
        }
        // A run may hold several numbers, or a number and what follows it.
        let american = pattern!(
            r"(?: (?: \+ | \b(?:00)? ) 1 (?:\p|[.-])? )? (?: \(\d{3}\) (?:\p|-)? | \b \d{3} (?:\p|[./-]) ) \d{3} (?:\p|[.-]) \d{4} \b"
        );
        for found in american.find_iter(value.as_bytes()) {
            let bytes = run.start + found.start()..run.start + found.end();
            let is_sure = !is_joined(text, &bytes, b".-");
            push(bytes.clone(), is_sure, !is_sure || !text[bytes].contains(['-', '(', '+']));
        }
        if value.trim_start_matches('(').starts_with('+') && !is_other_number(&value[1..]) {
            let number = international(text, run.clone());
            number.iter().for_each(|number| push(number.clone(), true, false));
            push(run, number.is_none() && DIGITS.contains(&digits), true);
        } else if DIGITS.contains(&digits) && !is_other_number(value) && !is_joined(text, &run, b",:") {
            let cue = pattern!(
                r"(?i) phone | \b (?: tel | call(?:ed)? | cell | mobile | mob | fax | dial | ring | sms | text | whatsapp ) \b"
            );
            let groups = groups(text, run.clone()).count();
            let has_trunk_prefix = value.trim_start_matches('(').starts_with('0') && (9..=14).contains(&digits);
            let is_sure = groups > 1 && has_trunk_prefix || is_cued(cue, text, run.start);
            let is_named = is_cued(
                pattern!(r"(?i) (?: phone | \b (?: tel | call(?:ed|er)? | mobile | fax | sms ) ) [^\d,]{0,16} $"),
                text,
                run.start,
            );
            let is_in_sentence =
                groups > 1 && has_trunk_prefix && is_cued(pattern!(r"\b [a-z]+ \p $"), text, run.start);
            if is_sure || groups > 1 || (10..=11).contains(&digits) {
                push(run, is_sure, !is_named && !is_in_sentence);
            }
        }
    }
}

/// The longest start of `run` that is a number of its country.
fn international(text: &str, run: Range<usize>) -> Option<Range<usize>> {
    let starts = groups(text, run.clone()).take(*DIGITS.end()).map(|group| run.start..group.end);
    let is_valid = |bytes: &Range<usize>| {
        let written = text[bytes.clone()].replace("(0)", "");
        let number = String::from_iter(written.chars().filter(char::is_ascii_digit));
        DIGITS.contains(&number.len()) && numbering_plans::is_valid(&number)
    };
    starts.filter(is_valid).last()
}
