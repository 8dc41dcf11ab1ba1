//! Precision, recall and F1 over exact spans.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

/// How many spans were expected, how many were found, and how many were both. Adding counts pools them, which gives the
/// micro average. As in conlleval, a figure is 0 where it would divide by 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The spans that were marked.
    pub gold: usize,
    /// The spans that were found.
    pub predicted: usize,
    /// The true positives: spans whose start, end and label are all a mark's.
    pub correct: usize,
}

impl Counts {
    /// Compares two lists of spans, in neither of which any is repeated.
    pub fn of<T: Ord>(gold: impl IntoIterator<Item = T>, predicted: impl IntoIterator<Item = T>) -> Self {
        let mut gold = Vec::from_iter(gold);
        gold.sort_unstable();
        let mut counts = Self { gold: gold.len(), ..Self::default() };
        for span in predicted {
            counts.predicted += 1;
            counts.correct += usize::from(gold.binary_search(&span).is_ok());
        }
        counts
    }

    /// The share of the predicted spans that are correct, from 0 to 1.
    pub fn precision(self) -> f64 {
        self.correct as f64 / self.predicted.max(1) as f64
    }

    /// The share of the gold spans that were found, from 0 to 1.
    pub fn recall(self) -> f64 {
        self.correct as f64 / self.gold.max(1) as f64
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(self) -> f64 {
        (2 * self.correct) as f64 / (self.gold + self.predicted).max(1) as f64
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            gold: self.gold + other.gold,
            predicted: self.predicted + other.predicted,
            correct: self.correct + other.correct,
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), Self::add)
    }
}
