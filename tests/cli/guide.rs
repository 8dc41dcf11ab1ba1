//! The guides, followed command by command.

use std::path::Path;

use regex::Regex;

use crate::{PROGRAM, TestDir, checkout, run};

/// Runs each `$` line of the guide's `console` blocks. Each line shown under it must be printed; `...` stands for
/// anything, and scores and rates may differ.
fn follow(page: &str) {
    let guide = std::fs::read_to_string(checkout(page)).unwrap();
    let blocks = guide.split("```console").skip(1).map(|block| block.split_once("```").unwrap().0);
    let steps: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(steps.len() > 1);
    let dir = TestDir::new();
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let unsteady = Regex::new(r#""score":[0-9.]+|[0-9.]+ s, [0-9]+ lines/s; cache hits [0-9.]+%"#).unwrap();
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let command = &command.replace("cargo run --release --", "fsner");
        let ran = run(dir.program("bash").args(["-o", "pipefail", "-c", command]).env("PATH", &path), "").ok();
        let printed = ran.err + &ran.out;
        for line in shown.lines() {
            let parts: Vec<_> = unsteady.replace_all(line, "...").split("...").map(regex::escape).collect();
            let pattern = Regex::new(&format!("(?m)^{}$", parts.join(".*"))).unwrap();
            assert!(pattern.is_match(&printed), "{page} shows\n{line}\nbut `{command}` prints\n{printed}");
        }
    }
}

#[test]
fn the_guide_to_logs_shows_what_its_commands_print() {
    follow("docs/logs.md");
}

#[test]
fn the_guide_to_updates_shows_what_its_commands_print() {
    follow("docs/updates.md");
}

#[cfg(feature = "builtin-encoder")]
#[test]
fn the_readme_shows_what_its_commands_print() {
    follow("README.md");
}

#[cfg(feature = "builtin-tables")]
#[test]
fn the_guide_to_redaction_shows_what_its_commands_print() {
    follow("docs/redaction.md");
    follow("docs/vault.md");
}
