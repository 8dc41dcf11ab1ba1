//! The pruning of a Unigram vocabulary to what a recipe's languages need.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use candle_core::Device;
use fsner::internal::train::{Subwords, TokenizerFile, Unigram};
use serde::Deserialize;

use crate::data::corpus::{is_ideograph, read_text};
use crate::data::{self, Part};
use crate::model::Encoder;
use crate::recipe::Recipe;

/// How much the tokenizer's own probabilities count beside the corpora's. It puts a common piece that they lack on a
/// level with one that they have once.
const PRIOR_WEIGHT: f64 = 0.04;
/// A character that so many different words hold belongs to the corpora's languages.
const MIN_WORDS_OF_A_CHARACTER: usize = 100;

/// What is needed of a `tokenizer.json`.
#[derive(Deserialize)]
struct Json {
    model: JsonModel,
    added_tokens: Vec<JsonToken>,
}

#[derive(Deserialize)]
struct JsonModel {
    vocab: Vec<(String, f32)>,
}

#[derive(Deserialize)]
struct JsonToken {
    content: String,
}

/// Each piece's log probability, and its id in the base.
type Pieces<'a> = BTreeMap<&'a str, (f32, u32)>;

/// Writes the model in `base` to `output` with `size` pieces, and with product-quantised word embeddings.
pub fn run(recipe: &Recipe, base: &Path, data: &Path, size: usize, output: &Path) -> Result<()> {
    let json: Json = serde_json::from_str(&read_text(&base.join("tokenizer.json"))?)
        .context("only a Unigram tokenizer, such as XLM-R's, can be shrunk")?;
    let mut pieces = Pieces::from_iter(json.model.vocab.iter().zip(0..).map(|((piece, p), id)| (&piece[..], (*p, id))));
    let control = |name| pieces.get(name).map(|&(_, id)| id).with_context(|| format!("the tokenizer has no {name}"));
    let mut ids = Unigram::CONTROLS.into_iter().map(control).collect::<Result<Vec<_>>>()?;
    json.added_tokens.iter().for_each(|token| _ = pieces.remove(&token.content[..]));

    let kept = most_useful(&pieces, &word_shares(&data::load(recipe, data)?), size)?;
    ids.extend(kept.values().map(|&(_, id)| id));
    let mut encoder = Encoder::open(base, &Device::Cpu)?;
    encoder.shrink(file_of(&kept)?, &ids)?;
    std::fs::create_dir_all(output).with_context(|| format!("can't create {}", output.display()))?;
    ensure!(!output.join("tokenizer.json").exists(), "{} holds an encoder already", output.display());
    encoder.export(output, Vec::new())
}

fn file_of(pieces: &Pieces) -> Result<TokenizerFile> {
    Ok(TokenizerFile::Unigram(Unigram::write(pieces.iter().map(|(piece, (score, _))| (*piece, *score)))?.into()))
}

/// Each word's share of what a run draws. Held-out texts count too, since their languages are to be read.
fn word_shares(parts: &[Part]) -> BTreeMap<String, f64> {
    let (mut shares, all) = (HashMap::<&str, f64>::new(), parts.iter().map(|part| part.source.weight).sum::<f64>());
    for part in parts {
        let examples = || part.corpus.examples.iter().chain(&part.held_out.examples);
        let share = part.source.weight / all / examples().map(|example| example.words()).sum::<usize>() as f64;
        for word in examples().flat_map(|example| example.text.split_whitespace()) {
            *shares.entry(word).or_default() += share;
        }
    }
    shares.into_iter().map(|(word, share)| (word.to_owned(), share)).collect()
}

/// Every single character, and then the pieces that are likeliest in the words' languages.
fn most_useful<'a>(pieces: &Pieces<'a>, words: &BTreeMap<String, f64>, size: usize) -> Result<Pieces<'a>> {
    let (subwords, controls) = (Subwords::new(&file_of(pieces)?)?, Unigram::CONTROLS.len());
    let (mut shares, mut holders) = (vec![0.0; controls + pieces.len()], HashMap::<char, usize>::new());
    for (word, share) in words {
        subwords.pieces(word)?.ids.iter().for_each(|&id| shares[id as usize] += share);
        word.chars().for_each(|c| *holders.entry(c).or_default() += 1);
    }
    let is_used = |c| c == '▁' || is_ideograph(c) || holders.get(&c).is_some_and(|&n| n >= MIN_WORDS_OF_A_CHARACTER);
    let worth = |piece: &str, score: f32, share: f64| match piece.chars().count() {
        1 => f64::INFINITY,
        _ if piece.chars().all(is_used) => share + PRIOR_WEIGHT * f64::from(score).exp(),
        _ => share,
    };
    let all = pieces.iter().zip(&shares[controls..]);
    let mut ranked = Vec::from_iter(all.map(|((&piece, &own), &share)| (worth(piece, own.0, share), piece, own)));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let characters = ranked.partition_point(|(worth, ..)| worth.is_infinite());
    ensure!(size >= characters, "--pieces is {size}, and the single characters alone are {characters}");
    let lost: f64 = ranked.iter().skip(size).map(|&(worth, ..)| worth).sum();
    eprintln!("the pieces that go are {:.2}% of the text", 100.0 * lost / shares[controls..].iter().sum::<f64>());
    Ok(ranked.into_iter().take(size).map(|(_, piece, own)| (piece, own)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_stays_and_then_what_the_words_use_or_their_script_makes_likely() {
        let scores = [("▁", -3.0), ("a", -4.0), ("b", -4.0), ("ש", -9.0), ("▁ab", -6.0), ("bb", -30.0), ("ba", -5.0)];
        let pieces = Pieces::from_iter(scores.into_iter().chain([("שש", -1.0)]).map(|(piece, p)| (piece, (p, 0))));
        let words = BTreeMap::from_iter((0..100).map(|number| (format!("ab{number}"), 0.01)));
        let kept = |size| most_useful(&pieces, &words, size).map(|kept| Vec::from_iter(kept.into_keys()));
        assert_eq!(kept(5).unwrap(), ["a", "b", "ש", "▁", "▁ab"]);
        assert_eq!(kept(6).unwrap(), ["a", "b", "ba", "ש", "▁", "▁ab"]);
        assert!(kept(3).unwrap_err().to_string().contains("characters alone are 4"));
    }
}
