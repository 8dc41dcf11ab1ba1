//! Quotes and brackets, and where the text inside them ends.

#[inline]
pub(crate) fn opener_of(closer: u8) -> Option<u8> {
    match closer {
        b')' => Some(b'('),
        b']' | b'}' => Some(closer - 2),
        b'"' => Some(closer),
        _ => None,
    }
}

#[inline]
pub(crate) fn closer_of(bracket: u8) -> Option<u8> {
    match bracket {
        b'(' => Some(b')'),
        b'[' | b'{' => Some(bracket + 2),
        _ => None,
    }
}

/// The offset of the `closer` that ends the text from `at` on, past escapes and nested brackets; or else the end.
#[inline]
pub(crate) fn find_closer(text: &[u8], mut at: usize, closer: u8) -> usize {
    let (opener, mut depth) = (opener_of(closer).filter(|&opener| opener != closer), 0);
    while let Some(skipped) = text.get(at..).and_then(|rest| memchr::memchr2(closer, opener.unwrap_or(b'\\'), rest)) {
        at += skipped;
        match (text[at] == closer, opener) {
            (true, None) if text.get(at + 1) == Some(&closer) => at += 1,
            (true, _) if depth == 0 => return at,
            (true, _) => depth -= 1,
            (false, Some(_)) => depth += 1,
            (false, None) => at += 1,
        }
        at += 1;
    }
    text.len()
}
