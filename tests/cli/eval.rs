//! `eval`: figures, mistakes and cross-validation.

use serde_json::json;

use crate::{LINE, TestDir};

#[test]
fn eval_counts_exact_spans() {
    let dir = TestDir::with_table();
    // The table finds five spans here. Two are marked alike, one otherwise, and one mark is beyond it.
    let marked =
        LINE.replace("carol", "[carol](user)").replace("50215", "[50215](port)").replace("4242", "[4242](port)");
    let marked = marked.replace("web1", "[web1](host)");
    let scores = dir.run("eval ssh.fsner - --json", &marked).says("lacks: host").row();
    assert_eq!(
        [&scores["precision"], &scores["recall"], &scores["f1"]],
        [0.4, 0.5, 4.0 / 9.0].map(|x| json!(x)).each_ref()
    );
    assert_eq!(
        (&scores["labels"]["port"]["precision"], &scores["labels"]["port"]["recall"]),
        (&json!(1.0), &json!(0.5))
    );
    let table = dir.run("eval ssh.fsner -", &marked).ok().out;
    assert!(table.contains("(all)       40.0    50.0   44.4        4        5"), "{table}");
}

#[test]
fn scoring_a_table_on_what_it_learnt_from_is_warned_of() {
    let dir = TestDir::with_table();
    dir.run("eval ssh.fsner examples/ssh.txt", "").ok().says("learnt from 16 of these 16 examples");
    assert_eq!(dir.run("eval ssh.fsner examples/ssh-test.txt", "").ok().err, "");
}

#[test]
fn mistakes_are_shown_in_context_with_their_place() {
    let dir = TestDir::with_table();
    dir.write("test", format!("\n{}", LINE.replace("50215", "[50215](pid)")));
    let out = dir.run("eval ssh.fsner test --errors", "").ok().out;
    let (context, end) = ("password for carol from 192.0.2.77 port", " ssh2\n");
    assert!(out.contains("test:2: wrong label\n  marked  ..."), "{out}");
    assert!(["pid", "port"].iter().all(|label| out.contains(&format!("{context} [50215]({label}){end}"))), "{out}");
    let errors = &dir.run("eval ssh.fsner test --errors --json", "").row()["errors"];
    assert_eq!((&errors[0]["kind"], &errors[4]["found"][0]["label"]), (&json!("not marked"), &json!("port")));
}

#[test]
fn cross_validation_scores_each_example_by_a_table_that_never_saw_it() {
    let dir = TestDir::new();
    let lines: String = (0..9).map(|n| format!("job=[{n}7](job) done\n")).chain(["took [5](ms) s\n".into()]).collect();
    dir.write("ex", lines);
    dir.run("learn ex -o t --profile logs", "").ok();
    assert_eq!(dir.run("eval t ex --json", "").row()["f1"], 1.0);
    let held_out = dir.run("eval t --folds 3 --json", "").row();
    assert_eq!(held_out["examples"], 10);
    // The only example of `ms` cannot teach itself.
    assert_eq!([&held_out["labels"]["job"]["recall"], &held_out["labels"]["ms"]["recall"]], [1.0, 0.0]);
    assert_eq!(dir.run("eval ex --folds 3 --json", "").row(), held_out);
    dir.run("learn --add t -o t --always ms=took.(\\d+)", "").ok();
    assert_eq!(dir.run("eval t ex --folds 3 --json", "").row()["labels"]["ms"]["recall"], 1.0);
    dir.run("eval ex --folds 11", "").fails(1, "there are 10");
    dir.run("eval t", "").fails(2, "--folds");
}

#[test]
fn old_examples_neither_teach_nor_count_against_a_label_added_later() {
    let dir = TestDir::new();
    let old: String = (10..30).map(|n| format!("job=[{n}](job) took {n}5 ms\n")).collect();
    let new: String = (30..34).map(|n| format!("job=[{n}](job) took [{n}5](ms) ms\n")).collect();
    dir.run("learn - -o t --profile logs", old).ok();
    dir.run("learn - --add t -o t", new).ok();
    let ran = dir.run("eval t --folds 4 --json", "");
    assert!(!ran.err.contains("warning"), "{}", ran.err);
    let scores = ran.row();
    assert_eq!([&scores["f1"], &scores["labels"]["ms"]["spans"], &scores["examples"]], [1.0, 4.0, 24.0]);
    dir.run("learn --add t -o t --no-examples", "").ok();
    dir.run("eval t --folds 4", "").fails(1, "without its examples");
}

#[test]
fn a_table_among_the_test_files_is_said_to_be_read_as_examples() {
    let dir = TestDir::with_revisions();
    dir.run("eval old new examples/ssh-test.txt", "").ok().says("new is a table, so the examples that it holds are");
}

#[test]
fn a_label_that_a_row_was_not_checked_for_is_neither_taught_nor_scored() {
    let dir = TestDir::new();
    let row = |(number, name): (usize, &str)| {
        let (user, pid) = (r#"{"start":4,"end":7,"label":"user"}"#, r#"{"start":20,"end":21,"label":"pid"}"#);
        let marks = if number > 3 { format!("[{user},{pid}]") } else { format!(r#"[{pid}],"unchecked":["user"]"#) };
        format!("{{\"text\":\"job {name} started pid={number}\",\"spans\":{marks}}}\n")
    };
    dir.write("rows", String::from_iter("ana bob cyd dee eve fay".split(' ').enumerate().map(row)));
    dir.run("learn rows -o t --profile logs", "").ok();
    dir.run("learn t -o u --profile logs", "").ok();
    for table in ["t", "u"] {
        let row = dir.run(&format!("tag {table}"), "job ana started pid=0").row();
        assert_eq!(crate::spans(&row), [("user", "ana"), ("pid", "0")]);
    }
    assert_eq!(dir.run("eval t rows --json", "").row()["f1"], 1.0);
    assert_eq!(dir.run("convert rows", "").rows()[0]["unchecked"][0], "user");
}

#[test]
fn against_gives_each_labels_change_and_what_is_now_wrong() {
    let dir = TestDir::new();
    dir.run("learn - -o old --profile logs", "from [10.0.0.1](ip) port 22\nfrom [10.0.0.2](ip) port 80").ok();
    dir.run("learn - -o new --profile logs", "from 10.0.0.1 port [22](port)\nfrom 10.0.0.2 port [80](port)").ok();
    dir.write("test.txt", "from [10.0.0.9](ip) port [443](port)\nfrom [10.0.0.8](ip) port 25");
    let report = dir.run("eval new test.txt --against old --json", "").row();
    assert_eq!([&report["against"]["labels"]["ip"]["f1"], &report["labels"]["ip"]["f1"]], [1.0, 0.0]);
    let kinds =
        Vec::from_iter(report["regressions"].as_array().unwrap().iter().map(|one| one["kind"].as_str().unwrap()));
    assert_eq!((kinds, &report["mended"]), (vec!["missed", "missed", "not marked"], &1.into()));
    let text = dir.run("eval new test.txt --against old", "").ok().out;
    assert!(
        text.contains("ip      100.0     0.0  -100.0") && text.contains("found   from 10.0.0.8 port [25](port)"),
        "{text}"
    );
    dir.run("eval new test.txt --against absent", "").fails(1, "absent");
}
