use fsner::Example;
use fsner::internal::locate;
use serde_json::{Value, json};

use super::*;

fn found(example: &Example) -> Vec<Found<'_>> {
    let marks = example.marks().iter();
    marks
        .map(|m| Found {
            shown: m.start..m.end,
            original: m.start..m.end,
            label: &m.label,
            index: 0,
            score: Some(0.9876),
        })
        .collect()
}

/// Renders the marks of `markup` as if they had been found, within the JSON object `line` if there is one.
fn render(args: RenderArgs, line: Option<&str>, markup: &str) -> String {
    let example = Example::from_markup(markup).unwrap();
    let renderer = args.for_files(false).renderer(&["user", "ip", "x"]).unwrap();
    let located = line.map(|line| locate(line, "m", "fsner").unwrap());
    let object = line.zip(located.as_ref()).map(|(line, located)| Object { line, located });
    let mut out = Vec::new();
    let answer =
        Answer { text: example.text(), spans: &found(&example), verdict: Default::default(), table: None, error: None };
    renderer.write(&mut out, object, &answer);
    assert_eq!(out.pop(), Some(b'\n'));
    String::from_utf8(out).unwrap()
}

fn format(format: Format) -> RenderArgs {
    RenderArgs { format: Some(format), ..RenderArgs::default() }
}

#[test]
fn json_has_the_agreed_form() {
    assert_eq!(
        render(RenderArgs { values: true, ..format(Format::Jsonl) }, None, "[a](x) [b](ip) [c](x)"),
        concat!(
            r#"{"text":"a b c","spans":[{"start":0,"end":1,"label":"x","text":"a","score":0.988},"#,
            r#"{"start":2,"end":3,"label":"ip","text":"b","score":0.988},"#,
            r#"{"start":4,"end":5,"label":"x","text":"c","score":0.988}],"fields":{"ip":["b"],"x":["a","c"]}}"#
        )
    );
}

#[test]
fn a_terminal_gets_json_when_values_are_asked_for() {
    for (values, expected) in [(false, "a\n"), (true, "{\"text\":\"a\",\"spans\":[],\"fields\":{}}\n")] {
        let (args, mut out) = (RenderArgs { values, ..RenderArgs::default() }, Vec::new());
        let answer = Answer { text: "a", spans: &[], verdict: Default::default(), table: None, error: None };
        args.renderer_for(&["x"], true).unwrap().write(&mut out, None, &answer);
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}

#[test]
fn offsets_hold_for_any_bytes_in_each_unit() {
    let parts: [&[u8]; 12] = [
        b"a",
        b"0123456789",
        b"\"",
        b"\\",
        b"\0\r\x7F",
        b"\xFF",
        b"\xE2\x82 ",
        "é".as_bytes(),
        "İß".as_bytes(),
        "😀".as_bytes(),
        "\u{9B}".as_bytes(),
        "\u{2028}".as_bytes(),
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..2000 {
        let (mut bytes, mut spans) = (Vec::new(), Vec::new());
        for _ in 0..rng.usize(..40) {
            let start = bytes.len();
            bytes.extend(parts[rng.usize(..parts.len())]);
            if rng.bool() {
                spans.push(Found {
                    index: 0,
                    shown: start..bytes.len(),
                    original: start..bytes.len(),
                    label: "\"",
                    score: Some(1.0),
                });
            }
        }
        let mut text = String::new();
        answer::mend(&bytes, &mut text, &mut spans);
        for offsets in [Offsets::Chars, Offsets::Bytes, Offsets::Utf16] {
            let mut out = Vec::new();
            let answer = Answer { text: &text, spans: &spans, verdict: Default::default(), table: None, error: None };
            json::Style { offsets, values: false }.write_record(&mut out, &answer);
            assert!(!str::from_utf8(&out).unwrap().contains(|c: char| c.is_control() || c == '\u{2028}'));
            let count = |end: usize| match offsets {
                Offsets::Chars => String::from_utf8_lossy(&bytes[..end]).chars().count(),
                Offsets::Utf16 => String::from_utf8_lossy(&bytes[..end]).encode_utf16().count(),
                Offsets::Bytes => end,
            };
            let expected = spans.iter().map(|Found { original, .. }| {
                let text = String::from_utf8_lossy(&bytes[original.clone()]);
                json!({"start": count(original.start), "end": count(original.end), "label": "\"", "text": text, "score": 1.0})
            });
            let expected = json!({"text": String::from_utf8_lossy(&bytes), "spans": expected.collect::<Vec<_>>()});
            assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), expected);
        }
    }
}

