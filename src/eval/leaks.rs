//! What redaction leaves of the marked values, and what it hides besides.

use std::collections::BTreeMap;

use super::Prediction;

/// How many of how many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Share {
    /// Those that count.
    pub part: usize,
    /// All.
    pub whole: usize,
}

impl Share {
    /// From 0 to 1; 0 of nothing.
    pub fn value(self) -> f64 {
        self.part as f64 / self.whole.max(1) as f64
    }

    fn add(&mut self, counts: bool) {
        (self.part, self.whole) = (self.part + usize::from(counts), self.whole + 1);
    }
}

/// The figures of a [`Redactor`](crate::redact::Redactor) that hides all labels. Which label hides a value does not
/// matter, and white space does not count.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Leaks {
    /// The marked values of which any character is left.
    pub leaked: Share,
    /// The same for each label that was marked.
    pub labels: BTreeMap<String, Share>,
    /// The characters outside all marks that are hidden.
    pub hidden: Share,
}

impl Leaks {
    pub(super) fn add(&mut self, prediction @ Prediction { example, hidden, .. }: &Prediction) {
        let text = example.text();
        let (mut is_hidden, mut is_marked) = (vec![false; text.len()], vec![false; text.len()]);
        hidden.iter().for_each(|bytes| is_hidden[bytes.clone()].fill(true));
        for mark in example.marks() {
            let leaks = prediction.leaks(mark);
            self.leaked.add(leaks);
            self.labels.entry(mark.label.clone()).or_default().add(leaks);
            is_marked[mark.start..mark.end].fill(true);
        }
        let others = text.char_indices().filter(|&(at, c)| !c.is_whitespace() && !is_marked[at]);
        others.for_each(|(at, _)| self.hidden.add(is_hidden[at]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Example;

    #[test]
    fn a_value_leaks_by_any_character_but_a_space() {
        let example = Example::from_markup("[Zoë Berg](x) met [Ida](x) in [York](y).").unwrap();
        let (mut leaks, hidden) = (Leaks::default(), vec![0..4, 5..13, 14..16]);
        leaks.add(&Prediction { example, found: Vec::new(), exact: None, hidden });
        let share = |part, whole| Share { part, whole };
        assert_eq!([leaks.leaked, leaks.labels["x"], leaks.hidden], [share(2, 3), share(1, 2), share(3, 6)]);
    }
}
