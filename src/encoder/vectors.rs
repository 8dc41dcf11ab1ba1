//! What are the vectors of these texts' units? For learning and training, which need them all at once.

use std::path::Path;

use super::{Batch, Sessions, Source, Subworded};
use crate::text::{Folded, Units};
use crate::{Options, Profile, Result, Speed};

impl Sessions {
    /// Appends a vector for each unit of each text: `[units, width]`.
    pub fn vectors<'a>(&self, texts: impl IntoIterator<Item = Folded<'a>>) -> Result<Vec<f32>> {
        let (mut subworded, mut windows) = (Subworded::default(), Vec::new());
        for text in texts {
            self.encoder.plan(text, &mut subworded, &mut windows)?;
        }
        let (mut rest, mut batch, mut vectors) = (&windows[..], Batch::default(), Vec::new());
        while !rest.is_empty() {
            self.encode(&subworded, rest, &mut batch)?;
            for (index, window) in rest[..batch.len()].iter().enumerate() {
                batch.pool(index, window, &subworded, window.owned.clone(), &mut vectors);
            }
            rest = &rest[batch.len()..];
        }
        if !vectors.iter().all(|value| value.is_finite()) {
            crate::error::fail!(Encoder, "the encoder gave a value that is not finite; its weights are damaged");
        }
        Ok(vectors)
    }
}

/// An encoder on its own, on the caller's thread.
pub struct Vectoriser(Sessions);

impl Vectoriser {
    /// Opens the encoder at `path`, or the built-in one.
    pub fn open(path: Option<&Path>, speed: Speed, options: &Options) -> Result<Self> {
        Ok(Self(Sessions::new(Source::open(path)?.load(speed, options)?, 1)?))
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
