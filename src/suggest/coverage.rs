//! Choosing the lines that would make the most others exact: those whose wording most inexact lines share.

use std::collections::{HashMap, HashSet};

use super::pool::Group;

/// So many of the commonest inexact groups are counted, and so many of those may be chosen.
const COUNTED: usize = 20_000;
const CANDIDATES: usize = 400;

/// The normalised tokens that most `examples` have.
pub fn shared_by_most(examples: &[Vec<u64>]) -> HashSet<u64> {
    let mut counts = HashMap::<u64, usize>::new();
    examples.iter().flat_map(HashSet::<&u64>::from_iter).for_each(|&token| *counts.entry(token).or_default() += 1);
    counts.into_iter().filter(|&(_, count)| 4 * count > 3 * examples.len()).map(|(token, _)| token).collect()
}

/// Chooses at most `max` of the `inexact` groups, best first, each with the lines that are like it. `header` holds the
/// normalised tokens that most examples have, which say nothing of a line's message.
pub fn choose(groups: &[Group], mut inexact: Vec<usize>, header: &HashSet<u64>, max: usize) -> Vec<(usize, u64)> {
    inexact.sort_by_key(|&at| std::cmp::Reverse(groups[at].lines));
    inexact.truncate(COUNTED);
    let wording = |&at: &usize| {
        let mut tokens: Vec<u64> =
            groups[at].tokens.iter().copied().filter(|token| !header.contains(token)).take(64).collect();
        tokens.sort_unstable();
        tokens.dedup();
        tokens
    };
    let wordings: Vec<Vec<u64>> = inexact.iter().map(wording).collect();
    // Lines of one format string differ in their names and paths, and share the rest.
    let is_alike = |a: &Vec<u64>, b: &Vec<u64>| {
        let shared = a.iter().filter(|token| b.binary_search(token).is_ok()).count();
        3 * shared >= 2 * a.len().max(b.len())
    };
    // Half of the candidates are the commonest groups. A message whose every line differs is among the others.
    let spread = (CANDIDATES / 2..inexact.len()).step_by((2 * inexact.len()).div_ceil(CANDIDATES).max(1));
    let mut candidates: Vec<(usize, Vec<usize>)> = ((0..inexact.len().min(CANDIDATES / 2)).chain(spread))
        .map(|own| (own, (0..inexact.len()).filter(|&other| is_alike(&wordings[own], &wordings[other])).collect()))
        .collect();
    let (mut chosen, mut covered) = (Vec::new(), vec![false; inexact.len()]);
    while chosen.len() < max {
        candidates.retain(|&(own, _)| !covered[own]);
        let gain = |alike: &[usize]| {
            alike.iter().filter(|&&at| !covered[at]).map(|&at| groups[inexact[at]].lines).sum::<u64>()
        };
        let Some((own, alike)) = candidates.iter().rev().max_by_key(|(_, alike)| gain(alike)) else { break };
        chosen.push((inexact[*own], gain(alike)));
        alike.iter().for_each(|&at| covered[at] = true);
    }
    chosen
}
