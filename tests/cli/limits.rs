//! The limits of `docs/limits.md`, under caps on memory and time; and what a full disk or a kill leaves of a table.

use std::fmt::Write;

use crate::{LINE, LINE_SPANS, PROGRAM, Ran, TestDir, run, spans};

/// Far less than any of these inputs would take if it were not refused: KiB of data, and seconds of CPU.
const CAPS: &str = "ulimit -d 600000; ulimit -t 60";

impl TestDir {
    /// Runs the shell's `script`, in which `fsner` is the program.
    fn script(&self, script: &str) -> Ran {
        run(self.program("sh").arg("-c").arg(format!(r#"fsner() {{ exec "$0" "$@"; }}; {script}"#)).arg(PROGRAM), "")
    }

    fn capped(&self, command: &str) -> Ran {
        self.script(&format!("{CAPS}; {command}"))
    }

    fn file_count(&self) -> usize {
        std::fs::read_dir(self.path("")).unwrap().count()
    }
}

#[test]
fn endless_input_is_refused_and_not_held() {
    let dir = TestDir::with_table();
    dir.capped("fsner convert /dev/zero").fails(1, "/dev/zero: a file of examples may have 64 MiB");
    dir.capped("fsner inspect /dev/zero").fails(1, "/dev/zero: this is not a table");
    let rows =
        dir.capped("{ head -c 700000000 /dev/zero; echo; echo a; } | fsner tag ssh.fsner --threads 1").partly().rows();
    assert!(rows[0]["error"].is_string() && rows[1]["text"] == "a", "{rows:?}");
}

#[test]
fn a_table_is_not_believed_about_its_size() {
    let dir = TestDir::with_table();
    for (len, cause) in [(1u64 << 31, "cut short"), (u64::MAX, "the most is 2147483648")] {
        let mut table = dir.read("ssh.fsner");
        table[16..24].copy_from_slice(&len.to_le_bytes());
        dir.write("huge", table);
        dir.capped("fsner inspect huge").fails(1, "huge: ").says(cause);
    }
}

#[test]
fn brackets_of_any_depth_are_text() {
    let (dir, depth) = (TestDir::new(), 1_000_000);
    dir.write("deep", format!("a{}[b](x){}", "[".repeat(depth), "]".repeat(depth)));
    assert_eq!(spans(&dir.capped("fsner convert deep").row()), [("x", "b")]);
}

#[test]
fn too_much_to_learn_is_refused_before_it_is_tried() {
    let dir = TestDir::new();
    let lines = |count, labels| {
        (0..count).fold(String::new(), |mut lines, n| {
            let word: String = format!("{n}").bytes().map(|digit| char::from(digit - b'0' + b'g')).collect();
            writeln!(lines, "key{word} is [v{word}](l{})", n % labels).unwrap();
            lines
        })
    };
    for (examples, cause) in [
        (lines(1001, 1001), "1001 labels, and the most is 1000"),
        (lines(50_000, 1000), "of memory, and the most is 4095"),
        (format!("[a](x) {}", "b".repeat(32 << 20)), "bytes of text, and the most is 33554432"),
        (format!("[a](x) {}", ".".repeat(5_000_000)), "5000001 tokens, and the most is 5000000"),
    ] {
        dir.write("many", examples);
        dir.capped("fsner learn many -o t --profile prose --encoder none").fails(1, cause);
    }
}

#[test]
#[cfg(feature = "builtin-encoder")]
fn too_much_to_encode_is_refused_before_it_is_encoded() {
    let dir = TestDir::new();
    dir.write("many", format!("[a](x) {}", "b ".repeat(2_000_000)));
    dir.run("learn many -o t --method prototype", "").fails(1, "the most with this encoder is");
}

#[test]
fn rules_are_limited_in_number_and_size() {
    let dir = TestDir::new();
    for (rules, cause) in [
        ((0..1001).map(|n| format!("--never={n}")).collect(), "1001 rules, and the most is 1000"),
        (vec![format!("--never={}", r"\w".repeat(40_000))], "80000 bytes, and the most is 65536"),
        (vec![r"--never=\w{1000}{1000}".to_owned()], "size limit of 10485760 bytes"),
        ((0..1000).map(|n| format!(r"--never=\w{{100}}{n}")).collect::<Vec<_>>(), "size limit of 268435 bytes"),
    ] {
        dir.write("rules", rules.join("\n"));
        dir.capped("fsner learn examples/sudo.txt -o t $(cat rules)").fails(2, cause);
    }
}

#[test]
fn a_full_disk_leaves_the_old_table_whole_and_nothing_beside_it() {
    let dir = TestDir::with_table();
    let (table, files) = (dir.read("ssh.fsner"), dir.file_count());
    let ran = dir.script("trap '' XFSZ; ulimit -f 4; fsner learn examples/sudo.txt -o ssh.fsner");
    ran.fails(1, "cannot write ssh.fsner");
    assert!(dir.read("ssh.fsner") == table);
    assert_eq!(dir.file_count(), files);
}

#[test]
fn a_kill_in_the_middle_of_writing_leaves_the_old_table_whole() {
    let dir = TestDir::with_table();
    let table = dir.read("ssh.fsner");
    // The kernel kills the program at the write that passes the limit.
    let ran = dir.script("ulimit -c 0; ulimit -f 4; fsner learn examples/sudo.txt -o ssh.fsner");
    assert_eq!(ran.status, None, "{}", ran.err);
    assert!(dir.read("ssh.fsner") == table);
    dir.run("learn examples/sudo.txt --add ssh.fsner -o ssh.fsner", "").ok();
    assert_eq!(spans(&dir.run("tag ssh.fsner", LINE).row()), LINE_SPANS);
}

#[test]
fn a_long_line_is_tagged_or_refused_within_a_limit_on_memory_and_the_next_is_kept() {
    let dir = TestDir::with_table();
    let words = "the quick brown fox jumps over a lazy dog ".repeat(380_000);
    dir.write("long", format!("{words}\n{LINE}\n"));
    // What the program takes before it reads anything differs from build to build.
    let base = std::fs::metadata(PROGRAM).unwrap().len() / 1024 + 20_000;
    for (room, threads, is_tagged) in
        [(130_000, 1, true), (130_000, 2, true), (50_000, 1, false), (20_000, 2, false), (0, 1, false)]
    {
        let ran = dir.script(&format!("ulimit -v {}; fsner tag ssh.fsner long --threads {threads}", base + room));
        let rows = if is_tagged { ran } else { ran.partly() }.rows();
        assert_eq!((rows.len(), spans(&rows[1])), (2, LINE_SPANS.into()), "{room}");
        assert_eq!(rows[0]["error"].is_null(), is_tagged, "{room}: {}", rows[0]["error"]);
    }
}

#[test]
fn an_answer_that_is_written_in_pieces_comes_out_whole_and_in_its_turn() {
    let dir = TestDir::with_table();
    let copies = 1_500_000 / LINE.len();
    dir.write("long", format!("{LINE}\n{}\n{LINE}\n", format!("{LINE} ").repeat(copies)));
    for threads in [1, 2] {
        let rows = dir.script(&format!("fsner tag ssh.fsner long --threads {threads}")).rows();
        assert!(rows.len() == 3 && spans(&rows[0]) == LINE_SPANS && spans(&rows[2]) == LINE_SPANS);
        assert_eq!(spans(&rows[1]).iter().filter(|(label, _)| *label == "ip").count(), copies);
    }
    let document = dir.script("fsner tag ssh.fsner --documents long").row();
    assert!(document["file"] == "long" && spans(&document).len() > copies);
    dir.script("fsner tag ssh.fsner long > /dev/full").fails(1, "cannot write to standard output");
}

#[test]
fn a_long_text_that_is_full_of_spans_never_ends_the_program() {
    let dir = TestDir::with_table();
    dir.run("learn examples/names.txt --encoder none -o names.fsner", "").ok();
    let base = std::fs::metadata(PROGRAM).unwrap().len() / 1024 + 20_000;
    let logs = [" ", "\n"].map(|end| ("ssh", format!("{LINE}{end}")));
    let prose = ["Elena Petrova left Paris for Volkswagen. ", "a\n"].map(|piece| ("names", piece.into()));
    for (table, piece) in logs.into_iter().chain(prose) {
        dir.write("long", piece.repeat(4_000_000 / piece.len()));
        dir.write("short", LINE);
        for room in [20_000, 30_000, 40_000, 55_000] {
            let tag = format!("fsner tag {table}.fsner --documents long short --threads 1");
            let ran = dir.script(&format!("ulimit -v {}; {tag}", base + room));
            let rows = if ran.out.contains("\"error\"") { ran.partly() } else { ran }.rows();
            assert!(rows.len() == 2 && rows[1]["error"].is_null(), "{table} {room}");
            let is_refused = rows[0]["error"].as_str().is_some_and(|error| error.contains("cannot be had"));
            assert!(is_refused || (rows[0]["error"].is_null() && rows[0]["spans"].is_array()), "{table} {room}");
        }
    }
}

#[test]
fn install_overwrites_only_what_learn_would() {
    let dir = TestDir::with_table();
    dir.run("keygen key", "").ok();
    let secret = dir.read("key");
    dir.run("install ssh.fsner key", "").fails(1, "key is not a table, so it is not overwritten");
    assert_eq!(dir.read("key"), secret);
}

#[test]
fn too_little_memory_for_the_examples_is_an_error_and_no_abort() {
    let dir = TestDir::new();
    dir.write("many", String::from_iter((0..100_000).map(|n| format!("job [u{n}](user) started pid=[{n}](pid)\n"))));
    let base = std::fs::metadata(PROGRAM).unwrap().len() / 1024 + 20_000;
    for room in [0, 20_000, 60_000, 120_000] {
        for command in ["learn many -o t", "eval many --folds 2"] {
            dir.script(&format!("ulimit -v {}; fsner {command} --threads 1", base + room)).fails(1, "memory");
        }
    }
}

#[test]
fn too_little_memory_for_onnx_runtime_is_not_taken_for_its_absence() {
    let dir = TestDir::new();
    dir.run("learn examples/names.txt --precision fp32 -o t", "").ok();
    let base = std::fs::metadata(PROGRAM).unwrap().len() / 1024 + 10_000;
    let failures = [0, 10_000, 30_000].map(|room| {
        let ran = dir
            .script(&format!("ulimit -v {}; fsner tag t examples/news.txt --precision fp32 --threads 1", base + room));
        let message = ran.err.clone();
        ran.fails(1, "memory");
        message
    });
    assert!(failures.iter().any(|message| message.contains("loading ONNX Runtime needs")), "{failures:?}");
}
