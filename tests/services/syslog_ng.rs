//! A test of the guide's configuration for syslog-ng.

use std::os::unix::net::UnixDatagram;

use serde_json::json;

use crate::rsyslog::{desk_for_messages, message};
use crate::*;

#[test]
#[ignore = "needs syslog-ng"]
fn syslog_ng_gives_each_message_its_fields() {
    let dir = desk_for_messages();
    let folder = dir.path("").display().to_string();
    let shipped = std::fs::read_to_string(checkout("deploy/syslog-ng.conf"))
        .unwrap()
        .replace("/usr/local/bin/fsner", PROGRAM)
        .replace("/var/lib/fsner/table.fsner", &format!("{folder}ssh.fsner"))
        .replace("/var/log/", &folder);
    let own = format!(
        r#"@version: current
           source s_src {{ unix-dgram("{folder}log.sock"); }};"#
    );
    dir.write("syslog-ng.conf", format!("{own}\n{shipped}"));
    let program = Some(checkout("target/syslog-ng/syslog-ng")).filter(|unpacked| unpacked.is_file());
    let words =
        format!("-F -e --no-caps -f {folder}syslog-ng.conf -p {folder}pid -R {folder}persist -c {folder}control");
    let daemon = dir.start(&mut dir.command(program.unwrap_or_else(|| installed("syslog-ng")), &words));

    let mut messages: Vec<_> = (0..5000).map(|n| message(LINE).replace("50215", &(10_000 + n).to_string())).collect();
    messages.push("Invalid user zoë from 10.0.0.1 port 22\nand \"more\" \\".to_owned());
    let socket = UnixDatagram::unbound().unwrap();
    eventually(|| daemon.log(), || socket.connect(dir.path("log.sock")).ok());
    for message in &messages {
        socket.send(format!("<38>Dec 24 18:02:11 sshd[7]: {message}").as_bytes()).unwrap();
    }
    let has_all = || (dir.read("sshd-tagged.jsonl").matches('\n').count() == messages.len()).then_some(());
    eventually(|| daemon.log() + &dir.read("fsner.log"), has_all);
    daemon.terminate();

    let written = rows(&dir.read("sshd-tagged.jsonl"));
    assert!(written.iter().map(|row| row["message"].as_str().unwrap()).eq(&messages));
    assert_eq!(
        written[0]["fsner"],
        json!({"user": "carol", "ip": "192.0.2.77", "port": 10_000, "exact": true, "pattern": written[0]["fsner"]["pattern"]})
    );
    assert_eq!((&written[5000]["fsner"]["user"], &written[5000]["fsner"]["exact"]), (&json!("zoë"), &json!(false)));
}
