//! Case folding, for comparing words in any case and normal form.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// The characters of `text`, decomposed and folded: `ß` is `ss`. The Turkish `ı` and `İ` are both `i`, and `’` is `'`.
pub(crate) fn fold(text: &str) -> impl Iterator<Item = char> {
    let mut before = ' ';
    text.nfkd().default_case_fold().filter_map(move |c| match (std::mem::replace(&mut before, c), c) {
        ('i', '\u{307}') => None,
        (_, 'ı') => Some('i'),
        (_, '’') => Some('\''),
        _ => Some(c),
    })
}

pub(crate) fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { fold(text).collect() }
}

#[cfg(test)]
mod tests {
    use super::folded;

    #[test]
    fn a_name_is_the_same_in_any_case_and_form() {
        for (one, other) in
            [("Strauß", "STRAUSS"), ("Işık", "IŞIK"), ("İpek", "ipek"), ("Zoë", "ZOE\u{308}"), ("Ｉda", "ida")]
        {
            assert_eq!(folded(one), folded(other));
        }
        assert_ne!(folded("Żak"), folded("Zak"));
    }
}
