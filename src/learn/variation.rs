//! How does a log table learn that values change and words come and go? From varied copies of its examples.

use super::samples::Sample;
use super::settings::k;
use crate::score::Found;
use crate::score::features::mix;
use crate::text::{Gap, Kind, Unit, Units};

/// The units that the copies may add up to. Many examples bring variety of their own.
const MAX_UNITS: usize = 40_000;

/// A fixed sequence of choices, so that the same examples give the same table.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        (mix(mix(self.0, 10), 11) % limit as u64) as usize
    }

    fn chance(&mut self, share: f32) -> bool {
        (self.below(1000) as f32) < share * 1000.0
    }
}

pub(super) fn vary(samples: &[&Sample], labels: usize) -> Vec<Sample> {
    let mut values: Vec<Vec<(&Sample, &Found)>> = vec![Vec::new(); labels];
    for &sample in samples {
        sample.spans.iter().for_each(|span| values[span.label as usize].push((sample, span)));
    }
    let units: usize = samples.iter().map(|sample| sample.units.len()).sum();
    let rounds = (k("rounds", 4.0) as usize).min(MAX_UNITS / units.max(1));
    let mut dice = Dice(0);
    (0..rounds).flat_map(|_| samples).map(|sample| copy(sample, &values, &mut dice)).collect()
}

/// `sample` with some values swapped for others of their label, and some words replaced by ones never seen.
fn copy(sample: &Sample, values: &[Vec<(&Sample, &Found)>], dice: &mut Dice) -> Sample {
    let (text, mut units, mut spans, mut at) = (sample.text(), Units::default(), Vec::new(), 0);
    let outside = k("wout", 0.2);
    for span in &sample.spans {
        (at..span.start as usize).for_each(|unit| push(&mut units, text.unit(unit), outside, dice));
        let others = &values[span.label as usize];
        let (source, value) =
            if dice.chance(k("swap", 0.3)) { others[dice.below(others.len())] } else { (sample, span) };
        let (start, inside) = (units.len(), k("win", 0.5));
        for unit in value.units().map(|unit| source.text().unit(unit)) {
            let gap: Gap = if units.len() == start { text.unit(span.start as usize).gap } else { unit.gap };
            push(&mut units, Unit { gap, ..unit }, inside, dice);
        }
        spans.push(Found { start: start as u32, end: units.len() as u32, ..*span });
        at = span.end as usize;
    }
    (at..text.len()).for_each(|unit| push(&mut units, text.unit(unit), outside, dice));
    Sample { units, spans, silent_on: sample.silent_on.clone(), vectors: Vec::new() }
}

/// Appends `unit`; if it is a word, then by the given chance as a stranger of the same letter case.
fn push(units: &mut Units, unit: Unit<'_>, chance: f32, dice: &mut Dice) {
    if unit.kind != Kind::Word || !dice.chance(chance) {
        return units.push_folded(unit);
    }
    let upper = unit.text[1..].iter().any(u8::is_ascii_uppercase);
    let lower = unit.text.iter().any(|byte| !byte.is_ascii_uppercase());
    // One stranger for each case keeps the table small. No real word has a space in it.
    let stranger = [
        unit.text[0].is_ascii_uppercase().then_some(b'Q').unwrap_or(b'q'),
        b' ',
        if upper { b'Q' } else { b' ' },
        if lower { b'q' } else { b' ' },
        b' ' + dice.below(k("strangers", 16.0) as usize) as u8,
    ];
    units.push_folded(Unit { text: &stranger, ..unit });
}
