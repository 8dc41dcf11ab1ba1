//! BERT's tokenizer, with a compact vocabulary that is quick to open. Printable ASCII needs
//! none of Unicode's tables or alignments.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{NormalizedString, Normalizer, OffsetType, PreTokenizedString, PreTokenizer, Token};

use super::tokenizer::Placed;

/// Begins a piece that goes on with a word.
const CONTINUES: &str = "##";

pub(super) struct WordPiece {
    vocabulary: Vocabulary,
    normaliser: BertNormalizer,
    /// A word of more characters is unknown.
    longest_word: usize,
    pub special_tokens: [u32; 2],
    pub unknown: u32,
}

/// What is read of a `tokenizer.json`.
#[derive(Deserialize)]
struct File {
    added_tokens: Vec<Added>,
    normalizer: BertNormalizer,
    pre_tokenizer: Value,
    post_processor: Value,
    model: Model,
}

#[derive(Deserialize)]
struct Added {
    id: u32,
    content: String,
    special: bool,
}

#[derive(Deserialize)]
struct Model {
    unk_token: String,
    continuing_subword_prefix: String,
    max_input_chars_per_word: usize,
    vocab: Vocabulary,
}

impl WordPiece {
    /// The tokenizer that `json` describes, if that is BERT's with nothing added.
    pub fn open(json: &[u8]) -> Option<Self> {
        let File { added_tokens, normalizer, pre_tokenizer, post_processor, model } =
            serde_json::from_slice(json).ok()?;
        let [open, close, unknown] = ["[CLS]", "[SEP]", "[UNK]"].map(|name| model.vocab.find(name, false));
        let special_tokens = [open?, close?];
        let is_control = |Added { id, content, special }: &Added| {
            *special && content.starts_with('[') && model.vocab.find(content, false) == Some(*id)
        };
        let is_bert = pre_tokenizer["type"] == "BertPreTokenizer"
            && (&model.unk_token[..], &model.continuing_subword_prefix[..]) == ("[UNK]", CONTINUES)
            && added_tokens.iter().all(is_control)
            && around_a_text(&post_processor) == Some(special_tokens.map(u64::from));
        let (vocabulary, longest_word) = (model.vocab, model.max_input_chars_per_word);
        is_bert.then_some(Self { vocabulary, normaliser: normalizer, longest_word, special_tokens, unknown: unknown? })
    }

    /// One more than the highest id.
    pub fn vocabulary(&self) -> usize {
        self.vocabulary.size
    }

    pub fn tokenise(&self, text: &str) -> tokenizers::Result<Vec<Placed>> {
        let mut subwords = Vec::new();
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            let text = if self.normaliser.lowercase { Cow::from(text.to_ascii_lowercase()) } else { text.into() };
            let mut start = 0;
            for word in text.as_bytes().chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()) {
                if word != b" " {
                    self.split(&text[start..start + word.len()], start, &mut subwords);
                }
                start += word.len();
            }
            return Ok(subwords);
        }
        let mut normalised = NormalizedString::from(text);
        self.normaliser.normalize(&mut normalised)?;
        let mut words = PreTokenizedString::from(normalised);
        BertPreTokenizer.pre_tokenize(&mut words)?;
        words.tokenize(|word| {
            let mut pieces = Vec::new();
            self.split(word.get(), 0, &mut pieces);
            Ok(pieces.into_iter().map(|(id, bytes)| Token::new(id, String::new(), bytes)).collect())
        })?;
        let encoding = words.into_encoding(None, 0, OffsetType::Byte)?;
        Ok(encoding.get_ids().iter().copied().zip(encoding.get_offsets().iter().copied()).collect())
    }

    /// Appends the longest pieces that spell `word`, which lies at `offset`.
    fn split(&self, word: &str, offset: usize, out: &mut Vec<Placed>) {
        let (first, mut start) = (out.len(), 0);
        let is_short = word.len() <= self.longest_word || word.chars().count() <= self.longest_word;
        while start < word.len() {
            let mut ends = (start + 1..=word.len().min(start + self.vocabulary.longest)).rev();
            let piece = |end: usize| Some((self.vocabulary.find(word.get(start..end)?, start > 0)?, end));
            let Some((id, end)) = ends.find_map(piece).filter(|_| is_short) else {
                out.truncate(first);
                return out.push((self.unknown, (offset, offset + word.len())));
            };
            out.push((id, (offset + start, offset + end)));
            start = end;
        }
    }
}

