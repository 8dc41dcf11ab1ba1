//! Tests of `fsner worker` against a real NATS server.

use std::io::{BufRead, BufReader, Write};

use async_nats::HeaderMap;
use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use async_nats::jetstream::{AckKind, object_store};
use futures_util::StreamExt;
use serde_json::json;

use crate::nats::*;
use crate::*;

#[test]
#[ignore = "needs nats-server"]
fn each_message_comes_out_once_though_workers_and_the_server_are_killed() {
    let (dir, texts) = (TestDir::new(), lines(6000));
    let mut broker = Broker::start(&dir);
    broker.quick_consumer();
    // With the output full, the workers are sure to die with messages in hand.
    broker.set_stream("out", Config { max_messages: 1500, discard: DiscardPolicy::New, ..Config::default() });
    broker.send(&texts);
    let [first, second] = [(); 2].map(|()| broker.worker("ssh.fsner --consumer quick"));
    [&first, &second].iter().for_each(|worker| _ = worker.says("cannot publish to out"));
    assert!(broker.progress().ack_floor.stream_sequence <= 1500);
    drop(first);
    let third = broker.worker("ssh.fsner --consumer quick");
    third.says("Tagging");
    broker.set_stream("out", Config::default());
    broker.process = None;
    second.says("connection to NATS is lost");
    broker.run();

    broker.settle();
    let results = broker.read("out");
    assert_eq!(results.len(), texts.len(), "{:?}\n{}", broker.progress(), broker.process.as_ref().unwrap().log());
    results.iter().zip(dir.tag("", &texts)).for_each(|(result, expected)| assert_eq!(result.json(), expected));
    assert_eq!(broker.count("out_dead"), 0);
    second.terminate();
    third.terminate();
}

#[test]
#[ignore = "needs nats-server"]
fn a_repeat_is_dropped_but_a_new_stream_is_not_taken_for_one() {
    let dir = TestDir::new();
    let broker = Broker::start(&dir);
    broker.quick_consumer();
    broker.send(&lines(50));
    let run = || {
        let worker = broker.worker("ssh.fsner --consumer quick");
        broker.settle();
        worker.terminate()
    };
    assert!(run().contains("Results stored: 50. Repeats dropped: 0."));
    broker.ask(async |jetstream| Ok(jetstream.delete_consumer_from_stream("quick", "in").await?));
    assert!(run().contains("Results stored: 0. Repeats dropped: 50."));

    let worker = broker.worker("ssh.fsner --consumer quick");
    worker.says("Tagging in into out");
    broker.ask(async |jetstream| Ok(jetstream.delete_stream("in").await?));
    broker.send(&lines(50));
    broker.settle();
    assert_eq!(broker.count("out"), 100);
}

