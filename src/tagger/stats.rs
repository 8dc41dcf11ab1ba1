//! The counts of what an engine has tagged.

use super::guesser::Source;

/// Counts since an engine was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Texts taken.
    pub texts: u64,
    /// Texts that were parsed exactly.
    pub exact: u64,
    /// Texts, or lines of them, that were answered from the cache.
    pub cache_hits: u64,
    /// Texts unlike any example.
    pub unfamiliar: u64,
    /// Texts, or lines of them, that went through the encoder.
    pub encoded: u64,
}

impl Stats {
    /// Counts a text or a line whose guess came from `source`.
    #[inline]
    pub(super) fn count(&mut self, source: Source) {
        self.cache_hits += u64::from(source == Source::Cache);
        self.encoded += u64::from(source == Source::Encoder);
    }

    pub(super) fn add(&mut self, more: Self) {
        self.texts += more.texts;
        self.exact += more.exact;
        self.cache_hits += more.cache_hits;
        self.unfamiliar += more.unfamiliar;
        self.encoded += more.encoded;
    }
}
