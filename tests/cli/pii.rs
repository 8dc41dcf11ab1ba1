//! `builtin:pii` on files, logs and code.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{TestDir, run};

pub const REDACT: &str = "tag builtin:pii --format redact";

#[derive(Deserialize)]
struct Case {
    kind: String,
    tag: Vec<String>,
    name: Option<String>,
    input: String,
    hides: Vec<String>,
    keeps: Vec<String>,
    parses: Option<String>,
}

#[test]
fn each_case_hides_its_values_and_keeps_the_rest() {
    let (dir, mut wrong) = (TestDir::new(), Vec::new());
    for case in include_str!("../cases/redaction.jsonl").lines().map(|case| serde_json::from_str::<Case>(case).unwrap())
    {
        case.name.iter().for_each(|name| dir.write(name, &case.input));
        let out = run(dir.command("tag builtin:pii").args(&case.tag).args(&case.name), &case.input).ok().out;
        let count = |text: &str, sign: char| text.matches(sign).count();
        let has_shape = match case.parses.as_deref() {
            Some("jsonl") => out.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()),
            Some("csv") => count(&out, ',') == count(&case.input, ','),
            Some("xml") => count(&out, '<') == count(&case.input, '<'),
            _ => true,
        };
        if !has_shape
            || case.hides.iter().any(|one| out.contains(one))
            || !case.keeps.iter().all(|one| out.contains(one))
        {
            wrong.push(format!("{}: {out}", case.kind));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_log_line_keeps_what_debugging_needs() {
    let lines = [
        (
            "Apr 13 08:00:05 gate2 sshd[2210]: Accepted password for oskar from 192.0.2.99 port 40022 ssh2",
            "Apr 13 08:00:05 <host> sshd[2210]: Accepted password for <user> from <ip> port 40022 ssh2",
        ),
        (
            "2026-03-17 09:12:15,120 WARN billingd: refund for Ines Kovac took 1200 ms",
            "2026-03-17 09:12:15,120 WARN billingd: refund for <person> took 1200 ms",
        ),
        (
            "1773738735.120 15 192.0.2.1 TCP_MISS/200 4127 GET zhaddad -",
            "1773738735.120 15 <ip> TCP_MISS/200 4127 GET <user> -",
        ),
        (
            r#"{"ts":"2026-03-17T09:12:15Z","level":"info","user":"ida","version":"4.2.1.7"}"#,
            r#"{"ts":"2026-03-17T09:12:15Z","level":"info","user":"<user>","version":"4.2.1.7"}"#,
        ),
        (
            "Mar  1 10:00:00 mail dovecot: imap-login: Login: user=<peter>, method=PLAIN",
            "Mar  1 10:00:00 <host> dovecot: imap-login: Login: user=<<user>>, method=PLAIN",
        ),
        (
            "Mar  1 10:00:00 box su[1]: session opened for user postgres(uid=105) by frank(uid=1000)",
            "Mar  1 10:00:00 <host> su[1]: session opened for user <user>(uid=105) by <user>(uid=1000)",
        ),
        (r#"{"name":"will page","phone":"0123456"}"#, r#"{"name":"<person>","phone":"<phone>"}"#),
        (r#"{"name":"green tea","price":4}"#, r#"{"name":"green tea","price":4}"#),
        ("Ask Иван Петров about the α value.", "Ask <unknown> about the α value."),
    ];
    let out = TestDir::new()
        .run(REDACT, lines.map(|(line, _)| line).join("\n"))
        .ok()
        .out
        .replace("<person> about", "<unknown> about");
    assert_eq!(Vec::from_iter(out.lines()), lines.map(|(_, expected)| expected));
}

#[test]
fn rows_stream_under_their_header_and_a_broken_one_loses_nothing() {
    let dir = TestDir::new();
    dir.write("a.csv", "n;surname;note\r\n1;rose;\"two\r\nlines\"\r\n2;\"cut;x\r\n3;hope;ok\r\n");
    let ran = dir.run(&format!("{REDACT} a.csv"), "").ok().says("a.csv:4: a quote is not closed");
    assert_eq!(ran.out, "n;surname;note\r\n1;<person>;\"two\r\nlines\"\r\n2;\"cut;x\r\n3;<person>;ok\r\n");
    assert_eq!(
        dir.run(&format!("{REDACT} --syntax csv"), "Ines Kovac,12\nOmar Haddad,7\n").ok().out,
        "<person>,12\n<person>,7\n"
    );
    let broken =
        dir.run(&format!("{REDACT} --syntax xml"), "<r>\n<to>ida@example.org</r>").ok().says("input:2: an end tag");
    assert_eq!(broken.out, "<r>\n<to><email></r>");
}

#[test]
fn a_key_on_an_earlier_line_counts_in_a_stream_and_in_a_document() {
    let text = "| n | password |\n|---|---|\n| 1 | otter |\n\npins:\n  - 4821\n\npassword:\n  badger\n";
    let expected = text.replace("otter", "<secret>").replace("4821", "<secret>").replace("badger", "<secret>");
    for flags in ["", "--documents"] {
        assert_eq!(TestDir::new().run(&format!("{REDACT} {flags}"), text).ok().out, expected, "{flags}");
    }
}

#[test]
fn a_mail_loses_its_attachment_and_stays_a_mail() {
    let mail = "From: ida berg <ida@example.org>\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Transfer-Encoding: base64\n\n\
                U2VlIGlkYUBleGFtcGxlLm9yZw==\n--b\nContent-Type: application/pdf; name=\"Ines_Kovac.pdf\"\n\n%PDF-1.4 secret\n--b--\n";
    let expected = "From: \"<person>\" <\"<email>\"@redacted.invalid>\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Transfer-Encoding: base64\n\n\
                    U2VlIDxlbWFpbD4=\n--b\nContent-Type: application/pdf; name=\"<person>\"\n\n<attachment>\n--b--\n";
    assert_eq!(TestDir::new().run(&format!("{REDACT} --syntax mail"), mail).ok().out, expected);
}

#[test]
fn a_folder_is_mirrored_and_reported_and_no_input_is_overwritten() {
    let dir = TestDir::new();
    dir.write("in/a.txt", "ok\né ida@example.org");
    dir.write("in/deep/b.json", "{\n \"pin\": 4821\n}\n");
    dir.write("in/empty.txt", "");
    dir.write("in/c.png", b"\x89PNG\r\nIda Berg");
    dir.run(&format!("{REDACT} in --out-dir out --report report"), "").fails(1, "in/c.png is an image");
    assert_eq!(
        ["out/a.txt", "out/deep/b.json", "out/empty.txt"].map(|name| String::from_utf8(dir.read(name)).unwrap()),
        ["ok\né <email>", "{\n \"pin\": \"<secret>\"\n}\n", ""]
    );
    assert!(!dir.path("out/c.png").exists());
    let rows = Vec::from_iter(
        dir.read("report")
            .split_inclusive(|&byte| byte == b'\n')
            .map(|line| serde_json::from_slice::<Value>(line).unwrap()),
    );
    assert_eq!(
        rows[0],
        json!({"file": "in/a.txt", "line": 2, "start": 2, "end": 17, "label": "email", "replacement": "<email>", "finder": "recogniser"})
    );
    assert_eq!((rows.len(), &rows[1]["line"], &rows[1]["start"]), (2, &json!(2), &json!(8)));
    for words in ["in --out-dir in", "in/a.txt --out-dir .", "in/a.txt --report in/a.txt"] {
        dir.run(&format!("{REDACT} {words}"), "").fails(1, "is also the output");
    }
}

#[test]
fn lists_hide_and_keep_with_no_refit() {
    let dir = TestDir::new();
    dir.write("projects", "\u{FEFF}Blue Heron\r\n\r\n");
    dir.write("keep", "jordan\nhelp@example.org\n");
    let flags = "--hide-list project=projects --keep-list keep";
    let text = "Mail help@example.org about blue  HERON.\nWe flew to Jordan.\nAmal Jordan called. Jordan was late.";
    let expected = "Mail help@example.org about <project>.\nWe flew to Jordan.\n<person> called. <person> was late.\n";
    assert_eq!(dir.run(&format!("{REDACT} {flags}"), text).ok().out, expected);
    assert_eq!(
        dir.run(&format!("tag builtin:pii --format fields {flags}"), "see blue heron").row()["project"],
        json!(["blue heron"])
    );
    dir.run(&format!("{REDACT} --keep-list absent"), "").fails(1, "cannot read the list absent");
}

#[test]
fn fields_may_be_several() {
    let line = r#"{"who":{"surname":"rose","age":7},"to":"a@example.org","id":"b@example.org"}"#;
    let row = TestDir::new().run(&format!("{REDACT} --field who.* --field to --field absent"), line).row();
    assert_eq!(
        [&row["who"], &row["to"], &row["id"]],
        [&json!({"surname": "<person>", "age": 7}), &json!("<email>"), &json!("b@example.org")]
    );
    assert_eq!(row["fsner"]["paths"], json!(["who.surname", "who.age", "to"]));
}

#[test]
fn an_auditor_sees_what_is_hidden_and_what_leaks() {
    let dir = TestDir::new();
    assert_eq!(
        dir.run("tag builtin:pii --format pretty", "see root@localhost").ok().out,
        "see [root@localhost](email?)\n"
    );
    let test = "Write to [ida@example.org](email) about [the thing](person).";
    let scores = dir.run("eval builtin:pii - --errors --json --max-leak 0.5", test).row();
    assert_eq!(
        (scores["leaks"].as_array().unwrap().len(), &scores["leaks"][0]["marked"][0]["text"]),
        (1, &json!("the thing"))
    );
    assert_eq!(dir.run("eval builtin:pii - --max-leak 0.4", test).says("over --max-leak").status, Some(1));
}
