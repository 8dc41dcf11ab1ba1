//! Input in encodings other than UTF-8: byte-order marks, `--encoding`, and invalid bytes.

use crate::{LINE, TestDir};

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

#[test]
fn a_marked_file_with_a_broken_character_is_still_redacted() {
    let dir = TestDir::with_table();
    let clean = dir.run("tag ssh.fsner --format redact", LINE).out;
    assert!(!clean.contains("carol"));
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let broken =
            [utf16(&format!("\u{FEFF}{LINE}\n"), order), order(0xD83D).into(), utf16(&format!("\n{LINE}\n"), order)];
        dir.write("in", broken.concat());
        for flags in ["", "--documents", "--multiline", "--encoding latin1"] {
            let ran = dir
                .run(&format!("tag ssh.fsner in --format redact {flags}"), "")
                .ok()
                .says("warning: in:2: a byte is not UTF-16")
                .says("--encoding");
            assert_eq!(ran.out.lines().filter(|line| *line == clean.trim_end()).count(), 2, "{flags}: {}", ran.out);
        }
    }
}

#[test]
fn a_named_encoding_gives_the_result_of_utf8_and_a_mark_overrules_it() {
    let (dir, line) = (TestDir::with_table(), LINE.replace("carol", "zoë"));
    let files = [
        ("latin1", latin1(&line)),
        ("UTF-16BE", utf16(&line, u16::to_be_bytes)),
        ("utf8", line.clone().into()),
        ("shift_jis", format!("\u{FEFF}{line}").into()),
    ];
    for command in
        ["tag ssh.fsner --offsets bytes", "tag ssh.fsner --documents", "suggest -n 1", "convert - --from markup"]
    {
        let clean = dir.run(command, &line).ok();
        assert!(clean.out.contains("zoë"));
        for (label, bytes) in &files {
            let ran = dir.run(&format!("{command} --encoding {label}"), bytes).ok();
            assert_eq!((&ran.out, &ran.err), (&clean.out, &clean.err), "{command} in {label}");
        }
    }
    assert_eq!(
        dir.run("rsyslog ssh.fsner --encoding latin1", latin1(&line)).out,
        dir.run("rsyslog ssh.fsner", &line).out
    );
    dir.run("tag ssh.fsner --encoding klingon", "").fails(2, "the label of an encoding");
}

#[test]
fn invalid_bytes_get_one_warning_in_text_and_an_error_in_examples() {
    let dir = TestDir::with_table();
    dir.write("in", latin1("by [bo](user)\nby [zoë](user)\nby [léa](user)\n"));
    let ran = dir.run("tag ssh.fsner in in", "").ok().says("warning: in:2: a byte is not UTF-8").says("--encoding");
    assert_eq!((ran.err.matches("warning").count(), ran.out.lines().count()), (1, 6));
    dir.run("learn in -o t.fsner", "").fails(1, "in:2: the byte 0xEB is not UTF-8; save the file as UTF-8, or name");
    dir.run("learn in -o t.fsner --encoder none --encoding windows-1252", "").ok();
    assert_eq!(dir.run("convert t.fsner", "").rows()[2]["text"], "by léa");
}
