//! Weight sharing between tags. With five examples a label, a tag cannot afford to learn alone.
//!
//! A label's B and I tags share a part of their rows; so do all B tags, all I tags, and labels whose names share a
//! word, such as `from.city` and `to.city`. The sharing is a symmetric linear map, so it serves for gradients too.

use std::collections::BTreeMap;

use super::settings::Settings;

/// Groups of columns, each with the weight of its sum.
pub(crate) struct WeightSharing {
    groups: Vec<(f32, Vec<usize>)>,
    sums: Vec<f32>,
    /// The number of labels, and the weight of the sum of each one's B and I.
    labels: usize,
    pair: f32,
    /// The weight of the "other" column.
    other: f32,
}

impl WeightSharing {
    /// With examples that are `has_unannotated` on a label, "other" keeps a score of 0: raising it there would teach
    /// against that label.
    pub fn new(labels: &[String], settings: &Settings, has_unannotated: bool) -> Self {
        let count = labels.len();
        let both = |label: usize| [1 + label, 1 + count + label];
        let mut groups: Vec<(f32, Vec<usize>)> =
            [1, 1 + count].map(|first| (settings.share_position, (first..first + count).collect())).into();
        let mut by_word = BTreeMap::<String, Vec<usize>>::new();
        for (label, name) in labels.iter().enumerate() {
            for word in name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
                let columns = by_word.entry(word.to_lowercase()).or_default();
                if !columns.contains(&(1 + label)) {
                    columns.extend(both(label));
                }
            }
        }
        groups.extend(
            by_word.into_values().filter(|columns| columns.len() > 2).map(|columns| (settings.share_name, columns)),
        );
        // This makes a group's shared part vary `share` times as much as a tag's own, whatever the group's size.
        let weight = |share: f32, size: usize| ((1.0 + share * size as f32).sqrt() - 1.0) / size as f32;
        groups.retain(|(share, _)| *share > 0.0);
        groups.iter_mut().for_each(|(share, columns)| *share = weight(*share, columns.len()));
        let (sums, pair) = (vec![0.0; groups.len()], weight(settings.share_label, 2));
        Self { sums, groups, labels: count, pair, other: f32::from(!has_unannotated) }
    }

    #[inline(always)]
    pub fn apply(&mut self, row: &mut [f32]) {
        row[0] *= self.other;
        for ((weight, columns), sum) in self.groups.iter().zip(&mut self.sums) {
            *sum = weight * columns.iter().map(|&column| row[column]).sum::<f32>();
        }
        let (begins, insides) = row[1..=2 * self.labels].split_at_mut(self.labels);
        for (begin, inside) in begins.iter_mut().zip(insides) {
            let sum = self.pair * (*begin + *inside);
            (*begin, *inside) = (*begin + sum, *inside + sum);
        }
        for ((_, columns), sum) in self.groups.iter().zip(&self.sums) {
            columns.iter().for_each(|&column| row[column] += sum);
        }
    }
}
