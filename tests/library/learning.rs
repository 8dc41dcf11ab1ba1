//! What learning makes of examples.

use fsner::{EncoderChoice, Learner, Method, Profile, Speed};

use crate::{NAMES, SSH, engine, found, learner, marked, options};

#[test]
fn the_same_examples_give_the_same_bytes() {
    let again = learner().options(options().threads(1)).learn(&NAMES.examples().unwrap()).unwrap().0;
    assert!(again.as_bytes() == NAMES.as_bytes());
    assert!(learner().name("ssh").learn(&SSH.examples().unwrap()).unwrap().0.as_bytes() == SSH.as_bytes());
}

#[test]
fn every_method_and_speed_finds_a_name_that_it_was_not_shown() {
    let ways = [(Method::Prototype, Speed::Accurate), (Method::Margin, Speed::Accurate), (Method::Fitted, Speed::Fast)];
    for (method, speed) in ways {
        let table = learner().method(method).speed(speed).learn(&NAMES.examples().unwrap()).unwrap().0;
        let spans = found(&engine(&table), "The prize went to Robert Miller last year.");
        assert!(spans.contains(&"person:Robert Miller".into()), "{method} {speed}: {spans:?}");
    }
}

#[test]
fn one_short_example_marks_no_common_words() {
    let table = learner().profile(Profile::Prose).learn(&marked("[Ana](person) flew to [Oslo](place).")).unwrap().0;
    assert_eq!(found(&engine(&table), "Maria moved to Lisbon."), ["person:Maria", "place:Lisbon"]);
    assert_eq!(found(&engine(&table), "We need to finish the report and sleep."), [""; 0]);
}

#[test]
fn a_log_table_holds_in_another_month_on_another_host_for_other_forms_of_name() {
    assert_eq!((SSH.profile(), SSH.encoder_name()), (Profile::Logs, None));
    let addresses = ["192.0.2.200", "2001:db8::7", "fe80::1c2d:3eff:fe4a:5b6c"];
    for (user, ip) in
        ["zed", "Zed", "zed42", "mary-ann", "svc_ci", "d.okafor"].into_iter().zip(addresses.iter().cycle())
    {
        let line = format!("Jan  1 00:00:01 x-9 sshd[7]: Failed password for {user} from {ip} port 6 ssh2");
        let expected = ["time:Jan  1 00:00:01", "pid:7", &format!("user:{user}"), &format!("ip:{ip}"), "port:6"];
        assert_eq!(found(&engine(&SSH), &line), expected);
        assert!(!engine(&SSH).tag(&line).unwrap().is_unfamiliar());
    }
    assert!(engine(&SSH).tag("2031-05-06T07:08:09Z ERROR pool: no connection left after 30s").unwrap().is_unfamiliar());
}

#[test]
fn values_can_be_marked_inside_fields_and_after_escapes() {
    let line = |[user, block, time, host, word]: [&str; 5]| {
        format!(
            "user=[{user}](user) blk_[{block}](block) took [{time}](time)ms to=a%40[{host}](host) #012[{word}](word)"
        )
    };
    let lines = [["root", "-123", "344", "mail", "next"], ["ana", "77", "9", "relay", "stop"]].map(line).join("\n");
    let (table, report) = learner().learn(&marked(&lines)).unwrap();
    assert_eq!((report.warnings, report.unreproduced), (vec![], vec![]));
    let spans = found(&engine(&table), "user=kim blk_-5 took 12ms to=a%40post #012going");
    assert_eq!(spans, ["user:kim", "block:-5", "time:12", "host:post", "word:going"]);
}

#[test]
fn messages_cut_from_their_headers_are_logs_and_prices_are_prose() {
    let profile = |text| learner().encoder(EncoderChoice::None).learn(&marked(text)).unwrap().0.profile();
    let messages = "Started task [12](n) on the worker after [3](n) tries\nLost the block [b_7_1](n) of the queue\n\
                    The cache of blockStore holds [40](n) rows now";
    assert_eq!(profile(messages), Profile::Logs);
    assert_eq!(profile("It costs [$12.50](price) today.\nWe paid [40](price) euros for it, or so."), Profile::Prose);
}

#[test]
fn old_examples_do_not_teach_against_a_label_that_is_added() {
    let all = include_str!("../../examples/ssh.txt");
    let unmarked = regex::Regex::new(r"\[([\d.]+)\]\(ip\)").unwrap().replace_all(all, "$1");
    let old = learner().learn(&marked(&unmarked)).unwrap().0;
    let five =
        (1..=5).map(|n| format!("May  {n} 01:02:03 h sshd[9]: Connection closed by [10.{n}.0.8](ip) [preauth]\n"));
    let new = Learner::extending(&old).unwrap().learn(&marked(&five.collect::<String>())).unwrap().0;
    let line = "Jan  1 00:00:01 web1 sshd[7]: Failed password for zed from 192.0.2.200 port 6 ssh2";
    assert_eq!((new.revision(), found(&engine(&new), line)), (2, found(&engine(&SSH), line)));
}

#[test]
fn with_an_encoder_a_log_table_runs_it_only_where_the_surface_is_unsure() {
    let table = learner().encoder(EncoderChoice::Builtin).learn(&SSH.examples().unwrap()).unwrap().0;
    let engine = engine(&table);
    engine.tag("Mar 17 09:00:21 web1 sshd[12344]: Failed password for root from 10.40.7.50 port 30347 ssh2").unwrap();
    assert_eq!(engine.stats().encoded, 0);
    engine.tag("for user 7 bob [12] from port 1.2.3 for 9 Mar 3 by kim").unwrap();
    assert_eq!(engine.stats().encoded, 1);
}

#[test]
fn what_will_hurt_is_warned_of_by_place() {
    let examples = marked("we saw [Ana](person) here\nwe saw Ana here\nto [Os](place)lo now");
    let warnings = learner().encoder(EncoderChoice::None).learn(&examples).unwrap().1.warnings.join("\n");
    for expected in
        ["test:2: its marks contradict those of test:1", "test:3: the place mark \"Os\" splits", "only one example"]
    {
        assert!(warnings.contains(expected), "{warnings}");
    }
}
