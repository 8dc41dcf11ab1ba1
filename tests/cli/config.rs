//! `--config`: a file of flags.

use crate::{LINE, TestDir};

#[test]
fn the_file_fills_in_what_flags_leave_open() {
    let dir = TestDir::with_table();
    dir.write("etc/key", "a secret that is long enough");
    let config = "\u{FEFF}format = 'redact'\r\nredact_key = 'key'\r\nredact-labels = ['ip', 'user']\r\nmethod = 'fitted'\r\n\
                  threads = 1\r\nmin-score = 0.1\r\nstats = true\r\nno-cache = false\r\n";
    dir.write("etc/fsner.toml", config);
    let with = |flags: &str| dir.run(&format!("tag ssh.fsner --config etc/fsner.toml {flags}"), LINE).ok();
    let out = with("").says("1 line in").out;
    assert!(out.contains("for <user:") && out.contains("from <ip:") && out.contains("50215"), "{out}");
    assert!(with("--redact-labels ip -- -").out.contains("for carol from <ip:"));
    assert_eq!(with("--format jsonl").says("nothing is redacted").row()["text"], LINE);
}

#[test]
fn a_bad_key_or_value_is_refused_with_its_line() {
    let dir = TestDir::with_table();
    for (line, cause) in [
        ("thread = 2", "unknown key \"thread\""),
        ("[tag]", "unknown key \"tag\""),
        ("config = 'x'", "unknown key \"config\""),
        ("threads = 0", "threads: invalid value '0'"),
        ("threads = [1]", "threads: expected a string or a number"),
        ("format = 'xml'", "format: invalid value 'xml'"),
        ("stats = 'yes'", "stats: expected true or false"),
        ("trust = []", "trust: the list is empty"),
        ("always = ['id=x']", "always would have no effect on `tag`; it is for `fsner learn`"),
        ("recognise = 'ip=ip'", "recognise would have no effect on `tag`"),
        ("threads 2", "this is not TOML"),
    ] {
        dir.write("c.toml", format!("# A comment\n{line}\n"));
        dir.run("tag ssh.fsner --config c.toml --threads 1", LINE).fails(2, &format!("c.toml:2: {cause}"));
    }
    dir.run("tag ssh.fsner --config absent.toml", LINE).fails(1, "cannot read the config absent.toml");
    dir.run("tag ssh.fsner --config /dev/zero", LINE).fails(1, "is no config");
    dir.write("c.toml", "min-score = 0.1\nmin_score = 0.2");
    dir.run("tag ssh.fsner --config c.toml", LINE).fails(2, "c.toml:2: min-score is given twice");
}

#[test]
fn the_file_may_hold_a_flag_that_is_required() {
    let dir = TestDir::new();
    dir.write("etc/c.toml", "output = 't.fsner'\nname = 'gate'");
    dir.run("learn examples/ssh.txt --config etc/c.toml", "").ok();
    assert_eq!(dir.run("inspect etc/t.fsner --json", "").row()["name"], "gate");
    dir.run("learn --config etc/c.toml", "").fails(2, "<EXAMPLES>");
    dir.run("learn examples/ssh.txt --config etc/c.toml --nmae x", "").fails(2, "--nmae");
}