#[test]
#[ignore = "needs nats-server"]
fn poison_goes_to_the_dead_letters_and_holds_up_nothing() {
    let dir = TestDir::new();
    let broker = Broker::with_config(&dir, "max_payload: 4096").with_client(Default::default());
    let consumer = broker.quick_consumer();
    let record = |text: &str| json!({"msg": text}).to_string();
    let payloads = [
        record("deadly"),
        record(LINE),
        "not JSON".into(),
        record(&[LINE; 30].join(" ")),
        "x".repeat(4020),
        record(""),
    ];
    let mut headers = HeaderMap::new();
    headers.insert("traceparent", "00-1-2-01");
    headers.insert("Nats-Expected-Stream", "in");
    broker.send_with(headers.clone(), &payloads[..1]);
    // As if it had killed ten workers.
    for _ in 0..10 {
        broker.ask(async |_| {
            let message = consumer.batch().max_messages(1).messages().await?.next().await.ok_or("no message")??;
            message.ack_with(AckKind::Nak(None)).await
        });
    }
    broker.send_with(headers, &payloads[1..]);
    let _worker = broker.worker("ssh.fsner --consumer quick --field msg");
    broker.settle();

    let (results, dead) = (broker.read("out"), broker.read("out_dead"));
    assert!(results.iter().map(Stored::json).eq(dir.tag("--field msg", &[&payloads[1], &payloads[5]])));
    assert_eq!([results[0].header("traceparent"), results[0].header("Fsner-Subject")], ["00-1-2-01", "in"]);
    let expected =
        [(&*payloads[0], "10 times"), (&payloads[2], "not JSON"), (&payloads[3], "too large"), ("", "to copy")];
    assert_eq!(dead.len(), expected.len());
    for (letter, (payload, cause)) in dead.iter().zip(expected) {
        assert!(letter.payload == payload && letter.header("Fsner-Error").contains(cause), "{:?}", letter.headers);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_message_that_the_client_cannot_read_goes_to_the_dead_letters_and_costs_no_other() {
    let (dir, texts) = (TestDir::new(), lines(9));
    let broker = Broker::start(&dir);
    broker.quick_consumer();
    let wrong: [&[u8]; 4] = [b"NATS/1.0\r\nUser: zo\xEB", b"NATS/1.0\r\nno colon", b"NATS/1.0\r\nA B: c", b"HTTP/1.1"];
    let mut wire = b"CONNECT {\"headers\":true}\r\n".to_vec();
    for (number, text) in texts.iter().enumerate() {
        let head = [if number % 2 == 1 { wrong[number / 2] } else { b"NATS/1.0\r\nA: b" }, b"\r\n\r\n"].concat();
        wire.extend(format!("HPUB in {} {}\r\n", head.len(), head.len() + text.len()).bytes());
        wire.extend([&head, text.as_bytes(), b"\r\n"].concat());
    }
    let mut socket = std::net::TcpStream::connect(&broker.address).unwrap();
    socket.write_all(&[&wire[..], b"PING\r\n"].concat()).unwrap();
    assert!(BufReader::new(&socket).lines().any(|line| line.unwrap() == "PONG"));
    eventually(|| "the messages".into(), || (broker.count("in") == 9).then_some(()));

    let _worker = broker.worker("ssh.fsner --consumer quick");
    broker.settle();
    assert!(broker.read("out").iter().map(Stored::json).eq(dir.tag("", &texts).into_iter().step_by(2)));
    let dead = broker.read("out_dead");
    assert!(dead.iter().map(|letter| &letter.payload).eq(texts[1..].iter().step_by(2)));
    assert!(dead.iter().all(|letter| letter.header("Fsner-Error").starts_with("its headers are malformed")));
}

#[test]
#[ignore = "needs nats-server"]
fn many_threads_do_not_wait_for_each_other() {
    let dir = TestDir::new();
    let broker = Broker::start(&dir);
    // With the output full, every lane comes to hold a whole pull, and then all publish at once.
    broker.set_stream("in", Config::default());
    broker.set_stream("out", Config { max_messages: 1, discard: DiscardPolicy::New, ..Config::default() });
    broker.send(&lines(65 * 256));
    let words = format!("worker ssh.fsner --nats {} --input in --output out --threads 64", broker.address);
    let worker = dir.start(&mut dir.command(PROGRAM, &words));
    worker.says("cannot publish to out");
    broker.set_stream("out", Config::default());
    broker.settle();
    assert_eq!(broker.count("out"), 65 * 256);
}

#[test]
#[ignore = "needs nats-server"]
fn under_redaction_no_original_comes_out_by_any_way() {
    let dir = TestDir::new();
    let broker = Broker::start(&dir);
    broker.set_stream("out", Config { max_message_size: 1000, ..Config::default() });
    let _worker = broker.worker("ssh.fsner --format redact");
    broker.send(&[LINE.into(), LINE.replace(" ssh2", "\nssh2"), [LINE; 30].join(" ")]);
    broker.settle();
    let results: Vec<_> = broker.read("out").into_iter().map(|result| result.payload).collect();
    // The broken line is not exact, so a word that no example has goes too.
    assert_eq!(results, [REDACTED, &REDACTED.replace(" ssh2", "\nssh2").replace("web1", "<unknown>")]);
    let dead = broker.read("out_dead");
    assert_eq!((&*dead[0].payload, dead[0].header("Fsner-Sequence")), ("", "3"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_waits_for_the_server_and_sigterm_leaves_nothing_half_done() {
    let dir = TestDir::new();
    let mut broker = Broker::start(&dir);
    broker.set_stream("in", Config::default());
    broker.send(&lines(10_000));
    broker.process.take().unwrap().signal(libc::SIGKILL);
    let [worker, impatient] = [(); 2].map(|()| broker.worker("ssh.fsner"));
    [&worker, &impatient].iter().for_each(|worker| _ = worker.says("cannot connect to NATS"));
    impatient.terminate();
    broker.run();

    eventually(|| worker.log(), || (broker.count("out") > 0).then_some(()));
    worker.terminate();
    let progress =
        eventually(|| "acknowledgements".into(), || Some(broker.progress()).filter(|p| p.num_ack_pending == 0));
    assert_eq!(progress.delivered.consumer_sequence, broker.count("out"));
}

#[test]
#[ignore = "needs nats-server"]
fn the_table_follows_the_object_store() {
    let dir = TestDir::new();
    let mut broker = Broker::start(&dir);
    let put = |broker: &Broker, file: &str| {
        let (bytes, bucket) = (std::fs::read(dir.path(file)).unwrap(), "tables".to_owned());
        let config = object_store::Config { bucket, ..Default::default() };
        broker.ask(async |js| Ok(js.create_object_store(config.clone()).await?.put("ssh", &mut &bytes[..]).await?));
    };
    put(&broker, "ssh.fsner");
    let words = format!("worker other --bucket tables --input in --output out --nats {}", broker.address);
    dir.fails(&words, 1, "cannot read other in the bucket tables");
    let worker = broker.worker("ssh --bucket tables");
    worker.says("Tagging");
    put(&broker, "ssh.txt");
    worker.says("not reloaded, and revision 1 goes on serving");
    broker.send(&[LINE]);
    broker.settle();

    broker.process = None;
    broker.run();
    dir.write("ssh.txt", dir.read("ssh.txt").replace("(user)", "(account)"));
    dir.run("learn ssh.txt -o new.fsner --revision 2", "");
    put(&broker, "new.fsner");
    worker.says("Reloaded ssh in the bucket tables, revision 2");
    broker.send(&[LINE]);
    broker.settle();
    let labels: Vec<_> = broker.read("out").iter().map(|result| result.json()["spans"][2]["label"].take()).collect();
    assert_eq!(labels, ["user", "account"]);
}

#[test]
#[ignore = "needs nats-server"]
fn subjects_and_consumers_that_cannot_work_are_refused() {
    let dir = TestDir::new();
    let broker = Broker::start(&dir);
    let fails = |flags: &str, status, cause| {
        dir.fails(&format!("worker ssh.fsner --nats {} {flags}", broker.address), status, cause);
    };
    fails("--input logs.> --output logs.tagged", 2, "takes in logs.tagged");
    fails("--input *.dead --output tagged", 2, "takes in tagged.dead");
    fails("--input in --output out.*", 2, "wildcard");
    fails("--input a..b --output out", 2, "words between dots");
    let config = Config { name: "logs".into(), subjects: vec!["logs.>".into()], ..Config::default() };
    broker.ask(async |jetstream| Ok(jetstream.create_stream(config.clone()).await?));
    let words = format!("worker ssh.fsner --nats {} --input logs.raw.* --output logs.out --consumer c", broker.address);
    dir.start(&mut dir.command(PROGRAM, &words)).says("Tagging logs.raw.*");
    fails("--input logs.other --output logs.out --consumer c", 1, "reads logs.raw.*, not logs.other");
    let sound = pull::Config { filter_subject: "logs.own".into(), ..Default::default() };
    for (name, config, cause) in [
        ("all", pull::Config::default(), "has no filter"),
        ("bare", pull::Config { headers_only: true, ..sound.clone() }, "only headers"),
        ("brief", pull::Config { max_deliver: 5, ..sound }, "max_deliver of 5"),
    ] {
        let config = pull::Config { durable_name: Some(name.into()), ..config };
        broker.ask(async |jetstream| Ok(jetstream.create_consumer_on_stream(config.clone(), "logs").await?));
        fails(&format!("--input logs.own --output logs.out --consumer {name}"), 1, cause);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_result_may_be_typed_fields() {
    let dir = TestDir::new();
    let broker = Broker::start(&dir);
    broker.quick_consumer();
    broker.send(&[LINE, STRANGE_LINE]);
    let _worker = broker.worker("ssh.fsner --consumer quick --format fields");
    broker.settle();
    let results = Vec::from_iter(broker.read("out").iter().map(Stored::json));
    assert_eq!(results, dir.tag("--format fields", &[LINE, STRANGE_LINE]));
    assert!(results[0]["port"].is_u64() && results[0]["fsner"]["exact"] == true, "{}", results[0]);
    assert_eq!(results[1]["fsner"]["exact"], false);
}

#[test]
#[ignore = "needs nats-server"]
fn a_result_may_have_all_keys_and_its_text() {
    let dir = TestDir::new();
    let broker = Broker::start(&dir);
    broker.quick_consumer();
    broker.send(&[PAIRS_LINE]);
    let _worker = broker.worker("ssh.fsner --consumer quick --format fields --all-keys --keep-text");
    broker.settle();
    let result = broker.read("out")[0].json();
    assert_eq!((&result["keys"]["tty"], &result["user"]), (&json!("ssh"), &json!("pi")));
    assert_eq!((&result["fsner"]["text"], &result["fsner"]["exact"]), (&json!(PAIRS_LINE), &json!(true)));
}
