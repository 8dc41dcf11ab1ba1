//! The `prototype` method. Each label's row, and "other"'s, is its mean vector scaled to unit length.
//!
//! With all prototypes of one length, the softmax of minus the squared distance is `softmax(2 x.c)`.

use crate::Method;
use crate::learn::samples::Sample;
use crate::score::MASKED;
use crate::table::{Columns, OwnedHead, Transitions};
use crate::util::simd::{add_scaled, dot};

/// Tags are taken one by one, and their probabilities as they are.
pub(crate) const PLAIN: Transitions =
    Transitions { begin: 0.0, stay: 0.0, adjoin: 0.0, boundary: 0.0, slope: 1.0, shift: 0.0 };

pub(crate) fn fit(samples: &[&Sample], labels: usize, hidden_size: usize) -> OwnedHead {
    let columns = Columns::new(Method::Prototype, labels);
    let mut sums = vec![0.0; columns.tags * hidden_size];
    // An unmarked token of an example that is silent on some label might not be "other". It serves only if no other
    // does.
    let has_full = samples.iter().any(|sample| sample.unannotated_labels.is_empty() && sample.labels().contains(&None));
    for sample in samples {
        for (label, vector) in sample.labels().into_iter().zip(sample.vectors.chunks_exact(hidden_size)) {
            if label.is_some() || sample.unannotated_labels.is_empty() || !has_full {
                add_scaled(&mut sums[label.map_or(0, |label| 1 + label) * hidden_size..][..hidden_size], 1.0, vector);
            }
        }
    }
    let (mut rows, mut bias) = (vec![0.0; hidden_size * columns.len], vec![MASKED; columns.len]);
    for (tag, sum) in sums.chunks_exact(hidden_size).enumerate() {
        let length = dot(sum, sum).sqrt();
        if length > 0.0 {
            bias[tag] = 0.0;
            rows[tag..].iter_mut().step_by(columns.len).zip(sum).for_each(|(row, sum)| *row = 2.0 * sum / length);
        }
    }
    OwnedHead { transitions: bytemuck::cast(PLAIN), bias, rows, ..OwnedHead::default() }
}
