//! Patterns, key rules and headers: what is exact, and what a line that is not exact keeps.

use std::collections::BTreeMap;

use fsner::{EncoderChoice, Engine, Example, Learner, Options, Profile, Table};

use crate::{SSH, engine, found, marked};

const HEADER: &str = "Mar 17 09:00:20 db-eu sshd[8432]:";

fn learnt(examples: &[Example]) -> Table {
    Learner::new().profile(Profile::Logs).encoder(EncoderChoice::None).learn(examples).unwrap().0
}

/// The line in typed markup, as it is tagged, after `!` if it is not exact.
fn parsed(engine: &Engine, text: &str) -> String {
    let spans = engine.tag(text).unwrap();
    let mut shown = text.to_owned();
    for span in spans.iter().collect::<Vec<_>>().iter().rev() {
        shown.replace_range(span.start..span.end, &format!("[{}]({})", &text[span.start..span.end], span.label));
    }
    if spans.is_exact() { shown } else { format!("!{shown}") }
}

/// Each of `expected` is a line as [`parsed`] shows it.
#[track_caller]
fn assert_parses(examples: &str, expected: &[&str]) {
    let engine = engine(&learnt(&marked(examples)));
    for expected in expected {
        let line = Example::from_markup(expected.trim_start_matches('!')).unwrap();
        assert_eq!(parsed(&engine, line.text()), *expected);
    }
}

#[test]
fn values_of_forms_that_the_examples_lack_are_found() {
    let mut engines = BTreeMap::new();
    for case in include_str!("../cases/lines.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(case).unwrap();
        let engine = engines.entry(case["examples"].to_string()).or_insert_with(|| {
            let path = format!("tests/cases/examples/{}", case["examples"].as_str().unwrap());
            engine(&learnt(&fsner::read_examples(path).unwrap()))
        });
        let expected = case["expect"].as_str().unwrap();
        let shown = parsed(engine, Example::from_markup(expected).unwrap().text());
        assert_eq!(shown.trim_start_matches('!'), expected, "{}", case["kind"]);
    }
}

#[test]
fn a_line_that_can_be_cut_in_two_ways_is_not_exact() {
    assert_parses(
        "12:00:01 moved [a b](from) to [c d](to)\n12:00:02 moved [e](from) to [f](to)\n12:00:03 moved [g h i](from) to [j k l](to)",
        &["12:00:04 moved [old notes](from) to [new notes](to)"],
    );
    let engine =
        engine(&learnt(&marked("at 12:00:01 moved [a b](from) to [c d](to)\nat 12:00:02 moved [e](from) to [f](to)")));
    assert!(!engine.tag("at 12:00:04 moved how to cook to kitchen").unwrap().is_exact());
}

#[test]
fn examples_that_disagree_make_their_lines_inexact_and_are_warned_of() {
    let examples = marked("12:00:01 lost [4](count) of 9 packets\n12:00:02 lost 5 of [8](count) packets");
    let (table, report) = Learner::new().profile(Profile::Logs).learn(&examples).unwrap();
    assert!(!engine(&table).tag("12:00:03 lost 1 of 2 packets").unwrap().is_exact());
    assert!(report.warnings.iter().any(|warning| warning.contains("contradict")), "{report:?}");
}

#[test]
fn a_new_message_keeps_its_header_and_is_judged_apart_from_it() {
    let spans = engine(&SSH).tag(format!("{HEADER} PAM: jlarsen locked")).unwrap();
    assert!(!spans.is_exact() && spans.is_unfamiliar());
    assert!(spans.iter().map(|span| (span.label, span.start)).take(2).eq([("time", 0), ("pid", 27)]));
}

#[test]
fn any_message_is_exact_if_the_examples_mark_only_their_headers() {
    assert_parses(
        "[I](level)[0312 10:11:12.5](time) [7](pid) a.go:12] up\n[E](level)[0313 10:11:13.5](time) [81](pid) bc.go:3] no disk left",
        &[
            "[W](level)[1101 23:00:00.1](time)   [4410](pid) x_y.go:901] \"quoted\" and 10.0.0.1",
            "!not a line of this log",
        ],
    );
}

