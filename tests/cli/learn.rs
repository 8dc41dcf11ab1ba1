//! `learn`, and the commands that look at what it made: `inspect` and `convert`.

use serde_json::json;

use crate::{Desk, LINE, LINE_SPANS, SUDO_LINE, spans};

#[test]
fn it_reports_each_label_and_that_the_table_holds_the_text() {
    let desk = Desk::new();
    let ran = desk.run("learn examples/ssh.txt -o t --name gate --revision 7", "").ok();
    assert_eq!(ran.out, "");
    ran.says("5 labels from 16 examples (profile logs")
        .says("pid       16        16")
        .says("holds the text of the examples");
    let facts = desk.run("inspect t --json", "").row();
    assert_eq!(facts["labels"], json!(["ip", "pid", "port", "time", "user"]));
    assert_eq!((&facts["examples"], &facts["name"], &facts["revision"]), (&json!(16), &json!("gate"), &json!(7)));
    assert_eq!(facts["encoder"], json!(null));
    assert!(desk.run("inspect t", "").ok().out.contains("16; the table holds their text"));
}

#[test]
fn private_examples_can_be_left_out() {
    let desk = Desk::new();
    desk.run("learn examples/ssh.txt -o t --no-examples", "").ok().says("does not hold the text");
    let table = String::from_utf8_lossy(&desk.read("t")).into_owned();
    assert!(["mkovac", "203.0.113.88", "37385"].iter().all(|value| !table.contains(value)));
    assert_eq!(spans(&desk.run("tag t", LINE).row()), LINE_SPANS);
    assert_eq!(desk.run("inspect t --json", "").row()["holds_examples"], false);
    desk.run("convert t", "").fails(1, "t: ");
    desk.run("learn examples/sudo.txt --add t -o t", "").fails(1, "t: ");
}

#[test]
fn markup_its_json_and_the_table_all_hold_the_same_examples() {
    let desk = Desk::with_table();
    let json = desk.run("convert examples/ssh.txt", "").ok().out;
    assert_eq!(desk.run("convert ssh.fsner", "").ok().out, json);
    assert_eq!(desk.run("convert -", &json).ok().out, json);
    let overlapping = r#"{"text":"é b c","spans":[{"start":0,"end":5,"label":"x","text":"é b c"},{"start":2,"end":3,"label":"y","text":"b"}]}"#;
    assert_eq!(desk.run("convert -", overlapping).ok().out.trim_end(), overlapping);
}

#[test]
fn output_can_be_learnt_from() {
    let desk = Desk::with_table();
    for (input, flags) in [(LINE.to_owned(), ""), (json!({"m": LINE}).to_string(), "--field m")] {
        let tagged = desk.run(&format!("tag ssh.fsner {flags}"), input).ok().out;
        assert_eq!(spans(&desk.run(&format!("convert - {flags}"), tagged).row()), LINE_SPANS);
    }
}

#[test]
fn adding_keeps_the_old_labels_and_counts_up() {
    let desk = Desk::new();
    desk.run(r"learn examples/ssh.txt -o t --name gate --always token=tok_\w+", "").ok();
    desk.run("learn examples/sudo.txt --add t -o t", "").ok().says("revision 2");
    let facts = desk.run("inspect t --json", "").row();
    assert_eq!((&facts["examples"], &facts["name"]), (&json!(21), &json!("gate")));
    let rows = desk.run("tag t", format!("{LINE}\n{SUDO_LINE}\ntok_1")).rows();
    assert_eq!(spans(&rows[0]), LINE_SPANS);
    assert!(spans(&rows[1]).contains(&("command", "/usr/bin/apt update")), "{}", rows[1]);
    assert_eq!(spans(&rows[2]), [("token", "tok_1")]);
    desk.run("convert t", "").ok().says("not all marked for the same labels");
    desk.run("learn --add t -o t --never carol", "").ok().says("revision 3");
}

