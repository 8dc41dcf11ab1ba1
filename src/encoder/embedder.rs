//! Token vectors for plain texts, for the trainer and the benchmarks to check an encoder by.

use std::path::Path;
use std::sync::Arc;

use super::interface::{Encoder, Request};
use super::open::open;
use crate::text::Units;
use crate::{Options, Profile, Result, Speed};

/// An encoder on its own, on the caller's thread.
pub struct Vectoriser(Arc<dyn Encoder>);

impl Vectoriser {
    /// Opens the encoder at `path`, or the built-in one.
    pub fn open(path: Option<&Path>, speed: Speed, options: &Options) -> Result<Self> {
        open(Request { path, ..Request::builtin(speed) }, options).map(Self)
    }

    /// For each text of prose, its units' vectors as `[units, width]`.
    pub fn vectors<T: AsRef<str>>(&self, texts: &[T]) -> Result<Vec<Vec<f32>>> {
        let mut units = Units::default();
        let ranges: Vec<_> = texts.iter().map(|text| units.split(Profile::Prose, text.as_ref().as_bytes())).collect();
        let all = self.0.vectors(ranges.iter().map(|range| units.folded(range.clone())))?;
        let width = all.len() / units.len().max(1);
        Ok(ranges.iter().map(|range| all[range.start * width..range.end * width].to_vec()).collect())
    }
}
