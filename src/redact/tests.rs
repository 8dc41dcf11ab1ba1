//! Tests of what redaction covers.

use super::*;
use crate::find::{Candidate, Finder};
use crate::text::RawSpan;
use crate::{EncoderChoice, Example, Learner, Spans};

/// Redacts `spans` of a log line as if they had been found, and it were exact.
fn replaced<'a>(redactor: &Redactor, text: &[u8], spans: impl IntoIterator<Item = (Range<usize>, &'a str)>) -> String {
    static FOUND: std::sync::LazyLock<Spans> = std::sync::LazyLock::new(|| {
        let examples = [Example::from_markup("12:00:01 a=[1](ip) b=[2](user) c=[3](x)").unwrap()];
        let (table, _) = Learner::new().encoder(EncoderChoice::None).learn(&examples).unwrap();
        Engine::new(table, &crate::Options::new()).unwrap().tag(examples[0].text()).unwrap()
    });
    let number = |label: &str| FOUND.view().table().labels().iter().position(|known| known == label).unwrap() as u32;
    let spans = spans
        .into_iter()
        .map(|(bytes, label)| Candidate::proposed(RawSpan::new(bytes, number(label), 1.0), Finder::Pattern));
    let mut out = Vec::new();
    redactor.write(text, SpansRef { spans: &Vec::from_iter(spans), ..FOUND.view() }, &mut out);
    String::from_utf8(out).unwrap()
}

fn redacted(redactor: &Redactor, markup: &str) -> String {
    let example = Example::from_markup(markup).unwrap();
    replaced(
        redactor,
        example.text().as_bytes(),
        example.marks().iter().map(|mark| (mark.start..mark.end, &*mark.label)),
    )
}

#[test]
fn a_byte_that_is_not_utf8_is_part_of_its_word_and_of_its_pseudonym() {
    let redactor = Redactor::new().secret("0123456789abcdef").unwrap();
    let out = replaced(&redactor, b"\xE9 j\xF6rg \xE2\x82", [(4..6, "user")]);
    assert_eq!(out, redacted(&redactor, "\u{FFFD} [j\u{FFFD}rg](user) \u{FFFD}"));
}

#[test]
fn a_colour_escape_is_no_part_of_a_word_or_of_its_pseudonym() {
    let redactor = Redactor::new().secret("0123456789abcdef").unwrap();
    let out = replaced(&redactor, b"\x1b[1;32m\x1b[Kmary-ann\x1b[0m", [(15..18, "user")]);
    assert_eq!(out, format!("\x1b[1;32m\x1b[K{}\x1b[0m", redacted(&redactor, "[mary-ann](user)")));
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
        ("[Ada](user)'s, [O](user)’Shea’s and [it's](x)", "<user>'s, <user>’s and <x>"),
    ] {
        assert_eq!(redacted(&Redactor::new(), markup), expected, "{markup}");
    }
    let users = Redactor::new().labels(["user"]);
    assert_eq!(redacted(&users, "[ana](user) [1.2.3.4](ip)"), "<user> 1.2.3.4");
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