#[test]
fn marks_inside_a_field_are_learnt_and_scored() {
    let desk = Desk::new();
    desk.run("learn examples/shop-marked.jsonl --field msg --profile logs -o t", "").ok();
    assert_eq!(desk.run("eval t examples/shop-marked.jsonl --field msg --json", "").row()["f1"], 1.0);
    let row = desk.run("tag t --field msg", r#"{"msg": "order A-1234 shipped"}"#).row();
    assert_eq!(spans(&row["fsner"]), [("order", "A-1234")]);
}

#[test]
fn slips_and_contradictions_are_warned_of_with_their_place() {
    let desk = Desk::new();
    desk.write("ex.txt", "login=[ana](user) ok\nlogin=ana ok\nlogin=[bo] (user) \x1B[2J\n");
    let ran = desk.run("learn ex.txt -o t --profile logs", "").ok().says("ex.txt:3").says("does not reproduce");
    assert!(!ran.err.contains('\x1B'));
}

#[test]
fn bad_examples_leave_the_old_table_and_the_examples_whole() {
    let desk = Desk::with_table();
    let table = desk.read("ssh.fsner");
    desk.write("bad.txt", "id=[1](n)\nid=[](n)\n");
    desk.run("learn bad.txt -o ssh.fsner", "").fails(1, "bad.txt:2: ");
    desk.run("learn absent.txt -o ssh.fsner", "").fails(1, "absent.txt");
    desk.run("learn - -o ssh.fsner", "").fails(1, "no examples");
    desk.run("learn bad.txt -o ./bad.txt", "").fails(1, "not overwritten");
    desk.run("learn bad.txt -o ssh.fsner --method best", "").fails(2, "fitted, prototype, margin");
    assert_eq!(desk.read("ssh.fsner"), table);
}

#[test]
fn formats_can_be_mixed_and_named() {
    let desk = Desk::new();
    desk.write("brat/a.txt", "id=7");
    desk.write("brat/a.ann", "T1\tn 3 4\t7");
    desk.write("hf.json", r#"{"tokens": ["id", "8"], "ner_tags": [0, 1]}"#);
    let rows = desk.run("convert brat/a.ann brat/a.txt brat hf.json --tag-names O,B-n", "").rows();
    assert_eq!(rows.iter().flat_map(spans).collect::<Vec<_>>(), [("n", "7"), ("n", "7"), ("n", "8")]);
    assert_eq!(desk.run("convert hf.json --from markup", "").row()["spans"], json!([]));
    desk.run("convert hf.json --from yaml", "").fails(2, "label-studio");
    desk.run("convert examples", "").fails(1, "name its files");
}

#[test]
fn overlapping_marks_are_resolved_with_a_warning() {
    let desk = Desk::new();
    let doccano = r#"{"text": "peer=10.0.0.1:22 up", "label": [[5, 13, "ip"], [5, 16, "peer"]]}"#;
    desk.run("learn - -o t --profile logs", doccano).ok().says("the longest stays");
    assert_eq!(spans(&desk.run("tag t", "peer=10.0.0.1:22 up").row()), [("peer", "10.0.0.1:22")]);
}

#[test]
fn a_table_replaces_only_a_table() {
    let desk = Desk::with_table();
    desk.write("mine.txt", "id=[1](n)\n");
    desk.write("mine.fsner", "id=[1](n)\n");
    for words in ["learn ssh.fsner -o mine.txt", "upgrade ssh.fsner -o mine.txt", "learn mine.fsner -o mine.fsner"] {
        desk.run(words, "").fails(1, "not overwritten");
    }
    assert_eq!([desk.read("mine.txt"), desk.read("mine.fsner")], [b"id=[1](n)\n"; 2]);
    desk.run("learn mine.txt -o -", "").fails(2, "/dev/stdout");
    desk.write("cut", &desk.read("ssh.fsner")[..99]);
    desk.write("empty", "");
    for output in ["cut", "empty", "mine.fsner"] {
        desk.run(&format!("learn mine.txt --profile logs -o {output}"), "").ok();
        assert_eq!(desk.run(&format!("inspect {output} --json"), "").row()["labels"], json!(["n"]));
    }
}

#[test]
fn a_table_in_the_wrong_place_is_pointed_out() {
    let desk = Desk::with_table();
    for command in ["tag", "eval", "eval --folds 2", "bench"] {
        desk.run(&format!("{command} examples/ssh.txt ssh.fsner"), "").fails(2, "the table comes first");
    }
}
