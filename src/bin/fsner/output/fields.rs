//! `--format fields`: an object of typed values for each line, nested by dotted label.

use std::collections::BTreeSet;
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use fsner::Table;
use fsner::internal::{ADDED_KEY, FieldType, ValueType, field_types, is_number};

use super::times::Clock;
use super::{Answer, Found, json};

/// Under `--field`, these stand beside the fields.
const OWN_KEYS: [&str; 6] = ["exact", "unfamiliar", "unfit", "error", "omitted", "text"];

pub struct Fields {
    clock: Clock,
    /// For the table that was last seen.
    layouts: ArcSwapOption<Layouts>,
}

/// Where each label goes in an object of its own, and in one that `--field` adds.
struct Layouts {
    table: Table,
    alone: Vec<Field>,
    added: Vec<Field>,
}

/// One label's place. Fields are sorted by path, so that those of one object follow each other.
struct Field {
    label: u32,
    of_type: FieldType,
    /// Each part as JSON, with its colon.
    path: Vec<Vec<u8>>,
}

/// Each label's path. One that is also the start of another's gets the last part `value`, and a first part that is
/// `reserved` gets an underscore.
fn paths(labels: &[String], reserved: &[&str]) -> Vec<Vec<String>> {
    let split = |label: &String| match label.split('.').any(str::is_empty) {
        true => vec![label.clone()],
        false => label.split('.').map(str::to_owned).collect(),
    };
    let mut paths: Vec<Vec<String>> = labels.iter().map(split).collect();
    let roots: BTreeSet<String> = paths.iter().map(|path| path[0].clone()).collect();
    for path in paths.iter_mut().filter(|path| reserved.contains(&&*path[0])) {
        while roots.contains(&path[0]) {
            path[0].push('_');
        }
    }
    let starts = paths.iter().flat_map(|path| (1..=path.len()).map(|len| (path[..len].to_vec(), len < path.len())));
    let starts: BTreeSet<(Vec<String>, bool)> = starts.collect();
    for path in paths.iter_mut().filter(|path| starts.contains(&(path.to_vec(), true))) {
        path.push("value".to_owned());
        while [false, true].into_iter().any(|is_parent| starts.contains(&(path.clone(), is_parent))) {
            path.last_mut().into_iter().for_each(|last| last.push('_'));
        }
    }
    paths
}

fn layout(table: &Table, types: &[FieldType], reserved: &[&str]) -> Vec<Field> {
    let spelt = |part: &String| {
        let mut key = Vec::new();
        json::write_string(&mut key, part);
        key.push(b':');
        key
    };
    let fields = (0..).zip(types).zip(paths(table.labels(), reserved));
    let mut fields: Vec<Field> = fields
        .map(|((label, &of_type), path)| Field { label, of_type, path: path.iter().map(spelt).collect() })
        .collect();
    fields.sort_by(|a, b| a.path.cmp(&b.path));
    fields
}

/// Writes a number that [`is_number`] holds as JSON spells it.
#[inline]
fn write_number(out: &mut Vec<u8>, text: &str) {
    out.extend(text.starts_with('-').then_some(b'-'));
    let text = text.trim_start_matches(['+', '-']).trim_start_matches(['0', ',']);
    out.extend((!text.starts_with(|c: char| c.is_ascii_digit())).then_some(b'0'));
    out.extend(text.bytes().filter(|&byte| byte != b','));
}

impl Fields {
    pub fn new(clock: Clock) -> Self {
        Self { clock, layouts: ArcSwapOption::empty() }
    }

