//! L-BFGS with a backtracking line search.

use std::collections::VecDeque;

use crate::util::simd::{add_scaled, dot};

const MEMORY: usize = 6;

/// Moves `point` downhill for at most `steps` steps. `loss` returns the value at a point, and writes the gradient.
pub(crate) fn minimise(point: &mut Vec<f32>, steps: usize, mut loss: impl FnMut(&[f32], &mut [f32]) -> f64) {
    let mut gradient = vec![0.0; point.len()];
    let mut value = loss(point, &mut gradient);
    let (mut trial, mut trial_gradient, mut direction) = (point.clone(), gradient.clone(), gradient.clone());
    // Steps taken, the changes of gradient that they brought, and the product of the two.
    let mut history: VecDeque<(Vec<f32>, Vec<f32>, f32)> = VecDeque::new();
    for _ in 0..steps {
        direction.copy_from_slice(&gradient);
        let mut shares = Vec::with_capacity(MEMORY);
        for (step, change, curvature) in history.iter().rev() {
            let share = dot(step, &direction) / curvature;
            add_scaled(&mut direction, -share, change);
            shares.push(share);
        }
        let scale = match history.back() {
            Some((_, change, curvature)) => curvature / dot(change, change),
            None => dot(&gradient, &gradient).sqrt().max(1e-12).recip(),
        };
        direction.iter_mut().for_each(|value| *value *= scale);
        for ((step, change, curvature), share) in history.iter().zip(shares.iter().rev()) {
            let correction = share - dot(change, &direction) / curvature;
            add_scaled(&mut direction, correction, step);
        }

        let slope = f64::from(dot(&gradient, &direction));
        let lower = (0..12).map(|halvings| 0.5f32.powi(halvings)).find_map(|length| {
            trial.copy_from_slice(point);
            add_scaled(&mut trial, -length, &direction);
            Some(loss(&trial, &mut trial_gradient)).filter(|&tried| tried <= value - 1e-4 * f64::from(length) * slope)
        });
        let Some(lower) = lower else { return };
        let (mut step, mut change, _) =
            if history.len() == MEMORY { history.pop_front() } else { None }.unwrap_or_default();
        difference(&mut step, &trial, point);
        difference(&mut change, &trial_gradient, &gradient);
        let curvature = dot(&step, &change);
        if curvature > 1e-12 {
            history.push_back((step, change, curvature));
        }
        std::mem::swap(point, &mut trial);
        std::mem::swap(&mut gradient, &mut trial_gradient);
        if std::mem::replace(&mut value, lower) - lower < 1e-5 * lower.abs() {
            return;
        }
    }
}

fn difference(out: &mut Vec<f32>, a: &[f32], b: &[f32]) {
    out.clear();
    out.extend(a.iter().zip(b).map(|(a, b)| a - b));
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_bottom_of_a_narrow_valley() {
        let (mut point, steepness) = (vec![0.0; 3], [1.0, 30.0, 900.0]);
        super::minimise(&mut point, 40, |point, gradient| {
            (0..3).for_each(|at| gradient[at] = 2.0 * steepness[at] * (point[at] - 2.0));
            (0..3).map(|at| f64::from(steepness[at] * (point[at] - 2.0).powi(2))).sum()
        });
        assert!(point.iter().all(|value| (value - 2.0).abs() < 1e-2), "{point:?}");
    }
}
