//! Greedy choice of the lines that show the most frequent features which no example or chosen line has shown.
//!
//! A feature is a normalised token, or two in a row. Its weight grows with the logarithm of the lines that have it, so
//! that a message's fixed words outweigh a name seen once, and a rare message still gets its turn. Choosing is greedy.

use std::collections::{BinaryHeap, HashMap};

use super::pool::Group;

/// The weight of a feature that one line has.
const LONE_WEIGHT: f32 = 0.1;

/// How much of its weight a feature keeps, in a line that the table is wholly unsure of, once an example has shown it.
const UNCERTAIN_SHARE: f32 = 0.2;

pub struct Chooser<'a> {
    groups: &'a [Group],
    features: HashMap<u64, Feature>,
}

#[derive(Default)]
struct Feature {
    weight: f32,
    in_example: bool,
    in_chosen: bool,
}

fn features_of(tokens: &[u64]) -> Vec<u64> {
    let pairs = tokens.windows(2).map(|pair| pair[0].rotate_left(21).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ pair[1]);
    let mut features: Vec<u64> = tokens.iter().copied().chain(pairs).collect();
    features.sort_unstable();
    features.dedup();
    features
}

impl<'a> Chooser<'a> {
    pub fn new(groups: &'a [Group]) -> Self {
        let mut features: HashMap<u64, Feature> = HashMap::new();
        for group in groups {
            for feature in features_of(&group.tokens) {
                features.entry(feature).or_default().weight += group.lines as f32;
            }
        }
        features.values_mut().for_each(|feature| feature.weight = LONE_WEIGHT + feature.weight.ln());
        Self { groups, features }
    }

    /// Takes note of an example.
    pub fn cover(&mut self, tokens: &[u64]) {
        self.update(tokens, |feature| feature.in_example = true);
    }

    fn update(&mut self, tokens: &[u64], change: impl Fn(&mut Feature)) {
        for feature in features_of(tokens) {
            self.features.entry(feature).and_modify(&change);
        }
    }

    /// What marking a group's line would teach, for the effort. It never grows as more lines are chosen.
    fn worth(&self, group: usize, uncertainty: f32) -> f32 {
        let features = features_of(&self.groups[group].tokens);
        let weights = features.iter().map(|feature| match self.features[feature] {
            Feature { in_chosen: true, .. } => 0.0,
            Feature { in_example: true, weight, .. } => weight * UNCERTAIN_SHARE * uncertainty,
            Feature { weight, .. } => weight * (1.0 + uncertainty),
        });
        weights.fold(0.0, |sum, weight| sum + weight) / (features.len() as f32).sqrt()
    }

    /// The groups to ask a table about: those that would be chosen without it, then the most frequent.
    pub fn shortlist(&mut self, max: usize) -> Vec<usize> {
        let mut all: Vec<(usize, f32)> = (0..self.groups.len()).map(|group| (group, 0.0)).collect();
        let mut list = self.choose(&all, max.div_ceil(2));
        self.features.values_mut().for_each(|feature| feature.in_chosen = false);
        all.retain(|(group, _)| !list.contains(group));
        all.sort_by_key(|&(group, _)| std::cmp::Reverse(self.groups[group].lines));
        list.extend(all.iter().map(|&(group, _)| group).take(max / 2));
        list
    }

    /// Chooses among groups, each with the table's uncertainty about it, and returns positions in `candidates`, best first.
    pub fn choose(&mut self, candidates: &[(usize, f32)], max: usize) -> Vec<usize> {
        // The bits of a float that is not negative are ordered as it is.
        let rank = |chooser: &Self, at: usize| {
            let (group, uncertainty) = candidates[at];
            (chooser.worth(group, uncertainty).to_bits(), std::cmp::Reverse(at))
        };
        let mut queue: BinaryHeap<_> = (0..candidates.len()).map(|at| rank(self, at)).collect();
        let mut chosen = Vec::new();
        // Worth only falls, so one whose worth has held since it was queued is the best.
        while chosen.len() < max
            && let Some(queued @ (1.., std::cmp::Reverse(at))) = queue.pop()
        {
            let now = rank(self, at);
            if now == queued {
                self.update(&self.groups[candidates[at].0].tokens, |feature| feature.in_chosen = true);
                chosen.push(at);
            } else {
                queue.push(now);
            }
        }
        chosen
    }
}