    /// Writes the line's object. With `is_added`, it goes inside an object of the user's, which has the text already.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, answer: &Answer, is_added: bool) {
        out.push(b'{');
        let mut unfit = Vec::new();
        if let Some(table) = answer.table {
            let mut layouts = self.layouts.load();
            if layouts.as_ref().is_none_or(|known| !std::ptr::eq(known.table.as_bytes(), table.as_bytes())) {
                let types = field_types(table);
                let (alone, added) = (layout(table, &types, &[ADDED_KEY]), layout(table, &types, &OWN_KEYS));
                layouts = arc_swap::Guard::from_inner(Some(Arc::new(Layouts { table: table.clone(), alone, added })));
                self.layouts.store(layouts.clone());
            }
            if let Some(layouts) = layouts.as_ref() {
                self.write_values(out, answer, if is_added { &layouts.added } else { &layouts.alone }, &mut unfit);
            }
        }
        if !is_added {
            out.extend_from_slice(b"\"fsner\":{");
        }
        let is_exact = answer.verdict.exact == Some(true);
        out.extend_from_slice(if is_exact { b"\"exact\":true" } else { b"\"exact\":false" });
        if !is_exact && !is_added {
            out.extend_from_slice(b",\"text\":");
            json::write_string(out, answer.text);
        }
        if !unfit.is_empty() {
            out.extend_from_slice(b",\"unfit\":[");
            for span in unfit {
                out.extend_from_slice(b"{\"label\":");
                json::write_string(out, span.label);
                out.extend_from_slice(b",\"text\":");
                json::write_string(out, &answer.text[span.shown.clone()]);
                out.extend_from_slice(b"},");
            }
            out.last_mut().into_iter().for_each(|comma| *comma = b']');
        }
        json::write_doubts(out, answer);
        out.extend_from_slice(if is_added { b"}" } else { b"}}" });
    }

    /// Writes the members for all values that fit their fields' types, each with a comma after it.
    #[inline]
    fn write_values<'a>(
        &self,
        out: &mut Vec<u8>,
        answer: &'a Answer,
        fields: &[Field],
        unfit: &mut Vec<&'a Found<'a>>,
    ) {
        // Most labels are absent from a line if the table has many.
        let present = answer.spans.iter().fold([0u64; 16], |mut present, span| {
            present[span.index as usize / 64 % 16] |= 1 << (span.index % 64);
            present
        });
        let mut open: &[Vec<u8>] = &[];
        let close = |out: &mut Vec<u8>, objects: usize| {
            for _ in 0..objects {
                out.last_mut().into_iter().for_each(|comma| *comma = b'}');
                out.push(b',');
            }
        };
        for Field { label, of_type, path } in
            fields.iter().filter(|field| present[field.label as usize / 64 % 16] >> (field.label % 64) & 1 == 1)
        {
            let mut written = 0;
            for span in answer.spans.iter().filter(|span| span.index == *label) {
                let text = &answer.text[span.shown.clone()];
                if written > 0 && !of_type.list || of_type.value == ValueType::Number && !is_number(text) {
                    unfit.push(span);
                    continue;
                }
                if written == 0 {
                    let shared = open.iter().zip(path).take_while(|(a, b)| a == b).count();
                    close(out, open.len() - shared);
                    open = &path[..path.len() - 1];
                    for parent in &open[shared..] {
                        out.extend_from_slice(parent);
                        out.push(b'{');
                    }
                    out.extend_from_slice(&path[open.len()]);
                    out.extend(of_type.list.then_some(b'['));
                }
                match of_type.value {
                    ValueType::Number => write_number(out, text),
                    ValueType::Time if self.clock.write(out, text) => {}
                    _ => json::write_string(out, text),
                }
                out.push(b',');
                written += 1;
            }
            if written > 0 && of_type.list {
                out.last_mut().into_iter().for_each(|comma| *comma = b']');
                out.push(b',');
            }
        }
        close(out, open.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_is_the_start_of_another_or_takes_our_key() {
        let labels = ["a", "a.b", "a.value", "fsner", "fsner_", "x..y"].map(String::from);
        let joined = Vec::from_iter(paths(&labels, &["fsner"]).iter().map(|path| path.join("/")));
        assert_eq!(joined, ["a/value_", "a/b", "a/value", "fsner__", "fsner_", "x..y"]);
    }

    #[test]
    fn numbers_are_spelt_as_json_spells_them() {
        for (text, expected) in
            [("0", "0"), ("+007", "7"), ("-00.50", "-0.50"), ("1,204,377", "1204377"), ("1.5e-3", "1.5e-3")]
        {
            let mut out = Vec::new();
            write_number(&mut out, text);
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }
}
