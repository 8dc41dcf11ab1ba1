//! Tests of `fsner label`'s server: its files, its guards, and large inputs.

use std::io::Write;

use serde_json::json;

use crate::browser::marks_of;
use crate::http::*;
use crate::*;

pub fn start(dir: &TestDir, words: &str) -> Server {
    let listen = if words.contains("--listen") { "" } else { "--listen 0" };
    let process = dir.start(&mut dir.command(PROGRAM, &format!("label {words} {listen}")));
    Server { address: process.says("Listening on http://"), process }
}

pub fn post(server: &Server, headers: &str, body: Value) -> Message {
    let body = body.to_string();
    let request = format!("POST /page.json HTTP/1.1\r\ncontent-length: {}\r\n{headers}\r\n\r\n{body}", body.len());
    Message::read(server.open(request)).unwrap()
}

pub const OWN: &str = "host: localhost\r\ncontent-type: application/json";

#[track_caller]
pub fn ask(server: &Server, body: Value) -> Value {
    post(server, OWN, body).json()
}

#[track_caller]
pub fn settled(server: &Server) -> Value {
    eventually(
        || "a refit".into(),
        || Some(ask(server, json!({"do": "state"}))).filter(|state| state["learning"] == false),
    )
}

pub fn acceptance(markup: &str) -> Value {
    let example = fsner::Example::from_markup(markup).unwrap();
    let units = |at: usize| example.text()[..at].encode_utf16().count();
    let spans = example
        .marks()
        .iter()
        .map(|mark| json!({"start": units(mark.start), "end": units(mark.end), "label": mark.label}));
    json!({"do": "accept", "text": example.text(), "spans": Vec::from_iter(spans)})
}

/// Accepts a line of markup, making its labels first.
pub fn accept(server: &Server, markup: &str) {
    for span in acceptance(markup)["spans"].as_array().unwrap() {
        post(server, OWN, json!({"do": "setLabel", "name": span["label"], "description": ""}));
    }
    ask(server, acceptance(markup));
}

pub fn saved(dir: &TestDir, table: &str) -> Vec<Vec<String>> {
    rows(&dir.read(&format!("{table}.examples.jsonl"))).iter().map(marks_of).collect()
}

#[test]
fn no_accepted_line_is_lost_to_a_kill_a_second_server_an_editor_or_a_full_disk() {
    let dir = TestDir::new();
    dir.write("raw", lines(5).join("\n"));
    let (one, other) = (start(&dir, "raw -o t.fsner"), start(&dir, "raw -o t.fsner"));
    accept(&one, "😀 took [1](n) ms");
    accept(&other, "took [2](n) ms");
    settled(&other);
    drop(other);
    let edited = format!("\u{FEFF}{}{}\n", dir.read("t.examples.jsonl"), json!({"text": "idle", "spans": []}));
    dir.write("t.examples.jsonl", edited.replace('\n', "\r\n"));
    accept(&one, "took [3](n) ms");
    let all = [&["n:1"][..], &["n:2"], &[], &["n:3"]];
    assert_eq!(saved(&dir, "t"), all);

    let whole = dir.read("t.examples.jsonl");
    dir.write("t.examples.jsonl", format!("{whole}<<<<<<< HEAD\n"));
    post(&one, OWN, acceptance("took [4](n) ms")).refuses(409, "t.examples.jsonl:5");
    dir.write("t.examples.jsonl", &whole);
    settled(&one);
    drop(one);

    // A limit on the size of files stands in for a full disk.
    let mut limited = dir.command("sh", "-c");
    limited.args([r#"trap '' XFSZ; ulimit -f 4; exec "$0" label raw -o t.fsner --listen 0"#, PROGRAM]);
    _ = std::fs::remove_file(dir.path("t.fsner"));
    let process = dir.start(&mut limited);
    let full = Server { address: process.says("Listening on http://"), process };
    post(&full, OWN, acceptance(&format!("took [4](n) {}", "ms ".repeat(2000))))
        .refuses(507, "cannot write t.examples.jsonl");
    let state = settled(&full);
    assert!(
        state["acceptedCount"] == 4 && state["problem"].as_str().unwrap().contains("cannot write t.fsner"),
        "{state}"
    );
    post(&full, OWN, json!({"do": "finish"})).refuses(409, "the table is not written");
    drop(full);

    assert!(start(&dir, "raw -o t.fsner").process.terminate().contains("fsner tag t.fsner raw"));
    assert_eq!(saved(&dir, "t"), all);
    assert_eq!(dir.run("convert t.fsner", ""), dir.run("convert t.examples.jsonl", ""));
    let names = dir.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.starts_with("t.") || name.starts_with('.')).count(), 2);
}

