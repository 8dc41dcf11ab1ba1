//! What a host can do to raw lines, as the program does: records, events, suggestions, and output from a stream.

use std::task::Poll;

use fsner::fields::FieldWriter;
use fsner::output::Renderer;
use fsner::redact::Redactor;
use fsner::suggest::{MAX_LINE_BYTES, Suggester};
use fsner::{EncoderChoice, Engine, ErrorKind, EventJoiner, Profile};

use crate::{engine, learner, marked};

const LINE: &str = "12:30:00 login by kim from 192.0.2.7";
const REDACTED: &str = "12:30:00 login by <user> from <ip>";

fn logins() -> Engine {
    let examples =
        "12:00:01 login by [ana](user) from [10.2.3.4](ip)\n12:00:07 login by [bo](user) from [10.9.8.7](ip)";
    engine(&learner().profile(Profile::Logs).learn(&marked(examples)).unwrap().0)
}

fn prose() -> Engine {
    let learner = learner().profile(Profile::Prose).encoder(EncoderChoice::None).always("user", "ana").never("\"");
    engine(&learner.learn(&marked("by [bo](user)")).unwrap().0)
}

#[test]
fn records_come_back_as_they_were_spelt() {
    let (engine, renderer) = (prose(), Renderer::default().field("m", None).unwrap());
    for (line, expected) in [
        (
            r#"{"z": 1.50, "m": "\u0022", "a": 1E400 } "#,
            r#"{"z": 1.50, "m": "\u0022", "a": 1E400 ,"fsner":{"spans":[]}}"#,
        ),
        (r#"{"fsner": [1], "m": ""}"#, r#"{"fsner": {"spans":[]}, "m": ""}"#),
        ("\u{FEFF}{\r\"é\u{9B}\":0,\"m\":[\"\"]}\r\n", r#"{ "é\u009b":0,"m":[""],"fsner":{"items":[{"spans":[]}]}}"#),
    ] {
        assert_eq!(renderer.render(&engine, line).unwrap(), expected);
    }
}

#[test]
fn a_redacted_field_is_escaped_and_replaces_what_was_added_before() {
    let renderer = Renderer::new(Redactor::new()).field("m", None).unwrap();
    let line = renderer.render(&prose(), r#"{"fsner": {"old": "ana"}, "m": "\"ana\"\n", "n": 1.0}"#).unwrap();
    assert_eq!(line, r#"{"fsner": {"redacted":1}, "m": "\"<user>\"\n", "n": 1.0}"#);
}

#[test]
fn a_line_that_is_no_record_is_an_error_that_quotes_nothing() {
    let (engine, renderer) = (logins(), Renderer::new(Redactor::new()).field("m", None).unwrap());
    for line in ["kim", r#"["kim"]"#, r#"{"n":"kim"}"#, r#"{"m":["kim",1]}"#, r#"{"m":"a","m":"kim"}"#] {
        let error = renderer.render(&engine, line).unwrap_err();
        assert!(error.kind() == ErrorKind::Record && !error.to_string().contains("kim"), "{error}");
    }
}

#[test]
fn a_renderer_fails_closed() {
    let strict = Renderer::new(Redactor::new()).strict(true);
    assert_eq!(strict.render(&logins(), LINE).unwrap(), REDACTED);
    assert_eq!(strict.render(&logins(), "kim has left").unwrap(), "<withheld: not exact>");
    assert_eq!(strict.render(&prose(), "ana").unwrap_err().kind(), ErrorKind::Options);
    let misspelt = Renderer::new(Redactor::new().labels(["usr"]));
    assert_eq!(misspelt.render(&logins(), LINE).unwrap_err().kind(), ErrorKind::Options);
}

#[test]
fn a_stream_lends_each_text_with_its_spans() {
    let (engine, mut fields) = (logins(), Vec::new());
    let (mut sender, mut receiver) = engine.stream().unwrap();
    sender.send(LINE).unwrap();
    let written = receiver.next_with(None, |text, spans| FieldWriter::new().write(text, spans, &mut fields));
    assert!(matches!(written, Poll::Ready(Some(Ok(())))));
    assert!(fields.starts_with(br#"{"ip":"192.0.2.7","user":"kim","fsner":{"exact":true"#));
}

#[test]
fn events_lose_no_line_whatever_their_bound() {
    let (engine, mut rng) = (logins(), fastrand::Rng::with_seed(1));
    for max_bytes in [1, 50, 100, usize::MAX] {
        let lines = Vec::from_iter((0..200).map(|_| [LINE, "  at main", "", "Caused by: é"][rng.usize(..4)]));
        let mut joiner = EventJoiner::new(&engine).unwrap().max_bytes(max_bytes);
        let mut events = Vec::from_iter(lines.iter().filter_map(|line| joiner.push(format!("{line}\r\n"))));
        events.extend(joiner.flush());
        assert_eq!(events.join(&b'\n'), lines.join("\n").as_bytes());
        assert!(events.iter().all(|event| event.len() <= max_bytes.max(LINE.len())));
        if max_bytes == usize::MAX {
            assert_eq!(events.len(), 1 + lines[1..].iter().filter(|&&line| line == LINE).count());
        }
    }
    assert!(EventJoiner::new(&prose()).is_err());
}

#[test]
fn suggestions_are_the_commonest_lines_that_are_not_exact() {
    let mut suggester = Suggester::new(Some(&logins())).field("m");
    for text in [LINE, "12:31:00 fan stopped", "12:31:01 the disk is full", "12:31:02 the disk is full"] {
        suggester.add(format!("{{\"m\": \"{text}\"}}\n"));
    }
    suggester.add("x".repeat(MAX_LINE_BYTES + 1));
    let chosen = suggester.choose(1).unwrap();
    assert_eq!((chosen.exact_share, chosen.lines[0].alike), (Some(0.25), Some(2)));
    let reader = fsner::ExampleReader::new().field("m");
    let read = reader.read("chosen", chosen.to_markup().as_bytes()).unwrap().examples;
    assert_eq!(Vec::from_iter(read.iter().map(|example| example.text())), ["12:31:01 the disk is full"]);
}
