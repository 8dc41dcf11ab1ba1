//! ANSI control sequences, such as colour escapes.

const ESCAPE: u8 = 0x1b;

/// The length of the sequence that `bytes` start with, or 0.
pub(crate) fn escape_len(bytes: &[u8]) -> usize {
    let [ESCAPE, b'[', rest @ ..] = bytes else { return 0 };
    let parameters = rest.iter().take(64).take_while(|byte| (b' '..=b'?').contains(byte)).count();
    if rest.get(parameters).is_some_and(|last| (b'@'..=b'~').contains(last)) { parameters + 3 } else { 0 }
}

/// Where the last sequence in `bytes` ends, or 0.
pub(crate) fn last_escape_end(bytes: &[u8]) -> usize {
    memchr::memrchr(ESCAPE, bytes).map_or(0, |at| at + escape_len(&bytes[at..]))
}
