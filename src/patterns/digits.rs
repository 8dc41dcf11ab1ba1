//! Digit masking: the cache key of a log line, which lines share if they differ only in the digits of their numbers.
//!
//! Slots and the tagger look at how many digits a number has, and never at which. Only literal text does.

use super::{Part, Patterns};

/// 1 in each byte of a word.
const ONES: u64 = u64::MAX / 255;

/// 1 for each of the `bytes` that is ASCII and in the range, and 0 for the others.
#[inline(always)]
fn lanes(bytes: u64, low: u8, high: u8) -> u64 {
    let ascii = bytes & (0x7f * ONES);
    ((ascii + u64::from(0x80 - low) * ONES) & !(ascii + u64::from(0x7f - high) * ONES) & !bytes) >> 7 & ONES
}

/// The same for the bytes after which digits may be part of a word, as in `ssh2`, or of an escape such as `#012`.
#[inline(always)]
fn starts_word(bytes: u64) -> u64 {
    lanes(bytes | (0x20 * ONES), b'a', b'z') | lanes(bytes, b'#', b'#') | lanes(bytes, b'%', b'%') | (bytes >> 7 & ONES)
}

/// Sets `masked` to `line` with `fill` for each digit of a number. Digits inside a word stay, as does the one of `0x`.
#[inline]
pub(crate) fn mask_digits(line: &[u8], fill: u8, masked: &mut Vec<u8>) {
    masked.clear();
    masked.extend_from_slice(line);
    masked.extend_from_slice(&[b' '; 8]);
    let mut follows_word = 0;
    for at in (0..line.len()).step_by(8) {
        let [bytes, next] =
            [at, at + 1].map(|at| u64::from_le_bytes(*masked[at..].first_chunk().expect("it is padded")));
        let (digits, words) = (0xff * lanes(bytes, b'0', b'9'), starts_word(bytes));
        // Adding one to the first lane of a run of digits clears the run, by the carry.
        let (sum, is_in_word) = digits.overflowing_add((words << 8 | follows_word) & digits);
        follows_word = u64::from(is_in_word) | words >> 56;
        let numbers = digits & sum & !(0xff * lanes(next | (0x20 * ONES), b'x', b'x'));
        masked[at..at + 8].copy_from_slice(&(bytes & !numbers | (u64::from(fill) * ONES) & numbers).to_le_bytes());
    }
    masked.truncate(line.len());
}

impl Patterns {
    /// Whether no literal text holds a digit that [`mask_digits`] would mask.
    pub(super) fn ignores_masked_digits(&self) -> bool {
        let texts = self.all().flat_map(|pattern| &pattern.parts).flat_map(|part| match part {
            Part::Literal(text) => std::slice::from_ref(text),
            Part::Slot(slot) => &slot.nones,
        });
        let mut masked = Vec::new();
        texts.chain(self.keys.keys.keys()).chain(&self.keys.words).all(|text| {
            mask_digits(text.as_bytes(), b'_', &mut masked);
            masked == text.as_bytes()
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_masked_and_words_are_not() {
        let mut masked = Vec::new();
        for padding in (0..16).map(|len| " ".repeat(len)) {
            let line = format!("{padding}10.2.3.44 ssh2 ed25519 0x1f #012 [81] 12ms 75");
            super::mask_digits(line.as_bytes(), b'_', &mut masked);
            assert_eq!(masked, format!("{padding}__._._.__ ssh2 ed25519 0x1f #012 [__] __ms __").as_bytes());
        }
    }
}
