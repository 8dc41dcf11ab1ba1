//! `learn`, and the commands that look at what it made: `inspect` and `convert`.

use serde_json::json;

use crate::{LINE, LINE_SPANS, SUDO_LINE, TestDir, spans};

#[test]
fn it_reports_each_label_and_that_the_table_holds_the_text() {
    let dir = TestDir::new();
    let ran = dir.run("learn examples/ssh.txt -o t --name gate --revision 7", "").ok();
    assert_eq!(ran.out, "");
    ran.says("5 labels from 16 examples (profile logs")
        .says("pid       16        16")
        .says("holds the text of the examples");
    let facts = dir.run("inspect t --json", "").row();
    assert_eq!(facts["labels"], json!(["ip", "pid", "port", "time", "user"]));
    assert_eq!((&facts["examples"], &facts["name"], &facts["revision"]), (&json!(16), &json!("gate"), &json!(7)));
    assert_eq!(facts["encoder"], json!(null));
    assert!(dir.run("inspect t", "").ok().out.contains("16; the table holds their text"));
}

#[test]
fn private_examples_can_be_left_out() {
    let dir = TestDir::new();
    dir.run("learn examples/ssh.txt -o t --no-examples", "").ok().says("does not hold the text");
    let table = String::from_utf8_lossy(&dir.read("t")).into_owned();
    assert!(["mkovac", "203.0.113.88", "37385"].iter().all(|value| !table.contains(value)));
    assert_eq!(spans(&dir.run("tag t", LINE).row()), LINE_SPANS);
    assert_eq!(dir.run("inspect t --json", "").row()["holds_examples"], false);
    dir.run("convert t", "").fails(1, "t: ");
    dir.run("learn examples/sudo.txt --add t -o t", "").fails(1, "t: ");
}

#[test]
fn markup_its_json_and_the_table_all_hold_the_same_examples() {
    let dir = TestDir::with_table();
    let json = dir.run("convert examples/ssh.txt", "").ok().out;
    assert_eq!(dir.run("convert ssh.fsner", "").ok().out, json);
    assert_eq!(dir.run("convert -", &json).ok().out, json);
    let overlapping = r#"{"text":"é b c","spans":[{"start":0,"end":5,"label":"x","text":"é b c"},{"start":2,"end":3,"label":"y","text":"b"}]}"#;
    assert_eq!(dir.run("convert -", overlapping).ok().out.trim_end(), overlapping);
}

#[test]
fn output_can_be_learnt_from() {
    let dir = TestDir::with_table();
    for (input, flags) in [(LINE.to_owned(), ""), (json!({"m": LINE}).to_string(), "--field m")] {
        let tagged = dir.run(&format!("tag ssh.fsner {flags}"), input).ok().out;
        assert_eq!(spans(&dir.run(&format!("convert - {flags}"), tagged).row()), LINE_SPANS);
    }
}

#[test]
fn adding_keeps_the_old_labels_and_counts_up() {
    let dir = TestDir::new();
    dir.run(r"learn examples/ssh.txt -o t --name gate --always token=tok_\w+", "").ok();
    dir.run("learn examples/sudo.txt --add t -o t", "").ok().says("revision 2");
    let facts = dir.run("inspect t --json", "").row();
    assert_eq!((&facts["examples"], &facts["name"]), (&json!(21), &json!("gate")));
    let rows = dir.run("tag t", format!("{LINE}\n{SUDO_LINE}\ntok_1")).rows();
    assert_eq!(spans(&rows[0]), LINE_SPANS);
    assert!(spans(&rows[1]).contains(&("command", "/usr/bin/apt update")), "{}", rows[1]);
    assert_eq!(spans(&rows[2]), [("token", "tok_1")]);
    assert!(dir.run("convert t", "").rows()[0]["unchecked"].is_array());
    dir.run("learn --add t -o t --never carol", "").ok().says("revision 3");
}

