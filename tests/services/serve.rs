//! Tests of the HTTP server's routes.

use std::io::Write;
use std::os::unix::net::UnixDatagram;

use serde_json::json;

use crate::http::*;
use crate::*;

#[test]
fn results_are_those_of_tag_however_requests_mix() {
    let dir = TestDir::new();
    let mut texts = lines(6000);
    texts.extend(
        ["", "😀 Invalid user zoë from 10.0.0.1 port 22", "\"\\\0\u{2028}</script>", STRANGE_LINE].map(Into::into),
    );
    let flags = "--offsets utf16 --values --threads 2";
    let (server, expected) = (Server::start(&dir, flags), dir.tag(flags, &texts));
    assert!(server.address.starts_with("127.0.0.1:"));
    std::thread::scope(|scope| {
        for (start, size) in [(0, 6004), (0, 1500), (5900, 1), (5800, 7), (5000, 300)] {
            let (server, texts, expected) = (&server, &texts[start..], &expected[start..]);
            scope.spawn(move || assert!(texts.chunks(size).flat_map(|texts| server.tag(texts)).eq(expected.to_vec())));
        }
    });
    assert_eq!(server.ask("POST /v1/tag", "", r#"{"texts": []}"#).body, "{\"results\":[]}\n");
    assert_eq!(
        server.ask("POST /v1/tag", GZIP, gzip(json!({"texts": [&texts[0]]}).to_string())).json()["results"][0],
        expected[0]
    );
}

#[test]
fn a_bad_text_costs_no_other() {
    let dir = TestDir::new();
    let server = Server::start(&dir, "--field msg");
    let object = json!({"msg": LINE, "id": 7});
    let results = server.tag(json!([null, object, STRANGE_LINE, [1], {"id": 8}, LINE]));
    let error = |text| json!({"text": text, "spans": [], "error": "the text is not a string"});
    assert_eq!([&results[0], &results[3]], [&error("null"), &error("[1]")]);
    assert_eq!([results[1].clone(), results[4].clone()], *dir.tag("--field msg", &[&object.to_string(), "{\"id\":8}"]));
    assert_eq!([results[2].clone(), results[5].clone()], *dir.tag("", &[STRANGE_LINE, LINE]));

    let mended = server.ask("POST /v1/tag", "", b"\xEF\xBB\xBF{\"texts\": [\"a\xFFb\", \"\\ud800\\n\"]}").json();
    assert_eq!([&mended["results"][0]["text"], &mended["results"][1]["text"]], ["a\u{FFFD}b", "\u{FFFD}\n"]);
}

#[test]
fn redacted_results_hold_no_original() {
    let results = Server::start(&TestDir::new(), "--format redact --withhold-unfamiliar").tag(json!([
        LINE,
        [LINE],
        STRANGE_LINE
    ]));
    assert_eq!(results[0], json!({"text": REDACTED, "redacted": 5, "exact": true, "pattern": results[0]["pattern"]}));
    assert_eq!(results[1], json!({"text": "", "spans": [], "error": "the text is not a string"}));
    assert_eq!(results[2]["text"], "<withheld: unfamiliar>");
}

#[test]
fn fields_may_have_all_keys_and_their_text() {
    let result = &Server::start(&TestDir::new(), "--format fields --all-keys --keep-text").tag([PAIRS_LINE])[0];
    assert_eq!((&result["keys"]["tty"], &result["user"]), (&json!("ssh"), &json!("pi")));
    assert_eq!((&result["fsner"]["text"], &result["fsner"]["exact"]), (&json!(PAIRS_LINE), &json!(true)));
}

#[test]
fn fields_are_typed_and_a_strict_server_gives_none_for_a_guess() {
    let results =
        Server::start(&TestDir::new(), "--format fields --strict --year 2025 --zone UTC").tag([LINE, STRANGE_LINE]);
    let (time, ours) = ("2025-12-24T18:02:11Z", json!({"exact": true, "pattern": results[0]["fsner"]["pattern"]}));
    assert_eq!(
        results[0],
        json!({"time": time, "pid": 4242, "user": "carol", "ip": "192.0.2.77", "port": 50215, "fsner": ours})
    );
    assert_eq!(Vec::from_iter(results[1].as_object().unwrap().keys()), ["fsner"]);
    assert_eq!((&results[1]["fsner"]["exact"], &results[1]["fsner"]["text"]), (&json!(false), &json!(STRANGE_LINE)));
}

#[test]
fn metrics_count_lines_and_follow_the_table() {
    let dir = TestDir::new();
    let server = Server::start(&dir, "--watch --threads 1");
    server.tag(json!([LINE, STRANGE_LINE, STRANGE_LINE, 7]));
    server.get("/no\"such}route").refuses(404, "no such route");
    for (name, value) in [
        ("fsner_lines_total", 4),
        ("fsner_errors_total", 1),
        ("fsner_cache_hits_total", 1),
        ("fsner_exact_lines_total", 1),
        ("fsner_unfamiliar_lines_total", 2),
        ("fsner_queue_requests", 0),
        ("fsner_held_bytes", 0),
        ("fsner_requests_total{route=\"unknown\",status=\"404\"}", 1),
        ("fsner_request_duration_seconds_bucket{route=\"tag\",le=\"+Inf\"}", 1),
        ("fsner_table_revision", 1),
    ] {
        server.reaches(name, value);
    }
    dir.write("ssh.fsner", "no table");
    server.reaches("fsner_failed_reloads_total", 1);
    assert_eq!(server.tag([LINE])[0]["spans"][2]["text"], "carol");

    dir.write("ssh.txt", dir.read("ssh.txt").replace("(user)", "(account)"));
    dir.run("learn ssh.txt -o ssh.fsner --revision 9", "");
    server.reaches("fsner_table_revision", 9);
    assert_eq!(server.tag([LINE])[0]["spans"][2]["label"], "account");
}

#[test]
fn the_manual_lists_every_metric() {
    let manual = std::fs::read_to_string(checkout("docs/serve.md")).unwrap();
    let mut listed: Vec<_> = manual.split("`fsner_").skip(1).filter_map(|rest| rest.split(['`', '{']).next()).collect();
    let report = Server::start(&TestDir::new(), "").get("/metrics").body;
    let mut served: Vec<_> =
        report.lines().filter_map(|line| line.strip_prefix("# TYPE fsner_")?.split(' ').next()).collect();
    listed.sort_unstable();
    served.sort_unstable();
    assert_eq!((served.len(), &served), (12, &listed));
}

#[test]
fn the_token_guards_what_the_description_says_it_does() {
    let dir = TestDir::new();
    dir.write("token", "\u{FEFF}sesame\r\n");
    let destination = crate::relay::Destination::start();
    let server = Server::start(&dir, &format!("--token-file token --forward {}", destination.url));
    let description = server.get("/openapi.json").json();
    let paths = description["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 6);
    for (path, operations) in paths {
        let (method, operation) = operations.as_object().unwrap().iter().next().unwrap();
        let body = if method == "post" { r#"{"texts": []}"# } else { "" };
        let ask = |headers| server.ask(&format!("{} {path}", method.to_uppercase()), headers, body).status();
        let without = if operation["security"] == json!([]) { 200 } else { 401 };
        let statuses = ["", "Authorization: Bearer sesam\r\n", "Authorization: bearer sesame\r\n"].map(ask);
        assert_eq!(statuses, [without, without, 200], "{path}");
    }
    server.ask("POST /", "", "{}").refuses(401, "Authorization: Bearer");
    server.get("/page.json").refuses(401, "Authorization: Bearer");
    server.ask("POST /v1/tag", "Sec-Fetch-Site: cross-site\r\n", "{}").refuses(403, "other sites");
}

#[test]
fn wrong_starts_are_explained() {
    let dir = TestDir::new();
    dir.write("empty", "\n");
    dir.fails("serve ssh.fsner --listen 0 --token-file empty", 1, "empty must hold a token");
    dir.fails("serve ssh.fsner --listen 0 --format pretty", 2, "jsonl, fields or redact");
    dir.fails("serve ssh.fsner --listen 0 --forward 127.0.0.1:1", 2, "http:// or https://");
    dir.fails("serve ssh.fsner --listen 127.0.0.1", 2, "HOST:PORT");
    let server = Server::start(&dir, "");
    dir.fails(&format!("serve ssh.fsner --listen {}", server.address), 1, "cannot listen on 127.0.0.1:");
}

#[test]
fn sigterm_finishes_what_was_accepted_and_takes_no_more() {
    let dir = TestDir::new();
    let systemd = UnixDatagram::bind(dir.path("notify")).unwrap();
    let told = || {
        let mut state = [0; 64];
        let length = systemd.set_read_timeout(Some(TIMEOUT)).and_then(|()| systemd.recv(&mut state)).unwrap();
        String::from_utf8_lossy(&state[..length]).into_owned()
    };
    let server = Server::start_with(&dir, "", &[("NOTIFY_SOCKET", "notify")]);
    assert_eq!((&*told(), server.get("/readyz").status()), ("READY=1", 200));

    let body = json!({"texts": lines(5000)}).to_string();
    let _idle = server.open("");
    let mut accepted = server.open(head("POST /v1/tag", "", body.len()) + &body[..100]);
    server.reaches("fsner_held_bytes", 100);
    server.process.signal(libc::SIGTERM);
    assert_eq!(told(), "STOPPING=1");
    server.process.signal(libc::SIGTERM);
    server.get("/readyz").refuses(503, "stopping");
    server.ask("POST /v1/tag", "", &body).refuses(503, "stopping");

    accepted.write_all(&body.as_bytes()[100..]).unwrap();
    assert_eq!(Message::read(&accepted).unwrap().json()["results"].as_array().unwrap().len(), 5000);
    server.process.ends_well();
}

#[test]
fn a_body_is_decoded_by_its_mark_or_else_by_the_flag() {
    let (server, line) = (Server::start(&TestDir::new(), "--encoding latin1"), LINE.replace("carol", "zoë"));
    let body = json!({"texts": [line]}).to_string();
    let marked = format!("\u{FEFF}{body}");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [body.chars().map(|c| c as u8).collect::<Vec<u8>>(), wide, marked.into()] {
        assert_eq!(server.ask("POST /v1/tag", "", &bytes).json()["results"][0]["text"], line);
    }
}
