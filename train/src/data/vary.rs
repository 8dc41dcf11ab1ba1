//! Data augmentation, so that the encoder leans on neither letter case nor names that it has memorised.

use fastrand::Rng;

use super::corpus::{Corpus, Example};

/// A way of writing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    AsWritten,
    /// In lower case.
    Lower,
    /// In lower case and without the punctuation between marks, as speech is transcribed.
    Spoken,
    Upper,
    /// Each word capitalised, as in a headline.
    Title,
}

impl Style {
    fn apply(self, text: &str, marked: bool) -> String {
        match self {
            Self::AsWritten => text.to_owned(),
            Self::Spoken if !marked => text.to_lowercase().replace([',', '.', '?', '!', ';', '"', '`', '(', ')'], " "),
            Self::Lower | Self::Spoken => text.to_lowercase(),
            Self::Upper => text.to_uppercase(),
            Self::Title => text.split_inclusive(' ').map(capitalised).collect(),
        }
    }
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// `example` in `style`, with the text of each mark replaced by whatever `swap` gives for its label.
pub fn varied<'a>(example: &'a Example, style: Style, mut swap: impl FnMut(usize) -> Option<&'a str>) -> Example {
    let (mut varied, mut done) = (Example::default(), 0);
    for mark in &example.marks {
        varied.push(&style.apply(&example.text[done..mark.bytes.start], false), None);
        let mention = swap(mark.label).unwrap_or(&example.text[mark.bytes.clone()]);
        varied.push(&style.apply(mention, true), Some(mark.label));
        done = mark.bytes.end;
    }
    varied.push(&style.apply(&example.text[done..], false), None);
    if varied.text.trim().is_empty() { example.clone() } else { varied }
}

/// `example` without the spaces that a corpus's tokeniser put around punctuation, as people write.
pub fn detokenised(example: &Example) -> Example {
    const CLOSING: [&str; 14] = [",", ".", "?", "!", ";", ":", ")", "]", "%", "'s", "n't", "'m", "'re", "'ve"];
    let joined = |text: &str| {
        let text = CLOSING.iter().fold(text.to_owned(), |text, mark| text.replace(&format!(" {mark}"), mark));
        text.replace("( ", "(").replace("[ ", "[").replace("$ ", "$").replace("`` ", "\"").replace(" ''", "\"")
    };
    let (mut written, mut done) = (Example::default(), 0);
    for mark in &example.marks {
        written.push(&joined(&example.text[done..mark.bytes.start]), None);
        written.push(&joined(&example.text[mark.bytes.clone()]), Some(mark.label));
        done = mark.bytes.end;
    }
    written.push(&joined(&example.text[done..]), None);
    written
}

/// The text of some mark of `label`, which the examples at `holders` have.
pub fn any_mention<'a>(corpus: &'a Corpus, holders: &[usize], label: usize, rng: &mut Rng) -> Option<&'a str> {
    let example = &corpus.examples[*rng.choice(holders)?];
    let marks: Vec<_> = example.marks.iter().filter(|mark| mark.label == label).collect();
    Some(&example.text[rng.choice(marks)?.bytes.clone()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detokenising_keeps_the_marks_on_their_words() {
        let mut example = Example::default();
        for (text, label) in [("( ", None), ("St . Ives", Some(0)), (" ) , ", None), ("Bo", Some(1)), (" 's .", None)] {
            example.push(text, label);
        }
        let Example { text, marks } = detokenised(&example);
        assert_eq!((&text[..], &marks[0].bytes, &marks[1].bytes), ("(St. Ives), Bo's.", &(1..9), &(12..14)));
    }

    #[test]
    fn marks_follow_their_text_when_its_length_changes() {
        let mut example = Example::default();
        for (text, label) in [("Große, ", None), ("İzmir", Some(0)), (" or ", None), ("St. Ives", Some(1)), ("?", None)]
        {
            example.push(text, label);
        }
        let marked =
            |example: Example| example.marks.iter().map(|m| example.text[m.bytes.clone()].to_owned()).collect();
        let marked: &dyn Fn(Example) -> Vec<String> = &marked;
        assert_eq!(marked(varied(&example, Style::Upper, |_| None)), ["İZMIR", "ST. IVES"]);
        let spoken = varied(&example, Style::Spoken, |label| (label == 0).then_some("Rio de Janeiro"));
        assert_eq!(spoken.text, "große  rio de janeiro or st. ives ");
        assert_eq!(marked(spoken), ["rio de janeiro", "st. ives"]);
    }
}
