//! `fsner discover`: the kinds of line in a raw log, its table, and what is new since.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::TestDir;

/// Twenty lines of each of these messages after a header, in which `#` stands for a digit.
fn log_of(header: &str) -> String {
    let messages = [
        "disk sd# is #0% full",
        "login by NAME from 10.0.#.#",
        "cache flushed",
        "took #.# s for /a/#?b=#",
        "queue n=# is idle",
    ];
    let (names, mut rng) = (["ana", "bo", "cy", "dee", "eli"], fastrand::Rng::with_seed(1));
    let line = |number: usize| {
        let line = format!("{header}{}\n", messages[number % 5].replace("NAME", names[number / 5 % 5]));
        String::from_iter(line.chars().map(|c| if c == '#' { rng.char('1'..='5') } else { c }))
    };
    (0..100).map(line).collect()
}

#[test]
fn each_line_is_parsed_by_the_pattern_that_it_was_counted_for() {
    for (header, expected) in [
        ("Mar  # 0#:1#:2# web# app[##]: ", "time host program pid"),
        ("<1#>Mar 1# 0#:1#:2# web# kernel: ", "time host program"),
        ("2026-03-1# 0#:1#:2#,### WARN [pool # main] a.b.C - ", "time level thread program"),
        ("[2026-03-1#T0#:1#:2#Z] [info] ", "time level"),
        ("03-1# 0#:1#:2#.###  ###  ### D Net::io: ", "time pid number level program"),
        ("2026031#-0#:1#:2#|part_a|###|", "time field number"),
        ("0#:1#:2#\t\tinfo\t", "time level"),
    ] {
        let (dir, log) = (TestDir::new(), log_of(header));
        let kinds = dir.run("discover --json -o t", &log).says("5 kinds among 100 lines. Not placed: 0").rows();
        let (rows, mut counts) = (dir.run("tag t --strict", &log).rows(), BTreeMap::<_, u64>::new());
        rows.iter().for_each(|row| *counts.entry(row["pattern"].as_str().unwrap()).or_default() += 1);
        assert!(
            kinds.iter().all(|kind| kind["count"] == 20 && counts[kind["pattern"].as_str().unwrap()] == 20),
            "{header}"
        );
        let labels = Vec::from_iter(crate::spans(&rows[1]).into_iter().map(|(label, _)| label));
        assert_eq!(labels.join(" "), format!("{expected} value ip"), "{header}");
    }
}

#[test]
fn structured_lines_are_named_by_their_keys() {
    let dir = TestDir::new();
    let lines = (1..9)
        .map(|n| json!({"level": "info", "msg": format!("job {n} done"), "took": n, "who": "a \"b\""}).to_string());
    let log = Vec::from_iter(lines).join("\n");
    assert_eq!(dir.run("discover --json -o t", &log).row()["count"], 8);
    let row = &dir.run("tag t --format fields", &log).rows()[2];
    assert_eq!([&row["took"], &row["who"], &row["number"]], [&json!(3), &json!("a \"b\""), &json!(3)]);
    assert_eq!(dir.run("discover --json --field msg", &log).row()["template"], "job %{NUMBER:number} done");
    dir.run("discover --field message", &log).fails(1, "\"message\"");
}

#[test]
fn with_a_table_only_what_is_new_is_reported_and_the_table_is_spared() {
    let dir = TestDir::with_table();
    let kinds = dir.run("discover examples/auth.log --table ssh.fsner --json", "").says("115 (95.8%) exactly").rows();
    assert!(kinds.iter().all(|kind| kind["example"].as_str().unwrap().contains("sudo")));
    assert_eq!(kinds.iter().map(|kind| kind["count"].as_u64().unwrap()).sum::<u64>(), 5);
    dir.run("discover examples/auth.log --table ssh.fsner -o ./ssh.fsner", "").fails(2, "another file");
    dir.run("discover ssh.fsner", "").fails(2, "--table");
}

