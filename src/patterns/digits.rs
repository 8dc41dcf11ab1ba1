//! Digit masking: the cache key of a log line, which lines share if they differ only in the digits of their numbers.
//!
//! Slots and the tagger look at how many digits a number has, and never at which. Only literal text does.

use super::{Part, Patterns};

/// Whether digits after `byte` may be part of a word, as in `ssh2`, or of an escape such as `#012`.
#[inline(always)]
fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() | (byte == b'#') | (byte == b'%') | !byte.is_ascii()
}

/// 0xff for each of `bytes` that passes `test`, and 0 for the others.
#[inline(always)]
fn lanes(mut bytes: [u8; 16], test: impl Fn(u8) -> bool) -> u128 {
    for byte in &mut bytes {
        *byte = if test(*byte) { 0xff } else { 0 };
    }
    u128::from_le_bytes(bytes)
}

/// Sets `masked` to `line` with `fill` for each digit of a number. Digits inside a word stay, as does the one of `0x`.
#[inline]
pub(crate) fn mask_digits(line: &[u8], fill: u8, masked: &mut Vec<u8>) {
    masked.clear();
    masked.extend_from_slice(line);
    masked.extend_from_slice(&[b' '; 16]);
    let mut follows_word = false;
    for at in (0..line.len()).step_by(16) {
        let [bytes, next] = [at, at + 1].map(|at| *masked[at..].first_chunk().expect("it is padded"));
        let (digits, words) = (lanes(bytes, |byte| byte.is_ascii_digit()), lanes(bytes, starts_word));
        // Adding one to the first lane of a run of digits clears the run, by the carry.
        let firsts = (words << 8 | u128::from(follows_word)) & digits & u128::from_le_bytes([1; 16]);
        let (sum, is_in_word) = digits.overflowing_add(firsts);
        follows_word = is_in_word | starts_word(bytes[15]);
        let numbers = digits & sum & !lanes(next, |byte| byte | 0x20 == b'x');
        let filled = u128::from_le_bytes(bytes) & !numbers | u128::from_le_bytes([fill; 16]) & numbers;
        masked[at..at + 16].copy_from_slice(&filled.to_le_bytes());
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