#[test]
fn key_rules_take_pairs_in_any_order_and_no_key_inside_quotes() {
    assert_parses(
        "a=1 src=[10.0.0.1](src) msg=\"[x y](msg)\" n=2\nsrc=[10.0.0.2](src) DF user=[bo](user) a=3",
        &[
            "user=\"[Ida Berg](user)\" new=\"src=10.9.9.9\" msg=\"[say \\\"user=x\\\"](msg)\" DF src=[::1](src)",
            "src=- a=4 user=[al](user)",
            "!user=[al](user) said hello a=4",
        ],
    );
    assert_parses(
        r#"{"from":{"ip":"[10.0.0.1](src)"},"to":{"ip":"[10.0.0.2](dst)","port":[22](port)},"ok":true}"#,
        &[r#"{"n":null,"to": {"port":[443](port), "ip": "[::2](dst)"},"from":{"ip":"[::1](src)"}}"#],
    );
}

#[test]
fn a_cell_may_be_empty_or_quoted_but_a_row_has_its_number_of_cells() {
    let rows = "7,[ana](user),,[read](action),[90](bytes)\n8,,x y,[write](action),[4](bytes)";
    let expected = ["9,\"[Holt, Mira](user)\",z,,[77](bytes)", "9,[a b](user),,[read](action),-"];
    assert_parses(rows, &expected);
    assert_parses(&rows.replace(',', "\t"), &[&expected[1].replace(',', "\t")]);
    assert!(!engine(&learnt(&marked(rows))).tag("9,bo,,read,1,200").unwrap().is_exact());
}

#[test]
fn the_lines_of_a_text_get_the_spans_that_they_get_one_by_one() {
    let lines =
        [format!("{HEADER} pam_unix(sshd:session): session closed for user ida"), "card of Ida Berg declined".into()];
    let (engine, exact) = (engine(&SSH), format!("{0}\r\n\n{0}\n", lines[0]));
    assert_eq!(found(&engine, lines.join("\n")), [found(&engine, &lines[0]), found(&engine, &lines[1])].concat());
    assert_eq!(found(&engine, &exact).iter().filter(|span| *span == "user:ida").count(), 2);
    let [exact, mixed] = [exact, lines.join("\n")].map(|text| engine.tag(text).unwrap());
    assert!(exact.is_exact() && !mixed.is_exact() && mixed.is_unfamiliar());
    assert_eq!((engine.stats().texts, engine.stats().exact), (6, 3));
}

#[test]
fn examples_may_be_events_of_several_lines() {
    let examples = [
        "[10:00:01](time) [INFO](level) [all is well](message)",
        "[10:00:02](time) [ERROR](level) [no disk](message)\n[a.IoError](error): full\n\tat a.B(B.java:1)",
        "[10:00:03](time) [WARN](level) [slow](message)\n[b.Timeout](error): after 3 s\n\tat c.D(D.java:9)\n\tat e.F(F.java:2)",
    ];
    let table = learnt(&examples.map(|example| Example::from_markup(example).unwrap()));
    let engine = Engine::new(table, &Options::new().multiline(true)).unwrap();
    let expected = "[11:00:00](time) [ERROR](level) [it broke again](message)\r\n[x.Bad$1](error): why: not\r\n\tat y.Z\r\n\t... 4 more\n\
                    [11:00:01](time) [INFO](level) [mended](message)";
    assert_eq!(parsed(&engine, Example::from_markup(expected).unwrap().text()), expected);
}

#[test]
fn thousands_of_examples_teach_all_that_a_few_do() {
    let mut rng = fastrand::Rng::with_seed(1);
    let fresh = |c: char| if c.is_ascii_digit() && c != '2' { rng.char('0'..='1') } else { c };
    let many: String = include_str!("../../examples/ssh.txt").repeat(150).chars().map(fresh).collect();
    let engine = engine(&learnt(&marked(&many)));
    for message in ["Failed password for ida from", "Refused a key of ida from"] {
        let spans = found(&engine, format!("{HEADER} {message} 2001:db8::42:8329 port 22 ssh2"));
        assert!(spans.contains(&"ip:2001:db8::42:8329".to_owned()), "{spans:?}");
    }
}

#[test]
fn a_line_with_more_readings_than_could_be_tried_is_answered_and_is_not_exact() {
    let slots = |words: &str| (0..8).map(|n| format!("[{words}](l{n}) to ")).collect::<String>() + "end 12:00";
    let engine = engine(&learnt(&marked(&[slots("a b"), slots("c"), slots("d e f")].join("\n"))));
    assert!(engine.tag("x to ".repeat(8) + "end 12:00").unwrap().is_exact());
    assert!(!engine.tag("x to ".repeat(20_000) + "end 12:00").unwrap().is_exact());
}

#[test]
fn any_bytes_give_sorted_spans_within_the_text() {
    let examples =
        marked(&[include_str!("../../examples/ssh.txt"), include_str!("../../examples/access.txt")].concat());
    let engine = Engine::new(learnt(&examples), &Options::new().multiline(true)).unwrap();
    let pieces: [&[u8]; 14] = [
        b"\"",
        b"\\",
        b" ",
        b"[",
        b"]",
        b"=",
        b"\n",
        b"\x1b[0m",
        b"\xff",
        "é".as_bytes(),
        b"user=",
        b"{\"a\":",
        b"-",
        b"::",
    ];
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let mut line = examples[rng.usize(..examples.len())].text().as_bytes().to_vec();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..=line.len());
            line.splice(at..line.len().min(at + rng.usize(..4)), pieces[rng.usize(..pieces.len())].iter().copied());
        }
        let mut done = 0;
        for span in engine.tag(&line).unwrap().iter() {
            assert!(done <= span.start && span.start < span.end && span.end <= line.len(), "{}", line.escape_ascii());
            done = span.end;
        }
    }
}

