//! One JSON record of the file of accepted lines. It stays as it was written, but for what the user changes in it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use fsner::output::write_example;
use fsner::{Example, ExampleReader, Format};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone)]
pub struct Record {
    pub json: String,
    /// Its example, and the labels that it says nothing about. `None` for a record that `learn` passes over.
    pub taught: Option<(Example, BTreeSet<String>)>,
}

/// An object's keys in their order, each with its value as it was spelt.
#[derive(Default)]
struct Object(Vec<(String, String)>);

impl Object {
    fn parse(json: &str) -> Option<Self> {
        let mut members = Vec::from_iter(serde_json::from_str::<BTreeMap<String, &RawValue>>(json).ok()?);
        members.sort_by_key(|(_, value)| value.get().as_ptr());
        Some(Self(members.into_iter().map(|(key, value)| (key, value.get().into())).collect()))
    }

    fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(&self.0.iter().find(|(own, _)| own == key)?.1).ok()
    }

    fn set(&mut self, (key, value): (String, String)) {
        match self.0.iter_mut().find(|(own, _)| *own == key) {
            Some(member) => member.1 = value,
            None => self.0.push((key, value)),
        }
    }

    fn json(&self) -> String {
        let members = self.0.iter().map(|(key, value)| format!("{}:{value}", Value::from(&**key)));
        format!("{{{}}}", Vec::from_iter(members).join(","))
    }

    fn spans(&self) -> Vec<Self> {
        let spans = self.get::<Vec<&RawValue>>("spans").unwrap_or_default();
        spans.iter().filter_map(|span| Self::parse(span.get())).collect()
    }
}

fn examples_in(json: &str) -> Vec<Example> {
    let reading = ExampleReader::new().format(Format::Jsonl).read("", json.as_bytes());
    reading.map(|reading| reading.examples).unwrap_or_default()
}

/// The text and the marks alone.
fn bare(example: &Example) -> Example {
    Example::new(example.text(), example.marks().into()).expect("it is an example already")
}

/// How well the span `new` stands for `old`: with the same place and label, the same place, or an edge moved.
fn likeness(old: &Object, new: &Object) -> Option<u8> {
    let place = |span: &Object| Some((span.get::<usize>("start")?, span.get::<usize>("end")?));
    let (was, is, has_label) = (place(old)?, place(new)?, old.get::<String>("label") == new.get("label"));
    let has_moved = has_label && was.0 < is.1 && is.0 < was.1;
    (was == is || has_moved).then_some(2 * u8::from(was == is) + u8::from(has_label))
}

/// `old` with the text and the spans of `fresh`. A span keeps its other keys, and one that is passed over stays.
fn with_spans(mut old: Object, fresh: &Object) -> Object {
    let is_rejected = |span: &Object| span.get::<String>("answer").is_some_and(|answer| answer == "reject");
    let (rejected, mut left): (Vec<_>, Vec<_>) = old.spans().into_iter().partition(is_rejected);
    let mut spans = Vec::from_iter(fresh.spans().into_iter().map(|span| (None, span)));
    for wanted in [3, 2, 1] {
        for (was, span) in spans.iter_mut().filter(|(was, _)| was.is_none()) {
            *was = left.iter().position(|old| likeness(old, span) == Some(wanted)).map(|at| left.remove(at));
        }
    }
    let merged = spans.into_iter().map(|(was, span)| {
        let mut was: Object = was.unwrap_or_default();
        span.0.into_iter().for_each(|member| was.set(member));
        was
    });
    let spans = Vec::from_iter(merged.chain(rejected).map(|span| span.json())).join(",");
    fresh.0.iter().cloned().chain([("spans".into(), format!("[{spans}]"))]).for_each(|member| old.set(member));
    old
}

impl Record {
    /// The records of a file that [`ExampleReader`] has taken, and that errors call `name`.
    pub fn all_in(name: &str, text: &str) -> Result<Vec<Self>> {
        let mut records = Vec::new();
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            let value = value.map_err(|cause| anyhow::anyhow!("{name}: {cause}"))?;
            // spaCy's record is an array too, which begins with its text.
            let items = serde_json::from_str::<Vec<&RawValue>>(value.get()).ok();
            let items = items.filter(|items| items.first().is_none_or(|first| !first.get().starts_with('"')));
            for json in items.unwrap_or(vec![value]).into_iter().map(RawValue::get) {
                let examples = examples_in(json);
                let line = || 1 + text[..json.as_ptr().addr() - text.as_ptr().addr()].matches('\n').count();
                ensure!(
                    examples.len() <= 1,
                    "{name}:{}: the record holds several examples; `fsner convert` gives one a line",
                    line()
                );
                let unchecked = || Object::parse(json).and_then(|object| object.get("unchecked")).unwrap_or_default();
                let taught = examples.first().map(|example| (bare(example), unchecked()));
                records.push(Self { json: json.into(), taught });
            }
        }
        Ok(records)
    }

    /// A record that teaches this, with all else that `old` holds.
    pub fn teaching(example: &Example, unchecked: &BTreeSet<String>, old: Option<&Self>) -> Self {
        let taught = Some((example.clone(), unchecked.clone()));
        if let Some(old) = old.filter(|old| old.taught == taught) {
            return old.clone();
        }
        let mut fresh = Vec::new();
        write_example(&mut fresh, example);
        let mut object = Object::parse(&String::from_utf8_lossy(&fresh)).expect("an example is written as an object");
        if let Some(old) = old {
            let has_marks = old.taught.as_ref().is_some_and(|(was, _)| was == example);
            let kept = Object::parse(&old.json).map(|kept| if has_marks { kept } else { with_spans(kept, &object) });
            let is_read_rightly = |kept: &Object| {
                let read = |object: &Object| Vec::from_iter(examples_in(&object.json()).iter().map(bare));
                has_marks || read(kept) == read(&object)
            };
            match kept.filter(is_read_rightly) {
                Some(kept) => object = kept,
                // Another tool's keys would overrule ours.
                None => object.set(("original".into(), old.json.clone())),
            }
        }
        object.0.retain(|(key, _)| key != "unchecked");
        if !unchecked.is_empty() {
            object.set(("unchecked".into(), Value::from_iter(unchecked.iter().cloned()).to_string()));
        }
        Self { json: object.json(), taught }
    }

    pub fn text(&self) -> Option<String> {
        Object::parse(&self.json)?.get("text")
    }
}
