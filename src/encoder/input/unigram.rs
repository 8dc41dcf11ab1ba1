//! A Unigram tokenizer (Kudo 2018) that is used where it lies, so that opening it takes no time and no memory.
//!
//! Its file holds the number of pieces as a `u32`, each piece's log probability as an `f32`, both little-endian, and then
//! a finite state transducer from each piece to its place among those.

use std::borrow::Cow;

use fst::raw::{Fst, Output};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::tokenizer::Placed;
use crate::{Error, ErrorKind, Result};

/// Begins each word, as in SentencePiece.
const WORD_START: char = '▁';
/// Far below any piece's, so that a character is unknown only if no piece holds it.
const UNKNOWN_SCORE: f32 = -100.0;

/// The bytes of a `unigram.bin`, checked.
pub struct Unigram {
    bytes: Cow<'static, [u8]>,
    pieces: usize,
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Encoder, format!("{}: {cause}", Unigram::FILE))
}

/// A normalised word, and for each of its bytes the range of the text that it came from.
#[derive(Default)]
struct Word {
    text: String,
    origins: Vec<(usize, usize)>,
}

impl Word {
    fn push(&mut self, c: char, origin: (usize, usize)) {
        if self.text.is_empty() {
            self.text.push(WORD_START);
        }
        self.text.push(c);
        self.origins.resize(self.text.len(), origin);
    }
}

impl Unigram {
    /// Its name in an encoder's folder.
    pub const FILE: &str = "unigram.bin";
    /// The first ids: the tokens that open and close a window, and the unknown one. The pieces follow.
    pub const CONTROLS: [&str; 3] = ["<s>", "</s>", "<unk>"];
    pub(super) const UNKNOWN: u32 = 2;

