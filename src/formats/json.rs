//! How are examples read from JSON: as records of `text` and `spans`, or as markup inside one field of each line?

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::field::{ADDED_KEY, locate, unescape};
use super::{CharMark, File, example_from_chars, markup};
use crate::Result;

/// What `tag` writes for a text. Other keys, such as a span's `score`, are passed over.
#[derive(Deserialize)]
#[serde(expecting = r#"an object with "text" and "spans""#)]
struct Record {
    text: Option<String>,
    spans: Option<Vec<CharMark>>,
    /// `tag` could not tag the text, so its empty `spans` do not mean "nothing here".
    error: Option<String>,
    /// Prodigy's verdict. It writes records like ours, and leaves `spans` out where there are none.
    answer: Option<String>,
}

impl Record {
    fn reason_to_skip(&self) -> Option<String> {
        match (&self.error, self.answer.as_deref()) {
            (Some(error), _) => Some(format!("skipped, as it holds the error {error:?}")),
            (_, Some(answer @ ("reject" | "ignore"))) => Some(format!("skipped, as its answer is {answer:?}")),
            _ => None,
        }
    }
}

/// Whether the file holds records, as opposed to logs that happen to be JSON or to begin with a bracket.
/// One good record decides, so that a broken first line is reported and not read as markup.
pub(super) fn holds_records(file: &File, field: Option<&str>) -> bool {
    let is_record = |value: &Value| {
        let has_field = field.is_some_and(|field| field != "text" && value.get(field).is_some());
        value["text"].is_string() && value.get("spans").is_some() && !has_field
    };
    let starts_with_record = |text: &str| match first_value::<Value>(text) {
        Some(Value::Array(values)) => values.iter().any(is_record),
        value => value.as_ref().is_some_and(is_record),
    };
    starts_with_record(file.text)
        || file.lines().any(|(_, line)| line.contains("\"spans\"") && starts_with_record(line))
}

fn first_value<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}

/// Records may stand one to a line, over several lines as `jq` prints them, or in an array.
pub(super) fn read_records(file: &mut File) -> Result<()> {
    let text = file.text;
    let (mut line, mut counted) = (1, 0);
    let mut line_at = |at: usize| {
        line += text[counted..at].matches('\n').count();
        counted = at;
        line
    };
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        let value = match values.next() {
            None => return Ok(()),
            Some(Ok(value)) => value,
            Some(Err(error)) => {
                let cause = format!("the JSON that starts here is broken: {error}");
                return Err(file.error(line_at(start), cause));
            }
        };
        for record in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
            let line = line_at(record.get().as_ptr().addr() - text.as_ptr().addr());
            add_record(file, line, record.get(), None)?;
        }
    }
}

/// `text` is given when it stands outside the record.
fn add_record(file: &mut File, line: usize, json: &str, text: Option<String>) -> Result<()> {
    let record: Record = serde_json::from_str(json).map_err(|error| {
        let cause = error.to_string();
        file.error(line + error.line().saturating_sub(1), cause.rsplit_once(" at line ").map_or(&*cause, |cut| cut.0))
    })?;
    if let Some(reason) = record.reason_to_skip() {
        file.warn(line, reason);
        return Ok(());
    }
    let Some(text) = text.or(record.text) else { return Err(file.error(line, r#"the record has no "text""#)) };
    let Some(marks) = record.spans.or(record.answer.map(|_| Vec::new())) else {
        return Err(file.error(line, r#"the record has no "spans"; write "spans": [] for a text with nothing in it"#));
    };
    file.add(line, example_from_chars(text, marks))
}

/// The field holds markup, unless the object came from `tag --field` and has its spans beside it.
pub(super) fn read_fields(file: &mut File, field: &str) -> Result<()> {
    for (line, object) in file.filled_lines() {
        let refuse = |cause| file.error(line, format!("cannot read the field {field:?}: {cause}"));
        let located = locate(object, field, ADDED_KEY).map_err(refuse)?;
        let added = located.added.map(|added| &object[added]);
        let text = located.field.map(|quoted| {
            let mut text = Vec::new();
            unescape(&object[quoted], &mut text);
            String::from_utf8_lossy(&text).into_owned()
        });
        let tagged = added.filter(|added| first_value::<Value>(added).is_some_and(|added| added["spans"].is_array()));
        match (tagged, text) {
            (Some(record), Ok(text)) if !markup::holds_marks(&text) || !is_spanless(record) => {
                add_record(file, line, record, Some(text))?;
            }
            (_, Ok(text)) => file.add_markup(line, &text)?,
            (Some(record), Err(_)) => add_record(file, line, record, None)?,
            (None, Err(cause)) => return Err(refuse(cause)),
        }
    }
    Ok(())
}

fn is_spanless(record: &str) -> bool {
    first_value::<Record>(record).and_then(|record| record.spans).is_some_and(|spans| spans.is_empty())
}

/// JSON of another shape would pass for markup that says "nothing here" on every line.
pub(super) fn refuse_foreign(file: &File) -> Result<()> {
    let Some((line, first)) = file.filled_lines().next() else { return Ok(()) };
    if file.lines().any(|(_, text)| markup::holds_marks(text)) {
        return Ok(());
    }
    let first = first.trim_start();
    match serde_json::Deserializer::from_str(file.text).into_iter::<IgnoredAny>().find_map(|value| value.err()) {
        None if first.starts_with(['{', '[']) => Err(file.error(
            line,
            r#"this is JSON, but has neither "text" and "spans" nor marks such as [root](user) inside its strings"#,
        )),
        Some(error) if first.starts_with(['{', '[']) && file.text.contains("spans") && file.text.contains("text") => {
            Err(file.error(error.line(), format!("the JSON is broken: {error}")))
        }
        _ => Ok(()),
    }
}
