//! Tests of `fsner rsyslog`, alone and under rsyslogd.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixDatagram;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::*;

/// A folder whose table knows the samples' messages without their header, made as the guide makes it.
pub fn desk_for_messages() -> TestDir {
    let dir = TestDir::new();
    let examples = dir.read("ssh.txt");
    dir.write("messages.txt", examples.lines().map(|line| format!("{}\n", message(line))).collect::<String>());
    dir.run("learn messages.txt -o ssh.fsner", "");
    dir
}

pub fn message(line: &str) -> &str {
    line.split_once("]: ").unwrap().1
}

/// Sends `messages` through rsyslogd with the shipped configuration, and gives the lines that it writes.
fn through_rsyslogd(dir: &TestDir, edit: impl Fn(String) -> String, messages: &[impl AsRef<str>]) -> Vec<Value> {
    let folder = dir.path("").display().to_string();
    let shipped = edit(std::fs::read_to_string(checkout("deploy/rsyslog.conf")).unwrap())
        .replace("/usr/local/bin/fsner", PROGRAM)
        .replace("/var/lib/fsner/table.fsner", &format!("{folder}ssh.fsner"))
        .replace("/var/log/", &folder);
    let own = format!(
        r#"global(workDirectory="{folder}" parser.escapeControlCharactersOnReceive="off")
           module(load="imuxsock" sysSock.use="off")
           input(type="imuxsock" socket="{folder}log.sock")
           if $programname == "end" then action(type="omfile" file="{folder}end")"#
    );
    dir.write("rsyslog.conf", format!("{own}\n{shipped}"));
    let words = format!("-n -f {folder}rsyslog.conf -i {folder}rsyslog.pid");
    let rsyslogd = dir.start(&mut dir.command(installed("rsyslogd"), &words));
    let socket = UnixDatagram::unbound().unwrap();
    eventually(|| rsyslogd.log(), || socket.connect(dir.path("log.sock")).ok());
    for message in messages {
        socket.send(format!("<38>Dec 24 18:02:11 sshd[7]: {}", message.as_ref()).as_bytes()).unwrap();
    }
    socket.send(b"<38>Dec 24 18:02:11 end: of the test").unwrap();
    eventually(|| rsyslogd.log(), || (!dir.read("end").is_empty()).then_some(()));
    rsyslogd.terminate();
    let mut written = rows(&dir.read("sshd-tagged.jsonl"));
    written.sort_by_key(|row| row["message"].to_string());
    written
}

