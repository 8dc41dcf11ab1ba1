//! A table's patterns as `fsner inspect --patterns` lists them.

use serde::Serialize;

use super::Table;
use crate::patterns::Pattern;

/// One of the patterns or key rules of a log table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PatternInfo {
    /// `header`, `message`, `line` or `key`.
    pub part: &'static str,
    /// What an exact answer calls it.
    pub id: String,
    /// In grok's notation.
    pub pattern: String,
    /// Whether a line that it matches may be exact.
    pub exact: bool,
    /// The examples behind it, counted from 1.
    pub examples: Vec<u32>,
}

impl Table {
    /// A log table's patterns as expressions for a grok engine, one on each line, to be tried in order. What grok cannot say is
    /// in lines that start with `#`.
    pub fn to_grok(&self) -> Option<String> {
        Some(self.parser()?.patterns.to_grok(self.labels()))
    }

    /// The table's patterns. It is `None` for a prose table, and for a log table from before there were any.
    pub fn patterns(&self) -> Option<Vec<PatternInfo>> {
        let patterns = &self.parser()?.patterns;
        let listed = |part, key: &str, pattern: &Pattern| PatternInfo {
            part,
            id: pattern.id(self.labels()),
            pattern: format!("{key}{}", pattern.to_grok(self.labels())),
            exact: pattern.exact,
            examples: pattern.examples.iter().map(|example| example.saturating_add(1)).collect(),
        };
        let mut all = Vec::new();
        for (part, patterns) in
            [("header", &patterns.headers), ("message", &patterns.messages), ("line", &patterns.lines)]
        {
            all.extend(patterns.iter().map(|pattern| listed(part, "", pattern)));
        }
        for (key, rule) in patterns.keys.keys.iter().filter(|(_, rule)| !rule.unsure) {
            all.extend(rule.values.iter().map(|pattern| listed("key", key, pattern)));
            all.extend(rule.repeats.iter().flatten().map(|pattern| listed("key", &format!("(again) {key}"), pattern)));
        }
        Some(all)
    }
}
