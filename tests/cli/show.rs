//! Ways to see things: pages, whole documents, the manual and completions.

use crate::{LINE, LINE_SPANS, TestDir, run, spans};

#[test]
fn a_page_is_whole_and_loads_nothing() {
    let dir = TestDir::with_table();
    dir.write("<img src=x>", format!("{LINE}\n<script>alert(1)</script>\n"));
    for flags in ["", "--documents"] {
        let page = run(dir.command(&format!("tag ssh.fsner --format html {flags}")).arg("<img src=x>"), "").ok().out;
        assert!(page.starts_with("<!DOCTYPE html>") && page.ends_with("</html>\n"));
        assert!(page.contains(r#"data-label="ip""#) && page.contains(">192.0.2.77</mark>"));
        assert!(!["<script", "<img", "<link", "://", "url("].iter().any(|part| page.contains(part)), "{page}");
        assert_eq!(page.contains("<h2>&lt;img src=x&gt;</h2>"), !flags.is_empty());
    }
}

#[test]
fn a_document_is_one_text_with_its_line_ends() {
    let dir = TestDir::with_table();
    let text = format!("{LINE}\r\n\r\n{LINE}\n");
    dir.write("a", format!("\u{FEFF}{text}"));
    dir.write("empty", "");
    for threads in [1, 2] {
        let rows = dir.run(&format!("tag ssh.fsner --documents a empty - --threads {threads}"), LINE).rows();
        assert_eq!(rows.iter().map(|row| &row["file"]).collect::<Vec<_>>(), ["a", "empty", "standard input"]);
        assert_eq!(rows.iter().map(|row| &row["text"]).collect::<Vec<_>>(), [&*text, "", LINE]);
        let last_ip = rows[0]["spans"].as_array().unwrap().iter().rfind(|span| span["label"] == "ip").unwrap();
        assert_eq!(last_ip["start"], text.rfind("192.0.2.77").unwrap());
        assert_eq!(spans(&rows[2]), LINE_SPANS);
    }
    let redacted = dir.run("tag ssh.fsner --documents a --format redact --redact-labels ip", "").ok().out;
    assert_eq!(redacted, text.replace("192.0.2.77", "<ip>"));
    let pretty = dir.run("tag ssh.fsner --documents a --format pretty", "").ok().out;
    assert!(pretty.starts_with("==> a <==\n") && pretty.contains("ssh2\n\n"), "{pretty}");
    let rows =
        dir.run("tag ssh.fsner --documents a - --max-line-bytes 100 --stats", LINE).says("2 files in").partly().rows();
    assert_eq!(
        [rows[0]["error"].as_str(), rows[1]["error"].as_str()],
        [Some("the file is longer than 100 bytes"), None]
    );
    dir.run("tag ssh.fsner --documents --field m", "").fails(2, "--documents");
}

#[test]
fn the_manual_the_completions_and_the_docs_know_every_flag() {
    let dir = TestDir::new();
    let man = dir.run("man", "").ok().out.replace(r"\-", "-");
    let scripts = ["bash", "zsh", "fish"].map(|shell| dir.run(&format!("completions {shell}"), "").ok().out);
    run(dir.program("bash").arg("-n"), &scripts[0]).ok();
    let docs = std::fs::read_to_string(crate::checkout("docs/cli.md")).unwrap();
    let flag = regex::Regex::new(r"(?m)^ +(?:-\w, )?--([a-z-]+)").unwrap();
    for command in
        ["learn", "tag", "eval", "suggest", "inspect", "convert", "bench", "upgrade", "sign", "verify", "install"]
    {
        let help = dir.run(&format!("{command} -h"), "").ok().out;
        let flags: Vec<_> = flag.captures_iter(&help).map(|found| found[1].to_owned()).collect();
        assert!(flags.len() > 1 && man.contains(&format!(".SS fsner {command} ")));
        for name in flags {
            assert!([&man, &docs].iter().all(|page| page.contains(&format!("--{name}"))), "{command} --{name}");
            assert!(scripts.iter().all(|script| script.contains(&name)), "{command} --{name}");
        }
    }
}