#[test]
fn what_cannot_be_placed_is_counted_and_nothing_drives_the_terminal() {
    let dir = TestDir::new();
    let log = [&b"job 1 \xc2\x9b done\nbad \xff byte\n\n"[..], &[b'x'; 20_000]].concat();
    assert!(!dir.run("discover", &log).ok().says("Not placed: 2 (66.7%)").out.contains('\u{9b}'));
    assert_eq!(dir.run("discover --json", "").rows(), [Value::Null; 0]);
    dir.run("discover -o t", "only words\n").fails(1, "mark a few lines");
}

#[test]
fn adding_to_a_discovered_table_keeps_its_patterns() {
    let (dir, log) = (TestDir::new(), log_of("0#:1#:2# INFO "));
    dir.run("discover -o t", &log).ok();
    let before = dir.run("tag t --strict", &log).rows();
    dir.run("learn --add t -o t --strict -", "01:11:21 INFO fan [left](fan) stopped after 3 s").ok();
    assert_eq!(dir.run("tag t --strict", &log).rows(), before);
    let row = dir.run("tag t --format fields --strict", "02:12:22 WARN fan right stopped after 40 s").row();
    assert_eq!([&row["level"], &row["fan"], &row["number"]], [&json!("WARN"), &json!("right"), &json!(40)]);
}

#[test]
fn one_marked_line_serves_its_whole_group() {
    let dir = TestDir::new();
    let line = |n: usize| {
        let (user, peer) = (["root", "git"][n % 2], if n == 9 { "gate7".into() } else { format!("10.0.0.{n}:4{n}") });
        format!(
            "Mar 17 09:00:0{n} web{n} app[{n}]: session opened by {user} today\nMar 17 09:01:0{n} db app: sent {n} of 9{n} to {peer}\n"
        )
    };
    let log = String::from_iter((1..=9).map(line));
    dir.run("discover -o t", &log).says("3 kinds");
    let marked = "Mar 17 09:00:02 [web2](machine) app[2]: session opened by [root](user) today\n\
                  Mar 17 09:01:01 db app: sent 1 of [91](number) to [10.0.0.1](ip):[41](port)";
    dir.run("learn --add t -o t --strict -", marked).ok();
    let rows = dir.run("tag t --strict", &log).rows();
    let shown = |at: usize| {
        Vec::from_iter(crate::spans(&rows[at])[1..].iter().map(|(label, text)| format!("{label}={text}"))).join(" ")
    };
    assert_eq!(shown(4), "machine=web3 program=app pid=3 user=git");
    assert_eq!(shown(5), "machine=db program=app number_3=3 number=93 ip=10.0.0.3 port=43");
    assert_eq!(shown(17), "machine=db program=app number_3=9 number=99 value=gate7");
}

#[test]
fn line_ends_no_break_spaces_and_normal_forms_make_no_new_kind() {
    let dir = TestDir::new();
    let log = "09:00:01 INFO caf\u{e9} 1 is open\r09:00:02\u{a0}INFO caf\u{e9}\u{202f}2 is\u{a0}open\r09:00:03 INFO cafe\u{301} 3 is open\r";
    let kind = dir.run("discover --json -o t", log).row();
    assert_eq!(kind["count"], 3);
    for (row, number) in dir.run("tag t --format fields --strict", log.replace('\r', "\n")).rows().iter().zip(1..) {
        assert_eq!((&row["number"], &row["fsner"]["pattern"]), (&json!(number), &kind["pattern"]));
    }
}

#[test]
fn a_mark_on_the_end_of_a_path_splits_paths_of_any_depth_there() {
    let dir = TestDir::new();
    let log = "09:00:01 INFO wrote /srv/a/one.txt\n09:00:02 INFO wrote /srv/b/c/two.txt\n";
    dir.run("discover -o t", log).ok();
    dir.run("learn --add t -o t --strict -", "09:00:01 INFO wrote /srv/a/[one.txt](file)").ok();
    let row = &dir.run("tag t --format fields --strict", log).rows()[1];
    assert_eq!([&row["path"], &row["file"]], [&json!("/srv/b/c"), &json!("two.txt")]);
}
