//! Searching the input for lines that hold some text.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use regex::bytes::RegexBuilder;

use super::Args;
use super::sample::{Sample, each_line, size_of, text_of};
use crate::io::input::name_of;
use crate::io::lines::Line;

const MAX_HITS: usize = 50;
const PATIENCE: Duration = Duration::from_secs(10);

/// The first different lines that hold `query` in any case, each with its place, and whether there are no others.
pub fn search(query: &str, sample: &Sample, args: &Args) -> Result<(Vec<(String, String)>, bool)> {
    let query = RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build()?;
    let (mut hits, mut seen, started) = (Vec::new(), HashSet::new(), Instant::now());
    let mut goes_on_after = |text: &str, place: &dyn Fn() -> String| {
        if query.is_match(text.as_bytes()) && seen.insert(text.to_owned()) {
            hits.push((text.to_owned(), place()));
        }
        hits.len() < MAX_HITS
    };
    if !sample.is_partial || args.documents || args.files.iter().any(|path| size_of(path).is_none()) {
        let has_ended = sample.lines.iter().all(|line| goes_on_after(&line.text, &|| line.place.clone()));
        return Ok((hits, has_ended && !sample.is_partial));
    }
    for path in &args.files {
        let has_ended = each_line(path, args, |line, number| {
            let may_hold = args.field.is_some() || matches!(line, Line::Text(bytes) if query.is_match(bytes));
            let text = may_hold.then(|| text_of(line, args.field.as_deref()).ok()).flatten().flatten();
            text.is_none_or(|text| goes_on_after(&text, &|| format!("{}:{number}", name_of(path))))
                && (number % 4096 > 0 || started.elapsed() < PATIENCE)
        })?;
        if !has_ended {
            return Ok((hits, false));
        }
    }
    Ok((hits, true))
}
