//! Typed fields, `--strict`, events, and examples that give values without offsets.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::{LINE, STRANGE_LINE, SUDO_LINE, TestDir, spans};

fn desk_with(examples: &str) -> TestDir {
    let dir = TestDir::new();
    dir.run("learn - -o t --profile logs", examples).ok();
    dir
}

#[test]
fn fields_are_typed_and_nested_and_nothing_is_dropped() {
    let dir = desk_with(
        "[Mar 2 08:03:09](time) sent [120](net.bytes) to [10.0.0.1](net.to.ip) via [a](hop) and [b](hop) mode [0644](mode)\n\
         [Mar 3 08:03:09](time) sent [7](net.bytes) to [10.0.0.2](net.to.ip) via [c](hop) and [d](hop) mode [0755](mode)",
    );
    let line = "Apr  1 10:00:00 sent 1,204 to ::1 via x and - mode 0600";
    let net = json!({"bytes": 1204, "to": {"ip": "::1"}});
    let pattern = &dir.run("tag t", line).row()["pattern"];
    assert_eq!(
        dir.run("tag t --format fields --year 2026 --zone -05:00", line).row(),
        json!({"time": "2026-04-01T10:00:00-05:00", "net": net, "hop": ["x"], "mode": "0600", "fsner": {"exact": true, "pattern": pattern}})
    );
    let odd = line.replace("1,204", "n/a");
    let row = dir.run("tag t --format fields", &odd).row();
    assert_eq!((&row["time"], &row["net"]), (&json!("Apr  1 10:00:00"), &json!({"to": {"ip": "::1"}})));
    assert_eq!(row["fsner"], json!({"exact": false, "text": odd, "unfit": [{"label": "net.bytes", "text": "n/a"}]}));

    let row = dir.run("tag t --format fields --field m", json!({"m": line, "n": 1}).to_string()).row();
    assert_eq!(
        (&row["n"], &row["m"], &row["fsner"]["net"], &row["fsner"]["exact"]),
        (&json!(1), &json!(line), &net, &json!(true))
    );
    dir.write("a.log", line);
    assert_eq!(
        dir.run("tag t --format fields --documents a.log", "").row()["fsner"],
        json!({"exact": true, "pattern": pattern, "file": "a.log"})
    );
    assert!(dir.run("inspect t", "").ok().out.contains("hop: list of strings, mode: string, net.bytes: number"));
    dir.run("tag t --zone Mars/Base", "").fails(2, "Europe/Oslo");
}

#[test]
fn strict_gives_a_guess_no_spans_and_withholds_it() {
    let (dir, input) = (TestDir::with_table(), format!("{LINE}\n{SUDO_LINE}\n"));
    let rows = dir.run("tag ssh.fsner --strict", &input).partly().rows();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| (spans(row).len(), row["exact"].as_bool()))),
        [(5, Some(true)), (0, Some(false))]
    );
    assert!(
        dir.run("tag ssh.fsner --strict --format redact", &input)
            .partly()
            .out
            .ends_with("ssh2\n<withheld: not exact>\n")
    );
    dir.run("tag ssh.fsner --stats", &input).ok().says("exact 50.0%");
}

#[test]
fn an_old_table_gets_patterns_from_upgrade_and_not_before() {
    let dir = TestDir::new();
    dir.write("old", std::fs::read(crate::checkout("tests/release/format-1/logs-fitted.fsner")).unwrap());
    assert!(dir.run("tag old", LINE).row().get("exact").is_none());
    assert_eq!(dir.run("tag old --format fields", LINE).row()["port"], 50215);
    dir.run("tag old --strict", LINE).fails(2, "fsner upgrade");
    dir.run("upgrade old", "").ok();
    assert!(dir.run("tag old --strict", LINE).row()["exact"].is_boolean());
    dir.run("upgrade old", "").ok().says("needs no upgrade");
}

#[test]
fn a_table_can_be_gated() {
    let dir = TestDir::with_table();
    dir.run("learn examples/access.txt -o access.fsner --strict", "").ok();
    dir.run("learn - -o t --strict", "from [10.0.0.1](ip) at 10:00:00").fails(1, "no table was written");
    assert!(!dir.path("t").exists());
    let report = dir.run("eval ssh.fsner examples/ssh-test.txt --min-f1 0.9 --json", "").row();
    assert!(
        report["exact"].as_f64() > Some(0.9) && report["examples_exact"] == report["examples_exact_right"],
        "{report}"
    );
    let failed = dir.run("eval ssh.fsner examples/sudo.txt --min-f1 0.9", "").says("under --min-f1 0.9");
    assert!(failed.status == Some(1) && failed.out.contains("0 are exact"));
}

