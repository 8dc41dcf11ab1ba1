//! An exact line has lost nothing, and a field never changes its value.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{TestDir, checkout, run, spans};

/// Examples, input, and what must be so of the answers. In the lists, there is an entry for each answer, or null.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Case {
    kind: String,
    examples: Vec<String>,
    learn: Vec<String>,
    tag: Vec<String>,
    input: String,
    status: i32,
    exact: Vec<Option<bool>>,
    fields: Vec<Value>,
    spans: Vec<Value>,
    /// Whether an answer that is not exact may have other fields.
    may_be_flagged: bool,
    hides: Vec<String>,
    keeps: Vec<String>,
}

/// Whether `got` has all that `wanted` has. Null stands for a key that is absent.
fn holds(wanted: &Value, got: &Value) -> bool {
    wanted.as_object().map_or(wanted == got, |wanted| wanted.iter().all(|(key, value)| holds(value, &got[key])))
}

#[test]
fn each_case_gives_its_values_or_is_not_exact() {
    for case in include_str!("../cases/logs.jsonl").lines().map(|case| serde_json::from_str::<Case>(case).unwrap()) {
        let dir = TestDir::new();
        run(dir.command("learn - -o t").args(&case.learn), case.examples.join("\n")).ok();
        let ran = run(dir.command("tag t").args(&case.tag), &case.input);
        let said = format!("{}: {}", case.kind, ran.out);
        assert_eq!(ran.status, Some(case.status), "{said}");
        assert!(
            case.keeps.iter().all(|kept| ran.out.contains(kept)) && !case.hides.iter().any(|one| ran.out.contains(one)),
            "{said}"
        );
        let answers = Vec::from_iter(ran.out.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()));
        let expected = case.exact.len().max(case.fields.len());
        for (at, answer) in answers[..expected].iter().enumerate() {
            let own = answer.get("fsner").unwrap_or(answer);
            assert_eq!(own["exact"] == true, own["pattern"].is_string(), "{said}");
            assert!(case.exact.get(at).copied().flatten().is_none_or(|exact| own["exact"] == exact), "{said}");
            let is_excused = |wanted: &Value| wanted.is_null() || case.may_be_flagged && own["exact"] == false;
            assert!(case.fields.get(at).is_none_or(|wanted| is_excused(wanted) || holds(wanted, answer)), "{said}");
            assert!(
                case.spans.get(at).is_none_or(|wanted| is_excused(wanted) || text_and_labels(answer) == *wanted),
                "{said}"
            );
        }
    }
}

fn text_and_labels(answer: &Value) -> Value {
    spans(answer).into_iter().map(|(label, text)| json!([text, label])).collect()
}

#[test]
fn a_released_table_gets_the_corrections() {
    let table = checkout("tests/release/format-1-patterns/logs-fitted.fsner");
    let line = "<38>Jan  1 00:00:00 db-eu sshd[0285]: Failed password for ann from 203.0.113.72 port 64579 ssh2";
    let row = run(TestDir::new().command("tag --format fields").arg(table), line).row();
    assert_eq!((&row["fsner"]["exact"], &row["user"]), (&json!(true), &json!("ann")));
    assert_eq!(row["fsner"]["unfit"], json!([{"label": "pid", "text": "0285"}]));
}

#[test]
fn a_chosen_type_is_checked_and_kept() {
    let dir = TestDir::new();
    dir.run("learn examples/ssh.txt --type prot=string -o t", "").fails(2, "no label \"prot\"");
    dir.run("learn examples/ssh.txt --type user=number -o t", "").fails(2, "no value of user");
    dir.run("learn examples/ssh.txt --type port=string -o t", "").ok();
    dir.run("learn examples/sudo.txt --add t -o t", "").ok();
    assert_eq!(dir.run("inspect t --json", "").row()["fields"]["port"]["value"], "string");
}

#[test]
fn a_patterns_id_outlives_changes_to_others() {
    let dir = TestDir::with_table();
    let id = || dir.run("tag ssh.fsner", crate::LINE).row()["pattern"].as_str().unwrap().to_owned();
    let before = id();
    assert!(dir.run("inspect ssh.fsner --patterns", "").ok().out.contains(&before));
    dir.run("learn --add ssh.fsner -o ssh.fsner -", "[Mar  2 00:00:00](time) a cron[[1](pid)]: job [7](job) is done")
        .ok();
    assert_eq!(id(), before);
}

#[test]
fn a_grok_engine_finds_what_the_table_does() {
    for (make, log) in [
        ("learn examples/ssh.txt", "auth"),
        ("learn examples/access.txt", "access"),
        ("discover examples/auth.log", "auth"),
    ] {
        let dir = TestDir::new();
        dir.run(&format!("{make} -o t"), "").ok();
        let (printed, engine) = (dir.run("inspect t --grok", "").ok().out, grok::Grok::default());
        let expressions = Vec::from_iter(
            printed.lines().filter(|line| !line.starts_with('#')).map(|line| engine.compile(line, true).unwrap()),
        );
        let rows = dir.run(&format!("tag t examples/{log}.log"), "").rows();
        let exact = Vec::from_iter(rows.iter().filter(|row| row["exact"] == true));
        assert!(exact.len() > 100);
        for row in exact {
            let found = expressions
                .iter()
                .find_map(|one| one.match_against(row["text"].as_str().unwrap()))
                .expect("it matches");
            for (label, value) in spans(row).into_iter().filter(|_| found.get("pairs").is_none()) {
                assert_eq!(found.get(&label.replace(['.', '-'], "_")), Some(value), "{row}");
            }
        }
    }
}
