//! Tests of the trimming of names, and of their mentions.

use std::ops::Range;

use super::*;
use crate::Example;
use crate::document::Document;
use crate::text::{Languages, RawSpan};

fn span(range: Range<usize>, label: u32) -> RawSpan {
    RawSpan::new(range, label, 0.9)
}

fn guesses(spans: impl IntoIterator<Item = RawSpan>) -> Findings {
    let mut findings = Findings::default();
    findings.start_with(spans.into_iter().map(|span| Candidate::proposed(span, Finder::Tagger)));
    findings
}

/// For a person, a place, and a label that is no name.
fn conventions(people: &[&str]) -> Conventions {
    conventions_in(Languages::English, people)
}

fn conventions_in(languages: Languages, people: &[&str]) -> Conventions {
    let style = |values, is_person| Some(NameStyle::of(values, is_person, languages));
    Conventions::new(vec![style(people, true), style(&["York"], false), None], true, languages)
}

#[test]
fn a_name_is_trimmed_as_its_examples_are() {
    let trimmed = |conventions: &Conventions, text: &'static str, label| {
        conventions.trim(text, span(0..text.len(), label)).map_or("", |span| &text[span.bytes()])
    };
    let plain = conventions(&["Ada Marsh"]);
    for (text, label, expected) in [
        ("Dr. Deters", 0, "Deters"),
        ("Ian -", 0, "Ian"),
        ("(Ada’s)", 0, "Ada"),
        ("Marcus'", 0, "Marcus"),
        ("Priya🎉", 0, "Priya"),
        ("Ms", 0, ""),
        ("Leeds and the", 1, "Leeds"),
        ("Leeds.", 1, "Leeds"),
        ("U.S.", 1, "U.S."),
        ("Drew", 0, "Drew"),
        ("Halle (Saale)", 1, "Halle (Saale)"),
        ("St John's", 1, "St John's"),
        ("12\"", 2, "12\""),
    ] {
        assert_eq!(trimmed(&plain, text, label), expected);
    }
    assert_eq!(trimmed(&conventions(&["Ms Marsh"]), "Dr. Deters", 0), "Dr. Deters");
}

#[test]
fn a_title_and_a_surname_are_a_person() {
    for (text, expected) in [
        ("Mrs. Paris", ("Paris", 0)),
        ("Dr York", ("York", 0)),
        ("Sir Francis Drake Channel", ("Sir Francis Drake Channel", 1)),
        ("miss York", ("miss York", 1)),
        ("Drummond", ("Drummond", 1)),
    ] {
        let mut findings = guesses([span(0..text.len(), 1)]);
        conventions(&["Ada Marsh"]).trim_all(text, &mut findings);
        let span = findings.spans()[0].span;
        assert_eq!((&text[span.bytes()], span.label), expected);
    }
}

#[test]
fn a_low_confidence_word_is_hidden_sooner_beside_a_name_and_later_in_lower_case() {
    let text = "Red Robin-Hood saw Blue, Ada by moss and Fern near fen";
    let at = |word: &str, score| {
        let start = text.find(word).unwrap();
        RawSpan { score, ..span(start..start + word.len(), 0) }
    };
    let words =
        [("Red", 0.03), ("Hood", 0.03), ("saw", 0.3), ("Blue", 0.1), ("by", 0.1), ("moss", 0.5), ("Fern", 0.25)];
    let mut findings = guesses([at("Robin", 0.9), at("Ada", 0.9)]);
    findings.extend(words.map(|(word, score)| Candidate::unsure(at(word, score), Finder::Tagger)));
    conventions(&["Ada Marsh"]).trim_all(text, &mut findings);
    let hidden = Vec::from_iter(findings.others().iter().map(|token| &text[token.span.bytes()]));
    assert_eq!(hidden, ["Red", "Hood", "moss", "Fern"]);
}