#[test]
fn marks_inside_a_field_are_learnt_and_scored() {
    let dir = TestDir::new();
    dir.run("learn examples/shop-marked.jsonl --field msg --profile logs -o t", "").ok();
    assert_eq!(dir.run("eval t examples/shop-marked.jsonl --field msg --json", "").row()["f1"], 1.0);
    let row = dir.run("tag t --field msg", r#"{"msg": "order A-1234 shipped"}"#).row();
    assert_eq!(spans(&row["fsner"]), [("order", "A-1234")]);
}

#[test]
fn slips_and_contradictions_are_warned_of_with_their_place() {
    let dir = TestDir::new();
    dir.write("ex.txt", "login=[ana](user) ok\nlogin=ana ok\nlogin=[bo] (user) \x1B[2J\n");
    let ran = dir.run("learn ex.txt -o t --profile logs", "").ok().says("ex.txt:3").says("does not reproduce");
    assert!(!ran.err.contains('\x1B'));
}

#[test]
fn bad_examples_leave_the_old_table_and_the_examples_whole() {
    let dir = TestDir::with_table();
    let table = dir.read("ssh.fsner");
    dir.write("bad.txt", "id=[1](n)\nid=[](n)\n");
    dir.run("learn bad.txt -o ssh.fsner", "").fails(1, "bad.txt:2: ");
    dir.run("learn absent.txt -o ssh.fsner", "").fails(1, "absent.txt");
    dir.run("learn - -o ssh.fsner", "").fails(1, "no examples");
    dir.run("learn bad.txt -o ./bad.txt", "").fails(1, "not overwritten");
    dir.run("learn bad.txt -o ssh.fsner --method best", "").fails(2, "fitted, prototype, margin");
    assert_eq!(dir.read("ssh.fsner"), table);
}

#[test]
fn formats_can_be_mixed_and_named() {
    let dir = TestDir::new();
    dir.write("brat/a.txt", "id=7");
    dir.write("brat/a.ann", "T1\tn 3 4\t7");
    dir.write("hf.json", r#"{"tokens": ["id", "8"], "ner_tags": [0, 1]}"#);
    let rows = dir.run("convert brat/a.ann brat/a.txt brat hf.json --tag-names O,B-n", "").rows();
    assert_eq!(rows.iter().flat_map(spans).collect::<Vec<_>>(), [("n", "7"), ("n", "7"), ("n", "8")]);
    assert_eq!(dir.run("convert hf.json --from markup", "").row()["spans"], json!([]));
    dir.run("convert hf.json --from yaml", "").fails(2, "label-studio");
    dir.run("convert examples", "").fails(1, "name its files");
}

#[test]
fn overlapping_marks_are_resolved_with_a_warning() {
    let dir = TestDir::new();
    let doccano = r#"{"text": "peer=10.0.0.1:22 up", "label": [[5, 13, "ip"], [5, 16, "peer"]]}"#;
    dir.run("learn - -o t --profile logs", doccano).ok().says("the longest stays");
    assert_eq!(spans(&dir.run("tag t", "peer=10.0.0.1:22 up").row()), [("peer", "10.0.0.1:22")]);
}

#[test]
fn a_table_replaces_only_a_table() {
    let dir = TestDir::with_table();
    dir.write("mine.txt", "id=[1](n)\n");
    dir.write("mine.fsner", "id=[1](n)\n");
    for words in ["learn ssh.fsner -o mine.txt", "upgrade ssh.fsner -o mine.txt", "learn mine.fsner -o mine.fsner"] {
        dir.run(words, "").fails(1, "not overwritten");
    }
    assert_eq!([dir.read("mine.txt"), dir.read("mine.fsner")], [b"id=[1](n)\n"; 2]);
    dir.run("learn mine.txt -o -", "").fails(2, "/dev/stdout");
    dir.write("cut", &dir.read("ssh.fsner")[..99]);
    dir.write("empty", "");
    for output in ["cut", "empty", "mine.fsner"] {
        dir.run(&format!("learn mine.txt --profile logs -o {output}"), "").ok();
        assert_eq!(dir.run(&format!("inspect {output} --json"), "").row()["labels"], json!(["n"]));
    }
}

#[test]
fn a_table_in_the_wrong_place_is_pointed_out() {
    let dir = TestDir::with_table();
    for command in ["tag", "eval", "eval --folds 2", "bench"] {
        dir.run(&format!("{command} examples/ssh.txt ssh.fsner"), "").fails(2, "the table comes first");
    }
}

#[test]
fn nothing_is_said_of_the_examples_of_a_stored_corpus() {
    let dir = TestDir::new();
    let corpus = String::from_iter((0..1000).map(|n| format!("on day {n} we met [Id](who)a\n")));
    dir.run("learn - -o t --profile prose --encoder none", corpus).ok().says("splits a token");
    let ran = dir.run("learn - --add t -o t", "we met [B](who)o").ok();
    assert_eq!(ran.err.matches("warning:").count(), 1, "{}", ran.err);
}
