//! IBANs, payment cards and US social security numbers.

use std::ops::{Range, RangeInclusive};

use iban::Iban;

use super::Hit;
use super::search::{count_digits, groups, is_cued, is_joined, pattern, stands_alone, whole_matches};

const CARD_DIGITS: RangeInclusive<usize> = 12..=19;
/// A card is written in one group, or in up to so many.
const MAX_CARD_GROUPS: usize = 5;

pub(super) fn ibans(text: &str, hits: &mut Vec<Hit>) {
    let run = pattern!(r"\b [A-Za-z]{2} \d{2} (?: (?:\p|-)? [[:alnum:]] ){11,30}");
    let mut from = 0;
    while let Some(found) = run.find_at(text.as_bytes(), from) {
        let (mut compact, mut valid) = (String::new(), None);
        for group in groups(text, found.range()) {
            compact.extend(text[group.clone()].chars().map(|c| c.to_ascii_uppercase()));
            valid = compact.parse::<Iban>().is_ok().then_some(found.start()..group.end).or(valid);
        }
        let shaped = pattern!(r"^ [A-Z]{2} \d{2} (?: [A-Z\d]{11,30} | (?: \p [A-Z\d]{4} ){3,7} (?: \p \d{1,3} )? ) \b");
        let near_miss = shaped.find(found.as_bytes()).map(|shape| found.start()..found.start() + shape.end());
        let near_miss = near_miss.filter(|bytes| count_digits(&text[bytes.clone()]) >= 10);
        let hit = valid.map(|bytes| Hit::new(bytes, true)).or(near_miss.map(|bytes| Hit::new(bytes, false)));
        from = hit.as_ref().map_or(found.start() + 4, |hit| hit.bytes.end);
        hits.extend(hit);
    }
}

pub(super) fn cards(text: &str, hits: &mut Vec<Hit>) {
    for run in pattern!(r"\d (?: (?:\p|[.-])? \d ){11,}").find_iter(text.as_bytes()) {
        let groups = Vec::from_iter(groups(text, run.range()));
        let mut at = 0;
        while at < groups.len() {
            let counts = 1..=MAX_CARD_GROUPS.min(groups.len() - at);
            let cards = counts.filter_map(|count| Some((card(text, &groups[at..at + count])?, count)));
            // An expiry date or a code may follow, and pass the check by chance.
            let best =
                cards.max_by_key(|(hit, count)| (hit.is_sure, count_digits(&text[hit.bytes.clone()]) == 16, *count));
            at += best.as_ref().filter(|(hit, _)| hit.is_sure).map_or(1, |(_, count)| *count);
            hits.extend(best.map(|(hit, _)| hit));
        }
    }
}

/// The card that these groups of digits are, or nearly are.
fn card(text: &str, groups: &[Range<usize>]) -> Option<Hit> {
    let bytes = groups[0].start..groups[groups.len() - 1].end;
    let digits = String::from_iter(text[bytes.clone()].chars().filter(char::is_ascii_digit).take(20));
    let is_grouped = groups[..groups.len() - 1].iter().all(|group| group.len() >= 4);
    let is_fraction = groups.len() <= 2 && (text[bytes.clone()].contains('.') || is_joined(text, &bytes, b"."));
    if !CARD_DIGITS.contains(&digits.len()) || !is_grouped || is_fraction || text[..bytes.start].ends_with('+') {
        return None;
    }
    // One in ten of all numbers passes, times in milliseconds among them.
    let has_issuer = digits.starts_with(['2', '3', '4', '5', '6']) || (14..=16).contains(&digits.len());
    let (passes, alone) = (luhn::valid(&digits), stands_alone(text, &bytes));
    let is_usual = (15..=16).contains(&digits.len());
    let is_cued = || is_cued(pattern!(r"(?i) card | \bcc\b | \bvisa\b | \bamex\b"), text, bytes.start);
    let is_near = if alone { passes || is_usual || is_cued() } else { passes && is_usual };
    let is_sure = passes && alone && (has_issuer || is_cued());
    let is_weak = !(is_sure && is_usual || groups.len() == 4 && digits.len() == 16 || is_cued());
    is_near.then(|| Hit { is_weak, ..Hit::new(bytes.clone(), is_sure) })
}

pub(super) fn social_security_numbers(text: &str, hits: &mut Vec<Hit>) {
    let numbers = pattern!(r"\b (?: \d{3} (?:\p|[.-]) \d{2} (?:\p|[.-]) \d{4} | \d{9} )");
    for bytes in whole_matches(numbers, text).filter(|bytes| !is_joined(text, bytes, b".-")) {
        let digits = String::from_iter(text[bytes.clone()].chars().filter(char::is_ascii_digit));
        let (area, group, serial) = (&digits[..3], &digits[3..5], &digits[5..]);
        let is_issued = !(["000", "666"].contains(&area) || area.starts_with('9') || group == "00" || serial == "0000");
        let is_cued = is_cued(pattern!(r"(?i) \bss[n\#] | social \W? security"), text, bytes.start);
        if is_cued || bytes.len() > digits.len() {
            hits.push(Hit::new(bytes, is_issued || is_cued));
        }
    }
}
