//! The ends of sentences.

use crate::text::{Languages, is_caseless, is_hangul, is_listed, is_unspaced};

/// A full stop ends no sentence after these, nor after any capitalised word of up to three letters.
const ABBREVIATIONS: [&str; 24] = [
    "approx", "assn", "blvd", "bros", "capt", "cf", "cmdr", "comm", "corp", "dept", "ext", "feat", "ft", "govt",
    "inst", "intl", "messrs", "natl", "no", "pres", "prof", "sept", "univ", "vs",
];
/// The same in other languages: titles, parts of addresses, and what stands before a name or a noun.
const MORE_ABBREVIATIONS: &str = "al arch av avda avv bd bzw ca dhr dipl doç dott dott.ssa dr dra dña ds evtl exma exmo \
    fa geb ggf hr im ing inkl inż ks lic mec mevr mgr mlle mme mr mw nr np os pl profa prof.ssa rag sig sig.ra sog spett \
    sr sra srta sta św tel ul vgl zzgl акад гг ген гр им обл пер пл пос пр проф св см тов ул";

/// Whether a full stop after `word` may be its own.
pub(crate) fn is_abbreviation(word: &str) -> bool {
    let is_short = word.starts_with(char::is_uppercase) && word.chars().count() <= 3;
    let last = word.rsplit('.').next().unwrap_or(word);
    is_short || last.chars().count() < 2 || ABBREVIATIONS.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Where the sentence that began at `start` ends, with its closing quotes, if the stop at `at` ends it.
pub(super) fn sentence_end(text: &str, start: usize, at: usize, languages: Languages) -> Option<usize> {
    match languages {
        Languages::English => in_english(text, start, at),
        Languages::Many => in_any_language(text, start, at),
    }
}

fn in_english(text: &str, start: usize, at: usize) -> Option<usize> {
    let mut chars = text[at..].chars();
    let stop = chars.next().filter(|stop| matches!(stop, '.' | '?' | '!' | '。'))?;
    let after = chars.as_str().trim_start_matches(['"', '\'', '”', '’', ')', '」']);
    let end = text.len() - after.len();
    if stop == '。' {
        return Some(end);
    }
    let next = after.strip_prefix(char::is_whitespace)?.trim_start().trim_start_matches(['"', '“', '‘', '(']);
    let word = text[start..at].rsplit(|c: char| c.is_whitespace() || c == '(').next()?;
    // A stop with a space before it is tokenised text's, where an abbreviation's stands apart as well.
    let ends = !word.is_empty() && next.starts_with(char::is_uppercase) && (stop != '.' || !is_abbreviation(word));
    ends.then_some(end)
}

/// Whether a full stop after `word` may be its own in some language. So it is after an ordinal: `17. Oktober`,
/// `Ludwig XVIII. von Frankreich`, `II. Mehmed`.
pub(crate) fn is_abbreviation_anywhere(word: &str) -> bool {
    let last = word.rsplit(['\'', '’', '-']).next().unwrap_or(word);
    let is_ordinal = last.len() <= 3 && last.bytes().all(|byte| byte.is_ascii_digit())
        || last.bytes().all(|byte| b"IVX".contains(&byte));
    // Hindi spells initials out, and ends its sentences with a stroke.
    let is_initial = word.ends_with(|c| ('\u{900}'..='\u{97F}').contains(&c));
    let lower = last.to_lowercase();
    !word.ends_with(is_hangul)
        && (is_abbreviation(word)
            || is_ordinal
            || is_initial
            || lower.ends_with("str")
            || is_listed(MORE_ABBREVIATIONS, &lower))
}

fn in_any_language(text: &str, start: usize, at: usize) -> Option<usize> {
    let mut chars = text[at..].chars();
    let stop = chars.next()?;
    // German closes a quotation with what opens one elsewhere. So may Chinese open one, as no space comes between.
    let closers: &[char] = if stop == '。' { &[] } else { &['“', '«'] };
    let after = chars.as_str().trim_start_matches(|c| "\"'”’)」』»".contains(c) || closers.contains(&c));
    let end = text.len() - after.len();
    // Normalisation has made the wide question and exclamation marks narrow.
    let is_unspaced = |c| is_unspaced(c) && !is_hangul(c);
    let is_wide = stop != '.' && end == at + 1 && text[..at].ends_with(is_unspaced) && after.starts_with(is_unspaced);
    if is_wide || matches!(stop, '。' | '।' | '॥') {
        return Some(end);
    }
    let next = after.strip_prefix(char::is_whitespace)?;
    let next = next.trim_start_matches(|c: char| c.is_whitespace() || "\"“‘(„«¿¡".contains(c));
    let word = text[start..at].rsplit(|c: char| c.is_whitespace() || c == '(').next()?;
    // French has a space before the other stops.
    let ends = stop != '.' || !word.is_empty() && !is_abbreviation_anywhere(word);
    (ends && next.starts_with(|c: char| c.is_uppercase() || is_caseless(c))).then_some(end)
}
