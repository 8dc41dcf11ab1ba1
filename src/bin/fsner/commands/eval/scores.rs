//! What are the figures? A span is right when its start, end and label all are.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::io::terminal::width;

/// Start, end and label.
pub type Exact<'a> = (usize, usize, &'a str);

#[derive(Clone, Copy, Default)]
struct Counts {
    marks: usize,
    spans: usize,
    right: usize,
}

impl Counts {
    /// Precision, recall and F1. As in conlleval, each is 0 where it would divide by 0.
    fn figures(self) -> [f64; 3] {
        [share(self.right, self.spans), share(self.right, self.marks), share(2 * self.right, self.marks + self.spans)]
    }

    fn to_json(self) -> Value {
        let [precision, recall, f1] = self.figures();
        json!({"precision": precision, "recall": recall, "f1": f1, "marks": self.marks, "spans": self.spans, "right": self.right})
    }
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

#[derive(Default)]
pub struct Scores<'a> {
    labels: BTreeMap<&'a str, Counts>,
    examples: usize,
    examples_right: usize,
    /// With a table that has patterns: the examples that are exact, and those of them that are right.
    exact: Option<[usize; 2]>,
}

impl<'a> Scores<'a> {
    pub fn add(&mut self, marks: &BTreeSet<Exact<'a>>, spans: &BTreeSet<Exact<'a>>, is_exact: Option<bool>) {
        for exact in marks.union(spans) {
            let (marked, found) = (marks.contains(exact), spans.contains(exact));
            let counts = self.labels.entry(exact.2).or_default();
            counts.marks += usize::from(marked);
            counts.spans += usize::from(found);
            counts.right += usize::from(marked && found);
        }
        self.examples += 1;
        self.examples_right += usize::from(marks == spans);
        if let Some(is_exact) = is_exact {
            let [exact, right] = self.exact.get_or_insert_default();
            *exact += usize::from(is_exact);
            *right += usize::from(is_exact && marks == spans);
        }
    }

    pub fn f1(&self) -> f64 {
        self.total().figures()[2]
    }

    /// Pooled over all spans: the micro average.
    fn total(&self) -> Counts {
        self.labels.values().fold(Counts::default(), |sum, counts| Counts {
            marks: sum.marks + counts.marks,
            spans: sum.spans + counts.spans,
            right: sum.right + counts.right,
        })
    }

    pub fn to_json(&self) -> Value {
        let mut scores = self.total().to_json();
        scores["labels"] = self.labels.iter().map(|(&label, counts)| (label, counts.to_json())).collect();
        scores["examples"] = self.examples.into();
        scores["examples_right"] = self.examples_right.into();
        if let Some([exact, right]) = self.exact {
            (scores["examples_exact"], scores["examples_exact_right"]) = (exact.into(), right.into());
            scores["exact"] = share(exact, self.examples).into();
        }
        scores
    }

    pub fn to_table(&self) -> String {
        let wide = width("label", self.labels.keys().copied());
        let row = |(label, counts): (&&str, &Counts)| {
            let [precision, recall, f1] = counts.figures().map(|figure| 100.0 * figure);
            format!("{label:wide$}  {precision:9.1}  {recall:6.1}  {f1:5.1}  {:7}  {:7}\n", counts.marks, counts.spans)
        };
        let exact = self.exact.map_or(String::new(), |[exact, right]| {
            format!(
                "{exact} are exact ({:.1}%), and {right} of those are right.\n",
                100.0 * share(exact, self.examples)
            )
        });
        format!(
            "{:wide$}  precision  recall     F1    marks    spans\n{}{}\n{} of {} examples have every span right ({:.1}%).\n{exact}",
            "label",
            self.labels.iter().map(row).collect::<String>(),
            row((&"(all)", &self.total())),
            self.examples_right,
            self.examples,
            100.0 * share(self.examples_right, self.examples),
        )
    }
}

#[cfg(test)]
mod tests {
    use fsner::Example;

    use super::*;
    use crate::commands::eval::marks_of;

    #[test]
    fn only_exact_spans_count_and_labels_are_pooled() {
        let pairs = [
            ("[a](x) [b](x) [c](y)", "[a](x) [b](x) [c](y)"),
            ("[a b](x) [c](y)", "[a](x) [b](x) [c](z)"),
            ("[a](x)", "a"),
            ("a", "a"),
        ]
        .map(|(marked, found)| (Example::from_markup(marked).unwrap(), Example::from_markup(found).unwrap()));
        let mut scores = Scores::default();
        pairs.iter().for_each(|(marked, found)| scores.add(&marks_of(marked), &marks_of(found), None));
        assert_eq!(scores.total().figures(), [0.5, 0.5, 0.5]);
        assert_eq!(scores.labels["y"].figures(), [1.0, 0.5, 2.0 / 3.0]);
        assert_eq!(scores.labels["z"].figures(), [0.0; 3]);
        assert_eq!((scores.examples_right, scores.examples), (2, 4));
    }
}
