//! Utilities that know nothing of tagging.

pub(crate) mod cache;
pub(crate) mod fork;
pub(crate) mod fs;
pub(crate) mod memory;
pub(crate) mod os;
pub(crate) mod panics;
pub(crate) mod pattern;
pub(crate) mod pool;
pub(crate) mod readers;

pub(crate) use fsner_kernels::simd;
