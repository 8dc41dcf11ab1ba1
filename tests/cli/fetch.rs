//! What the program fetches: ONNX Runtime through pip, and encoders from a hub, here a mock of one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use crate::{Ran, TestDir, checkout, run};

/// With empty caches of its own.
fn fresh(dir: &TestDir, words: &str) -> Command {
    let mut command = dir.command(words);
    let hubs = ["HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"];
    for name in ["FSNER_RUNTIME", "LD_LIBRARY_PATH"].into_iter().chain(hubs) {
        command.env_remove(name);
    }
    command.env("XDG_CACHE_HOME", dir.path("cache")).env("HF_HOME", dir.path("hf"));
    command
}

#[test]
fn the_runtime_is_fetched_once_and_only_the_pinned_one() {
    let dir = TestDir::new();
    let with_pip_in = |folder: &str| run(fresh(&dir, "runtime").env("PATH", dir.path(folder)), "");
    let without_pip = with_pip_in("nowhere");
    if without_pip.status == Some(0) {
        return assert!(Path::new(without_pip.out.trim()).is_file(), "the system has a runtime, so none is fetched");
    }
    without_pip.fails(1, "pip is not installed").says("pip download onnxruntime==").says("cache/fsner/runtime-");

    dir.write("bin/pip3", "#!/bin/sh\nfor last; do :; done\necho other > \"$last/onnxruntime.whl\"\n");
    std::fs::set_permissions(dir.path("bin/pip3"), PermissionsExt::from_mode(0o755)).unwrap();
    with_pip_in("bin").fails(1, "another wheel than the pinned one");
    assert!(!dir.path("cache/fsner").exists());

    let path = run(&mut fresh(&dir, "runtime"), "").ok().says("Fetching ONNX Runtime").out;
    assert!(Path::new(path.trim()).starts_with(dir.path("cache").canonicalize().unwrap()), "{path}");
    let again = with_pip_in("nowhere").ok();
    assert_eq!((again.out, again.err), (path, String::new()));
    run(fresh(&dir, "runtime").env("FSNER_RUNTIME", "absent.so"), "").fails(1, "absent.so");
}

#[test]
fn a_table_for_logs_needs_no_runtime() {
    let dir = TestDir::new();
    for words in ["learn examples/ssh.txt -o t", "tag t examples/auth.log"] {
        run(fresh(&dir, words).env("PATH", "").env("FSNER_RUNTIME", "absent.so"), "").ok();
    }
    assert!(!dir.path("cache").exists());
    run(&mut fresh(&dir, "tag t --device-memory 1GiB"), "").fails(2, "is for a GPU");
}

const CONTENT: &str = "no encoder";

/// A file as a hub gives it: its commit, its SHA-256 and its bytes. Or else the status of the refusal.
type Answer = Result<(String, String, Vec<u8>), u16>;

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A hub that gives the `answer` to each request's head. Returns its address, and those heads.
fn serve(answer: impl Fn(&str) -> Answer + Send + 'static) -> (String, Receiver<String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let (status, (commit, hash, body)) =
                answer(&head).map_or_else(|status| (status, Default::default()), |file| (200, file));
            let headers = format!("x-repo-commit: {commit}\r\netag: \"{hash}\"\r\ncontent-length: {}", body.len());
            let body = if head.starts_with("GET") { &body[..] } else { &[] };
            _ = sender.send(head);
            _ = stream.write_all(format!("HTTP/1.1 {status} -\r\n{headers}\r\nconnection: close\r\n\r\n").as_bytes());
            _ = stream.write_all(body);
        }
    });
    (endpoint, requests)
}

/// Every file of `me/whole` is `CONTENT`, those of `me/broken` belie their hash, and `me/gated` lets nobody in.
fn mock_hub() -> (String, Receiver<String>) {
    serve(|head| match head {
        _ if !head.contains("/me/") => Err(404),
        _ if head.contains("/gated/") => Err(401),
        _ => Ok(("c0ffee".into(), sha256(if head.contains("/broken/") { "other" } else { CONTENT }), CONTENT.into())),
    })
}

