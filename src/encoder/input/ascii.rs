//! BERT's tokenizer on printable ASCII, which needs none of its Unicode tables or alignments.

use tokenizers::{Model, ModelWrapper, NormalizerWrapper, PreTokenizerWrapper, Tokenizer};

/// A subword's id, and its bytes in the text.
pub(super) type Placed = (u32, (usize, usize));

/// Whether [`tokenise`] would lower the case, if it stands for this tokenizer at all.
pub(super) fn lowers_case(tokenizer: &Tokenizer) -> Option<bool> {
    let is_plain = matches!(tokenizer.get_pre_tokenizer(), Some(PreTokenizerWrapper::BertPreTokenizer(_)))
        && matches!(tokenizer.get_model(), ModelWrapper::WordPiece(_))
        && tokenizer.get_added_tokens_decoder().values().all(|token| token.special);
    match tokenizer.get_normalizer() {
        Some(NormalizerWrapper::BertNormalizer(normaliser)) if is_plain => Some(normaliser.lowercase),
        _ => None,
    }
}

pub(super) fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

/// What the tokenizer gives for a text that [`is_printable`].
pub(super) fn tokenise(model: &ModelWrapper, text: &str, lowers_case: bool) -> tokenizers::Result<Vec<Placed>> {
    let text = if lowers_case { text.to_ascii_lowercase() } else { text.to_owned() };
    let (mut subwords, mut start) = (Vec::new(), 0);
    for word in text.as_bytes().chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()) {
        if word != b" " {
            let tokens = model.tokenize(&text[start..start + word.len()])?;
            subwords.extend(tokens.iter().map(|token| (token.id, (start + token.offsets.0, start + token.offsets.1))));
        }
        start += word.len();
    }
    Ok(subwords)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_what_the_tokenizer_gives() {
        let mut tokenizer = Tokenizer::from_file("models/en-1/tokenizer.json").unwrap();
        tokenizer.with_padding(None).with_truncation(None).unwrap().set_encode_special_tokens(true);
        let files = ["news.txt", "access.log", "letter.txt"].map(|name| format!("examples/{name}"));
        let mut texts = files.map(|path| std::fs::read_to_string(path).unwrap()).concat();
        texts.extend((b' '..=b'~').map(|byte| format!("a{0}B {0}{0}1\n", byte as char)));
        texts += &format!("[CLS] ##ing {}\n", "x".repeat(101));
        for text in texts.lines().filter(|text| is_printable(text)) {
            let whole = tokenizer.encode(text, false).unwrap();
            let whole = Vec::from_iter(whole.get_ids().iter().copied().zip(whole.get_offsets().iter().copied()));
            assert_eq!(
                tokenise(tokenizer.get_model(), text, lowers_case(&tokenizer).unwrap()).unwrap(),
                whole,
                "{text}"
            );
        }
    }
}