#[test]
#[ignore = "needs rsyslog"]
fn rsyslogd_gives_each_message_the_spans_that_tag_gives() {
    let dir = desk_for_messages();
    let mut messages: Vec<_> = (0..2000).map(|n| message(LINE).replace("50215", &(10_000 + n).to_string())).collect();
    messages.extend(["Invalid user zoë from 10.0.0.1 port 22\nand \"more\" \\", r#"{"msg":"a"}"#].map(String::from));
    let written = through_rsyslogd(&dir, |config| config, &messages);

    let mut came: Vec<_> = written.iter().map(|row| row["message"].as_str().unwrap().trim_start()).collect();
    came.sort_unstable();
    messages.sort_unstable();
    assert_eq!(came, messages);
    let expected = dir.tag("--field message --into tag", &written.iter().map(Value::to_string).collect::<Vec<_>>());
    assert!(expected.iter().all(|row| row["fsner"] == row["tag"]), "{}", expected[0]);
    assert_eq!(written[0]["fsner"]["spans"][0]["text"], "carol");
}

#[test]
#[ignore = "needs rsyslog"]
fn rsyslogd_redacts_the_message_and_drops_it_if_the_helper_cannot_run() {
    let redacting = |config: String| config.replace("--watch", "--format redact").replace("# if $!", "if $!");
    let written = through_rsyslogd(&desk_for_messages(), redacting, &[message(LINE)]);
    assert_eq!(written[0]["message"], format!(" {}", message(REDACTED)));
    assert_eq!(written[0]["fsner"], json!({"redacted": 3, "exact": true, "pattern": written[0]["fsner"]["pattern"]}));

    let misspelt = |config| redacting(config).replace("--format", "--fromat");
    let written = through_rsyslogd(&desk_for_messages(), misspelt, &[message(LINE)]);
    assert_eq!(written[0]["message"], "<error: fsner cannot start: unexpected argument '--fromat' found>");

    for (old, new) in [("--format redact", "--fromat redcat"), ("bin/fsner", "bin/no-such-fsner")] {
        let broken = |config| redacting(config).replace(old, new).replace("/usr/local/bin/no", "./no");
        assert_eq!(through_rsyslogd(&desk_for_messages(), broken, &[message(LINE)]), [] as [Value; 0], "{new}");
    }
}

#[test]
#[ignore = "needs rsyslog"]
fn rsyslogd_can_hand_over_the_whole_line_in_a_variable() {
    let whole_line = |config: String| {
        let set = "set $!line = $timereported & \" \" & $hostname & \" \" & $syslogtag & $msg;\n# fulljson";
        config.replace("# fulljson", set).replace("--watch", "--field $!line")
    };
    let written = through_rsyslogd(&TestDir::new(), whole_line, &[message(LINE)]);
    let labels: Vec<_> = written[0]["fsner"]["spans"].as_array().unwrap().iter().map(|span| &span["label"]).collect();
    assert!(labels.starts_with(&[&json!("time")]) && labels.ends_with(&[&json!("port")]), "{labels:?}");
}

#[test]
fn each_line_gets_one_reply_and_standard_error_stays_silent() {
    let dir = TestDir::new();
    let full = json!({"msg": LINE, "rawmsg": "<38>"}).to_string();
    let lookalike = json!({"msg": LINE}).to_string();
    let input =
        [format!("{LINE}\n{full}\n{lookalike}\n\n").as_bytes(), b"\xFF\xFE\0\n", &vec![b'x'; 17 << 20]].concat();
    let (status, out, err) = dir.attempt("rsyslog ssh.fsner --format redact --values", &input);
    assert_eq!((status, rows(&out).len(), &*err), (0, 6, ""));

    let replies = rows(&dir.run("rsyslog ssh.fsner", &input));
    let spans = |index: usize| &replies[index]["$!"]["fsner"]["spans"];
    let expected = dir.tag("", &[LINE, &lookalike]);
    assert_eq!([spans(0), spans(1), spans(2)], [&expected[0]["spans"], &expected[0]["spans"], &expected[1]["spans"]]);
    assert_eq!(replies[5], json!({"$!": {"fsner": {"spans": [], "error": "the line is longer than 16777216 bytes"}}}));
}

#[test]
fn typed_fields_become_variables() {
    let found = &rows(&TestDir::new().run("rsyslog ssh.fsner --format fields", LINE))[0]["$!"]["fsner"];
    assert_eq!((&found["port"], &found["user"], &found["exact"]), (&json!(50215), &json!("carol"), &json!(true)));
}

#[test]
fn all_keys_and_the_text_become_variables_too() {
    let replies = rows(&TestDir::new().run("rsyslog ssh.fsner --format fields --all-keys --keep-text", PAIRS_LINE));
    let found = &replies[0]["$!"]["fsner"];
    assert_eq!(
        (&found["keys"]["tty"], &found["text"], &found["exact"]),
        (&json!("ssh"), &json!(PAIRS_LINE), &json!(true))
    );
}

#[test]
fn a_variable_is_redacted_in_place() {
    let input = format!("{}\n{LINE}\n", json!({"msg": "other", "$!": {"text": LINE}}));
    let replies = rows(&TestDir::new().run("rsyslog ssh.fsner --field $!text --into ner --format redact", input));
    assert_eq!(
        replies[0],
        json!({"$!": {"text": REDACTED, "ner": {"redacted": 5, "exact": true, "pattern": replies[0]["$!"]["ner"]["pattern"]}}})
    );
    assert!(replies[1]["$!"]["text"].as_str().unwrap().contains("needs interface.input"), "{}", replies[1]);
}

#[test]
fn a_reply_stays_within_the_size_that_rsyslog_takes() {
    let (dir, long) = (TestDir::new(), [LINE; 120].join(" "));
    let out = dir.run("rsyslog ssh.fsner", &long);
    let (found, all) = (&rows(&out)[0]["$!"]["fsner"], &dir.tag("", &[&long])[0]["spans"]);
    let (kept, all) = (found["spans"].as_array().unwrap(), all.as_array().unwrap());
    assert!(out.len() <= 8000 && kept.len() > 50 && all.starts_with(kept), "{out}");
    assert_eq!(found["omitted"], all.len() - kept.len());

    let out = dir.run("rsyslog ssh.fsner --format redact", &long);
    assert!(out.contains("over --max-reply-bytes") && !out.contains("carol"), "{out}");
}

#[test]
fn a_helper_that_cannot_start_says_why_and_lets_nothing_through() {
    let dir = TestDir::new();
    let (status, out, err) = dir.attempt("rsyslog missing.fsner --format redact --log helper.log", LINE);
    assert_eq!((status, &*err), (1, ""));
    assert!(
        rows(&out)[0]["msg"].as_str().unwrap().starts_with("<error: fsner cannot start: cannot read missing.fsner")
    );
    assert!(dir.read("helper.log").starts_with("error: cannot read missing.fsner"));

    let (status, out, _) = dir.attempt("rsyslog ssh.fsner --redact-labels user", LINE);
    assert!(status == 2 && rows(&out)[0]["msg"].as_str().unwrap().contains("need --format redact"), "{out}");
}

#[test]
fn a_mistake_in_the_flags_or_the_config_comes_as_a_reply() {
    let dir = TestDir::new();
    let failed = |cause: &str| json!({"spans": [], "error": format!("fsner cannot start: {cause}")});
    let (status, out, err) = dir.attempt("rsyslog ssh.fsner --wacth --into=ner --log helper.log", "one\ntwo\n");
    let reply = json!({"$!": {"ner": failed("unexpected argument '--wacth' found")}});
    assert_eq!((status, rows(&out), &*err), (2, vec![reply; 2], ""));
    assert!(dir.read("helper.log").contains("a similar argument exists: '--watch'"));

    dir.write("fsner.toml", "field = \"$!text\" # the line\nformat = redact\nlog = 'config.log'\n");
    let (status, out, err) = dir.attempt("rsyslog ssh.fsner --config fsner.toml", LINE);
    let text = rows(&out)[0]["$!"]["text"].take();
    assert!(text.as_str().unwrap().starts_with("<error: fsner cannot start: fsner.toml:2: this is not TOML"), "{out}");
    assert_eq!((status, &*err, dir.read("config.log").lines().count()), (2, "", 1));

    let (_, out, _) = dir.attempt("rsyslog ssh.fsner --config absent.toml", LINE);
    assert!(rows(&out)[0]["msg"].as_str().unwrap().starts_with("<error: fsner cannot start: cannot read"), "{out}");

    assert!(dir.run("rsyslog --help", LINE).contains("--max-reply-bytes"));
}

#[test]
fn a_helper_that_cannot_start_makes_way_though_no_message_comes() {
    let dir = TestDir::new();
    let mut helper = dir.start(dir.command(PROGRAM, "rsyslog missing.fsner").stdin(Stdio::piped()));
    assert_eq!(helper.status(), Some(1));
}

#[test]
#[cfg(feature = "onnx")]
fn nothing_is_downloaded() {
    let dir = TestDir::new();
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = dir.command(PROGRAM, "rsyslog ssh.fsner --encoder someone/model --log helper.log");
    command.env_clear().env("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap()));
    assert_eq!(command.env("HF_HOME", dir.path("hub")).status().unwrap().code(), Some(1));
    assert!(dir.read("helper.log").contains("never downloads"));
    assert!(hub.set_nonblocking(true).and_then(|()| hub.accept()).is_err());
}

#[test]
fn sigterm_answers_what_was_written_and_then_ends() {
    let dir = TestDir::new();
    let mut helper = dir.start(dir.command(PROGRAM, "rsyslog ssh.fsner").stdin(Stdio::piped()).stdout(Stdio::piped()));
    let mut input = helper.child.stdin.take().unwrap();
    let mut replies = BufReader::new(helper.child.stdout.take().unwrap()).lines();
    writeln!(input, "{LINE}").unwrap();
    assert!(replies.next().unwrap().unwrap().contains("carol"));

    input.write_all((lines(500).join("\n") + "\n").as_bytes()).unwrap();
    helper.signal(libc::SIGTERM);
    assert_eq!(replies.count(), 500);
    helper.ends_well();
}
