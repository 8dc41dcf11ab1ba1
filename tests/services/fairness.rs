//! What one client of `fsner serve` cannot do to others, and what it may choose.

use std::io::Write;
use std::net::Shutdown;

use serde_json::json;

use crate::http::*;
use crate::*;

fn cpu_ticks(server: &Server) -> u64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.process.child.id())).unwrap();
    stat.rsplit_once(')')
        .unwrap()
        .1
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().unwrap())
        .sum()
}

#[test]
fn a_long_text_holds_up_no_other_and_is_given_up_when_its_client_leaves() {
    let dir = TestDir::new();
    dir.run("install builtin:names ssh.fsner", "");
    let server = Server::start(&dir, "--threads 1");
    // It would take many times as long as any wait below.
    let body =
        json!({"texts": [String::from_iter((0..350_000).map(|n| format!("Then Ida Berg paid {n} euros in Porto. ")))]})
            .to_string();
    let mut long = server.open(head("POST /v1/tag", "", body.len()));
    long.write_all(body.as_bytes()).unwrap();
    server.reaches("fsner_queue_requests", 1);
    let started = cpu_ticks(&server);
    eventually(|| "work on the long text".into(), || (cpu_ticks(&server) > started + 100).then_some(()));
    assert_eq!(server.tag(["Tom Reyes left."])[0]["spans"][0]["text"], "Tom Reyes");

    drop(long);
    server.reaches("fsner_queue_requests", 0);
    let is_idle = || {
        let before = cpu_ticks(&server);
        std::thread::sleep(Duration::from_millis(300));
        (cpu_ticks(&server) == before).then_some(())
    };
    eventually(|| "the work to stop".into(), is_idle);
    server.process.terminate();
}

#[test]
fn a_client_that_has_only_finished_sending_gets_its_answer_to_a_long_log() {
    let server = Server::start(&TestDir::new(), "--threads 1");
    let body = json!({"texts": [format!("{LINE} ").repeat(20_000)]}).to_string();
    let stream = server.open(head("POST /v1/tag", "", body.len()) + &body);
    stream.shutdown(Shutdown::Write).unwrap();
    let answer = std::io::read_to_string(stream).unwrap();
    assert!(
        answer.trim_start_matches("HTTP/1.1 100 Continue\r\n\r\n").starts_with("HTTP/1.1 200")
            && answer.contains("\"carol\"")
    );
}

#[test]
fn a_browser_may_call_a_server_on_loopback_only_by_its_own_names() {
    let dir = TestDir::new();
    let status = |server: &Server, headers: &str| {
        let request = format!("GET /page.json HTTP/1.1\r\n{headers}\r\nauthorization: Bearer sesame\r\n\r\n");
        Message::read(server.open(request)).unwrap()
    };
    let (server, rebound) = (
        Server::start(&dir, "--allow-host Ner.example.org"),
        "host: evil.example:7433\r\norigin: http://evil.example:7433",
    );
    status(&server, rebound).refuses(403, "--allow-host evil.example ");
    status(&server, "host: 127.0.0.1.evil.example\r\norigin: null").refuses(403, "--allow-host");
    for host in ["localhost:1", "127.0.0.1:7433", "[::1]:80", "ner.example.org"] {
        assert_eq!(status(&server, &format!("host: {host}\r\norigin: http://{host}")).status(), 200, "{host}");
    }
    assert_eq!(status(&server, "host: proxied.example").status(), 200);
    dir.write("token", "sesame");
    assert_eq!(status(&Server::start(&dir, "--token-file token"), rebound).status(), 200);
}

#[test]
fn a_request_may_narrow_its_spans_but_not_redaction() {
    let dir = TestDir::new();
    let (server, guessed) =
        (Server::start(&dir, ""), LINE.replace("Failed password for carol", "Wrong key").replace(" ssh2", " again"));
    let ask = |server: &Server, body: Value| server.ask("POST /v1/tag", "", body.to_string());
    let answer =
        ask(&server, json!({"texts": [LINE, guessed], "labels": ["ip", "pid"], "min_score": 0.95, "min-score": 1}))
            .json();
    assert_eq!(answer["results"], json!(dir.tag("--labels ip,pid --min-score 0.95", &[LINE, &guessed])));
    assert_eq!([0, 1].map(|at| answer["results"][at]["spans"].as_array().unwrap().len()), [2, 0]);
    assert!(answer["warnings"][0].as_str().unwrap().contains("`min-score`"), "{answer}");
    assert!(ask(&server, json!({"texts": [LINE]})).json().get("warnings").is_none());
    ask(&server, json!({"texts": [], "labels": ["usr"]})).refuses(400, "no label \"usr\"");
    ask(&server, json!({"texts": [], "min_score": 2})).refuses(400, "from 0 to 1");

    let answer = ask(&Server::start(&dir, "--format redact"), json!({"texts": [LINE], "labels": ["ip"]})).json();
    assert!(!answer.to_string().contains("carol") && answer["warnings"][0].is_string(), "{answer}");
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_answers_probes() {
    let dir = TestDir::new();
    let mut broker = nats::Broker::start(&dir);
    let process = broker.worker("ssh.fsner --listen 0");
    let worker = Server { address: process.says("Listening on http://"), process };
    worker.process.says("Tagging");
    broker.send(&[LINE; 3]);
    worker.reaches("fsner_lines_total", 3);
    assert_eq!(
        [worker.get("/healthz").status(), worker.get("/readyz").status(), worker.get("/").status()],
        [200, 200, 404]
    );
    broker.process = None;
    worker.reaches("fsner_connected", 0);
    assert_eq!([worker.get("/healthz").status(), worker.get("/readyz").status()], [200, 503]);
}
