//! Prose in other languages, and the choice of the encoder for it.

use fsner::redact::Redactor;
use fsner::{EncoderChoice, Engine, Example, Learner, Table};

use crate::{engine, learner, marked, options};

const MULTILINGUAL: Option<&str> = Some("fsner-multi-1");
const ENGLISH: Option<&str> = Some("fsner-en-2");

fn foreign() -> Vec<Example> {
    marked(include_str!("../../examples/languages.txt"))
}

fn english() -> Vec<Example> {
    marked(include_str!("../../examples/names.txt"))[..12].to_vec()
}

fn extended(table: &Table, examples: &[Example]) -> Table {
    Learner::extending(table).unwrap().options(options()).learn(examples).unwrap().0
}

#[test]
fn examples_in_other_languages_get_the_multilingual_encoder_and_a_note() {
    let (table, report) = learner().learn(&foreign()).unwrap();
    assert_eq!(table.encoder_name(), MULTILINGUAL);
    assert!(report.notes[0].contains("multilingual encoder") && report.warnings.is_empty(), "{report:?}");
    let engine = engine(&Table::from_bytes(table.as_bytes()).unwrap());
    for markup in [
        "Am 3. Mai hat Herr [Jonas Keller](person) die Stadt [Hamburg](place) verlassen.",
        "Вчера [Ольга Смирнова](person) приехала в [Новосибирск](place).",
        "[李建国](person)昨天到了[上海](place)。",
        "We met [Ida Berg](person) in [Leeds](place).",
    ] {
        let example = Example::from_markup(markup).unwrap();
        let spans = engine.tag(example.text()).unwrap();
        let found = Vec::from_iter(spans.iter().map(|span| (span.start, span.end, span.label)));
        assert_eq!(found, Vec::from_iter(example.marks().iter().map(|m| (m.start, m.end, &m.label[..]))), "{markup}");
    }
}

#[test]
fn an_english_table_changes_its_encoder_only_for_foreign_examples_and_a_choice_is_kept() {
    let (table, report) = learner().learn(&english()).unwrap();
    assert_eq!((table.encoder_name(), report.notes.len()), (ENGLISH, 0));
    assert_eq!(extended(&table, &foreign()[..3]).encoder_name(), MULTILINGUAL);

    let (table, report) = learner().encoder(EncoderChoice::English).learn(&foreign()[..3]).unwrap();
    assert_eq!((extended(&table, &foreign()[3..6]).encoder_name(), report.notes.len()), (ENGLISH, 0));
    let (table, _) = learner().encoder(EncoderChoice::named("multilingual")).learn(&english()).unwrap();
    assert_eq!(extended(&table, &english()[..1]).encoder_name(), MULTILINGUAL);
}

#[test]
fn the_ready_made_tables_read_each_stretch_in_its_own_language() {
    let cases = [
        ("Paul Marsh has moved to Los Angeles.", "<person> has moved to <place>."),
        ("Paul Marsh hat aus Los Angeles bei uns angerufen.", "<person> hat aus <place> bei uns angerufen."),
        ("Ольга Смирнова приехала домой.", "<person> приехала домой."),
        ("田中花子は帰りました。", "<person>は帰りました。"),
    ];
    for table in ["builtin:names", "builtin:pii"] {
        let engine = Engine::open(table, &options()).unwrap();
        let redact = |text: &str| Redactor::new().redact(&engine, text).unwrap();
        cases.iter().for_each(|(text, expected)| assert_eq!(redact(text), *expected));
        assert!(redact("Call שרה כהן today.").is_ascii());
        let (texts, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        assert_eq!(redact(&texts.join("\n\n")), expected.join("\n\n"));
    }
}

#[test]
fn the_ready_made_tables_hide_a_name_that_stands_before_a_noun() {
    let frames = [
        "Ask Paul Marsh about the # office.",
        "Tell Ida Berg that the # branch is closed.",
        "Get Anna to book the # dinner.",
    ];
    for table in ["builtin:names", "builtin:pii"] {
        let engine = Engine::open(table, &options()).unwrap();
        for name in ["Los Angeles", "New York", "Fort Worth", "Lisbon", "Goldman Sachs"] {
            for frame in frames {
                let redacted = Redactor::new().redact(&engine, frame.replace('#', name)).unwrap();
                assert!(name.split(' ').all(|word| !redacted.contains(word)), "{table}: {redacted}");
            }
        }
    }
}
