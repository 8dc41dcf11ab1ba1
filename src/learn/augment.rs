//! How does a log table learn that values change and words come and go? From varied copies of its examples.

use std::collections::{HashMap, HashSet};

use super::samples::Sample;
use crate::Profile;
use crate::score::Found;
use crate::score::features::{Feature, Features, Sink, mix};
use crate::text::{Folded, Gap, Kind, Unit, Units};

/// The copies of each example.
const COPIES: usize = 6;
/// The chances that a word or a value is replaced by a strange one, that a stranger has another first letter's case,
/// that a value is swapped for another, and that a bare number loses its context and its mark.
const STRANGE: f32 = 0.35;
const RECASED: f32 = 0.15;
const SWAPPED: f32 = 0.3;
const UNMARKED: f32 = 0.3;
/// The chance that an IPv4 address becomes an IPv6 one, which may stand wherever it does.
const IPV6: f32 = 0.2;
/// The units that the copies may add up to. Many examples bring variety of their own, but each still gets one copy, so
/// that what only the copies teach is not lost.
const MAX_UNITS: usize = 12_000;

/// A fixed sequence of choices, so that the same examples give the same table.
struct Dice {
    throws: u64,
    /// The last byte of every strange word; it has no letter case.
    stranger: u8,
}

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.throws += 1;
        (mix(mix(self.throws, 10), 11) % limit as u64) as usize
    }

    fn chance(&mut self, share: f32) -> bool {
        (self.below(1000) as f32) < share * 1000.0
    }
}

/// What the examples mark.
struct Values<'a> {
    of_label: Vec<Vec<(&'a Sample, &'a Found)>>,
    /// For each folded value, whether it is marked with more than one label, as a bare number often is.
    is_ambiguous: HashMap<&'a [u8], (u32, bool)>,
}

/// A value's folded units, without the gap before it.
fn key_of<'a>(sample: &'a Sample, span: &Found) -> &'a [u8] {
    &sample.units.folded(span.units()).key()[1..]
}

#[derive(Default)]
struct Keys(HashSet<u64>);

impl Sink for Keys {
    fn field<const N: usize>(&mut self, features: [Feature; N]) {
        self.0.extend(features.map(|feature| feature.key));
    }

    fn unit<const N: usize>(&mut self, features: [Feature; N]) {
        self.field(features);
    }
}

/// The copies, and those of their features that hold a strange word. No real line has those, so they get no rows.
pub(super) fn vary(samples: &[&Sample], labels: usize) -> (Vec<Sample>, Vec<u64>) {
    let mut values = Values { of_label: vec![Vec::new(); labels], is_ambiguous: HashMap::new() };
    for &sample in samples {
        for span in &sample.spans {
            values.of_label[span.label as usize].push((sample, span));
            let (first, ambiguous) = values.is_ambiguous.entry(key_of(sample, span)).or_insert((span.label, false));
            *ambiguous |= *first != span.label;
        }
    }
    let units: usize = samples.iter().map(|sample| sample.units.len()).sum();
    let rounds = (MAX_UNITS / units.max(1)).clamp(1, COPIES);
    // Made twice with different strangers, the copies share just the features that hold none.
    let [(copies, keys), (_, others)] = b"!?".map(|stranger| {
        let (mut dice, mut features, mut keys) = (Dice { throws: 0, stranger }, Features::default(), Keys::default());
        let copies: Vec<_> = (0..rounds).flat_map(|_| samples).map(|sample| copy(sample, &values, &mut dice)).collect();
        copies.iter().for_each(|copy| features.extract(Profile::Logs, copy.text(), 0..copy.units.len(), &mut keys));
        (copies, keys.0)
    });
    (copies, keys.difference(&others).copied().collect())
}

/// The nearest word on each side of a span.
fn neighbours(text: Folded<'_>, span: &Found) -> impl Iterator<Item = usize> {
    const REACH: usize = 4;
    let is_word = |&unit: &usize| text.unit(unit).kind == Kind::Word;
    let before = (0..span.start as usize).rev().take(REACH).find(is_word);
    before.into_iter().chain((span.end as usize..text.len()).take(REACH).find(is_word))
}

