//! Learning of the hints for guesses: which cues the examples heed, and which numbers go with which values.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::line::Line;
use crate::find::users::{cue_before, is_for_users, names_in};
use crate::patterns::hints::{Hints, Partner, joined_number};

/// So many examples must show a partner.
const MIN_PARTNERS: usize = 2;

/// The label of the mark that is exactly these `bytes`.
fn label_at(line: &Line, bytes: Range<usize>) -> Option<u32> {
    line.marks_over(&bytes).first().filter(|mark| mark.bytes() == bytes).map(|mark| mark.label)
}

fn ignored_cues(lines: &[Line], labels: &[String]) -> BTreeSet<String> {
    let is_user = |label: u32| is_for_users(&labels[label as usize]);
    let mut balances = BTreeMap::<String, isize>::new();
    for line in lines.iter().filter(|line| !line.guessed.iter().copied().any(is_user)) {
        for name in names_in(line.text.as_bytes()) {
            let cue = String::from_utf8_lossy(cue_before(line.text.as_bytes(), name.start)).to_ascii_lowercase();
            let is_marked = line.marks_over(&name).iter().any(|mark| is_user(mark.label));
            *balances.entry(cue).or_default() += if is_marked { 1 } else { -1 };
        }
    }
    balances.into_iter().filter(|&(_, balance)| balance < 0).map(|(cue, _)| cue).collect()
}

fn partners(lines: &[Line]) -> Vec<Partner> {
    let mut seen = BTreeMap::<(u32, u8), Vec<Option<u32>>>::new();
    for line in lines {
        let is_given = |label: &u32| !line.guessed.contains(label);
        for mark in line.marks.iter().filter(|mark| is_given(&mark.label)) {
            let end = mark.end as usize;
            let Some((joint, len)) = joined_number(line.text.as_bytes(), end) else { continue };
            let partner = label_at(line, end + 1..end + 1 + len).filter(is_given);
            // An unmarked number may have a label that its line was not marked for.
            if partner.is_some() || line.guessed.is_empty() {
                seen.entry((mark.label, joint)).or_default().push(partner);
            }
        }
    }
    seen.retain(|_, labels| labels.len() >= MIN_PARTNERS && labels.iter().all(|label| *label == labels[0]));
    let partners =
        seen.into_iter().filter_map(|((after, joint), labels)| Some(Partner { after, joint, label: labels[0]? }));
    partners.filter(|partner| partner.label != partner.after).collect()
}

pub(super) fn of(lines: &[Line], labels: &[String]) -> Hints {
    Hints { ignored_cues: ignored_cues(lines, labels), partners: partners(lines) }
}
