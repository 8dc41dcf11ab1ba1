//! The choice of recognisers for a table's labels.

use std::collections::BTreeMap;

use crate::error::fail;
use crate::find::recognisers::{ALL, Context, LabelRecogniser, MISSING};
use crate::{Example, Mark, Profile, Recogniser, Result};

/// Each label gets the recogniser that was `chosen` for it. Otherwise, in prose, it gets the one that finds just what
/// its marks are, or with no marks the one that it is named after. A log's patterns need none.
pub(super) fn choose(
    chosen: &BTreeMap<String, Option<Recogniser>>,
    labels: &[String],
    is_named: impl Fn(&str) -> bool,
    examples: &[&Example],
    profile: Profile,
) -> Result<Vec<LabelRecogniser>> {
    if !cfg!(feature = "recognisers") {
        return if chosen.values().any(Option::is_some) { fail!(Options, "{MISSING}") } else { Ok(Vec::new()) };
    }
    let recogniser_of = |label: &String| {
        let is_marked = examples.iter().any(|example| example.marks().iter().any(|mark| mark.label == *label));
        match chosen.get(label) {
            Some(choice) => *choice,
            None if profile == Profile::Logs => None,
            // A secret is known by the words around it, which a user's label may share by chance.
            None if is_marked => ALL
                .into_iter()
                .find(|&one| one != Recogniser::Secret && !one.reads_context() && agrees(one, label, examples)),
            None => label
                .to_lowercase()
                .replace('-', "")
                .parse()
                .ok()
                .filter(|one: &Recogniser| is_named(label) && !one.reads_context()),
        }
    };
    let found = Vec::from_iter((0..).zip(labels).filter_map(|(index, label)| Some((index, recogniser_of(label)?))));
    let is_shared = |recogniser| found.iter().filter(|(_, other)| *other == recogniser).count() > 1;
    Ok(found
        .iter()
        .map(|&(label, recogniser)| LabelRecogniser { label, recogniser, is_shared: is_shared(recogniser) })
        .collect())
}

/// Whether `recogniser` finds every mark of `label`, and nothing that was left unmarked beside one.
fn agrees(recogniser: Recogniser, label: &str, examples: &[&Example]) -> bool {
    let (mut hits, is_own) = (Vec::new(), |mark: &&Mark| mark.label == label);
    examples.iter().filter(|example| example.marks().iter().any(|mark| is_own(&mark))).all(|example| {
        recogniser.find(example.text(), &Context::default(), &mut hits);
        hits.retain(|hit| hit.is_sure);
        let marks = example.marks();
        marks.iter().filter(is_own).all(|mark| hits.iter().any(|hit| hit.bytes == (mark.start..mark.end)))
            && hits.iter().all(|hit| marks.iter().any(|mark| mark.start < hit.bytes.end && hit.bytes.start < mark.end))
    })
}
