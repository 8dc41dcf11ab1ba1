//! GLiNER's records, whose marks count tokens. GLiNER includes a mark's end, but many scripts that write its format give
//! the token after it, so the whole file is asked which it does.

use crate::error::fail;
use crate::formats::conll::tags;
use crate::formats::offsets::Placed;
use crate::formats::{File, Format, excerpt};
use crate::{Example, Mark, Result};

/// Most real marks are one token long, so a file that has this many and no such one is doubtful.
const MANY_MARKS: usize = 8;

/// A record whose marks are not placed yet.
pub(in crate::formats) struct OverTokens {
    /// Its place among the file's examples.
    index: usize,
    line: usize,
    tokens: Vec<String>,
    marks: Vec<Placed>,
}

impl OverTokens {
    /// Whether the token at a mark's end is punctuation, a small word after capitalised ones, or another mark's first.
    fn ends_outside(&self, mark: &Placed, starts: &[usize]) -> bool {
        let Some([name @ .., last]) = self.tokens.get(mark.start..=mark.end) else { return false };
        !last.contains(char::is_alphanumeric)
            || last.starts_with(char::is_lowercase) && name.iter().all(|token| token.starts_with(char::is_uppercase))
            || starts.binary_search(&mark.end).is_ok()
    }

    fn example(self, is_exclusive: bool) -> Result<Example> {
        let (text, ranges) = tags::join(&self.tokens);
        let place = |Placed { start, end, label, .. }| {
            let last = end.wrapping_sub(usize::from(is_exclusive));
            if start > last || last >= ranges.len() {
                let (label, count) = (excerpt(&label), ranges.len());
                let how = if is_exclusive { "the last excluded" } else { "both included" };
                fail!(Examples, "the {label:?} span has the tokens {start} to {end}, {how}, of {count} from 0");
            }
            Ok(Mark { start: ranges[start].start, end: ranges[last].end, label })
        };
        Example::new(text, self.marks.into_iter().map(place).collect::<Result<_>>()?)
    }
}

pub(super) fn add(file: &mut File, line: usize, tokens: Vec<String>, marks: Vec<Placed>) -> Result<()> {
    file.over_tokens.push(OverTokens { index: file.example_count(), line, tokens, marks });
    file.add(line, Example::new("", Vec::new()))
}

/// Gives each record that was added its example.
pub(in crate::formats) fn place_all(file: &mut File) -> Result<()> {
    let records = std::mem::take(&mut file.over_tokens);
    let is_exclusive = has_exclusive_ends(file, &records)?;
    records.into_iter().try_for_each(|record| file.replace(record.index, record.line, record.example(is_exclusive)))
}

fn has_exclusive_ends(file: &mut File, records: &[OverTokens]) -> Result<bool> {
    let marks = || records.iter().flat_map(|record| record.marks.iter().map(move |mark| (record, mark)));
    let Some((first, _)) = marks().next() else { return Ok(false) };
    if file.hints.format == Some(Format::Gliner) || marks().any(|(_, mark)| mark.start >= mark.end) {
        return Ok(false);
    }
    if let Some((record, _)) = marks().find(|(record, mark)| mark.end == record.tokens.len()) {
        file.warn(record.line, "a span ends one past the last token, so all ends in this file are read as exclusive");
        return Ok(true);
    }
    let outside = records.iter().map(|record| {
        let mut starts = Vec::from_iter(record.marks.iter().map(|mark| mark.start));
        starts.sort_unstable();
        record.marks.iter().filter(|mark| record.ends_outside(mark, &starts)).count()
    });
    let count = marks().count();
    if 2 * outside.sum::<usize>() > count {
        return Err(file.error(
            first.line,
            "the spans' ends look exclusive, but in GLiNER's format they are included; take 1 from each end, or give \
             --from gliner if they are meant so",
        ));
    }
    if count >= MANY_MARKS {
        file.warn(first.line, "no span is one token long; ends are read as included, so take 1 from exclusive ones");
    }
    Ok(false)
}
