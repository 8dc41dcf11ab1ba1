//! Logs whose lines share less than one format string: lists, rows, several senders, and marks that disagree.

use serde_json::{Value, json};

use crate::{TestDir, spans};

/// For each of the `lines`, whether it is exact, and its spans as `label=text`.
fn answers(examples: &[impl AsRef<str>], lines: &[&str]) -> Vec<(bool, String)> {
    let dir = TestDir::new();
    dir.run(
        "learn - -o t --profile logs --encoder none",
        Vec::from_iter(examples.iter().map(AsRef::as_ref)).join("\n"),
    )
    .ok();
    let shown =
        |row: &Value| Vec::from_iter(spans(row).iter().map(|(label, text)| format!("{label}={text}"))).join("; ");
    dir.run("tag t", lines.join("\n")).rows().iter().map(|row| (row["exact"] == true, shown(row))).collect()
}

fn exact(spans: &str) -> (bool, String) {
    (true, spans.into())
}

fn guessed(spans: &str) -> (bool, String) {
    (false, spans.into())
}

const LISTS: [&str; 3] = [
    "09:00:01 fw[1]: Action: Allow, Source IP: [10.0.0.1](from), Target IP: [10.0.0.2](to), User Name: [Ida Berg](user), Rule: web out",
    "09:00:02 fw[1]: Action: Block, Target IP: [10.0.0.4](to), Source IP: [10.0.0.3](from), Zone: dmz, User Name: [bo](user), Hits: 7",
    "09:00:03 fw[1]: Action: Allow, Source IP: [10.0.0.5](from), Proxy IP: 10.0.0.9, Target IP: [10.0.0.6](to), Hits: 1",
];

#[test]
fn keys_and_values_of_a_list_may_hold_blanks() {
    let lines = [
        "10:00:00 fw[2]: Target IP: 10.1.1.2, Proxy IP: 10.1.1.9, User Name: Ana de Luz, New Key: a b, Source IP: 10.1.1.1",
        "10:00:00 fw[2]: Action: Drop, Origin IP: 10.1.1.1, Target IP: 10.1.1.2, Hits: 2",
    ];
    let found = answers(&LISTS, &lines);
    assert_eq!(found[0], exact("to=10.1.1.2; user=Ana de Luz; from=10.1.1.1"));
    assert!(!found[1].0, "a key has been renamed");
    let dir = TestDir::new();
    dir.run("learn - -o t --profile logs", LISTS.join("\n")).ok();
    let keys = &dir.run("tag t --format fields --all-keys", lines[0]).row()["keys"];
    assert_eq!([&keys["Proxy IP"], &keys["New Key"]], [&json!("10.1.1.9"), &json!("a b")]);
}

#[test]
fn a_key_that_is_marked_only_at_times_leaves_no_line_exact_and_spares_the_others() {
    let line = |by: &str, from: &str, more: &str| {
        format!(r#"{{"audit":{{"by":"{by}","what":"read","from":"{from}"{more}}}}}"#)
    };
    let examples = [
        line("[ana](user)", "[10.0.0.1](ip)", ""),
        line("bo", "[10.0.0.2](ip)", ""),
        line("[cy](user)", "[10.0.0.3](ip)", ""),
        line("dee", "[10.0.0.4](ip)", ""),
        line("eli", "[10.0.0.5](ip)", r#","file":"a""#),
    ];
    let lines = [line("fay", "0.0.0.0", r#","file":"b""#), line("gus", "0.0.0.0", r#","new":1"#)];
    for (is_exact, spans) in answers(&examples, &lines.each_ref().map(String::as_str)) {
        assert!(!is_exact && spans.ends_with("ip=0.0.0.0"), "{spans}");
    }
}

#[test]
fn any_unmarked_cell_of_a_row_of_blanks_may_be_missing() {
    let row = |n| {
        format!(
            r#"2026-03-17T09:00:0{n}Z [10.0.0.{n}](ip):[400{n}](port) 10.9.0.{n}:80 0.0{n} 0.1 200 {n}7 "GET /{n}" "-" [u{n}](user)"#
        )
    };
    let lines = [
        r#"2026-03-17T10:00:00Z 10.1.1.1:22 - -1 -1 503 0 "GET /" "curl/8" ida"#,
        r#"2026-03-17T10:00:00Z 10.1.1.1:22 -1 -1 503 0 "GET /" "-" ida"#,
    ];
    let found = answers(&[row(1), row(2), row(3)], &lines);
    assert_eq!(found[0], exact("ip=10.1.1.1; port=22; user=ida"));
    assert!(!found[1].0, "a cell is lacking");
}

const SENDERS: [&str; 5] = [
    "Mar 17 2026 09:00:01 edge fw[9]: %FW-4-100: Deny tcp src dmz:[10.0.0.1](from)/[4001](from_port) dst wan:[10.0.0.2](to)/[80](to_port)",
    "2026-03-17T09:00:02Z core %FW-6-200: Built tunnel for [10.0.0.3](from)/[4002](from_port) via [10.0.0.4](to)/[443](to_port)",
    "<14>Mar 17 09:00:03 admin.cgi: Page viewed by Default User Agent7",
    "Mar 17 2026 09:00:04: %FW-5-300: Login by [ana](user) accepted",
    "2026-03-17T09:00:05Z core %FW-5-301: Logout by [bo](user) at last",
];

#[test]
fn a_message_may_follow_the_header_of_any_sender() {
    let line = "2026-03-18T10:00:00Z core %FW-4-100: Deny tcp src dmz:10.1.1.1/5000 dst wan:10.1.1.2/22";
    assert_eq!(answers(&SENDERS, &[line]), [exact("from=10.1.1.1; from_port=5000; to=10.1.1.2; to_port=22")]);
}

#[test]
fn a_guess_heeds_no_interface_and_gives_a_port_its_addresss_label() {
    let lines = [
        "Mar 18 2026 10:00:00: %FW-4-101: Drop udp src lan:10.1.1.1/5000 dst vpn:10.1.1.2/53 twice",
        "Mar 18 2026 10:00:00: %FW-4-102: Nothing heard via 10.1.1.2/4002 today",
    ];
    let expected = ["from=10.1.1.1; from_port=5000; to=10.1.1.2; to_port=53", "to=10.1.1.2; to_port=4002"];
    assert_eq!(answers(&SENDERS, &lines), expected.map(guessed));
}

#[test]
fn a_cue_that_the_examples_leave_unmarked_is_for_redaction_alone() {
    let lines = [
        "<14>Mar 18 10:00:00 admin.cgi: Policy saved for Default User Robot9",
        "<14>Mar 18 10:00:00 admin.cgi: Policy saved, account: zed",
    ];
    assert_eq!(answers(&SENDERS, &lines), [guessed(""), guessed("user=zed")]);
    let dir = TestDir::new();
    dir.run("learn - -o t --profile logs", SENDERS.join("\n")).ok();
    assert!(!dir.run("tag t --format redact", lines[0]).ok().out.contains("Robot9"));
}
