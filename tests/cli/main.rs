//! The program, run as its users run it.

mod config;
mod discover;
mod encoding;
mod eval;
mod exact;
mod exports;
#[cfg(feature = "onnx")]
mod fetch;
mod formats;
mod guide;
mod learn;
mod limits;
mod logs;
#[cfg(feature = "builtin-tables")]
mod pii;
mod private;
#[cfg(feature = "builtin-encoder")]
mod prose;
mod redact;
#[cfg(feature = "builtin-encoder")]
mod release;
mod show;
mod signing;
mod suggest;
mod tag;
mod vault;
mod watch;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_fsner");

/// A line that a table of `examples/ssh.txt` has not seen.
const LINE: &str = "Dec 24 18:02:11 web1 sshd[4242]: Failed password for carol from 192.0.2.77 port 50215 ssh2";
const LINE_SPANS: [(&str, &str); 5] =
    [("time", "Dec 24 18:02:11"), ("pid", "4242"), ("user", "carol"), ("ip", "192.0.2.77"), ("port", "50215")];
const SUDO_LINE: &str =
    "Dec  1 08:00:09 gate sudo: carol : TTY=pts/1 ; PWD=/srv ; USER=root ; COMMAND=/usr/bin/apt update";
const STRANGE_LINE: &str = "kernel: usb 1-1: new high-speed USB device number 4 using xhci_hcd";

/// A scratch folder to run in, with the samples under `examples/`.
struct TestDir(tempfile::TempDir);

impl TestDir {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(checkout("examples"), folder.path().join("examples")).unwrap();
        Self(folder)
    }

    /// With the table `ssh.fsner` on it. It is learnt once for all tests.
    fn with_table() -> Self {
        static TABLE: OnceLock<Vec<u8>> = OnceLock::new();
        let dir = Self::new();
        dir.write("ssh.fsner", TABLE.get_or_init(|| dir.learnt("examples/ssh.txt --name gate")));
        dir
    }

    /// With two revisions of that table: `old` finds no `command`, and `new` does.
    fn with_revisions() -> Self {
        static NEW: OnceLock<Vec<u8>> = OnceLock::new();
        let dir = Self::with_table();
        dir.write("old", dir.read("ssh.fsner"));
        dir.write("new", NEW.get_or_init(|| dir.learnt("examples/sudo.txt --add old")));
        dir
    }

    fn learnt(&self, words: &str) -> Vec<u8> {
        self.run(&format!("learn {words} -o learnt"), "").ok();
        self.read("learnt")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_remove("RUST_LOG").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `words` are split at spaces.
    fn command(&self, words: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(words.split_whitespace());
        command
    }

    fn run(&self, words: &str, input: impl AsRef<[u8]>) -> Ran {
        run(&mut self.command(words), input)
    }
}

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        // A program that refuses its flags reads nothing, so the write may fail.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Ran {
    #[track_caller]
    fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.err);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "{words:?} is not in {:?}", self.err);
        self
    }

    #[track_caller]
    fn fails(self, status: i32, words: &str) -> Self {
        assert_eq!((self.status, &*self.out), (Some(status), ""), "{}", self.err);
        self.says(words)
    }

    #[track_caller]
    fn rows(self) -> Vec<Value> {
        self.ok().out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The answers of a run in which some lines got an error, or were not exact under `--strict`.
    #[track_caller]
    fn partly(self) -> Self {
        assert_eq!(self.status, Some(1), "{}", self.err);
        Self { status: Some(0), ..self.says(" of ") }
    }

    #[track_caller]
    fn row(self) -> Value {
        let [row] = self.rows().try_into().unwrap();
        row
    }
}

/// Each span's label and text.
fn spans(row: &Value) -> Vec<(&str, &str)> {
    let spans = row["spans"].as_array().unwrap().iter();
    spans.map(|span| (span["label"].as_str().unwrap(), span["text"].as_str().unwrap())).collect()
}
