//! `tag`: one answer for every line, whatever it holds and however it comes.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::{LINE, LINE_SPANS, STRANGE_LINE, TestDir, run, spans};

#[test]
fn a_new_line_gets_its_spans_and_a_strange_one_is_flagged() {
    let ran = TestDir::with_table().run("tag ssh.fsner --values", format!("{LINE}\n{STRANGE_LINE}\n"));
    assert_eq!(ran.err, "");
    let rows = ran.rows();
    assert_eq!((&rows[0]["text"], spans(&rows[0])), (&json!(LINE), LINE_SPANS.to_vec()));
    assert_eq!(rows[0]["fields"]["ip"], json!(["192.0.2.77"]));
    assert_eq!((rows[0].get("unfamiliar"), &rows[1]["unfamiliar"]), (None, &json!(true)));
}

#[test]
fn any_bytes_get_one_answer_a_line_whatever_the_threads_and_cache() {
    let dir = TestDir::with_table();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut lines: Vec<Vec<u8>> =
        vec![b"".into(), b"\xFF\xFE broken".into(), b"\0".into(), b"a\rb".into(), b"[SEP]".into()];
    lines.extend((0..5000).map(|_| {
        let mut line = LINE.replace("4242", &rng.u16(..).to_string()).into_bytes();
        for _ in 0..rng.usize(..3) {
            line.insert(rng.usize(..line.len()), rng.choice(*b"\0\t\x1B\"\\\x80\xC3\xE2\xF0\xFF").unwrap());
        }
        line
    }));
    let input = lines.join(&b"\r\n"[..]);
    let alone = dir.run("tag ssh.fsner --threads 1", &input);
    for flags in ["--threads 3", "--threads 1 --no-cache"] {
        assert!(dir.run(&format!("tag ssh.fsner {flags}"), &input).ok().out == alone.out, "{flags}");
    }
    let in_bytes = dir.run("tag ssh.fsner --offsets bytes", &input).rows();
    let rows = alone.rows();
    assert_eq!(rows.len(), lines.len());
    for ((line, row), in_bytes) in lines.iter().zip(&rows).zip(&in_bytes) {
        let text = String::from_utf8_lossy(line);
        assert_eq!(row["text"], *text);
        let range =
            |span: &serde_json::Value| span["start"].as_u64().unwrap() as usize..span["end"].as_u64().unwrap() as usize;
        for (span, in_bytes) in row["spans"].as_array().unwrap().iter().zip(in_bytes["spans"].as_array().unwrap()) {
            assert_eq!(span["text"], text.chars().collect::<Vec<_>>()[range(span)].iter().collect::<String>());
            assert_eq!(span["text"], *String::from_utf8_lossy(&line[range(in_bytes)]));
        }
    }
}

#[test]
fn offsets_count_what_is_asked() {
    let dir = TestDir::with_table();
    let line = LINE.replace("carol", "😀İß");
    let ascii = LINE.find("50215").unwrap() - "carol".len();
    for (unit, length) in [("chars", 3), ("utf16", 4), ("bytes", 8)] {
        let row = dir.run(&format!("tag ssh.fsner --offsets {unit}"), &line).row();
        assert_eq!(row["spans"].as_array().unwrap().last().unwrap()["start"], ascii + length, "{unit}");
    }
}

#[test]
fn a_long_line_gets_an_error_and_the_stream_goes_on() {
    let dir = TestDir::with_table();
    let ran = dir
        .run("tag ssh.fsner", format!("{}\n{LINE}", "x".repeat((16 << 20) + 1)))
        .partly()
        .says("1 of 2 lines could not be tagged");
    let rows = ran.rows();
    assert_eq!(rows[0], json!({"text": "", "spans": [], "error": "the line is longer than 16777216 bytes"}));
    assert_eq!(spans(&rows[1]), LINE_SPANS);
    assert!(dir.run("tag ssh.fsner --max-line-bytes 10", LINE).partly().row()["error"].is_string());
}

