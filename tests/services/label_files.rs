//! `fsner label` loses nothing that others put into its two files, and keeps their text private.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use crate::http::Server;
use crate::label::{OWN, accept, acceptance, ask, post, saved, settled, start};
use crate::*;

const WORDS: &str = "raw -o t.fsner";

/// With a raw file, and the log table `t.fsner` of these examples.
fn with_table(examples: &str, flags: &str) -> TestDir {
    let dir = TestDir::new();
    dir.write("raw", "job ana took 1 ms");
    dir.run(&format!("learn - -o t.fsner --profile logs {flags}"), examples);
    dir
}

fn finish(server: &Server) -> Value {
    ask(server, json!({"do": "finish"}))
}

fn take_back(server: &Server, text: &str) {
    ask(server, json!({"do": "accept", "text": text}));
}

fn facts(dir: &TestDir) -> Value {
    rows(&dir.run("inspect t.fsner --json", "")).remove(0)
}

fn texts_in_table(dir: &TestDir) -> Vec<String> {
    let examples = fsner::Table::open(dir.path("t.fsner")).unwrap().examples().unwrap();
    let mut texts = Vec::from_iter(examples.iter().map(|example| example.to_markup().unwrap()));
    texts.sort();
    texts
}

#[test]
fn what_other_commands_add_to_the_table_meanwhile_is_kept() {
    let dir = with_table("job [ana](user) took 1 ms\njob [bob](user) took 2 ms", "");
    let server = start(&dir, WORDS);
    finish(&server);
    let flags = "--always case=CASE --never nobody --recognise mail=email --name jobs --revision 40";
    dir.run(
        &format!("learn - --add t.fsner -o t.fsner {flags}"),
        "job bob took [2](user) ms\njob [cyd](user) took 3 ms",
    );
    dir.run("learn - --add t.fsner -o t.fsner", "disk [sda](disk) is full");
    accept(&server, "job [dee](user) took 4 ms");
    finish(&server);
    let table = fsner::Table::open(dir.path("t.fsner")).unwrap();
    assert_eq!((table.name(), table.revision()), ("jobs", 42));
    assert_eq!([table.always_rules().count(), table.never_rules().count(), table.recognisers().count()], [1; 3]);
    assert_eq!(saved(&dir, "t"), [["user:ana"], ["user:2"], ["user:cyd"], ["disk:sda"], ["user:dee"]]);
    assert_eq!(rows(&dir.read("t.examples.jsonl"))[0]["unchecked"], json!(["disk"]));
    assert_eq!(table.example_count(), 5);

    dir.run("learn --add t.fsner -o t.fsner --no-examples", "");
    let bare = std::fs::read(dir.path("t.fsner")).unwrap();
    accept(&server, "job [eve](user) took 5 ms");
    post(&server, OWN, json!({"do": "finish"})).refuses(409, "without its examples");
    assert!(std::fs::read(dir.path("t.fsner")).unwrap() == bare && saved(&dir, "t").len() == 6);
}

#[test]
fn a_table_made_from_an_earlier_one_undoes_nothing_and_an_edit_reaches_the_table() {
    let dir = with_table("job [ana](user) took 1 ms\njob [bob](user) took 2 ms\njob [cyd](user) took 3 ms", "");
    let server = start(&dir, WORDS);
    dir.run("learn --add t.fsner -o slow.fsner --always case=CASE", "");
    take_back(&server, "job ana took 1 ms");
    accept(&server, "job bob took [2](user) ms");
    finish(&server);
    std::fs::rename(dir.path("slow.fsner"), dir.path("t.fsner")).unwrap();
    finish(&server);
    assert_eq!(texts_in_table(&dir), ["job [cyd](user) took 3 ms", "job bob took [2](user) ms"]);
    dir.write("t.examples.jsonl", dir.read("t.examples.jsonl").lines().next().unwrap());
    server.process.terminate();
    assert_eq!(texts_in_table(&dir), ["job bob took [2](user) ms"]);
    assert_eq!(facts(&dir)["always"][0]["label"], "case");
}

