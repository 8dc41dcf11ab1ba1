//! `learn`, and the commands that look at what it made: `inspect`, `convert` and `eval`.

use serde_json::json;

use crate::{Desk, LINE, LINE_SPANS, spans};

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
    assert!(!desk.read("t").windows(15).any(|bytes| bytes == b"Failed password"));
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
    let sudo = "Dec  1 08:00:09 gate sudo: carol : TTY=pts/1 ; PWD=/srv ; USER=root ; COMMAND=/bin/ls /opt";
    let rows = desk.run("tag t", format!("{LINE}\n{sudo}\ntok_1")).rows();
    assert_eq!(spans(&rows[0]), LINE_SPANS);
    assert!(spans(&rows[1]).contains(&("command", "/bin/ls /opt")), "{}", rows[1]);
    assert_eq!(spans(&rows[2]), [("token", "tok_1")]);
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
    desk.run("learn bad.txt -o ./bad.txt", "").fails(1, "holds the examples");
    desk.run("learn bad.txt -o ssh.fsner --method best", "").fails(2, "fitted, prototype, margin");
    assert_eq!(desk.read("ssh.fsner"), table);
}

#[test]
fn eval_counts_exact_spans() {
    let desk = Desk::with_table();
    // The table finds five spans here. Two are marked alike, one otherwise, and one mark is beyond it.
    let marked =
        LINE.replace("carol", "[carol](user)").replace("50215", "[50215](port)").replace("4242", "[4242](port)");
    let marked = marked.replace("web1", "[web1](host)");
    let scores = desk.run("eval ssh.fsner - --json", &marked).says("lacks: host").row();
    assert_eq!(
        [&scores["precision"], &scores["recall"], &scores["f1"]],
        [0.4, 0.5, 4.0 / 9.0].map(|x| json!(x)).each_ref()
    );
    assert_eq!(
        (&scores["labels"]["port"]["precision"], &scores["labels"]["port"]["recall"]),
        (&json!(1.0), &json!(0.5))
    );
    let table = desk.run("eval ssh.fsner -", &marked).ok().out;
    assert!(table.contains("(all)       40.0    50.0   44.4        4        5"), "{table}");
}
