//! Tests of the relay for log shippers.

use std::io::Write;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use crate::http::*;
use crate::*;

/// Where the relay posts to.
pub struct Destination {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// What the next posts get; after those, 200. With 0 it hangs up.
    statuses: Vec<u16>,
    taken: Vec<Message>,
}

impl Destination {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://fsner:secret%2F%40@{}/in?key=secret", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = Message::read(&stream) else { continue };
                let mut state = shared.lock().unwrap();
                match if state.statuses.is_empty() { 200 } else { state.statuses.remove(0) } {
                    0 => {}
                    status => {
                        state.taken.extend((status == 200).then_some(request));
                        let headers = "Location: /in\r\nContent-Length: 0\r\nConnection: close";
                        _ = write!(stream, "HTTP/1.1 {status} -\r\n{headers}\r\n\r\n");
                    }
                }
            }
        });
        Self { url, state }
    }

    fn take(&self) -> Vec<Message> {
        std::mem::take(&mut self.state.lock().unwrap().taken)
    }

    fn take_records(&self) -> Vec<Value> {
        let records = |post: &Message| match post.body.starts_with('[') {
            true => serde_json::from_str(&post.body).unwrap(),
            false => rows(&post.body),
        };
        self.take().iter().flat_map(records).collect()
    }
}

fn start(dir: &TestDir, flags: &str) -> (Server, Destination) {
    let destination = Destination::start();
    (Server::start(dir, &format!("--forward {} {flags}", destination.url)), destination)
}