#[test]
fn files_are_read_in_turn_however_they_were_saved() {
    let dir = TestDir::with_table();
    dir.write("plain", LINE);
    dir.write("marked", format!("\u{FEFF}{LINE}\r\n"));
    dir.write("wide", format!("\u{FEFF}{LINE}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let one = dir.run("tag ssh.fsner", LINE).out;
    assert_eq!(dir.run("tag ssh.fsner plain marked - wide", LINE).ok().out, one.repeat(4));
    dir.run("tag ssh.fsner plain absent", "").fails(1, "cannot read absent");
    dir.run("tag plain", "").fails(1, "plain");
    dir.run("tag", "").fails(2, "<TABLE>");
}

#[test]
fn each_answer_comes_as_soon_as_input_pauses() {
    let dir = TestDir::with_table();
    for threads in [1, 2] {
        let mut child = dir.command(&format!("tag ssh.fsner --threads {threads}")).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        // Each write but the last leaves half a line waiting.
        for (written, text) in [("\nha", ""), ("lf\nwho", "half"), ("le\n", "whole")] {
            stdin.write_all(written.as_bytes()).unwrap();
            assert!(answers.next().unwrap().unwrap().starts_with(&format!(r#"{{"text":"{text}","#)));
        }
        drop(stdin);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_a_full_disk_does_not() {
    let dir = TestDir::with_table();
    for threads in [1, 2] {
        let mut command = dir.command(&format!("tag ssh.fsner --threads {threads}"));
        let mut child = command.spawn().unwrap();
        drop(child.stdout.take());
        // Input stays open, as that of `tail -F` would.
        let mut stdin = child.stdin.take().unwrap();
        while writeln!(stdin, "{LINE}").is_ok() {}
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
        if let Ok(full) = std::fs::OpenOptions::new().write(true).open("/dev/full") {
            run(command.stdout(full), LINE).fails(1, "cannot write to standard output");
        }
    }
}

#[test]
fn objects_come_back_whole_and_bad_ones_with_an_error() {
    let dir = TestDir::with_table();
    let object = format!(r#"{{"z": 1.10, "log": {{"msg": "{LINE}"}}, "a": 12345678901234567890123}}"#);
    let input = format!("{object}\nnot json\n{{\"other\": 1}}\n\n{{\"log.msg\": 7}}\n{object}");
    let ran = dir.run("tag ssh.fsner --field log.msg --into found", &input).partly();
    assert!(ran.out.starts_with(&format!(r#"{},"found":{{"spans":["#, &object[..object.len() - 1])), "{}", ran.out);
    let rows = ran.rows();
    assert_eq!((spans(&rows[0]["found"]), &rows[5]), (LINE_SPANS.to_vec(), &rows[0]));
    assert_eq!(
        rows[1],
        json!({"found": {"text": "not json", "spans": [], "error": "the line is not JSON (column 2)"}})
    );
    assert_eq!(rows[2], json!({"other": 1, "found": {"spans": [], "error": "the object lacks the field"}}));
    assert_eq!(rows[3]["found"]["text"], "");
    assert_eq!(rows[4]["found"]["error"], "the field is not a string");
    dir.run("tag ssh.fsner --field log.msg --into log", "").fails(2, "would overwrite");
    dir.run("tag ssh.fsner --into found", "").fails(2, "needs --field");
}

#[test]
fn pretty_output_has_colour_only_where_wanted() {
    let dir = TestDir::with_table();
    let mut command = dir.command("tag ssh.fsner --format pretty");
    let plain = run(&mut command, LINE).ok().out;
    assert!(plain.contains("sshd[[4242](pid)]: Failed password for [carol](user) from"), "{plain}");
    let coloured = run(command.env("CLICOLOR_FORCE", "1"), LINE).ok().out;
    assert_ne!(coloured, plain);
    assert_eq!(regex::Regex::new("\x1B\\[[0-9;]*m").unwrap().replace_all(&coloured, ""), plain);
}

#[test]
fn stats_count_lines_hits_and_strangers() {
    let dir = TestDir::with_table();
    let input = [LINE, LINE, STRANGE_LINE, STRANGE_LINE].join("\n");
    let ran = dir.run("tag ssh.fsner --stats --threads 1", &input).ok();
    ran.says("4 lines in").says("exact 50.0%, cache hits 50.0%, unfamiliar 50.0%, sent to the encoder 0.0%");
    dir.run("tag ssh.fsner --stats --no-cache", &input).ok().says("cache hits 0.0%");
}

#[test]
fn a_least_score_leaves_out_the_spans_under_it() {
    let dir = TestDir::with_table();
    let scores = |flags: &str| -> Vec<f64> {
        let rows = dir.run(&format!("tag ssh.fsner examples/auth.log {flags}"), "").rows();
        rows.iter()
            .flat_map(|row| row["spans"].as_array().unwrap())
            .map(|span| span["score"].as_f64().unwrap())
            .collect()
    };
    let all = scores("");
    let min = all.iter().copied().fold(1.0, f64::min) + 0.0005;
    assert_eq!(scores(&format!("--min-score {min}")), all.into_iter().filter(|&score| score > min).collect::<Vec<_>>());
    dir.run("tag ssh.fsner --min-score 50", "").fails(2, "from 0 to 1");
}

#[test]
fn what_is_plainly_no_lines_of_text_is_tagged_with_a_warning() {
    let dir = TestDir::with_table();
    let wide: Vec<u8> = LINE.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, doubt) in [(&b"\x1F\x8B\x08\0abc"[..], "compressed"), (&wide, "UTF-16"), (b"a\rb\rc\r", "CR alone")] {
        dir.write("in", bytes);
        dir.run("tag ssh.fsner in", "").says("warning: in ").says(doubt).row();
    }
}

#[test]
fn objects_from_joined_files_are_all_tagged() {
    let rows = TestDir::with_table()
        .run("tag ssh.fsner --field m", format!("\u{FEFF}{}\r\n", json!({"m": LINE})).repeat(2))
        .rows();
    assert_eq!([spans(&rows[0]["fsner"]), spans(&rows[1]["fsner"])], [LINE_SPANS; 2]);
}

#[test]
fn it_does_not_read_its_own_output() {
    let dir = TestDir::with_table();
    dir.write("log", LINE);
    let log = std::fs::OpenOptions::new().append(true).open(dir.path("log")).unwrap();
    run(dir.command("tag ssh.fsner log").stdout(log), "").fails(1, "log is also the output");
    assert_eq!(dir.read("log"), LINE.as_bytes());
}

#[test]
fn only_a_log_level_that_is_meant_for_us_silences_warnings() {
    let dir = TestDir::with_table();
    for (wishes, warns) in [("", true), ("other=debug", true), ("error", false), ("fsner=error", false)] {
        let ran = run(dir.command("tag ssh.fsner --zone UTC").env("RUST_LOG", wishes), LINE).ok();
        assert_eq!(ran.err.contains("are left out"), warns, "{wishes}");
    }
}

#[test]
fn every_line_is_answered_before_the_status_tells_of_those_that_failed() {
    let dir = TestDir::with_table();
    let lines = format!("{LINE}\n{STRANGE_LINE}\n{}\n{LINE}\n", "x".repeat(300));
    for format in ["jsonl", "fields", "redact", "pretty"] {
        let tag = |flags: &str| dir.run(&format!("tag ssh.fsner --format {format} {flags}"), &lines);
        assert_eq!(tag("").ok().out.lines().count(), 4);
        let ran = tag("--max-line-bytes 200").partly().says("error: 1 of 4 lines could not be tagged");
        assert_eq!(ran.out.lines().count(), 4);
        let ran = tag("--strict --threads 1").partly().says("error: 2 of 4 lines could not be parsed exactly");
        assert_eq!(ran.out.lines().count(), 4);
    }
    dir.run("tag ssh.fsner --strict", LINE).ok();
    let list = serde_json::json!({"m": [LINE, STRANGE_LINE]}).to_string();
    dir.run("tag ssh.fsner --strict --field m", list).partly().says("1 of 1 line");
    assert!(dir.run("tag ssh.fsner --strict --format html", STRANGE_LINE).partly().out.trim_end().ends_with("</html>"));
}
