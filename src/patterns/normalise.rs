//! Normalisation of a log line for patterns: no colour escapes, no padding, and one byte for each run of blanks:
//! a line feed if the run has one, and else a space.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::syntax::escapes::escape_len;

/// A normalised line, and the way back to the original's offsets. The buffers are reused.
#[derive(Default)]
pub(crate) struct NormalisedLine {
    bytes: Vec<u8>,
    /// For each place where bytes were removed: its offset in `bytes`, and how many have been removed up to there.
    removals: Vec<[u32; 2]>,
}

/// What is a blank, beside spaces and line ends.
#[derive(Clone, Copy)]
pub(crate) struct Blanks {
    pub tabs: bool,
    pub no_break_spaces: bool,
}

impl Blanks {
    /// The length of the blank that `text` starts with, or 0.
    #[inline]
    fn len_in(self, text: &[u8]) -> usize {
        match text {
            [b' ' | b'\r' | b'\n', ..] => 1,
            [b'\t', ..] if self.tabs => 1,
            [0xC2, 0xA0, ..] if self.no_break_spaces => 2,
            [0xE2, 0x80, 0xAF, ..] if self.no_break_spaces => 3,
            _ => 0,
        }
    }
}

#[inline(always)]
fn opens(byte: u8) -> bool {
    (byte | 0x20 == b'{') | (byte == b'(')
}

#[inline(always)]
fn closes(byte: u8) -> bool {
    (byte | 0x20 == b'}') | (byte == b')')
}

/// The first byte from `at` on that `parts` from the next, or one that is less than `N` before it. If there is none, the last.
#[inline(always)]
fn skip<const N: usize>(text: &[u8], mut at: usize, parts: impl Fn(u8, u8) -> bool) -> usize {
    let Some(last) = text.len().checked_sub(N + 1) else { return at };
    loop {
        let (start, mut has_any) = (at.min(last), false);
        let window = &text[start..][..=N];
        // With no early exit, the compiler makes vector code of this.
        for lane in 0..N {
            has_any |= parts(window[lane], window[lane + 1]);
        }
        if has_any {
            return at;
        }
        at = start + N;
        if start == last {
            return at;
        }
    }
}

/// How many bytes at the start of `text` stay as they are. The first does, and the last is no space.
#[inline(always)]
fn normal_len(text: &[u8], blanks: Blanks) -> usize {
    // A byte that is no control, or that begins no blank, stands for a check that is not wanted.
    let (kept, wide) = (if blanks.tabs { b' ' } else { b'\t' }, if blanks.no_break_spaces { 0xE2 } else { 0 });
    let parts = |byte: u8, next: u8| {
        let is_padding = (next == b' ') & ((byte == b' ') | opens(byte)) | (byte == b' ') & closes(next);
        is_padding | (next < b' ') & (next != kept) | (next | 0x20 == wide)
    };
    let mut at = skip::<32>(text, 0, parts);
    if at + 1 < text.len() {
        at = skip::<16>(text, at, parts);
        at += text[at..].windows(2).take_while(|two| !parts(two[0], two[1])).count();
    }
    at + usize::from(text[at] != b' ')
}

impl NormalisedLine {
    /// Normalises `line`. With `keep_tabs`, a tab is a delimiter and no blank.
    #[inline]
    pub fn set(&mut self, line: &[u8], keep_tabs: bool) {
        self.set_from(line, 0, Blanks { tabs: !keep_tabs, no_break_spaces: false });
    }

    /// The same, without the bytes before `start`.
    #[inline]
    pub fn set_from(&mut self, line: &[u8], start: usize, blanks: Blanks) {
        self.bytes.clear();
        self.removals.clear();
        // The byte that stands for the run of blanks under way.
        let (mut at, mut blank) = (start, None);
        while let Some(&byte) = line.get(at) {
            if let len @ 1.. = escape_len(&line[at..]) {
                at += len;
            } else if let len @ 1.. = blanks.len_in(&line[at..]) {
                blank = if byte == b'\n' { Some(at) } else { blank.or(Some(at)) };
                at += len;
            } else {
                if let Some(start) = blank.take()
                    && self.bytes.last().is_some_and(|&last| !opens(last) && !closes(byte))
                {
                    self.push(if line[start] == b'\n' { b"\n" } else { b" " }, start);
                }
                let len = dispatch!(Level::new(), _simd => normal_len(&line[at..], blanks));
                self.push(&line[at..at + len], at);
                at += len;
            }
        }
    }

    #[inline]
    fn push(&mut self, bytes: &[u8], original: usize) {
        let removed = (original - self.bytes.len()) as u32;
        if removed > self.removals.last().map_or(0, |last| last[1]) {
            self.removals.push([self.bytes.len() as u32, removed]);
        }
        self.bytes.extend_from_slice(bytes);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether no byte has been removed before its last.
    pub fn is_whole(&self) -> bool {
        self.removals.is_empty()
    }

    /// Where the byte at `at` lies in the original line.
    #[inline]
    fn original_of(&self, at: u32) -> u32 {
        at + self.removals[..self.removals.partition_point(|removal| removal[0] <= at)].last().map_or(0, |last| last[1])
    }

    /// Where a range that is not empty lies in the original line.
    #[inline]
    pub fn original(&self, range: Range<u32>) -> Range<u32> {
        if self.removals.is_empty() {
            range
        } else {
            self.original_of(range.start)..self.original_of(range.end - 1) + 1
        }
    }

    /// What is left here of a range of the original line.
    pub fn locate(&self, original: Range<usize>) -> Range<usize> {
        let first_from = |offset: usize| {
            let (mut low, mut high) = (0, self.bytes.len());
            while low < high {
                let middle = low.midpoint(high);
                (low, high) = if (self.original_of(middle as u32) as usize) < offset {
                    (middle + 1, high)
                } else {
                    (low, middle)
                };
            }
            low
        };
        first_from(original.start)..first_from(original.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_found_at_any_place_of_a_line_of_any_length() {
        let mut normalised = NormalisedLine::default();
        for (before, after) in
            (1..70).flat_map(|before| (1..70).map(move |after| ("a".repeat(before), "b".repeat(after))))
        {
            for (padded, plain) in [("  ", " "), ("\t", " "), ("( ", "("), (" }", "}"), (" ", " ")] {
                normalised.set(format!("{before}{padded}{after}").as_bytes(), false);
                assert_eq!(normalised.bytes(), format!("{before}{plain}{after}").as_bytes());
            }
        }
    }

    #[test]
    fn offsets_lead_back_past_escapes_and_padding() {
        let line = " Mar  2 [INFO ]\t\x1b[1;36mmira\x1b[0m ( a )\r";
        let mut normalised = NormalisedLine::default();
        normalised.set(line.as_bytes(), false);
        assert_eq!(normalised.bytes(), b"Mar 2 [INFO] mira (a)");
        for (range, expected) in [(0..5, "Mar  2"), (7..11, "INFO"), (13..17, "mira"), (19..20, "a")] {
            let original = normalised.original(range.clone());
            let original = original.start as usize..original.end as usize;
            assert_eq!(&line[original.clone()], expected);
            assert_eq!(normalised.locate(original), range.start as usize..range.end as usize);
        }
        normalised.set(b"a\t\tb  c", true);
        assert_eq!(normalised.bytes(), b"a\t\tb c");
    }
}
