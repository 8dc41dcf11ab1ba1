//! The counts of what an engine has tagged.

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
    pub(super) fn add(&mut self, more: Self) {
        self.texts += more.texts;
        self.exact += more.exact;
        self.cache_hits += more.cache_hits;
        self.unfamiliar += more.unfamiliar;
        self.encoded += more.encoded;
    }
}
