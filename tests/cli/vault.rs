//! `tag --vault` and `restore`.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;

use crate::{LINE, TestDir, checkout, run};

const REDACT: &str = "tag ssh.fsner --format redact --redact-labels user,ip --vault vault";

fn lines(users: std::ops::Range<usize>) -> String {
    users.map(|number| LINE.replace("carol", &format!("u{number}")) + "\n").collect()
}

#[test]
fn a_vault_is_private_is_extended_and_gives_the_bytes_back() {
    let dir = TestDir::with_table();
    let text = format!("\u{FEFF}{LINE}\r\n\n{}", LINE.replace("carol", "Carol"));
    let safe = dir.run(REDACT, &text).ok().out;
    assert!(safe.contains("<user_1> from <ip_1>") && safe.contains("<user_1b> from <ip_1>"), "{safe}");
    assert_eq!(dir.path("vault").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(dir.run(REDACT, lines(0..1)).ok().out.contains("<user_2> from <ip_1>"));
    assert_eq!(dir.run("restore --vault vault", safe).ok().out, text);
    let answer =
        dir.run("restore --vault vault", r"<USER_2> &lt;ip_1&gt; \<user\_1\> <user_7>").says("lacks 1 placeholder");
    assert_eq!((answer.status, &*answer.out), (Some(1), "u0 192.0.2.77 carol <user_7>"));
}

#[test]
fn what_is_no_vault_is_left_alone() {
    let dir = TestDir::with_table();
    dir.run("restore --vault vault", "x").fails(1, "cannot read the vault");
    dir.write("vault", "my notes");
    dir.run(REDACT, LINE).fails(1, "is no vault");
    assert_eq!(dir.read("vault"), b"my notes");
    dir.write("vault", "{\"fsner_vault\":2}\n");
    dir.run(REDACT, LINE).fails(1, "later format");
    dir.run("tag ssh.fsner --vault vault", LINE).fails(2, "need --format redact");
}

#[test]
fn two_writers_and_a_kill_lose_nothing() {
    let dir = TestDir::with_table();
    let texts = [lines(0..3000), lines(1500..4500)];
    let outs = std::thread::scope(|scope| {
        texts.each_ref().map(|text| scope.spawn(|| dir.run(REDACT, &*text).ok().out)).map(|one| one.join().unwrap())
    });
    let mut child = dir.command(REDACT).spawn().unwrap();
    let (last, mut safe) = (lines(9000..9001), String::new());
    child.stdin.as_mut().unwrap().write_all(last.as_bytes()).unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut safe).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    dir.write("vault", [&dir.read("vault")[..], b"{\"placeholder\":\"user_9"].concat());
    let later = dir.run(REDACT, lines(9001..9002)).ok().out;
    assert!(later.contains("<user_4502>"), "{later}");
    let restored = dir.run("restore --vault vault", [outs.concat(), safe, later].concat()).ok().out;
    assert!(restored == [texts.concat(), last, lines(9001..9002)].concat());
}

#[test]
fn an_answer_is_restored_as_it_streams() {
    let dir = TestDir::with_table();
    dir.run(REDACT, LINE).ok();
    let mut child = dir.command("restore --vault vault").spawn().unwrap();
    for (piece, expected) in [("Lock <us", "Lock "), ("er_1> out", "carol out")] {
        let mut got = vec![0; expected.len()];
        child.stdin.as_mut().unwrap().write_all(piece.as_bytes()).unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut got).unwrap();
        assert_eq!(got, expected.as_bytes());
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_vault_of_format_1_restores_its_files() {
    let folder = checkout("tests/vaults/format-1");
    for name in ["letter.txt", "people.jsonl", "note.eml"] {
        let ran =
            run(TestDir::new().command(&format!("restore --vault vault redacted/{name}")).current_dir(&folder), "");
        assert_eq!(ran.ok().out, std::fs::read_to_string(folder.join("original").join(name)).unwrap());
    }
}
