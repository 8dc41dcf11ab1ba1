//! Character classes for tokenisation.

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Letter,
    /// An ASCII digit. Other scripts' digits count as letters.
    Digit,
    Symbol,
    Ideograph,
    Space,
    Break,
    /// Stays with the character before it: an accent, a joiner, a skin tone.
    Attached,
    /// Bytes that are not UTF-8.
    Invalid,
}

pub(super) const ZERO_WIDTH_JOINER: char = '\u{200D}';

/// The class and length in bytes of the character at the start of `text`, which is not empty.
/// Invalid sequences are as long as `String::from_utf8_lossy` takes them to be.
#[inline(always)]
pub(super) fn next(text: &[u8]) -> (Class, usize) {
    match ASCII.get(usize::from(text[0])) {
        Some(&class) => (class, 1),
        None => next_wide(text),
    }
}

fn next_wide(text: &[u8]) -> (Class, usize) {
    match first_char(text) {
        Ok(c) => (class_of(c), c.len_utf8()),
        Err(len) => (Class::Invalid, len),
    }
}

/// The first character, or the length of the invalid sequence that stands there.
pub(crate) fn first_char(text: &[u8]) -> Result<char, usize> {
    let Some(chunk) = text[..text.len().min(4)].utf8_chunks().next() else { return Err(0) };
    chunk.valid().chars().next().ok_or(chunk.invalid().len())
}

/// Whether the byte at `at` continues a valid character, so that no span may begin or end there.
#[inline]
pub(crate) fn is_inside_char(text: &[u8], at: usize) -> bool {
    let reaches = |start: usize| first_char(&text[start..]).is_ok_and(|c| start + c.len_utf8() > at);
    text.get(at).is_some_and(|byte| byte >> 6 == 0b10) && (at.saturating_sub(3)..at).any(reaches)
}

pub(super) fn is_flag_half(c: char) -> bool {
    ('\u{1F1E6}'..='\u{1F1FF}').contains(&c)
}

static ASCII: [Class; 128] = {
    let mut classes = [Class::Space; 128];
    let mut byte = 0u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' => Class::Letter,
            b'0'..=b'9' => Class::Digit,
            b'\t' | b'\n' | b'\r' => Class::Break,
            0..=b' ' | 0x7F => Class::Space,
            _ => Class::Symbol,
        };
        byte += 1;
    }
    classes
};

fn class_of(c: char) -> Class {
    use GeneralCategory::*;
    match (c, c.general_category()) {
        // Soft hyphen, joiners, skin tones, and the tag characters of regional flags.
        (
            '\u{AD}' | '\u{200C}' | '\u{200D}' | '\u{2060}' | '\u{1F3FB}'..='\u{1F3FF}' | '\u{E0020}'..='\u{E007F}',
            _,
        )
        | (_, NonspacingMark | SpacingMark | EnclosingMark) => Class::Attached,
        (_, LineSeparator | ParagraphSeparator) => Class::Break,
        (_, SpaceSeparator | Control | Format) => Class::Space,
        _ if !c.is_alphanumeric() => Class::Symbol,
        _ if is_unspaced(c) => Class::Ideograph,
        _ => Class::Letter,
    }
}

/// Scripts in which a space does not end a name: Chinese, Japanese, Korean, Thai, Lao, Burmese and Khmer.
pub fn is_unspaced(c: char) -> bool {
    matches!(
        u32::from(c),
        0x0E00..=0x0EFF
            | 0x1000..=0x109F
            | 0x1780..=0x17FF
            | 0x2E80..=0x9FFF
            | 0xAC00..=0xD7AF
            | 0xF900..=0xFAFF
            | 0xFF66..=0xFF9F
            | 0x20000..=0x3FFFF
    )
}
