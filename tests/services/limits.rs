//! Tests of the HTTP server's limits, and of bad requests.

use std::io::Write;

use serde_json::json;

use crate::http::*;
use crate::*;

#[test]
fn malformed_requests_are_refused_with_their_cause() {
    let server = Server::start(&TestDir::new(), "");
    let deep = format!("{{\"texts\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    for (body, cause) in [
        ("", "no JSON object"),
        (r#"[["a"]]"#, "no JSON object"),
        (r#"{"text": "a"}"#, "missing field `texts`"),
        (r#"{"texts": "a"}"#, "`texts` is no array"),
        ("{\"texts\": [\n\"a\", b]}", "line 2 column 6"),
        (r#"{"texts": []} {"texts": []}"#, "trailing characters"),
        (&deep, "over 100 levels"),
    ] {
        server.ask("POST /v1/tag", "", body).refuses(400, cause);
    }
    let packed = gzip(json!({"texts": [LINE]}).to_string());
    server.ask("POST /v1/tag", GZIP, &packed[..packed.len() - 3]).refuses(400, "cannot be decompressed");
    server.ask("POST /v1/tag", "", &packed).refuses(400, "lacks `Content-Encoding: gzip`");
    server.ask("POST /v1/tag", "Content-Encoding: zstd\r\n", "{}").refuses(415, "is gzip");
    server.ask("POST /v1/relay", "", "{}").refuses(404, "needs --forward");
    assert_eq!(server.get("/v1/tag").headers["allow"], "POST");
    assert_eq!(server.ask("GET /healthz", &format!("Filler: {}\r\n", "x".repeat(100_000)), "").status(), 431);
    server.reaches("fsner_held_bytes", 0);
}

#[test]
fn a_body_is_limited_however_it_comes() {
    let server = Server::start(&TestDir::new(), "--max-body-bytes 100000");
    let padded = |size: usize| format!("{{\"texts\":[]}}{}", " ".repeat(size - 12));
    for (headers, body) in [("", padded(100_000).into_bytes()), (GZIP, gzip(padded(100_000)))] {
        assert_eq!(server.ask("POST /v1/tag", headers, body).status(), 200);
    }
    // Far more than a socket holds, so the client is still sending when it is refused.
    server.ask("POST /v1/tag", "", padded(30_000_000)).refuses(413, "the body is over 100000 bytes");
    server.ask("POST /v1/tag", GZIP, gzip(padded(100_001))).refuses(413, "decompressed body");
    server.ask("POST /v1/tag", GZIP, gzip(padded(90_000)).repeat(50)).refuses(413, "decompressed body");
    let chunked = format!("POST /v1/tag HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n186a1\r\n{}", padded(100_001));
    Message::read(&server.open(chunked)).unwrap().refuses(413, "the body is over");
}

#[test]
fn slow_clients_are_given_up_and_hold_up_no_other() {
    let server = Server::start(&TestDir::new(), "");
    let (silent, in_head) = (server.open(""), server.open("POST /v1/tag HTTP/1.1\r\nHo"));
    let in_bodies: Vec<_> = (0..100).map(|_| server.open(head("POST /v1/tag", "", 16 << 20) + "{")).collect();
    let trickling = server.open(head("POST /v1/tag", "", 1 << 20));
    let mut sender = trickling.try_clone().unwrap();
    std::thread::spawn(move || {
        while sender.write_all(b" ").is_ok() {
            std::thread::sleep(Duration::from_millis(200));
        }
    });
    assert_eq!(server.tag(lines(1000)).len(), 1000);

    for stream in in_bodies.iter().chain([&trickling]) {
        Message::read(stream).unwrap().refuses(408, "too slowly");
    }
    assert_eq!(Message::read(&in_head).unwrap().status(), 408);
    assert!(Message::read(&silent).is_none());
}

#[test]
fn overload_is_refused_until_it_ends() {
    let server = Server::start(&TestDir::new(), "");
    let filler = head("POST /v1/tag", "", 16 << 20) + &" ".repeat((16 << 20) - 1);
    let crowd: Vec<_> = (0..8).map(|_| server.open(&filler)).collect();
    server.reaches("fsner_held_bytes", (128 << 20) - 8);
    for count in [1, 50_000] {
        server.ask("POST /v1/tag", "", json!({"texts": lines(count)}).to_string()).refuses(429, "memory");
    }
    assert_eq!(server.get("/healthz").status(), 200);
    drop(crowd);
    server.reaches("fsner_held_bytes", 0);
    assert_eq!(server.tag([LINE]).len(), 1);
}

#[test]
fn work_waits_for_a_client_that_does_not_read_and_ends_when_it_leaves() {
    let server = Server::start(&TestDir::new(), "--threads 1");
    let body = json!({"texts": lines(150_000)}).to_string();
    let stream = server.open(head("POST /v1/tag", "", body.len()) + &body);
    server.reaches("fsner_queue_requests", 1);
    drop(stream);
    server.reaches("fsner_queue_requests", 0);
    assert!(server.metric("fsner_lines_total").unwrap() < 150_000.0);
}

#[test]
fn an_answer_counts_as_held_until_it_is_read() {
    let server = Server::start(&TestDir::new(), "");
    // One text, so that the request is done before any of its answer is sent, and that is more than a socket holds.
    let body = json!({"texts": [lines(40_000).join(" ")]}).to_string();
    let stream = server.open(head("POST /v1/tag", "", body.len()) + &body);
    stream.peek(&mut [0]).unwrap();
    let held = server.metric("fsner_held_bytes").unwrap();
    assert_eq!(held, Message::read(&stream).unwrap().body.len() as f64);
    server.reaches("fsner_held_bytes", 0);
}
