//! Carrying one line's marks over to another line of its kind.

use std::ops::Range;

use fsner::{Example, Mark};

/// A line, cut at the edges of its discovered values: wording, value, wording, and so on.
pub struct Cut<'a> {
    text: &'a str,
    pieces: Vec<Range<usize>>,
    names: Vec<String>,
}

/// Runs of letters and digits, and each other character.
fn runs(text: &str) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).collect()
}

/// Whether it has letters, and whether it has digits.
fn class(text: &[u8]) -> [bool; 2] {
    [text.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()), text.iter().any(u8::is_ascii_digit)]
}

impl<'a> Cut<'a> {
    pub fn new(text: &'a str, values: Vec<Mark>) -> Self {
        let edges = values.iter().flat_map(|value| [value.start, value.end]);
        let edges = Vec::from_iter([0].into_iter().chain(edges).chain([text.len()]));
        let pieces = edges.windows(2).map(|pair| pair[0]..pair[1]).collect();
        Self { text, pieces, names: values.into_iter().map(|value| value.label).collect() }
    }

    fn piece(&self, at: usize) -> &str {
        &self.text[self.pieces[at].clone()]
    }

    /// The pieces in which the two differ, if they have the same values in the same order.
    pub fn differences(&self, other: &Self) -> Option<Vec<usize>> {
        (self.names == other.names)
            .then(|| (0..self.pieces.len()).filter(|&at| self.piece(at) != other.piece(at)).collect())
    }

    /// Where an offset within piece `at` is in `other`. Inside a value, the two must be punctuated alike.
    fn carry(&self, at: usize, offset: usize, other: &Self) -> Option<usize> {
        let (own, theirs) = (&self.pieces[at], &other.pieces[at]);
        if offset == own.start || self.piece(at) == other.piece(at) {
            return Some(theirs.start + offset - own.start);
        }
        if offset == own.end {
            return Some(theirs.end);
        }
        let (ours, others) = (runs(self.piece(at)), runs(other.piece(at)));
        let is_alike = |(a, b): (&&[u8], &&[u8])| a == b || class(a) != [false; 2] && class(b) != [false; 2];
        let end = |runs: &[&[u8]], count: usize| runs[..count].iter().map(|run| run.len()).sum::<usize>();
        let count = (1..ours.len()).find(|&count| own.start + end(&ours, count) == offset)?;
        (ours.len() == others.len() && ours.iter().zip(&others).all(is_alike))
            .then(|| theirs.start + end(&others, count))
    }

    /// `other` with these `marks` of this line, if each has a like value in its place there.
    pub fn mark_alike(&self, marks: &[Mark], other: &Self) -> Option<Example> {
        let carried = marks.iter().map(|mark| {
            let first = self.pieces.iter().position(|piece| mark.start < piece.end)?;
            let last = self.pieces.iter().position(|piece| mark.end <= piece.end)?;
            let (start, end) = (self.carry(first, mark.start, other)?, self.carry(last, mark.end, other)?);
            let (own, theirs) =
                (class(&self.text.as_bytes()[mark.start..mark.end]), class(other.text.get(start..end)?.as_bytes()));
            // A word may gain a digit, but a number is no word, and a dash is neither.
            (own[0] == theirs[0] && (own[0] || own[1] == theirs[1])).then(|| Mark {
                start,
                end,
                label: mark.label.clone(),
            })
        });
        Example::new(other.text, carried.collect::<Option<_>>()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_follow_values_their_parts_and_wording_but_not_into_an_unlike_value() {
        let carried = |other: &str| {
            let [own, other] =
                ["[bo](word) left [10.0.0.1:22](peer) now", other].map(|line| Example::from_markup(line).unwrap());
            let [own, other] = [&own, &other].map(|line| Cut::new(line.text(), line.marks().into()));
            let marked = Example::from_markup("[bo](user) [left](act) 10.0.0.1:[22](port) now").unwrap();
            own.mark_alike(marked.marks(), &other).and_then(|example| example.to_markup())
        };
        assert_eq!(
            carried("[ida2](word) left [10.9.88.7:8080](peer) now").unwrap(),
            "[ida2](user) [left](act) 10.9.88.7:[8080](port) now"
        );
        assert_eq!(carried("[-](word) left [10.9.88.7:8080](peer) now"), None);
        assert_eq!(carried("[ida](word) left [localhost](peer) now"), None);
    }
}