#[test]
fn an_encoder_is_downloaded_once_into_the_hubs_own_layout() {
    let (dir, (endpoint, requests)) = (TestDir::new(), mock_hub());
    let learn = |name: &str, variable: (&str, &str)| {
        let mut command = fresh(&dir, &format!("learn examples/names.txt -o t --encoder {name}"));
        run(command.env("HF_ENDPOINT", &endpoint).env("NO_PROXY", "127.0.0.1").envs([variable]), "")
    };
    let (token, offline) = (("HF_TOKEN", "sesame"), ("HF_HUB_OFFLINE", "1"));
    learn("me/whole", offline).fails(1, "HF_HUB_OFFLINE is set").says("in a folder");
    learn("../whole", token).fails(1, "neither a folder here nor a Hugging Face name");
    assert_eq!(requests.try_iter().count(), 0);

    // The files arrive, and are then found to be no encoder.
    learn("me/whole", token).fails(1, "Downloading the encoder me/whole").says("config.json");
    assert_eq!(dir.read("hf/hub/models--me--whole/snapshots/c0ffee/model.safetensors"), CONTENT.as_bytes());
    let heads: Vec<String> = requests.try_iter().collect();
    assert!(heads.len() > 3 && heads.iter().all(|head| head.contains("Bearer sesame")), "{heads:?}");
    assert!(!learn("me/whole", token).fails(1, "config.json").err.contains("ownload"));
    assert_eq!(requests.try_iter().count(), 0);

    learn("me/broken", token).fails(1, "its SHA-256 is");
    assert_eq!(std::fs::read_dir(dir.path("hf/hub/models--me--broken/blobs")).unwrap().count(), 0);
    learn("you/absent", token).fails(1, "does not exist");
}