#[test]
fn it_goes_on_from_a_table_and_offers_old_lines_again_for_a_new_label() {
    let dir = TestDir::new();
    dir.write("raw", format!("{LINE}\n{STRANGE_LINE}\n"));
    dir.run("learn ssh.txt -o ssh.fsner --name ssh --always user=zebra", "");
    let (table, server) = (std::fs::read(dir.path("ssh.fsner")).unwrap(), start(&dir, "raw -o ssh.fsner"));
    let state = settled(&server);
    assert_eq!((&state["offers"][0]["text"], &state["review"]["exact"]), (&json!(STRANGE_LINE), &json!(1)));
    assert!(std::fs::read(dir.path("ssh.fsner")).unwrap() == table);
    assert_eq!(dir.read("ssh.examples.jsonl"), dir.run("convert ssh.txt", ""));

    accept(
        &server,
        "[Dec 24 18:02:11](time) [web1](host) sshd[[4242](pid)]: Failed password for [carol](user) from [192.0.2.77](ip) port [50215](port) ssh2",
    );
    assert_eq!(settled(&server)["offers"][0]["news"][0]["label"], "host");
    ask(&server, json!({"do": "setLabel", "old": "user", "name": "account", "description": "who logs in"}));
    ask(&server, json!({"do": "deleteLabel", "name": "pid"}));
    post(&server, OWN, acceptance("[1](pid)")).refuses(409, "no label pid");
    post(&server, OWN, json!({"do": "setLabel", "old": "ip", "name": "port", "description": ""}))
        .refuses(409, "already");
    ask(&server, json!({"do": "finish"}));
    let facts = &rows(&dir.run("inspect ssh.fsner --json", ""))[0];
    assert_eq!(facts["labels"], json!(["account", "host", "ip", "port", "time"]));
    assert_eq!(
        [&facts["name"], &facts["always"][0]["label"], &facts["descriptions"]["account"]],
        ["ssh", "account", "who logs in"]
    );
    dir.run("learn ssh.examples.jsonl -o again.fsner", "");
}

#[test]
fn a_large_file_is_sampled_all_over_and_searched_whole() {
    let dir = TestDir::new();
    let mut file = std::io::BufWriter::new(File::create(dir.path("raw")).unwrap());
    for number in 0..500_000 {
        writeln!(file, "{} {number}", if number < 400_000 { LINE } else { STRANGE_LINE }).unwrap();
    }
    drop(file);
    let server = start(&dir, "raw -o t.fsner");
    let state = settled(&server);
    assert!(
        state["input"]["sampled"] == true && state["input"]["lines"].as_u64().unwrap() <= 50_000,
        "{}",
        state["input"]
    );
    let offered =
        Vec::from_iter(state["offers"].as_array().unwrap().iter().map(|offer| offer["text"].as_str().unwrap()));
    assert!(
        offered.len() == 2 && [LINE, STRANGE_LINE].iter().all(|line| offered.iter().any(|text| text.starts_with(line))),
        "{offered:?}"
    );
    let found = ask(&server, json!({"do": "search", "query": "XHCI_HCD 499999"}));
    assert_eq!((&found["lines"][0]["place"], &found["all"]), (&json!("raw:500000"), &json!(true)));
}

#[test]
fn other_sites_and_names_are_refused_and_no_other_file_is_written() {
    let dir = TestDir::new();
    dir.write("raw", LINE);
    let (server, state) = (start(&dir, "raw -o t.fsner"), json!({"do": "state"}));
    server.get("/").refuses(403, "only as localhost");
    for header in ["origin: http://evil.example", "origin: null", "sec-fetch-site: cross-site"] {
        post(&server, &format!("{OWN}\r\n{header}"), state.clone()).refuses(403, "other sites");
    }
    post(&server, "host: localhost\r\ncontent-type: text/plain", state.clone()).refuses(415, "application/json");
    post(&server, OWN, json!({"do": "accept", "text": "😀", "spans": [{"start": 0, "end": 1, "label": "x"}]}))
        .refuses(409, "cuts");

    dir.write("empty", "\n \n");
    dir.run("learn ssh.txt -o bare.fsner --no-examples", "");
    for (words, status, cause) in [
        ("raw -o ssh.txt", 1, "not overwritten"),
        ("ssh.fsner -o t.fsner", 2, "is a table"),
        ("raw -o bare.fsner", 1, "without its examples"),
        ("empty -o t.fsner", 1, "no line to mark"),
        ("absent -o t.fsner", 1, "cannot read absent"),
        ("raw -o absent/t.fsner", 1, "no folder absent"),
    ] {
        dir.fails(&format!("label {words} --listen 0"), status, cause);
    }
}

#[test]
fn an_exact_line_is_offered_if_it_has_an_address_where_no_accepted_line_has_one() {
    let dir = TestDir::new();
    let line = |from: &str, via: &str| format!(r#"{{"event":"login","from":"{from}","via":"{via}","ok":true}}"#);
    let lines = (1..30).map(|host| line(&format!("10.0.0.{host}"), if host == 20 { "192.0.2.7" } else { "" }) + "\n");
    dir.write("raw", String::from_iter(lines));
    let server = start(&dir, "raw -o t.fsner");
    accept(&server, &line("[10.0.0.1](ip)", ""));
    let state = settled(&server);
    assert_eq!((&state["review"]["exact"], &state["offers"][0]["reason"]["doubt"]), (&json!(29), &json!("192.0.2.7")));
    accept(&server, &line("[10.0.0.20](ip)", "192.0.2.7"));
    assert_eq!(settled(&server)["offers"], json!([]));
}

#[test]
fn a_kind_that_the_table_is_likely_to_have_wrong_comes_before_a_commoner_one() {
    let dir = TestDir::new();
    let kinds = [(12, "session from 10.0.0.# ended"), (9, "cache holds # entries"), (2, "no answer, 10.0.1.# is down")];
    let lines =
        kinds.iter().flat_map(|&(count, line)| (0..count).map(move |n| line.replace('#', &n.to_string()) + "\n"));
    dir.write("raw", String::from_iter(lines));
    let server = start(&dir, "raw -o t.fsner --profile logs");
    let order = || {
        let offers = settled(&server)["offers"].as_array().unwrap().clone();
        Vec::from_iter(offers.iter().map(|offer| offer["reason"]["alike"].as_u64().unwrap()).take(3))
    };
    assert_eq!(order(), [12, 9, 2]);
    accept(&server, "session from [10.0.0.1](ip) ended");
    assert_eq!(order()[..2], [2, 9]);
}
