//! Unicode normalisation (NFKC) of a document, without its markup and zero-width characters, and the way back.

use std::iter::once;

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::syntax::edits::Edit;
use crate::syntax::markup::{self, Markup};
use crate::text::first_char;

/// A character that would grow more than this stays as it is, so that offsets fit 32 bits.
const MAX_GROWTH: usize = 3;
/// The most bytes of a character and its accents that are composed together.
const MAX_CLUSTER_BYTES: usize = 128;

/// Fills `text` and `edits`. Bytes that are not UTF-8 become U+FFFD.
pub(super) fn normalise(original: &[u8], text: &mut String, edits: &mut Vec<Edit>) {
    text.clear();
    edits.clear();
    text.reserve(original.len());
    let (mut at, mut markup) = (0, Markup::default());
    while at < original.len() {
        let rest = &original[at..];
        let plain = rest.iter().position(|&byte| !byte.is_ascii() || markup::may_start(byte)).unwrap_or(rest.len());
        // The last letter may have an accent to come.
        let plain = plain.saturating_sub(usize::from(rest.get(plain).is_some_and(|byte| !byte.is_ascii())));
        if plain > 0 {
            text.push_str(str::from_utf8(&rest[..plain]).expect("these bytes are ASCII"));
            at += plain;
            continue;
        }
        let start = text.len();
        let len = match markup.read(original, at) {
            Some((len, meaning)) => {
                push_normalised(&meaning, text);
                len
            }
            None => push_cluster(rest, text),
        };
        if text.as_bytes()[start..] != rest[..len] {
            edits.push(Edit { old: at as u32..(at + len) as u32, new: start as u32..text.len() as u32 });
        }
        at += len;
    }
}

/// Appends the first character of `bytes` with all that may compose with it, and returns how many bytes that took.
fn push_cluster(bytes: &[u8], text: &mut String) -> usize {
    let mut len = match first_char(bytes) {
        Ok(c) => c.len_utf8(),
        Err(len) => {
            text.push(char::REPLACEMENT_CHARACTER);
            return len;
        }
    };
    while let Some(next) = first_char(&bytes[len..]).ok().filter(|&c| len < MAX_CLUSTER_BYTES && composes(c)) {
        len += next.len_utf8();
    }
    push_normalised(str::from_utf8(&bytes[..len]).expect("whole characters were read"), text);
    len
}

/// Whether `c` may compose with the character before it. The last two are the half-width kana's voicing marks.
fn composes(c: char) -> bool {
    !c.is_ascii()
        && (canonical_combining_class(c) != 0
            || is_nfkc_quick(once(c)) == IsNormalized::Maybe
            || matches!(c, '\u{FF9E}' | '\u{FF9F}'))
}

fn push_normalised(cluster: &str, text: &mut String) {
    let Some(first) = cluster.chars().next() else { return };
    let (start, category) = (text.len(), first.general_category());
    if category == GeneralCategory::Format {
        return text.push_str(&cluster[first.len_utf8()..]);
    }
    if is_nfkc_quick(cluster.chars()) == IsNormalized::Yes {
        return text.push_str(cluster);
    }
    text.extend(cluster.nfkc());
    let (before, new) = text.split_at(start);
    // An acute accent that stands for an apostrophe would become a space, and part a name.
    if new.len() > MAX_GROWTH * cluster.len() || new.starts_with(' ') && !first.is_whitespace() {
        text.replace_range(start.., cluster);
    } else if first.general_category_group() != GeneralCategoryGroup::Letter
        && category != GeneralCategory::DecimalNumber
        && before.ends_with(char::is_alphanumeric)
        && new.starts_with(char::is_alphanumeric)
    {
        // `Acme™` is not `AcmeTM`, nor `1½` `11⁄2`.
        text.insert(start, ' ');
    }
}