#[test]
fn any_examples_can_be_learnt_from_and_no_exact_answer_contradicts_one() {
    let pieces = [
        "a", "é", "7", " ", " ", "\"", "'", "=", ": ", ",", "[", "]", "{", "}", "\n", "\t", "\\", "-", "k=", "1.2.3.4",
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..400 {
        let example = |_| {
            let (mut text, mut marks) = (String::new(), Vec::new());
            for _ in 0..rng.usize(1..5) {
                (0..rng.usize(..7)).for_each(|_| text += pieces[rng.usize(..pieces.len())]);
                let value = [" v ", " 42 ", " two words "][rng.usize(..3)];
                let label = rng.char('a'..='c').to_string();
                marks.push(fsner::Mark { start: text.len() + 1, end: text.len() + value.len() - 1, label });
                text += value;
            }
            Example::new(text, marks).unwrap()
        };
        let examples: Vec<Example> = (0..4).map(example).collect();
        let engine = engine(&learnt(&examples));
        for example in examples.iter().filter(|example| !example.text().contains('\n')) {
            let spans = engine.tag(example.text()).unwrap();
            let marks = example.marks().iter().map(|mark| (mark.start, mark.end, &*mark.label));
            assert!(
                !spans.is_exact() || spans.iter().map(|span| (span.start, span.end, span.label)).eq(marks),
                "{examples:?}"
            );
        }
    }
}

#[test]
fn a_label_that_is_added_later_keeps_the_kind_of_its_own_marks() {
    let old = marked(
        "[10:00:01](time) read part 33 from cache\n[10:00:02](time) read part 7 from cache\n\
         [10:00:03](time) stored 12 KB\n[10:00:04](time) stored 9 MB",
    );
    let new = marked(
        "[10:00:05](time) sent [40 KB](size)\n[10:00:06](time) kept [2 MB](size)\n[10:00:07](time) freed [7 GB](size)",
    );
    let (table, _) = Learner::extending(&learnt(&old)).unwrap().learn(&new).unwrap();
    assert_eq!(parsed(&engine(&table), "11:00:00 read part 5 from cache"), "[11:00:00](time) read part 5 from cache");
}

#[test]
fn a_label_that_is_added_to_the_header_of_one_line_is_found_in_every_kind_of_line() {
    let hosts =
        ["[Mar 17 09:00:20](time) [db-eu](host) sshd[[8432](pid)]:", "Mar 17 09:00:20 [db-eu](host) sshd[8432]:"];
    let messages =
        ["Invalid user [ana](user) from [10.0.0.1](ip) port [22](port)", "Invalid user ana from 10.0.0.1 port 22"];
    for (header, message) in hosts.into_iter().zip(messages) {
        let learner = Learner::extending(&SSH).unwrap();
        let engine = engine(&learner.learn(&marked(&format!("{header} {message}"))).unwrap().0);
        for line in include_str!("../../examples/auth.log").lines().filter(|line| line.contains("sshd")) {
            let host = format!("host:{}", line.split(' ').nth(3).unwrap());
            assert!(found(&engine, line).contains(&host), "{}", parsed(&engine, line));
        }
    }
}

#[test]
fn any_lines_can_be_discovered_and_each_kind_parses_its_example() {
    let pieces = [
        "a", "é", "7", " ", " ", "\"", "=", ": ", ",", "|", "[", "]", "{", "\t", "\\", "/", "-", "12:00:01", "INFO",
        "\u{1}", " KB",
    ];
    let (mut rng, mut checked) = (fastrand::Rng::with_seed(4), 0);
    for round in 0..2000 {
        let mut text = |most| String::from_iter((0..rng.usize(..most)).map(|_| pieces[rng.usize(..pieces.len())]));
        let (header, mut discoverer) = (text(8), fsner::discover::Discoverer::new());
        (0..12).for_each(|_| discoverer.add(header.clone() + &text(9)));
        let found = discoverer.finish();
        let Some(table) = (round % 50 == 0).then(|| found.table().ok()).flatten() else { continue };
        let engine = engine(&table);
        for kind in &found.kinds {
            assert_eq!(engine.tag(&kind.example).unwrap().pattern(), Some(&*kind.pattern), "{kind:?}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn a_new_label_leaves_the_older_examples_their_fragments() {
    let old = marked(
        "probe of ([10.0.0.1](ip)) via [eth0](device) ended\nlink to ([10.0.0.2](ip)) via [wlan1](device) is up",
    );
    let table = Learner::extending(&learnt(&old)).unwrap().learn(&marked("job [17](job) done")).unwrap().0;
    let spans = engine(&table).tag("no route for (10.9.9.9) via bond3 today").unwrap();
    // That is the score of a fragment, and the tagger's is another.
    assert_eq!(spans.iter().map(|span| (span.label, span.score)).next(), Some(("ip", 0.8)));
}