#[test]
fn objects_come_back_as_they_were_spelt() {
    let field = |style| RenderArgs { field: Some("m".into()), ..format(style) };
    for (line, expected) in [
        (
            r#"{"z": 1.50, "m": "\u0061", "a": 1E400 } "#,
            r#"{"z": 1.50, "m": "\u0061", "a": 1E400 ,"fsner":{"spans":[]}}"#,
        ),
        (r#"{"fsner": [1], "m": "a"}"#, r#"{"fsner": {"spans":[]}, "m": "a"}"#),
        (" { }", r#" { "fsner":{"spans":[]}}"#),
        ("{\r\"é\u{9B}\":0}", r#"{ "é\u009b":0,"fsner":{"spans":[]}}"#),
    ] {
        assert_eq!(render(field(Format::Jsonl), Some(line), "a"), expected);
    }
    assert_eq!(
        render(
            field(Format::Redact),
            Some(r#"{"fsner": {"old": "ana"}, "m": "\"ana\"\n", "n": 1.0}"#),
            "\"[ana](user)\"\n"
        ),
        r#"{"fsner": {"redacted":1}, "m": "\"<user>\"\n", "n": 1.0}"#
    );
}

#[test]
fn pretty_lines_cannot_drive_a_terminal() {
    let shown = render(format(Format::Pretty), None, "\x1B]0;x\x07 [a\r\u{202E}](x)\n\u{9B}");
    assert_eq!(anstream::adapter::strip_str(&shown).to_string(), r"\u{1b}]0;x\u{7} [a\r\u{202e}](x)\n\u{9b}");
}

#[test]
fn text_stays_text_in_a_page() {
    assert_eq!(
        render(format(Format::Html), None, "<script>&'\r\n[\"\0](ip)"),
        concat!(
            r#"<p dir="auto">&lt;script&gt;&amp;&#39;&#10;"#,
            r#"<mark style="--hue:187" data-label="ip" title="score 0.99">&quot;\u{0}</mark></p>"#
        )
    );
}

#[test]
fn redaction_covers_the_whole_word_or_address_and_no_more() {
    for (markup, expected) in [
        ("for mary-[ann](user) from", "for <user> from"),
        ("[mary](user)-[ann](user).", "<user>."),
        ("<[mary](user).o'neil+x@mail.example.org>, hi", "<<user>>, hi"),
        ("[mary](user)@[mail](x).example.org", "<user>@<x>"),
        ("[mary](user).ann@[mail](x).org", "<user>"),
        ("mary%40[example](x).org", "<x>"),
        ("user=[root](user) user:[root](user): 'x' '[a](user)'", "user=<user> user:<user>: 'x' '<user>'"),
        ("10.[2.3](ip).4:22 [10.2.3.4](ip):[22](x)", "<ip>:22 <ip>:<x>"),
        ("from [2001](ip):db8::8a2e:7334 port", "from <ip> port"),
        ("addr:2001:db8:0:0:0:0:2:[1](ip): bye", "addr:<ip>: bye"),
        ("2001:[db8](ip):0:0:0:0:2:1", "<ip>"),
        ("[fe80::[1](ip)%eth0]:22", "[<ip>]:22"),
        ("::ffff:[10.2.3.4](ip) ::[1](ip) [2001](ip):db8::", "<ip> <ip> <ip>"),
        ("[2001:db8:](ip):1 [::](ip)ffff:10.2.3.4", "<ip> <ip>"),
        ("mac 00:1b:[44](x):11:3a:b7", "mac <x>"),
        ("at 12:[30](x):45", "at 12:<x>:45"),
        ("sshd[[24324](x)]: /home/[ana](user)/x", "sshd[<x>]: /home/<user>/x"),
        ("wait...[ana](user)...done", "wait...<user>...done"),
        ("Zoe\u{308}-[Ann](user) j\u{FFFD}[rg](user) _[apt](user)", "<user> <user> <user>"),
        ("我是[张三](user)的朋友", "我是<user>的朋友"),
        ("[New](x) [York](x)", "<x> <x>"),
    ] {
        assert_eq!(render(format(Format::Redact), None, markup), expected, "{markup}");
    }
    let users = RenderArgs { redact_labels: vec!["user".into()], ..format(Format::Redact) };
    assert_eq!(render(users, None, "[ana](user) [1.2.3.4](ip)"), "<user> 1.2.3.4");
}

#[test]
fn covers_are_ordered_and_leave_no_letter_of_a_span() {
    let parts = ["a", "f", "12", "z", ":", "::", ".", "-", "@", " ", "é", "张", "["];
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..20_000 {
        let (mut text, mut spans) = (String::new(), Vec::new());
        for _ in 0..rng.usize(..16) {
            let start = text.len();
            text.push_str(parts[rng.usize(..parts.len())]);
            if rng.usize(..3) == 0 {
                spans.push((start..text.len(), ["x", "y"][rng.usize(..2)]));
            }
        }
        let covers: Vec<_> = cover::covers(&text, spans.iter().cloned()).map(|(range, _)| range).collect();
        assert!(covers.windows(2).all(|pair| pair[0].end <= pair[1].start), "{text} {spans:?} {covers:?}");
        for (span, _) in &spans {
            assert!(covers.iter().any(|c| c.start <= span.start && span.end <= c.end), "{text} {spans:?} {covers:?}");
        }
    }
}

/// Each of these would take hours if a span cost as much as its word is long.
#[test]
fn a_word_of_very_many_spans_is_walked_once() {
    for (part, covers) in [("1.", 500_000), ("1:", 500_000), ("1 ", 500_000)] {
        let text = part.repeat(500_000);
        let spans = (0..500_000).map(|index| (2 * index..2 * index + 1, ["x", "y"][index % 2]));
        assert_eq!(cover::covers(&text, spans).count(), covers);
    }
}
