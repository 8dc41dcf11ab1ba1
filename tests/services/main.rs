//! The services, run as their users run them, against the real rsyslogd, nats-server and browsers. Every socket is on
//! loopback or in a scratch folder. No test measures time: each waits for what it expects, and fails if that never
//! comes. A test that needs another program is ignored unless asked for, and then fails if the program is missing.

mod browser;
mod fairness;
mod firefox;
mod http;
mod label;
mod label_accidents;
mod label_files;
mod label_page;
mod limits;
mod nats;
mod nats_access;
mod page;
mod relay;
mod rsyslog;
mod serve;
mod syslog_ng;
mod worker;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_fsner");

/// Long enough for the slowest machine; only a failing test waits it out.
const TIMEOUT: Duration = Duration::from_secs(90);

const LINE: &str = "Dec 24 18:02:11 web1 sshd[4242]: Failed password for carol from 192.0.2.77 port 50215 ssh2";
const REDACTED: &str = "<time> web1 sshd[<pid>]: Failed password for <user> from <ip> port <port> ssh2";
/// An exact line with pairs, of which `tty` is not marked.
const PAIRS_LINE: &str = "Mar 17 09:01:21 gate sshd[18381]: pam_unix(sshd:auth): authentication failure; logname= uid=0 euid=0 \
                          tty=ssh ruser= rhost=10.40.7.79 user=pi";
const STRANGE_LINE: &str = "kernel: usb 1-1: new high-speed USB device number 4 using xhci_hcd";

/// Lines that all differ.
fn lines(count: usize) -> Vec<String> {
    (0..count).map(|number| LINE.replace("4242", &(10_000 + number).to_string())).collect()
}

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Servers are in `sbin`, which an ordinary user's `PATH` may lack.
fn installed(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&path).chain(["/usr/sbin".into()]).map(|folder| folder.join(program));
    places.find(|place| place.is_file()).unwrap_or_else(|| panic!("{program} is missing; .ci/run installs it"))
}

#[track_caller]
fn eventually<T>(what: impl Fn() -> String, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < TIMEOUT, "waited in vain for {}", what());
        std::thread::sleep(Duration::from_millis(25));
    }
}

fn rows(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}

/// A scratch folder to run in, with `ssh.fsner` learnt from the samples.
struct TestDir(Arc<TempDir>);

impl TestDir {
    fn new() -> Self {
        let dir = Self(tempfile::tempdir().unwrap().into());
        std::fs::copy(checkout("examples/ssh.txt"), dir.path("ssh.txt")).unwrap();
        dir.run("learn ssh.txt -o ssh.fsner --name ssh", "");
        dir
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Empty if there is no such file yet.
    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// `words` are split at spaces.
    fn command(&self, program: impl AsRef<Path>, words: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(words.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        command.env_remove("RUST_LOG").env_remove("NOTIFY_SOCKET");
        command
    }

    /// The status, standard output and standard error.
    fn attempt(&self, words: &str, input: impl AsRef<[u8]>) -> (i32, String, String) {
        self.write("input", input);
        let (input, output) = (File::open(self.path("input")).unwrap(), File::create(self.path("output")).unwrap());
        let mut process = self.start(self.command(PROGRAM, words).stdin(input).stdout(output));
        (process.status().unwrap(), std::fs::read_to_string(self.path("output")).unwrap(), process.log())
    }

    #[track_caller]
    fn run(&self, words: &str, input: impl AsRef<[u8]>) -> String {
        let (status, out, err) = self.attempt(words, input);
        assert_eq!(status, 0, "{err}");
        out
    }

    #[track_caller]
    fn fails(&self, words: &str, expected_status: i32, cause: &str) {
        let (status, out, err) = self.attempt(words, "");
        assert!(status == expected_status && out.is_empty() && err.contains(cause), "{words}: {status} {out} {err}");
    }

    /// What `fsner tag` says, which every service must match.
    fn tag(&self, flags: &str, lines: &[impl AsRef<str>]) -> Vec<Value> {
        let input: String = lines.iter().map(|line| format!("{}\n", line.as_ref())).collect();
        let (status, out, err) = self.attempt(&format!("tag ssh.fsner {flags}"), input);
        let has_failed = out.contains("\"error\":") || flags.contains("--strict") && out.contains("\"exact\":false");
        assert_eq!(status, i32::from(has_failed), "{err}");
        rows(&out)
    }

    /// `NAME.pem` and `NAME.key` for the authorities `ca` and `stranger`, and from the first for `server` and `client`.
    fn make_certificates(&self) {
        let issued = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        for (name, more) in [("ca", ""), ("stranger", ""), ("server", issued), ("client", issued)] {
            let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
            let words = format!("req -x509 {key} -out {name}.pem -subj /CN={name} {more}");
            let made = self.command(installed("openssl"), &words).output().unwrap();
            assert!(made.status.success(), "{made:?}");
        }
    }

    fn start(&self, command: &mut Command) -> Process {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let log = self.path(&format!("process-{}.log", COUNT.fetch_add(1, Ordering::Relaxed)));
        Process { child: command.stderr(File::create(&log).unwrap()).spawn().unwrap(), log, _desk: Arc::clone(&self.0) }
    }
}

/// A process of ours, killed when dropped.
struct Process {
    child: Child,
    log: PathBuf,
    _desk: Arc<TempDir>,
}

impl Process {
    fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into()
    }

    /// Waits for a line of standard error that holds `words`, and gives the rest of it.
    #[track_caller]
    fn says(&self, words: &str) -> String {
        let rest = || Some(self.log().split_once(words)?.1.split_once('\n')?.0.to_owned());
        eventually(|| format!("{words:?} in:\n{}", self.log()), rest)
    }

    fn signal(&self, signal: i32) {
        // SAFETY: no memory is involved, and the child has not been waited for, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
    }

    #[track_caller]
    fn status(&mut self) -> Option<i32> {
        let what = || format!("the end of:\n{}", std::fs::read_to_string(&self.log).unwrap());
        eventually(what, || self.child.try_wait().unwrap()).code()
    }

    #[track_caller]
    fn ends_well(mut self) -> String {
        assert_eq!(self.status(), Some(0), "{}", self.log());
        self.log()
    }

    #[track_caller]
    fn terminate(self) -> String {
        self.signal(libc::SIGTERM);
        self.ends_well()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
