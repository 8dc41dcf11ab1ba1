//! The logits of the `margin` method: how deep a token's projection lies in each label's ball.

use crate::table::Head;
use crate::util::simd::dot;

/// How steeply scores fall from a label's prototype to the edge of its ball.
const STEEPNESS: f32 = 8.0;

/// MeTNet's inference (section 4.3): of the labels whose ball holds the point, the nearest alone outscores "other".
#[inline(always)]
pub(super) fn ball_logits(head: &Head<'_>, point: &[f32], logits: &mut [f32]) {
    let mut nearest = None;
    let length = dot(point, point);
    for (label, (prototype, radius)) in head.prototypes.chunks_exact(point.len()).zip(head.radii).enumerate() {
        let distance = (length - 2.0 * dot(point, prototype) + dot(prototype, prototype)).max(0.0).sqrt();
        let depth = STEEPNESS * (1.0 - distance / radius) + logits[1 + label];
        if depth > 0.0 && nearest.is_none_or(|(_, min, _)| distance < min) {
            nearest = Some((label, distance, depth));
        }
        logits[1 + label] = depth.min(0.0);
    }
    if let Some((label, _, depth)) = nearest {
        logits[1 + label] = depth;
    }
}
