//! `tag --format redact`: what must not come out doesn't.

use fsner::Example;
use serde_json::json;

use crate::{LINE, LINE_SPANS, STRANGE_LINE, TestDir, spans};

const REDACT: &str = "tag ssh.fsner --format redact";

#[test]
fn all_labels_or_chosen_ones_are_replaced() {
    let dir = TestDir::with_table();
    let all = "<time> web1 sshd[<pid>]: Failed password for <user> from <ip> port <port> ssh2\n";
    assert_eq!(dir.run(REDACT, LINE).ok().out, all);
    assert_eq!(dir.run(REDACT, LINE.replace("carol", "mary-ann.lee@example.org")).ok().out, all);
    let chosen = LINE.replace("carol", "<user>").replace("192.0.2.77", "<ip>") + "\n";
    assert_eq!(dir.run(&format!("{REDACT} --redact-labels user,ip"), LINE).ok().out, chosen);
    dir.run(&format!("{REDACT} --redact-labels usr"), LINE).fails(2, "no label \"usr\"");
    dir.run("tag ssh.fsner --redact-labels user", LINE).fails(2, "need --format redact");
}

#[test]
fn pseudonyms_follow_the_value_and_the_key_alone() {
    let dir = TestDir::with_table();
    dir.write("key", "a secret that is long enough");
    dir.write("same", "\u{FEFF}a secret that is long enough\r\n");
    dir.write("other", "another secret that is long enough");
    dir.write("short", "hunter2\n");
    let pseudonym = |key: &str, line: &str| {
        let out = dir.run(&format!("{REDACT} --redact-labels user --redact-key {key}"), line).ok().out;
        out[out.find('<').unwrap()..=out.find('>').unwrap()].to_owned()
    };
    // Users store these, so a later release must give the same.
    let carol = "<user:b00beac601c661d8>";
    assert_eq!(pseudonym("key", LINE), carol);
    assert_eq!(pseudonym("same", &LINE.replace("Failed", "Accepted")), carol);
    assert_ne!(pseudonym("other", LINE), carol);
    assert_ne!(pseudonym("key", &LINE.replace("carol", "karol")), carol);
    dir.run(&format!("{REDACT} --redact-key short"), LINE).fails(1, "must hold 16");
    dir.run(&format!("{REDACT} --redact-key absent"), LINE).fails(1, "cannot read the key absent");
}

#[test]
fn untagged_and_unfamiliar_lines_are_withheld() {
    let dir = TestDir::with_table();
    let input = format!("{LINE} {LINE}\n{STRANGE_LINE}\n");
    let out = dir.run(&format!("{REDACT} --max-line-bytes 100 --withhold-unfamiliar"), input).partly().out;
    assert_eq!(out, "<error: the line is longer than 100 bytes>\n<withheld: unfamiliar>\n");
}

