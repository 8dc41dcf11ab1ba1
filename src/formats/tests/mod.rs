//! Tests of the readers of examples.

mod limits;
mod lookalikes;
mod round_trips;
mod rows;
mod tools;

use super::*;
use crate::{ErrorKind, Mark};

fn read(text: impl AsRef<[u8]>) -> Result<Reading> {
    read_with(text, Hints::default())
}

fn read_with(text: impl AsRef<[u8]>, hints: Hints) -> Result<Reading> {
    parse_examples("in", text.as_ref(), hints)
}

fn from(format: Format) -> Hints<'static> {
    Hints { format: Some(format), ..Hints::default() }
}

/// The same file as editors and shells save it.
fn resaved(text: &str) -> Vec<Vec<u8>> {
    let wide = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    let windows = format!("\u{FEFF}{}\r\n", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        format!("\n \n{text}\n\n").into(),
        text.replace('\n', "\n\n").into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', "\r\r\n\u{FEFF}").into(),
        format!("```text\n{text}\n```\n").into(),
        wide(&windows, u16::to_le_bytes),
        wide(&windows, u16::to_be_bytes),
        wide(text, u16::to_le_bytes),
        windows.into_bytes(),
    ]
}

/// However `text` is saved, it gives `expected` and no warning.
#[track_caller]
fn assert_reads(text: &str, expected: &[&str]) {
    for bytes in resaved(text) {
        let saved = String::from_utf8_lossy(&bytes);
        let reading = read(&bytes).unwrap_or_else(|error| panic!("{error}\n{saved}"));
        assert_eq!(reading.warnings, [""; 0], "{saved}");
        assert_eq!(shown(Ok(reading)), expected, "{saved}");
    }
}

#[track_caller]
fn shown(reading: Result<Reading>) -> Vec<String> {
    reading.unwrap().examples.iter().map(|example| example.to_markup().unwrap()).collect()
}

#[track_caller]
fn assert_refused(reading: Result<Reading>, place: &str, cause: &str) {
    let error = reading.unwrap_err();
    let message = error.to_string();
    assert!(message.starts_with(place) && message.contains(cause), "{message}");
    assert_eq!(error.kind(), ErrorKind::Examples);
}

fn marked(example: &Example) -> Vec<(&str, &str)> {
    example.marks().iter().map(|mark| (&example.text()[mark.start..mark.end], &*mark.label)).collect()
}

