//! What releases have stored, frozen under `tests/release/`, opens whole and gives the spans that it gave.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{LINE, Ran, TestDir, checkout, run};

/// A table, and what its own release said of it.
#[derive(Deserialize)]
struct Frozen {
    #[serde(skip)]
    folder: PathBuf,
    #[serde(skip)]
    name: String,
    /// What it takes to find the encoder.
    flags: String,
    f1: f64,
    inspect: Map<String, Value>,
}

impl Frozen {
    fn all() -> Vec<Self> {
        let folders = std::fs::read_dir(checkout("tests/release")).unwrap().map(|entry| entry.unwrap().path());
        let all: Vec<Self> = folders
            .filter(|folder| folder.is_dir())
            .flat_map(|folder| {
                let facts = std::fs::read(folder.join("tables.json")).unwrap();
                let tables: BTreeMap<String, Self> = serde_json::from_slice(&facts).unwrap();
                tables.into_iter().map(move |(name, table)| Self { folder: folder.clone(), name, ..table })
            })
            .collect();
        assert!(all.len() >= 13);
        all
    }

    /// Runs in the table's folder. `TABLE` stands for its file, and `PROFILE` for its profile.
    fn run(&self, words: &str, input: &str) -> Ran {
        let words = words.replace("TABLE", &format!("{}.fsner", self.name));
        let words = words.replace("PROFILE", self.inspect["profile"].as_str().unwrap());
        run(TestDir::new().command(&words).current_dir(&self.folder), input)
    }

    fn answers(&self) -> Vec<Value> {
        let lines = std::fs::read_to_string(self.folder.join(&self.name).with_extension("jsonl")).unwrap();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_f1_holds(&self, table: &str) {
        let scores =
            self.run(&format!("eval {table} PROFILE-test.txt --json --precision fp32 {}", self.flags), "").row();
        assert!(scores["f1"].as_f64().unwrap() >= self.f1 - 0.01, "{}: {} fell to {scores}", self.name, self.f1);
    }
}

/// Takes the scores out of an answer.
fn scores(answer: &mut Value) -> Vec<f64> {
    answer["spans"].as_array_mut().unwrap().iter_mut().map(|span| span["score"].take().as_f64().unwrap()).collect()
}

#[test]
fn a_released_table_gives_the_same_spans_unless_its_builtin_encoder_is_gone() {
    for frozen in Frozen::all() {
        let answers = frozen.answers();
        assert!(answers.iter().filter(|answer| answer["spans"][0].is_object()).count() > 10, "{}", frozen.name);
        let texts: String = answers.iter().map(|answer| format!("{}\n", answer["text"].as_str().unwrap())).collect();
        for precision in ["fp32", "auto"] {
            let ran = frozen.run(&format!("tag TABLE --precision {precision} {}", frozen.flags), &texts);
            if ran.err.contains("refitting") {
                frozen.assert_f1_holds("TABLE");
                break;
            }
            let (rows, mut changed) = (ran.rows(), Vec::new());
            assert_eq!(rows.len(), answers.len());
            for (mut now, mut then) in rows.into_iter().zip(answers.clone()) {
                if then["pattern"].is_null() {
                    now.as_object_mut().unwrap().remove("pattern");
                }
                let drift = std::iter::zip(scores(&mut now), scores(&mut then)).any(|(a, b)| (a - b).abs() > 0.005);
                if now != then || (drift && precision == "fp32") {
                    changed.push((now, then));
                }
            }
            // Another processor rounds int8's inputs otherwise, which may break a near tie.
            let allowed = if precision == "fp32" { 0 } else { answers.len() / 10 };
            assert!(changed.len() <= allowed, "{} in {precision}: {changed:?}", frozen.name);
        }
    }
}

#[test]
fn a_released_table_still_holds_its_facts_and_its_signature() {
    for frozen in Frozen::all() {
        let facts = frozen.run("inspect TABLE --json", "").row();
        for (key, value) in &frozen.inspect {
            assert_eq!(&facts[key], value, "{key} of {}", frozen.name);
        }
        let verified = frozen.run("verify TABLE --trust key.pub", "");
        assert_eq!(verified.status == Some(0), facts["signer"].is_string(), "{}: {}", frozen.name, verified.err);
    }
}

#[test]
fn a_released_table_is_refitted_from_its_examples_to_within_a_point() {
    let dir = TestDir::new();
    let refitted = dir.path("refitted.fsner").display().to_string();
    for frozen in Frozen::all().iter().filter(|frozen| frozen.inspect["holds_examples"] == true) {
        let mut held = frozen.run("convert TABLE", "").rows();
        // A label that was added later is one that the first examples were not checked for.
        held.iter_mut().for_each(|row| _ = row.as_object_mut().unwrap().remove("unchecked"));
        assert_eq!(frozen.inspect["examples"], held.len());
        // A discovered table holds lines of its log first.
        let given = frozen.run("convert PROFILE-examples.txt", "").rows();
        let is_held = |example: &Value| held.iter().any(|one| one["text"] == example["text"]);
        assert!(
            held.starts_with(&given) || frozen.name.ends_with("discovered") && given.iter().all(is_held),
            "{}",
            frozen.name
        );
        frozen.run(&format!("learn --add TABLE -o {refitted} --precision fp32 {}", frozen.flags), "").ok();
        frozen.assert_f1_holds(&refitted);
    }
}

#[test]
fn a_released_log_table_withholds_a_document_for_one_strange_line_and_a_prose_table_is_upgraded() {
    let (dir, folder) = (TestDir::new(), checkout("tests/release/format-1").display().to_string());
    let document = format!("{LINE}\n{LINE}\n{LINE}\ncard 4111111111111111 of Ida Berg was declined\n");
    let redact = format!("tag {folder}/logs-fitted.fsner --format redact --withhold-unfamiliar --documents");
    assert_eq!(dir.run(&redact, document).ok().out, "<withheld: unfamiliar>\n");
    assert!(dir.run(&redact, format!("{LINE}\n{LINE}\n")).ok().out.contains("<user>"));

    dir.run(&format!("upgrade {folder}/prose-no-encoder.fsner -o new"), "").ok();
    assert_eq!(dir.run("inspect new --json", "").row()["text_version"], 2);
    dir.run("upgrade new", "").ok().says("needs no upgrade");
}
