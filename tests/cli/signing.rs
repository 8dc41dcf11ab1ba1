//! `keygen`, `sign`, `verify` and `install`: only the right table gets through, and the last good one is never lost.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use crate::{LINE, TestDir};

/// Both revisions, signed with `key`.
pub fn signed() -> TestDir {
    let dir = TestDir::with_revisions();
    dir.write("unsigned", dir.read("new"));
    for words in
        ["keygen key", "keygen other", "sign new --key other -o forged", "sign old --key key", "sign new --key key"]
    {
        dir.run(words, "").ok();
    }
    dir
}

#[test]
fn a_secret_key_is_private_never_overwritten_and_never_quoted() {
    let dir = TestDir::with_table();
    assert_eq!(dir.run("keygen key", "").ok().out.as_bytes(), dir.read("key.pub"));
    assert_eq!(dir.path("key").metadata().unwrap().permissions().mode() & 0o077, 0);
    let secret = String::from_utf8(dir.read("key")).unwrap();
    dir.run("keygen key", "").fails(1, "never overwritten");
    dir.run("sign ssh.fsner --key key -o key", "").fails(1, "not overwritten");
    dir.run("sign ssh.fsner --key key.pub", "").fails(1, "this is a public key");
    for words in [
        "verify ssh.fsner --trust key".into(),
        format!("tag ssh.fsner --trust {secret}"),
        format!("sign ssh.fsner --key {secret}"),
    ] {
        let ran = dir.run(&words, "").says("secret key");
        assert!(ran.status != Some(0) && !ran.err.contains(&secret[20..40]), "{ran:?}");
    }
    assert_eq!(dir.read("key"), secret.as_bytes());
    assert_ne!(dir.run("keygen second", "").ok().out.as_bytes(), dir.read("key.pub"));
}

#[test]
fn trusted_keys_name_and_revision_are_checked_by_verify_and_tag_alike() {
    let dir = signed();
    let key = String::from_utf8(dir.read("key.pub")).unwrap();
    assert_eq!(dir.run("inspect new --json", "").row()["signer"], key.trim());
    dir.write("etc/keys", format!("\u{FEFF}# Ours\r\n{} # since May\r\n", key.trim()));
    dir.write("etc/c.toml", "trust = ['keys']");
    dir.write("etc/d.toml", format!("trust = '{}'", key.trim()));
    dir.write("none", "# No key yet\n");
    for command in ["verify", "tag"] {
        let run = |words: &str| dir.run(&format!("{command} {words}"), LINE);
        for trust in [
            &format!("--trust {key}"),
            "--trust other.pub --trust key.pub",
            "--config etc/c.toml",
            "--config etc/d.toml",
        ] {
            assert_ne!(run(&format!("new {trust} --table-name gate --min-revision 2")).ok().out, "");
            run(&format!("unsigned {trust}")).fails(1, "not signed");
        }
        run("forged --trust key.pub").fails(1, "not trusted");
        run("new --trust key.pub --table-name door").fails(1, "named \"gate\"");
        run("old --trust key.pub --min-revision 2").fails(1, "below the minimum");
        run("old --trust key.pub --min-revision 2 --allow-rollback").ok();
        run("unsigned --trust none").fails(1, "holds no key");
    }
    dir.run("verify new", "").fails(2, "--trust");
}

#[test]
fn install_keeps_the_last_good_table() {
    let dir = signed();
    let install = |words: &str| dir.run(&format!("install {words} live --trust key.pub"), dir.read("new"));
    install("old").ok();
    install("-").ok().says("in place of revision 1");
    dir.write("cut", &dir.read("new")[..5000]);
    dir.run("learn examples/ssh.txt -o door --name door --revision 9", "").ok();
    dir.run("sign door --key key", "").ok();
    for (table, cause) in [
        ("cut", "cut short"),
        ("absent", "cannot read"),
        ("forged", "not trusted"),
        ("door", "named"),
        ("old", "below"),
    ] {
        install(table).fails(1, cause);
        assert!(dir.read("live") == dir.read("new"), "{table}");
    }
    install("old --allow-rollback").ok();
    assert!(dir.read("live") == dir.read("old"));
    dir.write("live", "damaged");
    install("new").fails(1, "live is not a table, so it is not overwritten");
    dir.write("live", &dir.read("old")[..5000]);
    install("new").ok().says("no name or revision to check against");
    dir.run("install new examples", "").fails(1, "not a file");
}

#[test]
fn without_a_key_too_install_takes_an_older_revision_of_a_name_only_when_told_to() {
    let dir = TestDir::with_revisions();
    dir.run("install new live", "").ok();
    dir.run("install old live", "").fails(1, "below the running 2");
    assert!(dir.read("live") == dir.read("new"));
    dir.run("install old live --allow-rollback", "").ok();
    assert!(dir.read("live") == dir.read("old"));
    dir.run("learn examples/ssh.txt -o old --name gate", "").ok().says("revision 1");
}

#[test]
fn a_label_whose_type_changes_is_named_once() {
    let (dir, odd) = (TestDir::with_table(), "pid [1](pid) or [2](pid) on port [none](port)");
    dir.write("t", dir.read("ssh.fsner"));
    dir.run("learn - --add t -o other --strict", odd).fails(1, "port from number to string");
    for words in ["learn - --add t -o t", "install t ssh.fsner"] {
        let ran = dir.run(words, odd).ok().says("pid from number to list of numbers, port from number to string");
        assert_eq!(ran.err.matches("port from").count(), 1, "{ran:?}");
    }
    assert!(!dir.run("learn --add t -o t --never x", "").ok().err.contains("type"));
}

#[test]
fn a_table_without_an_encoder_needs_no_upgrade_and_keeps_its_signature() {
    let dir = signed();
    dir.run("upgrade new -o same", "").ok().says("needs no upgrade");
    assert!(dir.read("same") == dir.read("new"));
}

#[test]
fn a_table_comes_through_standard_input_of_any_kind() {
    let dir = signed();
    let table = dir.read("new");
    for words in ["install - live --trust key.pub", "verify - --trust key.pub", "inspect -"] {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        let child = dir.command(words).stdin(OwnedFd::from(theirs)).spawn().unwrap();
        ours.write_all(&table).unwrap();
        drop(ours);
        assert!(child.wait_with_output().unwrap().status.success(), "{words}");
        dir.run(words, &table[..5000]).fails(1, "standard input: the table is cut short");
        dir.run(words, "<html>").fails(1, "standard input: this is not a table");
    }
    assert!(dir.read("live") == table);
    dir.run("install unsigned live", "").ok().says("without --trust");
}
