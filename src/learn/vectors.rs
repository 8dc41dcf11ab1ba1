//! Encoding of the examples for the learner.

use super::samples::Sample;
use crate::encoder::Encoder;
use crate::error::fail;
use crate::{Profile, Result, text};

/// The most numbers in the examples' vectors. Learning holds up to three copies, which then take 4 GiB.
const MAX_VECTOR_VALUES: usize = u32::MAX as usize / (3 * size_of::<f32>());

/// Gives each sample its vectors, and returns their width.
pub(super) fn add_vectors(encoder: &(dyn Encoder + 'static), samples: &mut [Sample]) -> Result<usize> {
    let width = encoder.vectors([text::Units::of(Profile::Prose, b"a").all()])?.len();
    let (units, most) = (samples.iter().map(|sample| sample.units.len()).sum::<usize>(), MAX_VECTOR_VALUES / width);
    if units > most {
        fail!(Examples, "the examples hold {units} units, and the most with this encoder is {most}; use fewer");
    }
    let all = encoder.vectors(samples.iter().map(Sample::text))?;
    let mut rest = &all[..];
    for sample in samples {
        sample.vectors = rest.split_off(..sample.units.len() * width).unwrap_or_default().to_vec();
    }
    Ok(width)
}
