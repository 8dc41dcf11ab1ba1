//! Blending of a `fitted` head with the one that its labels' names give alone.
//!
//! A fit to a mark or two of each label takes their accidents for rules, and does worse than names that are right about
//! those marks already.

use crate::learn::samples::Sample;
use crate::table::OwnedHead;

/// From so many marks a label on, the fit stands alone.
const UNTIL_MARKS: f32 = 5.0;
/// Names that mean nothing still find spans, and give some the right label by chance.
const CHANCE_F1: f32 = 0.4;
/// The parts of the names' share that are tried in turn.
const STEPS: [f32; 4] = [1.0, 0.75, 0.5, 0.25];

/// The most that names may count beside the marks of `samples`, if they are to count at all.
pub(crate) fn most_share(samples: &[&Sample]) -> Option<f32> {
    let mut labels = Vec::from_iter(samples.iter().flat_map(|sample| &sample.spans).map(|span| span.label));
    let marks = labels.len() as f32;
    labels.sort_unstable();
    labels.dedup();
    Some((UNTIL_MARKS - marks / labels.len() as f32) / (UNTIL_MARKS - 1.0)).filter(|&share| share > 0.0)
}

/// `fitted`, moved towards `named` as far as the examples bear the names out, and no further than leaves them reproduced.
/// `f1` scores a head on the examples.
pub(crate) fn blended(fitted: OwnedHead, named: &OwnedHead, most: f32, f1: impl Fn(&OwnedHead) -> f32) -> OwnedHead {
    let (share, own) = (most * ((f1(named) - CHANCE_F1) / (1.0 - CHANCE_F1)).max(0.0).sqrt(), f1(&fitted));
    let mixed = |step: &f32| {
        let (mut head, share) = (fitted.clone(), share * step);
        for (value, theirs) in head.bias.iter_mut().chain(&mut head.rows).zip(named.bias.iter().chain(&named.rows)) {
            *value += share * (theirs - *value);
        }
        head.surface.iter_mut().for_each(|value| *value *= 1.0 - share);
        head
    };
    let best = STEPS.iter().filter(|_| share > 0.0).map(mixed).find(|head| f1(head) >= own);
    best.unwrap_or(fitted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_count_only_as_far_as_the_examples_allow() {
        let head = |bias| OwnedHead { bias: vec![bias], surface: vec![1.0], ..OwnedHead::default() };
        let blend = |f1: fn(f32) -> f32| {
            let head = blended(head(0.0), &head(8.0), 1.0, |head| f1(head.bias[0]));
            (head.bias[0], head.surface[0])
        };
        assert_eq!(blend(|_| 1.0), (8.0, 0.0));
        assert_eq!(blend(|bias| if bias < 8.0 { 1.0 } else { 0.0 }), (0.0, 1.0));
        assert_eq!(blend(|bias| if bias < 8.0 { 1.0 } else { CHANCE_F1 }), (0.0, 1.0));
        assert!((blend(|bias| if bias < 2.5 { 1.0 } else { 0.55 }).0 - 2.0).abs() < 1e-3);
    }
}
