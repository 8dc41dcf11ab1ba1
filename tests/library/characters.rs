//! Characters of several bytes, at every edge of patterns, documents and redaction.

use fastrand::Rng;
use fsner::fields::FieldWriter;
use fsner::redact::Redactor;
use fsner::{EncoderChoice, Engine, Example, Learner, Mark, Options, Profile, Recogniser};

use crate::{NAMES, engine, found, marked};

/// Letters of two, three and four bytes; what changes its length when it is normalised or put in another case; and
/// accents, blanks, digits and punctuation that are not ASCII.
const WIDE: [&str; 18] = [
    "é", "½", "€", "中", "𝒜", "😀", "İ", "ß", "ﬁ", "™", "\u{301}", "\u{A0}", "\u{200B}", "\u{2028}", "٣", "’", "«",
    "\u{FFFD}",
];

const WEIGHINGS: &str = "[10:00:01](time) weighed [12](amount)[kg](unit) of [flour](item)\n\
                         [10:00:09](time) weighed [500](amount)[g](unit) of [salt](item)\n\
                         [10:01:30](time) weighed [3](amount)[lb](unit) of [sugar](item)";

fn logs() -> Learner {
    Learner::new().profile(Profile::Logs).encoder(EncoderChoice::None)
}

/// No span cuts a character, and all that is written from the spans is whole.
#[track_caller]
fn check(engine: &Engine, text: &str) {
    let spans = engine.tag(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    let mut done = 0;
    for span in spans.iter() {
        assert!(done <= span.start && text.get(span.start..span.end).is_some_and(|it| !it.is_empty()), "{text:?}");
        done = span.end;
    }
    let (mut redacted, mut fields) = (Vec::new(), Vec::new());
    Redactor::new().secret("sixteen bytes or more").unwrap().write(text.as_bytes(), spans.view(), &mut redacted);
    FieldWriter::new().write(text.as_bytes(), spans.view(), &mut fields);
    assert!(serde_json::from_slice::<serde_json::Value>(&fields).is_ok(), "{text:?}");
    for written in [redacted, fields].map(|bytes| String::from_utf8(bytes).unwrap()) {
        assert!(text.contains('\u{FFFD}') || !written.contains('\u{FFFD}'), "{text:?} gives {written:?}");
    }
}

/// Puts a wide character before each of the text's own, in its place, and in place of the rest of its word.
fn check_every_edge(engine: &Engine, text: &str, rng: &mut Rng) {
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let word_end = text[at..].find(' ').map_or(text.len(), |len| at + len);
        for end in [at, text.len().min(at + c.len_utf8()), word_end] {
            check(engine, &[&text[..at], WIDE[rng.usize(..WIDE.len())], &text[end..]].concat());
        }
    }
}

#[test]
fn a_slot_beside_another_ends_between_characters() {
    let engine = Engine::new(logs().learn(&marked(WEIGHINGS)).unwrap().0, &Options::new()).unwrap();
    for wide in WIDE {
        check(&engine, &format!("10:02:00 weighed {wide} of tea"));
    }
    assert_eq!(found(&engine, "10:02:00 weighed 7µg of tea"), ["time:10:02:00", "amount:7", "unit:µg", "item:tea"]);
}

#[test]
fn at_every_edge_of_log_lines() {
    let files = std::fs::read_dir("tests/cases/examples").unwrap().map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(files);
    files.sort();
    let mut rng = Rng::with_seed(1);
    for examples in files.iter().map(|path| fsner::read_examples(path).unwrap()).chain([marked(WEIGHINGS)]) {
        let learner = logs().recognise("ip", Some(Recogniser::Ip)).always("odd", r"(?-u)[\x80-\xFF]\d");
        let engine = Engine::new(learner.learn(&examples).unwrap().0, &Options::new().multiline(true)).unwrap();
        examples.iter().take(3).for_each(|example| check_every_edge(&engine, example.text(), &mut rng));
    }
}

#[test]
fn in_the_examples_that_patterns_are_learnt_from() {
    let mut rng = Rng::with_seed(2);
    let piece = |rng: &mut Rng| match rng.bool() {
        true => WIDE[rng.usize(..WIDE.len())],
        false => ["7", "kg", " ", " ", "=", ": ", "\"", ",", "[", "]", "\t", "-"][rng.usize(..12)],
    };
    for _ in 0..150 {
        let literals = Vec::from_iter((0..4).map(|_| String::from_iter((0..rng.usize(..4)).map(|_| piece(&mut rng)))));
        let example = |_| {
            let (mut text, mut marks) = (String::new(), Vec::new());
            for (label, literal) in literals.iter().enumerate() {
                text += literal;
                let start = text.len();
                (0..rng.usize(1..3)).for_each(|_| text += piece(&mut rng));
                marks.push(Mark { start, end: text.len(), label: format!("l{label}") });
            }
            Example::new(text, marks).unwrap()
        };
        let examples = Vec::from_iter((0..3).map(example));
        let engine = Engine::new(logs().learn(&examples).unwrap().0, &Options::new()).unwrap();
        check_every_edge(&engine, examples[0].text(), &mut rng);
    }
}

#[test]
fn at_every_edge_of_documents() {
    let texts = [
        "Dr. Ida Berg's *aunt* &amp; <b>Bo</b>\nleft York. Berg:\\n- ok",
        "ida@example.org, https://a.example/?k=1 +44 20 7946 0958 ::1",
        "password=\"x1y2z3\" DE89 3704 0044 0532 0130 00 123-45-6789",
    ];
    let pii = Engine::open("builtin:pii", &crate::options()).unwrap();
    let mut rng = Rng::with_seed(3);
    check_every_edge(&engine(&NAMES), texts[0], &mut rng);
    texts.iter().for_each(|text| check_every_edge(&pii, text, &mut rng));
}