#[test]
fn other_keys_and_rows_outlast_corrections_renaming_and_an_undone_take_back() {
    let dir = with_table("job [old](user) took 0 ms", "");
    let skipped = r#"{"text": "job old took 0 ms", "spans": [], "answer": "ignore"}"#;
    let lines = [
        r#"{"id": 12345678901234567890123, "text": "job é ana took 1 ms", "spans": [{"start": 6, "end": 9, "label": "user", "by": "me"}, {"start": 0, "end": 3, "label": "user", "answer": "reject"}]}"#,
        skipped,
        r#"{"text": "job bob took 2 ms", "entities": [[4, 7, "user"]], "id": 7}"#,
    ];
    dir.write("t.examples.jsonl", lines.join("\n"));
    let server = start(&dir, WORDS);
    accept(&server, "job [cyd](user) took 3 ms");
    assert!(dir.read("t.examples.jsonl").starts_with(&lines.join("\n")));
    accept(&server, "job [é ana](user) took [1](n) ms");
    ask(&server, acceptance("job bob took 2 ms"));
    ask(&server, json!({"do": "setLabel", "old": "user", "name": "who", "description": ""}));
    take_back(&server, "job é ana took 1 ms");
    accept(&server, "job [é ana](who) took [1](n) ms");
    server.process.terminate();

    let file = dir.read("t.examples.jsonl");
    assert!(file.starts_with(skipped) && file.contains(r#"{"id":12345678901234567890123,"#), "{file}");
    let rows = rows(&file);
    assert_eq!((&rows[1]["original"]["id"], &rows[3]["spans"][2]["answer"]), (&json!(7), &json!("reject")));
    assert_eq!(rows[3]["spans"][0], json!({"start": 4, "end": 9, "label": "who", "text": "é ana", "by": "me"}));
    let all = ["job [cyd](who) took 3 ms", "job [é ana](who) took [1](n) ms", "job bob took 2 ms"];
    assert_eq!(texts_in_table(&dir), all);
    dir.run("learn t.examples.jsonl -o t.fsner --profile logs", "");
    assert_eq!(texts_in_table(&dir), all);
}

#[test]
fn the_last_line_stays_taken_back_after_a_kill_and_the_table_keeps_its_settings() {
    for flags in ["", "--always case=CASE", "--always case=CASE --recognise user=none"] {
        let dir = with_table("job [ana](user) took 1 ms", &format!("--name jobs --never nobody {flags}"));
        take_back(&start(&dir, WORDS), "job ana took 1 ms");
        assert_eq!(settled(&start(&dir, WORDS))["acceptedCount"], 0, "{flags}");
        let table = fsner::Table::open(dir.path("t.fsner")).unwrap();
        assert_eq!((table.name(), table.example_count(), table.never_rules().count()), ("jobs", 0, 1));
        assert_eq!(rows(&dir.run("tag t.fsner", "job ana took 1 ms"))[0]["spans"], json!([]));
    }
}

#[test]
fn a_table_of_many_examples_opens_whole_and_stays_as_it_is() {
    let dir = with_table(&String::from_iter((0..3000).map(|n| format!("job [u{n}](user) took 1 ms\n"))), "");
    let before = std::fs::read(dir.path("t.fsner")).unwrap();
    for _ in 0..2 {
        assert_eq!(finish(&start(&dir, WORDS))["acceptedCount"], 3000);
    }
    assert!(std::fs::read(dir.path("t.fsner")).unwrap() == before);
}

#[test]
fn both_files_are_as_private_as_each_source_of_their_text() {
    for private in ["raw", "t.fsner", "t.examples.jsonl"] {
        let dir = with_table("job [bob](user) took 2 ms", "");
        dir.write("t.examples.jsonl", "");
        for name in ["raw", "t.fsner", "t.examples.jsonl"] {
            let mode = if name == private { 0o600 } else { 0o644 };
            std::fs::set_permissions(dir.path(name), PermissionsExt::from_mode(mode)).unwrap();
        }
        let server = start(&dir, WORDS);
        accept(&server, "job [ana](user) took 1 ms");
        finish(&server);
        let modes = ["t.fsner", "t.examples.jsonl"].map(|name| dir.path(name).metadata().unwrap().mode() & 0o777);
        assert_eq!(modes, [0o600; 2], "{private}");
    }
}
