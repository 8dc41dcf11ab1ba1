//! The sentences of a document, as a tagger reads them.

use crate::Syntax;
use crate::document::Document;
use crate::learn::languages_of;
use crate::syntax::structure::{Layout, Role, Structure};

/// About how much of the text on each side of a sentence is shown with it.
const CONTEXT_BYTES: usize = 400;

/// A sentence, a heading or a cell. It is on one line, however it was wrapped, and without its markup.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sentence {
    /// What a table is given to tag.
    pub text: String,
    /// The end of what precedes it, and the start of what follows.
    pub around: [String; 2],
}

/// Hands `take` each sentence of a document that has a letter in it.
///
/// ```
/// let mut found = Vec::new();
/// let letter = "We were glad to meet your colleague Ida\nBerg in the spring. She will be writing.";
/// fsner::suggest::for_each_sentence(letter, fsner::Syntax::Text, |sentence| found.push(sentence.text));
/// assert_eq!(found, ["We were glad to meet your colleague Ida Berg in the spring.", "She will be writing."]);
/// ```
pub fn for_each_sentence(content: impl AsRef<[u8]>, syntax: Syntax, mut take: impl FnMut(Sentence)) {
    let (mut structure, mut prose, mut document) = (Structure::default(), Vec::new(), Document::default());
    // What is malformed is read as plain text, as it is when it is tagged.
    _ = structure.read(content.as_ref(), &Layout::Of(syntax));
    for leaf in structure.leaves() {
        match structure.role(leaf) {
            Role::Continuation => {}
            Role::Text | Role::Value | Role::Addresses | Role::Header => prose.extend(b"\n\n"),
            Role::Key | Role::Attachment | Role::Opaque | Role::Aside => continue,
        }
        prose.extend(structure.text_of(leaf, content.as_ref()));
    }
    let paragraphs = String::from_utf8_lossy(&prose);
    document.set(&prose, Some(languages_of(&Vec::from_iter(paragraphs.split("\n\n").filter(|text| !text.is_empty())))));
    let text = document.text();
    for bytes in document.segments().iter().filter(|&bytes| text[bytes.clone()].contains(char::is_alphabetic)) {
        let from = text.floor_char_boundary(bytes.start.saturating_sub(CONTEXT_BYTES));
        let to = text.floor_char_boundary(bytes.end + CONTEXT_BYTES);
        let [before, after] = [(from > 0), (to < text.len())].map(|is_cut| if is_cut { "…" } else { "" });
        let around = [
            format!("{before}{}", text[from..bytes.start].trim_start()),
            format!("{}{after}", text[bytes.end..to].trim_end()),
        ];
        take(Sentence {
            text: Document::on_one_line(&text[bytes.clone()]),
            around: around.map(|text| Document::on_one_line(&text)),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_end_gives_the_same_sentences() {
        for end in ["\n", "\r\n", "\r"] {
            let letter =
                ["Dear all,", "", "We were glad to meet your colleague Ida", "Berg in the spring.", ""].join(end);
            let mut found = Vec::new();
            for_each_sentence(letter, Syntax::Text, |sentence| found.push(sentence.text));
            assert_eq!(found, ["Dear all,", "We were glad to meet your colleague Ida Berg in the spring."], "{end:?}");
        }
    }
}
