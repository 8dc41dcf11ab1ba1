//! A table is no more readable than the files that it came from.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use crate::TestDir;

const EXAMPLE: &str = "login of [ana](user) from 10.2.3.4 port=22";

fn put(dir: &TestDir, name: &str, content: impl AsRef<[u8]>, mode: u32) {
    dir.write(name, content);
    std::fs::set_permissions(dir.path(name), PermissionsExt::from_mode(mode)).unwrap();
}

fn mode(dir: &TestDir, name: &str) -> u32 {
    dir.path(name).metadata().unwrap().mode() & 0o777
}

#[test]
fn each_command_keeps_private_text_private_also_over_a_readable_file() {
    let dir = TestDir::with_table();
    put(&dir, "secret", EXAMPLE, 0o600);
    put(&dir, "brat/a.txt", "login of ana", 0o600);
    put(&dir, "brat/a.ann", "T1\tuser 9 12\tana", 0o644);
    dir.run("keygen key", "").ok();
    dir.run("learn secret -o private --profile logs", "").ok();
    assert_eq!(mode(&dir, "private") & 0o077, 0);
    for (words, input) in [
        ("learn examples/ssh.txt secret -o out", "key"),
        ("learn secret --add ssh.fsner --no-examples -o out", "key"),
        ("learn brat --profile logs -o out", "key"),
        ("learn - --profile logs -o out", "secret"),
        ("learn examples/ssh.txt --add private -o out", "key"),
        ("learn private --profile logs -o out", "key"),
        ("sign private --key key -o out", "key"),
        ("upgrade private -o out", "key"),
        ("install private out", "key"),
        ("install - out", "private"),
    ] {
        put(&dir, "out", dir.read("ssh.fsner"), 0o644);
        let ran = dir.command(words).stdin(File::open(dir.path(input)).unwrap()).output().unwrap();
        let said = String::from_utf8_lossy(&ran.stderr);
        assert!(ran.status.success() && said.contains("less readable"), "{words}: {said}");
        assert_eq!(mode(&dir, "out"), 0o600, "{words}");
    }
}

#[test]
fn a_readable_source_or_a_pipe_leaves_the_permissions_as_they_were() {
    let dir = TestDir::with_revisions();
    put(&dir, "new", dir.read("new"), 0o644);
    for (words, before) in [("install new live", 0o644), ("install - live", 0o644), ("install new live", 0o600)] {
        put(&dir, "live", dir.read("old"), before);
        assert!(!dir.run(words, dir.read("new")).ok().err.contains("less readable"));
        assert_eq!(mode(&dir, "live"), before, "{words}");
    }
}

#[test]
fn what_a_group_may_read_goes_to_that_group_alone() {
    let dir = TestDir::with_table();
    put(&dir, "shared", EXAMPLE, 0o640);
    put(&dir, "out", dir.read("ssh.fsner"), 0o644);
    // Only root can give the source another group than new files get.
    _ = chown(dir.path("shared"), None, Some(4242));
    dir.run("learn shared --profile logs -o out", "").ok();
    let group = |name| dir.path(name).metadata().unwrap().gid();
    assert_eq!((mode(&dir, "out"), group("out")), (0o640, group("shared")));
}
