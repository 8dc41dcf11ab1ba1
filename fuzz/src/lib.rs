//! Invariants that every fuzz target checks of its results.

use std::ops::Range;

use fsner::{Engine, Example};

/// Marks are sorted, distinct, not empty, and on characters' edges.
pub fn check_example(example: &Example) {
    assert!(example.marks().is_sorted_by(|a, b| a < b));
    for mark in example.marks() {
        assert!(example.text().get(mark.start..mark.end).is_some_and(|marked| !marked.is_empty()));
        assert!(!mark.label.trim().is_empty() && !mark.label.contains(char::is_control));
    }
}

/// Tags `text`. Spans are sorted, apart, not empty and within it, and the cache changes none of them.
pub fn check_tagging(engine: &Engine, text: &[u8]) -> Vec<Range<usize>> {
    let (spans, again) = (engine.tag(text).unwrap(), engine.tag(text).unwrap());
    let mut end = 0;
    for span in spans.iter() {
        assert!(end <= span.start && span.start < span.end && span.end <= text.len(), "{spans:?}");
        assert!((0.0..=1.0).contains(&span.score), "{spans:?}");
        end = span.end;
    }
    assert!(spans.iter().eq(again.iter()) && spans.is_unfamiliar() == again.is_unfamiliar());
    spans.iter().map(|span| span.start..span.end).collect()
}
