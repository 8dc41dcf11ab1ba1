//! The cache of whole answers for log lines that differ only in their numbers' digits.

use crate::patterns::mask_digits;
use crate::spans::Verdict;
use crate::text::RawSpan;
use crate::util::cache::Cache;

const BYTES: usize = 2 << 20;
/// A hit saves about as much time as so many misses cost.
const MISSES_PER_HIT: u32 = 4;
/// Once misses outweigh hits by the first number, the cache is bypassed for the second number of lines.
const MAX_DEBT: u32 = 4096;
const BYPASSED_LINES: u32 = 1 << 17;

pub(super) struct LineCache {
    /// A line's spans, then one that holds its verdict.
    answers: Cache<RawSpan>,
    /// The key of the line that has just missed, or nothing.
    key: Vec<u8>,
    entry: Vec<RawSpan>,
    debt: u32,
    bypassed: u32,
}

impl Default for LineCache {
    fn default() -> Self {
        Self { answers: Cache::new(BYTES), key: Vec::new(), entry: Vec::new(), debt: 0, bypassed: 0 }
    }
}

impl LineCache {
    pub fn clear(&mut self) {
        self.answers.clear();
        (self.debt, self.bypassed) = (0, 0);
    }

    /// The answer for `line`. After a miss, the next call must be [`Self::insert`] or [`Self::forget_miss`].
    #[inline]
    pub fn get(&mut self, line: &[u8]) -> Option<(&[RawSpan], Verdict)> {
        if self.bypassed > 0 || line.len() > BYTES / 64 {
            self.bypassed = self.bypassed.saturating_sub(1);
            return None;
        }
        mask_digits(line, b'1', &mut self.key);
        let Some((last, spans)) = self.answers.get(&self.key).and_then(<[_]>::split_last) else {
            self.debt += 1;
            if self.debt == MAX_DEBT {
                (self.debt, self.bypassed) = (0, BYPASSED_LINES);
            }
            return None;
        };
        self.debt = self.debt.saturating_sub(MISSES_PER_HIT);
        self.key.clear();
        Some((spans, Verdict { exact: Some(last.start == 1), unfamiliar: last.end == 1 }))
    }

    /// Stores the answer for the line that has just missed, if one has.
    #[inline]
    pub fn insert(&mut self, spans: impl Iterator<Item = RawSpan>, verdict: Verdict) {
        if !self.key.is_empty() {
            let (start, end) = (u32::from(verdict.exact == Some(true)), u32::from(verdict.unfamiliar));
            self.entry.clear();
            self.entry.extend(spans.chain([RawSpan { start, end, label: 0, score: 0.0 }]));
            self.answers.insert(&self.key, &self.entry);
            self.key.clear();
        }
    }

    pub fn forget_miss(&mut self) {
        self.key.clear();
    }
}
