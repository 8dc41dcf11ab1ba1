//! Tests of each output format, as its flags make it.

use fsner::Example;
use fsner::output::{Answer, Found};

use super::*;

fn found(example: &Example) -> Vec<Found<'_>> {
    let marks = example.marks().iter();
    marks
        .map(|m| Found { shown: m.start..m.end, original: m.start..m.end, label: &m.label, score: Some(0.9876) })
        .collect()
}

/// Renders the marks of `markup` as if they had been found.
fn render(args: RenderArgs, markup: &str) -> String {
    let example = Example::from_markup(markup).unwrap();
    let renderer = args.for_files(false, false).renderer(&["user", "ip", "x"]).unwrap();
    let mut out = Vec::new();
    renderer.write(&mut out, None, &Answer::untagged(example.text(), &found(&example)));
    assert_eq!(out.pop(), Some(b'\n'));
    String::from_utf8(out).unwrap()
}

fn format(format: Format) -> RenderArgs {
    RenderArgs { format: Some(format), ..RenderArgs::default() }
}

#[test]
fn json_has_the_agreed_form() {
    assert_eq!(
        render(RenderArgs { values: true, ..format(Format::Jsonl) }, "[a](x) [b](ip) [c](x)"),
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
        let answer = Answer::untagged("a", &[]);
        args.renderer_for(&["x"], true).unwrap().write(&mut out, None, &answer);
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}

#[test]
fn pretty_lines_cannot_drive_a_terminal() {
    let shown = render(format(Format::Pretty), "\x1B]0;x\x07 [a\r\u{202E}](x)\n\u{9B}");
    assert_eq!(anstream::adapter::strip_str(&shown).to_string(), r"\u{1b}]0;x\u{7} [a\r\u{202e}](x)\n\u{9b}");
}

#[test]
fn text_stays_text_in_a_page() {
    assert_eq!(
        render(format(Format::Html), "<script>&'\r\n[\"\0](ip)"),
        concat!(
            r#"<p dir="auto">&lt;script&gt;&amp;&#39;&#10;"#,
            r#"<mark style="--hue:187" data-label="ip" title="score 0.99">&quot;\u{0}</mark></p>"#
        )
    );
}
