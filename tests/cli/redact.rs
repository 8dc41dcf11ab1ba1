//! `tag --format redact`: what must not come out doesn't.

use serde_json::json;

use crate::{Desk, LINE, STRANGE_LINE};

const REDACT: &str = "tag ssh.fsner --format redact";

#[test]
fn all_labels_or_chosen_ones_are_replaced() {
    let desk = Desk::with_table();
    let all = "<time> web1 sshd[<pid>]: Failed password for <user> from <ip> port <port> ssh2\n";
    assert_eq!(desk.run(REDACT, LINE).ok().out, all);
    assert_eq!(desk.run(REDACT, LINE.replace("carol", "mary-ann.lee@example.org")).ok().out, all);
    let chosen = LINE.replace("carol", "<user>").replace("192.0.2.77", "<ip>") + "\n";
    assert_eq!(desk.run(&format!("{REDACT} --redact-labels user,ip"), LINE).ok().out, chosen);
    desk.run(&format!("{REDACT} --redact-labels usr"), LINE).fails(2, "no label \"usr\"");
    desk.run("tag ssh.fsner --redact-labels user", LINE).fails(2, "need --format redact");
}

#[test]
fn pseudonyms_follow_the_value_and_the_key_alone() {
    let desk = Desk::with_table();
    desk.write("key", "a secret that is long enough");
    desk.write("same", "\u{FEFF}a secret that is long enough\r\n");
    desk.write("other", "another secret that is long enough");
    desk.write("short", "hunter2\n");
    let pseudonym = |key: &str, line: &str| {
        let out = desk.run(&format!("{REDACT} --redact-labels user --redact-key {key}"), line).ok().out;
        out[out.find('<').unwrap()..=out.find('>').unwrap()].to_owned()
    };
    // Users store these, so a later release must give the same.
    let carol = "<user:PSEUDONYM>";
    assert_eq!(pseudonym("key", LINE), carol);
    assert_eq!(pseudonym("same", &LINE.replace("Failed", "Accepted")), carol);
    assert_ne!(pseudonym("other", LINE), carol);
    assert_ne!(pseudonym("key", &LINE.replace("carol", "karol")), carol);
    desk.run(&format!("{REDACT} --redact-key short"), LINE).fails(1, "must hold 16");
    desk.run(&format!("{REDACT} --redact-key absent"), LINE).fails(1, "cannot read the key absent");
}

#[test]
fn untagged_and_unfamiliar_lines_are_withheld() {
    let desk = Desk::with_table();
    let input = format!("{LINE} {LINE}\n{STRANGE_LINE}\n");
    let out = desk.run(&format!("{REDACT} --max-line-bytes 100 --withhold-unfamiliar"), input).ok().out;
    assert_eq!(out, "<error: the line is longer than 100 bytes>\n<withheld: unfamiliar>\n");
}

#[test]
fn a_field_is_rewritten_and_no_original_comes_out() {
    let desk = Desk::with_table();
    let lines = [
        json!({"n": 1, "m": LINE, "fsner": {"spans": [{"text": "carol"}]}}).to_string(),
        json!({"n": 2, "m": STRANGE_LINE}).to_string(),
        json!({"message": LINE}).to_string(),
        json!({"m": [LINE]}).to_string(),
        json!(LINE).to_string(),
        format!(r#"{{"m": "{LINE}", "m": ""}}"#),
        format!(r#"{{"m": "{LINE}""#),
        LINE.to_owned(),
    ];
    let ran =
        desk.run(&format!("{REDACT} --field m --values --withhold-unfamiliar --redact-labels user"), lines.join("\n"));
    assert!(!ran.out.contains("carol") && !ran.err.contains("carol"), "{ran:?}");
    let rows = ran.rows();
    assert_eq!(rows[0], json!({"n": 1, "m": LINE.replace("carol", "<user>"), "fsner": {"redacted": 1}}));
    assert_eq!((&rows[1]["m"], &rows[1]["fsner"]["unfamiliar"]), (&json!("<withheld: unfamiliar>"), &json!(true)));
    assert_eq!(rows[2..].iter().filter(|row| row["fsner"]["error"].is_string()).count(), 6);
}

#[test]
fn rules_force_what_the_user_knows() {
    let desk = Desk::new();
    desk.run(r"learn examples/ssh.txt -o ssh.fsner --always token=\btok_\w+ --never \broot\b", "").ok();
    let out =
        desk.run(&format!("{REDACT} --redact-labels token,user"), LINE.replace("carol", "root") + " tok_a1").ok().out;
    assert_eq!(out, LINE.replace("carol", "root") + " <token>\n");
    desk.run("learn examples/ssh.txt -o x --always token", "").fails(2, "LABEL=REGEX");
    assert_ne!(desk.run("learn examples/ssh.txt -o x --always token=(", "").says("(").status, Some(0));
}
