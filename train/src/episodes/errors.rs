//! Error analysis: why the spans of a query were wrong.

use std::ops::Add;

use crate::data::corpus::Mark;

/// How many errors there are of each kind. The first three are found spans, and the last are marks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Errors {
    /// A mark's own words, under another label.
    label: usize,
    /// It overlaps a mark, and has other ends.
    boundary: usize,
    /// It overlaps no mark.
    spurious: usize,
    /// No found span overlaps it.
    missed: usize,
}

impl Errors {
    pub const KINDS: [&str; 4] = ["label", "boundary", "spurious", "missed"];

    pub fn of(marks: &[Mark], found: &[Mark]) -> Self {
        let overlaps = |span: &Mark, others: &[Mark]| {
            others.iter().any(|other| other.bytes.start < span.bytes.end && span.bytes.start < other.bytes.end)
        };
        let mut errors = Self { missed: marks.iter().filter(|mark| !overlaps(mark, found)).count(), ..Self::default() };
        for span in found {
            match marks.iter().find(|mark| mark.bytes == span.bytes) {
                Some(mark) => errors.label += usize::from(mark.label != span.label),
                None if overlaps(span, marks) => errors.boundary += 1,
                None => errors.spurious += 1,
            }
        }
        errors
    }

    /// Each of the [`Self::KINDS`], for every 100 of so many marks.
    pub fn per_hundred(self, marks: usize) -> [f64; 4] {
        [self.label, self.boundary, self.spurious, self.missed].map(|count| 100.0 * count as f64 / marks.max(1) as f64)
    }
}

impl Add for Errors {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            label: self.label + other.label,
            boundary: self.boundary + other.boundary,
            spurious: self.spurious + other.spurious,
            missed: self.missed + other.missed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wrong_span_has_one_kind() {
        let mark = |(bytes, label)| Mark { bytes, label };
        let marks = [(0..2, 0), (3..5, 0), (6..12, 1), (14..16, 1)].map(mark);
        // Right; mislabelled; two halves of one mark; and two that only touch a mark.
        let found = [(0..2, 0), (3..5, 1), (6..8, 1), (9..12, 0), (12..14, 1), (16..18, 1)].map(mark);
        assert_eq!(Errors::of(&marks, &found), Errors { label: 1, boundary: 2, spurious: 2, missed: 1 });
        assert_eq!(Errors::of(&marks, &marks), Errors::default());
    }
}
