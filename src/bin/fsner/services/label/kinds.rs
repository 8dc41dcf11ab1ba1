//! The kinds of line that `discover` finds in a log. They outline a line's values, order the offers, and let one accepted
//! line serve its whole kind.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use fsner::discover::Discoverer;
use fsner::{Engine, Example, Mark, Options};

use super::likeness::Cut;
use super::sample::Sample;
use super::view::marks_of;
use super::words::{self, Form, Word};

/// So many lines of a kind are looked at, and so many are marked like an accepted one.
const CANDIDATES: usize = 200;
const LOOKALIKES: usize = 3;

pub struct Kinds {
    engine: Engine,
    /// The sample's lines, by their pattern.
    members: BTreeMap<String, Vec<usize>>,
}

impl Kinds {
    pub fn of(sample: &Sample) -> Result<Self> {
        let mut discoverer = Discoverer::new();
        sample.lines.iter().for_each(|line| discoverer.add(&line.text));
        let (engine, mut members) =
            (Engine::new(discoverer.finish().table()?, &Options::new())?, BTreeMap::<_, Vec<_>>::new());
        for (at, line) in sample.lines.iter().enumerate() {
            engine
                .tag(&line.text)?
                .pattern()
                .into_iter()
                .for_each(|id| members.entry(id.to_owned()).or_default().push(at));
        }
        Ok(Self { engine, members })
    }

    /// Each kind's id, and its lines' places in the sample.
    pub fn all(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.members.iter().map(|(id, lines)| (&id[..], &lines[..]))
    }

    /// A line's kind, and its values under the names that `discover` gives them.
    pub fn parse(&self, text: &str) -> Option<(String, Vec<Mark>)> {
        let spans = self.engine.tag(text).ok()?;
        Some((spans.pattern()?.into(), marks_of(&spans)))
    }

    /// The values that the page outlines. An address and its port are two.
    pub fn outlines(&self, text: &str) -> Vec<Mark> {
        let parts = |value: Mark| match &words::of(&text[value.start..value.end])[..] {
            [address, port] if address.form == Form::Address && port.form == Form::Number => {
                let part = |Word { bytes, .. }: &Word, label| Mark {
                    start: value.start + bytes.start,
                    end: value.start + bytes.end,
                    label,
                };
                vec![part(address, value.label.clone()), part(port, format!("{}_port", value.label))]
            }
            _ => vec![value],
        };
        self.parse(text).into_iter().flat_map(|(_, values)| values).flat_map(parts).collect()
    }

    /// A few other lines of the example's kind, marked as it is, which between them vary what they can. They show the
    /// learner what is a value. `taken` has the texts that are examples already, and gets these.
    pub fn lookalikes<'a>(&self, example: &Example, sample: &'a Sample, taken: &mut HashSet<&'a str>) -> Vec<Example> {
        let Some((kind, values)) = self.parse(example.text()) else { return Vec::new() };
        let (own, members) = (Cut::new(example.text(), values), self.members.get(&kind).map_or(&[][..], Vec::as_slice));
        let texts =
            members.iter().step_by(members.len().div_ceil(CANDIDATES).max(1)).map(|&at| &*sample.lines[at].text);
        let candidate = |text: &'a str| {
            let other = Cut::new(text, self.parse(text)?.1);
            Some((text, own.differences(&other)?, own.mark_alike(example.marks(), &other)?))
        };
        let mut candidates = Vec::from_iter(texts.filter(|text| !taken.contains(text)).filter_map(candidate));
        let mut chosen = Vec::new();
        while chosen.len() < LOOKALIKES {
            let best = candidates.iter().min_by_key(|(_, news, _)| std::cmp::Reverse(news.len()));
            let Some((text, varied, marked)) = best.filter(|(_, news, _)| !news.is_empty()).cloned() else { break };
            candidates.iter_mut().for_each(|(_, news, _)| news.retain(|piece| !varied.contains(piece)));
            taken.insert(text);
            chosen.push(marked);
        }
        chosen
    }
}