/// The ids that a post-processor puts before and after one text.
fn around_a_text(processor: &Value) -> Option<[u64; 2]> {
    if processor["type"] == "BertProcessing" {
        return Some([processor["cls"][1].as_u64()?, processor["sep"][1].as_u64()?]);
    }
    let id = |piece: &Value| match &processor["special_tokens"][piece["SpecialToken"]["id"].as_str()?]["ids"]
        .as_array()?[..]
    {
        [id] => id.as_u64(),
        _ => None,
    };
    let [open, _, close] = &processor["single"].as_array()?[..] else { return None };
    Some([id(open)?, id(close)?])
}

/// The pieces end to end, and a hash table of their places.
#[derive(Default)]
struct Vocabulary {
    text: String,
    /// Each piece's end in the text, and its id.
    pieces: Vec<[u32; 2]>,
    /// Indices of `pieces`.
    index: HashTable<u32>,
    /// In bytes.
    longest: usize,
    size: usize,
}

impl Vocabulary {
    fn hash(piece: &str) -> u64 {
        FixedState::default().hash_one(piece.strip_prefix(CONTINUES).unwrap_or(piece))
    }

    fn piece(&self, at: u32) -> &str {
        let end_of = |at: u32| self.pieces[at as usize][0] as usize;
        &self.text[at.checked_sub(1).map_or(0, end_of)..end_of(at)]
    }

    fn find(&self, piece: &str, continues: bool) -> Option<u32> {
        let is_it = |&at: &u32| {
            let stored = self.piece(at);
            if continues { stored.strip_prefix(CONTINUES) == Some(piece) } else { stored == piece }
        };
        self.index.find(Self::hash(piece), is_it).map(|&at| self.pieces[at as usize][1])
    }
}

impl<'de> Deserialize<'de> for Vocabulary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Vocabulary {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a map from pieces to ids")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Piece<'a>(#[serde(borrow)] Cow<'a, str>);
        while let Some((Piece(piece), id)) = map.next_entry::<_, u32>()? {
            self.text += &piece;
            self.pieces.push([self.text.len() as u32, id]);
            (self.longest, self.size) = (self.longest.max(piece.len()), self.size.max((id as usize).saturating_add(1)));
        }
        let (mut index, hash) = (HashTable::with_capacity(self.pieces.len()), |&at: &u32| Self::hash(self.piece(at)));
        (0..self.pieces.len() as u32).for_each(|at| _ = index.insert_unique(hash(&at), at, hash));
        Ok(Self { index, ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = include_str!("../../../models/en-1/tokenizer.json");

    #[test]
    fn it_gives_what_the_tokenizers_crate_gives() {
        let (ours, mut theirs) =
            (WordPiece::open(FILE.as_bytes()).unwrap(), FILE.parse::<tokenizers::Tokenizer>().unwrap());
        theirs.with_padding(None).with_truncation(None).unwrap().set_encode_special_tokens(true);
        assert_eq!(
            (&ours.special_tokens[..], ours.vocabulary()),
            (theirs.encode("", true).unwrap().get_ids(), theirs.get_vocab_size(true))
        );
        let files = ["news.txt", "access.log", "letter.txt", "languages.txt"].map(|name| format!("examples/{name}"));
        let mut texts = files.map(|path| std::fs::read_to_string(path).unwrap()).concat();
        texts.extend(('\u{1}'..'\u{3000}').step_by(3).chain(' '..='~').map(|c| format!("a{c}B {c}{c}1\n")));
        texts += &format!("[CLS] ##ing é[SEP] {0}x {0} é{0}\n{0}x {0}\n", "x".repeat(100));
        for text in texts.lines() {
            let whole = theirs.encode(text, false).unwrap();
            let whole = Vec::from_iter(whole.get_ids().iter().copied().zip(whole.get_offsets().iter().copied()));
            assert_eq!(ours.tokenise(text).unwrap(), whole, "{text:?}");
        }
    }

    #[test]
    fn a_tokenizer_that_differs_from_berts_is_not_taken_for_it() {
        for (usual, other) in
            [("BertPreTokenizer", "Whitespace"), ("\"special\":true", "\"special\":false"), ("[101]", "[7]")]
        {
            assert!(WordPiece::open(FILE.replacen(usual, other, 1).as_bytes()).is_none(), "{other}");
        }
    }
}
