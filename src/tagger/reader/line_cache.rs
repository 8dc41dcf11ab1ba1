//! The cache of whole answers for log lines that differ only in their numbers' digits.

use crate::find::Candidate;
use crate::patterns::mask_digits;
use crate::spans::Verdict;
use crate::util::cache::Cache;

const BYTES: usize = 2 << 20;
/// A hit saves about as much time as so many misses cost.
const MISSES_PER_HIT: u32 = 4;
/// Once misses outweigh hits by the first number, the cache is bypassed for the second number of lines.
const MAX_DEBT: u32 = 4096;
const BYPASSED_LINES: u32 = 1 << 17;

pub(super) struct LineCache {
    answers: Cache<Candidate, Verdict>,
    /// The key of the line that has just missed, or nothing.
    key: Vec<u8>,
    debt: u32,
    bypassed: u32,
}

impl Default for LineCache {
    fn default() -> Self {
        Self { answers: Cache::new(BYTES), key: Vec::new(), debt: 0, bypassed: 0 }
    }
}

impl LineCache {
    /// The answer for `line`. After a miss, the next call must be [`Self::insert`] or [`Self::forget_miss`].
    #[inline]
    pub fn get(&mut self, line: &[u8]) -> Option<(&[Candidate], Verdict)> {
        if self.bypassed > 0 || line.len() > BYTES / 64 {
            self.bypassed = self.bypassed.saturating_sub(1);
            return None;
        }
        mask_digits(line, b'1', &mut self.key);
        let Some(answer) = self.answers.get(&self.key) else {
            self.debt += 1;
            if self.debt == MAX_DEBT {
                (self.debt, self.bypassed) = (0, BYPASSED_LINES);
            }
            return None;
        };
        self.debt = self.debt.saturating_sub(MISSES_PER_HIT);
        self.key.clear();
        Some(answer)
    }

    /// Stores the answer for the line that has just missed, if one has.
    #[inline]
    pub fn insert(&mut self, candidates: &[Candidate], verdict: Verdict) {
        if !self.key.is_empty() {
            self.answers.insert(&self.key, candidates, verdict);
            self.key.clear();
        }
    }

    pub fn forget_miss(&mut self) {
        self.key.clear();
    }
}
