//! `fsner eval`: how well does a table do on examples? A span is right when its start, end and label all are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use fsner::{Example, Table};
use serde_json::{Value, json};

use crate::render::json::write_verbatim;
use crate::setup::{TaggerArgs, tag_all};
use crate::terminal::{harmless_lines, width};

#[derive(clap::Args)]
pub struct Args {
    /// A table made by `fsner learn`
    table: PathBuf,
    /// Files of typed markup, JSON lines or CoNLL columns, or tables; - is standard input
    #[arg(required = true)]
    examples: Vec<PathBuf>,
    /// Print one JSON object, with figures from 0 to 1
    #[arg(long)]
    json: bool,
    /// Each line is a JSON object, with marks inside this key or dotted path
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    #[command(flatten)]
    tagger: TaggerArgs,
}

pub fn run(args: Args) -> Result<()> {
    let table = Table::open(&args.table)?;
    let examples = crate::examples::read(&args.examples, args.field.as_deref())?;
    ensure!(!examples.is_empty(), "there are no examples to score");
    let texts: Vec<&str> = examples.iter().map(Example::text).collect();
    let results = tag_all(&args.tagger.engine(table.clone())?, &texts)?;
    let mut scores = Scores::default();
    for (example, spans) in examples.iter().zip(&results) {
        scores.add(marks_of(example), spans.iter().map(|span| (span.start, span.end, span.label)));
    }
    let unknown: Vec<&str> =
        scores.labels.keys().copied().filter(|label| !table.labels().iter().any(|l| l == label)).collect();
    if !unknown.is_empty() {
        log::warn!("marks count as missed for labels that the table lacks: {}", unknown.join(", "));
    }
    if !args.json {
        return crate::print(harmless_lines(&scores.to_table()));
    }
    let mut out = Vec::new();
    write_verbatim(&mut out, &scores.to_json().to_string());
    out.push(b'\n');
    crate::print(out)
}

/// Start, end and label.
type Exact<'a> = (usize, usize, &'a str);

fn marks_of(example: &Example) -> impl Iterator<Item = Exact<'_>> {
    example.marks().iter().map(|mark| (mark.start, mark.end, &*mark.label))
}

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
struct Scores<'a> {
    labels: BTreeMap<&'a str, Counts>,
    examples: usize,
    examples_right: usize,
}

impl<'a> Scores<'a> {
    fn add(&mut self, marks: impl Iterator<Item = Exact<'a>>, spans: impl Iterator<Item = Exact<'a>>) {
        let (marks, spans): (BTreeSet<_>, BTreeSet<_>) = (marks.collect(), spans.collect());
        for exact in marks.union(&spans) {
            let (marked, found) = (marks.contains(exact), spans.contains(exact));
            let counts = self.labels.entry(exact.2).or_default();
            counts.marks += usize::from(marked);
            counts.spans += usize::from(found);
            counts.right += usize::from(marked && found);
        }
        self.examples += 1;
        self.examples_right += usize::from(marks == spans);
    }

    /// Pooled over all spans: the micro average.
    fn total(&self) -> Counts {
        self.labels.values().fold(Counts::default(), |sum, counts| Counts {
            marks: sum.marks + counts.marks,
            spans: sum.spans + counts.spans,
            right: sum.right + counts.right,
        })
    }

    fn to_json(&self) -> Value {
        let mut scores = self.total().to_json();
        scores["labels"] = self.labels.iter().map(|(&label, counts)| (label, counts.to_json())).collect();
        scores["examples"] = self.examples.into();
        scores["examples_right"] = self.examples_right.into();
        scores
    }

    fn to_table(&self) -> String {
        let wide = width("label", self.labels.keys().copied());
        let row = |(label, counts): (&&str, &Counts)| {
            let [precision, recall, f1] = counts.figures().map(|figure| 100.0 * figure);
            format!("{label:wide$}  {precision:9.1}  {recall:6.1}  {f1:5.1}  {:7}  {:7}\n", counts.marks, counts.spans)
        };
        format!(
            "{:wide$}  precision  recall     F1    marks    spans\n{}{}\n{} of {} examples have every span right ({:.1}%).\n",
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
    use super::*;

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
        pairs.iter().for_each(|(marked, found)| scores.add(marks_of(marked), marks_of(found)));
        assert_eq!(scores.total().figures(), [0.5, 0.5, 0.5]);
        assert_eq!(scores.labels["y"].figures(), [1.0, 0.5, 2.0 / 3.0]);
        assert_eq!(scores.labels["z"].figures(), [0.0; 3]);
        assert_eq!((scores.examples_right, scores.examples), (2, 4));
    }
}
