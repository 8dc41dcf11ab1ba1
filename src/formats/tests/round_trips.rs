//! Random examples, written as each tool would write them, read back as they were.

use serde_json::{Value, json};

use super::*;

const WORDS: [&str; 12] = ["a", "Zoë", "İß", "😀", "e\u{301}", "7", ",", "\"", "'", "\\", "[", "O"];

/// Tokens, and marks over them: the first token, the one past the last, and the label.
struct Sentence(Vec<&'static str>, Vec<(usize, usize, &'static str)>);

impl Sentence {
    /// It begins with a word of its own, so that no two have the same text.
    fn random(first: &'static str, rng: &mut fastrand::Rng) -> Self {
        let (mut tokens, mut marks) = (vec![first], vec![(0, 1, "x")]);
        for _ in 0..rng.usize(..6) {
            let start = tokens.len();
            tokens.extend((0..rng.usize(1..4)).map(|_| WORDS[rng.usize(..WORDS.len())]));
            marks.extend(rng.choice([None, Some("x"), Some("y")]).flatten().map(|label| (start, tokens.len(), label)));
        }
        Self(tokens, marks)
    }

    fn text(&self) -> String {
        self.0.join(" ")
    }

    /// Each mark's start, end, label and text, with offsets as `count` measures a text.
    fn marks(&self, count: fn(&str) -> usize) -> impl Iterator<Item = (usize, usize, &str, String)> {
        self.1.iter().map(move |&(start, end, label)| {
            let (end, marked) = (count(&self.0[..end].join(" ")), self.0[start..end].join(" "));
            (end - count(&marked), end, label, marked)
        })
    }

    fn tags(&self) -> Vec<String> {
        let mut tags = vec!["O".to_owned(); self.0.len()];
        for &(start, end, label) in &self.1 {
            tags[start..end].fill(format!("I-{label}"));
            tags[start] = format!("B-{label}");
        }
        tags
    }

    fn example(&self) -> Example {
        let marks = self.marks(str::len).map(|(start, end, label, _)| Mark { start, end, label: label.into() });
        Example::new(self.text(), marks.collect()).unwrap()
    }

    fn spans(&self, count: fn(&str) -> usize) -> Value {
        let span = |(start, end, label, text)| json!({"start": start, "end": end, "label": label, "text": text});
        self.marks(count).map(span).collect()
    }
}

fn code_points(text: &str) -> usize {
    text.chars().count()
}

fn cell(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

/// Each format's header, and how it writes a sentence.
type Writer = (&'static str, fn(&Sentence) -> String);

const WRITERS: [Writer; 8] = [
    ("", |it| it.example().to_markup().unwrap()),
    ("", |it| json!({"text": it.text(), "spans": it.spans(code_points)}).to_string()),
    ("", |it| json!({"text": it.text(), "label": it.spans(|text| text.encode_utf16().count())}).to_string()),
    ("", |it| json!({"tokens": it.0, "ner_tags": it.tags()}).to_string()),
    ("", |it| {
        let marks = Vec::from_iter(it.1.iter().map(|(start, end, label)| (start, end - 1, label)));
        json!({"tokenized_text": it.0, "ner": marks}).to_string()
    }),
    ("", |it| it.0.iter().zip(it.tags()).map(|(token, tag)| format!("{token}\t{tag}\n")).collect()),
    ("text,start,end,label\n", |it| {
        it.marks(code_points)
            .map(|(start, end, label, _)| format!("{},{start},{end},{label}\n", cell(&it.text())))
            .collect()
    }),
    ("text;spans\n", |it| format!("{};{}", cell(&it.text()), cell(&it.spans(code_points).to_string()))),
];

#[test]
fn any_example_comes_back_from_any_format() {
    let mut rng = fastrand::Rng::with_seed(12);
    for _ in 0..300 {
        let sentences = ["Ana", "Bo", "Cy"].map(|first| Sentence::random(first, &mut rng));
        for (header, write) in WRITERS {
            let file = header.to_owned() + &sentences.each_ref().map(write).join("\n");
            let reading = read(&file).unwrap_or_else(|error| panic!("{error}\n{file}"));
            assert_eq!(reading.examples, sentences.each_ref().map(Sentence::example), "{file}");
        }
    }
}
