//! `suggest`: the few lines worth marking.

use serde_json::json;

use crate::{LINE, TestDir, spans};

#[test]
fn kinds_of_line_come_once_each_and_frequent_ones_first() {
    let mut lines = vec!["disk sda1 is 91% full".to_owned()];
    for number in 0..300 {
        lines.push(format!("job={number} finished in {}ms", number * 7));
        lines.extend((number % 10 == 0).then(|| format!("lost peer 10.0.0.{number}:80, retry {number}")));
    }
    let ran = TestDir::new().run("suggest", lines.join("\n")).ok().says("3 lines worth marking");
    assert_eq!(ran.out, "job=0 finished in 0ms\nlost peer 10.0.0.0:80, retry 0\ndisk sda1 is 91% full\n");
}

#[test]
fn with_a_table_what_it_has_not_seen_comes_first_and_is_marked() {
    let dir = TestDir::with_table();
    let out = dir.run("suggest examples/auth.log --table ssh.fsner -n 1", "").ok().out;
    assert!(out.contains(" sudo: ") && out.contains("](time)") && out.lines().count() == 1, "{out}");
    dir.run("suggest ssh.fsner examples/auth.log", "").fails(2, "give it with --table");
}

#[test]
fn suggestions_read_back_as_the_lines_and_their_spans() {
    let dir = TestDir::with_table();
    let line = format!("{LINE} see [this](link) in C:\\[x] \"quoted\"");
    let expected = dir.run("tag ssh.fsner", &line).row();
    let object = format!("{{\"n\": 1.0, \"m\": {}}}", json!(line));
    for (input, flags) in [(line.clone(), ""), (object + "\nnot json", "--field m")] {
        let out = dir.run(&format!("suggest --table ssh.fsner {flags}"), input).ok().out;
        assert_eq!(out.starts_with("{\"n\": 1.0, "), !flags.is_empty());
        let read = dir.run(&format!("convert - {flags}"), out).row();
        assert_eq!((&read["text"], spans(&read)), (&expected["text"], spans(&expected)));
    }
    dir.run("suggest --field m", LINE).fails(1, "not JSON");
}

#[test]
fn documents_give_whole_sentences_however_they_are_wrapped_or_encoded() {
    let dir = TestDir::new();
    std::fs::create_dir_all(dir.path("in/.git")).unwrap();
    dir.write("in/.git/config", "Nobody wants this line.");
    dir.write(
        "in/a.txt",
        "> We were very glad to meet your colleague Ida\r\n> Berg in the spring. She will be writing.\r\n",
    );
    dir.write(
        "in/b.eml",
        "Content-Transfer-Encoding: quoted-printable\n\nOur friend Jos=C3=A9 Ru=\niz has left Lima.\n",
    );
    let out = dir.run("suggest --documents in -n 20", "").ok().out;
    for sentence in
        ["We were very glad to meet your colleague Ida Berg in the spring.", "Our friend José Ruiz has left Lima."]
    {
        assert!(out.lines().any(|line| line == sentence) && !out.contains("Nobody"), "{out}");
    }
}
