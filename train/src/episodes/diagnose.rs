//! The diagnostic of Huang et al. 2022, sections 4 to 6: whether a prototype's length follows frequency.
//!
//! Plain prototypes favour the label with the shortest one. If lengths differ, and follow how common a label or its
//! words are, that favour has nothing to do with meaning.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use anyhow::Result;

use super::Episode;
use super::evaluate::{Encoded, mean_and_deviation};

/// A table with a row for each label of `episodes`, then the figures that sum it up.
pub fn prototype_lengths(encoded: &Encoded, episodes: &[Episode]) -> Result<String> {
    let mut lengths: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for episode in episodes {
        let (tags, prototypes) = encoded.words(episode, &episode.support)?.prototypes(1..episode.labels.len() + 1)?;
        for (tag, length) in tags.into_iter().zip(prototypes.sqr()?.sum(1)?.sqrt()?.to_vec1::<f32>()?) {
            lengths.entry(episode.labels[tag - 1]).or_default().push(length.into());
        }
    }
    let examples = &encoded.corpus.examples;
    let mut uses: HashMap<&str, f64> = HashMap::new();
    examples
        .iter()
        .flat_map(|example| example.text.split_whitespace())
        .for_each(|word| *uses.entry(word).or_default() += 1.0);

    let mut table = format!("{:42} mentions  word uses  length  least   most\n", "label");
    let (mut means, mut label_frequencies, mut word_frequencies) = (Vec::new(), Vec::new(), Vec::new());
    for (&label, lengths) in &lengths {
        let marks = examples.iter().flat_map(|example| example.marks.iter().map(move |mark| (mark, &example.text)));
        let mentions: Vec<&str> =
            marks.filter(|(mark, _)| mark.label == label).map(|(mark, text)| &text[mark.bytes.clone()]).collect();
        let words = mentions.iter().flat_map(|mention| mention.split_whitespace());
        let log_uses =
            mean_and_deviation(&words.map(|word| uses.get(word).map_or(0.0, |uses| uses.ln())).collect::<Vec<_>>()).0;
        let (name, mean) = (&encoded.corpus.labels[label], mean_and_deviation(lengths).0);
        let (min, max) = lengths.iter().fold((f64::MAX, 0f64), |(min, max), &x| (min.min(x), max.max(x)));
        writeln!(table, "{name:42} {:8} {:10.1} {mean:7.2} {min:6.2} {max:6.2}", mentions.len(), log_uses.exp())?;
        means.push(mean);
        label_frequencies.push((mentions.len() as f64).ln());
        word_frequencies.push(log_uses);
    }
    let (mean, deviation) = mean_and_deviation(&means);
    writeln!(table, "coefficient of variation of length: {:.3}", deviation / mean)?;
    writeln!(table, "correlation of length with log mentions: {:.2}", correlation(&means, &label_frequencies))?;
    writeln!(table, "correlation of length with log word uses: {:.2}", correlation(&means, &word_frequencies))?;
    Ok(table)
}

/// Pearson's, or 0 if either side is constant.
fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let ((a_mean, a_deviation), (b_mean, b_deviation)) = (mean_and_deviation(a), mean_and_deviation(b));
    let covariance = a.iter().zip(b).map(|(a, b)| (a - a_mean) * (b - b_mean)).sum::<f64>() / a.len() as f64;
    if a_deviation * b_deviation > 1e-12 { covariance / (a_deviation * b_deviation) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn correlation_runs_from_minus_one_to_one() {
        let against = |other: [f64; 3]| (super::correlation(&[1.0, 2.0, 3.0], &other) * 1e6).round() / 1e6;
        assert_eq!([[5.0, 7.0, 9.0], [3.0, 2.0, 1.0], [1.0, 3.0, 2.0], [4.0; 3]].map(against), [1.0, -1.0, 0.5, 0.0]);
    }
}