#[test]
fn the_token_comes_from_its_variable_or_else_from_the_hubs_file() {
    let (dir, (endpoint, requests)) = (TestDir::new(), mock_hub());
    let sent = |variables: &[(&str, &str)], message: &str| {
        let mut command = fresh(&dir, "learn examples/names.txt -o t --encoder me/gated");
        command.env("HF_ENDPOINT", &endpoint).env("NO_PROXY", "127.0.0.1").env("HOME", dir.path("home"));
        assert!(!run(command.envs(variables.iter().copied()), "").fails(1, message).err.contains("secret"));
        let head = requests.try_iter().last().unwrap();
        head.lines().find_map(|line| line.strip_prefix("authorization: Bearer ")).unwrap_or("none").to_owned()
    };
    assert_eq!(sent(&[], "needs HF_TOKEN or `hf auth login`"), "none");
    dir.write("hf/token", "secret-stored\n");
    dir.write("home/elsewhere", "secret-elsewhere");
    dir.write("home/blank", "\n");
    assert_eq!(sent(&[], "hf/token gives no access"), "secret-stored");
    assert_eq!(sent(&[("HF_TOKEN", "secret-given")], "the token in HF_TOKEN"), "secret-given");
    assert_eq!(sent(&[("HF_TOKEN_PATH", "~/elsewhere")], "home/elsewhere gives no access"), "secret-elsewhere");
    assert_eq!(sent(&[("HF_TOKEN_PATH", "~/blank")], "needs HF_TOKEN"), "none");
    assert_eq!(sent(&[("HF_TOKEN_PATH", "~")], "going on without a token"), "none");
    assert_eq!(sent(&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")], "needs HF_TOKEN"), "none");
}

#[test]
fn a_tilde_in_the_hubs_variables_is_the_home_folder() {
    let (dir, (endpoint, _requests)) = (TestDir::new(), mock_hub());
    for (name, cache) in [("HF_HOME", "/hub"), ("HF_HUB_CACHE", ""), ("XDG_CACHE_HOME", "/huggingface/hub")] {
        let mut command = fresh(&dir, "learn examples/names.txt -o t --encoder me/whole");
        command.env("HF_ENDPOINT", &endpoint).env("NO_PROXY", "127.0.0.1").env("HOME", dir.path("home"));
        run(command.env_remove("HF_HOME").env(name, format!("~/{name}")), "").fails(1, "Downloading");
        assert!(dir.path(&format!("home/{name}{cache}/models--me--whole/refs/main")).is_file(), "{name}");
    }
    assert!(!dir.path("~").exists());
}

/// Three commits of a tiny encoder. The second has the files of the first, and the third has others.
const FIRST: &str = "1111111111111111111111111111111111111111";
const SAME_FILES: &str = "2222222222222222222222222222222222222222";
const OTHER_FILES: &str = "3333333333333333333333333333333333333333";

/// A hub with a real encoder under every name, and machines that use it.
struct MovingHub {
    dir: TestDir,
    runtime: String,
    endpoint: String,
    requests: Receiver<String>,
    /// The commits that it holds. The last is the main branch.
    history: Arc<Mutex<Vec<&'static str>>>,
}

impl MovingHub {
    fn new() -> Self {
        let (dir, history) = (TestDir::new(), Arc::new(Mutex::new(vec![FIRST])));
        let held = history.clone();
        let (endpoint, requests) = serve(move |head| {
            let (revision, file) =
                head.split(' ').nth(1).unwrap().split_once("/resolve/").unwrap().1.split_once('/').unwrap();
            let commit = *held
                .lock()
                .unwrap()
                .iter()
                .rfind(|&&commit| revision == "main" || revision == commit)
                .ok_or(404_u16)?;
            let mut bytes = std::fs::read(checkout("tests/release/format-1/tiny").join(file)).unwrap();
            if (commit, file) == (OTHER_FILES, "config.json") {
                bytes.push(b'\n');
            }
            Ok((commit.into(), sha256(&bytes), bytes))
        });
        Self { runtime: dir.run("runtime", "").ok().out.trim().into(), dir, endpoint, requests, history }
    }

    fn hold(&self, commits: &[&'static str]) {
        *self.history.lock().unwrap() = commits.into();
    }

    /// Each `machine` has a hub cache of its own.
    fn run(&self, machine: &str, words: &str) -> Ran {
        let mut command = fresh(&self.dir, words);
        command.env("HF_ENDPOINT", &self.endpoint).env("NO_PROXY", "127.0.0.1").env("FSNER_RUNTIME", &self.runtime);
        run(command.env("HF_HOME", self.dir.path(machine)), "")
    }

    fn learn(&self, machine: &str, words: &str) -> serde_json::Value {
        self.run(machine, &format!("learn examples/names.txt --precision fp32 {words}")).ok();
        self.dir.run(&format!("inspect --json {}", words.rsplit(' ').next().unwrap()), "").row()["encoder"].take()
    }

    fn tag(&self, machine: &str, words: &str) -> Ran {
        self.run(machine, &format!("tag {words} examples/news.txt --precision fp32"))
    }
}

#[test]
fn a_table_gets_its_own_commit_after_the_main_branch_has_moved() {
    for name in ["me/tiny", "ownerless"] {
        let hub = MovingHub::new();
        let first = hub.learn("a", &format!("--encoder {name} -o t"));
        assert_eq!((first["name"].as_str(), first["commit"].as_str()), (Some(name), Some(FIRST)));
        assert!(hub.dir.run("inspect t", "").ok().out.contains(&format!("commit {FIRST}")));
        let answers = hub.tag("a", "t").ok().out;

        hub.hold(&[FIRST, OTHER_FILES]);
        assert_eq!(hub.tag("b", "t").ok().says("Downloading").out, answers);
        // That download has not passed for the main branch.
        let later = hub.learn("b", &format!("--encoder {name} -o later"));
        assert!(later["commit"] == OTHER_FILES && later["fingerprint"] != first["fingerprint"]);

        hub.requests.try_iter().for_each(drop);
        assert_eq!(hub.tag("b", "t").ok().out, answers);
        assert_eq!(hub.tag("b", &format!("--encoder {name} t")).ok().out, answers);
        assert_eq!(hub.learn("b", "--add t -o extended"), first);
        assert_eq!(hub.requests.try_iter().count(), 0);
    }
}

#[test]
fn the_main_branch_serves_for_a_lost_commit_only_with_the_same_files() {
    let hub = MovingHub::new();
    hub.learn("a", "--encoder me/tiny -o t");
    let answers = hub.tag("a", "t").ok().out;
    hub.hold(&[SAME_FILES]);
    assert_eq!(hub.tag("b", "t").ok().out, answers);
    hub.requests.try_iter().for_each(drop);
    assert_eq!(hub.tag("b", "t").ok().out, answers);
    assert_eq!(hub.requests.try_iter().count(), 0);

    hub.hold(&[OTHER_FILES]);
    hub.tag("c", "t").fails(1, &format!("needs the encoder me/tiny at commit {FIRST}")).says("does not exist");
}

#[test]
fn a_table_that_records_no_commit_gets_the_main_branch() {
    let hub = MovingHub::new();
    hub.learn("a", "--encoder me/tiny -o t");
    // A plain folder under the hub's name gives a table as the first release wrote it.
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        hub.dir
            .write(&format!("copy/{file}"), hub.dir.read(&format!("a/hub/models--me--tiny/snapshots/{FIRST}/{file}")));
    }
    let encoder = fsner::EncoderChoice::Folder { path: hub.dir.path("copy"), name: Some("me/tiny".into()) };
    let options = fsner::Options::new().runtime(&hub.runtime).precision(fsner::Precision::Fp32);
    let example = fsner::Example::from_markup("[Ana](person) left early.").unwrap();
    let (table, _) = fsner::Learner::new().encoder(encoder).options(options).learn(&[example]).unwrap();
    assert!(!table.as_bytes().windows(8).any(|bytes| bytes == b"\"commit\""));
    hub.dir.write("old", table.as_bytes());

    hub.tag("b", "old").ok().says("Downloading the encoder me/tiny");
    hub.hold(&[FIRST, OTHER_FILES]);
    hub.tag("c", "old").fails(1, "was made with the encoder me/tiny");
}

#[cfg(feature = "builtin-encoder")]
#[test]
fn the_base_of_best_is_asked_for_at_one_commit_and_must_have_its_hashes() {
    let (dir, (endpoint, requests)) = (TestDir::new(), mock_hub());
    let attempt = |words| run(fresh(&dir, words).env("HF_ENDPOINT", &endpoint).env("NO_PROXY", "127.0.0.1"), "");
    attempt("learn --label drug --speed best -o t").fails(1, "needs FacebookAI/roberta-base").says("encoder best -o");
    let commit = "e2da8e2f811d1448a5b465c236feacd80ffbac7b";
    assert!(requests.try_iter().next().unwrap().contains(&format!("/FacebookAI/roberta-base/resolve/{commit}/")));
    attempt("learn examples/languages.txt --speed best -o t").fails(1, "needs FacebookAI/xlm-roberta-base (1.1 GB)");
    let pinned = "/FacebookAI/xlm-roberta-base/resolve/e73636d4f797dec63c3081bb6ed5c7b0bb3f2089/";
    assert!(requests.try_iter().any(|request| request.contains(pinned)));
    attempt("learn examples/languages.txt --speed best --encoder english -o t")
        .fails(1, "needs FacebookAI/roberta-base");
    attempt("encoder best-multilingual").fails(1, "encoder best-multilingual -o");

    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        dir.write(&format!("hf/hub/models--FacebookAI--roberta-base/snapshots/{commit}/{file}"), CONTENT);
    }
    attempt("encoder best -o copy").fails(1, "config.json is damaged");
    assert!(!dir.path("copy").exists() && !dir.path("cache/fsner/encoders").exists());
}
