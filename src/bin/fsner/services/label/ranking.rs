//! The order of a log's kinds of line. With no table, the commonest is first. Later it is the one whose marking would put the
//! most lines right.

use std::collections::{HashMap, HashSet};

use fsner::Spans;

use super::kinds::Kinds;
use super::precedents::{Doubt, LIKELY, Precedents};
use super::sample::{Held, Sample};
use super::store::Accepted;
use super::view::Tagged;

/// So much of the sample gets a second opinion, and the kinds share it evenly.
const WEIGHED_BYTES: usize = 128 << 10;
/// What it is worth to make a line exact that is guessed right, if it is worth 1 to put one right.
const EXACTNESS: f32 = 0.02;

/// A kind of line that has something to teach.
pub struct Ranked<'a> {
    /// Its lines that are not exact.
    pub open: Vec<&'a Held>,
    /// The line that the table is likeliest to have wrong, and the word in it if that is likely.
    pub doubtful: Option<(&'a Held, Option<&'a str>)>,
    worth: f32,
}

/// A line that has had a second opinion, and stands for `weight` lines of its kind.
struct Weighed<'a> {
    held: &'a Held,
    kind: usize,
    weight: f32,
    doubts: Vec<Doubt>,
}

/// `open` are the lines that are neither exact nor accepted.
pub fn rank<'a>(
    kinds: &Kinds,
    sample: &'a Sample,
    open: &[&Held],
    rows: &[Accepted],
    tagged: &[Tagged<'a>],
    precedents: Option<&Precedents>,
) -> Vec<Ranked<'a>> {
    let open = HashSet::<&str>::from_iter(open.iter().map(|line| &*line.text));
    let accepted = Vec::from_iter(rows.iter().filter_map(|row| Some(kinds.parse(row.example.text())?.0)));
    let members =
        Vec::from_iter(kinds.all().map(|(_, lines)| Vec::from_iter(lines.iter().map(|&at| &sample.lines[at]))));
    let mut ranked = Vec::from_iter(kinds.all().zip(&members).map(|((id, _), lines)| {
        let open = Vec::from_iter(lines.iter().copied().filter(|line| open.contains(&*line.text)));
        // The rest of a kind may never become exact, so it counts for less with each of its lines that is accepted.
        let damping = 4f32.powi(accepted.iter().filter(|kind| *kind == id).count() as i32);
        Ranked { worth: EXACTNESS * open.len() as f32 / damping, open, doubtful: None }
    }));
    let mut answers = HashMap::from_iter(tagged.iter().map(|line| (&*line.held.text, &line.spans)));
    rows.iter().for_each(|row| _ = answers.remove(row.example.text()));
    let weighed = precedents.map(|precedents| weigh(&members, &answers, precedents)).unwrap_or_default();

    let mut wrong = HashMap::<_, f32>::new();
    for Weighed { weight, doubts, .. } in &weighed {
        doubts.iter().for_each(|doubt| *wrong.entry(doubt.cause).or_default() += weight * doubt.probability);
    }
    let mut gains = vec![0.0; ranked.len()];
    for Weighed { held, kind, doubts, .. } in &weighed {
        for Doubt { cause, probability, bytes } in doubts {
            // The cube favours a correction that is surely needed over one that might serve more lines.
            let gain = probability.powi(3) * wrong[cause];
            if gain > gains[*kind] {
                let word = Some(&held.text[bytes.clone()]).filter(|_| *probability > LIKELY);
                (gains[*kind], ranked[*kind].doubtful) = (gain, Some((*held, word)));
            }
        }
    }
    ranked.iter_mut().zip(gains).for_each(|(kind, gain)| kind.worth += gain);
    ranked.retain(|kind| !kind.open.is_empty() || kind.doubtful.is_some());
    ranked.sort_by(|a, b| b.worth.total_cmp(&a.worth));
    ranked
}

/// Evenly spread lines of each kind's `members`. The commonest kinds come first, since a great many would use up the bytes.
fn weigh<'a>(members: &[Vec<&'a Held>], answers: &HashMap<&str, &Spans>, precedents: &Precedents) -> Vec<Weighed<'a>> {
    let answered = |lines: &Vec<&'a Held>| {
        Vec::from_iter(lines.iter().filter_map(|&held| Some((held, *answers.get(&*held.text)?))))
    };
    let mut kinds = Vec::from_iter(members.iter().map(answered).enumerate().filter(|(_, lines)| !lines.is_empty()));
    kinds.sort_by_key(|(_, lines)| std::cmp::Reverse(lines.len()));
    let (share, mut spent, mut weighed) = (WEIGHED_BYTES.div_ceil(kinds.len().clamp(1, 64)), 0, Vec::new());
    for (kind, lines) in kinds {
        let step = lines.iter().map(|(held, _)| held.text.len()).sum::<usize>().div_ceil(share).min(lines.len());
        for &(held, spans) in lines.iter().step_by(step) {
            spent += held.text.len();
            weighed.push(Weighed { held, kind, weight: step as f32, doubts: precedents.doubts(&held.text, spans) });
        }
        if spent > 2 * WEIGHED_BYTES {
            break;
        }
    }
    weighed
}
