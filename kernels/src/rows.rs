//! Arithmetic on vectors that lie one to a row, before a transformer's layers and after them. A row's sums take long to come out,
//! so each step is done for several rows before the next.

use fearless_simd::{Level, dispatch};

use crate::Norm;
use crate::simd::{LANES, add_scaled, dot};

/// The rows that take each step together, and stay in the first-level cache meanwhile.
const GROUP: usize = 8;

/// Signed bytes as floats.
pub fn widen(bytes: &[u8], row: &mut [f32]) {
    dispatch!(Level::new(), _ => row.iter_mut().zip(bytes).for_each(|(value, &byte)| *value = f32::from(byte as i8)));
}

/// `row * scale + first + second`.
pub fn scale_and_add(row: &mut [f32], scale: f32, first: &[f32], second: &[f32]) {
    dispatch!(Level::new(), _ => for ((value, first), second) in row.iter_mut().zip(first).zip(second) {
        *value = *value * scale + first + second;
    });
}

/// Layer normalisation of each row.
pub fn normalise(rows: &mut [f32], norm: &Norm) {
    let width = norm.gain.len();
    dispatch!(Level::new(), _ => for rows in rows.chunks_mut(GROUP * width) {
        let (mut means, mut scales) = ([0.0; GROUP], [0.0; GROUP]);
        for (row, mean) in rows.chunks_exact(width).zip(&mut means) {
            let ((lanes, rest), mut sums) = (row.as_chunks::<LANES>(), [0.0; LANES]);
            lanes.iter().for_each(|lane| add_scaled(&mut sums, 1.0, lane));
            *mean = sums.iter().chain(rest).sum::<f32>() / width as f32;
        }
        for (row, mean) in rows.chunks_exact_mut(width).zip(means) {
            row.iter_mut().for_each(|value| *value -= mean);
        }
        for (row, scale) in rows.chunks_exact(width).zip(&mut scales) {
            *scale = (dot(row, row) / width as f32 + norm.epsilon).sqrt().recip();
        }
        for (row, scale) in rows.chunks_exact_mut(width).zip(scales) {
            for ((value, gain), bias) in row.iter_mut().zip(&norm.gain).zip(&norm.bias) {
                *value = *value * scale * gain + bias;
            }
        }
    });
}

/// Centres each row and scales it to unit length. With no `centre`, nothing changes.
pub fn standardise(rows: &mut [f32], centre: &[f32]) {
    let width @ 1.. = centre.len() else { return };
    dispatch!(Level::new(), _ => for rows in rows.chunks_mut(GROUP * width) {
        let mut scales = [0.0; GROUP];
        for row in rows.chunks_exact_mut(width) {
            add_scaled(row, -1.0, centre);
        }
        for (row, scale) in rows.chunks_exact(width).zip(&mut scales) {
            *scale = (dot(row, row) + 1e-12).sqrt().recip();
        }
        for (row, scale) in rows.chunks_exact_mut(width).zip(scales) {
            row.iter_mut().for_each(|value| *value *= scale);
        }
    });
}

/// Makes `first` the mean of itself and the `others`.
pub fn average(first: &mut [f32], others: &[f32]) {
    let share = ((1 + others.len() / first.len()) as f32).recip();
    dispatch!(Level::new(), _ => {
        for row in others.chunks_exact(first.len()) {
            add_scaled(first, 1.0, row);
        }
        first.iter_mut().for_each(|value| *value *= share);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_gets_its_own_mean_and_length() {
        let (mut random, width) = (fastrand::Rng::with_seed(3), 40);
        let rows = Vec::from_iter((0..19 * width).map(|at| (at / width) as f32 * random.f32() + random.f32()));
        let (mut normalised, mut standardised) = (rows.clone(), rows);
        normalise(&mut normalised, &Norm { gain: vec![2.0; width], bias: vec![0.0; width], epsilon: 1e-12 });
        standardise(&mut standardised, &vec![0.5; width]);
        for (normal, standard) in normalised.chunks(width).zip(standardised.chunks(width)) {
            assert!(normal.iter().sum::<f32>().abs() < 1e-3 && (dot(normal, normal) / width as f32 - 4.0).abs() < 1e-3);
            assert!((dot(standard, standard) - 1.0).abs() < 1e-5);
        }
    }
}