#[test]
fn suggest_picks_the_lines_that_would_make_most_others_exact() {
    let dir = TestDir::with_table();
    let names = ["ana", "bo", "cy", "dag", "eva"];
    let common =
        names.map(|name| format!("Dec 24 18:02:11 web1 sshd[7]: Timeout before the key exchange of {name} was done\n"));
    let input = format!("{LINE}\n").repeat(50) + &format!("{STRANGE_LINE}\n").repeat(2) + &common.concat();
    let picked = dir.run("suggest --table ssh.fsner", input).ok().says("about 87.7%").out;
    assert!(
        matches!(picked.lines().collect::<Vec<_>>()[..], [first, second] if first.contains("exchange") && second.contains("usb")),
        "{picked}"
    );
}

#[test]
fn an_event_is_one_text_and_no_line_is_lost_at_a_bound_or_at_the_end() {
    let dir = TestDir::new();
    dir.run("learn examples/app.txt -o t", "").ok();
    let log = String::from_utf8(dir.read("examples/app.log")).unwrap();
    let events = |flags: &str| {
        let rows = dir.run(&format!("tag t {flags}"), format!("orphan\n{log}\tlast")).rows();
        let texts = Vec::from_iter(rows.iter().map(|row| row["text"].as_str().unwrap()));
        assert_eq!(texts.join("\n"), format!("orphan\n{log}\tlast"));
        Vec::from_iter(texts.iter().map(|text| text.lines().count()))
    };
    assert_eq!(events("--multiline"), [1, 1, 4, 2]);
    assert_eq!(events("--multiline --threads 1 --max-event-bytes 130"), [1, 1, 2, 2, 2]);
    assert_eq!(events("--event-start ^\\S"), [1, 1, 1, 3, 2]);
    let rows = dir.run("tag t --multiline --format fields examples/app.log examples/app.log", "").rows();
    assert!(rows.len() == 6 && rows.iter().all(|row| row["fsner"]["exact"] == true));
    assert!(rows[1]["message"].as_str().unwrap().ends_with("(Payments.java:88)"));
}

#[test]
fn an_event_does_not_wait_for_ever() {
    let dir = TestDir::with_table();
    let mut child = dir.command("tag ssh.fsner --multiline --event-timeout 50").spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for line in [LINE, "  late"] {
        writeln!(input, "{line}").unwrap();
        assert!(output.next().unwrap().unwrap().starts_with(&format!("{{\"text\":\"{line}\"")));
    }
    drop(input);
    assert!(child.wait().unwrap().success() && output.next().is_none());
}

#[test]
fn values_are_placed_by_the_other_examples_or_else_with_a_warning() {
    let dir = TestDir::new();
    let records = [
        json!({"text": "sent 5 got 5 in 0.50 s by 10.0.0.5", "fields": {"got": 5, "secs": 0.5, "peer": {"ip": "10.0.0.5"}}}),
        json!({"text": "sent 3 got 15 in 1,200 s by ::1", "fields": {"got": ["15"], "secs": 1200, "user": null}}),
    ];
    let ran = dir.run("convert -", records.map(|record| record.to_string()).join("\n"));
    assert_eq!(ran.err, "");
    let rows = ran.rows();
    assert_eq!(spans(&rows[0]), [("got", "5"), ("secs", "0.50"), ("peer.ip", "10.0.0.5")]);
    assert_eq!(
        (&rows[0]["spans"][0]["start"], &spans(&rows[1])[..]),
        (&json!(11), &[("got", "15"), ("secs", "1,200")][..])
    );

    let doubtful = json!({"text": "sent 5 got 5", "fields": {"got": "5", "when": "noon"}}).to_string();
    dir.run("convert -", &doubtful)
        .ok()
        .says(":1: the \"got\" value \"5\" fits 2 places (characters 6, 12)")
        .says("\"noon\" is not in the text");
    dir.run("learn - -o t --strict", doubtful).fails(1, "--strict");
}