/// `sample` with some values swapped for others of their label, and some words replaced by ones never seen. A value
/// that says nothing by itself keeps the words around it, or else loses its mark with them.
fn copy(sample: &Sample, values: &Values<'_>, dice: &mut Dice) -> Sample {
    let text = sample.text();
    let mut strange: Vec<bool> = (0..text.len()).map(|_| dice.chance(STRANGE)).collect();
    let mut fates = Vec::new();
    for span in &sample.spans {
        let ambiguous = values.is_ambiguous[key_of(sample, span)].1;
        let stands_alone = [span.start, span.end]
            .iter()
            .all(|&at| at as usize == text.len() || text.unit(at as usize).gap != Gap::None);
        let (renamed, unmarked) = (dice.chance(STRANGE), ambiguous && stands_alone && dice.chance(UNMARKED));
        if ambiguous || renamed && span.units().any(|unit| text.unit(unit).kind == Kind::Word) {
            neighbours(text, span).for_each(|unit| strange[unit] = unmarked);
        }
        fates.push((renamed, unmarked));
    }
    let (mut units, mut spans, mut at) = (Units::default(), Vec::new(), 0);
    for (span, (renamed, unmarked)) in sample.spans.iter().zip(fates) {
        (at..span.start as usize).for_each(|unit| push(&mut units, text.unit(unit), strange[unit], dice));
        let others = &values.of_label[span.label as usize];
        let swapped = !unmarked && dice.chance(SWAPPED);
        let (source, value) = if swapped { others[dice.below(others.len())] } else { (sample, span) };
        let start = units.len();
        let own = value.units().map(|unit| source.text().unit(unit));
        let is_ipv4 = own.clone().map(|unit| unit.text).eq(b"0.0.0.0".chunks(1));
        let parts = if is_ipv4 && dice.chance(IPV6) { ipv6(dice) } else { own.collect() };
        for unit in parts {
            let gap = if units.len() == start { text.unit(span.start as usize).gap } else { unit.gap };
            push(&mut units, Unit { gap, ..unit }, renamed, dice);
        }
        if renamed && value.units().len() == 1 && source.text().unit(value.start as usize).kind == Kind::Word {
            lengthen(&mut units, dice);
        }
        if !unmarked || neighbours(text, span).any(|unit| !strange[unit]) || neighbours(text, span).next().is_none() {
            spans.push(Found { start: start as u32, end: units.len() as u32, ..*span });
        }
        at = span.end as usize;
    }
    (at..text.len()).for_each(|unit| push(&mut units, text.unit(unit), strange[unit], dice));
    Sample { units, spans, marks: Vec::new(), silent_on: sample.silent_on.clone(), vectors: Vec::new() }
}

/// Appends `unit`; if it is a word and is to be `strange`, then as a word never seen, mostly of the same letter case.
fn push(units: &mut Units, unit: Unit<'_>, strange: bool, dice: &mut Dice) {
    if unit.kind != Kind::Word || !strange {
        return units.push_folded(unit);
    }
    let capital = unit.text[0].is_ascii_uppercase() != dice.chance(RECASED);
    let upper = unit.text[1..].iter().any(u8::is_ascii_uppercase);
    let lower = unit.text.iter().any(|byte| !byte.is_ascii_uppercase());
    // No real word has a space in it.
    let letter = |shown: bool, letter: u8| if shown { letter } else { b' ' };
    let stranger = [if capital { b'Q' } else { b'q' }, b' ', letter(upper, b'Q'), letter(lower, b'q'), dice.stranger];
    units.push_folded(Unit { text: &stranger, ..unit });
}

/// Where one word is a name, so may be `word42`, `word_word`, `word-word` or `word.word`.
fn lengthen(units: &mut Units, dice: &mut Dice) {
    let part = |kind, text| Unit { kind, gap: Gap::None, text };
    match dice.below(8) {
        0 | 1 => units.push_folded(part(Kind::Number, b"0")),
        joint @ 2..=4 => {
            units.push_folded(part(Kind::Symbol, &b"_-."[joint - 2..][..1]));
            push(units, part(Kind::Word, b"word"), true, dice);
        }
        _ => {}
    }
}

/// An IPv6 address, folded.
fn ipv6(dice: &mut Dice) -> Vec<Unit<'static>> {
    let forms: [&[u8]; 6] = [b"0:0::0", b"0:0:0::0:0", b"0:0:0:0:0:0:0:0", b"0::0:0:0:0", b"::0", b"0::0"];
    let unit = |text| Unit { kind: if text == b"0" { Kind::Number } else { Kind::Symbol }, gap: Gap::None, text };
    forms[dice.below(forms.len())].chunks(1).map(unit).collect()
}