#[test]
fn markup_tells_marks_from_other_brackets() {
    let cases: [(_, _, &[(&str, &str)]); 9] = [
        ("sshd[[24324](pid)]: ok", "sshd[24324]: ok", &[("24324", "pid")]),
        ("[a[0]](cell) ] [", "a[0] ] [", &[("a[0]", "cell")]),
        ("[İß 😀](x)[张三](人名)", "İß 😀张三", &[("İß 😀", "x"), ("张三", "人名")]),
        (r"\[a\](b)", "[a](b)", &[]),
        (r"C:\Users\\[ana](user)\x", r"C:\Users\ana\x", &[("ana", "user")]),
        (r"[C:\\](drive) \\host\", r"C:\ \\host\", &[(r"C:\", "drive")]),
        (r"[a\]](x)", "a]", &[("a]", "x")]),
        ("[x](a.b-c/d_1)(y)", "x(y)", &[("x", "a.b-c/d_1")]),
        ("", "", &[]),
    ];
    for (line, text, marks) in cases {
        let example = Example::from_markup(line).unwrap();
        assert_eq!((example.text(), &*marked(&example)), (text, marks), "{line}");
    }
}

#[test]
fn nested_and_empty_marks_are_refused() {
    assert_refused(read("fine\n\n[New [York](city)](state)"), "in:3: ", "nested");
    assert_refused(read("[[York](city)](state)"), "in:1: ", "nested");
    assert_refused(read("a [](user)"), "in:1: ", "empty");
}

#[test]
fn near_misses_stay_text_and_are_warned_of() {
    for (line, cause) in [
        ("for [root] (user)", "a space"),
        ("for root](user)", "[ is missing"),
        ("for [root](user", ") is missing"),
        ("for [root](user name)", "a label is"),
        ("for [root]()", "a label is"),
        ("for [root](1st)", "a label is"),
        ("for [root]{user}", "ASCII parentheses"),
        ("for [张三]（人名）", "ASCII parentheses"),
        ("for (root)[user]", "the text belongs"),
    ] {
        let Reading { examples, warnings } = read_with(line, from(Format::Markup)).unwrap();
        assert_eq!((examples[0].text(), examples[0].marks().len(), warnings.len()), (line, 0, 1));
        assert!(warnings[0].starts_with("in:1: ") && warnings[0].contains(cause), "{warnings:?}");
    }
    assert_eq!(read("[error] (13)Denied su(pam)[7] a[1][2] \\[x\\] (y) [a](b)").unwrap().warnings, [""; 0]);
}

#[test]
fn any_line_survives_printing_and_reading() {
    let parts = ["[", "]", "(", ")", "\\", "\\\\", "](", "(x)", "](x)", "a", " ", "é", "😀", "{x}", "\r", "\0"];
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..20_000 {
        let (mut text, mut marks) = (String::new(), Vec::new());
        for _ in 0..rng.usize(..6) {
            let start = text.len();
            text.extend((0..rng.usize(1..5)).map(|_| parts[rng.usize(..parts.len())]));
            if rng.bool() {
                marks.push(Mark { start, end: text.len(), label: "x".into() });
            }
        }
        let example = Example::new(text, marks).unwrap();
        let line = example.to_markup().unwrap();
        let mut near_misses = Vec::new();
        assert_eq!(markup::parse(&line, &mut near_misses).unwrap(), example, "{line}");
        assert_eq!(near_misses, [""; 0], "{line}");
    }
}

#[test]
fn printing_escapes_only_where_needed_and_refuses_what_markup_cannot_say() {
    let line = "[[Mon 9:00](time)] sshd[[7](pid)]: C:\\x";
    assert_eq!(shown(read(line)), [line]);
    let mark = |start, end, label: &str| Mark { start, end, label: label.into() };
    assert_eq!(Example::new("abc", vec![mark(0, 2, "x"), mark(1, 3, "y")]).unwrap().to_markup(), None);
    assert_eq!(Example::new("abc", vec![mark(0, 2, "first name")]).unwrap().to_markup(), None);
}

#[test]
fn every_way_of_saving_gives_the_same_examples() {
    let json = concat!(
        r#"{"text":"Zoë 😀 left","spans":[{"start":0,"end":3,"label":"who"}]}"#,
        "\n",
        r#"{"text":"so long","spans":[]}"#
    );
    for text in ["[Zoë](who) 😀 left\nso long", json, "Zoë\tB-who\n😀\tO\nleft\tO\n\nso\tO\nlong\tO"] {
        assert_reads(text, &["[Zoë](who) 😀 left", "so long"]);
    }
}

#[test]
fn a_mark_gives_back_the_space_that_it_took_in() {
    assert_reads("for[ Ana ](who)at", &["for [Ana](who) at"]);
    for quote in ["Ana", "Ana "] {
        let json = format!(r#"{{"text":"Ana left","spans":[{{"start":0,"end":4,"label":"who","text":"{quote}"}}]}}"#);
        assert_reads(&json, &["[Ana](who) left"]);
    }
}

#[test]
fn a_file_without_marks_is_warned_of() {
    assert!(read("\nplain words").unwrap().warnings[0].starts_with("in:2: nothing is marked"));
    assert_eq!(read_with("plain words", from(Format::Markup)).unwrap().warnings, [""; 0]);
}

#[test]
fn damaged_files_give_examples_or_a_place_and_never_a_panic() {
    let parts =
        ["\"", ",", "\t", "\n", " ", "[", "]", "{", "}", "O", "B-x", "-1", "9", "😀", "null", "#", "'", ";", "\r"];
    let mut rng = fastrand::Rng::with_seed(11);
    for sample in tools::EXPORTS.iter().chain(&rows::SHEETS).chain(&rows::TOKEN_ROWS) {
        for _ in 0..300 {
            let mut text = sample.to_string();
            for _ in 0..rng.usize(1..4) {
                let start = text.floor_char_boundary(rng.usize(..=text.len()));
                let end = text.floor_char_boundary(start + rng.usize(..4));
                text.replace_range(start..end, parts[rng.usize(..parts.len())]);
            }
            let format = rng.choice(Format::NAMES).map(|&(_, format)| format).filter(|_| rng.bool());
            if let Err(error) = read_with(&text, Hints { format, ..Hints::default() }) {
                let message = error.to_string();
                assert!(message.split(':').nth(1).is_some_and(|line| line.parse::<usize>().is_ok()), "{message}");
            }
        }
    }
}

#[test]
fn other_encodings_are_refused_with_the_line() {
    assert_refused(read(b"fine\n[Zo\xEB](who)"), "in:2: ", "0xEB is not UTF-8");
    assert_refused(read(b"\xFF\xFEa\0\n\0\x3D\xD8b\0"), "in:2: ", "UTF-16");
    assert_refused(read(b"\x1F\x8B\x08"), "in: ", "compressed");
}

#[test]
fn records_count_code_points_and_may_be_laid_out_freely() {
    let record = r#"{"text": "😀 İz", "spans": [{"start": 2, "end": 4, "label": "x", "text": "İz", "score": 0.5}]}"#;
    for text in [format!("{record}\n{record}"), format!("[{record},\n{record}]"), record.repeat(2).replace(", ", ",\n")]
    {
        assert_eq!(shown(read(&text)), ["😀 [İz](x)"; 2]);
    }
    let reading = read(format!("[\n{record},\n\n{record}]")).unwrap();
    assert_eq!(reading.examples[1].origin(), Some("in:4"));
}

#[test]
fn bad_records_are_refused_with_line_and_cause() {
    let good = r#"{"text":"ab","spans":[]}"#;
    for (bad, cause) in [
        (r#"{"text":"ab","spans":[{"start":0,"end":3,"label":"x"}]}"#, "has 2 characters"),
        (r#"{"text":"ab","spans":[{"start":1,"end":1,"label":"x"}]}"#, "empty"),
        (r#"{"text":"ab","spans":[{"start":-1,"end":1,"label":"x"}]}"#, "-1"),
        (r#"{"text":"ab","spans":[{"start":0,"end":1,"label":"x","text":"b"}]}"#, r#"says "b""#),
        (r#"{"text":"ab","spans":[{"start":0,"end":1}]}"#, "label"),
        (r#"{"text":"ab","spans":[{"start":0,"end":1,"label":""}]}"#, "label is empty"),
        (r#"{"text":"ab","span":[]}"#, r#"no "spans""#),
        (r#"{"spans":[]}"#, r#"no "text""#),
        (r#"{"text":"ab","spans":["#, "broken"),
        ("plain [words](x)", "broken"),
    ] {
        assert_refused(read(format!("{good}\n{bad}\n{good}")), "in:2: ", cause);
        assert_refused(read(format!("{bad}\n{good}")), "in:1: ", cause);
    }
    assert_refused(read(r#"{"text":"ab","spans":[],}"#), "in:1: ", "broken");
    assert_refused(read(r#"{"text":"ab","label":"spam"}"#), "in:1: ", "this is JSON");
}

#[test]
fn failed_and_rejected_records_teach_nothing() {
    let text = r#"{"text":"","spans":[],"error":"too long"}
        {"text":"a","spans":[],"answer":"reject"}
        {"text":"b","answer":"accept"}"#;
    assert_eq!(read(text).unwrap().warnings.len(), 2);
    assert_eq!(shown(read(text)), ["b"]);
}

#[test]
fn marked_logs_that_look_like_json_are_markup() {
    for line in [
        r#"{"text": "[hi](x)", "labels": [], "spans": [{"name": "request"}]}"#,
        r#"{"data": {"user": "[root](user)"}, "annotations": []}"#,
        r#"{"tokens": ["[abc](token)"], "tags": ["prod"]}"#,
        r#"["[root](user)", {"level": 1}]"#,
        r#"{"text": "hi", "user": "[root](user)"}"#,
        "[[12](pid)] up",
        "[12] up",
        "{main} [a](b)",
        "[1](n)",
    ] {
        assert_eq!(shown(read(line)), [line]);
    }
}

#[test]
fn a_field_holds_markup_or_has_spans_beside_it() {
    let text = r#"{"n": 1, "log": {"msg": "a\n[\u00e9](x) \\[b\\](c)"}}
        {"log.msg": "[literal](x)", "log": {"msg": "nested"}}
        {"log": {"msg": "é b"}, "fsner": {"spans": [{"start": 2, "end": 3, "label": "x"}]}}
        {"log": {"msg": "[mended](x)"}, "fsner": {"spans": []}}
        {"fsner": {"spans": [], "error": "the object lacks the field"}}"#;
    let read = |text: &str| read_with(text, Hints { field: Some("log.msg"), ..Hints::default() });
    assert_eq!(shown(read(text)), ["a\n[é](x) \\[b\\](c)", "[literal](x)", "é [b](x)", "[mended](x)"]);
    assert_refused(read("\n{\"log\": 1}"), "in:2: ", "lacks the field");
    assert_refused(read("plain"), "in:1: ", "not JSON");
}
