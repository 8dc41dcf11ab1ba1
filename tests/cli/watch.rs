//! `--watch` and signals: a running `tag` takes each good table, and outlives each bad one.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::{SUDO_LINE, TestDir, run};

struct Running {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
    messages: Receiver<String>,
}

impl Running {
    fn start(dir: &TestDir, words: &str) -> Self {
        let mut child = dir.command(words).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let (mut stderr, (sender, messages)) = (BufReader::new(child.stderr.take().unwrap()).lines(), channel());
        std::thread::spawn(move || stderr.try_for_each(|line| sender.send(line.unwrap())));
        let mut running = Self { child, answers, messages };
        running.answer();
        running
    }

    fn answer(&mut self) -> String {
        writeln!(self.child.stdin.as_mut().unwrap(), "{SUDO_LINE}").unwrap();
        self.answers.next().unwrap().unwrap()
    }

    /// The very next message must hold `words`. The wait is bounded only so that a fault is no hang.
    #[track_caller]
    fn says(&mut self, words: &str) -> &mut Self {
        let message = self.messages.recv_timeout(Duration::from_secs(120)).unwrap();
        assert!(message.contains(words), "{words:?} is not in {message:?}");
        self
    }

    /// Waits for the next reload, whatever else is said before it.
    #[track_caller]
    fn reloads(&mut self) -> &mut Self {
        while !self.messages.recv_timeout(Duration::from_secs(120)).unwrap().starts_with("Reloaded") {}
        self
    }

    #[track_caller]
    fn serves(&mut self, table: &str) {
        assert_eq!(self.answer().contains("command"), table == "new");
    }

    fn signal(&mut self, dir: &TestDir, name: &str) -> &mut Self {
        run(dir.program("bash").args(["-c", &format!("kill -{name} {}", self.child.id())]), "").ok();
        self
    }

    /// What it said that was not asked about.
    fn end(mut self) -> Vec<String> {
        drop(self.child.stdin.take());
        assert!(self.child.wait().unwrap().success());
        self.messages.iter().collect()
    }
}

fn replace(dir: &TestDir, name: &str, content: impl AsRef<[u8]>) {
    dir.write("part", content);
    std::fs::rename(dir.path("part"), dir.path(name)).unwrap();
}

#[test]
fn every_way_of_replacing_the_file_is_seen() {
    let dir = TestDir::with_revisions();
    // As Kubernetes lays out a volume: the file is a link through a link to a folder.
    dir.write("one/t", dir.read("old"));
    dir.write("two/t", dir.read("new"));
    symlink("one", dir.path("..data")).unwrap();
    symlink("..data/t", dir.path("t")).unwrap();
    let mut tag = Running::start(&dir, "tag t --watch --allow-rollback --threads 2");
    tag.serves("old");
    symlink("two", dir.path("..next")).unwrap();
    std::fs::rename(dir.path("..next"), dir.path("..data")).unwrap();
    tag.reloads().serves("new");
    replace(&dir, "t", dir.read("old"));
    tag.reloads().serves("old");
    dir.write("t", dir.read("new"));
    tag.reloads().serves("new");
    std::fs::remove_file(dir.path("t")).unwrap();
    tag.says("cannot read t").serves("new");
    dir.write("t", dir.read("old"));
    tag.reloads().serves("old");
    tag.end();
}

#[test]
fn each_bad_table_is_reported_once_and_the_next_good_one_is_taken() {
    let dir = crate::signing::signed();
    dir.write("t", dir.read("old"));
    let mut tag = Running::start(&dir, "tag t --watch --trust key.pub --stats --threads 1");
    let mut garbled = dir.read("new");
    garbled[9000] ^= 1;
    for (bad, cause) in
        [(dir.read("new")[..9000].into(), "cut short"), (garbled, "damaged"), (dir.read("forged"), "not trusted")]
    {
        replace(&dir, "t", bad);
        tag.says(cause).serves("old");
    }
    replace(&dir, "t", dir.read("new"));
    tag.says("user from string to list of strings").says("Reloaded t, revision 2").serves("new");
    replace(&dir, "t", dir.read("old"));
    tag.says("below the running 2").serves("new");
    let [stats] = tag.end().try_into().unwrap();
    assert!(stats.ends_with("tables reloaded 1, refused 4"), "{stats}");
}

#[test]
fn an_older_revision_is_refused_but_a_table_that_is_learnt_anew_is_taken_and_its_new_types_are_told() {
    let dir = TestDir::with_revisions();
    dir.write("t", dir.read("new"));
    let mut tag = Running::start(&dir, "tag t --watch");
    replace(&dir, "t", dir.read("old"));
    tag.says("below the running 2").serves("new");
    replace(&dir, "t", dir.read("new"));
    tag.says("is the running table");
    dir.run("learn - -o t --name gate --profile logs", "on port [none](port)").ok().says("port from number to string");
    tag.says("port from number to string").says("no longer finds").says("Reloaded t, revision 3");
    assert_eq!(tag.end(), [""; 0]);
}

#[test]
fn sighup_reloads_but_never_to_a_table_that_lacks_a_label_to_redact() {
    let dir = TestDir::with_revisions();
    dir.write("t", dir.read("new"));
    let mut tag = Running::start(&dir, "tag t --format redact --redact-labels command");
    tag.signal(&dir, "HUP").says("is the running table");
    dir.write("t", dir.read("old"));
    tag.signal(&dir, "HUP").says("no label \"command\" to redact");
    assert!(tag.answer().ends_with("COMMAND=<command>"));
    dir.run("learn --add new -o t --always command=carol", "").ok();
    assert!(!tag.signal(&dir, "HUP").says("revision 3").answer().contains("carol"));
    assert_eq!(tag.end(), [""; 0]);
}

#[test]
fn a_stream_that_is_stopped_still_gives_its_stats() {
    let dir = TestDir::with_table();
    let mut tag = Running::start(&dir, "tag ssh.fsner --stats");
    tag.signal(&dir, "TERM").says("1 line in");
    // Waiting would close the input, and let it end by itself.
    let _input = tag.child.stdin.take();
    assert_eq!(tag.child.wait().unwrap().signal(), Some(libc::SIGTERM));
}
