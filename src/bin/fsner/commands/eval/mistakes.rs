//! The differences between an example's marks and the spans found, shown in context.

use std::collections::BTreeSet;
use std::ops::Range;

use fsner::eval::Prediction;
use fsner::{Example, Mark};
use serde_json::{Value, json};

use crate::io::terminal::escape_controls;

/// Characters shown on either side.
const CONTEXT: usize = 40;

/// Marks that were not found and spans that were not marked, as far as they overlap each other.
pub struct Mistake<'a> {
    example: &'a Example,
    range: Range<usize>,
    marked: Vec<Exact<'a>>,
    found: Vec<Exact<'a>>,
    /// Whether it is instead a mark that redaction would leave some of.
    is_leak: bool,
}

/// Start, end and label.
type Exact<'a> = (usize, usize, &'a str);

pub fn between<'a>(example: &'a Example, found: &'a [Mark]) -> Vec<Mistake<'a>> {
    let [marks, spans]: [BTreeSet<Exact>; 2] =
        [example.marks(), found].map(|side| side.iter().map(|mark| (mark.start, mark.end, &*mark.label)).collect());
    let mut mistakes: Vec<Mistake> = Vec::new();
    for &exact @ (start, end, _) in marks.symmetric_difference(&spans) {
        let fresh = || Mistake { example, range: start..end, marked: Vec::new(), found: Vec::new(), is_leak: false };
        let mut mistake = mistakes.pop_if(|last| start < last.range.end).unwrap_or_else(fresh);
        mistake.range.end = mistake.range.end.max(end);
        if marks.contains(&exact) { &mut mistake.marked } else { &mut mistake.found }.push(exact);
        mistakes.push(mistake);
    }
    mistakes
}

pub fn leaks(prediction: &Prediction) -> impl Iterator<Item = Mistake<'_>> {
    prediction.leaked().map(|mark| Mistake {
        example: &prediction.example,
        range: mark.start..mark.end,
        marked: vec![(mark.start, mark.end, &mark.label)],
        found: Vec::new(),
        is_leak: true,
    })
}

impl Mistake<'_> {
    /// Whether one of the marks that it misses is among `spans`.
    pub fn misses_any(&self, spans: &[Mark]) -> bool {
        spans.iter().any(|span| self.marked.contains(&(span.start, span.end, &span.label)))
    }

    pub fn overlaps(&self, other: &Mistake) -> bool {
        self.range.start < other.range.end && other.range.start < self.range.end
    }

    fn kind(&self) -> &'static str {
        match (&*self.marked, &*self.found) {
            _ if self.is_leak => "leaks",
            (_, []) => "missed",
            ([], _) => "not marked",
            ([marked], [found]) if (marked.0, marked.1) == (found.0, found.1) => "wrong label",
            _ => "wrong edges",
        }
    }

    fn origin(&self) -> &str {
        self.example.origin().unwrap_or("example")
    }

    /// The text around the mistake, with `spans` in it as typed markup.
    fn in_context(&self, spans: &[Exact]) -> String {
        let text = self.example.text();
        let from = text[..self.range.start].char_indices().nth_back(CONTEXT).map(|(at, _)| at);
        let to = text[self.range.end..].char_indices().nth(CONTEXT).map(|(at, _)| self.range.end + at);
        let (mut shown, mut done) = (String::from(if from > Some(0) { "..." } else { "" }), from.unwrap_or(0));
        for &(start, end, label) in spans {
            // Of marks that overlap, the later one is shown whole after the earlier.
            shown.extend([&text[done.min(start)..start], "[", &text[start..end], "](", label, ")"]);
            done = done.max(end);
        }
        shown.extend([&text[done..to.unwrap_or(text.len())], if to.is_some() { "..." } else { "" }]);
        escape_controls(&shown).into_owned()
    }

    pub fn to_lines(&self) -> String {
        let sides = [("marked", &self.marked), ("found", &self.found)].into_iter().filter(|(_, side)| !side.is_empty());
        let sides = sides.map(|(name, side)| format!("  {name:6}  {}\n", self.in_context(side)));
        format!("{}: {}\n{}", escape_controls(self.origin()), self.kind(), sides.collect::<String>())
    }

    pub fn to_json(&self) -> Value {
        let text = self.example.text();
        let list = |side: &[Exact]| -> Value {
            let span = |&(start, end, label): &Exact| {
                let (before, text) = (text[..start].chars().count(), &text[start..end]);
                json!({"start": before, "end": before + text.chars().count(), "label": label, "text": text})
            };
            side.iter().map(span).collect()
        };
        let (marked, found, context) = (list(&self.marked), list(&self.found), self.in_context(&[]));
        json!({"origin": self.origin(), "kind": self.kind(), "marked": marked, "found": found, "context": context})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_differences_are_one_mistake() {
        let marked = Example::from_markup("[é](x) [b c](x) [d](x) e [f](x)\n").unwrap().with_origin("in:3");
        let found = Example::from_markup("é [b](x) [c](x) [d](y) [e](x) [f](x)\n").unwrap();
        let mistakes = between(&marked, found.marks());
        assert_eq!(
            Vec::from_iter(mistakes.iter().map(Mistake::kind)),
            ["missed", "wrong edges", "wrong label", "not marked"]
        );
        assert_eq!(
            mistakes[1].to_lines(),
            "in:3: wrong edges\n  marked  é [b c](x) d e f\\n\n  found   é [b](x) [c](x) d e f\\n\n"
        );
        assert_eq!(mistakes[1].to_json()["marked"], json!([{"start": 2, "end": 5, "label": "x", "text": "b c"}]));
    }
}