#[test]
fn a_field_is_rewritten_and_no_original_comes_out() {
    let dir = TestDir::with_table();
    let lines = [
        json!({"n": 1, "m": LINE, "fsner": {"spans": [{"text": "carol"}]}}).to_string(),
        json!({"n": 2, "m": STRANGE_LINE}).to_string(),
        json!({"message": LINE}).to_string(),
        json!({"m": [LINE, 7]}).to_string(),
        json!(LINE).to_string(),
        format!(r#"{{"m": "{LINE}", "m": ""}}"#),
        format!(r#"{{"m": "{LINE}""#),
        LINE.to_owned(),
    ];
    let ran =
        dir.run(&format!("{REDACT} --field m --values --withhold-unfamiliar --redact-labels user"), lines.join("\n"));
    assert!(!ran.out.contains("carol") && !ran.err.contains("carol"), "{ran:?}");
    let rows = ran.partly().rows();
    assert_eq!(
        rows[0],
        json!({"n": 1, "m": LINE.replace("carol", "<user>"), "fsner": {"redacted": 1, "exact": true, "pattern": rows[0]["fsner"]["pattern"]}})
    );
    assert_eq!((&rows[1]["m"], &rows[1]["fsner"]["unfamiliar"]), (&json!("<withheld: unfamiliar>"), &json!(true)));
    assert_eq!(rows[2..].iter().filter(|row| row["fsner"]["error"].is_string()).count(), 6);
}

#[test]
fn rules_force_what_the_user_knows() {
    let dir = TestDir::new();
    dir.run(r"learn examples/ssh.txt -o ssh.fsner --always token=\btok_\w+ --never \broot\b", "").ok();
    let out =
        dir.run(&format!("{REDACT} --redact-labels token,user"), LINE.replace("carol", "root") + " tok_a1").ok().out;
    assert!(out.contains("for root from") && out.ends_with(" ssh2 <token>\n"), "{out}");
    dir.run("learn examples/ssh.txt -o x --always token", "").fails(2, "LABEL=REGEX");
    assert_ne!(dir.run("learn examples/ssh.txt -o x --always token=(", "").says("(").status, Some(0));
}

/// Prints the figures of the guide, and holds its rules to what it says of them.
#[test]
fn forms_that_the_examples_lack() {
    let forms = [
        ("user", "quentin"),
        ("user", "mary-ann"),
        ("user", "jo.smyth"),
        ("user", "svc_build"),
        ("user", "mary.lee@example.org"),
        ("ip", "192.168.249.188"),
        ("ip", "2001:db8:85a3::8a2e:370:7334"),
        ("ip", "fe80::a00:27ff:fe4e:66a1"),
    ];
    let dir = TestDir::new();
    let plain = String::from_utf8(dir.read("examples/ssh.txt")).unwrap().replace("www-data", "www");
    let examples: Vec<Example> = plain.lines().map(|line| Example::from_markup(line).unwrap()).collect();
    dir.run("learn - -o bare", &plain).ok();
    dir.run("learn - -o ruled --config examples/rules.toml", &plain).ok();
    for (label, value) in forms {
        let lines = examples.iter().filter_map(|example| {
            let (text, mark) = (example.text(), example.marks().iter().find(|mark| mark.label == label)?);
            Some(format!("{}{value}{}\n", &text[..mark.start], &text[mark.end..]))
        });
        let lines: String = lines.collect();
        let [bare, ruled] = ["bare", "ruled"].map(|table| {
            let out = dir.run(&format!("tag {table} --format redact --redact-labels user,ip"), &lines).ok().out;
            let words = |text: &str| text.split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect::<Vec<_>>();
            let shows_a_part =
                |line: &&str| words(value).iter().any(|part| !part.is_empty() && words(line).contains(part));
            let wholly = out.lines().filter(|line| line.contains(value)).count();
            (wholly, out.lines().filter(shows_a_part).count() - wholly)
        });
        println!(
            "{value}: of {}, wholly and partly in clear: {bare:?}; with the rules {ruled:?}",
            lines.lines().count()
        );
        assert_eq!(bare.1, 0, "{value} was redacted in part");
        assert!(ruled == (0, 0) || !value.contains(['@', ':']), "{value} passed its rule");
    }
}

#[test]
fn the_strings_of_an_array_are_tagged_and_redacted() {
    let dir = TestDir::with_table();
    let line = json!({"m": [{"text": LINE}], "to": [LINE, "", LINE], "none": []}).to_string();
    assert_eq!(spans(&dir.run("tag ssh.fsner --field m.0.text", &line).row()["fsner"]), LINE_SPANS);
    let items = &dir.run("tag ssh.fsner --field to", &line).row()["fsner"]["items"];
    assert_eq!([0, 1, 2].map(|at| spans(&items[at]).len()), [5, 0, 5]);
    assert_eq!(dir.run("tag ssh.fsner --field none", &line).row()["fsner"], json!({"items": []}));
    assert!(dir.run("tag ssh.fsner --field m.1.text", &line).partly().row()["fsner"]["error"].is_string());
    let hidden = LINE.replace("carol", "<user>");
    let row = dir.run(&format!("{REDACT} --field to --redact-labels user"), &line).row();
    assert_eq!((&row["to"], &row["fsner"]["items"][2]["redacted"]), (&json!([hidden, "", hidden]), &json!(1)));
}

#[test]
fn no_flag_uncovers_text_in_silence() {
    let dir = TestDir::with_table();
    assert_eq!(spans(&dir.run("tag ssh.fsner --labels ip,user", LINE).row()), LINE_SPANS[2..4]);
    dir.run("tag ssh.fsner --labels usr", LINE).fails(2, "no label \"usr\"");
    let all = dir.run(REDACT, LINE).ok().out;
    assert_eq!(dir.run(&format!("{REDACT} --labels ip"), LINE).ok().says("--redact-labels does").out, all);
    dir.run(&format!("{REDACT} --min-score 0.9"), LINE).ok().says("leaves in clear");
}

#[test]
fn rules_are_not_lost_when_add_is_forgotten() {
    let dir = TestDir::new();
    dir.run(r"learn examples/ssh.txt -o t --always token=tok_\w+ --recognise card", "").ok();
    dir.run("learn t examples/sudo.txt -o t", "").ok().says("--add t");
    assert_eq!(
        dir.run("tag t --format redact --redact-labels token,card", "tok_a1 4111111111111111").ok().out,
        "<token> <card>\n"
    );
    dir.run("learn examples/ssh.txt -o t --strict", "").fails(1, "lacks 1 rule and 1 recogniser");
}

#[test]
fn one_strange_line_withholds_its_document() {
    let dir = TestDir::with_table();
    let document = format!("{LINE}\n{LINE}\n{LINE}\ncard 4111111111111111 of Ida Berg was declined\n");
    let out = dir.run(&format!("{REDACT} --withhold-unfamiliar --documents"), document).ok().out;
    assert_eq!(out, "<withheld: unfamiliar>\n");
}

#[test]
fn eval_maps_labels_and_counts_leaks() {
    let dir = TestDir::with_table();
    let test = LINE.replace("carol", "[carol](USER)").replace("web1", "[web1](HOST)").replace("ssh2", "[ssh2](NOISE)");
    let scores = dir.run("eval ssh.fsner - --json --map USER=user --map NOISE=", test).row();
    assert_eq!(
        [&scores["right"], &scores["leaked"], &scores["labels"]["HOST"]["leaked"]],
        [&json!(1), &json!(0.5), &json!(1.0)]
    );
    // The time, the pid, the address and the port, of all that is unmarked and no space.
    assert!((scores["other_text_hidden"].as_f64().unwrap() - 32.0 / 68.0).abs() < 1e-9, "{scores}");
}

#[test]
fn a_line_that_is_not_exact_keeps_only_known_words_times_and_counts() {
    let line = "Dec 24 18:02:11 web1 cupsd[77]: ERROR password for zelda, pin 4821, port 631, card 4111 1111 1111 1111";
    let out = TestDir::with_table().run(&format!("{REDACT} --redact-labels ip"), line).ok().out;
    assert!(
        out.starts_with("Dec 24 18:02:11 ")
            && out.contains(" cupsd[77]: ERROR password for <unknown>, ")
            && out.contains("port 631"),
        "{out}"
    );
    assert!(!out.contains("4821") && !out.contains("1111"), "{out}");
}

#[test]
fn a_log_tables_json_stays_json_and_a_binary_file_is_refused() {
    let dir = TestDir::new();
    let examples = [r#"{"user":"[ida](user)","pid":[12](pid)}"#, r#"{"user":"[bo](user)","pid":[345](pid)}"#];
    dir.run("learn - --from markup --profile logs -o t", examples.join("\n")).ok();
    assert_eq!(
        dir.run("tag t --format redact", r#"{"user":"x\"y","pid":7}"#).row(),
        json!({"user": "<user>", "pid": "<pid>"})
    );
    dir.run("tag t --format redact", b"\x1f\x8b\x08 ida").fails(1, "is compressed");
}
