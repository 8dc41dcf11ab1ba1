//! Induction of fragments: a few fields around a mark, such as `from %{IP:ip} port`, that hold wherever they match.

use std::collections::HashSet;

use super::align::align;
use super::line::{Class, Line};
use super::slots::{Labels, type_columns};
use crate::patterns::{Kind, Parser, Part, Pattern, Patterns, Slot};

/// The most blank-separated fields of a fragment, the most fragments of a table, and the most lines that they are made
/// from and tried on.
const MAX_FIELDS: usize = 3;
const MAX_FRAGMENTS: usize = 2000;
const MAX_LINES: usize = 400;

/// Whether a fragment has enough around its values that a match is no accident.
fn is_telling(parts: &[Part]) -> bool {
    // An address is no accident anywhere.
    if matches!(parts, [Part::Slot(slot)] if slot.kinds == [Kind::Address]) {
        return true;
    }
    let (mut letters, mut punctuation, mut typed, mut named) = (0, 0, 0, 0);
    for part in parts {
        match part {
            Part::Literal(text) => {
                letters += text.bytes().filter(u8::is_ascii_alphabetic).count();
                punctuation += text.bytes().filter(u8::is_ascii_punctuation).count();
            }
            Part::Slot(slot) if slot.kinds == [Kind::Text] && slot.stops.is_empty() => return false,
            Part::Slot(slot) if slot.kind() == Kind::Number => typed += usize::from(slot.label.is_some()),
            Part::Slot(slot) if slot.kind().is_typed() => typed += 2,
            Part::Slot(slot) => named += usize::from(slot.label.is_some()),
        }
    }
    letters >= 2 && (named == 0 || letters >= 4) || typed >= 2 && typed + punctuation >= 3 + named || punctuation >= 4
}

/// The fragment with a wildcard for a name that qualifies its address, such as the interface of `to outside:10.0.0.1`.
fn with_any_qualifier(parts: &[Part]) -> Option<Vec<Part>> {
    let [Part::Literal(lead), rest @ ..] = parts else { return None };
    let is_address = matches!(rest.first(), Some(Part::Slot(slot)) if slot.kinds == [Kind::Address]);
    let (words, name) = lead.strip_suffix([':', '/'])?.rsplit_once(' ').filter(|_| is_address)?;
    let joint = &lead[lead.len() - 1..];
    let any = Slot { stops: joint.into(), ..Slot::wildcard(Kind::Name) };
    let lead = [Part::Literal(format!("{words} ")), Part::Slot(any), Part::Literal(joint.into())];
    Kind::Name.holds(name.as_bytes()).then(|| [&lead, rest].concat())
}

/// The fragments of one line: each run of fields that holds a mark and no guess, also without the punctuation at its end.
fn candidates(line: &Line, labels: &Labels) -> Vec<Vec<Part>> {
    let whole = line.whole();
    let blanks = (0..whole.len()).filter(|&at| whole.key(at).0 == Class::Punctuation(b' '));
    let ends: Vec<usize> = blanks.chain([whole.len()]).collect();
    let mut found = Vec::new();
    for first in 0..ends.len() {
        let start = if first == 0 { 0 } else { ends[first - 1] + 1 };
        for &end in ends[first..].iter().take(MAX_FIELDS) {
            let is_stop = |&at: &usize| matches!(whole.key(at).0, Class::Punctuation(b':' | b',' | b';' | b'.'));
            for end in [end, end - (start..end).rev().take_while(is_stop).count()] {
                let piece = whole.part(start..end);
                let is_given =
                    piece.labels().next().is_some() && piece.labels().all(|one| !line.guessed.contains(&one));
                let columns = (is_given && piece.len() <= 64).then(|| align(&[piece], false)).flatten();
                found.extend(
                    columns
                        .map(|columns| type_columns(&columns, labels, false).parts)
                        .filter(|parts| is_telling(parts)),
                );
            }
        }
    }
    let wider = Vec::from_iter(found.iter().filter_map(|parts| with_any_qualifier(parts)));
    [found, wider].concat()
}

/// Fragments of `lines` that are right more than twice as often as they are wrong there.
pub(super) fn induce(lines: &[&Line], labels: &Labels) -> Vec<Pattern> {
    let mut forms = HashSet::new();
    let lines = Vec::from_iter(
        lines.iter().filter(|line| forms.insert(line.whole().keys().collect::<Vec<_>>())).take(MAX_LINES),
    );
    let (mut known, mut fragments) = (HashSet::new(), Vec::new());
    for line in &lines {
        for mut parts in candidates(line, labels) {
            // With so little around it, a `-` or nothing is no sign of a value.
            parts.iter_mut().for_each(|part| {
                if let Part::Slot(slot) = part {
                    slot.nones.clear()
                }
            });
            if fragments.len() < MAX_FRAGMENTS && known.insert(parts.clone()) {
                fragments.push(Pattern { parts, ..Pattern::default() });
            }
        }
    }
    let parser = Parser::new(Patterns { fragments, labels: labels.shapes.clone(), ..Patterns::default() });
    let mut tallies = vec![(Vec::new(), 0); parser.patterns.fragments.len()];
    for line in lines {
        parser.each_fragment(line.text.as_bytes(), &mut |fragment, spans| {
            let is_marked = |span: &crate::text::RawSpan| {
                let marks = line.marks_over(&(span.start as usize..span.end as usize));
                line.guessed.contains(&span.label) || matches!(marks, [mark] if (mark.start, mark.end, mark.label) == (span.start, span.end, span.label))
            };
            if spans.iter().all(is_marked) { tallies[fragment].0.push(line.example) } else { tallies[fragment].1 += 1 }
        });
    }
    let kept = parser.patterns.fragments.into_iter().zip(tallies).filter(|(_, (right, wrong))| right.len() > 2 * wrong);
    kept.map(|(fragment, (mut examples, _))| {
        examples.dedup();
        Pattern { examples, ..fragment }
    })
    .collect()
}