fn records(count: usize) -> Vec<String> {
    lines(count).iter().map(|line| format!(r#"{{"z":1.50e3,"message":"{line}","a":{{"b":[]}}}}"#)).collect()
}

#[test]
fn a_batch_goes_on_as_it_was_framed_and_spelt() {
    let (dir, records) = (TestDir::new(), records(3));
    let (relay, destination) = start(&dir, "");
    let tagged = dir.run("tag ssh.fsner --field message", records.join("\n"));
    let as_array = |lines: &str| format!("[{}]", lines.trim_end().replace('\n', ","));
    for (body, expected, content_type) in [
        (as_array(&records.join("\n")), as_array(&tagged), "application/json"),
        (records.join("\r\n"), tagged.clone(), "application/json"),
        (records.concat(), tagged.clone(), "application/json"),
    ] {
        for (route, headers, body) in [("POST /v1/relay", GZIP, gzip(&body)), ("POST /", "", body.into_bytes())] {
            assert_eq!(relay.ask(route, headers, body).json(), json!({"records": 3, "errors": 0}));
            let [post] = &destination.take()[..] else { panic!("expected one post") };
            assert_eq!((&*post.start, &post.body), ("POST /in?key=secret HTTP/1.1", &expected));
            assert_eq!(post.headers["content-type"], content_type);
            assert_eq!(post.headers["authorization"], "Basic ZnNuZXI6c2VjcmV0L0A=");
        }
    }
    assert_eq!(relay.ask("POST /v1/relay", "", "[]").json()["records"], 0);
    assert!(destination.take().is_empty());
}

#[test]
fn bad_records_go_on_with_an_error_and_the_rest_are_tagged() {
    let (dir, good) = (TestDir::new(), &records(1)[0]);
    let deep = format!("{{\"message\":\"carol\",\"x\":{}{}}}", "[".repeat(500), "]".repeat(500));
    let batch = [r#"{"message":"carol",}"#, good, "\"carol\"", r#"{"log":"carol"}"#, &deep, good];
    let (relay, destination) = start(&dir, "");
    for body in [batch.join("\n"), format!("[{}]", batch.join(","))] {
        assert_eq!(relay.ask("POST /v1/relay", "", body).json(), json!({"records": 6, "errors": 4}));
        let taken = destination.take_records();
        assert_eq!(taken[..4], dir.tag("--field message", &batch[..4]));
        assert_eq!((&taken[4]["fsner"]["text"], &taken[5]), (&json!(deep), &taken[1]));
    }
    for (body, cause) in
        [(&deep[..], "levels deep"), ("plain text", "expected JSON objects"), ("[{},{", "does not end")]
    {
        relay.ask("POST /v1/relay", "", body).refuses(400, cause);
    }

    let (relay, destination) = start(&dir, "--format redact");
    relay.ask("POST /v1/relay", "", batch.join("\n")).json();
    let taken = destination.take_records();
    assert_eq!((taken.len(), &taken[5]["message"]), (6, &json!(REDACTED)));
    assert!(!json!(taken).to_string().contains("carol"));
}

#[test]
fn success_is_answered_only_for_what_the_destination_took() {
    let (relay, destination) = start(&TestDir::new(), "");
    destination.state.lock().unwrap().statuses = vec![0, 500, 400, 302, 429];
    let body = records(10).join("\n");
    for (status, cause) in [(502, "cannot be reached"), (502, "500"), (502, "400"), (502, "302"), (429, "is busy")] {
        let reply = relay.ask("POST /v1/relay", "", &body);
        reply.refuses(status, cause);
        assert!(!reply.body.contains("secret") && destination.take().is_empty());
    }
    relay.ask("POST /v1/relay", "", &body).json();
    assert_eq!(destination.take_records().len(), 10);
    let log = relay.process.terminate();
    assert!(
        log.matches("warning").count() == 1 && log.contains("takes batches again") && !log.contains("secret"),
        "{log}"
    );
}

#[test]
#[ignore = "needs openssl"]
#[allow(deprecated, reason = "the program has no other provider")]
fn an_https_destination_gets_batches_only_if_its_certificate_is_trusted() {
    let dir = TestDir::new();
    dir.make_certificates();
    let chain = vec![CertificateDer::from_pem_file(dir.path("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(dir.path("server.key")).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = Arc::new(config.with_no_client_auth().with_single_cert(chain, key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--forward https://{}/in", listener.local_addr().unwrap());
    let destination = std::thread::spawn(move || {
        listener.incoming().flatten().find_map(|socket| {
            let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
            let request = Message::read(&mut stream)?;
            stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
            Some(request.body)
        })
    });
    let body = records(3).join("\n");
    let trusting = |file| Server::start_with(&dir, &flags, &[("SSL_CERT_FILE", file)]);
    trusting("stranger.pem").ask("POST /v1/relay", "", &body).refuses(502, "UnknownIssuer");
    assert_eq!(trusting("ca.pem").ask("POST /v1/relay", "", &body).json()["records"], 3);
    assert_eq!(destination.join().unwrap().unwrap(), dir.run("tag ssh.fsner --field message", body));
}

#[test]
fn the_largest_batch_that_vector_sends_goes_on_in_pieces_and_fails_as_a_whole() {
    let (relay, destination) = start(&TestDir::new(), "");
    let body = format!("[{}]", records(80_000).join(","));
    assert!(body.len() > 10_000_000);
    destination.state.lock().unwrap().statuses = vec![200, 503];
    relay.ask("POST /v1/relay", "", &body).refuses(502, "503");
    assert_eq!(destination.take().len(), 1);

    assert_eq!(relay.ask("POST /v1/relay", "", &body).json()["records"], 80_000);
    #[derive(serde::Deserialize)]
    struct Record {
        message: String,
    }
    let posts = destination.take();
    assert!(posts.iter().all(|post| post.body.len() < 3_000_000));
    let taken = posts.iter().flat_map(|post| serde_json::from_str::<Vec<Record>>(&post.body).unwrap());
    assert!(taken.map(|record| record.message).eq(lines(80_000)));
}

#[test]
fn a_batch_goes_on_in_the_layout_that_is_asked_for() {
    let (dir, records) = (TestDir::new(), records(2));
    let bodies = [("array", records.join("\n")), ("ndjson", format!("[{}]", records.join(",")))];
    for ((layout, body), (start_of_body, content_type)) in bodies.into_iter().zip([("[", "json"), ("{", "x-ndjson")]) {
        let (relay, destination) = start(&dir, &format!("--forward-as {layout} --format fields"));
        assert_eq!(relay.ask("POST /v1/relay", "", body).json()["records"], 2);
        let [post] = &destination.take()[..] else { panic!("expected one post") };
        assert_eq!(post.headers["content-type"], format!("application/{content_type}"));
        assert!(post.body.starts_with(start_of_body) && post.body.contains(r#""port":50215,"#), "{}", post.body);
    }
}

#[test]
fn a_slow_shipper_gets_a_status_that_it_retries() {
    let (relay, _destination) = start(&TestDir::new(), "");
    let (in_head, in_body) = (relay.open("POST /v1/relay HTTP/1.1\r\nHo"), relay.open(head("POST /", "", 99) + "["));
    Message::read(&in_body).unwrap().refuses(503, "too slowly");
    assert_eq!(Message::read(&in_head).unwrap().status(), 503);
}
