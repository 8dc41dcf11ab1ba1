//! Encoding of the examples for the learner.

use super::samples::Sample;
use crate::encoder::Encoder;
use crate::error::fail;
use crate::util::memory::check_room_for;
use crate::{Profile, Result, text};

/// The most numbers in the examples' vectors. Learning holds up to three copies, which then take 4 GiB.
const MAX_VECTOR_VALUES: usize = u32::MAX as usize / (3 * size_of::<f32>());

/// Gives each sample its vectors, and returns their width.
pub(super) fn add_vectors(encoder: &(dyn Encoder + 'static), samples: &mut [Sample]) -> Result<usize> {
    let hidden_size = encoder.vectors([text::Tokens::of(Profile::Prose, b"a").all()])?.len();
    let (tokens, max) =
        (samples.iter().map(|sample| sample.tokens.len()).sum::<usize>(), MAX_VECTOR_VALUES / hidden_size);
    if tokens > max {
        fail!(Examples, "the examples hold {tokens} tokens, and the most with this encoder is {max}; use fewer");
    }
    check_room_for(3 * size_of::<f32>() * tokens * hidden_size, format_args!("encoding {tokens} tokens"))?;
    let all = encoder.vectors(samples.iter().map(Sample::text))?;
    let mut rest = &all[..];
    for sample in samples {
        sample.vectors = rest.split_off(..sample.tokens.len() * hidden_size).unwrap_or_default().to_vec();
    }
    Ok(hidden_size)
}
