//! `keygen`, `sign`, `verify` and `install`: only the right table gets through, and the last good one is never lost.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use crate::{Desk, LINE};

/// Both revisions, signed with `key`.
pub fn signed() -> Desk {
    let desk = Desk::with_revisions();
    desk.write("unsigned", desk.read("new"));
    for words in
        ["keygen key", "keygen other", "sign new --key other -o forged", "sign old --key key", "sign new --key key"]
    {
        desk.run(words, "").ok();
    }
    desk
}

#[test]
fn a_secret_key_is_private_never_overwritten_and_never_quoted() {
    let desk = Desk::with_table();
    assert_eq!(desk.run("keygen key", "").ok().out.as_bytes(), desk.read("key.pub"));
    assert_eq!(desk.path("key").metadata().unwrap().permissions().mode() & 0o077, 0);
    let secret = String::from_utf8(desk.read("key")).unwrap();
    desk.run("keygen key", "").fails(1, "never overwritten");
    desk.run("sign ssh.fsner --key key -o key", "").fails(1, "not overwritten");
    desk.run("sign ssh.fsner --key key.pub", "").fails(1, "this is a public key");
    for words in [
        "verify ssh.fsner --trust key".into(),
        format!("tag ssh.fsner --trust {secret}"),
        format!("sign ssh.fsner --key {secret}"),
    ] {
        let ran = desk.run(&words, "").says("secret key");
        assert!(ran.status != Some(0) && !ran.err.contains(&secret[20..40]), "{ran:?}");
    }
    assert_eq!(desk.read("key"), secret.as_bytes());
    assert_ne!(desk.run("keygen second", "").ok().out.as_bytes(), desk.read("key.pub"));
}

#[test]
fn trusted_keys_name_and_revision_are_checked_by_verify_and_tag_alike() {
    let desk = signed();
    let key = String::from_utf8(desk.read("key.pub")).unwrap();
    assert_eq!(desk.run("inspect new --json", "").row()["signer"], key.trim());
    desk.write("etc/keys", format!("\u{FEFF}# Ours\r\n{} # since May\r\n", key.trim()));
    desk.write("etc/c.toml", "trust = ['keys']");
    desk.write("etc/d.toml", format!("trust = '{}'", key.trim()));
    desk.write("none", "# No key yet\n");
    for command in ["verify", "tag"] {
        let run = |words: &str| desk.run(&format!("{command} {words}"), LINE);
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
    desk.run("verify new", "").fails(2, "--trust");
}

#[test]
fn install_keeps_the_last_good_table() {
    let desk = signed();
    let install = |words: &str| desk.run(&format!("install {words} live --trust key.pub"), desk.read("new"));
    install("old").ok();
    install("-").ok().says("in place of revision 1");
    desk.write("cut", &desk.read("new")[..5000]);
    desk.run("learn examples/ssh.txt -o door --name door --revision 9", "").ok();
    desk.run("sign door --key key", "").ok();
    for (table, cause) in [
        ("cut", "cut short"),
        ("absent", "cannot read"),
        ("forged", "not trusted"),
        ("door", "named"),
        ("old", "below"),
    ] {
        install(table).fails(1, cause);
        assert!(desk.read("live") == desk.read("new"), "{table}");
    }
    install("old --allow-rollback").ok();
    assert!(desk.read("live") == desk.read("old"));
    desk.write("live", "damaged");
    install("new").ok().says("no name or revision to check against");
    desk.run("install new examples", "").fails(1, "not a file");
}

#[test]
fn a_table_without_an_encoder_needs_no_upgrade_and_keeps_its_signature() {
    let desk = signed();
    desk.run("upgrade new -o same", "").ok().says("needs no upgrade");
    assert!(desk.read("same") == desk.read("new"));
}

#[test]
fn a_table_comes_through_standard_input_of_any_kind() {
    let desk = signed();
    let table = desk.read("new");
    for words in ["install - live --trust key.pub", "verify - --trust key.pub", "inspect -"] {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        let child = desk.command(words).stdin(OwnedFd::from(theirs)).spawn().unwrap();
        ours.write_all(&table).unwrap();
        drop(ours);
        assert!(child.wait_with_output().unwrap().status.success(), "{words}");
        desk.run(words, &table[..5000]).fails(1, "standard input: the table is cut short");
        desk.run(words, "<html>").fails(1, "standard input: this is not a table");
    }
    assert!(desk.read("live") == table);
    desk.run("install unsigned live", "").ok().says("without --trust");
}