    /// The file for `pieces`, which are sorted and have their log probabilities.
    pub fn write<'a>(pieces: impl ExactSizeIterator<Item = (&'a str, f32)>) -> Result<Vec<u8>> {
        let (mut bytes, mut places) = ((pieces.len() as u32).to_le_bytes().to_vec(), fst::MapBuilder::memory());
        for ((piece, score), place) in pieces.zip(0..) {
            bytes.extend(score.to_le_bytes());
            places.insert(piece, place).map_err(broken)?;
        }
        bytes.extend(places.into_inner().map_err(broken)?);
        Ok(bytes)
    }

    pub(super) fn open(bytes: Cow<'static, [u8]>) -> Result<Self> {
        let pieces = bytes.first_chunk().map(|count| u32::from_le_bytes(*count) as usize);
        let pieces = pieces.filter(|&pieces| pieces < bytes.len() / 4).ok_or_else(|| broken("it is cut short"))?;
        let unigram = Self { bytes, pieces };
        let places = unigram.places()?;
        // One that is compiled in is sound, and checking it would bring all its pages into memory.
        if matches!(unigram.bytes, Cow::Owned(_)) {
            places.verify().map_err(broken)?;
        }
        if places.len() != pieces {
            return Err(broken(format!("it has {} pieces and {pieces} scores", places.len())));
        }
        Ok(unigram)
    }

    /// One more than the highest id.
    pub(super) fn vocabulary(&self) -> usize {
        Self::CONTROLS.len() + self.pieces
    }

    fn places(&self) -> Result<Fst<&[u8]>> {
        Fst::new(&self.bytes[4 + 4 * self.pieces..]).map_err(broken)
    }

    /// The subwords of `text` in NFKC, less its control and format characters.
    pub(super) fn tokenise(&self, text: &str) -> Result<Vec<Placed>> {
        let (places, mut word, mut subwords) = (self.places()?, Word::default(), Vec::new());
        let mut start = 0;
        // A character is normalised with its accents, so that the result has a place in the text.
        let bases = text.char_indices().skip(1).filter(|&(_, c)| !is_combining_mark(c));
        for end in bases.map(|(at, _)| at).chain([text.len()]) {
            for c in text[start..end].nfkc() {
                if c.is_whitespace() {
                    self.segment(&places, &std::mem::take(&mut word), &mut subwords);
                } else if !matches!(c.general_category(), GeneralCategory::Control | GeneralCategory::Format) {
                    word.push(c, (start, end));
                }
            }
            start = end;
        }
        self.segment(&places, &word, &mut subwords);
        Ok(subwords)
    }

    /// Appends the likeliest sequence of pieces that spells `word`, found by Viterbi's algorithm.
    fn segment(&self, places: &Fst<&[u8]>, word: &Word, out: &mut Vec<Placed>) {
        let (scores, bytes) = (self.bytes[4..][..4 * self.pieces].as_chunks().0, word.text.as_bytes());
        // For each end, the best path's score, and the start and the id of its last piece.
        let mut best = vec![None::<(f32, usize, u32)>; bytes.len() + 1];
        for (start, c) in word.text.char_indices() {
            let so_far = best[start].map_or(0.0, |(score, ..)| score);
            let mut offer = |end: usize, score: f32, id: u32| {
                if best[end].is_none_or(|(rival, ..)| so_far + score > rival) {
                    best[end] = Some((so_far + score, start, id));
                }
            };
            offer(start + c.len_utf8(), UNKNOWN_SCORE, Self::UNKNOWN);
            let (mut node, mut output) = (places.root(), Output::zero());
            for (&byte, end) in bytes[start..].iter().zip(start + 1..) {
                let Some(step) = node.find_input(byte).map(|at| node.transition(at)) else { break };
                (node, output) = (places.node(step.addr), output.cat(step.out));
                let place = node.is_final().then(|| output.cat(node.final_output()).value() as usize);
                if let Some((place, score)) = place.and_then(|place| Some((place, scores.get(place)?))) {
                    offer(end, f32::from_le_bytes(*score), (Self::CONTROLS.len() + place) as u32);
                }
            }
        }
        let (first, mut end) = (out.len(), bytes.len());
        while let Some((_, start, id)) = best[end] {
            out.push((id, (word.origins[start].0, word.origins[end - 1].1)));
            end = start;
        }
        out[first..].reverse();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use tokenizers::Model;

    use super::*;

    fn of(pieces: &BTreeMap<String, f32>) -> Vec<u8> {
        Unigram::write(pieces.iter().map(|(piece, score)| (&piece[..], *score))).unwrap()
    }

    fn small() -> BTreeMap<String, f32> {
        ["▁", "▁Zo", "ë", "f", "i", "fi", "東", "京", "東京"].map(|piece| (piece.to_owned(), -2.0)).into()
    }

    #[test]
    fn it_segments_as_the_tokenizers_crate_does() {
        let (mut rng, letters) = (fastrand::Rng::with_seed(1), ['a', 'b', 'é', 'я', '東']);
        let mut word = |longest| String::from_iter((0..rng.usize(1..=longest)).map(|_| letters[rng.usize(..5)]));
        let mut pieces = Vec::from_iter((0..80).map(|at| ["", "▁"][at % 2].to_owned() + &word(4)));
        pieces.extend(letters.iter().chain(&[WORD_START]).map(char::to_string));
        // Each sum of these is exact in either width, and hardly two are equal.
        let mut scores = fastrand::Rng::with_seed(2);
        let pieces = BTreeMap::from_iter(pieces.into_iter().map(|piece| (piece, -f32::from(scores.u16(1..)) / 4096.0)));
        let controls = Unigram::CONTROLS.map(|control| (control.to_owned(), 0.0));
        let all = controls.into_iter().chain(pieces.iter().map(|(piece, score)| (piece.clone(), f64::from(*score))));
        let theirs = tokenizers::models::unigram::Unigram::from(all.collect(), Some(2), false).unwrap();
        let ours = Unigram::open(of(&pieces).into()).unwrap();
        for text in (0..500).map(|_| word(12)) {
            let expected = theirs.tokenize(&format!("▁{text}")).unwrap();
            let found = ours.tokenise(&text).unwrap();
            let sum = |ids: Vec<u32>| ids.iter().map(|&id| pieces[&theirs.id_to_token(id).unwrap()]).sum::<f32>();
            let spelt = String::from_iter(found.iter().map(|&(id, _)| theirs.id_to_token(id).unwrap()));
            assert_eq!(spelt, format!("▁{text}"));
            assert_eq!(sum(found.iter().map(|one| one.0).collect()), sum(expected.iter().map(|one| one.id).collect()));
        }
    }

    #[test]
    fn a_subword_keeps_its_place_in_the_text_through_normalisation() {
        let (pieces, text) = (small(), " Ｚoe\u{308} ﬁ\u{200B}東京☃ ");
        let names = Vec::from_iter(Unigram::CONTROLS.into_iter().chain(pieces.keys().map(String::as_str)));
        let found = Unigram::open(of(&pieces).into()).unwrap().tokenise(text).unwrap();
        let found = Vec::from_iter(found.iter().map(|&(id, (start, end))| (names[id as usize], &text[start..end])));
        assert_eq!(
            found,
            [("▁Zo", "Ｚo"), ("ë", "e\u{308}"), ("▁", "ﬁ"), ("fi", "ﬁ"), ("東京", "東京"), ("<unk>", "☃")]
        );
    }

    #[test]
    fn a_file_that_is_cut_short_or_damaged_is_refused() {
        let (bytes, scores) = (of(&small()), 4..4 + 4 * small().len());
        for at in 0..bytes.len() {
            assert!(Unigram::open(bytes[..at].to_vec().into()).is_err(), "cut at {at}");
            let mut damaged = bytes.clone();
            damaged[at] ^= 0x10;
            assert_eq!(Unigram::open(damaged.into()).is_ok(), scores.contains(&at), "changed at {at}");
        }
    }
}