#[test]
fn a_name_is_carried_to_its_other_mentions() {
    let example = Example::from_markup(
        "MARSH v. [Ada de Marsh](person) of [New York](place). [Marsh](place) and Ada left a marsh in NEW YORK for \
         Marshall, York or de facto New\tYork.",
    )
    .unwrap();
    let mut document = Document::default();
    document.set(example.text().as_bytes(), Some(Languages::English));
    let label = |name: &str| u32::from(name == "place");
    let mut findings = guesses(example.marks().iter().map(|mark| span(mark.start..mark.end, label(&mark.label))));
    Mentions::default().find(&document, &conventions(&["Ada Marsh"]), &mut findings);
    findings.sort_others();
    let shown = |some: &[Candidate]| {
        Vec::from_iter(some.iter().map(|Candidate { span, .. }| (&document.text()[span.bytes()], span.label)))
    };
    let expected = [("MARSH", 0), ("Ada de Marsh", 0), ("New York", 1), ("Marsh", 0), ("Ada", 0), ("NEW YORK", 1)];
    assert_eq!(shown(findings.spans()), expected);
    assert_eq!(shown(findings.others()), [("Marsh", 1), ("marsh", 0)]);
}

#[test]
fn a_name_loses_the_titles_and_endings_of_other_languages_unless_its_examples_have_them() {
    let trimmed = |conventions: &Conventions, text: &'static str| {
        conventions.trim(text, span(0..text.len(), 0)).map_or("", |span| &text[span.bytes()])
    };
    let plain = conventions_in(Languages::Many, &["Ada Marsh"]);
    for (text, expected) in [
        ("Herrn Dr. Weber", "Weber"),
        ("Mme Roux et", "Roux"),
        ("Sig.ra Neri", "Neri"),
        ("г-н Орлов", "Орлов"),
        ("श्री राम", "राम"),
        ("田中さん", "田中"),
        ("「田中」", "田中"),
        ("Ayşe'nin", "Ayşe"),
        ("Kemal Bey", "Kemal"),
        ("Herrmann", "Herrmann"),
        ("Sig Hansen", "Sig Hansen"),
        ("M. Roux", "M. Roux"),
        ("Ya'akov", "Ya'akov"),
        ("Mr Marsh's", "Marsh"),
    ] {
        assert_eq!(trimmed(&plain, text), expected);
    }
    let marked = conventions_in(Languages::Many, &["Frau Berg", "Ali'ye"]);
    for text in ["Herr Weber", "Ayşe'nin"] {
        assert_eq!((trimmed(&marked, text), trimmed(&conventions(&["Ada Marsh"]), text)), (text, text));
    }
}

#[test]
fn a_name_is_carried_to_its_other_forms_and_not_into_other_words() {
    for (markup, spans, hidden) in [
        ("[Анна Орлова](p) ушла. Мы ждали Орлову с Анной.", "Анна Орлова|Орлову|Анной", ""),
        ("[Jan Kowalski](p) wyszedł bez Kowalskiego.", "Jan Kowalski|Kowalskiego", ""),
        ("[Uwe Koch](p) kam. Der Koch grüßte Koch.", "Uwe Koch|Koch", "Koch"),
        ("[Ali Kaya](p) geldi. Kaya'nın evi.", "Ali Kaya|Kaya", ""),
        ("[민수](p)가 왔다. 국민수영장에서 민수는 웃었다.", "민수|민수", ""),
        ("[王小明](p)来了,我见到王小明了", "王小明|王小明", ""),
        ("[アン・アレクサンダー](p)のアンケートにアンは答えた", "アン・アレクサンダー|アン", ""),
    ] {
        let (example, mut document) = (Example::from_markup(markup).unwrap(), Document::default());
        document.set(example.text().as_bytes(), Some(Languages::Many));
        let mut findings = guesses(example.marks().iter().map(|mark| span(mark.start..mark.end, 0)));
        Mentions::default().find(&document, &conventions_in(Languages::Many, &["Ada Marsh"]), &mut findings);
        let shown =
            |some: &[Candidate]| Vec::from_iter(some.iter().map(|one| &document.text()[one.span.bytes()])).join("|");
        assert_eq!((&shown(findings.spans())[..], &shown(findings.others())[..]), (spans, hidden));
    }
}
