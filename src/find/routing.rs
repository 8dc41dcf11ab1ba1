//! Which stretches of a text are not English, for a table that has another encoder for those.
//!
//! Words vote by the table's lexicon. A stretch that is too short to tell goes with the rest of its text.

use super::lexicon::{ENGLISH, FOREIGN, Lexicon, is_term};
use crate::text::has_other_script;

/// What a word that is usual on one side only counts, and so the least that decides.
const VOTE: i32 = 2;

/// Above 0 if `text` is likelier in another language than in English. In prose, an unknown word in lower case speaks for that.
pub(crate) fn foreignness(text: &str, lexicon: Lexicon, is_prose: bool) -> i32 {
    if has_other_script(text) {
        return i32::MAX;
    }
    let words = text.split([' ', '\x0b', '\'', '’']).map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let vote = |(place, word): (usize, &str)| match lexicon.usage(word) {
        _ if word.chars().nth(1).is_none() || word.chars().skip(1).any(|c| !c.is_lowercase()) => 0,
        // Within a sentence, a capital marks a name, which says nothing of the language.
        _ if place > 0 && !word.starts_with(char::is_lowercase) => 0,
        ENGLISH => -VOTE,
        FOREIGN => VOTE,
        0 if is_prose && word.starts_with(char::is_lowercase) && !is_term(word) => 1 + i32::from(!word.is_ascii()),
        _ => 0,
    };
    words.enumerate().map(vote).fold(0, i32::saturating_add)
}

/// Turns the [`foreignness`] of each stretch of one text into whether it is foreign.
pub(crate) fn decide(scores: &[i32]) -> impl Iterator<Item = bool> {
    // One long stretch, or one in another script, must not outvote the others.
    let whole: i64 = scores.iter().map(|&score| i64::from(score.clamp(-3 * VOTE, 3 * VOTE))).sum();
    scores.iter().map(move |&score| if score.abs() >= VOTE { score > 0 } else { whole > 1 })
}

/// Whether a text that stands alone is not English.
pub(crate) fn is_foreign(text: &str, lexicon: Lexicon) -> bool {
    decide(&[foreignness(text, lexicon, true)]).any(|is_foreign| is_foreign)
}

#[cfg(test)]
mod tests {
    use super::super::lexicon::entry;
    use super::*;

    #[test]
    fn a_short_stretch_goes_with_its_text_and_a_clear_one_by_itself() {
        let words =
            [("the", ENGLISH), ("met", ENGLISH), ("in", ENGLISH | FOREIGN), ("wohnt", FOREIGN), ("de", FOREIGN)];
        let mut entries = words.map(|(word, usage)| entry(word, usage));
        entries.sort_unstable();
        let routes = |text: &str| {
            let scores = Vec::from_iter(text.split('|').map(|part| foreignness(part, Lexicon(&entries), true)));
            String::from_iter(decide(&scores).map(|is_foreign| if is_foreign { 'F' } else { 'e' }))
        };
        assert_eq!(routes("Ida wohnt in Köln.|Ida Berg|Sie wohnt gut.|The met end"), "FFFe");
        assert_eq!(routes("Ida met the De Wits in Köln.|Ida Berg|We met Иван.|The α rays met"), "eeFe");
        assert_eq!(routes("Jan bydlí v Brně"), "F");
    }
}
