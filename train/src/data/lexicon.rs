//! The ordinary words of corpora, and whether each is usual in English, in other languages, or in both.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::corpus::Corpus;

/// In how many texts of each side an ordinary word stands in lower case, at least.
const MIN_TEXTS: [usize; 2] = [2, 3];
/// A word that is so many times commoner on one side is only quoted on the other.
const QUOTED_BELOW: f64 = 10.0;

/// How one side's corpora write a word.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// In how many texts it stands in lower case, and with a capital.
    texts: [usize; 2],
    /// The highest share of one corpus's texts that have it in lower case.
    share: f64,
}

/// Each word that is not far more often written with a capital, and whether it is usual in each of these two sides' files.
pub fn ordinary_words(sides: [&Vec<PathBuf>; 2], data: &Path) -> Result<Vec<(String, [bool; 2])>> {
    let mut words = BTreeMap::new();
    for (side, files) in sides.into_iter().enumerate() {
        for path in files {
            let corpus = Corpus::read(&data.join(path))?;
            count(&Vec::from_iter(corpus.examples.iter().map(|example| &example.text[..])), side, &mut words);
        }
    }
    Ok(usual(words))
}

fn count(texts: &[&str], side: usize, words: &mut BTreeMap<String, [Usage; 2]>) {
    let mut counts = BTreeMap::<String, [usize; 2]>::new();
    // Neither a first word nor a text with no capital shows whether a word is a name.
    for text in texts.iter().filter(|text| text.contains(char::is_uppercase)) {
        let all = text.split([' ', '\'', '’']).map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).skip(1);
        for word in BTreeSet::from_iter(all.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic))) {
            counts.entry(word.to_lowercase()).or_default()[usize::from(word.contains(char::is_uppercase))] += 1;
        }
    }
    for (word, [lower, capital]) in counts {
        let Usage { texts: [lowers, capitals], share } = &mut words.entry(word).or_default()[side];
        (*lowers, *capitals, *share) =
            (*lowers + lower, *capitals + capital, share.max(lower as f64 / texts.len() as f64));
    }
}

fn usual(words: BTreeMap<String, [Usage; 2]>) -> Vec<(String, [bool; 2])> {
    let judge = |(word, sides): (String, [Usage; 2])| {
        let is_usual = [0, 1].map(|side| {
            let (Usage { texts: [lower, capital], share }, other) = (sides[side], sides[1 - side]);
            // Another language's word may be a name in English.
            let is_name = 8 * lower <= capital || side == 1 && other.texts[1] > lower + other.texts[0];
            lower >= MIN_TEXTS[side] && !is_name && QUOTED_BELOW * share >= other.share
        });
        is_usual.contains(&true).then_some((word, is_usual))
    };
    words.into_iter().filter_map(judge).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_usual_where_it_is_neither_a_name_nor_a_quotation() {
        let mut words = BTreeMap::new();
        count(&[vec!["I saw Rosa in it"; 98], vec!["I saw de it"; 2]].concat(), 0, &mut words);
        count(&["Zij zit in de rosa"; 3], 1, &mut words);
        let usual = BTreeMap::from_iter(usual(words));
        let sides = ["saw", "in", "de", "rosa"].map(|word| usual.get(word).copied());
        assert_eq!(sides, [Some([true, false]), Some([true, true]), Some([false, true]), None]);
    }
}
